"""Decoding with an export, in ONNX Runtime. Nothing here imports Paddle."""

import math
import mmap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path
from threading import Lock

import numpy as np
from pydantic import TypeAdapter, ValidationError

from unimo_sum import migrations
from unimo_sum.batching.formats.unimo.cues import CUES
from unimo_sum.decoding.backend import Passage, Predictions
from unimo_sum.errors import UserError
from unimo_sum.model.cached import LISTING_FILE, GraphFiles, Listing, StepInputs
from unimo_sum.model.folder import ModelFolder, read_versioned
from unimo_sum.runtime.lanes import in_a_lane, lane_count
from unimo_sum.runtime.onnx_runtime import errors, onnxruntime
from unimo_sum.text.tokenizer.layout import HIDDEN

MOST_FED = 256  # tokens of a prompt in one call
LARGEST_HELD_TWICE = 2**30  # bytes of weights. Beside products that large, sharing threads costs the lanes little


def read_listing(folder: ModelFolder) -> Listing:
    file = folder.path / LISTING_FILE
    content = read_versioned(file) if file.exists() else migrations.export_listing(file, folder.config)
    try:
        return TypeAdapter(Listing).validate_python(content)
    except ValidationError as error:
        raise UserError(f"{file} is damaged. Copy or export the model again.") from error


class Graph:
    """An ONNX graph. A session's threads are fixed, so a caller who is alone has one, and lanes share another."""

    def __init__(self, folder: Path, files: GraphFiles, threads: int) -> None:
        self.file, self.weights_name, self.threads = folder / files.graph, files.weights, threads
        # Read here, since ONNX Runtime refuses weights that lie behind a link, as they do in the hub's cache.
        with self.refusing_damage(), (folder / files.weights).open("rb") as weights:
            self.model, self.weights = self.file.read_bytes(), mmap.mmap(weights.fileno(), 0, access=mmap.ACCESS_READ)
        self.sessions, self.opening, self.has_run = {threads: self.open(threads)}, Lock(), False
        inputs = self.sessions[threads].get_inputs()
        self.ranks = {each.name: len(each.shape) for each in inputs}
        self.takes_bytes = any(each.type == "tensor(uint8)" for each in inputs)
        # Each lane works on its own thread too, so they need that many fewer.
        self.lane_threads = threads if len(self.weights) > LARGEST_HELD_TWICE else threads - lane_count(threads) + 1

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, errors.Fail, errors.InvalidProtobuf, errors.InvalidArgument) as error:
            message = f"{self.file} or its .data is missing, cut short or damaged. Copy or export it again."
            raise UserError(message) from error

    def open(self, threads: int) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = threads, 4
        options.enable_mem_pattern = False  # it keeps a plan for every shape that it meets
        # Or the threads would spin on the cores while the search works.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.add_session_config_entry("session.use_external_initializer_file_buffers_directly", "1")
        options.add_external_initializers_from_files_in_memory([self.weights_name], [self.weights], [len(self.weights)])
        with self.refusing_damage():
            session = onnxruntime.InferenceSession(self.model, options, providers=["CPUExecutionProvider"])
        with suppress(AttributeError, OSError):  # the session has laid most of the weights out anew
            self.weights.madvise(mmap.MADV_DONTNEED)
        return session

    def run(self, inputs: StepInputs) -> list[np.ndarray]:
        threads = self.lane_threads if in_a_lane() else self.threads
        with self.opening:
            if threads not in self.sessions:
                if not self.has_run:  # a job that starts with a batch may never need the first session
                    self.sessions.clear()
                self.sessions[threads] = self.open(threads)
            self.has_run = True
        feed = {name: inputs[name] for name in self.ranks}
        if self.ranks.get("positions") == 2 and feed["positions"].ndim == 1:  # a summary counts as the first window
            feed["positions"] = np.pad(feed["positions"][None], [(0, 1), (0, 0)])
        try:
            return self.sessions[threads].run(None, feed)
        except (errors.Fail, errors.RuntimeException) as error:
            if "alloc" in str(error):
                raise MemoryError from error
            raise


def extend(entries: list[np.ndarray], more: Sequence[np.ndarray]) -> None:
    """Add the entries of further tokens, an array at a time, so that memory never holds them all twice."""
    if not entries:
        entries.extend(more)
        return
    for index, array in enumerate(more):
        entries[index] = np.vstack([entries[index], array])


class OnnxBackend:
    on_cpu = True
    tokens_per_call = 1  # passages are encoded one by one: with no padding, and so that none can depend on another

    def __init__(self, folder: ModelFolder, threads: int) -> None:
        self.listing = read_listing(folder)
        self.cache_shape, self.vocab_size = self.listing.cache_shape, self.listing.vocab_size
        self.graphs = {name: Graph(folder.path, files, threads) for name, files in self.listing.graphs.items()}
        self.cache_type = np.dtype(np.uint8 if self.graphs["step"].takes_bytes else np.float32)
        self.last_shared: tuple[list[int], list[np.ndarray]] = [], []  # the ids, and their entries

    def encode(self, passages: Sequence[Passage]) -> list[np.ndarray]:
        entries: list[np.ndarray] = []
        for passage in passages:
            extend(entries, self.encode_one(passage))
        return entries

    def encode_one(self, passage: Passage) -> list[np.ndarray]:
        ids, positions, mask = np.array(passage.ids, np.int64), np.array(passage.positions, np.int64), passage.mask
        if "encode" in self.graphs:
            return self.run("encode", {"ids": ids, "positions": positions, "mask": mask[None, None]})
        shared, (known, entries) = ids[: passage.shared].tolist(), self.last_shared
        if known != shared:
            part = slice(len(shared))
            entries = self.feed(ids[part], positions[..., part], mask[part, part]) if shared else []
            self.last_shared = shared, entries
        entries = list(entries)
        # A long passage is fed in parts wherever no token sees past the cut, which saves most of the hidden scores.
        parts = math.ceil((len(ids) - len(shared)) / MOST_FED)
        first, *others = np.linspace(len(shared), len(ids), parts + 1, dtype=int)
        for start, end in pairwise([first, *(cut for cut in others if (mask[:cut, cut:] <= HIDDEN).all())]):
            extend(entries, self.feed(ids[start:end], positions[..., start:end], mask[start:end, :end], entries))
        return entries

    def feed(
        self, ids: np.ndarray, positions: np.ndarray, mask: np.ndarray, earlier: Sequence[np.ndarray] = ()
    ) -> list[np.ndarray]:
        """The entries of a passage's tokens, from a step whose cache holds those of the `earlier` tokens."""
        arrays, heads, head_size = self.cache_shape
        if not earlier:  # a graph cannot have an empty part, so there is one hidden slot
            earlier = [np.zeros((1, heads * head_size), np.float32)] * arrays
            mask = np.pad(mask, [(0, 0), (1, 0)], constant_values=HIDDEN)
        slots = len(earlier[0])
        inputs = {"tokens": ids, "positions": positions, "types": np.zeros_like(ids), "mask": mask[None, None]}
        inputs["stored"] = np.arange(len(ids))
        # For the same reason, one token predicts for nobody.
        inputs |= {"predicting": np.zeros(1, np.int64), "counts": np.ones(2, np.int64)}
        inputs |= {"watched": np.zeros((1, 1), np.int64), "copy_mask": np.zeros((1, slots), np.float32)}
        inputs["copy_cues"] = np.zeros((1, slots, CUES), np.float32)
        return self.step(inputs, [each.reshape(1, slots, heads, -1).swapaxes(1, 2) for each in earlier])[1]

    def step(
        self, inputs: Mapping[str, np.ndarray], cache: Sequence[np.ndarray]
    ) -> tuple[Predictions, list[np.ndarray]]:
        outputs = self.run("step", {**inputs, **{f"cache_{index}": array for index, array in enumerate(cache)}})
        names = self.listing.predictions
        return Predictions(**dict(zip(names, outputs, strict=False))), outputs[len(names) :]

    def run(self, graph: str, inputs: Mapping[str, np.ndarray]) -> list[np.ndarray]:
        return self.graphs[graph].run(StepInputs(inputs, self.listing.query_heads, self.cache_shape.heads))

    def zeros(self, shape: Sequence[int]) -> np.ndarray:
        # Mapped afresh: caches of ever-changing sizes would fragment the heap, which would creep up over a long file.
        try:
            memory = mmap.mmap(-1, self.cache_type.itemsize * math.prod(shape), access=mmap.ACCESS_COPY)
        except OSError as error:
            raise MemoryError from error
        with suppress(AttributeError, OSError):  # as NumPy does where there are huge pages: far fewer faults
            memory.madvise(mmap.MADV_HUGEPAGE)
        return np.ndarray(tuple(shape), self.cache_type, memory)

    def put(self, arrays: Sequence[np.ndarray], rows: np.ndarray, entries: Sequence[np.ndarray]) -> None:
        for array, entry in zip(arrays, entries, strict=True):
            array.reshape(-1, self.cache_shape.head_size)[rows] = entry.reshape(-1, self.cache_shape.head_size)
