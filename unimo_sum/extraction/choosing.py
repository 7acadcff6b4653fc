"""A source's best sentences as its abstract, under the editor's controls."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from unimo_sum.extraction.quotable import MOST_CHARS, joined, quotable_sentences
from unimo_sum.extraction.ranker import Ranker
from unimo_sum.settings import DecodingSettings
from unimo_sum.summary import NO_PREFIX, NO_STOPS, SHORT, Summary
from unimo_sum.text.folding import banned_pattern, fold
from unimo_sum.text.scripts import has_cjk
from unimo_sum.text.sentences import whole_sentences

MOST_SAID = 0.6  # of a sentence's terms, which those chosen before it may hold
LONG_PHRASE = 12  # units that an abstract does not repeat
LONGEST_SENTENCE = 1000  # characters
LONGEST_HEADLINE, UNBROKEN_CHARS = 40, 200  # the units that need no stop, and what is given of more with none


class Extract:
    """The sentences chosen so far. Room is counted with a separator after each, so the text never passes a limit."""

    def __init__(self, texts: Sequence[str], ranker: Ranker, settings: DecodingSettings) -> None:
        self.texts, self.ranker, self.settings = texts, ranker, settings
        self.chosen: list[int] = []
        self.said: set[object] = set()  # terms, and long runs of units
        self.units, self.chars = 0, len(settings.prefix)

    def has_room(self, size: int) -> bool:
        count, limit = self.settings.num_sentences, self.settings.max_chars
        return len(self.chosen) != count and not (limit and self.chars + len(self.chosen) + size > limit)

    def is_enough(self, next_units: int) -> bool:
        """Without a count, it stops as near to the usual length as it can."""
        if self.settings.num_sentences:
            return len(self.chosen) == self.settings.num_sentences
        near = self.units + next_units / 2 > self.ranker.length
        return near and bool(self.chosen) and self.chars >= self.settings.min_chars

    def add(self, index: int, units: Sequence[str]) -> None:
        """Unless it repeats what has been chosen."""
        terms = set(self.ranker.terms_of(units)) or {self.texts[index]}
        runs = {tuple(units[at : at + LONG_PHRASE]) for at in range(len(units) - LONG_PHRASE + 1)}
        if len(terms & self.said) <= MOST_SAID * len(terms) and self.said.isdisjoint(runs):
            self.chosen.append(index)
            self.said |= terms | runs
            self.units, self.chars = self.units + len(units), self.chars + len(self.texts[index])

    def text(self) -> str:
        return self.settings.prefix + joined([self.texts[index] for index in sorted(self.chosen)], self.ranker.in_lines)


def choose(
    order: Sequence[int], texts: Sequence[str], units: Sequence[Sequence[str]], ranker: Ranker, asked: DecodingSettings
) -> Extract:
    """A sentence for each keyword, then the best of the rest."""
    extract, sizes = Extract(texts, ranker, asked), sorted(len(texts[index]) for index in order)
    shortest = [0, *accumulate(sizes)]  # the length of the so many shortest

    def leaves_a_way(index: int) -> bool:
        """Whether the other sentences that are owed could still make the length."""
        count, size = asked.num_sentences or 0, len(texts[index])
        if count and (extract.chars + size) * count < asked.min_chars * (len(extract.chosen) + 1):
            return False
        owed = min(max(count - len(extract.chosen) - 1, 0), len(sizes))
        return extract.has_room(size + owed + shortest[owed])

    for word in asked.keywords:
        for index in (index for index in order if word in texts[index] and index not in extract.chosen):
            if word not in extract.text() and extract.has_room(len(texts[index])):
                extract.add(index, units[index])
    for fits in (leaves_a_way, lambda _: True):
        for index in order:
            if extract.is_enough(len(units[index])):
                return extract
            if fits(index) and extract.has_room(len(texts[index])):
                extract.add(index, units[index])
    return extract


def extract_abstract(source: str, ranker: Ranker, asked: DecodingSettings) -> Summary:
    sentences, notes = quotable_sentences(source), []
    if not sentences:
        return Summary()
    if asked.max_chars and len(asked.prefix) >= asked.max_chars:
        asked, notes = replace(asked, prefix=""), [NO_PREFIX]
    texts, units = [each.text for each in sentences], [each.units for each in sentences]
    scores, banned = ranker.scores(sentences), banned_pattern(asked.banned_words)
    allowed = (index for index, text in enumerate(texts) if not (banned and banned.search(fold(text))))
    order = sorted(allowed, key=lambda index: (not sentences[index].stands_alone, -scores[index]))
    usable, limit = [index for index in order if len(texts[index]) <= LONGEST_SENTENCE], LONGEST_SENTENCE
    if len(texts) == 1 and len(units[0]) > LONGEST_HEADLINE and whole_sentences(texts[0])[1]:
        usable, limit = [], UNBROKEN_CHARS
        notes.append(NO_STOPS)
    # Each further candidate does without one more of the best sentences.
    best, *others = (choose(usable[skip:], texts, units, ranker, asked) for skip in range(asked.num_candidates))
    if best.chosen:
        candidates = tuple(dict.fromkeys(each.text() for each in (best, *filter(obeys, others))))
        is_whole = len(best.chosen) == len(texts)
        summary = Summary(candidates[0], float(scores[best.chosen].mean()), is_whole or obeys(best))
        if is_whole:
            notes.append(SHORT)
    else:  # not one sentence fits
        text = cut_at_a_word(asked.prefix + texts[order[0]], asked.max_chars or limit) if order else ""
        summary, candidates = Summary(text, finished=False), (text,) if text else ()
    return replace(summary, truncated=len(source) > MOST_CHARS, candidates=candidates, notes=tuple(notes))


def cut_at_a_word(text: str, limit: int) -> str:
    """At most `limit` characters, and if it can be helped no half of a Latin word or a number."""
    end = limit
    while 0 < end < len(text) and not (text[end].isspace() or has_cjk(text, end - 1, end + 1)):
        end -= 1
    return text[: end or limit].rstrip()


def obeys(extract: Extract) -> bool:
    asked, count = extract.settings, len(extract.chosen)
    return count == (asked.num_sentences or max(count, 1)) and len(extract.text()) >= asked.min_chars
