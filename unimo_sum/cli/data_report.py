"""What `unimo-sum inspect` prints."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from unimo_sum.data.lengths import MARKS, Counts, percentile, share_over, suggest_lengths
from unimo_sum.data.similarity import article_groups
from unimo_sum.data.survey import Survey, TokenCounts, count_tokens
from unimo_sum.metrics.lead_baseline import lead_rouge
from unimo_sum.settings import LengthSettings
from unimo_sum.text.tokenizer import Tokenizer

PERCENTILES = {"min": 0, "50%": 50, "90%": 90, "99%": 99, "max": 100}
Lines = Iterator[tuple[str, str]]  # a label and its figures


def part(count: int, whole: int) -> str:
    return f"{count:,} ({count / whole:.1%})" if count else "0"


def row_lines(found: Survey) -> Lines:
    yield "rows", f"{found.rows:,}"
    for label, present, first in (
        ("no source", found.source_chars, found.first_without_source),
        ("no title", found.title_chars, found.first_without_title),
    ):
        yield label, part(found.rows - len(present), found.rows) + (f", first on line {first}" if first else "")
    if found.cleaned:
        yield "sources cleaned", f"{part(found.cleaned, found.rows)} had markup, or spaces between words"
    for change, count in sorted(found.chats.items(), reverse=True):
        yield "chat rows", f"{part(count, found.rows)} {change}"
    yield "repeated rows", part(found.repeated, found.rows)
    articles = len(np.unique(article_groups(found.sketches)))
    yield "other near-copies", part(len(found.sketches) - articles - found.repeated, found.rows)


def length_lines(named: dict[str, Counts]) -> Lines:
    yield "lengths", "".join(f"{heading:>9}" for heading in PERCENTILES)
    for label, counts in named.items():
        if len(counts):
            yield f"  {label}", "".join(f"{percentile(counts, percent):9,}" for percent in PERCENTILES.values())


def unknown_text(counts: TokenCounts) -> str:
    commonest = ", ".join(f"{text[:20]} ×{count:,}" for text, count in counts.unknown.most_common(8))
    return f"in {counts.texts_with_unknown / len(counts.lengths):.1%}: {commonest}" if commonest else "none"


def sample_lines(found: Survey, tokenizer: Tokenizer | None, limits: LengthSettings, unit: str | None) -> Lines:
    articles, references = zip(*found.sample, strict=True)
    sources = count_tokens(articles, tokenizer)
    titles = count_tokens((row[0] for row in references if row), tokenizer)
    yield from length_lines(
        {
            "source characters": found.source_chars,
            "title characters": found.title_chars,
            "source tokens": sources.lengths,
            "title tokens": titles.lengths,
        }
    )
    room = max(limits.max_seq_len - limits.max_target_len - MARKS, 0)
    share = share_over(sources.lengths, room)
    yield "sources cut", f"{share:.1%} at --max_seq_len {limits.max_seq_len}, which leaves them {room} tokens"
    if tokenizer is not None:
        yield "unknown, sources", unknown_text(sources)
    if baseline := lead_rouge(articles, references, unit):
        share = share_over(titles.lengths, limits.max_target_len - MARKS)
        yield "titles cut", f"{share:.1%} at --max_target_len {limits.max_target_len}"
        if tokenizer is not None:
            yield "unknown, titles", unknown_text(titles)
        opening, scores = baseline
        yield "score to beat", f"ROUGE-1/2/L {' / '.join(f'{score:.1f}' for score in scores)} ({opening})"
        suggested = asdict(suggest_lengths(sources.lengths, titles.lengths))
        yield "suggested flags", " ".join(f"--{flag} {value}" for flag, value in suggested.items())
    if len(found.sample) < len(found.source_chars):
        yield "sample", f"tokens, cuts, the score and the flags come from {len(found.sample):,} random rows"


def describe_file(
    name: str, found: Survey, tokenizer: Tokenizer | None, limits: LengthSettings, unit: str | None
) -> str:
    lines = [*row_lines(found), *(sample_lines(found, tokenizer, limits, unit) if found.sample else ())]
    return "\n".join([name, *(f"  {label:21}{figures}" for label, figures in lines)])


def describe_overlap(surveys: Sequence[tuple[str, Survey]]) -> str:
    ends = np.cumsum([len(found.sketches) for _, found in surveys])
    groups = np.split(article_groups(np.concatenate([found.sketches for _, found in surveys])), ends[:-1])
    lines = ["Shared articles (copies and near-copies)"]
    for earlier, later in combinations(range(len(surveys)), 2):
        name, found = surveys[later]
        shared = int(np.isin(groups[later], groups[earlier]).sum())
        lines.append(f"  rows of {name} also in {surveys[earlier][0]}: {part(shared, found.rows)}")
    return "\n".join(lines)
