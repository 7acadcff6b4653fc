"""Tags such as (图) and 【快讯】 on titles. Nothing in the article predicts them, so a model writes them at random."""

import re
from collections import Counter
from collections.abc import Sequence

from unimo_sum.text.folding import fold

TAG = r"[(（\[【][\w/]{1,8}[)）\]】]"
AT_AN_END = re.compile(f"^{TAG}|{TAG}$")
FREQUENT, FEWEST_TITLES, MOST_NAMED = 0.01, 3, 8


def frequent_tags(titles: Sequence[str]) -> str | None:
    """A warning that names the tags on 1% of the titles or more, with their shares and how to drop them."""
    counts = Counter(tag for title in titles for tag in dict.fromkeys(map(fold, AT_AN_END.findall(title))))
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
