"""Keys and values of the sources being decoded, shared by their beams.

Each source owns a row of slots. Its tokens take the first ones, and a generated token takes the lowest that no beam
sees any longer. A beam is only a mask over the slots, so reordering beams moves no keys or values.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from unimo_sum.decoding.backend import Array, Backend
from unimo_sum.model.cached import SLOT_MULTIPLE
from unimo_sum.text.tokenizer.layout import HIDDEN


class Cache:
    def __init__(self, backend: Backend, rows: int, beams: int, tokens_per_beam: int, spare: int) -> None:
        """`spare` slots are first set aside for generated tokens; more are added if the beams differ that much."""
        self.backend, self.heads, self.beams, self.spare = backend, backend.cache_shape.heads, beams, spare
        self.arrays: list[Array] = [None] * backend.cache_shape.arrays
        self.visible = np.zeros((rows, beams, 0), bool)
        self.source_lengths = np.zeros(rows, np.int64)
        self.positions = np.zeros((rows, 0), np.int64)  # of the written tokens; a source's slot is its place in it
        # A beam that feeds two tokens predicts from the second. In its first step it has no first, which stays hidden.
        self.tokens_per_beam = tokens_per_beam
        self.feeds_a_token = np.ones(rows, bool)

    @property
    def slots(self) -> int:
        return self.visible.shape[2]

    def grow(self, slots: int) -> None:
        if slots <= self.slots:
            return
        slots += -slots % SLOT_MULTIPLE
        shape = [len(self.visible), self.heads, slots, self.backend.cache_shape.head_size]
        # Scattered, since assigning to a slice in Paddle took a fifth of the time of decoding.
        places = (np.arange(len(self.visible) * self.heads)[:, None] * slots + np.arange(self.slots)).ravel()
        for index, old in enumerate(self.arrays):
            self.arrays[index] = self.backend.zeros(shape)
            if old is not None:
                self.backend.put([self.arrays[index]], places, [old])
        self.positions = np.pad(self.positions, [(0, 0), (0, slots - self.slots)])
        self.visible = np.pad(self.visible, [(0, 0), (0, 0), (0, slots - self.slots)])

    def write(self, rows: np.ndarray, slots: np.ndarray, entries: Sequence[Array]) -> None:
        places = (rows[:, None] * self.heads + np.arange(self.heads)) * self.slots + slots[:, None]  # [tokens, heads]
        self.backend.put(self.arrays[: len(entries)], places.ravel(), entries)

    def admit(self, row: int, slots: Sequence[np.ndarray], passages: Iterator[Sequence[Array]]) -> None:
        """Store a source: for the `slots` of each of its passages, the next entries of `passages`."""
        length = sum(map(len, slots))
        self.grow(length + self.spare)
        for own in slots:
            self.write(np.full(len(own), row), own, next(passages))
        self.visible[row] = np.arange(self.slots) < length
        self.source_lengths[row], self.positions[row] = length, np.arange(self.slots)
        self.feeds_a_token[row] = self.tokens_per_beam == 1

    def advance(self, parents: np.ndarray, entries: Sequence[Array], positions: np.ndarray) -> None:
        """Store the tokens just fed, and let each beam see what its parent ([rows, beams]) saw and fed."""
        rows = np.arange(len(parents))[:, None]
        self.visible[: len(rows)] = self.visible[rows, parents]
        self.grow(int(self.visible[: len(rows)].any(1).sum(1).max()) + self.beams)
        free = np.argsort(self.visible[: len(rows)].any(1), axis=1, kind="stable")[:, : self.beams]
        self.write(rows.repeat(self.beams), free.ravel(), entries)
        self.positions[rows, free] = positions.reshape(free.shape)
        self.visible[rows, np.arange(self.beams), free[rows, parents]] = self.feeds_a_token[rows]
        self.feeds_a_token[: len(rows)] = True

    def move(self, row: int, to: int) -> None:
        """Close the gap that a finished source leaves when no other is waiting."""
        for by_row in (self.visible, self.feeds_a_token, self.source_lengths, self.positions):
            by_row[to] = by_row[row]
        size = self.heads * self.slots
        self.backend.put(self.arrays, to * size + np.arange(size), [array[row] for array in self.arrays])

    def inputs(self, rows: int) -> dict[str, np.ndarray]:
        """What a step's tokens see. The first that a beam feeds is cached, and the last predicts."""
        each = self.tokens_per_beam
        fed = self.beams * each
        among_fed = np.tile(np.eye(fed, dtype=bool), (rows, 1, 1))
        if each == 2:
            among_fed[:, range(1, fed, 2), range(0, fed, 2)] = self.feeds_a_token[:rows, None]
        seen = np.concatenate([self.visible[:rows].repeat(each, axis=1), among_fed], axis=2)
        stored = np.arange(0, rows * fed, each)
        return {
            "mask": np.where(seen[:, None], np.float32(0), np.float32(HIDDEN)),
            "predicting": stored + each - 1,
            "stored": stored,
            "slot_positions": self.positions[:rows],
            "slot_types": (np.arange(self.slots) >= self.source_lengths[:rows, None]).astype(np.int64),
        }
