"""Plain text: one text a line, in one file or in a file of sources beside a file of their summaries."""

import logging
import re
from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

from unimo_sum.data.fields import LONE_SOURCE, LONE_TARGET
from unimo_sum.data.readers.streams import read_pieces, whole_lines
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
SOURCE_SIDE = re.compile(r"(?<![^._-])(src|source)(?![^._-])", re.I)
TARGET_SIDE = {"src": "tgt", "source": "target"}
PARAGRAPH_INDENT = "\u3000"
LINES_JUDGED, LONGEST_HEADING = 30, 80
ENDS_A_SENTENCE = re.compile(r"[.。!！?？…][\"'”’)）]*\s*$")
ID_COLUMN = re.compile(r"[A-Za-z_-]*\d+ ?(\|+|_!_|\x01|;|,(?! |\d{3}(?![\d-])))")  # not "2019, the" or "1,200"
ONE_ARTICLE = "To read it as one article, use `unimo-sum summarize`, or put it in a folder and give the folder."


def check_lines(head: list[str], name: str) -> None:
    """Refuse a file whose first lines show that it does not hold one source a line."""
    places = [place for place, line in enumerate(head) if line.strip()]
    texts = [head[place] for place in places]
    if len(texts) < 2:
        return
    if all(ids := [ID_COLUMN.match(text) for text in texts[1:]]) and ids[0] and ids[0][1] in texts[0]:
        raise UserError(
            f"{name} looks like a table with {ids[0][1]!r} between its columns.\n"
            "Put tabs between them or, if they are parted by , ; or |, name it .csv."
        )
    paragraphs = sum(not head[place - 1].strip() or head[place].startswith(PARAGRAPH_INDENT) for place in places[1:])
    if 2 * paragraphs <= len(texts) - 1:
        return
    has_heading = len(texts[0]) <= LONGEST_HEADING and not ENDS_A_SENTENCE.search(texts[0])
    if has_heading and 2 * sum(bool(ENDS_A_SENTENCE.search(text)) for text in texts) > len(texts):
        raise UserError(f"{name} has a heading and paragraphs, not one article a line.\n{ONE_ARTICLE}")
    # With no heading, nothing tells paragraphs from short articles with blank lines between them.
    logger.warning("%s is read as one text a line, but its lines look like paragraphs. %s", name, ONE_ARTICLE)


def line_rows(pieces: Iterator[str], name: str, column: str) -> Rows:
    """A row for each line, blank ones too (but at the end), so that output line N is input line N."""
    lines, given = whole_lines(pieces, name), 0
    head = list(islice(lines, LINES_JUDGED))
    if column == LONE_SOURCE:
        check_lines(head, name)
    for number, line in enumerate(chain(head, lines), 1):
        if line.strip():
            yield from ((blank, {column: ""}) for blank in range(given + 1, number))
            yield number, {column: line.rstrip("\r\n")}
            given = number


def target_file(path: str) -> str | None:
    """The file beside `path` that its name pairs it with: train.tgt for train.src, target.txt for source.txt."""
    file = Path(path)
    name = SOURCE_SIDE.sub(lambda side: TARGET_SIDE[side[0].lower()], file.name).lower()
    beside = sorted(file.parent.iterdir()) if name != file.name.lower() else []
    return next((str(other) for other in beside if other.name.lower() == name and other.is_file()), None)


def parallel_rows(sources: str, targets: str, encoding: str) -> Rows:
    """Line N of one file with line N of the other. Blank lines that end a file do not count."""
    last_source = last_target = 0
    lines = zip_longest(*(whole_lines(read_pieces(path, encoding), path) for path in (sources, targets)), fillvalue="")
    for number, sides in enumerate(lines, 1):
        source, target = (side.rstrip("\r\n") for side in sides)
        if source.strip() or target.strip():
            blanks = range(max(last_source, last_target) + 1, number)
            yield from ((blank, {LONE_SOURCE: "", LONE_TARGET: ""}) for blank in blanks)
            yield number, {LONE_SOURCE: source, LONE_TARGET: target}
            last_source = number if source.strip() else last_source
            last_target = number if target.strip() else last_target
    if last_source != last_target:
        raise UserError(
            f"{sources} has {last_source} lines, but {targets} has {last_target}. "
            "Give one summary for each source, on the same line."
        )
