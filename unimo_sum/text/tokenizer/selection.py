"""`--long_source select`: a long source shortened to its opening and its most central sentences."""

from collections import Counter
from itertools import pairwise

from unimo_sum.text.centrality import centrality
from unimo_sum.text.scripts import has_cjk
from unimo_sum.text.sentences import split_clauses, split_sentences
from unimo_sum.text.tokenizer.unimo import Tokenizer

OPENING_SHARE = 1 / 3  # of the budget; the first sentence is kept whatever its length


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
