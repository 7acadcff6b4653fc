"""What a chat model is asked, and the summary in its reply."""

import re

from unimo_sum.settings import DecodingSettings
from unimo_sum.text.scripts import HAN

SAMPLE_CHARS = 400  # of an article, to tell its language
HAN_CHARACTER, LATIN_WORD = re.compile(f"[{HAN}]"), re.compile("[A-Za-z]+")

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


def is_chinese(article: str) -> bool:
    sample = article[:SAMPLE_CHARS]
    return len(HAN_CHARACTER.findall(sample)) > len(LATIN_WORD.findall(sample))


def instruction_for(article: str, settings: DecodingSettings) -> str:
    """The user's instruction, or else one in the article's language that asks for the length that the controls do."""
    if settings.instruction is not None:
        return settings.instruction
    count, most, least = settings.num_sentences, settings.max_chars, settings.min_chars
    if is_chinese(article):
        job = f"请用{count}句话概括下面的文章" if count else "请为下面的文章拟一个标题"
        limits = [f"不少于{least}个字" if least else "", f"不超过{most}个字" if most else ""]
        return "，".join(filter(None, [job, *limits, "只写文章里有的事实，不要解释。"]))
    job = f"Summarize this article in {count} sentences." if count and count > 1 else ""
    limits = [f"Use at least {least} characters." if least else "", f"Use at most {most} characters." if most else ""]
    return " ".join(filter(None, [job or "Summarize this article in one sentence.", *limits]))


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
