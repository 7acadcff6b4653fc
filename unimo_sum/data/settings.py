"""What can be set about reading files."""

from collections.abc import Mapping
from typing import Any

from pydantic.dataclasses import dataclass

from unimo_sum.settings import CHECKED, option, pick


@dataclass(frozen=True, config=CHECKED)
class CleaningSettings:
    """Cleaning"""

    clean: bool = option(True, "Take markup out of articles, and join wrapped lines. false: read them as they are.")


@dataclass(frozen=True, config=CHECKED)
class FileSettings(CleaningSettings):
    """Reading files"""

    source_field: str | None = option(None, "Name or 1-based number of the column that holds the article.")
    target_field: str | None = option(None, "Name or 1-based number of the column that holds the summary.")
    encoding: str = option("utf-8", "Encoding of text files, such as gb18030.")
    sheet: str | None = option(None, "Sheet of a workbook. Unset: the one that has articles.")
    title_on_first_line: bool = option(False, "Each text file is one article, and its first line is the title.")
    drop_tags: tuple[str, ...] = option((), 'Take these off the start and the end of titles, such as "(图)".')


@dataclass(frozen=True, config=CHECKED)
class SteeringColumns:
    """Steering each row"""

    keywords_field: str | None = option(None, "The column of words that a row's summary must hold.")
    prefix_field: str | None = option(None, "The column that a row's summary must start with.")


def files_to_score(given: Mapping[str, Any]) -> FileSettings:
    """The settings among `given`. The references of a --task are in the column of its name."""
    return pick(FileSettings, {"target_field": given.get("task") or None, **given})
