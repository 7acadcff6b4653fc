"""Records in, each with its summary out, in order. Every rank takes an even share of each chunk's text."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from itertools import chain, islice

from unimo_sum.batching.indices import balanced
from unimo_sum.data.articles import Article
from unimo_sum.data.records import Record
from unimo_sum.runtime import ranks
from unimo_sum.runtime.progress import show_progress
from unimo_sum.summarizer import CHUNK_BATCHES, Summarizer, Summary

Result = tuple[Record, Summary]


def own_share(chunk: list[Record], rank: int, size: int) -> list[int]:
    """The places of the records that one of so many ranks summarizes. Those with no source are nobody's."""
    filled = [place for place, record in enumerate(chunk) if record.source]
    shares = balanced([len(chunk[place].source) for place in filled], size)
    return [filled[index] for index in shares[rank]] if rank < len(shares) else []


def summarize_chunks(
    summarizer: Summarizer,
    records: Iterable[Record],
    total: int | None,
    on_summary: Callable[[], object] = lambda: None,
) -> Iterator[list[Result]]:
    plan, remaining, size = summarizer.plan(), iter(records), ranks.world_size()
    with show_progress("Summarizing", total) as progress:
        while chunk := list(islice(remaining, plan.batch_size * CHUNK_BATCHES * size)):
            places, done = own_share(chunk, ranks.rank(), size), progress.n + len(chunk)
            articles = [Article.of(chunk[place]) for place in places]
            own = summarizer.run(articles, plan, progress.after(on_summary, size)) if articles else []
            shares = ranks.gather([(place, asdict(summary)) for place, summary in zip(places, own, strict=True)])
            summaries = {place: Summary.of(fields) for place, fields in chain.from_iterable(shares)}
            progress.advance(done - progress.n)
            yield [(record, summaries.get(place, Summary())) for place, record in enumerate(chunk)]
