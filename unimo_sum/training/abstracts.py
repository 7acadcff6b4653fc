"""What changes in settings that were meant for headlines, when the training summaries are abstracts."""

from collections.abc import Collection, Mapping
from typing import Any

from unimo_sum.data.lengths import COVERED, percentile
from unimo_sum.decoding.constraints.combined import LONG_PHRASE
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import Rankers, read_rankers
from unimo_sum.extraction.ranker import fit_ranker
from unimo_sum.model.folder import Adapted, ModelFolder, Samples, abstract_tasks
from unimo_sum.settings import DecodingSettings, LengthSettings, pick

WRITABLE = 75  # percent of the abstracts that the ban on repeats leaves possible
EXTRACTIVE = (
    "Abstracts will be made of their source's best sentences (--extractive), and all of a source is read. "
    "With --extractive false the network learns to write them, which takes far more pairs and time."
)
TRANSCRIPTS = "The sources read as transcripts. Their abstracts will keep the speakers' slips: edit them before use."


def recipe_quotes(recipe: Mapping[str, Any]) -> bool:
    """Whether abstracts are better quoted: an hour on a CPU shows the network a few hundred, and it garbles most."""
    return recipe.get("extractive", "max_minutes" in recipe)


def ids_of_abstracts(adapted: Adapted, samples: Samples) -> list[list[int]]:
    return [adapted.format.codec.encode(title).ids for task in abstract_tasks(samples) for _, title in samples[task]]


def crowd_the_source(adapted: Adapted, samples: Samples, values: Mapping[str, Any]) -> bool:
    """Whether the abstracts would take over half of a training row."""
    abstracts, lengths = ids_of_abstracts(adapted, samples), pick(LengthSettings, values)
    if not abstracts:
        return False
    longest = percentile(list(map(len, abstracts)), COVERED)
    return adapted.format.target_length(longest) > lengths.max_seq_len // 2


def decoding_for_abstracts(adapted: Adapted, samples: Samples, values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that must change for abstracts, if there are any."""
    if not (abstracts := ids_of_abstracts(adapted, samples)):
        return {}
    changes: dict[str, Any] = {"splice_penalty": 0.0}  # an abstract is meant to draw on many sentences
    decoding = pick(DecodingSettings, values)
    if not decoding.length_penalty:  # the search would end after as few sentences as it may
        changes["length_penalty"] = 1.0
    if decoding.no_repeat_ngram_size:  # a headline's ban lets it name its subject only once
        changes["no_repeat_ngram_size"] = percentile(list(map(shortest_unrepeated, abstracts)), WRITABLE)
    return changes


def rankers_for(tasks: Collection[str], samples: Samples, start: ModelFolder | None, needed: bool) -> Rankers:
    """One for each task that writes abstracts: fitted to its pairs in `samples`, or else the starting model's."""
    rankers = dict(read_rankers(start.path)) if start else {}
    rankers |= {task: fit_ranker(samples[task]) for task in tasks if task in samples}
    rankers = {task: ranker for task, ranker in rankers.items() if task in tasks}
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
