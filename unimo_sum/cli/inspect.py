"""Describe data files before training on them: rows, lengths, repeats, overlap, and the score to beat.

unimo-sum inspect train.jsonl dev.jsonl --model_name_or_path google-bert/bert-base-chinese
"""

import logging
from typing import TYPE_CHECKING, Any

from pydantic import Field
from pydantic.dataclasses import dataclass

from unimo_sum.errors import UserError
from unimo_sum.settings import CHECKED, FileSettings, LengthSettings, MetricSettings, UserPath, option, pick
from unimo_sum.text.visible import visible

if TYPE_CHECKING:
    from unimo_sum.text.tokenizer import Tokenizer

logger = logging.getLogger(__name__)


@dataclass(frozen=True, config=CHECKED)
class InspectSettings:
    """Inspecting"""

    files: tuple[UserPath, ...] = Field(description="Data files, the training file first; - is stdin.")
    model_name_or_path: str | None = option(
        None, "Count in this model's tokens; only its vocabulary is read. Unset: in words and Chinese characters."
    )


SETTINGS = (InspectSettings, FileSettings, LengthSettings, MetricSettings)


def find_tokenizer(model: str | None) -> "Tokenizer | None":
    if model is None:
        return None
    from unimo_sum.model.locate import locate
    from unimo_sum.text.tokenizer import Tokenizer

    try:
        return Tokenizer.from_pretrained(locate(model, weights=False))
    except UserError as error:
        logger.warning("%s\nGoing on without its vocabulary.", error)
        return None


def run(given: dict[str, Any]) -> None:
    from unimo_sum.cli.data_report import describe_file, describe_overlap
    from unimo_sum.data.readers import pair_files, parallel_file
    from unimo_sum.data.readers.streams import display_name
    from unimo_sum.data.reading import read_records, settings_of_each
    from unimo_sum.data.survey import survey

    settings, reading, limits = pick(InspectSettings, given), pick(FileSettings, given), pick(LengthSettings, given)
    unit = pick(MetricSettings, given).metric_unit
    surveys = []
    files = pair_files(settings.files, reading)
    for (path, targets), own in zip(files, settings_of_each([path for path, _ in files], reading), strict=True):
        targets = targets or parallel_file(path, own)  # as training would find it
        surveys.append((display_name(path), survey(read_records([path, targets] if targets else path, own))))
    tokenizer = find_tokenizer(settings.model_name_or_path)
    sections = [describe_file(name, found, tokenizer, limits, unit) for name, found in surveys]
    if len(surveys) > 1:
        sections.append(describe_overlap(surveys))
    if tokenizer is None:
        sections.append(
            "Tokens here are words, Chinese characters and punctuation marks; a model splits English into more.\n"
            "Give --model_name_or_path for its own counts and the characters that it does not know."
        )
    print(visible("\n\n".join(sections)))
    for _, found in surveys:
        if found.swapped:
            logger.warning("%s", found.swapped)
