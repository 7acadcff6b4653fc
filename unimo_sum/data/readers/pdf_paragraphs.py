"""From characters placed on pages to paragraphs: lines, running heads, columns, and where a paragraph goes on."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from statistics import median, median_low
from typing import NamedTuple

from unimo_sum.text import wrapping
from unimo_sum.text.scripts import has_cjk

# Distances on a page are in sizes of the font, unless they say otherwise.
GUTTER, BETWEEN_CELLS = 0.7, 2.5  # the least space between columns, and between a table's cells
KERNING, NARROWEST_SPACE, NARROWEST_COLUMN = 0.03, 0.2, 8
MARGIN, EDGE = 0.15, 0.055  # of the paper's height: where running heads may be, and where nothing else is
PROSE_BYTES = 16  # a column's line has at least these in UTF-8, and a table's cell seldom does
RAISED, LOWERED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻"), str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
PAGE_NUMBER = re.compile(r"\W*(?:page|第)?(?:#|[ivx]{1,5})页?(?:(?:/|of|\W?共)#页?)?\W*")
ENDED = re.compile(r"""[。！？：；.!?:;]["'”’)）]*$""")
BULLET = re.compile("[•▪●○■◆\ue000-\uf8ff]|(?:\\d{1,2}[.)] |\\d{1,2}、|[一二三四五六七八九十]、)")
FIRST_WORD = re.compile(r"[!-~\u00a1-\u024f‘’“”]+|..?")


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def height(self) -> float:
        return self.top - self.bottom

    @property
    def width(self) -> float:
        return self.right - self.left

    def turned(self, quarters: int) -> "Box":
        """The box after so many quarter turns against the clock."""
        return Box(-self.top, self.left, -self.bottom, self.right).turned(quarters - 1) if quarters else self

    def is_level_with(self, other: "Box") -> bool:
        return min(self.top, other.top) - max(self.bottom, other.bottom) > 0.4 * min(self.height, other.height)


class Glyph(NamedTuple):
    character: str
    box: Box
    space_before: str  # "typed", "guessed" from a gap, or ""


@dataclass(frozen=True)
class Line:
    text: str
    box: Box
    column: Box | None = None
    has_cells: bool = False


@dataclass(frozen=True)
class Page:
    rows: list[list[Line]]  # from the top. A row has the pieces of text that are level, from the left
    paper: Box

    @classmethod
    def of(cls, glyphs: Iterable[Glyph], paper: Box) -> "Page":
        return cls(rows_of(line_of(part) for run in level_runs(glyphs) for part in unbroken_parts(run)), paper)

    @property
    def has_body(self) -> bool:
        """Whether it has more than a scanner's stamp or a page number at its foot."""
        return any(row[0].box.top > self.paper.bottom + MARGIN * self.paper.height for row in self.rows)


def paragraphs_of(pages: Sequence[Page]) -> str:
    """The pages' text, a paragraph a line. Footnotes come last, as a paragraph may run on over them."""
    sizes: Counter[float] = Counter()
    for line in (line for page in pages for row in page.rows for line in row):
        sizes[round(line.box.height, 1)] += len(line.text)
    body, footnotes = [], []
    for page in without_running_heads(pages, usual_size := max(sizes, key=sizes.__getitem__, default=0)):
        rows = list(page.rows)
        while rows and all(line.box.height < 0.92 * usual_size for line in rows[-1]):
            rows.pop()
        rows = rows or page.rows
        body += in_reading_order([line for row in rows for line in row])
        footnotes += in_reading_order([line for row in page.rows[len(rows) :] for line in row])
    text = "\n".join(joined(lines) for lines in (body, footnotes) if lines)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # PDFium gives a rare character in halves


def level_runs(glyphs: Iterable[Glyph]) -> list[list[Glyph]]:
    """The glyphs that are drawn in turn on one line, from the left. Those of a second font may be drawn later."""
    runs: list[list[Glyph]] = []
    for glyph in glyphs:
        if runs and (glyph.box.top == runs[-1][-1].box.top or glyph.box.is_level_with(runs[-1][-1].box)):
            runs[-1].append(glyph)
        else:
            runs.append([glyph])
    return [sorted(run, key=lambda glyph: glyph.box.left) for run in runs]


def unbroken_parts(run: list[Glyph]) -> Iterator[list[Glyph]]:
    """The run, parted at each gap that could be a gutter."""
    gaps = gaps_in(run)
    spaces = [gap for gap, glyph in zip(gaps, run[1:], strict=True) if gap > 0.1 and glyph.character.isascii()]
    widest_space = min(1.5 * median_low(spaces), BETWEEN_CELLS) if len(spaces) > 1 else 0  # if the line is justified
    cuts = [place for place, gap in enumerate(gaps, 1) if gap > max(GUTTER, widest_space)]
    return (run[start:end] for start, end in pairwise([0, *cuts, len(run)]))


def gaps_in(run: list[Glyph]) -> list[float]:
    return [(glyph.box.left - before.box.right) / (before.box.height or 1) for before, glyph in pairwise(run)]


def line_of(run: list[Glyph]) -> Line:
    bottom, size = median(glyph.box.bottom for glyph in run), median(glyph.box.height for glyph in run)
    gaps = gaps_in(run)
    usual_gap, pieces = median(gaps or [0]), [run[0].character]
    for gap, before, (character, box, space) in zip(gaps, run, run[1:], strict=False):
        if space == "typed" or (gap > KERNING and is_word_gap(before.character + character, gap - usual_gap, space)):
            pieces.append(" ")
        if box.height < 0.85 * size and box.bottom > bottom + 0.2 * size:  # or 10⁵ would be 105
            character = character.translate(RAISED)
        elif box.height < 0.85 * before.box.height and box.bottom < bottom and before.character.isdigit():
            character = character.translate(LOWERED)
        pieces.append(character)
    return Line("".join(pieces), Box(run[0].box.left, bottom, run[-1].box.right, bottom + size))


def is_word_gap(pair: str, wider_than_usual: float, space: str) -> bool:
    """Whether a gap between two characters is a space. The one that is left between Chinese and Latin is not."""
    if all(map(has_cjk, pair)):
        return wider_than_usual > NARROWEST_SPACE
    return not has_cjk(pair) and (space == "guessed" or wider_than_usual > NARROWEST_SPACE)


def rows_of(lines: Iterable[Line]) -> list[list[Line]]:
    rows: list[list[Line]] = []
    for line in sorted(lines, key=lambda line: -line.box.top):
        if rows and line.box.is_level_with(rows[-1][0].box):
            rows[-1].append(line)
        else:
            rows.append([line])
    return [sorted(row, key=lambda line: line.box.left) for row in rows]


def without_running_heads(pages: Sequence[Page], usual_size: float) -> Iterator[Page]:
    """The pages less the rows in their margins that are page numbers, or stand at the same place on other pages."""

    def pattern(row: list[Line]) -> tuple[str, int]:
        words = "".join(line.text for line in row).replace(" ", "").lower()
        return re.sub(r"\d+", "#", words), round(row[0].box.bottom / 4)

    in_margins = [rows_in_margins(page) for page in pages]
    repeats = Counter(pattern(row) for rows in in_margins for row in rows)
    for page, rows in zip(pages, in_margins, strict=True):
        heads = [row for row in rows if repeats[pattern(row)] > 1 and row[0].box.height < 1.15 * usual_size]
        heads += [row for row in rows if row is page.rows[0] and is_lone_head(page, usual_size)]
        heads += [row for row in page.rows[-1:] + rows if is_page_number(row, pattern(row)[0], page.paper)]
        yield Page([row for row in page.rows if row not in heads], page.paper)


def is_lone_head(page: Page, usual_size: float) -> bool:
    """Whether the first row, which stands apart, is a running head though no other page repeats it."""
    first, second = page.rows[0][0], page.rows[1][0]
    if first.box.height > 1.05 * usual_size or ENDED.search(first.text):
        return False
    is_over_a_title = second.box.height > 1.1 * usual_size
    is_at_the_edge = page.paper.top - first.box.top < EDGE * page.paper.height
    return is_over_a_title or is_at_the_edge or first.box.height < 0.9 * usual_size


def is_page_number(row: list[Line], pattern: str, paper: Box) -> bool:
    """Whether it reads as one, and is not a paragraph's last line: `2024.`"""
    return is_in_margin(row[0].box, paper) and bool(PAGE_NUMBER.fullmatch(pattern)) and pattern[-1] not in ".。%"


def is_in_margin(box: Box, paper: Box) -> bool:
    return min(paper.top - box.top, box.bottom - paper.bottom) < MARGIN * paper.height


def rows_in_margins(page: Page) -> list[list[Line]]:
    """The top and bottom rows that a clear gap parts from the body."""
    found = []
    for rows in (page.rows[:4], page.rows[::-1][:4]):
        for count, (row, inner) in enumerate(pairwise(rows), 1):
            box, inner_box = row[0].box, inner[0].box
            if not is_in_margin(box, page.paper):
                break
            if max(box.bottom - inner_box.top, inner_box.bottom - box.top) > 0.8 * box.height:
                found += rows[:count]
                break
    return found


def in_reading_order(lines: list[Line]) -> list[Line]:
    """Whole lines, column after column. What crosses the gutter, such as a title, parts the page into bands."""
    if not lines:
        return []
    lefts, bottoms, rights, tops = zip(*(line.box for line in lines), strict=True)
    area = Box(min(lefts), min(bottoms), max(rights), max(tops))
    starts = Counter(round(line.box.left) for line in lines if is_prose([line]))
    later_starts = [start for start in starts if start > area.left + area.width / 4]
    gutter = max(later_starts, key=lambda start: (starts[start], -start), default=area.left) - 3  # points
    ordered = []
    for crosses, rows in groupby(
        rows_of(lines), lambda row: any(line.box.left < gutter < line.box.right for line in row)
    ):
        band = [line for row in rows for line in row]
        first = [line for line in band if line.box.left < gutter]
        second = [line for line in band if line.box.left >= gutter]
        is_tall = len(first) > (1 if len(second) > 1 else 10)  # one line beside a few is a wide space
        if not crosses and is_tall and is_prose(first) and is_prose(second):
            ordered += in_reading_order(first) + in_reading_order(second)
        else:
            ordered += [whole_line(row, area) for row in rows_of(band)]
    return ordered


def is_prose(lines: list[Line]) -> bool:
    sizes = [len(line.text.encode(errors="replace")) for line in lines]
    return 2 * sum(size for size in sizes if size >= PROSE_BYTES) > sum(sizes)


def whole_line(row: list[Line], column: Box) -> Line:
    main = max(row, key=lambda line: len(line.text))
    gaps = [(after.box.left - line.box.right) / (main.box.height or 1) for line, after in pairwise(row)]
    text = row[0].text + "".join(
        f" {line.text}" if gap > 0.1 else line.text for gap, line in zip(gaps, row[1:], strict=True)
    )
    box = main.box._replace(left=row[0].box.left, right=row[-1].box.right)
    return replace(main, text=text, box=box, column=column, has_cells=max(gaps, default=0) > BETWEEN_CELLS)


def joined(lines: list[Line]) -> str:
    """The lines as paragraphs."""
    steps = Counter(round(line.box.top - after.box.top) for line, after in pairwise(lines))
    usual_step = max(steps, key=lambda step: (steps[step], -abs(step)), default=0)
    words, pieces = wrapping.Page([line.text for line in lines]), [lines[0].text]
    for before, line, after in zip([lines[0], *lines], lines, lines[1:], strict=False):
        if not goes_on(before, line, after, usual_step):
            pieces.append("\n")
        elif words.breaks_a_word(line.text, after.text):
            pieces[-1] = pieces[-1][:-1]
        elif not (has_cjk(line.text[-1] + after.text[0]) or re.search(r"[\w.][-—/]$", line.text)):
            pieces.append(" ")
        pieces.append(after.text)
    return "".join(pieces)


def goes_on(before: Line, line: Line, after: Line, usual_step: float) -> bool:
    """Whether `line` was broken for want of room, so that `after` belongs to its paragraph."""
    box, column = line.box, line.column or line.box
    is_other_size = abs(box.height - after.box.height) > 0.07 * box.height
    is_table = line.has_cells and (before.has_cells or after.has_cells)
    if is_table or is_other_size or column.width < NARROWEST_COLUMN * box.height:
        return False
    margin = column.right
    if ENDED.search(line.text):
        is_indented = after.box.left - (after.column or after.box).left > box.height / 2
        if is_indented or box.top - after.box.top > 1.2 * usual_step or BULLET.match(after.text):
            return False
    elif BULLET.match(after.text) and not after.text[0].isdigit():
        return False
    elif after.column == column and box.width > 0.6 * column.width:  # a quotation may be narrower than its column
        margin = max(near.box.right for near in (before, line, after) if near.column == column)
    next_word = after.box.width * (len(FIRST_WORD.findall(after.text)[0]) + 1) / len(after.text)
    return box.right + 1.3 * next_word > margin
