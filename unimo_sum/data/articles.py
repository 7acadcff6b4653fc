"""What comes to be summarized: a text, with the editor's wishes for that one row."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

from unimo_sum.data.cells import cell_text
from unimo_sum.data.columns import FIELDS_WITHIN
from unimo_sum.data.fields import SOURCES, named, plain, show_columns
from unimo_sum.data.reading import text_of
from unimo_sum.data.records import Record
from unimo_sum.errors import UserError
from unimo_sum.settings import DecodingSettings, SteeringColumns
from unimo_sum.text.cleaning import clean, cleaning_notes

logger = logging.getLogger(__name__)
Text = str | Mapping[str, Any] | None
WHAT_TO_PASS = 'Pass a list of texts, such as table["content"], or of dicts that each have a "content".'
KEYWORD_SEPARATORS = re.compile(r"[，、;；|\n]|(?<!\d),|,(?!\d{3})|(?<=[^\x00-\x7f])\s+|\s+(?=[^\x00-\x7f])")


@dataclass(frozen=True)
class Article:
    text: str
    prefix: str = ""  # in place of the settings' own, unless empty
    keywords: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()  # on its cleaning, for its summary

    @classmethod
    def cleaned(cls, raw: str) -> "Article":
        text = clean(raw)
        return cls(text, notes=cleaning_notes(raw, text))

    @classmethod
    def of(cls, record: Record) -> "Article":
        return cls(record.source, record.prefix, record.keywords, record.notes)

    def settings(self, shared: DecodingSettings) -> DecodingSettings:
        if not (self.prefix or self.keywords):
            return shared
        if self.keywords and shared.decode_strategy == "sampling":
            raise UserError("Sampling cannot promise a row's keywords. Use --decode_strategy beam_search.")
        return replace(shared, prefix=self.prefix or shared.prefix, keywords=self.keywords or shared.keywords)


def keywords_in(cell: Any) -> tuple[str, ...]:
    """The keywords of a list, or of a text that has commas between them."""
    is_list = isinstance(cell, Iterable) and not isinstance(cell, str)
    words = map(cell_text, cell) if is_list else KEYWORD_SEPARATORS.split(cell_text(cell))
    return tuple(filter(None, map(str.strip, words)))


def steered(records: Iterable[Record], flags: SteeringColumns) -> Iterator[Record]:
    """The records with the prefix and the keywords of the columns that the user has named. No other column steers."""
    remaining = iter(records)
    head = list(islice(remaining, FIELDS_WITHIN if flags.prefix_field or flags.keywords_field else 1))
    cells = {column: cell for record in head for column, cell in record.row.items()}
    prefix = steering_column("prefix", flags.prefix_field, cells)
    keywords = steering_column("keywords", flags.keywords_field, cells)
    for record in chain(head, remaining):
        if prefix or keywords:
            opening, words = record.row.get(prefix), record.row.get(keywords)
            text_of([opening, words], record.origin.name, record.number)  # which refuses what is not text
            record = replace(record, prefix=cell_text(opening).lstrip(), keywords=keywords_in(words))
        yield record


def steering_column(role: str, flag: str | None, cells: Mapping[str, Any]) -> Any:
    """The column that --ROLE_field names, or None."""
    found = named(list(cells), flag or role)
    if flag and not found:
        raise UserError(f"--{role}_field {flag}: there is no such column.\nThe rows have {show_columns(cells)}")
    if found and not flag:
        logger.info("The column %s does not steer the summaries. If it should, give --%s_field %s.", role, role, role)
    return found[0] if flag else None


def articles_of(texts: str | Iterable[Text], cleaned: bool = True) -> Iterator[Article]:
    """A caller's texts or dicts as articles. A missing value, as in a pandas column, is an empty text."""
    if isinstance(texts, Mapping | bytes) or hasattr(texts, "itertuples"):
        raise TypeError(f"A {type(texts).__name__} is not a list of texts. {WHAT_TO_PASS}")
    return (article_of(item, cleaned) for item in ([texts] if isinstance(texts, str) else texts))


def article_of(item: Text, cleaned: bool) -> Article:
    if isinstance(item, Mapping):
        cells = {plain(str(name)): cell for name, cell in item.items()}
        if not (names := sorted((name for name in cells if name in SOURCES), key=lambda name: name != "content")):
            raise TypeError(f"A dict with the keys {', '.join(map(str, item))} has no text. {WHAT_TO_PASS}")
        prefix, keywords = cell_text(cells.get("prefix")).lstrip(), keywords_in(cells.get("keywords"))
        return replace(article_of(cells[names[0]], cleaned), prefix=prefix, keywords=keywords)
    if isinstance(item, Iterable) and not isinstance(item, str):
        raise TypeError(f"A {type(item).__name__} is not a text. {WHAT_TO_PASS}")
    return Article.cleaned(cell_text(item)) if cleaned else Article(cell_text(item))
