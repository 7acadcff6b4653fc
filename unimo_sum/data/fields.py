"""Which columns hold the article and its summaries."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unimo_sum.data.chats import CHATS
from unimo_sum.settings import FileSettings
from unimo_sum.text.folding import fold
from unimo_sum.text.visible import abridged

SOURCES = {"content", "source", "text", "article", "document", "body", "src", "short_text", "input", "dialogue"}
SOURCES |= {"source_text", "正文", "内容", "文章", "原文", "文本", "內容"}
TARGETS = {"title", "target", "summary", "headline", "highlights", "tgt", "reference", "output", "target_text"}
TARGETS |= {"标题", "题目", "標題"}
EITHER = {"abstract", "摘要"}  # the summary of an article, but the source of a paper's title
LAST_TARGETS = {"summarization", "contenttitle"}  # NLPCC's and Sogou's; they give way to any name above
GOLD = {"label", "labels", "gold", "ref", "ground_truth"}  # a reference beside a prediction; in training data, a class
MORE_REFERENCES = "references"
PREDICTION = "prediction"
NEVER_ARTICLES = {"prefix", "keywords", PREDICTION, "warnings", "candidates"}
KNOWN_NAMES = SOURCES | TARGETS | EITHER | LAST_TARGETS | CHATS | {MORE_REFERENCES}
LONE_SOURCE, LONE_TARGET, FILE = "content", "title", "file"  # columns of the formats that name none
FLAGS = "--source_field and --target_field (a name or a column number)"


def plain(name: str) -> str:
    """A column's name less its case, its spacing, and the "(2)" that tells a repeated name apart."""
    name = re.sub(r" \(\d+\)$", "", fold(name)).replace("\u200b", "")
    return "_".join(name.replace("-", " ").split())


def column_names(header: Iterable[str]) -> list[str]:
    """A distinct name for each column: column_3 for a blank one, and "title (3)" for a repeated one."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, 1):
        name = cell if cell.strip() else f"column_{position}"
        names[f"{name} ({position})" if name in names else name] = None
    return list(names)


def named(columns: Sequence[str], wanted: str) -> list[str]:
    """The columns that a flag means: a name, a 1-based number, or several with commas between."""
    if wanted in columns:
        return [wanted]
    if found := [column for column in columns if plain(column) == plain(wanted)]:
        return found[:1]
    if "," in wanted:
        parts = [named(columns, part.strip()) for part in wanted.split(",")]
        return [part[0] for part in parts] if all(parts) else []
    return [columns[int(wanted) - 1]] if wanted.isdecimal() and 0 < int(wanted) <= len(columns) else []


def is_numbered(flag: str | None) -> bool:
    return bool(flag and re.fullmatch(r"[\d, ]+", flag))


def header_score(cells: Sequence[str], settings: FileSettings) -> int:
    """How much a row looks like the header: 2 for naming the source, and 1 for naming the title."""
    names = {plain(cell) for cell in cells if len(cell) < 200}

    def has(flag: str | None, usual: set[str]) -> bool:
        if flag and not is_numbered(flag):
            return bool(names & {plain(part) for part in (flag, *flag.split(","))})
        return bool(names & (usual | ({f"column_{flag}", PREDICTION} if flag else set())))

    source = has(settings.source_field, SOURCES | EITHER)
    either = EITHER if names & SOURCES else set()
    return 2 * source + has(settings.target_field, TARGETS | LAST_TARGETS | either | {MORE_REFERENCES})


@dataclass(frozen=True)
class Fields:
    sources: list[str]  # more than one is a doubt, as is more than one title that no flag chose
    targets: list[str]
    more: list[str]


def find_fields(columns: Sequence[str], settings: FileSettings, need_source: bool) -> Fields:
    sources = named(columns, settings.source_field) if settings.source_field else []
    targets = named(columns, settings.target_field) if settings.target_field else []

    def among(names: set[str]) -> list[str]:
        return [column for column in columns if plain(column) in names and column not in sources + targets]

    if not settings.source_field:
        has_title = targets or among(TARGETS)
        sources = among(SOURCES) or (among(EITHER) if need_source or has_title else [])
    if settings.target_field:
        return Fields(sources, targets, [])
    more = among({MORE_REFERENCES})
    targets = among(TARGETS | EITHER) or ([] if more else among(LAST_TARGETS))
    if not (targets or more or need_source):
        targets = among(GOLD)
    return Fields(sources, targets, more) if targets else Fields(sources, more, [])


def may_be_chosen(column: str, position: int, settings: FileSettings) -> bool:
    """Whether the column has a known name, or a flag gives its name or its number."""
    flags = [flag for flag in (settings.source_field, settings.target_field) if flag]
    wanted = {plain(part) for flag in flags for part in (flag, *flag.split(","))}
    return plain(column) in KNOWN_NAMES | GOLD | wanted or str(position) in {part.lstrip("0") for part in wanted}


def longest_column(rows: Iterable[Mapping[str, Any]]) -> str | None:
    """The column with the most text, which is the likeliest to hold the article."""
    sizes: Counter[str] = Counter()
    for row in rows:
        sizes.update({column: len(str(value)) for column, value in row.items() if isinstance(value, str | list)})
    return next((column for column, _ in sizes.most_common() if plain(column) not in NEVER_ARTICLES), None)


def field_flag(role: str, column: str) -> str:
    """The flag that chooses a column, as it is typed."""
    name = re.sub(r"^column_(?=\d+$)", "", column[:80])
    return f"--{role}_field " + (name if re.fullmatch(r"[\w.-]+", name) else shlex.quote(name))


def show_columns(row: Mapping[str, Any]) -> str:
    """The columns of a row with their numbers and first characters, on one line."""
    shown = []
    for position, (name, value) in enumerate(list(row.items())[:12], 1):
        text = " ".join(str(value)[:200].split())
        label = "" if name == f"column_{position}" else f" {name[:30]}"
        shown.append(f'{position}{label}: "{abridged(text, 20)}"')
    return ", ".join([*shown, "…"] if len(row) > 12 else shown)
