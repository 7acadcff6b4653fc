"""What a recipe, written for headlines, changes when the training summaries are abstracts."""

from collections.abc import Mapping, Sequence
from typing import Any

from unimo_sum.data.lengths import COVERED, percentile
from unimo_sum.decoding.constraints import LONG_PHRASE
from unimo_sum.settings import LengthSettings
from unimo_sum.tokenizer.layout import target_length

WRITABLE = 75  # percent of the abstracts that the ban on repeats leaves possible


def recipe_for_abstracts(
    recipe: Mapping[str, Any], abstracts: Sequence[list[int]], lengths: LengthSettings
) -> dict[str, Any]:
    """The recipe's values that must change, given the ids of some abstracts."""
    # A headline's ban would let an abstract name its subject only once.
    changes: dict[str, Any] = {"no_repeat_ngram_size": percentile(list(map(shortest_unrepeated, abstracts)), WRITABLE)}
    if recipe.get("splice_penalty"):  # an abstract is meant to draw on many sentences
        changes["splice_penalty"] = 0.0
    longest = percentile(list(map(len, abstracts)), COVERED)
    crowds_the_source = target_length(longest, "mask_slot") > lengths.max_seq_len // 2
    if recipe.get("objective") == "mask_slot" and crowds_the_source and lengths.long_source != "windows":
        changes["objective"] = "next_token"
    return {name: value for name, value in changes.items() if value != recipe.get(name)}


def shortest_unrepeated(ids: list[int]) -> int:
    """The least size, from 3 to `LONG_PHRASE`, of which no run of tokens comes twice."""
    for size in range(3, LONG_PHRASE):
        runs = [tuple(ids[start : start + size]) for start in range(len(ids) - size + 1)]
        if len(set(runs)) == len(runs):
            return size
    return LONG_PHRASE
