"""What can be wrong with a row: a fixed phrase for programs, and plain words for people."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from unimo_sum import summary as notes
from unimo_sum.data.records import Record
from unimo_sum.postprocess.faithfulness import Facts
from unimo_sum.summary import Summary

EMPTY, SHORTENED, UNFINISHED = "empty source", "source shortened", "unfinished"
UNSUPPORTED = re.compile(r"(?:candidate (?P<rank>\d+) )?not in the source: (?P<text>.*)", re.S)


class Words(NamedTuple):
    english: str  # in a workbook
    chinese: str
    on_stderr: str  # after "3 of 100 rows"


WORDS = {
    EMPTY: Words(
        "There is no article to summarize.",
        "没有正文，未生成。",
        "have no words in their source, and got an empty summary",
    ),
    SHORTENED: Words(
        "The article is long, and only part of it was read.",
        "正文较长，只读了其中一部分。",
        "are too long for the model, and only part of them was read",
    ),
    UNFINISHED: Words(
        "The summary reached the length limit, and may be incomplete.",
        "已到长度上限，可能没有写完。",
        "got a summary that was stopped by --max_dec_len or another limit",
    ),
    notes.SHORT: Words(
        "The article is no longer than a summary, so it is given as it is.",
        "正文很短，已原样照录。",
        "have a source no longer than a summary, which was returned as it is",
    ),
    notes.MUCH_CLEANED: Words(
        "Much of the article was left out as markup, menus or captions. Please check it.",
        "清理网页标记时删去了大量文字，请核对。",
        "lost a third or more of their words to cleaning (--clean false reads them as they are)",
    ),
    notes.NO_STOPS: Words(
        "The article has no sentence ends, so only its opening is given.",
        "正文没有句末标点，只给出了开头。",
        "have no sentence ends, so only their opening is given",
    ),
    notes.REFUSED: Words(
        "The model declined to summarize this article.",
        "模型拒绝了这篇文章，未生成。",
        "were declined by the model, and got an empty summary",
    ),
    notes.FILTERED: Words(
        "The endpoint rejected the article, or filtered the reply.",
        "文章或回复被接口拦截，未生成。",
        "were rejected or filtered by the endpoint, and got an empty summary",
    ),
    notes.EMPTY_REPLY: Words("The model's reply was empty.", "模型的回复为空，未生成。", "got an empty reply"),
    notes.CUT_OFF: Words(
        "The model's reply was cut off, so it is not given.",
        "模型的回复被截断，未采用。",
        "got a reply that the endpoint cut off, and an empty summary",
    ),
    notes.NO_REPLY: Words(
        "The endpoint kept failing on this article. Try it again later.",
        "接口多次出错，未生成，请稍后重试。",
        "kept failing at the endpoint, and got an empty summary",
    ),
    notes.TOO_LONG: Words(
        "The endpoint has no room even for the opening of this article.",
        "接口的上下文放不下文章开头，未生成。",
        "do not fit the endpoint's context even when shortened, and got an empty summary",
    ),
    notes.BANNED_WORD: Words(
        "The model's reply held a banned word, so it is not given.",
        "模型的回复含有禁用词，未采用。",
        "twice got a reply with one of the --banned_words, and an empty summary",
    ),
    notes.CONTROLS_MISSED: Words(
        "The summary misses the length, the prefix or a keyword that was asked for.",
        "未满足指定的长度、开头或关键词。",
        "twice got a reply that misses the length, the prefix or a keyword that was asked for",
    ),
    notes.NO_PREFIX: Words(
        "The prefix does not fit in the length limit.",
        "长度有限，放不下指定的开头。",
        "have a prefix that does not fit --max_dec_len or --max_chars",
    ),
    notes.NO_KEYWORDS: Words(
        "The keywords do not all fit in the length limit.",
        "长度有限，放不下全部关键词。",
        "have keywords that do not all fit --max_dec_len or --max_chars",
    ),
}


def warnings_of(record: Record, summary: Summary, asked_for: Iterable[str] = ()) -> list[str]:
    """A row's warnings as fixed phrases. `asked_for` are the prefix and keywords of all rows, which need no support."""
    found = {EMPTY: summary == Summary(), SHORTENED: summary.truncated, UNFINISHED: not summary.finished}
    warnings = [*(warning for warning, holds in found.items() if holds), *summary.notes]
    warnings += [f"not in the source: {text}" for text in summary.unsupported]
    if further := summary.candidates[1:]:
        facts = Facts("\n".join([record.source, record.prefix, *record.keywords, *asked_for]))
        for rank, candidate in enumerate(further, 2):
            warnings += [f"candidate {rank} not in the source: {text}" for text in facts.unsupported(candidate)]
    return warnings


def in_plain_words(warning: str, chinese: bool) -> str:
    if not (found := UNSUPPORTED.fullmatch(warning)):
        return WORDS[warning].chinese if chinese else WORDS[warning].english
    where = f"candidate_{found['rank']}: " if found["rank"] else ""
    if chinese:
        return f"{where}正文里没有“{found['text']}”，请核对。"
    return f"{where}“{found['text']}” is not in the article. Please check it."
