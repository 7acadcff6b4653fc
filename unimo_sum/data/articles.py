"""What comes to be summarized: a text, with the editor's wishes for that one row."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from unimo_sum.data.cells import cell_text
from unimo_sum.data.fields import SOURCES, plain
from unimo_sum.errors import UserError
from unimo_sum.settings import DecodingSettings
from unimo_sum.text.cleaning import clean, cleaning_notes

Text = str | Mapping[str, Any] | None
WHAT_TO_PASS = 'Pass a list of texts, such as table["content"], or of dicts that each have a "content".'
KEYWORD_SEPARATORS = re.compile(r"[，、;；|\n]|,(?!\d{3})|(?<=[^\x00-\x7f])\s+|\s+(?=[^\x00-\x7f])")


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
    def of(cls, text: str, row: Mapping[str, Any]) -> "Article":
        """The text with the row's `prefix` and `keywords`: a list, or a cell that has commas between them."""
        cells = {plain(name): value for name, value in row.items() if isinstance(name, str) and len(name) < 20}
        keywords = cells.get("keywords")
        if not isinstance(keywords, Iterable) or isinstance(keywords, str):
            keywords = KEYWORD_SEPARATORS.split(text_in(keywords))
        words = (text_in(word).strip() for word in keywords)
        return cls(text, text_in(cells.get("prefix")).lstrip(), tuple(filter(None, words)))

    def settings(self, shared: DecodingSettings) -> DecodingSettings:
        if not (self.prefix or self.keywords):
            return shared
        if self.keywords and shared.decode_strategy == "sampling":
            raise UserError("Sampling cannot promise a row's keywords. Use --decode_strategy beam_search.")
        return replace(shared, prefix=self.prefix or shared.prefix, keywords=self.keywords or shared.keywords)


def text_in(cell: object) -> str:
    return "" if type(cell).__name__ == "NAType" else cell_text(cell)  # pandas' NA cannot be compared


def articles_of(texts: str | Iterable[Text], cleaned: bool = True) -> Iterator[Article]:
    """A caller's texts or dicts as articles. A missing value, as in a pandas column, is an empty text."""
    if isinstance(texts, Mapping | bytes) or hasattr(texts, "itertuples"):
        raise TypeError(f"A {type(texts).__name__} is not a list of texts. {WHAT_TO_PASS}")
    return (article_of(item, cleaned) for item in ([texts] if isinstance(texts, str) else texts))


def article_of(item: Text, cleaned: bool) -> Article:
    if isinstance(item, Mapping):
        names = sorted((name for name in item if plain(str(name)) in SOURCES), key=lambda name: name != "content")
        if not names:
            raise TypeError(f"A dict with the keys {', '.join(map(str, item))} has no text. {WHAT_TO_PASS}")
        article = article_of(item[names[0]], cleaned)
        return replace(Article.of(article.text, item), notes=article.notes)
    if isinstance(item, Iterable) and not isinstance(item, str):
        raise TypeError(f"A {type(item).__name__} is not a text. {WHAT_TO_PASS}")
    return Article.cleaned(text_in(item)) if cleaned else Article(text_in(item))
