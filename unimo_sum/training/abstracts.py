"""What a recipe, written for headlines, changes when the training summaries are abstracts."""

from collections.abc import Mapping, Sequence
from typing import Any

from unimo_sum.data.lengths import COVERED, percentile
from unimo_sum.decoding.constraints import LONG_PHRASE
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import Rankers, read_rankers
from unimo_sum.extraction.ranker import fit_ranker
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import LengthSettings
from unimo_sum.text.tokenizer.layout import target_length

WRITABLE = 75  # percent of the abstracts that the ban on repeats leaves possible
EXTRACTIVE = (
    "Abstracts will be made of their source's best sentences (--extractive), and all of a source is read. "
    "With --extractive false the network learns to write them, which takes far more pairs and time."
)
TRANSCRIPTS = "The sources read as transcripts. Their abstracts will keep the speakers' slips: edit them before use."


def recipe_for_abstracts(
    recipe: Mapping[str, Any], abstracts: Sequence[list[int]], lengths: LengthSettings
) -> dict[str, Any]:
    """The recipe's values that must change, given the ids of some abstracts."""
    # A headline's ban would let an abstract name its subject only once.
    changes: dict[str, Any] = {"no_repeat_ngram_size": percentile(list(map(shortest_unrepeated, abstracts)), WRITABLE)}
    if "max_minutes" in recipe:  # an hour on a CPU shows the network a few hundred abstracts, and it garbles most
        changes["extractive"] = True
    if recipe.get("splice_penalty"):  # an abstract is meant to draw on many sentences
        changes["splice_penalty"] = 0.0
    longest = percentile(list(map(len, abstracts)), COVERED)
    crowds_the_source = target_length(longest, "mask_slot") > lengths.max_seq_len // 2
    if recipe.get("objective") == "mask_slot" and crowds_the_source and lengths.long_source != "windows":
        changes["objective"] = "next_token"
    return {name: value for name, value in changes.items() if value != recipe.get(name)}


def rankers_for(folder: ModelFolder, samples: Mapping[str, Sequence[tuple[str, str]]], needed: bool) -> Rankers:
    """One for each task that writes abstracts: fitted to its pairs in `samples`, or else the model's own."""
    tasks = folder.config.abstract_tasks
    rankers = {task: own for task, own in read_rankers(folder.path).items() if task in tasks}
    rankers |= {task: fit_ranker(samples[task]) for task in tasks if task in samples}
    if needed and not rankers:
        raise UserError("--extractive is for abstracts of several sentences, and these are headlines. Leave it out.")
    return rankers


def shortest_unrepeated(ids: list[int]) -> int:
    """The least size, from 3 to `LONG_PHRASE`, of which no run of tokens comes twice."""
    for size in range(3, LONG_PHRASE):
        runs = [tuple(ids[start : start + size]) for start in range(len(ids) - size + 1)]
        if len(set(runs)) == len(runs):
            return size
    return LONG_PHRASE
