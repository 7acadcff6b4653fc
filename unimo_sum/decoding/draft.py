"""What the search and its constraints know about the summary of one source: its end mark, prefix and text."""

import re
from dataclasses import replace

from unimo_sum.model.config import ModelConfig
from unimo_sum.postprocess.render import render
from unimo_sum.settings import DecodingSettings
from unimo_sum.text.tokenizer.source import Source
from unimo_sum.text.tokenizer.spacing import usual_gaps

Tokens = tuple[int, ...]


def as_string(tokens: Tokens | list[int]) -> str:
    """One character a token, for Python's substring search."""
    return "".join(map(chr, tokens))


class Draft:
    def __init__(self, source: Source, settings: DecodingSettings, config: ModelConfig) -> None:
        self.settings, self.can_copy = settings, config.copy_head
        # With no control at all, any model decodes as stock PaddleNLP does.
        writes_abstracts = settings.task in config.abstract_tasks
        self.is_abstract = bool(settings.num_sentences) or (writes_abstracts and settings.constrained)
        self.end = source.tokenizer.target_marks(config.objective)[1]
        self.source = replace(source, unknown=dict(source.unknown)) if settings.steered else source
        self.prefix = self.tokens_of(settings.prefix)
        self.keywords = {word: self.tokens_of(word) for word in settings.keywords if word not in settings.prefix}
        self.texts: dict[Tokens, str] = {}

    def tokens_of(self, text: str) -> Tokens:
        """The ids of the editor's words. A string that the vocabulary lacks gets a copy id, as the source's do."""
        tokenizer, unknown = self.source.tokenizer, self.source.unknown
        return tuple(
            unknown.setdefault(text[start:end], tokenizer.vocab_size + len(unknown))
            if token == tokenizer.unk_token_id
            else token
            for token, (start, end) in zip(*tokenizer.encode(text), strict=True)
        )

    def text(self, tokens: Tokens) -> str:
        """The printed summary. Its prefix and keywords are spelt as the editor gave them, the rest as the source is."""
        if tokens not in self.texts:
            self.texts[tokens] = (
                self.spell(tokens) if self.settings.steered else render(tokens, self.source, self.can_copy)
            )
        return self.texts[tokens]

    def spell(self, tokens: Tokens) -> str:
        prefix, text = self.settings.prefix, render(tokens, self.source, True)
        if prefix:
            own = render(self.prefix, self.source, True)
            rest = re.sub(f"^{loosely(own)}", "", text, count=1, flags=re.IGNORECASE)
            if rest == text:  # the words around them made the tokens read otherwise
                rest = render(tokens[len(self.prefix) :], self.source, True)
                rest = usual_gaps([prefix, rest])[1] + rest if rest else ""
            text = rest.lstrip() if prefix[-1].isspace() else rest
        for word, own_tokens in self.keywords.items():
            if word not in text and (
                found := re.search(loosely(render(own_tokens, self.source, True)), text, re.IGNORECASE)
            ):
                text = text[: found.start()] + word + text[found.end() :]
        return prefix + text


def loosely(text: str) -> str:
    """A pattern for the text with any spacing."""
    return " ?".join(map(re.escape, text.replace(" ", "")))
