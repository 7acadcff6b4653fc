"""What `explain` adds to a summary: which parts of the article the model read, and which each candidate copies."""

from bisect import bisect_left
from collections.abc import Sequence

from unimo_sum.postprocess.copied_spans import copied_spans
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.serving.schemas import Evidence, PlainSource, Span
from unimo_sum.text.sentences import split_sentences


def source_as_read(text: str, fitted: str) -> PlainSource:
    """`text` with the spans that `fitted` leaves out. `fitted` is its opening, or its chosen sentences and clauses."""
    gaps: list[Span] = []
    done = 0
    for rest in split_sentences(fitted):
        while length := _longest_start_found(rest, text, done):
            start = text.find(rest[:length], done)
            gaps.append((done, start))
            done, rest = start + length, rest[length:]
    gaps.append((done, len(text)))
    return PlainSource(text, [(start, end) for start, end in gaps if text[start:end].strip()])


def _longest_start_found(piece: str, text: str, start: int) -> int:
    return bisect_left(range(len(piece)), True, key=lambda last: text.find(piece[: last + 1], start) < 0)


def evidence_for(candidate: str, sent: str, source: PlainSource, keywords: Sequence[str] = ()) -> Evidence:
    """What the candidate copies and what it invents. `sent` is the article before cleaning."""
    read = list(source.text)
    for start, end in source.unread:
        read[start:end] = "\0".ljust(end - start)  # not all spaces, or a match could reach across the gap
    return Evidence(
        copied=copied_spans(candidate, sent),
        copied_from_source=copied_spans(candidate, "".join(read)),
        unsupported=unsupported(candidate, source.text),
        keywords={word: word in candidate for word in keywords},
    )
