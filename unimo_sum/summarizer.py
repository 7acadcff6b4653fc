"""Texts in, summaries out: what prediction, evaluation and serving all call."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from threading import Event
from typing import Any

from unimo_sum.batching.indices import balanced
from unimo_sum.decoding.backend import Backend
from unimo_sum.decoding.search import search
from unimo_sum.decoding.selection import Summary, select
from unimo_sum.errors import UserError
from unimo_sum.model.folder import ModelFolder, check_positions
from unimo_sum.runtime.lanes import Lanes
from unimo_sum.runtime.startup import start_paddle, thread_count
from unimo_sum.settings import BatchSizeSettings, DecodingSettings, LengthSettings, RuntimeSettings, names, pick
from unimo_sum.tokenizer.source import read_source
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


def banned_ids(tokenizer: Tokenizer, vocab_size: int) -> list[int]:
    if tokenizer.vocab_size > vocab_size:
        raise UserError(
            f"vocab.txt has {tokenizer.vocab_size} tokens but the model has {vocab_size}. They are not from one model."
        )
    return [*tokenizer.never_generated, *range(tokenizer.vocab_size, vocab_size)]


def open_backend(folder: ModelFolder, tokenizer: Tokenizer, runtime: RuntimeSettings) -> Backend:
    if folder.is_export:
        from unimo_sum.decoding.onnx_backend import OnnxBackend

        if runtime.device not in (None, "cpu"):
            raise UserError(f"An export runs on the CPU. For --device {runtime.device}, give its checkpoint.")
        return OnnxBackend(folder, Lanes(thread_count(runtime)).threads_each)
    start_paddle(runtime)
    from unimo_sum.decoding.paddle_backend import PaddleBackend
    from unimo_sum.model.loading import load_network

    return PaddleBackend(load_network(folder), banned_ids(tokenizer, folder.config.vocab_size))


class Summarizer:
    """Settings are named as the flags are. Those of a call win over those of `from_pretrained`, then the model's."""

    def __init__(self, backend: Backend, tokenizer: Tokenizer, settings: Mapping[str, Any], threads: int = 1) -> None:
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
        return cls(open_backend(folder, tokenizer, runtime), tokenizer, settings, thread_count(runtime))

    def summarize(self, texts: str | Iterable[str], **settings: Any) -> list[Summary]:
        """One summary for each text, in order. An empty text gets an empty summary."""
        return list(self.stream([texts] if isinstance(texts, str) else texts, **settings))

    def stream(self, texts: Iterable[str], **settings: Any) -> Iterator[Summary]:
        """As `summarize`, reading only a few hundred texts ahead."""
        plan, remaining = self.plan(**settings), iter(texts)
        while window := list(islice(remaining, plan.batch_size * WINDOW_BATCHES)):
            yield from self.run(window, plan)

    def plan(self, **settings: Any) -> Plan:
        values = {**self._settings, **checked_names(settings)}
        return Plan.of(values, self._backend.config.max_position_embeddings)

    def run(self, texts: Sequence[str], plan: Plan, on_summary: Callable[[], object] = lambda: None) -> list[Summary]:
        """Summarize one window of texts, calling `on_summary` as each is done."""
        budget = plan.lengths.max_seq_len - 3  # [CLS], [SEP] and the summary's start
        sources = [read_source(text, self._tokenizer, budget, plan.lengths.long_source) for text in texts]
        summaries = {row: Summary() for row, source in enumerate(sources) if len(source.ids) == 2}
        for _ in summaries:
            on_summary()
        abandoned = Event()

        def decode(rows: list[int], batch_size: int) -> None:
            for index, found in search(self._backend, [sources[row] for row in rows], plan.decoding, batch_size):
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
