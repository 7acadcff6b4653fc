"""What can be set about scoring."""

from typing import Literal

from pydantic.dataclasses import dataclass

from unimo_sum.settings import CHECKED, option


@dataclass(frozen=True, config=CHECKED)
class MetricSettings:
    """Scoring"""

    metric_unit: Literal["char", "word", "mixed", "jieba"] | None = option(
        None, "What ROUGE and BLEU count. Unset: char for Chinese references, word for English ones, or mixed."
    )


@dataclass(frozen=True, config=CHECKED)
class MatchSettings:
    """What counts as equal"""

    use_stemmer: bool = option(False, "ROUGE compares English words by their stems, as rouge-score can. Needs NLTK.")
    ignore_width: bool = option(True, "Full-width forms equal half-width ones. Most papers tell them apart.")
