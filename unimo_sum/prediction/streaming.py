"""Records in, each with its summary out, in order. Every rank takes a share of each window."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import islice

from unimo_sum.data.articles import Article
from unimo_sum.data.records import Record
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import show_progress
from unimo_sum.summarizer import WINDOW_BATCHES, Summarizer, Summary

logger = logging.getLogger(__name__)
Result = tuple[Record, Summary]


def summarize_windows(
    summarizer: Summarizer,
    records: Iterable[Record],
    total: int | None,
    on_summary: Callable[[], object] = lambda: None,
) -> Iterator[list[Result]]:
    plan, remaining, rank, size = summarizer.plan(), iter(records), ranks.rank(), ranks.world_size()
    steered = False
    with show_progress("Summarizing", total) as progress:
        while window := list(islice(remaining, plan.batch_size * WINDOW_BATCHES * size)):
            texts = [Article.of(record.source, record.row) for record in window[rank::size]]
            if not steered and (steered := any(text.prefix or text.keywords for text in texts)):
                logger.info("The prefix and keywords columns steer the summaries. Rename a column that should not.")
            own = summarizer.run(texts, plan, progress.after(on_summary, size))
            shares = ranks.gather([asdict(summary) for summary in own])
            yield [(record, Summary.of(shares[row % size][row // size])) for row, record in enumerate(window)]
