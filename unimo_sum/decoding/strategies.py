"""How the hypotheses of one source grow: by beam search, scored as PaddleNLP scores it, or by sampling."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from unimo_sum.decoding.constraints import Constraints
from unimo_sum.decoding.draft import Tokens
from unimo_sum.settings import OPENING_BEAMS, DecodingSettings

MOST_DRAWS = 64
Role = Literal["summary", "alternative", "voter"]  # an alternative is only a further candidate; a voter only judges


@dataclass(frozen=True)
class Hypothesis:
    tokens: Tokens  # without the start and end marks
    score: float
    finished: bool
    role: Role = "summary"

    @classmethod
    def cut(cls, tokens: Tokens, end: int, score: float) -> "Hypothesis":
        """The tokens before the end mark. Without one, the hypothesis is unfinished."""
        return cls(tokens[: tokens.index(end)], score, True) if end in tokens else cls(tokens, score, False)


class Extension(NamedTuple):
    parent: int
    token: int
    total: float  # the log-probability of the whole beam


def best_first(scores: np.ndarray, likely: int) -> Iterator[int]:
    """The order of a stable sort, which sorts them all only if more than the first `likely` are asked for."""
    costs, last = -scores, min(likely, len(scores) - 1)
    best = (costs <= np.partition(costs, last)[last]).nonzero()[0]
    yield from best[costs[best].argsort(kind="stable")].tolist()
    yield from costs.argsort(kind="stable")[len(best) :].tolist()


class Strategy:
    """`beams` are the token sequences in play. One whose total is -inf only holds a place in the batch."""

    role: Role = "summary"

    def __init__(self, settings: DecodingSettings, constraints: Constraints, width: int) -> None:
        self.settings, self.constraints, self.width, self.end = settings, constraints, width, constraints.draft.end
        self.beams: list[Tokens] = [()] * self.width
        self.totals = np.zeros(self.width)
        self.results: list[Hypothesis] = []
        self.done = False

    @property
    def length(self) -> int:
        return len(self.beams[0])

    def advance(self, ids: np.ndarray, log_probs: np.ndarray) -> list[int]:
        """Extend the beams from their choices, both [beams, choices], and return each new beam's parent."""
        self.constraints.adjust(self.beams, ids, log_probs)
        kept = [] if self.done else self.choose(ids, log_probs)  # one that is done idles until its source's others are
        if not (kept or self.results or self.done):  # the constraints left no way on
            self.stop()
        self.done |= not kept
        kept += [Extension(0, self.end, -np.inf)] * (self.width - len(kept))
        self.beams = [(*self.beams[parent], token) for parent, token, _ in kept]
        self.totals = np.array([total for _, _, total in kept])
        if self.length == self.settings.max_dec_len and not self.done:
            self.stop()
        return [parent for parent, _, _ in kept]

    def stop(self) -> None:
        """Keep the beams as they are, unfinished."""
        self.done = True
        for tokens, total in zip(self.beams, self.totals.tolist(), strict=True):
            if total > -np.inf and (printable := self.constraints.trimmed(tokens)):
                self.results.append(Hypothesis.cut(printable, self.end, self.normalize(total, self.length)))

    def finish(self, tokens: Tokens, score: float) -> None:
        tokens = self.constraints.full.get(tokens, tokens)
        ended = Hypothesis.cut((*tokens, self.end), self.end, score)
        self.results.append(replace(ended, finished=self.constraints.ends_well(tokens)))

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        """The beams that go on. Those that end are added to `results`."""
        raise NotImplementedError

    def normalize(self, total: float, length: int) -> float:
        raise NotImplementedError


class BeamSearch(Strategy):
    """With one beam, this is greedy search."""

    def __init__(self, settings: DecodingSettings, constraints: Constraints, width: int) -> None:
        super().__init__(settings, constraints, width)
        self.totals[1:] = -np.inf  # the beams start alike

    def normalize(self, total: float, length: int) -> float:
        return total / ((length + 5) / 6) ** self.settings.length_penalty

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        totals, allows = (self.totals[:, None] + log_probs).ravel(), self.constraints.allows
        kept: list[Extension] = []
        allowed: list[float] = []
        endings: list[int] = []
        for place in best_first(totals, 3 * self.width):
            parent, token, total = place // ids.shape[1], ids.item(place), totals.item(place)
            if total == -np.inf:
                break
            if not allows(self.beams[parent], token):
                continue
            if token != self.end:
                kept.append(Extension(parent, token, total))
            elif len(allowed) < self.width:
                endings.append(place)
            allowed.append(total)
            if len(kept) == self.width:
                break
        if self.settings.max_chars or self.settings.keywords or self.settings.num_sentences:
            # A limit will stop these beams, or likelier ones cannot end, so every place to end competes.
            endings = np.flatnonzero((ids.ravel() == self.end) & (totals > -np.inf)).tolist()
        for place in endings:
            if allows(tokens := self.beams[place // ids.shape[1]], self.end):
                self.finish(tokens, self.normalize(float(totals[place]), self.length))
        if endings:
            self.results = sorted(self.results, key=lambda result: (not result.finished, -result.score))[: self.width]
        if len(self.results) == self.width and allowed:
            self.done = self.results[-1].score >= self.normalize(allowed[0], self.length)
        return self.share_out(kept, ids, totals.reshape(ids.shape)) if self.settings.keywords else kept

    def share_out(self, likeliest: list[Extension], ids: np.ndarray, totals: np.ndarray) -> list[Extension]:
        """Beams for each count of tokens still owed, so that those which have paid are not crowded out.

        This is dynamic beam allocation (Post and Vilar, 2018).
        """
        options = set(likeliest)
        for parent in np.flatnonzero(self.totals > -np.inf).tolist():
            tokens, order = self.beams[parent], np.argsort(-totals[parent], kind="stable").tolist()
            own = (Extension(parent, int(ids[parent, at]), float(totals[parent, at])) for at in order)
            possible = (each for each in own if each.total > -np.inf and each.token != self.end)
            options.update(islice((each for each in possible if self.constraints.allows(tokens, each.token)), 2))
            for token in self.constraints.owed_next(tokens):
                total = float(totals[parent, ids[parent] == token].max())
                if total > -np.inf and self.constraints.allows(tokens, token):
                    options.add(Extension(parent, token, total))
        ranked, seen = [], Counter[int]()
        for option in sorted(options, key=lambda option: (-option.total, option)):
            owed = self.constraints.owed((*self.beams[option.parent], option.token))
            ranked.append((seen[owed], owed, option))
            seen[owed] += 1
        return [option for _, _, option in sorted(ranked)[: self.width]]


class OtherOpening(BeamSearch):
    """A narrow search that must open with the token of a given rank. Free beams differ only near their end."""

    role: Role = "alternative"

    def __init__(self, settings: DecodingSettings, constraints: Constraints, rank: int) -> None:
        super().__init__(settings, constraints, OPENING_BEAMS)
        self.rank = rank

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        if self.length == len(self.constraints.draft.prefix):
            order = np.argsort(-log_probs[0], kind="stable")[: np.count_nonzero(log_probs[0] > -np.inf)].tolist()
            allowed = (at for at in order if self.constraints.allows(self.beams[0], int(ids[0, at])))
            log_probs = np.where(
                np.arange(ids.shape[1]) == next(islice(allowed, self.rank, None), -1), log_probs, -np.inf
            )
        return super().choose(ids, log_probs)


class Sampling(Strategy):
    def __init__(self, settings: DecodingSettings, constraints: Constraints, role: Role = "summary") -> None:
        super().__init__(settings, constraints, settings.width)
        source, self.role = constraints.draft.source, role
        self.random = np.random.default_rng([settings.seed, *source.copy_ids])  # whatever else is in the batch
        self.tokens = source.tokenizer.vocab_size + len(source.unknown)

    def normalize(self, total: float, length: int) -> float:
        return total / length

    def choose(self, ids: np.ndarray, log_probs: np.ndarray) -> list[Extension]:
        kept = []
        for beam in np.flatnonzero(self.totals > -np.inf).tolist():
            tokens = self.beams[beam]
            if not self.constraints.allows(tokens, self.end):
                log_probs[beam, ids[beam] == self.end] = -np.inf
            places = self.draw(ids[beam], log_probs[beam])
            # Past the first draws only the ways out are tried, or a dead end would test the whole vocabulary.
            later = places[MOST_DRAWS:]
            places = np.concatenate([places[:MOST_DRAWS], later[np.isin(ids[beam, later], self.constraints.ways_out)]])
            place = next((place for place in places if self.constraints.allows(tokens, int(ids[beam, place]))), None)
            if place is None:
                continue
            token, total = int(ids[beam, place]), float(self.totals[beam] + log_probs[beam, place])
            if token == self.end:
                self.finish(tokens, self.normalize(total, len(tokens) + 1))
            else:
                kept.append(Extension(beam, token, total))
        return kept

    def draw(self, ids: np.ndarray, log_probs: np.ndarray) -> np.ndarray:
        """The choices in the order of draws without replacement, then those that top-k and top-p cut."""
        order = np.argsort(-log_probs, kind="stable")[: np.count_nonzero(log_probs > -np.inf)]
        tempered = log_probs[order[: self.settings.top_k or None]] / self.settings.temperature
        if self.settings.top_p < 1 and len(order):
            mass = np.exp((log_probs[order] - log_probs[order[0]]) / self.settings.temperature).cumsum()
            tempered = tempered[: np.count_nonzero(mass <= self.settings.top_p * mass[-1]) + 1]
        inside, outside = np.split(order, [len(tempered)])
        uniform = self.random.random(self.tokens)[ids[inside]]  # by id, so that a near tie in rank changes nothing
        noise = -np.log(-np.log1p(-uniform))  # Gumbel's, for these few ids alone
        return np.concatenate([inside[np.argsort(-(tempered + noise))], outside])


def voting_samples(settings: DecodingSettings) -> DecodingSettings:
    """Cooler than the model, whose raw samples ramble. Their seed differs, or they would repeat sampled hypotheses."""
    return replace(
        settings,
        decode_strategy="sampling",
        num_return_sequences=settings.voters,
        num_candidates=1,
        keywords=(),
        top_k=8,
        top_p=1.0,
        temperature=0.7,
        seed=settings.seed ^ 1,
    )


def strategies_for(constraints: Constraints) -> list[Strategy]:
    """The search of one source, and the further ones that share its encoding and cache as if they were its beams."""
    settings = constraints.draft.settings
    if settings.decode_strategy == "sampling":
        strategies: list[Strategy] = [Sampling(settings, constraints)]
    else:
        strategies = [BeamSearch(settings, constraints, settings.width)]
    strategies += [OtherOpening(settings, constraints, rank + 1) for rank in range(settings.openings)]
    return strategies + ([Sampling(voting_samples(settings), constraints, "voter")] if settings.voters else [])
