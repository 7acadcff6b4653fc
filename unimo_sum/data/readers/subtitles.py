"""What is said in a .srt or .vtt file, without its times."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from unimo_sum.data.readers.streams import read_text
from unimo_sum.errors import UserError
from unimo_sum.text.scripts import has_cjk

WORD_TIME = re.compile(r"<[\d:.]+>")
SAID = re.compile(r"^(?!WEBVTT|.*-->)(?=.*\S).*$(?!\n.*-->)", re.M)  # neither a cue's times nor its name
FULL_STOP = re.compile(r"。|\.(?!\w)")
ENDED = re.compile(r"[。！？.!?][”\"]?$")
LINES_A_STOP = 10  # at most, in subtitles that are punctuated
PARAGRAPH_PAUSE = 2000  # milliseconds


class Spoken(NamedTuple):
    text: str
    pause_before: int


def subtitle_text(path: str, encoding: str) -> str:
    """The lines joined into sentences or, if they have no full stops, each on its own."""
    lines = list(spoken_lines(read_text(path, encoding)))
    if not lines:
        raise UserError(f"{path} has no subtitles in it. Give a .srt or .vtt file with timed lines.")
    if LINES_A_STOP * sum(bool(FULL_STOP.search(line.text)) for line in lines) < len(lines):
        return "\n".join(line.text for line in lines)
    pieces = [lines[0].text]
    for text, pause in lines[1:]:
        if pause >= PARAGRAPH_PAUSE and ENDED.search(pieces[-1]):
            pieces.append("\n")
        elif not has_cjk(pieces[-1][-1] + text[0]):
            pieces.append(" ")
        pieces.append(text)
    return "".join(pieces)


def escaped(line: re.Match[str]) -> str:
    """The line such that pysubs2 takes none of it for a cue's times, for a tag or for the next cue's number."""
    return line[0].replace(":", "&#58;").replace("< ", "&lt; ") + "&#32;"


def spoken_lines(content: str) -> Iterator[Spoken]:
    from pysubs2 import SSAFile

    content = WORD_TIME.sub("", "\n".join(content.splitlines()))
    content = SAID.sub(escaped, content)
    last_line, last_end = "", 0
    for cue in SSAFile.from_string(content, format_="vtt" if content.lstrip().startswith("WEBVTT") else "srt"):
        said = cue.plaintext.partition("\n\n")[0]  # pysubs2 adds the notes and the name of the next cue
        for line in filter(None, map(str.strip, html.unescape(said).split("\n"))):
            if line != last_line:  # automatic captions roll, and show each line twice
                yield Spoken(line, cue.start - last_end)
            last_line, last_end = line, cue.end
