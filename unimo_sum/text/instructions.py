"""What a chat model is asked."""

from unimo_sum.settings import DecodingSettings
from unimo_sum.text.scripts import is_chinese

# A student that copies cannot learn to reword in an hour, but it can learn what to leave out.
BY_DELETION = (
    "请为下面的文章拟一个12到26个字的标题：找出最先说出要点的那句话，删去次要的词语，不改字，不调顺序；"
    "缺主语就把文中的主语放在前面。不要解释。"
)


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
