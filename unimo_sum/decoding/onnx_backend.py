"""Decoding with an export, in ONNX Runtime. Nothing here imports Paddle."""

import math
import mmap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidProtobuf, NoSuchFile, RuntimeException

from unimo_sum.batching.cues import CUES
from unimo_sum.decoding.backend import Passage, Predictions, with_orders
from unimo_sum.errors import UserError
from unimo_sum.model.cached import CacheShape
from unimo_sum.model.folder import ENCODE_GRAPH, STEP_GRAPH, ModelFolder
from unimo_sum.text.tokenizer.layout import HIDDEN


def open_session(file: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_mem_pattern = False  # it keeps a plan for every shape that it meets
    # Or the threads would spin on the cores while the search works.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    try:
        return onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    except (Fail, InvalidProtobuf, NoSuchFile, RuntimeException) as error:
        raise UserError(f"{file} or its .data is missing, cut short or damaged. Copy or export it again.") from error


def run(session: onnxruntime.InferenceSession, inputs: dict[str, np.ndarray]) -> list[np.ndarray]:
    try:
        return session.run(None, inputs)
    except (Fail, RuntimeException) as error:
        if "alloc" in str(error):
            raise MemoryError from error
        raise


class OnnxBackend:
    on_cpu = True
    tokens_per_call = 1  # the graph takes one source

    def __init__(self, folder: ModelFolder, threads: int) -> None:
        self.config = config = folder.config
        self.cache_shape = CacheShape(config.cache_arrays, config.num_attention_heads, config.head_size)
        self.vocab_size = config.vocab_size
        self.graph = open_session(folder.path / STEP_GRAPH, threads)
        self.names = [each.name for each in self.graph.get_inputs()]
        # Version 1 has a graph of its own for the sources.
        self.encoder = None if "types" in self.names else open_session(folder.path / ENCODE_GRAPH, threads)
        self.predictions = 3 + self.config.copy_head

    def encode(self, passages: Sequence[Passage]) -> list[np.ndarray]:
        """One source a call: there is no padding, and its keys and values cannot depend on another source."""
        (passage,) = passages
        config, tokens, places = self.config, np.array(passage.ids, np.int64), np.array(passage.positions, np.int64)
        if self.encoder:
            return run(self.encoder, {"ids": tokens, "positions": places})
        # A graph cannot have an empty part, so the cache has one hidden slot, and one token predicts for nobody.
        mask = np.zeros((1, 1, len(tokens), 1 + len(tokens)), np.float32)
        mask[..., 0] = HIDDEN
        inputs = {"mask": mask, "predicting": np.zeros(1, np.int64), "stored": np.arange(len(tokens))}
        inputs |= {"tokens": tokens, "positions": places, "types": np.zeros_like(tokens)}
        inputs |= {"counts": np.ones(2, np.int64), "watched": np.zeros((1, 1), np.int64)}
        inputs |= {"copy_cues": np.zeros((1, 1, CUES), np.float32), "copy_mask": np.zeros((1, 1), np.float32)}
        cache = [np.zeros((1, config.num_attention_heads, 1, config.head_size), np.float32)] * config.cache_arrays
        return self.call(inputs, cache)[self.predictions :]

    def step(
        self, inputs: Mapping[str, np.ndarray], cache: Sequence[np.ndarray]
    ) -> tuple[Predictions, list[np.ndarray]]:
        if self.config.window_embedding and not self.encoder:  # a summary counts as the first window
            inputs = {**inputs, "positions": np.pad(inputs["positions"][None], [(0, 1), (0, 0)])}
        outputs = self.call(inputs, cache)
        return Predictions(*outputs[: self.predictions]), outputs[self.predictions :][
            : 2 * self.config.num_hidden_layers
        ]

    def call(self, inputs: Mapping[str, np.ndarray], cache: Sequence[np.ndarray]) -> list[np.ndarray]:
        inputs = with_orders(inputs, self.cache_shape.heads) | {
            f"cache_{index}": array for index, array in enumerate(cache)
        }
        return run(self.graph, {name: inputs[name] for name in self.names})

    def zeros(self, shape: Sequence[int]) -> np.ndarray:
        # Mapped afresh: caches of ever-changing sizes would fragment the heap, which would creep up over a long file.
        try:
            memory = mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY)
        except OSError as error:
            raise MemoryError from error
        with suppress(AttributeError, OSError):  # as NumPy does where there are huge pages: far fewer faults
            memory.madvise(mmap.MADV_HUGEPAGE)
        return np.ndarray(tuple(shape), np.float32, memory)

    def put(self, arrays: Sequence[np.ndarray], rows: np.ndarray, entries: Sequence[np.ndarray]) -> None:
        for array, entry in zip(arrays, entries, strict=True):
            array.reshape(-1, self.cache_shape.head_size)[rows] = entry.reshape(-1, self.cache_shape.head_size)
