"""Decoding with an export, in ONNX Runtime. Nothing here imports Paddle."""

import math
import mmap
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidProtobuf, NoSuchFile, RuntimeException

from unimo_sum.errors import UserError
from unimo_sum.model.folder import ENCODE_GRAPH, STEP_GRAPH, ModelFolder


def open_session(file: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.enable_mem_pattern = False  # it keeps a plan for every shape that it meets
    # Or the threads of one graph would spin on the cores while the other graph runs.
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
        self.config = folder.config
        with ThreadPoolExecutor() as pool:
            graphs = [folder.path / ENCODE_GRAPH, folder.path / STEP_GRAPH]
            self.encoder, self.stepper = pool.map(open_session, graphs, [threads, threads])

    def encode(self, ids: Sequence[Sequence[int]], positions: Sequence[np.ndarray]) -> list[np.ndarray]:
        return run(self.encoder, {"ids": np.array(ids[0], np.int64), "positions": np.array(positions[0], np.int64)})

    def step(
        self, inputs: dict[str, np.ndarray], cache: Sequence[np.ndarray]
    ) -> tuple[list[np.ndarray], list[np.ndarray]]:
        outputs = run(self.stepper, inputs | {f"cache_{index}": array for index, array in enumerate(cache)})
        first_entry = len(outputs) - 2 * self.config.num_hidden_layers
        return outputs[:first_entry], outputs[first_entry:]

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
            array.reshape(-1, self.config.head_size)[rows] = entry.reshape(-1, self.config.head_size)
