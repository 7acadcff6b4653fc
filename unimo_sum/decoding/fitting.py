"""What is settled before the search: wishes that cannot fit, and sources that need no model."""

import re
from collections.abc import Mapping
from dataclasses import replace

from unimo_sum.decoding.constraints import banned_pattern, fold
from unimo_sum.decoding.draft import Draft
from unimo_sum.settings import DecodingSettings
from unimo_sum.summary import NO_KEYWORDS, NO_PREFIX, SHORT, Summary
from unimo_sum.text.sentences import whole_sentences

LETTER = re.compile(r"[^\W\d_]")
LONGEST_TOKEN = 10  # characters, on average: one unknown token may be a word of any length
ADDRESS = re.compile(r"https?://[!-~]+")


def what_fits(draft: Draft) -> tuple[DecodingSettings, tuple[str, ...]]:
    """The settings less the keywords, or the prefix, that the length limits have no room for, and notes that say so."""
    settings, notes = draft.settings, []

    def fit(parts: Mapping[str, tuple[int, ...]]) -> bool:
        tokens, characters = sum(map(len, parts.values())), sum(map(len, parts))
        return tokens < settings.max_dec_len and characters <= (settings.max_chars or characters)

    prefix = {settings.prefix: draft.prefix}
    if not fit(prefix):
        settings, prefix = replace(settings, prefix=""), {}
        notes.append(NO_PREFIX)
    if not fit(prefix | draft.keywords):
        settings = replace(settings, keywords=())
        notes.append(NO_KEYWORDS)
    return settings, tuple(notes)


def without_the_model(draft: Draft) -> Summary | None:
    """The summary of a source that has no words, or that is no longer than a headline. A model would only pad it."""
    source, settings = draft.source, draft.settings
    if not (source.truncated or LETTER.search(ADDRESS.sub("", source.text))):
        return Summary()
    if source.truncated or len(source.ids) - 2 > min(2 * settings.min_dec_len, settings.max_dec_len - 1):
        return None
    sentences, rest = whole_sentences(source.text)
    if settings.num_sentences and len(sentences) + bool(rest) > settings.num_sentences:
        return None
    text, banned = " ".join(source.text.split()), banned_pattern(settings.banned_words)
    text = text if text.startswith(settings.prefix) else settings.prefix + text
    if len(text) > (settings.max_chars or LONGEST_TOKEN * settings.max_dec_len) or (
        banned and banned.search(fold(text))
    ):
        return None
    return (
        Summary(text, candidates=(text,), notes=(SHORT,)) if all(word in text for word in settings.keywords) else None
    )


def with_notes(summary: Summary, settings: DecodingSettings, notes: tuple[str, ...]) -> Summary:
    """The summary with `notes`, and with one more if the search found no way to hold the keywords."""
    if summary == Summary():
        return summary
    if not all(word in summary.text for word in settings.keywords):
        notes += (NO_KEYWORDS,)
    return replace(summary, notes=summary.notes + notes) if notes else summary
