"""Joining the lines of a text that was broken at a margin, as in an e-mail or a PDF."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import accumulate, pairwise

from unimo_sum.text.scripts import LATIN, has_cjk, has_han

NARROWEST, WIDEST = 24, 160  # columns between a page's margins
WITHIN_THE_MARGIN = 0.85  # of a text's characters
FULL_LATIN, FULL_CHINESE = 0.8, 0.9  # of the margin. Latin letters differ in width, so their count varies more
_ITEM = re.compile(
    r"[-*+–—>]\s|[•·▪●○■□◆★※①-⑳]|#{1,6} |(?:\d{1,2}(?:\.\d{1,2})*|[a-z])[.)]\s"
    r"|\d{1,2}[、）]|\d{1,2}[.．](?=[^\x00-\x7f])"
    r"|[(（](?:\d{1,2}|[a-z一二三四五六七八九十])[)）]|[一二三四五六七八九十]{1,3}、|第[一二三四五六七八九十\d]{1,4}[章节条]\s"
)
_OWN_LINE = re.compile(r"^#{1,6} |\t|\|.*\||^[-=_*]{3,}$")  # a heading, a table's row or a rule
_QUOTED_MAIL = re.compile(r"^(>+)(?:[ \r].*)?(?:\n\1(?:[ \r].*)?$)+", re.M)
_ENDED = re.compile(r"""[。！？：；.!?:;…]["'”’」』)）]*$""")
_STOP = re.compile(r"[。！？]|[.!?](?!\w)")
_FIRST_WORD = re.compile(r"[!-~\u00a1-\u024f‘’“”]*")
_UNBROKEN = re.compile(r"[^ -]*-?")
_WORD = re.compile(f"[{LATIN}]+(?:-[{LATIN}]+)?")
_HALF_WORD = re.compile(f"([{LATIN}]+)-$")


def unwrap(text: str) -> str:
    """The text with a paragraph a line. Lists, headings and tables keep their lines, and other texts are unchanged."""
    if "\n" not in text or not _STOP.search(text):
        return text
    text = _QUOTED_MAIL.sub(_unquoted, text)
    lines = text.split("\n")
    is_double_spaced = not any(line.strip() and following.strip() for line, following in pairwise(lines))
    if is_double_spaced and Page(single := re.sub(r"\n\r?\n", "\n", text).split("\n")).is_wrapped:
        return _joined(single)
    return _joined(lines)


def _unquoted(block: re.Match[str]) -> str:
    """Quoted lines without their marks, if they were broken at a margin."""
    lines = [line.removeprefix(block[1]).removeprefix(" ") for line in block[0].split("\n")]
    return _joined(lines) if "".join(lines).strip() and Page(lines).is_wrapped else block[0]


def _joined(lines: list[str]) -> str:
    page = Page(lines)
    pieces, in_item = [lines[0]], bool(_ITEM.match(lines[0].lstrip()))
    for line, following in pairwise(lines):
        if page.goes_on(line, following, in_item):
            pieces[-1] = pieces[-1].rstrip()
            if page.breaks_a_word(line, following):
                pieces[-1] = pieces[-1][:-1]
            pieces += [page.gap(line, following), following.lstrip()]
        else:
            pieces += ["\n", following]
            in_item = bool(_ITEM.match(following.lstrip()))
    return "".join(pieces)


def _columns(line: str) -> int:
    """About its width in a terminal, where a Chinese character takes two columns and three bytes."""
    return (len(line) + len(line.encode(errors="replace"))) // 2


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _margin(widths: list[int]) -> int:
    """The width, of these in order, that most of the text keeps within. A few lines, such as a long link, pass it."""
    totals = list(accumulate(widths))
    return widths[bisect_left(totals, WITHIN_THE_MARGIN * totals[-1])]


class Page:
    """The margin that a text's lines were broken at, if there is one."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        written = [line.rstrip() for line in lines if line.strip()]
        self.indent = min(map(_indent, written))
        # Some programs count characters and some count columns.
        self.margins: dict[Callable[[str], int], int] = {
            measure: _margin(sorted(map(measure, written))) for measure in (len, _columns)
        }
        full = [(line.strip(), after.strip()) for line, after in pairwise(lines) if self._is_full(line, after)]
        broken = sum(_is_mid_sentence(line, after) for line, after in full)
        is_often_broken = broken >= max(len(full) / 3, len(written) / 20, 1)
        self.is_wrapped = is_often_broken and NARROWEST <= self.margins[_columns] <= WIDEST

    def _is_full(self, line: str, following: str) -> bool:
        """Whether the line reaches the margin, or would have with the next word."""
        line, following = line.rstrip(), following.strip()
        if not (line and following):
            return False
        longer = line + " " + _FIRST_WORD.findall(following[:WIDEST])[0]
        share = FULL_CHINESE if has_han(line) else FULL_LATIN
        return any(
            measure(longer) > share * margin and measure(line) < 1.25 * margin
            for measure, margin in self.margins.items()
        )

    def _broke_at_a_space(self, line: str, following: str) -> bool:
        """Whether a wrapper made for English took the next run of Chinese for one word, which did not fit."""
        if not has_han(line + following) or _ENDED.search(line.rstrip()[-6:]):
            return False
        run, margin = _UNBROKEN.findall(following)[0], self.margins[len]
        if line.endswith("-"):
            return True
        is_prose = len(following) > margin / 2 or following.endswith("。")
        return is_prose and len(line) + len(run) >= margin and (len(run) < margin or line != line.lstrip())

    def goes_on(self, line: str, following: str, in_item: bool) -> bool:
        """Whether the following line belongs to this one's paragraph or list item."""
        before, after = line.strip(), following.strip()
        if not (before and after) or _OWN_LINE.search(before) or _OWN_LINE.search(after):
            return False
        if _ITEM.match(after) and (in_item or _ENDED.search(before[-6:])):
            return False
        is_hanging = in_item and following.startswith(" ")
        if self.is_wrapped and (self._is_full(line, following) or self._broke_at_a_space(line, after)):
            is_cut_at_a_space = has_han(before) and len(line) == self.margins[len] and following[:2] == " " + after[0]
            return _indent(following) <= self.indent or is_cut_at_a_space or is_hanging or _runs_on(before, after)
        return _runs_on(before, after) and not _ITEM.match(after)

    def breaks_a_word(self, line: str, following: str) -> bool:
        """Whether the hyphen that ends the line is the typesetter's (infor-mation) and not the author's."""
        if not (halves := _halves(line, following)):
            return line.rstrip().endswith("\u00ad")
        if self._words["".join(halves)] or self._words["-".join(halves)]:
            return not self._words["-".join(halves)]
        return self._is_hyphenated and not all(self._words[half] > 1 for half in halves)

    @cached_property
    def _words(self) -> Counter[str]:
        return Counter(word for line in self.lines for word in _WORD.findall(line.lower()))

    @cached_property
    def _is_hyphenated(self) -> bool:
        """Whether some word that is broken at a line's end stands whole elsewhere."""
        return any(self._words["".join(_halves(*pair))] for pair in pairwise(self.lines))

    def gap(self, line: str, following: str) -> str:
        """What stood between two lines of a paragraph: a space or nothing."""
        before, after = line.rstrip(), following.lstrip()
        if before[-1] in "-\u00ad" and before[-3:].rstrip("-")[-1:].strip():
            return ""
        if has_cjk(before[-1] + after[0]):
            return "" if self._is_full(line, following) else " "
        is_cut = len(before) == self.margins[len] or _columns(before) == self.margins[_columns]
        if is_cut and after == following and has_cjk(before + after):  # Chinese is cut anywhere, even in a number
            return ""
        return "" if before[-1] == "—" and before[-2:-1] != " " else " "


def _halves(line: str, following: str) -> tuple[str, ...]:
    """The letters on both sides of a hyphen that ends the line, if there is one."""
    first, second = _HALF_WORD.search(line.rstrip()[-40:]), _WORD.match(following.lstrip())
    return (first[1].lower(), second[0]) if first and second and second[0].islower() else ()


def _runs_on(line: str, following: str) -> bool:
    """Whether English plainly goes on in the next line, wherever the margin is."""
    is_open = line[-1] in ",-" or (line[-1].isalpha() and line[-1].isascii())
    return is_open and line.count(" ") >= 3 and following.split(maxsplit=1)[0].islower() and following[0].islower()


def _is_mid_sentence(line: str, following: str) -> bool:
    if _ENDED.search(line[-6:]) or _ITEM.match(following):
        return False
    if has_han(line):  # a heading or a line of a list seldom has a comma or a stop
        return any(mark in line + following[:-1] for mark in "，。、,；")
    return following[0].islower()
