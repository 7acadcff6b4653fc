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

        A mask-slot model is fed two, the token and then a [MASK]. Besides those of `layout`, the inputs are:

        tokens, positions  [fed tokens], and their types
        counts             how many blocks of the vocabulary, and then how many tokens, to keep
        watched            [rows, any], tokens whose probability is wanted whatever it is
        copy_cues          [rows, slots, cues] and copy_mask [rows, slots], for a copy head

        Gives the likeliest ids, their probabilities, those of the watched ids and a copy head's weights;
        and the fed tokens' keys and values, each [rows, hidden].
        """

    def zeros(self, shape: Sequence[int]) -> Array: ...

    def put(self, arrays: Sequence[Array], rows: np.ndarray, entries: Sequence[Array]) -> None:
        """In place, for each array and its entry, both seen as [-1, head_size]: array[rows] = entry."""


def layout(mask: np.ndarray, heads: int, predicting: slice, stored: slice) -> dict[str, np.ndarray]:
    """A step's inputs that say what each fed token sees, and which of each source's predict and are cached.

    mask         [sources, 1, fed, slots + fed], added to the attention scores
    head_order   [sources, heads, fed], the rows of [tokens * heads, head_size]; token_order undoes it
    last_*       the same for the tokens that predict, as only they pass through the last layer
    """
    tokens = np.arange(len(mask) * mask.shape[2]).reshape(len(mask), -1)
    inputs: dict[str, np.ndarray] = {"predicting": tokens[:, predicting].ravel(), "stored": tokens[:, stored].ravel()}
    for prefix, own in {"": mask, "last_": np.ascontiguousarray(mask[:, :, predicting])}.items():
        order = np.arange(len(own) * own.shape[2] * heads)
        inputs[f"{prefix}mask"] = own
        inputs[f"{prefix}head_order"] = order.reshape(len(own), -1, heads).transpose(0, 2, 1).copy()
        inputs[f"{prefix}token_order"] = order.reshape(len(own), heads, -1).transpose(0, 2, 1).ravel()
    return inputs
