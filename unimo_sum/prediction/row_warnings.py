"""What can be wrong with a row: a fixed phrase for programs, and plain words for whoever opens the workbook."""

from collections.abc import Iterable

from unimo_sum.summary import NO_KEYWORDS, NO_PREFIX, SHORT

EMPTY, SHORTENED, UNFINISHED = "empty source", "source shortened", "unfinished"
UNSUPPORTED = "not in the source: "  # then the number or the name
PLAIN_WORDS = {
    EMPTY: ("There is no article to summarize.", "没有正文，未生成。"),
    SHORTENED: ("The article is long, and only part of it was read.", "正文较长，只读了其中一部分。"),
    UNFINISHED: ("The summary reached the length limit, and may be incomplete.", "已到长度上限，可能没有写完。"),
    SHORT: ("The article is no longer than a headline, so it is given as it is.", "正文很短，已原样照录。"),
    NO_PREFIX: ("The prefix does not fit in the length limit.", "长度有限，放不下指定的开头。"),
    NO_KEYWORDS: ("The keywords do not all fit in the length limit.", "长度有限，放不下全部关键词。"),
    UNSUPPORTED: ("“{}” is not in the article. Please check it.", "正文里没有“{}”，请核对。"),
}


def in_plain_words(warnings: Iterable[str], chinese: bool) -> str:
    """A row's warnings as sentences, one a line."""

    def sentence(warning: str) -> str:
        if warning.startswith(UNSUPPORTED):
            return PLAIN_WORDS[UNSUPPORTED][chinese].format(warning.removeprefix(UNSUPPORTED))
        return PLAIN_WORDS[warning][chinese]

    return "\n".join(map(sentence, warnings))
