"""Plain text: one text a line, in one file or in a file of sources beside a file of their summaries."""

import logging
import re
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from unimo_sum.data.fields import LONE_SOURCE, LONE_TARGET
from unimo_sum.data.readers.streams import read_pieces, whole_lines
from unimo_sum.data.records import Rows
from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
SOURCE_SIDE = re.compile(r"(?<![^._-])(src|source)(?![^._-])", re.I)
TARGET_SIDE = {"src": "tgt", "source": "target"}
PARAGRAPH_INDENT = "\u3000"
ONE_ARTICLE = (
    "%s is read as one text a line, but its lines look like paragraphs. "
    "To read it as one article, use `unimo-sum summarize`, or put it in a folder and give the folder."
)


def line_rows(pieces: Iterator[str], name: str, column: str) -> Rows:
    """A row for each line, blank ones too (but at the end), so that output line N is input line N."""
    given, texts, paragraphs = 0, 0, 0
    for number, line in enumerate(whole_lines(pieces, name), 1):
        if line.strip():
            yield from ((blank, {column: ""}) for blank in range(given + 1, number))
            yield number, {column: line.rstrip("\r\n")}
            paragraphs += bool(texts) and (number > given + 1 or line.startswith(PARAGRAPH_INDENT))
            given, texts = number, texts + 1
    if column == LONE_SOURCE and 2 * paragraphs > texts - 1 > 0:
        logger.warning(ONE_ARTICLE, name)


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
