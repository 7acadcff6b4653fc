"""Texts in, summaries out: what prediction, evaluation and serving all call. It picks the writer."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from unimo_sum.data.articles import Article, Text, articles_of
from unimo_sum.decoding.writer import NetworkWriter
from unimo_sum.endpoint.writer import ENDPOINT_DEFAULTS, EndpointWriter, Usage
from unimo_sum.errors import UserError
from unimo_sum.export.comparison import Comparison
from unimo_sum.export.folder import Loaded, export_model
from unimo_sum.extraction.extractor import Extractor
from unimo_sum.extraction.files import Rankers, read_rankers
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import (
    BatchSizeSettings,
    CleaningSettings,
    DecodingSettings,
    EndpointSettings,
    LengthSettings,
    ModelSettings,
    RuntimeSettings,
    names,
    pick,
)
from unimo_sum.summary import Summary
from unimo_sum.writer import OnStep, OnSummary, Plan, Writer

if TYPE_CHECKING:
    from unimo_sum.batching.formats.base import Format
    from unimo_sum.model.network import Network

logger = logging.getLogger(__name__)
SETTINGS = frozenset(names(LengthSettings, DecodingSettings, BatchSizeSettings, CleaningSettings))
OURS_FOR_TRANSFORMERS = {
    "max_length": "max_dec_len (tokens) or max_chars",
    "max_new_tokens": "max_dec_len",
    "min_length": "min_dec_len (tokens) or min_chars",
    "min_new_tokens": "min_dec_len",
    "do_sample": 'decode_strategy="sampling", or nothing for do_sample=False',
    "truncation": "nothing: a long source is always shortened, to max_seq_len",
    "bad_words_ids": "banned_words",
}
CHUNK_BATCHES = 32  # a chunk is the rows that are read ahead, and sorted by length together


class Summarizer:
    """Settings are named as the flags are. Those of a call win over those of `from_pretrained`, then the model's."""

    def __init__(
        self,
        writer: Writer | None,
        settings: Mapping[str, Any],
        extractor: Extractor | None = None,
        folder: ModelFolder | None = None,
    ) -> None:
        """With no `writer`, or under `extractive` for the tasks that it has learnt, the `extractor` quotes."""
        self._writer, self._extractor, self._settings = writer, extractor or Extractor(), dict(settings)
        self.folder, self._process = folder, os.getpid()

    @classmethod
    def from_pretrained(
        cls,
        model_name_or_path: str | os.PathLike[str],
        *,
        endpoint: str | None = None,
        device: str | None = None,
        threads: int | None = None,
        **settings: Any,
    ) -> "Summarizer":
        where = {"model_name_or_path": os.fspath(model_name_or_path), "device": device, "threads": threads}
        return cls.of({**where, "endpoint": endpoint, **checked_names(settings)}).fork()

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Summarizer":
        """The summarizer that a command's flags name. Its settings are checked now; its weights load later."""
        if (url := pick(EndpointSettings, given).endpoint) and not given.get("teacher"):  # or it is the teacher's
            endpoint = cls(EndpointWriter.of(url, given), {**ENDPOINT_DEFAULTS, **given})
            endpoint.plan()
            return endpoint
        folder = ModelFolder.open(pick(ModelSettings, given).model_name_or_path)
        if not (folder.summarizes or pick(DecodingSettings, {**folder.settings, **given}).extractive):
            raise UserError(f"{folder.name} has not been trained to summarize. Fine-tune it with `unimo-sum train`.")
        return cls.open(folder, pick(RuntimeSettings, given), given)

    @classmethod
    def open(cls, folder: ModelFolder, runtime: RuntimeSettings, given: Mapping[str, Any]) -> "Summarizer":
        writer = NetworkWriter.open(folder, runtime) if folder.has_network else None
        summarizer = cls(writer, {**folder.settings, **given}, Extractor(read_rankers(folder.path)), folder)
        if not (summarizer.plan().decoding.extractive or folder.summarizes):
            logger.warning(
                "This base model has not been trained to summarize. Fine-tune it first, with `unimo-sum train`."
            )
        return summarizer

    @classmethod
    def of_network(
        cls,
        network: "Network",
        format: "Format",
        settings: Mapping[str, Any],
        threads: int,
        rankers: Rankers | None = None,
    ) -> "Summarizer":
        """A summarizer of a network that is in memory, as one is in training."""
        from unimo_sum.decoding.paddle_backend import PaddleBackend

        backend = PaddleBackend(network, format.banned_ids(network.config.vocab_size))
        return cls(NetworkWriter(format, lambda: backend, threads), {**format.defaults, **settings}, Extractor(rankers))

    def summarize(self, texts: str | Iterable[Text], **settings: Any) -> list[Summary]:
        """One summary for each text, in order. A dict has a `content`, and may have `prefix` and `keywords`."""
        return list(self.stream(texts, **settings))

    __call__ = summarize

    def stream(self, texts: str | Iterable[Text], **settings: Any) -> Iterator[Summary]:
        """As `summarize`, reading only a few hundred texts ahead."""
        plan = self.plan(**settings)
        remaining = articles_of(texts, plan.clean)
        while chunk := list(islice(remaining, plan.batch_size * CHUNK_BATCHES)):
            yield from self.run(chunk, plan)

    def export(
        self,
        output_dir: str | os.PathLike[str],
        quantize: Literal["int8"] | None = None,
        *,
        overwrite: bool = False,
        texts: str | Iterable[Text] = (),
    ) -> Comparison:
        """Write the model and these settings as a folder that runs without Paddle, and return how the two compare.

        They are compared on `texts`, or else on built-in ones.
        """
        if self.folder is None:
            raise UserError("Only a model that was loaded from a folder can be exported.")
        writer, plan = self._writer, self.plan()
        backend, threads = (writer.backend, writer.threads) if isinstance(writer, NetworkWriter) else (None, None)
        model, runtime = Loaded(self.folder, backend, plan.lengths, plan.decoding, self), RuntimeSettings(None, threads)
        return export_model(
            model, output_dir, quantize, overwrite, texts, lambda own: self.open(own, runtime, {}).fork()
        )

    def plan(self, **settings: Any) -> Plan:
        """The settings of a call, checked against the model. Any thread may ask."""
        plan = Plan.of({**self._settings, **checked_names(settings)})
        return self._writer_for(plan).checked(plan)

    def _writer_for(self, plan: Plan) -> Writer:
        if self._writer is None or self._extractor.takes(plan):
            return self._extractor
        return self._writer

    @property
    def usage(self) -> Usage | None:
        """The tokens that an endpoint has counted, or None for a model on this machine."""
        return self._writer.usage if isinstance(self._writer, EndpointWriter) else None

    def extracts(self, plan: Plan) -> bool:
        return self._writer_for(plan) is self._extractor

    def part_read(self, text: str, plan: Plan) -> str:
        return self._writer_for(plan).part_read(text, plan)

    def fork(self) -> "Summarizer":
        """A summarizer of the same model, loaded, for the calling thread. They share the weights."""
        writer = self._writer.ready() if self._writer and not self.extracts(self.plan()) else self._writer
        return Summarizer(writer, self._settings, self._extractor, self.folder)

    def run(
        self,
        texts: Sequence[str | Article],
        plan: Plan,
        on_summary: OnStep = lambda: None,
        on_step: OnStep = lambda: None,
        keep: OnSummary = lambda row, summary: None,
    ) -> list[Summary]:
        """The summaries of one chunk of clean texts.

        As each is done, `keep` gets it and `on_summary` is called. `on_step` runs between pieces of work.
        """
        if os.getpid() != self._process:
            raise RuntimeError(
                "This Summarizer was loaded before the process forked, and its threads did not come along. "
                'Load it in the worker, or start workers with multiprocessing.get_context("spawn").'
            )
        articles = [Article(text) if isinstance(text, str) else text for text in texts]

        def done(row: int, summary: Summary) -> None:
            keep(row, summary)
            on_summary()

        return self._writer_for(plan).write(articles, plan, done, on_step)


def checked_names(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    if unknown := sorted(settings.keys() - SETTINGS):
        hints = (
            f" For {name}, give {OURS_FOR_TRANSFORMERS[name]}." for name in unknown if name in OURS_FOR_TRANSFORMERS
        )
        raise TypeError(f"There is no setting {', '.join(unknown)}.{''.join(hints)}")
    return settings
