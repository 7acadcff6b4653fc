"""How the tokens that are written about one source read, and how an editor's words are written in them."""

import re
from dataclasses import replace
from functools import cache, cached_property
from typing import Protocol

from unimo_sum.postprocess.render import render
from unimo_sum.postprocess.unknowns import Unknowns
from unimo_sum.text.codec import Tokens
from unimo_sum.text.hub_codec import HubCodec
from unimo_sum.text.replies import clean_reply
from unimo_sum.text.scripts import has_cjk
from unimo_sum.text.tokenizer.source import Source
from unimo_sum.text.tokenizer.spacing import usual_gaps
from unimo_sum.text.visible import UNSEEN

SOME_CHARACTER, NO_TEXT = "\ufffd".encode(), b"\xff"  # the search takes no token whose bytes are not UTF-8


class Speller(Protocol):
    gaps: frozenset[int]  # the tokens that print as nothing unless they stand between two words

    def piece(self, token: int, before: str) -> bytes:
        """The bytes that a token adds to a quick, rough spelling, whose letter case and spacing may be off."""

    def mark(self, mark: str) -> Tokens:
        """The tokens of a punctuation mark, or none if the model cannot write it."""

    def spellings(self, words: str) -> list[Tokens]:
        """The ways to write an editor's words: the first opens a summary. None, if there is no way."""

    def spell(self, tokens: Tokens, prefix: str, keywords: tuple[str, ...]) -> str:
        """The text to print. The tokens start with the prefix's, and it and the keywords read as they were given."""


class SourceSpeller:
    """For WordPiece, which loses case, spacing and unknown characters. The source gives them back."""

    def __init__(self, source: Source, can_copy: bool) -> None:
        self.source, self.can_copy, self.tokenizer = source, can_copy, source.tokenizer
        self.gaps, self.size = self.tokenizer.gap_ids, self.tokenizer.vocab_size
        self.spelt: dict[str, list[Tokens]] = {}  # `spell` asks again for every hypothesis

    def piece(self, token: int, before: str) -> bytes:
        if token >= self.size:
            return list(self.source.unknown)[token - self.size].encode(errors="replace")
        piece = self.tokenizer.piece(token, before)
        # Two numbers in a row, as in `in 2014, 300 came`, are not one.
        if before[-1:] in ".," and piece.isdigit() and f"{before[-2:]} {piece.decode()}" in self.source.text:
            return b" " + piece
        return piece

    def mark(self, mark: str) -> Tokens:
        token = self.tokenizer.vocab.get(mark, self.source.unknown.get(mark) if self.can_copy else None)
        return () if token is None else (token,)

    def spellings(self, words: str) -> list[Tokens]:
        if words not in self.spelt:
            self.spelt[words] = self.tokenized(words)
        return self.spelt[words]

    def tokenized(self, words: str) -> list[Tokens]:
        """A string that the vocabulary lacks gets a copy id, as the source's do."""
        unknown, tokens = dict(self.source.unknown), []
        for token, (start, end) in zip(*self.tokenizer.encode(words), strict=True):
            is_known = token != self.tokenizer.unk_token_id
            tokens.append(token if is_known else unknown.setdefault(words[start:end], self.size + len(unknown)))
        if len(unknown) > len(self.source.unknown):
            self.source = replace(self.source, unknown=unknown)
        return [tuple(tokens)] if tokens else []

    def spell(self, tokens: Tokens, prefix: str, keywords: tuple[str, ...]) -> str:
        text = render(tokens, self.source, self.can_copy or bool(prefix or keywords))
        if prefix and (openings := self.spellings(prefix)):
            opening = openings[0]
            rest = re.sub(f"^{self.pattern(opening)}", "", text, count=1, flags=re.IGNORECASE)
            if rest == text:  # the words around them made the tokens read otherwise
                rest = render(tokens[len(opening) :], self.source, True)
                rest = usual_gaps([prefix, rest])[1] + rest if rest else ""
            text = rest.lstrip() if prefix[-1].isspace() else rest
        for word in keywords:
            if word not in prefix + text and (own := self.spellings(word)):
                text = re.sub(self.pattern(own[0]), word.replace("\\", r"\\"), text, count=1, flags=re.IGNORECASE)
        return prefix + text

    def pattern(self, tokens: Tokens) -> str:
        """A pattern for the tokens' text with any spacing."""
        return " ?".join(map(re.escape, render(tokens, self.source, True).replace(" ", "")))


class ByteSpeller:
    """For a vocabulary whose tokens join to the very text, which is a reply. The source gives what it lacks."""

    gaps = frozenset[int]()

    def __init__(self, codec: HubCodec, source: str, paragraphs: bool) -> None:
        self.codec, self.source, self.paragraphs = codec, source, paragraphs

    @cached_property
    def unknowns(self) -> Unknowns:
        return Unknowns(self.source, self.codec.encode(self.source), self.codec.unknown_id)

    def piece(self, token: int, before: str) -> bytes:
        if token == self.codec.unknown_id:
            return SOME_CHARACTER if self.unknowns.strings else NO_TEXT
        return self.codec.piece(token)

    def mark(self, mark: str) -> Tokens:
        return tight_mark(self.codec, mark)

    def spellings(self, words: str) -> list[Tokens]:
        words = words.strip()
        forms = [tight(self.codec, words)] if has_cjk(words[:1]) else map(self.tokens_of, (words, f" {words}"))
        return [tokens for tokens in dict.fromkeys(forms) if tokens and self.codec.unknown_id not in tokens]

    def tokens_of(self, text: str) -> Tokens:
        return tuple(self.codec.encode(text).ids)

    def spell(self, tokens: Tokens, prefix: str, keywords: tuple[str, ...]) -> str:
        if not prefix:
            return clean_reply(self.text_of(tokens), self.paragraphs)
        opening = next(iter(self.spellings(prefix)), ())
        rest = re.sub(r"[^\S\n]+", " ", self.text_of(tokens[len(opening) :])).rstrip()
        return prefix + (rest.lstrip() if prefix[-1].isspace() else rest)

    def text_of(self, tokens: Tokens) -> str:
        pieces = (
            self.unknowns.meant(tokens, at).encode(errors="replace")
            if token == self.codec.unknown_id
            else self.codec.piece(token)
            for at, token in enumerate(tokens)
        )
        return UNSEEN.sub("", b"".join(pieces).decode(errors="ignore"))


def tight(codec: HubCodec, text: str) -> Tokens:
    """The text's tokens without the lone space that SentencePiece puts first."""
    tokens = tuple(codec.encode(text).ids)
    return tokens[1:] if tokens and codec.piece(tokens[0]) == b" " else tokens


@cache
def tight_mark(codec: HubCodec, mark: str) -> Tokens:
    tokens = tight(codec, mark)
    return () if codec.unknown_id in tokens else tokens
