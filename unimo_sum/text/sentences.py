"""Where sentences and clauses end, as a reader sees it. A line break always ends one: see `wrapping`."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise

from unimo_sum.text.scripts import HAN, has_cjk

HEADLINE_CLAUSES = 3  # at most
_CLOSERS = "\"'”’」』)）】"
SENTENCE_MARKS = f"。！？.!?{_CLOSERS}"

_STOP = re.compile(
    rf"\n\s*|(?P<stop>[。｡！？.!?]+|(?<=[{HAN}])．)(?P<closers>[{_CLOSERS}]*)"
    r"(?:\[(?:\^?[\d,–\- ]{1,15}|[a-z]|note \d+|[a-z]+ needed)\]"
    r"|[⁰¹²³⁴-⁹]|(?<=[a-z]{3}\.)\d{1,3}(?= [A-Z]))*"  # citations
    r"(?P<space>\s*)"
)
_CLAUSE_END = re.compile(r"[，、：；]\s*|[,;:](?!\d)\s*")

_IN_BRACKETS = re.compile(r"(?:《[^《》]*|（[^（）]*)$")
_ATTRIBUTION = re.compile(r"[，、,的并]|[^，。！？：“\"\n]{1,20}(?:说|道|问|称|表示)。")  # “……。”他说。
_RUN_ON = re.compile(r"""(?<=[a-z\d%)\]"”][.!?])["“]?[A-Z][a-z]*[\s,'’-]|(?<=[.!?]["”\]])[A-Z]""")  # ago.Repairs
_LAST_WORD = re.compile(r"(?<![\w'’.°])[^\W_][\w.°]*$")
_NEXT_WORD = re.compile(r"""["'“‘(]?(\w+\.?)""")
_ITEM_NUMBER = re.compile(r"(?:^|[:：] ?)\W{0,3}(?:\d{1,2}(?:\.\d{1,2})*|[A-Za-z]|[IVX]{2,4})$")
_INITIALS = re.compile(r"(?:[A-Za-z]{1,2}\.)+[A-Za-z]|[A-Za-z]")


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Abbreviations that lead on to a name, those that lead on to a number, and those that may also close a sentence.
_LEADING = _words("""
    Mr Mrs Ms Messrs Dr Prof Rev Fr Hon Sen Sens Gov Rep Reps Pres Gen Lt Col Sgt Capt Maj Adm Cmdr Cpl Pvt Pfc Spc Brig
    Det Insp Supt Atty Mt Ft mr mrs dr prof vs v e.g i.e E.g I.e cf viz approx Approx incl excl resp
    Assoc Asst Intl Natl
""")
_NUMBERING = _words("""
    no nos n° vol vols p pp fig figs eq eqs sec sect ch chap para art ref tab thm alg tel ext apt rm est ca avg max min
    mar sat sun wed rs ft lb lbs hr hrs
""")
_CLOSING = _words("""
    inc corp co ltd bros dept univ assn govt jr sr st ave blvd rd etc al ed eds jan feb apr jun jul aug sep sept oct nov
    dec mon tue tues thu thur thurs fri calif fla ariz colo conn mich minn okla tenn mfg inst acct hwy
""")
_OPENERS = _words("""
    A After All Also Although An And As At Because Before But Did Do For He Her Here His How However I If In It Its Many
    Meanwhile Most My Now On Our She Since So Some That The Their Then There These They This Those We What When Where
    While Who Why Yet You
""")


def sentence_ends(text: str) -> Iterator[int]:
    """The offset after each sentence that has ended, and after the space that follows it."""
    start = counted = quotes = 0
    for stop in _STOP.finditer(text):
        end = stop.end()
        quotes += text.count('"', counted, stop.start())
        counted = stop.start()
        if "\n" in stop[0]:
            quotes, counted = 0, end
        elif _opens_a_quotation(stop, quotes):
            end -= 1
        elif not (_ends_chinese if _is_chinese(stop) else _ends_english)(stop, start):
            continue
        yield end
        start = end


def _opens_a_quotation(stop: re.Match[str], quotes_before: int) -> bool:
    """Whether a straight quote right after the stop, with a word right after it, belongs to the next sentence."""
    is_between = stop[0].endswith('"') and stop.string[stop.end() : stop.end() + 1].isalnum()
    return is_between and (quotes_before + stop[0].count('"')) % 2 == 1


def _is_chinese(stop: re.Match[str]) -> bool:
    """Whether it is a Chinese stop, or an ASCII one typed in its place."""
    text, at = stop.string, stop.start()
    if not stop["stop"].isascii():
        return True
    if stop["stop"] == ".":
        return bool(has_cjk(text[at - 1 : at])) and not text[at + 1 : at + 2].islower()  # not 新浪.com
    return bool(has_cjk(text, max(at - 1, 0), stop.end() + 1))


def _ends_chinese(stop: re.Match[str], start: int) -> bool:
    text, at = stop.string, stop.start()
    if stop["closers"]:
        return not _ATTRIBUTION.match(text, stop.end())
    return not _IN_BRACKETS.search(text, max(at - 30, start), at)


def _ends_english(stop: re.Match[str], start: int) -> bool:
    text, at, end = stop.string, stop.start(), stop.end()
    if end < len(text) and (text[end] in ".,;:" or not (stop["space"] or _RUN_ON.match(text, end))):
        return False
    next_word = found[1] if (found := _NEXT_WORD.match(text, end)) else ""
    if next_word.islower() and next_word[0].isalpha():
        # In a text with no capitals, or with a space before its stops, a small letter says nothing.
        is_uncased = text[max(at - 200, start) : at].islower() or (text[at - 1] == " " and text[at - 2] != ".")
        if not is_uncased:
            return False
    if stop["stop"] != "." or not (found := _LAST_WORD.search(text, max(at - 12, start), at)):
        return True
    word = found[0]
    if word[-1].isdigit() and has_cjk(text, max(at - 12, start), at):  # 增长3. may go on
        return False
    if _ITEM_NUMBER.search(text[max(at - 12, start) : at]) and (at - start <= 12 or text[found.start() - 2] == ":"):
        return False
    if stop["closers"]:
        return True
    if word in _LEADING:
        return False
    if word.lower() in _NUMBERING and next_word[:1].isdigit():
        return False
    if word.lower() in _CLOSING or _INITIALS.fullmatch(word):
        return next_word in _OPENERS or (end == len(text) and len(word) > 1 and word != "St")
    return True


def _parts(text: str, ends: Iterable[int]) -> list[str]:
    return [text[start:end] for start, end in pairwise([0, *ends, len(text)]) if start < end]


def split_sentences(text: str) -> list[str]:
    """Sentences with the space that follows them, so that they join to the text."""
    return _parts(text, sentence_ends(text))


def split_clauses(text: str) -> list[str]:
    return _parts(text, (match.end() for match in _CLAUSE_END.finditer(text)))


def whole_sentences(text: str) -> tuple[list[str], str]:
    """The sentences that have ended, and the rest, each without the space around it."""
    cuts = [0, *sentence_ends(text)]
    return [text[start:end].strip() for start, end in pairwise(cuts)], text[cuts[-1] :].strip()


def cut_at_sentence(text: str, end: int) -> str:
    """The whole sentences within the first `end` characters; or, if there is not one, all those characters."""
    if len(text.rstrip()) <= end:
        return text[:end]
    room = end + len(text[end:]) - len(text[end:].lstrip())
    return text[: max((cut for cut in sentence_ends(text) if cut <= room), default=end)].rstrip()


def part_ends(parts: Iterable[str], offsets: Sequence[tuple[int, int]]) -> list[int]:
    """For each of the parts that make up a text, how many of the text's tokens start before its end."""
    return [bisect_left(offsets, (end,)) for end in accumulate(map(len, parts))]


def is_abstract(summary: str) -> bool:
    """Whether it has several lines, or ends with a stop after several sentences or, as Chinese may, many clauses."""
    whole, rest = whole_sentences(summary)
    return "\n" in summary or (not rest and (len(whole) > 1 or len(split_clauses(summary)) > HEADLINE_CLAUSES))
