"""Decoding with the Paddle network."""

from collections.abc import Sequence

import numpy as np
import paddle
from paddle import Tensor

from unimo_sum.batching.indices import ranges
from unimo_sum.model.attention import Spans, attention_for
from unimo_sum.model.incremental import Step, encode
from unimo_sum.model.network import Network


class PaddleBackend:
    def __init__(self, network: Network, banned: Sequence[int]) -> None:
        self.network, self.config, self.one_step = network, network.config, Step(network, banned)
        self.on_cpu = paddle.get_device() == "cpu"
        self.tokens_per_call = 512 if self.on_cpu else 8192

    @paddle.no_grad()
    def encode(self, sources: Sequence[Sequence[int]]) -> list[Tensor]:
        lengths = np.array([len(source) for source in sources])
        starts = np.zeros_like(lengths)
        ids, positions = paddle.to_tensor(np.concatenate(sources)), paddle.to_tensor(ranges(starts, lengths))
        return encode(
            self.network, ids, positions, attention_for(Spans(lengths, lengths, starts, lengths), self.config)
        )

    @paddle.no_grad()
    def step(self, inputs: dict[str, np.ndarray], cache: Sequence[Tensor]) -> tuple[list[np.ndarray], list[Tensor]]:
        outputs, entries = self.one_step({name: paddle.to_tensor(array) for name, array in inputs.items()}, cache)
        return [output.numpy() for output in outputs], entries

    def zeros(self, shape: Sequence[int]) -> Tensor:
        return paddle.zeros(shape, "float32")

    @paddle.no_grad()
    def put(self, arrays: Sequence[Tensor], rows: np.ndarray, entries: Sequence[Tensor]) -> None:
        index, flat = paddle.to_tensor(rows), [-1, self.config.head_size]
        for array, entry in zip(arrays, entries, strict=True):
            paddle.scatter_(array.reshape(flat), index, entry.reshape(flat))
