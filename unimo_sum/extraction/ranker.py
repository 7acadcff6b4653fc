"""Which of a source's sentences its abstract would draw on: a linear model over a dozen features, fitted in seconds."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from statistics import median

import numpy as np

from unimo_sum.extraction.quotable import quotable_sentences
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.text.centrality import centrality

MOST_FITTED_CHARS = 5_000_000  # of all sources; more would take longer and change little
PRIOR_SOURCES, PRIOR_UNITS = 3, 300  # how much a rare term's or unit's counts are drawn to the average


def units_of(text: str) -> list[str]:
    """Words, and Chinese characters."""
    return split_units(text, "mixed")


def pairs_of(units: Sequence[str]) -> list[str]:
    return [f"{first} {second}" for first, second in pairwise(units)]


@dataclass(frozen=True)
class Ranker:
    """Its fields are a stored format, and the order of `features` is too."""

    by_pairs: bool  # a term is a pair of units, since one Chinese character says little
    in_lines: bool  # the training abstracts have a sentence a line
    length: float  # of a usual abstract, in units
    sources: int
    kept_share: float  # of a source's terms, those that its abstract has
    in_sources: dict[str, int]  # how many have each term, if more than one does
    in_abstracts: dict[str, int]  # how many of those sources' abstracts have it too
    style: dict[str, float]  # the log of how much more a unit is used in abstracts than in sources
    weights: list[float] = field(default_factory=list)

    def terms_of(self, units: Sequence[str]) -> Sequence[str]:
        return pairs_of(units) if self.by_pairs else units

    def scores(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        return self.features(sentences) @ self.weights

    def features(self, sentences: Sequence[Sequence[str]], abstract: Sequence[str] | None = None) -> np.ndarray:
        """[sentences, features], from their units. A training row gives its `abstract`, to leave its own counts out."""
        terms, own = list(map(self.terms_of, sentences)), abstract is not None
        in_abstract, counts = set(self.terms_of(abstract or ())), Counter(term for each in terms for term in each)
        topical, kept = {}, {}
        for term, count in counts.items():
            sources = self.in_sources.get(term, own) - own
            abstracts = max(self.in_abstracts.get(term, 0) - (term in in_abstract), 0)
            topical[term] = math.log(count) * math.log((1 + self.sources) / (1 + sources))
            kept[term] = (abstracts + PRIOR_SOURCES * self.kept_share) / (sources + PRIOR_SOURCES)
        places, sizes = np.arange(len(terms)), np.array([len(units) for units in sentences])
        columns = [
            places == 0,
            (1 + places) ** -0.5,
            places / len(places),
            np.log1p(sizes),
            np.abs(np.log((1 + sizes) / (self.length / 3))),
            [1 - len(set(each)) / max(len(each), 1) for each in terms],
            against_the_best(centrality([Counter[object](each) for each in terms])),
            against_the_best(means(topical.__getitem__, terms)),
            means(kept.__getitem__, terms) / max(self.kept_share, 0.01),
            means(lambda unit: self.style.get(unit, 0), sentences),
            means(lambda unit: self.style.get(unit, 0), (units[:2] for units in sentences)),
        ]
        return np.array(columns, float).T


def means(value: Callable[[str], float], sentences: Iterable[Sequence[str]]) -> np.ndarray:
    return np.array([sum(map(value, each)) / max(len(each), 1) for each in sentences])


def against_the_best(values: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.divide(values, max(max(values), 1e-9))


def fit_ranker(pairs: Sequence[tuple[str, str]]) -> Ranker:
    """From sources and their abstracts, by ridge regression on each sentence's `worth`."""
    pairs = pairs[:: 1 + sum(len(source) for source, _ in pairs) // MOST_FITTED_CHARS]
    rows = [([units_of(each.text) for each in quotable_sentences(source)], units_of(text)) for source, text in pairs]
    ranker = counted(rows, [text for _, text in pairs])
    features, targets = [ranker.features([[""]]) * 0], [np.zeros(1)]
    for sentences, abstract in (row for row in rows if row[0]):
        own, wanted = ranker.features(sentences, abstract), worth(sentences, abstract, ranker.length)
        features.append(own - own.mean(0))  # only the order within a source matters
        targets.append(wanted - wanted.mean())
    x, y = np.vstack(features), np.concatenate(targets)
    return replace(ranker, weights=np.linalg.solve(x.T @ x + np.eye(x.shape[1]), x.T @ y).tolist())


def worth(sentences: Sequence[Sequence[str]], abstract: Sequence[str], length: float) -> np.ndarray:
    """About the share of each sentence that the abstract has. A short one must not win on a single word."""
    units, pairs = set(abstract), set(pairs_of(abstract))
    shared = [len(pairs.intersection(pairs_of(each))) + len(units.intersection(each)) / 2 for each in sentences]
    return np.divide(shared, [len(each) + length / 20 for each in sentences])


def counted(rows: Sequence[tuple[list[list[str]], list[str]]], abstracts: Sequence[str]) -> Ranker:
    """A ranker with all but its weights."""
    by_pairs = choose_unit(abstracts) == "char"
    having, keeping, in_sources, in_abstracts = (Counter[str]() for _ in range(4))
    for sentences, abstract in rows:
        terms = {term for units in sentences for term in (pairs_of(units) if by_pairs else units)}
        having.update(terms)
        keeping.update(terms.intersection(pairs_of(abstract) if by_pairs else abstract))
        in_sources.update(unit for units in sentences for unit in units)
        in_abstracts.update(abstract)
    ratio = max(in_abstracts.total(), 1) / max(in_sources.total(), 1)
    style = {
        unit: round(math.log((in_abstracts[unit] / ratio + PRIOR_UNITS) / (count + PRIOR_UNITS)), 3)
        for unit, count in in_sources.items()
        if having[unit] > 1 or (by_pairs and count > 1)
    }
    return Ranker(
        by_pairs,
        in_lines=2 * sum("\n" in text for text in abstracts) > len(abstracts),
        length=max(median(len(abstract) for _, abstract in rows), 1),
        sources=len(rows),
        kept_share=keeping.total() / max(having.total(), 1),
        in_sources={term: count for term, count in sorted(having.items()) if count > 1},
        in_abstracts={term: count for term, count in sorted(keeping.items()) if having[term] > 1},
        style=style,
    )
