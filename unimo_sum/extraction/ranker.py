"""Which of a source's sentences its abstract would draw on: a linear model over a few features, fitted in seconds."""

import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median

import numpy as np

from unimo_sum.extraction.features import Terms, against_the_best, means, source_features
from unimo_sum.extraction.quotable import Sentence, quotable_sentences, units_of
from unimo_sum.text.numbers import DIGITS
from unimo_sum.text.scripts import are_chinese

MOST_FITTED_CHARS = 5_000_000  # of all sources; more would take longer and change little
PRIOR_SOURCES, PRIOR_UNITS = 3, 300  # how much a rare term's or unit's counts are drawn to the average
# A term is stored only if this many different sources have it, and this share of them. A rarer one may be a name.
FEWEST_SOURCES, LEAST_SHARE = 20, 0.05
FEATURES = (  # their order is a stored format
    *("first", "early", "place", "size", "odd_size", "repeats", "central", "topical", "kept", "style", "opening_style"),
    *("recurring", "dangling", "personal", "quotes", "names", "fillers", "concludes", "closes"),
)


def pairs_of(units: Terms) -> list[str]:
    return [sys.intern(f"{first} {second}") for first, second in pairwise(units)]  # one copy of each, in a long source


@dataclass(frozen=True)
class Ranker:
    """Its fields are a stored format."""

    by_pairs: bool  # a term is a pair of units, since one Chinese character says little
    in_lines: bool  # an abstract has a sentence a line
    length: float  # of a usual abstract, in units
    weights: list[float] = field(default_factory=list)  # of the first so many FEATURES
    sources: int = 0
    kept_share: float = 0  # of a source's terms, those that its abstract has
    in_sources: dict[str, int] = field(default_factory=dict)  # how many have each common term
    in_abstracts: dict[str, int] = field(default_factory=dict)  # how many of those sources' abstracts have it too
    style: dict[str, float] = field(default_factory=dict)  # the log of how much more abstracts use a common unit

    def terms_of(self, units: Terms) -> Terms:
        return pairs_of(units) if self.by_pairs else units

    def scores(self, sentences: Sequence[Sentence]) -> np.ndarray:
        return self.features(sentences)[:, : len(self.weights)] @ self.weights

    def features(self, sentences: Sequence[Sentence], abstract: Terms | None = None) -> np.ndarray:
        """[sentences, FEATURES]. A training row gives its `abstract`, to leave its own counts out."""
        terms = [self.terms_of(each.units) for each in sentences]
        features = source_features(sentences, terms, self.length)
        if self.sources:
            features |= self._learnt_features(sentences, terms, abstract)
        return np.array([features.get(name, np.zeros(len(terms))) for name in FEATURES], float).T

    def _learnt_features(
        self, sentences: Sequence[Sentence], terms: Sequence[Terms], abstract: Terms | None
    ) -> dict[str, np.ndarray]:
        own, in_abstract = abstract is not None, set(self.terms_of(abstract or ()))
        topical, kept = {}, {}
        for term, count in Counter(term for each in terms for term in each).items():
            sources = self.in_sources.get(term, own) - own
            abstracts = max(self.in_abstracts.get(term, 0) - (term in in_abstract), 0)
            topical[term] = math.log(count) * math.log((1 + self.sources) / (1 + sources))
            kept[term] = (abstracts + PRIOR_SOURCES * self.kept_share) / (sources + PRIOR_SOURCES)
        return {
            "topical": against_the_best(means(topical.__getitem__, terms)),
            "kept": means(kept.__getitem__, terms) / max(self.kept_share, 0.01),
            "style": means(lambda unit: self.style.get(unit, 0), (each.units for each in sentences)),
            "opening_style": means(lambda unit: self.style.get(unit, 0), (each.units[:2] for each in sentences)),
        }

    def without_rare_terms(self) -> "Ranker":
        """The ranker less whatever could tell of one training row: the terms of a few sources, and all numbers."""
        least = max(FEWEST_SOURCES, LEAST_SHARE * self.sources)
        common = {term for term, count in self.in_sources.items() if count >= least and not has_number(term)}
        units = {unit for term in common for unit in term.split()}
        return replace(
            self,
            in_sources={term: count for term, count in self.in_sources.items() if term in common},
            in_abstracts={term: count for term, count in self.in_abstracts.items() if term in common},
            style={unit: value for unit, value in self.style.items() if unit in units},
        )


def has_number(term: str) -> bool:
    return any(map(str.isdigit, term)) or all(unit in DIGITS for unit in term.split())


def fit_ranker(pairs: Sequence[tuple[str, str]]) -> Ranker:
    """From sources and their abstracts, by ridge regression on each sentence's `worth`."""
    pairs = list(dict(pairs).items())  # a source that comes twice must not make its terms common
    pairs = pairs[:: 1 + sum(len(source) for source, _ in pairs) // MOST_FITTED_CHARS]
    rows = [(quotable_sentences(source), units_of(text)) for source, text in pairs]
    ranker = counted(rows, in_lines=2 * sum("\n" in text for _, text in pairs) > len(pairs)).without_rare_terms()
    features, targets = [np.zeros((1, len(FEATURES)))], [np.zeros(1)]
    for sentences, abstract in (row for row in rows if row[0]):
        own = ranker.features(sentences, abstract)
        wanted = worth(sentences, abstract, ranker.length)
        features.append(own - own.mean(0))  # only the order within a source matters
        targets.append(wanted - wanted.mean())
    x, y = np.vstack(features), np.concatenate(targets)
    return replace(ranker, weights=np.linalg.solve(x.T @ x + np.eye(len(FEATURES)), x.T @ y).tolist())


def worth(sentences: Sequence[Sentence], abstract: Terms, length: float) -> np.ndarray:
    """About the share of each sentence that the abstract has. A short one must not win on a single word."""
    units, pairs = set(abstract), set(pairs_of(abstract))
    shared = [len(pairs.intersection(pairs_of(s.units))) + len(units.intersection(s.units)) / 2 for s in sentences]
    return np.divide(shared, [len(each.units) + length / 20 for each in sentences])


def counted(rows: Sequence[tuple[list[Sentence], list[str]]], in_lines: bool) -> Ranker:
    """A ranker with all but its weights."""
    by_pairs = are_chinese([unit for _, abstract in rows for unit in abstract])
    ranker = Ranker(by_pairs, in_lines, length=max(median(len(abstract) for _, abstract in rows), 1))
    having, keeping, in_sources, in_abstracts = (Counter[str]() for _ in range(4))
    for sentences, abstract in rows:
        terms = {term for each in sentences for term in ranker.terms_of(each.units)}
        having.update(terms)
        keeping.update(terms.intersection(ranker.terms_of(abstract)))
        in_sources.update(unit for each in sentences for unit in each.units)
        in_abstracts.update(abstract)
    ratio = max(in_abstracts.total(), 1) / max(in_sources.total(), 1)
    return replace(
        ranker,
        sources=len(rows),
        kept_share=keeping.total() / max(having.total(), 1),
        in_sources=dict(sorted(having.items())),
        in_abstracts=dict(sorted(keeping.items())),
        style={
            unit: round(math.log((in_abstracts[unit] / ratio + PRIOR_UNITS) / (count + PRIOR_UNITS)), 3)
            for unit, count in sorted(in_sources.items())
        },
    )
