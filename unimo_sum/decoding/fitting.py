"""What is settled before the search: wishes that cannot be met, and sources that need no model."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from unimo_sum.decoding.draft import Draft
from unimo_sum.errors import UserError
from unimo_sum.settings import DecodingSettings
from unimo_sum.summary import NO_KEYWORDS, NO_PREFIX, SHORT, Summary
from unimo_sum.text.codec import Codec, Tokens
from unimo_sum.text.scripts import has_han
from unimo_sum.text.sentences import whole_sentences
from unimo_sum.writer import banned_word_in

LETTER = re.compile(r"[^\W\d_]")
LONGEST_TOKEN = 10  # characters, on average: one unknown token may be a word of any length
ADDRESS = re.compile(r"https?://[!-~]+")


def check_min_chars(settings: DecodingSettings, codec: Codec) -> None:
    if settings.min_chars > settings.max_dec_len and settings.min_chars > settings.max_dec_len * token_size(codec):
        raise UserError(
            f"--min_chars {settings.min_chars} is more than --max_dec_len {settings.max_dec_len} tokens hold. "
            "Lower the first, or raise the second."
        )


@cache
def token_size(codec: Codec) -> float:
    """The mean characters of a token, or of a Chinese one in a vocabulary that is largely Chinese."""
    pieces = [codec.piece(token, "a").decode(errors="replace") for token in range(codec.vocab_size)]
    chinese = list(filter(has_han, pieces))
    usual = chinese if 2 * len(chinese) > len(pieces) else pieces
    return sum(map(len, usual)) / len(usual)


def what_fits(draft: Draft) -> tuple[DecodingSettings, tuple[str, ...]]:
    """The settings less a row's prefix or keywords that the limits or the banned words rule out, and notes of that."""
    settings, notes = draft.settings, []

    def fit(parts: Mapping[str, Sequence[Tokens]]) -> bool:
        if not all(parts.values()) or banned_word_in(list(parts), settings):
            return False
        tokens, characters = sum(len(spellings[0]) for spellings in parts.values()), sum(map(len, parts))
        return tokens < settings.max_dec_len and characters <= (settings.max_chars or characters)

    prefix = {settings.prefix: [draft.opening]} if settings.prefix else {}
    if prefix and not fit(prefix):
        settings, prefix = replace(settings, prefix=""), {}
        notes.append(NO_PREFIX)
    if draft.keywords and not fit(prefix | draft.keywords):
        settings = replace(settings, keywords=())
        notes.append(NO_KEYWORDS)
    return settings, tuple(notes)


def longest_short_source(settings: DecodingSettings) -> int:
    """In tokens. A longer one always goes to the model."""
    return min(2 * settings.min_dec_len, settings.max_dec_len - 1)


def without_the_model(draft: Draft) -> Summary | None:
    """The summary of a source that has no words, or that is no longer than a headline. A model would only pad it."""
    prompt, settings = draft.prompt, draft.settings
    if prompt.truncated:
        return None
    if not LETTER.search(ADDRESS.sub("", prompt.text)):
        return Summary()
    if len(prompt.source_ids) > longest_short_source(settings):
        return None
    sentences, rest = whole_sentences(prompt.text)
    if settings.num_sentences and len(sentences) + bool(rest) > settings.num_sentences:
        return None
    text = " ".join(prompt.text.split())
    text = text if text.startswith(settings.prefix) else settings.prefix + text
    if len(text) > (settings.max_chars or LONGEST_TOKEN * settings.max_dec_len) or banned_word_in([text], settings):
        return None
    if not all(word in text for word in settings.keywords):
        return None
    return Summary(text, candidates=(text,), notes=(SHORT,))
