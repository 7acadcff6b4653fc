"""What one pass over a data file finds, in memory that does not grow with the length of its texts."""

import random
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

import numpy as np

from unimo_sum.data.columns import ROWS_JUDGED, wrong_column
from unimo_sum.data.records import Record
from unimo_sum.data.similarity import TEXTS_AT_ONCE, sketch
from unimo_sum.runtime.progress import with_progress
from unimo_sum.text.scripts import LATIN
from unimo_sum.text.tokenizer import Tokenizer

SAMPLE_ROWS = 10_000
ROUGH_TOKEN = re.compile(rf"[0-9{LATIN}]+|\S")


@dataclass(frozen=True)
class Survey:
    rows: int
    source_chars: np.ndarray  # of the rows that have a source
    title_chars: np.ndarray  # of the rows that have a title
    first_without_source: int | None  # its line or row
    first_without_title: int | None
    repeated: int  # rows with exactly the source and title of an earlier one
    sketches: np.ndarray  # of the rows that have a source
    sample: list[tuple[str, tuple[str, ...]]]  # sources and references, for what is too slow to do to every row
    cleaned: int  # sources that had markup, or spaces between words
    swapped: str | None  # a message, if the wrong column seems to be the source
    chats: Counter[str]  # what cleaning did to rows that were made for a chat model


def survey(records: Iterable[Record], sample_rows: int = SAMPLE_ROWS) -> Survey:
    source_chars, title_chars, hashes = array("i"), array("i"), array("q")
    without_source = without_title = None
    sample: list[tuple[str, tuple[str, ...]]] = []
    sketches, waiting, draw, rows = [], [], random.Random(0), 0
    remaining, cleaned = with_progress("Reading rows", records), 0
    chats = Counter[str]()
    head = list(islice(remaining, ROWS_JUDGED))
    for record in chain(head, remaining):
        rows += 1
        if record.from_chat:
            chats.update(changes_to_a_chat(record))
        else:
            cleaned += record.raw_source not in ("", record.source)
        if record.references:
            title_chars.append(len(record.references[0]))
        else:
            without_title = without_title or record.number
        if not record.source:
            without_source = without_source or record.number
            continue
        source_chars.append(len(record.source))
        hashes.append(hash((record.source, record.references[:1])))
        waiting.append(record.source)
        if len(waiting) == TEXTS_AT_ONCE:
            sketches.append(sketch(waiting))
            waiting.clear()
        if len(sample) < sample_rows:
            sample.append((record.source, record.references))
        elif (place := draw.randrange(len(hashes))) < sample_rows:  # reservoir sampling
            sample[place] = record.source, record.references
    repeated = len(hashes) - len(np.unique(hashes))
    return Survey(
        rows,
        np.array(source_chars),
        np.array(title_chars),
        without_source,
        without_title,
        repeated,
        np.concatenate([*sketches, sketch(waiting)]),
        sample,
        cleaned,
        wrong_column(head),
        chats,
    )


def changes_to_a_chat(record: Record) -> Iterator[str]:
    if record.raw_source != record.source:
        yield "had a request or markup taken off the article"
    if flaw := record.flaw:
        yield f"are left out of training: {flaw}"
    elif record.references and record.references[0] != record.raw_title:
        yield "had reasoning, a label, quotes or Markdown taken off the title"


@dataclass
class TokenCounts:
    lengths: list[int] = field(default_factory=list)
    unknown: Counter[str] = field(default_factory=Counter)  # what the vocabulary lacks
    texts_with_unknown: int = 0


def count_tokens(texts: Iterable[str], tokenizer: Tokenizer | None) -> TokenCounts:
    """The texts' lengths and unknown tokens. With no tokenizer, a word, character or mark is one token."""
    if tokenizer is None:
        return TokenCounts([len(ROUGH_TOKEN.findall(text)) for text in texts])
    counts, unk = TokenCounts(), tokenizer.unk_token_id
    for text in texts:
        ids, offsets = tokenizer.encode(text)
        unknown = [text[start:end] for token_id, (start, end) in zip(ids, offsets, strict=True) if token_id == unk]
        counts.lengths.append(len(ids))
        counts.unknown.update(unknown)
        counts.texts_with_unknown += bool(unknown)
    return counts
