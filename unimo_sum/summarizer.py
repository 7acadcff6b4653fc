"""Texts in, summaries out: what prediction, evaluation and serving all call."""

import logging
import os
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import islice
from threading import Event
from typing import Any, Literal

from unimo_sum.batching.examples import convert_example
from unimo_sum.batching.indices import balanced
from unimo_sum.data.articles import Article, Text, articles_of
from unimo_sum.data.settings import CleaningSettings
from unimo_sum.decoding.backend import Backend
from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.fitting import what_fits, with_notes, without_the_model
from unimo_sum.decoding.search import search
from unimo_sum.decoding.selection import select
from unimo_sum.errors import UserError
from unimo_sum.export.comparison import Comparison
from unimo_sum.export.folder import Loaded, export_model
from unimo_sum.extraction.choosing import extract_abstract
from unimo_sum.extraction.files import Rankers, read_rankers
from unimo_sum.extraction.quotable import MOST_CHARS
from unimo_sum.model.config import ModelConfig
from unimo_sum.model.folder import ModelFolder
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
from unimo_sum.summary import Summary
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features
from unimo_sum.text.tokenizer.source import Source

logger = logging.getLogger(__name__)
GROUPS = (LengthSettings, DecodingSettings, BatchSizeSettings, CleaningSettings)
SHORTEST_SOURCE = 8
WINDOW_BATCHES = 32  # rows are sorted by length within this many batches


@dataclass(frozen=True)
class Plan:
    """The settings of one call, checked against the model."""

    lengths: LengthSettings
    decoding: DecodingSettings
    batch_size: int
    clean: bool = True

    @classmethod
    def of(cls, values: Mapping[str, Any], config: ModelConfig) -> "Plan":
        values = {**values, "task": values.get("task") or next(iter(config.tasks), "")}
        plan = cls(
            pick(LengthSettings, values),
            pick(DecodingSettings, values),
            pick(BatchSizeSettings, values).batch_size,
            pick(CleaningSettings, values).clean,
        )
        if plan.decoding.task not in (config.tasks or [""]):
            cure = f"Give one of: {', '.join(config.tasks)}." if config.tasks else "It was not trained with --tasks."
            raise UserError(f"This model has no --task {plan.decoding.task}. {cure}")
        positions, lengths, longest = config.max_position_embeddings, plan.lengths, plan.decoding.max_dec_len
        check_positions(positions, max_seq_len=lengths.max_seq_len, max_dec_len=longest)
        if config.has_slots and positions - longest < SHORTEST_SOURCE:
            raise UserError(
                f"--max_dec_len {longest} leaves the source none of the model's {positions} positions. Lower it."
            )
        return plan

    def source_lengths(self, config: ModelConfig) -> LengthSettings:
        """The lengths to read a source by. A mask-slot model's summary takes the positions after the source's."""
        room = config.max_position_embeddings - (self.decoding.max_dec_len - 1) * config.has_slots
        return replace(self.lengths, max_seq_len=min(self.lengths.max_seq_len, room))


def checked_names(settings: Mapping[str, Any]) -> Mapping[str, Any]:
    if unknown := settings.keys() - {name for group in GROUPS for name in names(group)}:
        raise TypeError(f"There is no setting {', '.join(sorted(unknown))}.")
    return settings


def open_backend(folder: ModelFolder, tokenizer: Tokenizer, runtime: RuntimeSettings) -> Backend:
    if folder.is_export:
        from unimo_sum.decoding.onnx_backend import OnnxBackend

        if runtime.device not in (None, "cpu"):
            raise UserError(f"An export runs on the CPU. For --device {runtime.device}, give its checkpoint.")
        return OnnxBackend(folder, thread_count(runtime))
    start_paddle(runtime)
    from unimo_sum.decoding.paddle_backend import PaddleBackend
    from unimo_sum.model.families.unimo.step import banned_ids

    return PaddleBackend(folder.load(), banned_ids(tokenizer, folder.config))


class Summarizer:
    """Settings are named as the flags are. Those of a call win over those of `from_pretrained`, then the model's."""

    def __init__(
        self,
        backend: Backend,
        tokenizer: Tokenizer,
        settings: Mapping[str, Any],
        threads: int = 1,
        folder: ModelFolder | None = None,
        rankers: Rankers | None = None,
    ) -> None:
        self._folder, self._rankers, self._process = folder, rankers or {}, os.getpid()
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
        plan, rankers = Plan.of(settings, folder.config), read_rankers(folder.path)
        if not (folder.summarizes or plan.decoding.extractive):
            logger.warning("This base model has not been trained to summarize. Fine-tune it first, with train.py.")
        tokenizer = Tokenizer.from_pretrained(folder.path)
        return cls(
            open_backend(folder, tokenizer, runtime), tokenizer, settings, thread_count(runtime), folder, rankers
        )

    def summarize(self, texts: str | Iterable[Text], **settings: Any) -> list[Summary]:
        """One summary for each text, in order. A dict has a `content`, and may have `prefix` and `keywords`."""
        return list(self.stream(texts, **settings))

    def stream(self, texts: str | Iterable[Text], **settings: Any) -> Iterator[Summary]:
        """As `summarize`, reading only a few hundred texts ahead."""
        plan = self.plan(**settings)
        remaining = articles_of(texts, plan.clean)
        while window := list(islice(remaining, plan.batch_size * WINDOW_BATCHES)):
            yield from self.run(window, plan)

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
        if self._folder is None:
            raise UserError("Only a model that was loaded from a folder can be exported.")
        plan, runtime = self.plan(), RuntimeSettings(None, self._lanes.threads)
        model = Loaded(self._folder, self._tokenizer, self._backend, plan.lengths, plan.decoding, self.summarize)
        return export_model(
            model, output_dir, quantize, overwrite, texts, lambda new: self.open(new, runtime, {}).summarize
        )

    def plan(self, **settings: Any) -> Plan:
        values = {**self._settings, **checked_names(settings)}
        plan = Plan.of(values, self._backend.config)
        if plan.decoding.extractive and not self._rankers:
            raise UserError(
                "--extractive needs a model that was trained on abstracts of several sentences. Leave it out."
            )
        return plan

    def extracts(self, plan: Plan) -> bool:
        """A task that writes headlines has no ranker, and always uses the network."""
        return plan.decoding.extractive and plan.decoding.task in self._rankers

    def part_read(self, text: str, plan: Plan) -> str:
        return text[:MOST_CHARS] if self.extracts(plan) else self.convert(text, plan)["source"].text

    def convert(self, text: str, plan: Plan) -> Features:
        """The features that a text is decoded from."""
        config = self._backend.config
        lengths = asdict(plan.source_lengths(config))
        example = {"content": text, "task": plan.decoding.task}
        return convert_example(
            example, self._tokenizer, mode="test", objective=config.objective, tasks=config.tasks, **lengths
        )

    def fork(self) -> "Summarizer":
        """A summarizer of the same model for another thread. They share the weights."""
        return Summarizer(
            self._backend, self._tokenizer, self._settings, self._lanes.threads, self._folder, self._rankers
        )

    def run(
        self,
        texts: Sequence[str | Article],
        plan: Plan,
        on_summary: Callable[[], object] = lambda: None,
        on_step: Callable[[], object] = lambda: None,
    ) -> list[Summary]:
        """The summaries of one window of clean texts.

        `on_summary` is called as each is done, and `on_step` before each call of the model. Either may raise.
        """
        if os.getpid() != self._process:
            raise RuntimeError(
                "This Summarizer was loaded before the process forked, and its threads did not come along. "
                'Load it in the worker, or start workers with multiprocessing.get_context("spawn").'
            )
        config, articles = self._backend.config, [Article(text) if isinstance(text, str) else text for text in texts]
        if self.extracts(plan):
            return [self._extract(article, plan, on_summary, on_step) for article in articles]
        examples = [self.convert(article.text, plan) for article in articles]
        drafts, notes, summaries = [], [], {}
        for row, (article, example) in enumerate(zip(articles, examples, strict=True)):
            draft = Draft(example["source"], article.settings(plan.decoding), config)
            settings, own_notes = what_fits(draft)
            drafts.append(Draft(example["source"], settings, config) if own_notes else draft)
            notes.append(own_notes + article.notes)
            if summary := without_the_model(drafts[row]):
                summaries[row] = summary
                on_summary()
        abandoned = Event()

        def before_step() -> None:
            if abandoned.is_set():
                raise CancelledError
            on_step()

        def decode(rows: list[int], batch_size: int) -> None:
            own = [examples[row] for row in rows], [drafts[row] for row in rows]
            for index, found in search(self._backend, *own, batch_size, before_step):
                summaries[rows[index]] = select(found, drafts[rows[index]], articles[rows[index]].text)
                on_summary()

        # Rows with keywords are wider. Twice the windows halve the batch, so that its cache takes the same memory.
        shapes = [(draft.settings.total_width, (len(draft.source.windows) - 1).bit_length()) for draft in drafts]
        try:
            for shape in sorted(set(shapes)):
                sources = {row: examples[row]["source"] for row, own in enumerate(shapes) if own == shape}
                self._in_lanes(decode, sources, summaries, max(1, plan.batch_size >> shape[1]))
        except BaseException:  # Ctrl-C reaches this thread only
            abandoned.set()
            raise
        return [with_notes(summaries[row], drafts[row].settings, notes[row]) for row in range(len(articles))]

    def _extract(
        self, article: Article, plan: Plan, on_summary: Callable[[], object], on_step: Callable[[], object]
    ) -> Summary:
        on_step()
        settings = article.settings(plan.decoding)
        summary = extract_abstract(article.text, self._rankers[settings.task], settings)
        on_summary()
        return with_notes(summary, settings, article.notes)

    def _in_lanes(
        self, decode: Callable[[list[int], int], None], sources: Mapping[int, Source], done: Container[int], most: int
    ) -> None:
        """Share out the rows that are not done. Out of memory halves the batch, and a call without that doubles it."""
        self._largest_batch *= 2
        while rows := [row for row in sources if row not in done]:
            lanes = self._lanes.count if self._largest_batch > 1 else 1
            shares = balanced([len(sources[row].ids) for row in rows], lanes)
            batch_size = int(min(most, max(map(len, shares)), self._largest_batch))
            try:
                self._lanes.run([partial(decode, [rows[index] for index in share], batch_size) for share in shares])
            except MemoryError as error:
                if batch_size == len(shares) == 1:
                    raise UserError("Out of memory on one source. Lower --num_beams or --max_seq_len.") from error
                self._largest_batch = max(1, batch_size // 2)
                logger.warning("Out of memory. Going on with batches of %d.", self._largest_batch)
