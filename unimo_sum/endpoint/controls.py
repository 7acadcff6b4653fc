"""An endpoint cannot be steered as it writes. So the controls are asked for in words, and checked on the reply."""

from unimo_sum.settings import DecodingSettings
from unimo_sum.text.instructions import instruction_for
from unimo_sum.text.scripts import is_chinese
from unimo_sum.text.sentences import whole_sentences
from unimo_sum.writer import banned_word_in

WISHES = {  # in English and in Chinese
    "num_sentences": ("Write exactly {} sentences.", "正好写{}句话。"),
    "min_chars": ("Use at least {} characters.", "不少于{}个字。"),
    "max_chars": ("Use at most {} characters.", "不超过{}个字。"),
    "prefix": ("Start with “{}”.", "以“{}”开头。"),
    "keywords": ("Include “{}”.", "必须包含“{}”。"),
    "banned_words": ("Do not write “{}”.", "不要出现“{}”。"),
}
IN_THE_DEFAULT_INSTRUCTION = ("num_sentences", "min_chars", "max_chars")


def instruction_with_controls(article: str, settings: DecodingSettings) -> str:
    said = IN_THE_DEFAULT_INSTRUCTION if settings.instruction is None else ()
    wishes = wishes_for([name for name in WISHES if name not in said], article, settings)
    return " ".join(filter(None, [instruction_for(article, settings), wishes]))


def wishes_for(controls: list[str], article: str, settings: DecodingSettings) -> str:
    """A sentence for each of those controls that is set, in the article's language."""
    sentences = []
    for name in controls:
        if value := getattr(settings, name):
            shown = "”, “".join(value) if isinstance(value, tuple) else value
            sentences.append(WISHES[name][is_chinese(article)].format(shown))
    return " ".join(sentences)


def missed_controls(text: str, settings: DecodingSettings) -> list[str]:
    sentences, rest = whole_sentences(text)
    is_met = {
        "num_sentences": settings.num_sentences in (None, len(sentences) + bool(rest.strip())),
        "min_chars": len(text) >= settings.min_chars,
        "max_chars": len(text) <= (settings.max_chars or len(text)),
        "prefix": text.startswith(settings.prefix),
        "keywords": all(word in text for word in settings.keywords),
        "banned_words": not banned_word_in([text], settings),
    }
    return [name for name, met in is_met.items() if not met]
