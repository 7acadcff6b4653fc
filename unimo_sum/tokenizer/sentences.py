"""Where sentences end, and a long source shortened to its opening and its most central ones."""

import math
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from unimo_sum.tokenizer.scripts import has_cjk
from unimo_sum.tokenizer.unimo import Tokenizer

OPENING_SHARE = 1 / 3  # of the budget; the first sentence is kept whatever its length
HEADLINE_CLAUSES = 3  # at most
_CLOSERS = "\"'”’」』)）"
_SENTENCE_END = re.compile(
    rf"[。！？；\n][。！？{_CLOSERS}]*\s*"
    rf"|(?<=[^\x00-\x7f])[.!?;][{_CLOSERS}]*\s*"  # ASCII stops in Chinese
    r"|(?<!(?<!['’])\b[A-Za-z])(?<!\b(?:Mr|Ms|Dr|St|No|vs|al|Eq))(?<!\b(?:Mrs|Fig|Inc|Sec))"
    rf"[.!?][{_CLOSERS}]*\s+"
)
SENTENCE_MARKS = f"。！？.!?{_CLOSERS}"
_ABBREVIATION = re.compile(
    r"\b(?:Sen|Gov|Rep|Gen|Lt|Col|Sgt|Capt|Maj|Adm|Cmdr|Cpl|Det|Supt|Prof|Rev|Jr|Sr|Mt|Corp|Co|Ltd|Jan|Feb|Aug|Sept|Oct|Nov|Dec)$"
)
_CLAUSE_END = re.compile(r"[，、：]\s*|[,;:](?!\d)\s*")


def split_after(pattern: re.Pattern[str], text: str) -> list[str]:
    cuts = [0, *(match.end() for match in pattern.finditer(text)), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def split_sentences(text: str) -> list[str]:
    """Sentences with the space that follows them, so that they join to the text."""
    return split_after(_SENTENCE_END, text)


def part_ends(parts: Iterable[str], offsets: Sequence[tuple[int, int]]) -> list[int]:
    """For each of the parts that make up a text, how many of the text's tokens start before its end."""
    return [bisect_left(offsets, (end,)) for end in accumulate(map(len, parts))]


def whole_sentences(summary: str) -> tuple[list[str], str]:
    """The sentences that have ended, and the rest. A semicolon ends none here, nor does the dot of `Sen.` or `第1.`."""
    cuts = [0]
    for end in _SENTENCE_END.finditer(summary + " "):
        mark, before = end[0][0], summary[max(end.start() - 5, 0) : end.start()]
        is_dot = mark == "." and (_ABBREVIATION.search(before) or (before[-1:].isdigit() and has_cjk(summary)))
        if "\n" in end[0] or not (mark in "；;" or is_dot):
            cuts.append(end.end())
    return [summary[start:end].strip() for start, end in pairwise(cuts)], summary[cuts[-1] :].strip()


def is_abstract(summary: str) -> bool:
    """Whether it has several lines, or ends with a stop after several sentences or, as Chinese may, many clauses."""
    is_long = len(split_sentences(summary)) > 1 or len(split_clauses(summary)) > HEADLINE_CLAUSES
    return "\n" in summary or (is_long and not whole_sentences(summary)[1])


def split_clauses(text: str) -> list[str]:
    return split_after(_CLAUSE_END, text)


def select_sentences(text: str, tokenizer: Tokenizer, budget: int) -> str:
    """The chosen sentences in their order. The last may overflow `budget`, for the caller to cut."""
    units: list[tuple[str, list[int]]] = []
    for sentence in split_sentences(text):
        ids = tokenizer.tokenize(sentence)
        if len(ids) > budget:  # it can never be taken whole
            units += [(clause, tokenizer.tokenize(clause)) for clause in split_clauses(sentence)]
        elif ids:
            units.append((sentence, ids))
    has_space_token = tokenizer.wordpiece.space_id is not None
    costs = [len(ids) + (has_space_token and unit[-1].isspace()) for unit, ids in units]

    opening, used = 1, costs[0]
    while opening < len(units) and used + costs[opening] <= budget * OPENING_SHARE:
        used, opening = used + costs[opening], opening + 1
    # One character says little in Chinese, so pairs of tokens stand for its words.
    terms = [Counter[object](pairwise(ids) if has_cjk(unit) else ids) for unit, ids in units]
    central = centrality(terms)
    chosen, left_out = list(range(opening)), []
    seen = {tuple(ids) for _, ids in units[:opening]}
    for index in sorted(range(opening, len(units)), key=lambda index: -central[index]):
        if (key := tuple(units[index][1])) in seen:
            continue
        seen.add(key)
        if used + costs[index] <= budget:
            chosen.append(index)
            used += costs[index]
        else:
            left_out.append(index)
    # The room that no whole sentence fits goes to the start of the best later one.
    last = max(chosen)
    chosen += [index for index in left_out if index > last][:1]
    return "".join(units[index][0] for index in sorted(chosen))


def centrality(sentences: list[Counter[object]]) -> list[float]:
    """Each sentence's summed TF-IDF cosine with the others: one product with their sum, not one for each pair."""
    frequency = Counter(term for terms in sentences for term in terms)
    vectors, total = [], dict.fromkeys(frequency, 0.0)
    for terms in sentences:
        weights = {term: count * math.log((1 + len(sentences)) / frequency[term]) for term, count in terms.items()}
        norm = math.hypot(*weights.values())
        vectors.append({term: weight / norm for term, weight in weights.items()})
        for term, weight in vectors[-1].items():
            total[term] += weight
    return [sum(weight * (total[term] - weight) for term, weight in vector.items()) for vector in vectors]
