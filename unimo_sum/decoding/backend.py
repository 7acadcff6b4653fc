"""What the search needs of Paddle or ONNX Runtime."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from unimo_sum.model.config import ModelConfig

Array = Any  # the back end's own, which stays on its device


class Backend(Protocol):
    config: ModelConfig
    on_cpu: bool
    tokens_per_call: int  # about how many source tokens to encode together

    def encode(self, ids: Sequence[Sequence[int]], positions: Sequence[np.ndarray]) -> list[Array]:
        """A [tokens, hidden] array for each array of the cache. Each source, or window of one, sees only itself.

        Its positions are [tokens], or [2, tokens] for a model with a window embedding.
        """

    def step(self, inputs: dict[str, np.ndarray], cache: Sequence[Array]) -> tuple[list[np.ndarray], list[Array]]:
        """Feed one token to each of `rows` = sources * beams.

        A mask-slot model is fed two, the token and then a [MASK], so these three have twice the rows and beams:
        tokens, positions  [rows]
        mask               [sources, 1, beams, slots + beams], added to the attention scores
        head_order         [sources, heads, beams], the rows of [rows * heads, head_size]; token_order undoes it

        counts             how many blocks of the vocabulary, and then how many tokens, to keep
        watched            [rows, any], tokens whose probability is wanted whatever it is
        copy_cues          [rows, slots, cues] and copy_mask [rows, slots], for a copy head

        Gives the likeliest ids, their probabilities, those of the watched ids and a copy head's weights;
        and the fed tokens' keys and values, each [rows, hidden].
        """

    def zeros(self, shape: Sequence[int]) -> Array: ...

    def put(self, arrays: Sequence[Array], rows: np.ndarray, entries: Sequence[Array]) -> None:
        """In place, for each array and its entry, both seen as [-1, head_size]: array[rows] = entry."""
