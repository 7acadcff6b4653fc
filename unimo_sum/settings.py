"""What can be set. Flags, YAML keys, a checkpoint's settings and docs/flags.md all derive from here."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, Literal, TypeVar

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

Settings = TypeVar("Settings")
CHECKED = ConfigDict(extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, protected_namespaces=())


def option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default=default, description=description, **limits)


def names(kind: type) -> list[str]:
    return [field.name for field in fields(kind)]


def pick(kind: type[Settings], values: Mapping[str, Any]) -> Settings:
    """Build one group of settings from those of the flat `values` that belong to it."""
    return kind(**{name: values[name] for name in names(kind) if name in values})


@dataclass(frozen=True, config=CHECKED)
class ModelSettings:
    """Model"""

    model_name_or_path: str = option(
        "unimo-text-1.0-summary", "A UNIMO name or folder, or a Hugging Face BERT name or folder."
    )


@dataclass(frozen=True, config=CHECKED)
class RuntimeSettings:
    """Machine"""

    device: str | None = option(
        None, "cpu, gpu or gpu:N. Unset: the GPU if there is one.", pattern=r"^(cpu|gpu(:\d+)?)$"
    )
    threads: int | None = option(None, "CPU threads of each rank. Unset: all cores, shared between ranks.", ge=1)


@dataclass(frozen=True, config=CHECKED)
class FileSettings:
    """Reading files"""

    source_field: str | None = option(None, "Name or 1-based number of the column that holds the article.")
    target_field: str | None = option(None, "Name or 1-based number of the column that holds the summary.")
    encoding: str = option("utf-8", "Encoding of text files, such as gb18030.")
    sheet: str | None = option(None, "Sheet of a workbook. Unset: the one that has the fields.")


@dataclass(frozen=True, config=CHECKED)
class MetricSettings:
    """Scoring"""

    metric_unit: Literal["char", "word", "jieba"] | None = option(
        None, "What ROUGE and BLEU count. Unset: char for Chinese references, word for English ones."
    )


@dataclass(frozen=True, config=CHECKED)
class LengthSettings:
    """Lengths"""

    max_seq_len: int = option(512, "Most tokens of a source and its summary together.", ge=8)
    max_target_len: int = option(30, "Most tokens of a training summary, its start and end marks included.", ge=3)
