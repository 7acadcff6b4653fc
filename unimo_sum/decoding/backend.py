"""What the search needs of Paddle or ONNX Runtime."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from unimo_sum.batching.formats.base import Passage
from unimo_sum.model.cached import CacheShape

Array = Any  # the back end's own, which stays on its device


class Predictions(NamedTuple):
    """What may follow each beam. Each array has a row for each."""

    ids: np.ndarray  # the likeliest tokens
    probs: np.ndarray
    watched: np.ndarray  # the probabilities of the tokens that were asked for
    copy_weights: np.ndarray | None = None  # a copy head's, over the slots and then the vocabulary


class Backend(Protocol):
    cache_shape: CacheShape
    cache_type: np.dtype
    vocab_size: int  # rows of the output table, which may be more than the tokenizer has tokens
    on_cpu: bool
    tokens_per_call: int  # about how many source tokens to encode together

    def encode(self, passages: Sequence[Passage]) -> list[Array]:
        """[tokens, heads * head_size] for each array of the cache: the passages' tokens, one after another."""

    def step(self, inputs: Mapping[str, np.ndarray], cache: Sequence[Array]) -> tuple[Predictions, list[Array]]:
        """What follows each beam, and the `stored` tokens' entries for the first arrays of the cache.

        Each source feeds as many tokens, one or two for each of its beams. An input that is not needed is ignored.

        tokens, positions, types    [sources * fed]
        mask                        [sources, 1, fed, slots + fed], added to the attention scores
        predicting, stored          [sources * beams], which of the tokens predict, and which are cached
        slot_positions, slot_types  [sources, slots]; the type is 0 for the source, and 1 for what was written
        counts                      how many blocks of the vocabulary, and then how many tokens, to keep
        watched                     [sources * beams, any], tokens whose probability is wanted whatever it is
        copy_cues, copy_mask        [sources * beams, slots, cues] and [sources * beams, slots], for a copy head
        """

    def zeros(self, shape: Sequence[int]) -> Array: ...

    def put(self, arrays: Sequence[Array], rows: np.ndarray, entries: Sequence[Array]) -> None:
        """In place, for each array and its entry, both seen as [-1, head_size]: array[rows] = entry."""
