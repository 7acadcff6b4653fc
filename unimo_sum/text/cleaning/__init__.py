"""An article as its reader sees it, from the text that people have: markup, wrapped lines, a corpus's marks.

Cleaning never changes what an article says, so whatever is not plainly one of those stays as it is.
"""

import re
from typing import Literal

from unimo_sum.summary import MUCH_CLEANED
from unimo_sum.text.cleaning.browser import shown_text
from unimo_sum.text.cleaning.characters import LOOK_ALIKES, ordinary_characters, without_entities
from unimo_sum.text.cleaning.corpora import is_segmented, join_words, with_line_breaks, without_corpus_marks
from unimo_sum.text.cleaning.latex import without_latex
from unimo_sum.text.cleaning.markdown import is_markdown, markdown_html
from unimo_sum.text.cleaning.tags import html_of, is_page
from unimo_sum.text.wrapping import unwrap

__all__ = ["Markup", "clean", "clean_summary", "cleaning_notes", "is_segmented"]

Markup = Literal["html", "markdown", "none"]
MAY_BE_MARKUP = re.compile(r"[<&*#`|\]]")
MAY_NEED_CLEANING = re.compile(rf"[<&*#`|\]\\\n_\ue40c{LOOK_ALIKES}]")  # most rows of a corpus have none of these
NEVER_WORDS = re.compile(
    r"<(script|style|svg|title)\b(?:(?!<\1\b).)*?</\1|<!--(?:(?!<!--).)*?-->|<[^<>]*>|&#?\w+;|\]\([^\s()\]]*|NEWLINE_CHAR",
    re.I | re.S,
)
NOT_LETTERS = re.compile(r"[\W_]+")
LARGE_SHARE, FEWEST_LOST = 1 / 3, 10  # of an article's letters and digits


def clean(text: str, markup: Markup | None = None, segmented: bool | None = None) -> str:
    """The article's plain text, with its wrapped lines joined. Ordinary text comes back as it is.

    `markup` and `segmented` are what the article's file shows. Without them, the text is judged alone.
    """
    plain = plain_text(text, markup, segmented)
    has_true_lines = markup is not None or "\n" not in plain or is_page(text)
    return plain if has_true_lines else unwrap(plain)


def clean_summary(text: str, segmented: bool | None = None) -> str:
    """The plain text of a title or an abstract, whose lines are kept."""
    return plain_text(with_line_breaks(text), None, segmented)


def plain_text(text: str, markup: Markup | None, segmented: bool | None) -> str:
    if markup == "html":
        text = shown_text(text)
    elif markup == "markdown":
        text = markdown_text(text, keep_lines=False)
    if MAY_NEED_CLEANING.search(text):
        text = ordinary_characters(text if markup else without_plain_markup(without_latex(without_corpus_marks(text))))
    if segmented is None:
        segmented = " " in text and is_segmented([text])
    return join_words(text) if segmented else text


def without_plain_markup(text: str) -> str:
    """The text without what is plainly markup. Its line breaks count, unless it is a whole page."""
    if not (MAY_BE_MARKUP.search(text) or text.startswith(("---", "+++"))):
        return text
    if text.startswith("&lt;") and is_page(unescaped := without_entities(text)):  # escaped whole, as in a feed
        text = unescaped
    if is_page(text):
        return shown_text(html_of(text, in_page=True) or text)
    if is_markdown(text):
        return markdown_text(text, keep_lines=True)
    page = html_of(text)
    return shown_text(page, keep_lines=True) if page else without_entities(text)


def markdown_text(text: str, keep_lines: bool) -> str:
    page = markdown_html(text)
    return shown_text(html_of(page, in_page=True) or page, keep_lines)


def cleaning_notes(raw: str, cleaned: str) -> tuple[str, ...]:
    """The note for an article that lost a large share of its words, or none.

    The words are counted without the parser, so that those which a broken tag swallowed count too.
    """
    if len(raw) - len(cleaned) < FEWEST_LOST:
        return ()
    before, after = (len(NOT_LETTERS.sub("", text)) for text in (NEVER_WORDS.sub("", raw), cleaned))
    return (MUCH_CLEANED,) if before - after >= max(FEWEST_LOST, LARGE_SHARE * before) else ()
