"""What is known of a network's cached step without Paddle: its cache, its inputs, and its graphs in an export."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unimo_sum.text.tokenizer.layout import HIDDEN

LISTING_FILE = "onnx_config.json"
BLOCK = 32  # tokens whose best stands for them all in the first pass of a step's top-k
SLOT_MULTIPLE = 16  # whole SIMD vectors, so that empty slots do not change how a row's sums round


class CacheShape(NamedTuple):
    """Each array is [sources, heads, slots, head_size], of float32 or, in some exports, bytes."""

    arrays: int
    heads: int  # of keys and values, which several heads of queries may share
    head_size: int


@dataclass(frozen=True)
class GraphFiles:
    graph: str
    weights: str


@dataclass(frozen=True)
class Listing:
    """What an export's `LISTING_FILE` says, which is all that running it takes."""

    graphs: dict[str, GraphFiles]  # "step", and "encode" unless the step encodes too
    predictions: list[str]  # the step's first outputs; cache entries follow
    cache_shape: CacheShape
    query_heads: int
    vocab_size: int


def head_order(sources: int, tokens: int, heads: int) -> np.ndarray:
    """[sources, heads, tokens]: the rows of an array of [sources * tokens * heads, head_size]."""
    return np.arange(sources * tokens * heads).reshape(sources, tokens, heads).transpose(0, 2, 1).copy()


class StepInputs:
    """What the search gives a step (`Backend.step` lists it), and what follows from that, made when it is asked for.

    The queries of the heads that share one head of keys follow one another, and a mask is repeated for them.
    A name that starts with `last_` is for the tokens that predict, as only they pass through the last layer.
    """

    def __init__(self, given: Mapping[str, np.ndarray], query_heads: int, heads: int) -> None:
        self.given, self.query_heads, self.heads = given, query_heads, heads
        self.sources, _, self.fed, self.width = given["mask"].shape
        self.slots = self.width - self.fed

    def __getitem__(self, name: str) -> np.ndarray:
        return self.given[name] if name in self.given else getattr(self, name)

    def grouped(self, mask: np.ndarray) -> np.ndarray:
        return np.tile(mask.reshape(self.sources, 1, -1, mask.shape[-1]), [1, 1, self.query_heads // self.heads, 1])

    @property
    def beams(self) -> int:
        return len(self.given["predicting"]) // self.sources

    @property
    def key_order(self) -> np.ndarray:
        return head_order(self.sources, self.fed, self.heads)

    @property
    def head_order(self) -> np.ndarray:
        return head_order(self.sources, self.fed, self.query_heads).reshape(self.sources, self.heads, -1)

    @property
    def token_order(self) -> np.ndarray:
        """Undoes `head_order`."""
        return head_order(self.sources, self.query_heads, self.fed).ravel()

    @property
    def query_mask(self) -> np.ndarray:
        return self.grouped(self.given["mask"])

    @property
    def last_head_order(self) -> np.ndarray:
        return head_order(self.sources, self.beams, self.query_heads).reshape(self.sources, self.heads, -1)

    @property
    def last_token_order(self) -> np.ndarray:
        return head_order(self.sources, self.query_heads, self.beams).ravel()

    @property
    def last_mask(self) -> np.ndarray:
        return self.grouped(self.given["mask"].reshape(-1, self.width)[self.given["predicting"]])

    # The rest is for a network that attends to the source and to what it has written apart.

    def only(self, slot_type: int) -> np.ndarray:
        """The mask of the slots, with those of the other type hidden."""
        is_own = self.given["slot_types"][:, None, None] == slot_type
        return np.where(is_own, self.given["mask"][..., : self.slots], np.float32(HIDDEN))

    @property
    def source_mask(self) -> np.ndarray:
        """[sources, 1, fed, slots]"""
        return self.only(slot_type=0)

    @cached_property
    def written_slots(self) -> np.ndarray:
        """[sources, some]: the slots of the written tokens that any beam sees, and then other slots to fill up."""
        is_seen = (self.only(slot_type=1) > HIDDEN).any((1, 2))
        count = max(1, is_seen.sum(1).max())
        return np.argsort(~is_seen, axis=1, kind="stable")[:, : count + -count % SLOT_MULTIPLE]

    @property
    def written_rows(self) -> np.ndarray:
        """[sources, heads, some]: those slots, as rows of a cache's array of [-1, head_size]."""
        firsts = np.arange(self.sources * self.heads).reshape(self.sources, -1, 1) * self.slots
        return firsts + self.written_slots[:, None]

    @property
    def written_mask(self) -> np.ndarray:
        """[sources, 1, fed, some + fed]"""
        cached = np.take_along_axis(self.only(slot_type=1), self.written_slots[:, None, None], axis=3)
        return np.concatenate([cached, self.given["mask"][..., self.slots :]], axis=3)

    @property
    def written_distances(self) -> np.ndarray:
        """[sources, fed, some + fed]: each key's position less its query's."""
        fed = self.given["positions"].reshape(self.sources, -1)
        cached = np.take_along_axis(self.given["slot_positions"], self.written_slots, axis=1)
        return np.hstack([cached, fed])[:, None] - fed[:, :, None]
