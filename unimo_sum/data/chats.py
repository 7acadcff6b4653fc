"""Rows that were made for a chat model: the article in the user's turn less its request, and the title in the reply."""

import os
import re
from collections.abc import Sequence
from typing import Any

from unimo_sum.text.replies import clean_reply

CHATS = {"messages", "conversations", "conversation"}  # columns
USER, ASSISTANT = ("user", "human"), ("assistant", "gpt")
PROMPTS = ("instruction", "prompt")  # columns that mark such rows, where they hold no conversation
FEWEST_TO_SHARE = 3  # different sources that show an opening to be a template's
NEAR_THE_END = 400  # characters at either end, within which a request lies
TEXT = "新闻|文章|文本|正文|内容|原文|报道|文字|稿件|材料|短文|这段话"
ASKS_FOR = re.compile(r"标题|摘要|题目|概括|总结|归纳|summar|headline|title|tl;?dr", re.IGNORECASE)
IS_REQUEST = re.compile(
    rf"""
    (^|[，,。])\s*(请|帮我|帮忙|麻烦|你的任务) | ^(生成|拟|写|起)[一个出]*(标题|摘要)
    | (下面|以下|下列|如下|下方|上面|以上|上述|这[篇则条段]).{{0,6}}({TEXT}) | [上下]文
    | (^|[.,]\s)(please|write|give|generate|create|suggest|provide|summari[sz]e|come\ up|can\ you|could\ you|tl;?dr)\b
    | \b(the\ following|this)\ (\w+\ )?(article|text|story|paper|document|passage)
    """,
    re.VERBOSE | re.IGNORECASE,
)
ARTICLE_LABEL = re.compile(
    rf"(?:^|(?<=[\n。：:.]))[ #]*(?:(?:{TEXT}){{1,2}}|article|text|input|document|content)(?:如下)?[:：]\s*",
    re.IGNORECASE,
)
ANSWER_LABEL = re.compile(r"\n[ #]*(?:标题|摘要|title|headline|summary|tl;?dr|response)[:：]\s*\Z", re.IGNORECASE)
OPENINGS = [re.compile(r"[^:：\n]+[:：\n]"), re.compile(r"[^。.?？\n]+[。.?？]")]  # up to a colon, or else a sentence
LONGEST_REQUEST = 160


def role_of(turn: dict[str, Any]) -> str:
    return str(turn.get("role", turn.get("from"))).strip().lower()


def is_chat(value: Any) -> bool:
    turns = value if isinstance(value, list) else []
    return any(isinstance(turn, dict) and role_of(turn) in USER + ASSISTANT for turn in turns)


def first_exchange(turns: list[Any]) -> tuple[Any, Any]:
    """What the user first said and the answer to it, each None if there is none. Later turns only revise."""
    asked = None
    for turn in (turn for turn in turns if isinstance(turn, dict)):
        role, said = role_of(turn), turn.get("content", turn.get("value"))
        if isinstance(said, list):  # parts, of which pictures have no text
            said = " ".join(str(part.get("text") or "") if isinstance(part, dict) else str(part) for part in said)
        if role in USER and asked is None:
            asked = said
        elif role in ASSISTANT and asked is not None:
            return asked, said
    return asked, None


def is_request(text: str) -> bool:
    return len(text) <= LONGEST_REQUEST and bool(ASKS_FOR.search(text) and IS_REQUEST.search(text.strip()))


def without_request(turn: str) -> str:
    """The turn less a request for a title or a summary before the article or after it, and less their labels."""
    text = turn.strip()
    text = text[:-NEAR_THE_END] + ANSWER_LABEL.sub("", text[-NEAR_THE_END:]).rstrip()
    article = text[article_start(text[:NEAR_THE_END]) :]
    before, _, last_line = article.rpartition("\n")
    if article == text and before and is_request(last_line):
        article = before
    if label := ARTICLE_LABEL.match(article.lstrip()):
        article = article.lstrip()[label.end() :]
    return article.strip() or turn


def article_start(opening: str) -> int:
    """Where the article starts after a request, or 0."""
    label = ARTICLE_LABEL.search(opening)
    if label and any(map(is_request, opening[: label.start()].splitlines())):
        return label.start()
    up_to_colon, sentence = (pattern.match(opening) for pattern in OPENINGS)
    # A colon far behind a whole request is the article's own.
    if sentence and is_request(sentence[0]) and not (up_to_colon and up_to_colon[0].endswith("\n")):
        return min(sentence.end(), up_to_colon.end() if up_to_colon else len(opening))
    return up_to_colon.end() if up_to_colon and is_request(up_to_colon[0]) else 0


def shared_opening(sources: Sequence[str]) -> str:
    """What all of a file's sources begin with, up to a colon or a line's end: a request in words that are not known."""
    if len(set(sources)) < FEWEST_TO_SHARE:
        return ""
    shared = os.path.commonprefix([source[:NEAR_THE_END] for source in sources])  # noqa: RUF071  # they are no paths
    found = re.match(r"(?s).*(：|:\s|\n)", shared)
    return found[0] if found else ""


def answer_in(reply: str) -> str:
    """The title or the summary in a reply. Paragraphs after a headline explain it; those after a sentence go on."""
    first = clean_reply(reply)
    return clean_reply(reply, paragraphs=True) if first.endswith(("。", ".")) else first
