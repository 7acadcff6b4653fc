"""Texts in, summaries out: what prediction, evaluation and serving all call."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event
from typing import Any, Literal

from unimo_sum.batching.examples import convert_example
from unimo_sum.batching.indices import balanced
from unimo_sum.decoding.backend import Backend
from unimo_sum.decoding.search import search
from unimo_sum.decoding.selection import Summary, select
from unimo_sum.errors import UserError
from unimo_sum.export.comparison import SCORE_TOLERANCE, Comparison, compare
from unimo_sum.export.folder import check_export, write_export
from unimo_sum.export.samples import samples_for
from unimo_sum.model.folder import ModelFolder, write_settings
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.runtime.lanes import Lanes
from unimo_sum.runtime.startup import start_paddle, thread_count
from unimo_sum.settings import (
    BatchSizeSettings,
    DecodingSettings,
    LengthSettings,
    RuntimeSettings,
    check_positions,
    names,
    pick,
)
from unimo_sum.tokenizer.source import Source
from unimo_sum.tokenizer.unimo import Tokenizer

logger = logging.getLogger(__name__)
GROUPS = (LengthSettings, DecodingSettings, BatchSizeSettings)
WINDOW_BATCHES = 32  # rows are sorted by length within this many batches


@dataclass(frozen=True)
class Plan:
    """The settings of one call, checked against the model."""

    lengths: LengthSettings
    decoding: DecodingSettings
    batch_size: int

    @classmethod
    def of(cls, values: Mapping[str, Any], positions: int) -> "Plan":
        plan = cls(
            pick(LengthSettings, values), pick(DecodingSettings, values), pick(BatchSizeSettings, values).batch_size
        )
        check_positions(positions, max_seq_len=plan.lengths.max_seq_len, max_dec_len=plan.decoding.max_dec_len)
        return plan


def checked_names(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    if unknown := settings.keys() - {name for group in GROUPS for name in names(group)}:
        raise TypeError(f"There is no setting {', '.join(sorted(unknown))}.")
    return settings


def open_backend(folder: ModelFolder, tokenizer: Tokenizer, runtime: RuntimeSettings) -> Backend:
    if folder.is_export:
        from unimo_sum.decoding.onnx_backend import OnnxBackend

        if runtime.device not in (None, "cpu"):
            raise UserError(f"An export runs on the CPU. For --device {runtime.device}, give its checkpoint.")
        return OnnxBackend(folder, Lanes(thread_count(runtime)).threads_each)
    start_paddle(runtime)
    from unimo_sum.decoding.paddle_backend import PaddleBackend
    from unimo_sum.model.loading import load_network

    return PaddleBackend(load_network(folder), tokenizer)


class Summarizer:
    """Settings are named as the flags are. Those of a call win over those of `from_pretrained`, then the model's."""

    def __init__(
        self,
        backend: Backend,
        tokenizer: Tokenizer,
        settings: Mapping[str, Any],
        threads: int = 1,
        folder: ModelFolder | None = None,
    ) -> None:
        self._folder = folder
        self._backend, self._tokenizer, self._settings = backend, tokenizer, dict(settings)
        self._largest_batch, self._lanes = float("inf"), Lanes(threads if backend.on_cpu else 1)

    @classmethod
    def from_pretrained(
        cls,
        model_name_or_path: str | os.PathLike[str],
        *,
        device: str | None = None,
        threads: int | None = None,
        **settings: Any,
    ) -> "Summarizer":
        runtime, given = RuntimeSettings(device, threads), checked_names(settings)
        return cls.open(ModelFolder.open(os.fspath(model_name_or_path)), runtime, given)

    @classmethod
    def open(cls, folder: ModelFolder, runtime: RuntimeSettings, given: Mapping[str, Any]) -> "Summarizer":
        settings = {**folder.settings, **given}
        Plan.of(settings, folder.config.max_position_embeddings)
        if not folder.summarizes:
            logger.warning("This base model has not been trained to summarize. Fine-tune it first, with train.py.")
        tokenizer = Tokenizer.from_pretrained(folder.path)
        return cls(open_backend(folder, tokenizer, runtime), tokenizer, settings, thread_count(runtime), folder)

    def summarize(self, texts: str | Iterable[str], **settings: Any) -> list[Summary]:
        """One summary for each text, in order. An empty text gets an empty summary."""
        return list(self.stream([texts] if isinstance(texts, str) else texts, **settings))

    def stream(self, texts: Iterable[str], **settings: Any) -> Iterator[Summary]:
        """As `summarize`, reading only a few hundred texts ahead."""
        plan, remaining = self.plan(**settings), iter(texts)
        while window := list(islice(remaining, plan.batch_size * WINDOW_BATCHES)):
            yield from self.run(window, plan)

    def export(
        self,
        output_dir: str | os.PathLike[str],
        quantize: Literal["int8"] | None = None,
        *,
        overwrite: bool = False,
        texts: Iterable[str] = (),
    ) -> Comparison:
        """Write the model and these settings as a folder that runs without Paddle, and return how the two compare.

        They are compared on `texts`, or else on built-in ones.
        """
        if quantize not in (None, "int8"):
            raise UserError(f"quantize={quantize!r} is not known. Give 'int8', or None for fp32.")
        if self._folder is None:
            raise UserError("Only a model that was loaded from a folder can be exported.")
        output, plan = Path(output_dir).expanduser(), self.plan()
        check_export(self._folder, output, overwrite)
        samples = list(filter(None, texts)) or samples_for(self._tokenizer)
        with atomic_path(output) as scratch:
            write_export(self._folder, self._tokenizer, scratch, quantize == "int8")
            write_settings(scratch, plan.lengths, plan.decoding, self._folder.summarizes)
            logger.info("Comparing it with the checkpoint on %d rows", len(samples))
            exported = self.open(ModelFolder.open(str(scratch)), RuntimeSettings(None, self._lanes.threads), {})
            comparison = compare(self.summarize, exported.summarize, samples)
            if not quantize and comparison.score_gap > SCORE_TOLERANCE:
                raise UserError(
                    f"The export differs from its checkpoint (scores by {comparison.score_gap:.3f}), so it was not "
                    "kept.\nInstall the versions of paddle2onnx and onnxruntime that constraints.txt names."
                )
        return comparison

    def plan(self, **settings: Any) -> Plan:
        values = {**self._settings, **checked_names(settings)}
        return Plan.of(values, self._backend.config.max_position_embeddings)

    def run(self, texts: Sequence[str], plan: Plan, on_summary: Callable[[], object] = lambda: None) -> list[Summary]:
        """Summarize one window of texts, calling `on_summary` as each is done."""
        lengths = asdict(plan.lengths)
        examples = [convert_example({"content": text}, self._tokenizer, mode="test", **lengths) for text in texts]
        sources: list[Source] = [example["source"] for example in examples]
        summaries = {row: Summary() for row, source in enumerate(sources) if len(source.ids) == 2}
        for _ in summaries:
            on_summary()
        abandoned = Event()

        def decode(rows: list[int], batch_size: int) -> None:
            for index, found in search(self._backend, [examples[row] for row in rows], plan.decoding, batch_size):
                row = rows[index]
                summaries[row] = select(found, sources[row], texts[row], plan.decoding, self._backend.config.copy_head)
                if abandoned.is_set():
                    return
                on_summary()

        while rows := [row for row in range(len(texts)) if row not in summaries]:
            lanes = self._lanes.count if self._largest_batch > 1 else 1
            shares = balanced([len(sources[row].ids) for row in rows], lanes)
            batch_size = int(min(plan.batch_size, max(map(len, shares)), self._largest_batch))
            try:
                self._lanes.run([partial(decode, [rows[index] for index in share], batch_size) for share in shares])
            except MemoryError as error:
                if batch_size == len(shares) == 1:
                    raise UserError("Out of memory on one source. Lower --num_beams or --max_seq_len.") from error
                self._largest_batch = max(1, batch_size // 2)
                logger.warning("Out of memory. Going on with batches of %d.", self._largest_batch)
            except BaseException:  # Ctrl-C reaches this thread only
                abandoned.set()
                raise
        return [summaries[row] for row in range(len(texts))]
