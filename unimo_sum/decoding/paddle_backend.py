"""Decoding with the Paddle network."""

from collections.abc import Collection, Mapping, Sequence
from functools import partial

import numpy as np
import paddle
from paddle import Tensor

from unimo_sum.decoding.backend import Passage, Predictions
from unimo_sum.model import ops
from unimo_sum.model.attention import Attention, attention_for
from unimo_sum.model.cached import StepInputs
from unimo_sum.model.network import Network
from unimo_sum.model.step import Inputs


class PaddleBackend:
    cache_type: np.dtype = np.dtype(np.float32)

    def __init__(self, network: Network, banned_ids: Collection[int]) -> None:
        self.config, self.cached_step = network.config, network.cached_step(banned_ids)
        self.cache_shape, self.vocab_size = self.cached_step.cache_shape, network.config.vocab_size
        self.on_cpu = paddle.get_device() == "cpu"
        self.tokens_per_call = 512 if self.on_cpu else 8192

    @paddle.no_grad()
    def encode(self, passages: Sequence[Passage]) -> list[Tensor]:
        ids = np.hstack([passage.ids for passage in passages], dtype=np.int64)
        positions = np.hstack([passage.positions for passage in passages], dtype=np.int64)
        opening = passages[0].ids[: passages[0].shared]
        repeated = [0, *(len(opening) if each.ids[: each.shared] == opening else 0 for each in passages[1:])]
        masks = [passage.mask[count:] for passage, count in zip(passages, repeated, strict=True)]
        attention_with = partial(attention_for, masks, self.config)
        if not any(repeated):
            return self.cached_step.encode(paddle.to_tensor(ids), paddle.to_tensor(positions), attention_with)

        # Only the first passage feeds the shared tokens. The others take its keys and values of them.
        lengths = [len(passage.ids) for passage in passages]
        places = np.hstack([np.arange(length) for length in lengths])
        is_fed = places >= np.repeat(repeated, lengths)
        rows = paddle.to_tensor(np.where(is_fed, is_fed.cumsum() - 1, places))

        def sharing() -> Attention:
            attention = attention_with()
            return lambda queries, keys, values: attention(queries, ops.take(keys, rows), ops.take(values, rows))

        entries = self.cached_step.encode(paddle.to_tensor(ids[is_fed]), paddle.to_tensor(positions[is_fed]), sharing)
        return [ops.take(entry, rows) for entry in entries]

    @paddle.no_grad()
    def step(self, inputs: Mapping[str, np.ndarray], cache: Sequence[Tensor]) -> tuple[Predictions, list[Tensor]]:
        arrays = StepInputs(inputs, self.config.num_attention_heads, self.cache_shape.heads)
        outputs, entries = self.cached_step(Inputs(lambda name: paddle.to_tensor(arrays[name])), cache)
        # One copy from the device, as the host waits for each. Ids are exact in float32, up to 2**24.
        joined = paddle.concat([output.astype("float32") for output in outputs.values()], axis=1).numpy()
        ends = np.cumsum([output.shape[1] for output in outputs.values()])
        found = dict(zip(outputs, np.split(joined, ends[:-1], axis=1), strict=True))
        return Predictions(**found | {"ids": found["ids"].astype(np.int64)}), entries

    def zeros(self, shape: Sequence[int]) -> Tensor:
        return paddle.zeros(shape, "float32")

    @paddle.no_grad()
    def put(self, arrays: Sequence[Tensor], rows: np.ndarray, entries: Sequence[Tensor]) -> None:
        index, flat = paddle.to_tensor(rows), [-1, self.cache_shape.head_size]
        for array, entry in zip(arrays, entries, strict=True):
            paddle.scatter_(array.reshape(flat), index, entry.reshape(flat))
