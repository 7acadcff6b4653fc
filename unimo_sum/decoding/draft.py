"""What the search and its constraints know of one summary: its source, how it must open, and how its tokens read."""

import codecs
from functools import cached_property, lru_cache
from typing import NamedTuple

from unimo_sum.batching.formats.base import Format, Prompt
from unimo_sum.postprocess.faithfulness import Facts
from unimo_sum.settings import DecodingSettings
from unimo_sum.text.codec import Tokens
from unimo_sum.text.scripts import is_chinese


class Written(NamedTuple):
    """A summary so far."""

    tokens: Tokens = ()
    text: str = ""  # a quick, rough spelling; `Draft.printed` has the true one
    partial: bytes = b""  # of a character that is not whole yet
    added: str = ""  # to `text`, by the last token


class Draft:
    def __init__(self, article: str, prompt: Prompt, format: Format, settings: DecodingSettings) -> None:
        self.article, self.prompt, self.format, self.settings = article, prompt, format, settings
        self.speller, self.end = prompt.speller, format.stop_ids[0]
        self.is_abstract = bool(settings.num_sentences) or (prompt.is_abstract and settings.guarded)
        prefix = self.speller.spellings(settings.prefix) if settings.prefix else []
        self.opening = prompt.forced + (prefix[0] if prefix else ())
        wanted = (word for word in settings.keywords if word not in settings.prefix)
        self.keywords = {word: self.speller.spellings(word) for word in wanted}
        self.texts: dict[Tokens, str] = {}

    @cached_property
    def is_chinese(self) -> bool:
        return is_chinese(self.prompt.text)

    @cached_property
    def facts(self) -> Facts:
        return Facts("\n".join([self.article, self.settings.prefix, *self.settings.keywords]))

    def extended(self, written: Written, token: int) -> Written | None:
        """What is written with one token more, or None if its bytes are no text."""
        added, partial = characters(written.partial + self.speller.piece(token, written.text))
        if added is None:
            return None
        return Written((*written.tokens, token), written.text + added, partial, added)

    def starts_of(self, tokens: Tokens) -> list[Written]:
        """What was written after each of the tokens."""
        starts = [Written()]
        for token in tokens:
            starts.append(self.extended(starts[-1], token) or starts[-1])
        return starts[1:]

    def printed(self, tokens: Tokens) -> str:
        if tokens not in self.texts:
            own = tokens[len(self.prompt.forced) :]
            self.texts[tokens] = self.speller.spell(own, self.settings.prefix, self.settings.keywords)
        return self.texts[tokens]


@lru_cache(1 << 16)
def characters(piece: bytes) -> tuple[str | None, bytes]:
    """The whole characters of the bytes, or None if they are not UTF-8, and the start of a further one."""
    try:
        text, used = codecs.utf_8_decode(piece, "strict", False)
    except UnicodeDecodeError:
        return None, b""
    return text, piece[used:]
