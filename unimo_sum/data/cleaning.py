"""The plain text of an article as people have it: in HTML, in Markdown, or cut into words."""

import re

from unimo_sum.data.markup import html_text, is_html, is_markdown, markdown_html, without_entities
from unimo_sum.text.scripts import CJK, HAN, has_han

MAY_BE_MARKUP = re.compile(r"[<&*#`|\]\ue40c]")
PARAGRAPH_MARK = "<Paragraph>"  # the NLPCC corpora have it wherever the article had white space
SOGOU_LINE_BREAK = "\ue40c"  # a private-use character
SENTENCE_ENDS = tuple("。！？!?.”")
CHINESE = re.compile(f"[{CJK}]")
GAP_IN_CHINESE = re.compile(f"[{HAN}] {{1,2}}(?=[{HAN}])")
SPACES = re.compile(" +")
LONGEST_MEAN_WORD = 2.5  # characters: Chinese words average under 2, and a title's clauses over 4


def clean(text: str) -> str:
    """The text without its markup, and without spaces between Chinese words. Ordinary text comes back as it is."""
    if MAY_BE_MARKUP.search(text):
        text = without_markup(text)
    return join_words(text) if is_segmented(text) else text


def without_markup(text: str) -> str:
    text = text.replace(SOGOU_LINE_BREAK, "\n")
    if PARAGRAPH_MARK in text:
        text = without_paragraph_marks(text)
    if text.startswith("&lt;") and is_html(unescaped := without_entities(text)):  # escaped whole, as in a feed
        text = unescaped
    if is_html(text) and text.lstrip().startswith("<") and text.rstrip().endswith(">"):
        return html_text(text, keep_line_breaks=False)
    if is_markdown(text):
        return html_text(markdown_html(text))
    return html_text(text) if is_html(text) else without_entities(text)


def without_paragraph_marks(text: str) -> str:
    """A mark becomes a line break after a sentence, nothing inside Chinese, and a space elsewhere."""
    pieces: list[str] = []
    for part in filter(None, map(str.strip, text.replace("</Paragraph>", PARAGRAPH_MARK).split(PARAGRAPH_MARK))):
        if pieces and pieces[-1].endswith(SENTENCE_ENDS):
            pieces.append("\n")
        elif pieces and not CHINESE.search(pieces[-1][-1] + part[0]):
            pieces.append(" ")
        pieces.append(part)
    return "".join(pieces)


def is_segmented(text: str) -> bool:
    """Whether the text is Chinese with spaces between its words, and not only between a title's clauses."""
    if text.count(" ") * 8 < len(text) or (gaps := len(GAP_IN_CHINESE.findall(text))) < 3:
        return False
    lengths = [len(word) for word in text.split() if has_han(word)]
    return 3 * gaps >= len(lengths) and sum(lengths) <= LONGEST_MEAN_WORD * len(lengths)


def join_words(text: str) -> str:
    """Segmented Chinese as it was written: a space stays only between Latin words or numbers."""

    def gap(spaces: re.Match[str]) -> str:
        around = text[spaces.start() - 1 : spaces.start()] + text[spaces.end() : spaces.end() + 1]
        parts_latin = len(around) == 2 and around.isalnum() and not CHINESE.search(around)
        return " " if parts_latin or len(spaces[0]) > 2 else ""  # segmenters give a real space as a word of its own

    return SPACES.sub(gap, text)
