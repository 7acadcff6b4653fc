"""What can be set about scoring."""

from typing import Literal

from pydantic.dataclasses import dataclass

from unimo_sum.settings import CHECKED, option


@dataclass(frozen=True, config=CHECKED)
class MetricSettings:
    """Scoring"""

    metric_unit: Literal["char", "word", "jieba"] | None = option(
        None, "What ROUGE and BLEU count. Unset: char for Chinese references, word for English ones."
    )
