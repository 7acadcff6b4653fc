"""A source's sentences as an abstract can quote them: word for word, less a dateline."""

import re
from dataclasses import dataclass
from itertools import pairwise

from unimo_sum.text.folding import fold
from unimo_sum.text.scripts import CJK, CLOSER_OF, has_cjk
from unimo_sum.text.sentences import split_sentences, whole_sentences

MOST_CHARS = 1_000_000  # of a source
DATELINE_WITHIN = 3  # lines, as a headline and a byline may come first
UNIT = re.compile(rf"[^\W_{CJK}]+|[^\W_]")
PLACE, AGENCY, DASH = r"(?:[A-Z][\w.'-]{0,20},? ){1,6}", r"\([A-Z][\w. ]{1,20}\) *", r"(?:--|—|–) *"
DATELINE = re.compile(
    rf"\A(?:(?:{AGENCY}(?:{DASH})?"
    rf"|(?=[A-Z]{{3,}}(?:,| [A-Z])){PLACE}(?:\d\d? )?{AGENCY}(?:{DASH}|- )"
    rf"|{PLACE}{AGENCY}(?<! )"  # with a space, as in "Tesla (TSLA) CEO", it is the subject
    rf"|(?:{PLACE}{AGENCY}|(?=[A-Z]{{3}}[^\s\d]* ){PLACE}){DASH}(?![^.]{{0,200}}{DASH}))(?=[A-Z0-9\"“])"
    r"|\w{1,20}(?:日电|[报网]讯|(?<=新浪..)讯)(?:\s*[(（][^()（）]{1,30}[)）]|\s)\s*)"
)
SPEECH, SPOKEN_SHARE = re.compile("这个|那个|就是|然后|那么|其实"), 1 / 100  # of the characters
STATEMENT = re.compile(r"[^a-z，。、,.)）”].*(?<! )[。！!.][\"”’」』)）]*(?:\[[^\[\]]{1,15}\]){0,9}")
OPENERS = "“（(《「"


@dataclass(frozen=True)
class Sentence:
    text: str
    units: list[str]
    stands_alone: bool  # false for a heading, a question or a part of a quotation, which are only a last resort


def units_of(text: str) -> list[str]:
    """Folded words, and Chinese characters."""
    return UNIT.findall(fold(text))


def quotable_sentences(source: str) -> list[Sentence]:
    lines = source[:MOST_CHARS].strip().split("\n", DATELINE_WITHIN)
    lines[:DATELINE_WITHIN] = [DATELINE.sub("", line.lstrip()) for line in lines[:DATELINE_WITHIN]]
    texts = map(str.strip, split_sentences("\n".join(lines)))
    return [Sentence(text, units, stands_alone(text)) for text in texts if (units := units_of(text))]


def is_spoken(source: str) -> bool:
    """Whether it reads as a transcript of spoken Chinese."""
    return len(SPEECH.findall(source)) > SPOKEN_SHARE * len(source)


def stands_alone(text: str) -> bool:
    is_closed = all(text.count(opener) == text.count(CLOSER_OF[opener]) for opener in OPENERS)
    return is_closed and text.count('"') % 2 == 0 and bool(STATEMENT.fullmatch(text))


def joined(sentences: list[str], in_lines: bool) -> str:
    """The sentences as one text. One without a stop always ends its line, or it would run into the next."""
    parts = sentences[:1]
    for before, sentence in pairwise(sentences):
        if in_lines or whole_sentences(before)[1]:
            parts.append("\n")
        elif not has_cjk(before[-2:]):
            parts.append(" ")
        parts.append(sentence)
    return "".join(parts)
