"""Tags such as (图) and 【快讯】 on titles. Nothing in the article predicts them, so a model writes them at random."""

import re
from collections import Counter
from collections.abc import Sequence

from unimo_sum.text.folding import fold

TAG = r"[(（\[【][\w/]{1,8}[)）\]】]"
AT_AN_END = re.compile(f"^{TAG}|{TAG}$")
PICTURES = (
    r"(?:高清|独家)?(?:[附配组組多套有]?[图圖][文片集表]?|视频|視頻|实拍|全文|photos?|pics?|pictures?|videos?|gallery)"
)
PICTURE_TAG = rf"[(（\[【](?:{PICTURES}[/+、和 ]?){{1,3}}[)）\]】]"
PAGE_TAG = r"(?<=[^\x00-\x7f]|[)\]]) ?[(（](?:\d{1,2}(?:/\d{1,2})?|第\w{1,2}页)[)）]"  # not the (2) of "Section 4(2)"
PICTURE_OR_PAGE = re.compile(
    rf"^(?:{PICTURE_TAG}|(?:组图|图文|多图|高清图|视频)[:：]){{1,4}}|(?:{PICTURE_TAG}|{PAGE_TAG}){{1,4}}$", re.I
)
FREQUENT, FEWEST_TITLES, MOST_NAMED = 0.01, 3, 8


def without_picture_tags(title: str) -> str:
    """The title as a model learns it: with no promise of a picture, and no number of a page."""
    if title.endswith(tuple(")）]】")) or title.startswith(tuple("(（[【组图多高视")):
        return PICTURE_OR_PAGE.sub("", title).strip() or title
    return title


def frequent_tags(titles: Sequence[str]) -> str | None:
    """A warning that names the tags on 1% of the titles or more, with their shares and how to drop them."""
    counts = Counter(
        tag for title in titles for tag in dict.fromkeys(map(fold, AT_AN_END.findall(without_picture_tags(title))))
    )
    least = max(FEWEST_TITLES, FREQUENT * len(titles))
    if not (tags := [tag for tag, count in counts.most_common(MOST_NAMED) if count >= least]):
        return None
    shares = ", ".join(f"{tag} on {counts[tag] / len(titles):.1%}" for tag in tags)
    quoted = " ".join(f'"{tag}"' for tag in tags)
    return f"Titles carry tags that a model would write at random: {shares}. Leave them out with --drop_tags {quoted}"


def drop_tags(title: str, tags: Sequence[str]) -> str:
    """The title without those of `tags` that start or end it, whether their brackets are wide or narrow."""
    for tag in [*filter(None, tags)] * 2:  # twice, as one may stand outside another
        if fold(title[: len(tag)]) == fold(tag):
            title = title[len(tag) :].lstrip()
        if fold(title[-len(tag) :]) == fold(tag):
            title = title[: -len(tag)].rstrip()
    return title
