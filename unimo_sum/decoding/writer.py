"""The writer that searches with a network: it shares the articles out into batches and lanes."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Container, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from functools import cache, cached_property, partial
from threading import Event

from unimo_sum.batching.formats.base import Format, Prompt, convert_example
from unimo_sum.batching.indices import balanced
from unimo_sum.data.articles import Article
from unimo_sum.decoding.backend import Backend
from unimo_sum.decoding.draft import Draft
from unimo_sum.decoding.fitting import check_min_chars, what_fits, without_the_model
from unimo_sum.decoding.search import search
from unimo_sum.decoding.selection import select
from unimo_sum.errors import UserError
from unimo_sum.model.folder import ModelFolder
from unimo_sum.runtime.lanes import Lanes
from unimo_sum.runtime.startup import start_paddle, thread_count
from unimo_sum.settings import RuntimeSettings
from unimo_sum.summary import Summary
from unimo_sum.writer import OnStep, OnSummary, Plan, with_notes

logger = logging.getLogger(__name__)
ROW_BYTES = 48 * 2**20  # of cache, which count as one row of --batch_size. UNIMO's 512 tokens just fit


class NetworkWriter:
    def __init__(self, format: Format, backend: Callable[[], Backend], threads: int) -> None:
        """`backend` is called in each thread that writes, before its first article."""
        self.format, self.open_backend, self.threads = format, backend, threads
        self.largest_batch = math.inf

    @classmethod
    def open(cls, folder: ModelFolder, runtime: RuntimeSettings) -> "NetworkWriter":
        if folder.is_export and runtime.device not in (None, "cpu"):
            raise UserError(f"An export runs on the CPU. For --device {runtime.device}, give its checkpoint.")
        format, threads = folder.format(), thread_count(runtime)

        @cache
        def load() -> Backend:
            if folder.is_export:
                from unimo_sum.decoding.onnx_backend import OnnxBackend

                return OnnxBackend(folder, threads)
            from unimo_sum.decoding.paddle_backend import PaddleBackend

            return PaddleBackend(folder.load(), format.banned_ids(folder.config.vocab_size))

        def backend() -> Backend:
            if not folder.is_export:
                start_paddle(runtime)  # its device belongs to the thread
            return load()

        return cls(format, backend, threads)

    @cached_property
    def backend(self) -> Backend:
        return self.open_backend()

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.threads if self.backend.on_cpu else 1)

    def ready(self) -> "NetworkWriter":
        own = NetworkWriter(self.format, self.open_backend, self.threads)
        own.backend = self.open_backend()
        return own

    def checked(self, plan: Plan) -> Plan:
        format = self.format.following(plan.lengths, plan.decoding)
        check_min_chars(plan.decoding, format.codec)
        return replace(plan, beams=plan.decoding.total_width, most_read=format.most_read(plan.lengths.max_seq_len))

    def part_read(self, text: str, plan: Plan) -> str:
        return prompt_of(text, self.format.following(plan.lengths, plan.decoding), plan).text

    def write(self, articles: Sequence[Article], plan: Plan, on_summary: OnSummary, on_step: OnStep) -> list[Summary]:
        format, abandoned = self.format.following(plan.lengths, plan.decoding), Event()
        drafts, notes, summaries = list[Draft](), list[tuple[str, ...]](), dict[int, Summary]()

        def keep(row: int, summary: Summary) -> None:
            summaries[row] = with_notes(summary, drafts[row].settings, notes[row])
            on_summary(row, summaries[row])

        def before_step() -> None:
            if abandoned.is_set():
                raise CancelledError
            on_step()

        def decode(rows: list[int], batch_size: int) -> None:
            for index, own, further in search(self.backend, [drafts[row] for row in rows], batch_size, before_step):
                keep(rows[index], select(own, further, drafts[rows[index]]))

        alike = defaultdict[tuple[int, int], dict[int, int]](dict)  # the rows that can share a batch, and their sizes
        for row, article in enumerate(articles):
            prompt = prompt_of(article.text, format, plan)
            draft = Draft(article.text, prompt, format, article.settings(plan.decoding))
            settings, own_notes = what_fits(draft)
            drafts.append(Draft(article.text, prompt, format, settings) if own_notes else draft)
            notes.append(own_notes + article.notes)
            if summary := without_the_model(drafts[row]):
                keep(row, summary)
            else:
                alike[settings.total_width, self.weight_of(prompt.size)][row] = prompt.size
        try:
            for (_, weight), sizes in sorted(alike.items()):
                self.in_lanes(decode, sizes, summaries, max(1, plan.batch_size // weight))
        except BaseException:  # Ctrl-C reaches this thread only
            abandoned.set()
            raise
        return [summaries[row] for row in range(len(articles))]

    def weight_of(self, tokens: int) -> int:
        """How many rows of a batch a source counts as, by its cache: a power of two, so that there are few kinds."""
        rows = self.backend.cache_type.itemsize * math.prod(self.backend.cache_shape) * tokens / ROW_BYTES
        return 2 ** max(math.ceil(math.log2(rows)), 0)

    def in_lanes(
        self, decode: Callable[[list[int], int], None], sizes: Mapping[int, int], done: Container[int], most: int
    ) -> None:
        """Share out the rows that are not done. Out of memory halves the batch, and a call without that doubles it."""
        self.largest_batch *= 2
        while rows := [row for row in sizes if row not in done]:
            shares = balanced([sizes[row] for row in rows], self.lanes.count if self.largest_batch > 1 else 1)
            batch_size = int(min(most, max(map(len, shares)), self.largest_batch))
            try:
                self.lanes.run([partial(decode, [rows[index] for index in share], batch_size) for share in shares])
            except MemoryError as error:
                if batch_size == len(shares) == 1:
                    raise UserError("Out of memory on one source. Lower --num_beams or --max_seq_len.") from error
                self.largest_batch = max(1, batch_size // 2)
                logger.warning("Out of memory. Going on with batches of %d.", self.largest_batch)


def prompt_of(text: str, format: Format, plan: Plan) -> Prompt:
    lengths = plan.lengths
    return convert_example({"content": text}, format, lengths.max_seq_len, lengths.max_target_len, "test")["prompt"]
