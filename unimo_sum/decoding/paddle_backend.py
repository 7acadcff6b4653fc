"""Decoding with the Paddle network."""

from collections.abc import Mapping, Sequence

import numpy as np
import paddle
from paddle import Tensor

from unimo_sum.decoding.backend import Passage, Predictions, with_orders
from unimo_sum.model.attention import attention_for
from unimo_sum.model.cached import CacheShape
from unimo_sum.model.families.unimo.step import Step, encode
from unimo_sum.model.network import Network
from unimo_sum.text.tokenizer import Tokenizer


class PaddleBackend:
    def __init__(self, network: Network, tokenizer: Tokenizer) -> None:
        self.network, self.config, self.one_step = network, network.config, Step(network, tokenizer)
        config = network.config
        self.cache_shape = CacheShape(config.cache_arrays, config.num_attention_heads, config.head_size)
        self.vocab_size = config.vocab_size
        self.on_cpu = paddle.get_device() == "cpu"
        self.tokens_per_call = 512 if self.on_cpu else 8192

    @paddle.no_grad()
    def encode(self, passages: Sequence[Passage]) -> list[Tensor]:
        ids, positions, masks, _ = zip(*passages, strict=True)
        all_ids, all_positions = (paddle.to_tensor(np.hstack(part, dtype=np.int64)) for part in (ids, positions))
        return encode(self.network, all_ids, all_positions, attention_for(masks, self.config))

    @paddle.no_grad()
    def step(self, inputs: Mapping[str, np.ndarray], cache: Sequence[Tensor]) -> tuple[Predictions, list[Tensor]]:
        inputs = with_orders(inputs, self.cache_shape.heads)
        outputs, entries = self.one_step({name: paddle.to_tensor(array) for name, array in inputs.items()}, cache)
        # One copy from the device, as the host waits for each. Ids are exact in float32, up to 2**24.
        joined = paddle.concat([output.astype("float32") for output in outputs], axis=1).numpy()
        ids, *rest = np.split(joined, np.cumsum([output.shape[1] for output in outputs[:-1]]), axis=1)
        return Predictions(ids.astype(np.int64), *rest), entries

    def zeros(self, shape: Sequence[int]) -> Tensor:
        return paddle.zeros(shape, "float32")

    @paddle.no_grad()
    def put(self, arrays: Sequence[Tensor], rows: np.ndarray, entries: Sequence[Tensor]) -> None:
        index, flat = paddle.to_tensor(rows), [-1, self.cache_shape.head_size]
        for array, entry in zip(arrays, entries, strict=True):
            paddle.scatter_(array.reshape(flat), index, entry.reshape(flat))
