"""Tags such as (图) and 【快讯】 on titles. Nothing in the article predicts them, so a model writes them at random."""

import re
from collections.abc import Sequence

from unimo_sum.text.folding import fold

TAG = r"[(（\[【][\w/]{1,8}[)）\]】]"
AT_AN_END = re.compile(f"^{TAG}|{TAG}$")
OPENING, CLOSING = tuple("(（[【"), tuple(")）]】")
PICTURES = (
    r"(?:高清|独家|现场|附|with )?(?:[配组組多套有动動\d]?[图圖](?:[文片集表]|\d+)?|照片|视频|視頻|实拍|全文"
    r"|photos?|pics?|pictures?|videos?|gallery)"
)
PICTURE_TAG = rf"[(（\[【](?:{PICTURES}[/+、和,& ]{{0,3}}){{1,3}}[)）\]】]"
LEADING_LABEL = r"(?:[组組多][图圖]|[图圖][文集]|高清图|视频|視頻|photos|video|watch)[:：]"
TRAILING_LABEL = r"/组?图| [-–|] (?:video|in pictures)"
PAGE_TAG = r"(?<=[^\x00-\x7f]|[)\]]) ?[(（](?:\d{1,2}(?:/\d{1,2})?|第\w{1,2}页)[)）]"  # not the (2) of "Section 4(2)"
PICTURE_OR_PAGE = re.compile(
    rf"^(?:{PICTURE_TAG}|{LEADING_LABEL}){{1,4}}|(?:{PICTURE_TAG}|{PAGE_TAG}|{TRAILING_LABEL}){{1,4}}$", re.I
)


def without_picture_tags(title: str) -> str:
    """The title with no promise of a picture, and no number of a page."""
    if title.endswith((*CLOSING, "图")) or title.startswith((*OPENING, *"组組图圖多高视視")) or title[-1:].isascii():
        return trimmed(title, PICTURE_OR_PAGE.sub("", title))
    return title


def has_tag(title: str) -> bool:
    return title.startswith(OPENING) or title.endswith(CLOSING)


def without_stray_tags(title: str, source: str) -> str:
    """The title without a tag at either end whose word the article lacks."""

    def if_supported(tag: re.Match[str]) -> str:
        return tag[0] if fold(tag[0][1:-1]) in fold(source) else ""

    return trimmed(title, AT_AN_END.sub(if_supported, title))


def trimmed(title: str, rest: str) -> str:
    """What is left of a title, less the spaces beside its tags; the title itself if that is all or nothing."""
    return title if rest == title else rest.strip() or title


def drop_tags(title: str, tags: Sequence[str]) -> str:
    """The title without those of `tags` that start or end it, whether their brackets are wide or narrow."""
    for tag in [*filter(None, tags)] * 2:  # twice, as one may stand outside another
        if fold(title[: len(tag)]) == fold(tag):
            title = title[len(tag) :].lstrip()
        if fold(title[-len(tag) :]) == fold(tag):
            title = title[: -len(tag)].rstrip()
    return title
