"""A chat model's reply: the summary in it, and what keeps that from being a title to learn."""

import re

from unimo_sum.summary import EMPTY_REPLY, REFUSED
from unimo_sum.text.folding import fold
from unimo_sum.text.stated_numbers import StatedNumbers

THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*\Z", re.DOTALL)
INTRODUCTION = re.compile(
    r"\A(?:(?:sure|okay|certainly|of course|here(?:'s|’s| is| are))\b|好的|当然|以下是|根据)[^\n:：]{0,80}"
    r"(?:title|headline|summary|sentence|标题|摘要)[^\n:：]{0,40}[:：]\s*",
    re.IGNORECASE,
)
LABEL = re.compile(
    r"\A(?:(?:suggested |one-sentence )?(?:title|headline|summary|tl;dr)|(?:新闻|文章|建议)?(?:标题|摘要|题目))"
    r"\s*[:：]\s*|\A【(?:标题|摘要)】\s*",
    re.IGNORECASE,
)
HEADING = re.compile(r"^#{1,6} +", re.MULTILINE)
BOLD = re.compile(r"(?<![\w*)])\*\*(?=\S)([^*\n]+)(?<=\S)\*\*(?![A-Za-z0-9*])")
WRAPPERS = dict(zip("\"'“‘「《【*`", "\"'”’」》】*`", strict=True))

MADE_UP = "number not in the article"
OPENING = 120  # characters; a refusal comes first
REFUSAL = re.compile(
    r"""
    ^(很|非常|十分|实在)?(抱歉|对不起|不好意思)[，,。！!\s].{0,30}(无法|不能|不便|没法|没有提供|未提供|帮不)
    | (^|[，,。])(但|因此|所以|这个问题)?我(暂时|目前|还)?(无法|不能|不便|没法).{0,12}
        (提供|回答|生成|撰写|拟|完成|协助|帮|处理|满足|总结|概括)
    | ^(无法|不能)(为|根据|对|就).{0,15}(生成|拟|提供|撰写).{0,6}(标题|摘要)
    | ^作为(一[个名款])?\s*(AI|人工智能|大?语言模型)\s*(助手|语言模型|模型)?[，,]\s*我
    | ^请您?(提供|给出|发送|粘贴).{0,12}(文章|新闻|正文|内容|文本)
    | 换个话题.{0,3}聊
    | ^(I\s?(am|['’]m)\ (so\ |very\ )?(sorry|afraid)|sorry|I\ apologi[sz]e|unfortunately|as\ an?\ (AI|language\ model))
        \b.{0,60}\b
        (I\ ?(can\ ?not|can['’]t|won['’]t|do(n['’]t|\ not)|(am|['’]m)\ (not\ able|unable))|you\ (haven['’]t|did))
    | ^I\ ?(can\ ?not|can['’]t|won['’]t|will\ not|(am|['’]m)\ (not\ able|unable)\ to)
        \ (help|assist|provide|write|create|generate|fulfil|comply|summari[sz]e|produce|do\ that)
    | ^(please|could\ you(\ please)?)\ (provide|paste|share)\ (me\ with\ )?the\ (full\ )?(article|text|content)
    """,
    re.VERBOSE | re.IGNORECASE,
)


def clean_reply(reply: str, paragraphs: bool = False) -> str:
    """The summary in a reply, without reasoning, introduction, label, Markdown or the quotes around it.

    What follows a blank line explains the summary, and goes too, unless several `paragraphs` are wanted.
    """
    text = BOLD.sub(r"\1", HEADING.sub("", THINKING.sub("", reply).strip()))
    text = LABEL.sub("", INTRODUCTION.sub("", text))
    if not paragraphs:
        text = re.split(r"\n\s*\n", text)[0]
    text = LABEL.sub("", unwrapped(text.strip()))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.splitlines())))


def unwrapped(text: str) -> str:
    """The text without marks that enclose all of it. Those of `“A” and “B”` do not."""
    for opener, closer in WRAPPERS.items():
        inside = text[1:-1]
        if len(text) > 2 and (text[0], text[-1]) == (opener, closer) and closes_nothing(inside, opener, closer):
            return unwrapped(inside.strip())
    return text


def closes_nothing(inside: str, opener: str, closer: str) -> bool:
    inside = re.sub(r"(?<=[A-Za-z])['’](?=[a-z])", "", inside)
    return closer not in inside or inside.index(closer) > inside.find(opener) >= 0


def flaw_of(title: str, source: str) -> str:
    """Why a title that a model wrote is not to be learnt, or nothing."""
    if not title:
        return EMPTY_REPLY
    if is_refusal(title, source):
        return REFUSED
    return "" if StatedNumbers(source).has_numbers(title) else MADE_UP


def is_refusal(reply: str, source: str) -> bool:
    """Words that the article itself holds are a quotation, as in a headline on somebody's apology."""
    found = REFUSAL.search(reply.strip()[:OPENING])
    return found is not None and fold(found[0].strip("，,。")) not in fold(source)
