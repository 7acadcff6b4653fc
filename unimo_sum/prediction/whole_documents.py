"""Summaries of documents that are longer than the model reads: of their parts first, and then of those together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from unimo_sum.data.articles import Article
from unimo_sum.postprocess.faithfulness import Facts
from unimo_sum.runtime.progress import show_progress
from unimo_sum.summarizer import Summarizer
from unimo_sum.summary import Summary
from unimo_sum.text.scripts import has_han
from unimo_sum.text.sentences import cut_at_sentence, split_sentences, whole_sentences

# The settings that shape the result. A part is summarized without them.
CONTROLS = {"num_sentences", "max_chars", "min_chars", "prefix", "keywords", "num_candidates"}
KEY_SENTENCES = 3
REPORT_BYTES = 12_000  # 2,000 English words or 4,000 Chinese characters. News is shorter, and has its point first
ENDING = 0.05  # of a report
LEAST_SHRINKING = 0.7  # a round of summaries must leave at most this share of the text, which keeps the cost linear


class WholeDocuments:
    def __init__(self, summarizer: Summarizer, controls: Mapping[str, Any]) -> None:
        """`summarizer` has every setting but the `controls`."""
        self.summarizer, self.plan, self.part_plan = summarizer, summarizer.plan(**controls), summarizer.plan()

    def summarize(self, article: Article) -> Summary:
        extracts = self.summarizer.extracts(self.plan)
        if extracts or self.fits(article.text):
            (summary,) = self.summarizer.run([article], self.plan)
            if extracts or self.fits(article.text):  # an endpoint tells its limit only by refusing
                return summary
        (summary,) = self.summarizer.run([replace(article, text=self.digest(article.text))], self.plan)
        # A part's summary is no proof of a name or a number.
        facts = Facts("\n".join([article.text, self.plan.decoding.prefix, *self.plan.decoding.keywords]))
        return replace(summary, unsupported=tuple(facts.unsupported(summary.text)))

    def digest(self, document: str) -> str:
        """The document's key sentences, and then its parts' summaries, summarized again until the model can read all.

        Models take a text's opening for its point, so the key sentences come first, from wherever they stand.
        """
        room = self.room_for(document)
        opening, text = key_sentences(document, room // 2), document
        while True:
            longer, text = text, self.summaries_of_parts(text, room)
            digest = without_repeats([*opening, text])
            if self.fits(digest):
                return digest
            if len(text) > LEAST_SHRINKING * len(longer):  # the model shortens it no more
                return without_repeats([*opening, *key_sentences(text, room // 2)])

    def summaries_of_parts(self, text: str, room: int) -> str:
        parts = list(self.parts_of(text, room))
        with show_progress("Parts of the document", len(parts)) as progress:
            summaries = self.summarizer.run(parts, self.part_plan, progress.advance)
        return without_repeats([with_a_stop(summary.text) for summary in summaries if summary.text])

    def parts_of(self, text: str, room: int) -> Iterator[str]:
        """The text in pieces that the model reads whole. `room` is about how many characters that is."""
        start = 0
        while start < len(text):
            part = opening_of(text[start : start + 2 * room + 1], 2 * room)
            while len(part) > 1 and not self.fits(part):
                part = opening_of(part, self.room_for(part))
            start += len(part)
            if part.strip():
                yield part

    def room_for(self, text: str) -> int:
        """How many of the text's characters the model reads."""
        return max(1, min(len(self.summarizer.part_read(text, plan)) for plan in (self.plan, self.part_plan)))

    def fits(self, text: str) -> bool:
        return self.room_for(text) >= len(text.strip())


def opening_of(text: str, most: int) -> str:
    """At most so many characters, up to the end of a paragraph or else of a sentence."""
    if len(text) <= most:
        return text
    paragraph_end = text.rfind("\n", most // 2, most) + 1
    return text[: paragraph_end or len(cut_at_sentence(text, most)) or most]


def key_sentences(document: str, most_chars: int) -> list[str]:
    """The document's few best sentences, the best first. In a report, those at the end go before it, the last first."""
    quoter = Summarizer(None, {"max_chars": max(1, most_chars)})
    abstracts = [quoter.run([document], quoter.plan(num_sentences=count))[0].text for count in (1, KEY_SENTENCES)]
    sentences = without_repeats(abstracts).split("\n")
    if len(document.encode(errors="replace")) < REPORT_BYTES:
        return sentences
    return sorted(sentences, key=lambda sentence: -max(document.find(sentence), (1 - ENDING) * len(document)))


def with_a_stop(summary: str) -> str:
    """The summary as a sentence. A model that finds a headline in its source copies it, wherever it stands."""
    if not whole_sentences(summary)[1]:
        return summary
    return summary + ("。" if has_han(summary) else ".")


def without_repeats(texts: Sequence[str]) -> str:
    """The texts' sentences, each once and on a line of its own."""
    sentences = (sentence.strip() for text in texts for sentence in split_sentences(text))
    return "\n".join(dict.fromkeys(filter(None, sentences)))
