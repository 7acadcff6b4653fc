"""A source's sentences as an abstract can quote them: without a dateline or, in a transcript, the noises of speech."""

import re
from dataclasses import dataclass

from unimo_sum.decoding.whole_words import NUMERALS
from unimo_sum.text.scripts import HAN, has_cjk
from unimo_sum.text.sentences import whole_sentences

MOST_CHARS = 1_000_000  # of a source
DATELINE = re.compile(r"\A(?:[A-Z][\w.'-]*,? ){0,6}(?:\([A-Z][\w. ]{1,20}\) *(?:--|—)?|(?:--|—)) *(?=[A-Z0-9\"“])")
SPEECH, SPOKEN_SHARE = re.compile("这个|那个|就是|然后|那么|其实"), 1 / 100  # of the characters
CLAUSE_START = "(?:^|(?<=[，、：]))"
NOISES = [  # and what is kept of each; what stands around one tells it from a part of a word
    (re.compile(pattern), kept)
    for pattern, kept in (
        (rf"(?<=[{HAN}，。]) | (?=[{HAN}，。])", ""),
        (r"[嗯呃啊]+|，?(?:对吧|是吧|对不对)|(?<![说讲])的话(?=，)|呢(?=，)|我觉得", ""),
        (r"(?<!也)就是说(?![明服话法])|(?<![尤极与])其实(?![力际施现践验质用体行])", ""),
        (rf"(?![{NUMERALS}]{{4}})([{HAN}]{{2,6}}?)\1+", r"\1"),
        (r"([我你他她它这那就在把是])\1+", r"\1"),
        (r"(?<=[的是在把对有个了和跟去于从做到让给为用些种])(?:这个|那个)+(?![，。？！的是月])", ""),
        (
            rf"{CLAUSE_START}(?:(?:好的|好|对|OK|ok|是的|这个|那个|那)，|那么(?![多大小长高好快久])|然后|就是|那(?![么个些样里边时种天次儿年]))+",
            "",
        ),
        (r"^(?:所以说(?![明服])|所以|因此|但是|而且|另外(?!一)|同时|当然|并且|，)+", ""),
        (r"，+(?=[，。？！])", ""),
    )
]
WHOLE = re.compile(
    r"[^a-z，。、,.)）”].*(?<! )[。！!.][\"”’」』)）]*", re.DOTALL
)  # a statement, from its start to its end
PAIRED = dict(zip("“（(《「", "”）)》」", strict=True))


@dataclass(frozen=True)
class Sentence:
    text: str
    stands_alone: bool  # false for a heading, a question or a part of a quotation, which are only a last resort


def quotable_sentences(source: str) -> list[Sentence]:
    source = DATELINE.sub("", source[:MOST_CHARS].strip())
    spoken, (whole, rest) = is_spoken(source), whole_sentences(source)
    texts = (without_noises(text) if spoken else " ".join(text.split()) for text in (*whole, rest))
    return [Sentence(text, stands_alone(text)) for text in texts if any(map(str.isalnum, text))]


def is_spoken(source: str) -> bool:
    return len(SPEECH.findall(source)) > SPOKEN_SHARE * len(source)


def without_noises(sentence: str) -> str:
    for pattern, kept in NOISES:
        sentence = pattern.sub(kept, sentence)
    return sentence


def stands_alone(text: str) -> bool:
    closed = text.count('"') % 2 == 0 and all(
        text.count(opener) == text.count(closer) for opener, closer in PAIRED.items()
    )
    return closed and bool(WHOLE.fullmatch(text))


def joined(sentences: list[str], in_lines: bool) -> str:
    """A sentence without a stop always ends its line, or it would run into the next."""
    text = ""
    for before, sentence in zip(["", *sentences], sentences, strict=False):
        has_ended = not in_lines and not whole_sentences(before)[1]
        text += ("" if not before or (has_ended and has_cjk(before[-1])) else " " if has_ended else "\n") + sentence
    return text
