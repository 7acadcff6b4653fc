"""What the makers of corpora did to their articles: marks for line breaks, and spaces between Chinese words."""

import re
from collections.abc import Iterable

from unimo_sum.text.scripts import CJK, HAN, has_cjk, has_han

PARAGRAPH_MARK = "<Paragraph>"  # the NLPCC corpora have it wherever the article had white space
LINE_MARKS = ("\ue40c", "NEWLINE_CHAR", "|||||")  # Sogou's, and the two of Multi-News
LINE_MARK = re.compile(r"\ue40c|NEWLINE_CHAR|(?<!\S)\|{5}(?!\S)")
# Between a summary's sentences: Pegasus's, PreSumm's, OpenNMT's, the pointer-generator's and UniLM's.
SENTENCE_MARK = re.compile(r"<n>|<q>|</?t>|</?s>|\[X_SEP\]")
SENTENCE_ENDS = tuple("。！？!?.”")

GAP_IN_CHINESE = re.compile(f"[{HAN}] {{1,2}}(?=[{HAN}])")
SET_APART = re.compile(" [，。、；！？的了是](?: |$)", re.M)  # by a segmenter, but not in a list of names
LONGEST_MEAN_WORD = 2.5  # characters: Chinese words average under 2, and a title's clauses over 4
SEGMENTERS_SPACE = re.compile(rf"(?<=[{CJK}]) {{1,2}}(?! )|(?<! ) {{1,2}}(?=[{CJK}])|(?<=\d) (?=%)")


def without_corpus_marks(text: str) -> str:
    if any(map(text.__contains__, LINE_MARKS)) and LINE_MARK.search(text):
        text = "\n".join(filter(None, map(str.strip, LINE_MARK.split(text))))
    return without_paragraph_marks(text) if PARAGRAPH_MARK in text else text


def with_line_breaks(summary: str) -> str:
    """The summary with a line break for each mark between its sentences, unless they are HTML's `<q>` and `<s>`."""
    outside_s = summary.partition("<s>")[0] + summary.rpartition("</s>")[2]
    is_html = "</q>" in summary or ("<s>" in summary and bool(outside_s.strip()))
    if is_html or not SENTENCE_MARK.search(summary):
        return summary
    return "\n".join(filter(None, map(str.strip, SENTENCE_MARK.split(summary))))


def without_paragraph_marks(text: str) -> str:
    """The text with each mark as a line break after a sentence, nothing inside Chinese, and a space elsewhere."""
    pieces: list[str] = []
    for part in filter(None, map(str.strip, text.replace("</Paragraph>", PARAGRAPH_MARK).split(PARAGRAPH_MARK))):
        if pieces and pieces[-1].endswith(SENTENCE_ENDS):
            pieces.append("\n")
        elif pieces and not has_cjk(pieces[-1][-1] + part[0]):
            pieces.append(" ")
        pieces.append(part)
    return "".join(pieces)


def is_segmented(sources: Iterable[str]) -> bool:
    """Whether most of a file's Chinese sources have spaces between their words."""
    chinese = [source for source in sources if has_han(source)]
    in_words = list(filter(has_short_words, chinese))
    return 2 * len(in_words) > len(chinese) and 3 * len(list(filter(SET_APART.search, in_words))) >= len(in_words)


def has_short_words(text: str) -> bool:
    if text.count(" ") * 8 < len(text) or (gaps := len(GAP_IN_CHINESE.findall(text))) < 3:
        return False
    lengths = [len(word) for word in text.split() if has_han(word)]
    return 3 * gaps >= len(lengths) and sum(lengths) <= LONGEST_MEAN_WORD * len(lengths)


def join_words(text: str) -> str:
    """Segmented Chinese as it was written. Spaces between numbers and Latin words stay."""
    # A segmenter gives a real space as a word of its own, which makes three.
    return re.sub(" {3,}", " ", SEGMENTERS_SPACE.sub("", text))
