"""The writer that quotes: with a trained model's rankers, or with none."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from unimo_sum.data.articles import Article
from unimo_sum.errors import UserError
from unimo_sum.extraction.choosing import extract_abstract
from unimo_sum.extraction.quotable import MOST_CHARS, is_spoken, units_of
from unimo_sum.extraction.ranker import FEATURES, Ranker
from unimo_sum.settings import DecodingSettings
from unimo_sum.summary import Summary
from unimo_sum.text.scripts import are_chinese
from unimo_sum.writer import OnStep, OnSummary, Plan, with_notes

# The built-in rankers' weights are rounded from those fitted to news and to meetings. But news says its point first,
# where a report may keep it for the end, so those of ENDING are set by hand to bring such a sentence in.
WRITTEN = {"early": 0.1, "place": -0.05, "odd_size": -0.035, "central": 0.125, "dangling": -0.03, "personal": -0.1}
SPOKEN = {"odd_size": -0.06, "central": 0.08, "recurring": 0.13, "personal": -0.27, "fillers": -0.23}
ENDING = {"concludes": 0.2, "closes": 0.3}
# An abstract's length in units, and the weights.
ENGLISH = 48.0, WRITTEN | ENDING | {"names": 0.08}
CHINESE = 110.0, WRITTEN | ENDING
SPOKEN_CHINESE = 140.0, SPOKEN
USUAL_SOURCE = 25  # times its abstract. A source of ten times that gets an abstract of twice the length


class Extractor:
    def __init__(self, rankers: Mapping[str, Ranker] | None = None) -> None:
        """`rankers` are by task. A task that has none gets the built-in one of each article's language."""
        self.rankers = rankers or {}

    def takes(self, plan: Plan) -> bool:
        """Whether a model that also has a network quotes here. A task that writes headlines has no ranker."""
        if plan.decoding.extractive and not self.rankers:
            raise UserError(
                "--extractive needs a model that was trained on abstracts of several sentences. Leave it out."
            )
        return plan.decoding.extractive and plan.decoding.task in self.rankers

    def checked(self, plan: Plan) -> Plan:
        if self.rankers and plan.decoding.task not in self.rankers:
            cure = (
                f"Give one of: {', '.join(self.rankers)}." if any(self.rankers) else "It was not trained with --tasks."
            )
            raise UserError(f"This model has no --task {plan.decoding.task}. {cure}")
        return plan

    def write(self, articles: Sequence[Article], plan: Plan, on_summary: OnSummary, on_step: OnStep) -> list[Summary]:
        summaries = []
        for row, article in enumerate(articles):
            on_step()
            summaries.append(self.abstract_of(article, article.settings(plan.decoding)))
            on_summary(row, summaries[-1])
        return summaries

    def abstract_of(self, article: Article, asked: DecodingSettings) -> Summary:
        ranker = self.rankers.get(asked.task) or built_in_ranker(article.text[:MOST_CHARS])
        summary = with_notes(extract_abstract(article.text, ranker, asked), asked, ())
        return replace(summary, notes=summary.notes + article.notes)

    def part_read(self, text: str, plan: Plan) -> str:
        return text[:MOST_CHARS]

    def ready(self) -> "Extractor":
        return self


def built_in_ranker(source: str) -> Ranker:
    """The one for this kind of source, with a length that suits it."""
    units = units_of(source)
    by_pairs = are_chinese(units)
    if not by_pairs:
        length, weights = ENGLISH
    elif is_spoken(source):
        length, weights = SPOKEN_CHINESE
    else:
        length, weights = CHINESE
    length *= 1 + math.log10(max(len(units) / (USUAL_SOURCE * length), 1))
    return Ranker(by_pairs, in_lines=False, length=length, weights=[weights.get(name, 0) for name in FEATURES])
