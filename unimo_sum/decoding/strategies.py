"""How the hypotheses of one source grow: by beam search, scored as PaddleNLP scores it, or by sampling."""

from dataclasses import dataclass, replace

import numpy as np

from unimo_sum.decoding.constraints import Constraints, Tokens
from unimo_sum.settings import DecodingSettings


@dataclass(frozen=True)
class Hypothesis:
    tokens: Tokens  # without the start and end marks
    score: float
    finished: bool
    voter: bool = False  # it only judges the others


class Strategy:
    """`beams` are the token sequences in play. One whose total is -inf only holds a place in the batch."""

    def __init__(self, settings: DecodingSettings, constraints: Constraints) -> None:
        self.settings, self.constraints, self.width, self.end = settings, constraints, settings.width, constraints.end
        self.beams: list[Tokens] = [()] * self.width
        self.totals = np.zeros(self.width)
        self.results: list[Hypothesis] = []
        self.done = False

    @property
    def length(self) -> int:
        return len(self.beams[0])

    def advance(self, ids: np.ndarray, scores: np.ndarray) -> list[int]:
        """Extend the beams from their choices, both [beams, choices]. Gives each new beam's parent."""
        self.constraints.penalize(self.beams, ids, scores)
        kept = [] if self.done else self.choose(ids, scores)  # one that is done idles until its source's others are
        self.done |= not kept
        kept += [(0, self.end, -np.inf)] * (self.width - len(kept))
        self.beams = [(*self.beams[parent], token) for parent, token, _ in kept]
        self.totals = np.array([total for _, _, total in kept])
        if self.length == self.settings.max_dec_len and not self.done:
            self.done = True
            self.results += [
                Hypothesis(tokens, self.normalize(total, self.length), False)
                for tokens, total in zip(self.beams, self.totals.tolist(), strict=True)
                if total > -np.inf
            ]
        return [parent for parent, _, _ in kept]

    def choose(self, ids: np.ndarray, scores: np.ndarray) -> list[tuple[int, int, float]]:
        """The parent, token and total of each beam that goes on."""
        raise NotImplementedError

    def normalize(self, total: float, length: int) -> float:
        raise NotImplementedError


class BeamSearch(Strategy):
    """With one beam, this is greedy search."""

    def __init__(self, settings: DecodingSettings, constraints: Constraints) -> None:
        super().__init__(settings, constraints)
        self.totals[1:] = -np.inf  # the beams start alike

    def normalize(self, total: float, length: int) -> float:
        return total / ((length + 5) / 6) ** self.settings.length_penalty

    def choose(self, ids: np.ndarray, scores: np.ndarray) -> list[tuple[int, int, float]]:
        totals = (self.totals[:, None] + scores).ravel()
        kept: list[tuple[int, int, float]] = []
        allowed: list[float] = []
        endings: list[int] = []
        for place in np.argsort(-totals, kind="stable").tolist():
            parent, token, total = place // ids.shape[1], int(ids.flat[place]), float(totals[place])
            if total == -np.inf or len(kept) == self.width:
                break
            if not self.constraints.allow(self.beams[parent], token):
                continue
            if token != self.end:
                kept.append((parent, token, total))
            elif len(allowed) < self.width:
                endings.append(place)
            allowed.append(total)
        if self.settings.max_chars:  # the limit will stop these beams, so every place to end competes, however unlikely
            endings = np.flatnonzero((ids.ravel() == self.end) & (totals > -np.inf)).tolist()
        for place in endings:
            if self.constraints.allow(tokens := self.beams[place // ids.shape[1]], self.end):
                score = self.normalize(float(totals[place]), self.length)
                self.results.append(Hypothesis(tokens, score, not self.constraints.chops(tokens)))
        self.results = sorted(self.results, key=lambda result: (not result.finished, -result.score))[: self.width]
        if len(self.results) == self.width and allowed:
            self.done = self.results[-1].score >= self.normalize(allowed[0], self.length)
        return kept


class Sampling(Strategy):
    def __init__(self, settings: DecodingSettings, constraints: Constraints) -> None:
        super().__init__(settings, constraints)
        source = constraints.source
        self.random = np.random.default_rng([settings.seed, *source.copy_ids])  # whatever else is in the batch
        self.tokens = source.tokenizer.vocab_size + len(source.unknown)

    def normalize(self, total: float, length: int) -> float:
        return total / length

    def choose(self, ids: np.ndarray, scores: np.ndarray) -> list[tuple[int, int, float]]:
        kept = []
        for beam in np.flatnonzero(self.totals > -np.inf).tolist():
            tokens = self.beams[beam]
            if not self.constraints.allow(tokens, self.end):
                scores[beam, ids[beam] == self.end] = -np.inf
            places = self.draw(ids[beam], scores[beam])
            place = next((place for place in places if self.constraints.allow(tokens, int(ids[beam, place]))), None)
            if place is None:
                continue
            token, total = int(ids[beam, place]), float(self.totals[beam] + scores[beam, place])
            if token == self.end:
                self.results.append(
                    Hypothesis(tokens, self.normalize(total, len(tokens) + 1), not self.constraints.chops(tokens))
                )
            else:
                kept.append((beam, token, total))
        return kept

    def draw(self, ids: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The choices in the order of draws without replacement, then those that top-k and top-p cut."""
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores > -np.inf)]
        tempered = scores[order[: self.settings.top_k or None]] / self.settings.temperature
        if self.settings.top_p < 1 and len(order):
            mass = np.exp((scores[order] - scores[order[0]]) / self.settings.temperature).cumsum()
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
        top_k=8,
        top_p=1.0,
        temperature=0.7,
        seed=settings.seed ^ 1,
    )
