"""How the hypotheses of one source grow: by beam search, or by sampling."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from unimo_sum.decoding.constraints.combined import Constraints
from unimo_sum.decoding.draft import Written
from unimo_sum.settings import OPENING_BEAMS
from unimo_sum.text.codec import Tokens

MOST_DRAWS = 64
NATURAL_END = math.log(0.02)  # where the model gives the end less, a summary that must end is only cut off


class Hypothesis(NamedTuple):
    tokens: Tokens  # without the start and end marks
    score: float
    finished: bool
    text: str | None = None  # what is printed, if not all that the tokens spell


class Extension(NamedTuple):
    parent: int
    written: Written
    total: float  # the log-probability of the whole beam


def by_score(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """The finished ones first, and among those the best."""
    return sorted(hypotheses, key=lambda each: (not each.finished, -each.score))


def best_first(scores: np.ndarray, likely: int) -> Iterator[int]:
    """The order of a stable sort, which sorts them all only if more than the first `likely` are asked for."""
    costs, last = -scores, min(likely, len(scores) - 1)
    best = (costs <= np.partition(costs, last)[last]).nonzero()[0]
    yield from best[costs[best].argsort(kind="stable")].tolist()
    yield from costs.argsort(kind="stable")[len(best) :].tolist()


class Strategy:
    """Up to `width` beams, which take as many rows of a step."""

    def __init__(self, constraints: Constraints, width: int, beams: int) -> None:
        self.constraints, self.width, self.draft = constraints, width, constraints.draft
        self.settings, self.end = self.draft.settings, self.draft.end
        self.end_column = constraints.columns[self.end]
        self.beams, self.totals = [Written()] * beams, [0.0] * beams
        self.results: list[Hypothesis] = []
        self.passed: list[tuple[float, Written]] = []  # places where a beam might well have ended, and their scores
        self.length, self.done, self.guarded = 0, False, self.settings.guarded

    def advance(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        """The beams that go on, from their choices, both [width, choices]."""
        if self.done:  # it idles until its source's others are
            return []
        settings, count = self.settings, len(self.beams)
        if count < self.width:
            ids, log_probs = ids[:count], log_probs[:count]
        self.constraints.adjust(self.beams, ids, log_probs)
        if self.constraints.overflow_checks:
            self.end_full_beams(ids, log_probs)
        for beam, log_prob in enumerate(log_probs[:, self.end_column].tolist()):
            if log_prob >= NATURAL_END:
                self.passed.append((self.normalize(self.totals[beam] + log_prob, self.length), self.beams[beam]))
        kept = self.choose(ids, log_probs) if self.length < settings.max_dec_len else []
        if not kept:
            self.stop()
            return kept
        self.beams, self.totals = [each.written for each in kept], [each.total for each in kept]
        self.length += 1
        # With no good ending yet, one more step tells whether the model would end just here.
        if self.length == settings.max_dec_len and not self.done and (self.has_finished or not self.guarded):
            self.stop()
        return kept

    @property
    def has_finished(self) -> bool:
        return any(result.finished for result in self.results)

    def end_full_beams(self, ids: np.ndarray, log_probs: np.ndarray) -> None:
        """One with no room for its likeliest token ends, at that token's price, at the last place where it could."""
        for beam, (written, best) in enumerate(zip(self.beams, log_probs.argmax(1).tolist(), strict=True)):
            if self.constraints.is_full(written, ids.item(beam, best)):
                if ending := self.constraints.last_ending(written):
                    total = self.totals[beam] + log_probs.item(beam, best)
                    self.results.append(Hypothesis(ending.tokens, self.normalize(total, self.length), True))
                log_probs[beam] = -np.inf

    def finish(self, written: Written, total: float) -> None:
        is_whole = not self.settings.max_chars or self.constraints.ends_well(written)
        self.results.append(Hypothesis(written.tokens, self.normalize(total, len(written.tokens)), is_whole))

    def stop(self) -> None:
        """End at the limit, or where the constraints leave no way on."""
        self.done = True
        if not self.guarded and (self.length == self.settings.max_dec_len or not self.results):
            for written, total in zip(self.beams, self.totals, strict=True):
                self.results.append(Hypothesis(written.tokens, self.normalize(total, self.length, ended=False), False))
        elif not self.has_finished:
            self.results += islice(self.passed_endings(), self.width)
        if self.guarded and self.results and self.length == self.settings.max_dec_len:
            self.mark_cut_short()
        if self.guarded and not self.results:
            for written, total in zip(self.beams, self.totals, strict=True):
                ending, score = self.constraints.last_ending(written), self.normalize(total, self.length, ended=False)
                if ending or written.tokens:
                    mended = None if ending else self.constraints.mended(written)
                    self.results.append(Hypothesis((ending or written).tokens, score, False, mended))

    def mark_cut_short(self) -> None:
        """If the limit stopped the best beam, a result that breaks off one of its phrases did not end by choice."""
        total, stopped = max(zip(self.totals, self.beams, strict=True))
        if self.normalize(total, self.length, ended=False) > max(result.score for result in self.results):
            self.results = [
                result._replace(finished=False) if self.constraints.breaks_off(result.tokens, stopped) else result
                for result in self.results
            ]

    def passed_endings(self) -> Iterator[Hypothesis]:
        """Those of the places that the beams went past at which they may end, best first."""
        for score, written in sorted(self.passed, key=lambda place: -place[0]):
            if self.constraints.allows_end(written) and self.constraints.ends_well(written):
                yield Hypothesis(written.tokens, score, True)

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        """The beams that go on. Those that end are added to `results`."""
        raise NotImplementedError

    def normalize(self, total: float, length: int, ended: bool = True) -> float:
        raise NotImplementedError


class BeamSearch(Strategy):
    """With one beam, this is greedy search."""

    def __init__(self, constraints: Constraints, width: int) -> None:
        super().__init__(constraints, width, beams=1)

    def normalize(self, total: float, length: int, ended: bool = True) -> float:
        return total / self.draft.format.length_divisor(length, self.settings.length_penalty)

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        constraints, beams, width, choices = self.constraints, self.beams, self.width, ids.shape[1]
        totals = log_probs + np.array(self.totals)[:, None]
        kept: list[Extension] = []
        endings: dict[int, float] = {}
        for place in best_first(totals.ravel(), 3 * width):
            parent, token, total = place // choices, ids.item(place), totals.item(place)
            if total == -math.inf:
                break
            if token == self.end:
                if len(kept) + len(endings) < width and constraints.allows_end(beams[parent]):
                    endings[parent] = total
            elif longer := constraints.extended(beams[parent], token):
                kept.append(Extension(parent, longer, total))
                if len(kept) == width:
                    break
        best = max([*endings.values(), *(each.total for each in kept[:1])], default=None)
        if constraints.hastens:
            ends = enumerate(totals[:, self.end_column].tolist())
            endings = {at: total for at, total in ends if total > -math.inf and constraints.allows_end(beams[at])}
        for parent, total in endings.items():
            self.finish(beams[parent], total)
        if len(self.results) >= width and best is not None:
            self.results = by_score(self.results)[:width]
            is_certain = self.results[-1].score >= self.normalize(best, self.length)
            is_enough = self.draft.format.stops_early and not constraints.hastens
            self.done = self.results[0].finished and (is_certain or is_enough)
        return self.share_out(kept, ids, totals) if self.draft.keywords else kept

    def share_out(self, likeliest: list[Extension], ids: np.ndarray, totals: np.ndarray) -> list[Extension]:
        """Beams for each count of tokens still owed, so that those which have paid are not crowded out.

        This is dynamic beam allocation (Post and Vilar, 2018).
        """
        options = {each.written.tokens: each for each in likeliest}
        for parent, written in enumerate(self.beams):
            order = np.argsort(-totals[parent], kind="stable").tolist()
            leads = [self.constraints.columns[lead] for debt in self.constraints.debts(written) for lead in debt.leads]
            for columns, most in ((order, 2), (leads, None)):
                for option in islice(self.extensions(parent, columns, ids, totals), most):
                    options[option.written.tokens] = option
        ranked, seen = [], Counter[int]()
        for option in sorted(options.values(), key=lambda each: (-each.total, each.parent, each.written.tokens)):
            owed = sum(debt.tokens for debt in self.constraints.debts(option.written) if debt.leads)
            ranked.append((seen[owed], owed, option))
            seen[owed] += 1
        return [option for _, _, option in sorted(ranked, key=lambda each: each[:2])[: self.width]]

    def extensions(self, parent: int, columns: list[int], ids: np.ndarray, totals: np.ndarray) -> Iterator[Extension]:
        """Those of a beam's choices that are allowed, in the order of `columns`."""
        for column in columns:
            token, total = ids.item(parent, column), totals.item(parent, column)
            if (
                total > -math.inf
                and token != self.end
                and (longer := self.constraints.extended(self.beams[parent], token))
            ):
                yield Extension(parent, longer, total)


class OtherOpening(BeamSearch):
    """A narrow search that must open with the token of a given rank. Free beams differ only near their end."""

    def __init__(self, constraints: Constraints, rank: int) -> None:
        super().__init__(constraints, OPENING_BEAMS)
        self.rank = rank

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        if self.length > len(self.draft.opening):
            return super().choose(ids, log_probs)
        order, rank = np.argsort(-log_probs[0], kind="stable").tolist(), self.rank
        if self.length < len(self.draft.opening):
            rank = 0
        return list(islice(self.extensions(0, order, ids, log_probs), rank, rank + 1))


class Sampling(Strategy):
    def __init__(self, constraints: Constraints, width: int, seed: int) -> None:
        super().__init__(constraints, width, beams=width)
        prompt = self.draft.prompt
        self.random = np.random.default_rng([seed, *prompt.passages[0].ids])  # whatever else is in the batch
        self.tokens = max(self.draft.format.codec.vocab_size, constraints.listed[-1] + 1)

    def normalize(self, total: float, length: int, ended: bool = True) -> float:
        return total / max(length + ended, 1)

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        kept, listed = [], len(self.constraints.listed)
        for beam, written in enumerate(self.beams):
            if not self.constraints.allows_end(written):
                log_probs[beam, self.end_column] = -np.inf
            places = self.draw(ids[beam], log_probs[beam])
            # Past the first draws only the listed tokens are tried, or a dead end would test the whole vocabulary.
            later = places[MOST_DRAWS:]
            for place in [*places[:MOST_DRAWS].tolist(), *later[later < listed].tolist()]:
                token, total = ids.item(beam, place), self.totals[beam] + log_probs.item(beam, place)
                if token == self.end:
                    self.finish(written, total)
                    break
                if longer := self.constraints.extended(written, token):
                    kept.append(Extension(beam, longer, total))
                    break
        return kept

    def draw(self, ids: np.ndarray, log_probs: np.ndarray) -> np.ndarray:
        """The choices in the order of draws without replacement, then those that top-k and top-p cut."""
        order = np.argsort(-log_probs, kind="stable")[: np.count_nonzero(log_probs > -np.inf)]
        tempered = log_probs[order[: self.settings.top_k or None]] / self.settings.temperature
        if self.settings.top_p < 1 and len(order):
            mass = np.exp((log_probs[order] - log_probs[order[0]]) / self.settings.temperature).cumsum()
            tempered = tempered[: np.count_nonzero(mass <= self.settings.top_p * mass[-1]) + 1]
        inside, outside = np.split(order, [len(tempered)])
        # By id, so that a near tie in rank changes nothing.
        uniform = self.random.random(self.tokens).take(ids[inside], mode="clip")
        noise = -np.log(-np.log1p(-uniform))  # Gumbel's, for these few ids alone
        return np.concatenate([inside[np.argsort(-(tempered + noise))], outside])


def strategies_for(constraints: Constraints) -> list[Strategy]:
    """The search for the summary, then those for further candidates. They share the source's encoding and cache."""
    settings = constraints.draft.settings
    if settings.decode_strategy != "sampling":
        others = [OtherOpening(constraints, rank + 1) for rank in range(settings.further_width // OPENING_BEAMS)]
        return [BeamSearch(constraints, settings.width), *others]
    widths = {settings.seed: settings.width, settings.seed ^ 1: settings.further_width}
    return [Sampling(constraints, width, seed) for seed, width in widths.items() if width]
