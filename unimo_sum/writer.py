"""What `Summarizer` asks of each way to write a summary: the search, quoting, or an endpoint."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from unimo_sum.data.articles import Article
from unimo_sum.errors import UserError
from unimo_sum.settings import BatchSizeSettings, CleaningSettings, DecodingSettings, LengthSettings, pick
from unimo_sum.summary import NO_KEYWORDS, Summary
from unimo_sum.text.folding import banned_pattern, fold

OnSummary = Callable[[int, Summary], object]
OnStep = Callable[[], object]


@dataclass(frozen=True)
class Plan:
    """The settings of one call."""

    lengths: LengthSettings
    decoding: DecodingSettings
    batch_size: int
    clean: bool = True
    beams: int = 1  # the hypotheses that a text holds side by side
    most_read: int = 0  # the most tokens of a text that pass through a network here

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Plan":
        decoding = pick(DecodingSettings, values)
        for flag, texts in (("prefix", [decoding.prefix]), ("keywords", decoding.keywords)):
            if word := banned_word_in(texts, decoding):
                raise UserError(f"--{flag} holds {word}, which is among the --banned_words. Leave one of them out.")
        size, clean = pick(BatchSizeSettings, values).batch_size, pick(CleaningSettings, values).clean
        return cls(pick(LengthSettings, values), decoding, size, clean)


def banned_word_in(texts: Sequence[str], settings: DecodingSettings) -> str:
    """The first banned word that the texts hold, or nothing."""
    banned = banned_pattern(settings.banned_words) if settings.banned_words else None
    found = banned and banned.search(fold("\0".join(texts)))
    return found[0] if found else ""


def with_notes(summary: Summary, settings: DecodingSettings, notes: tuple[str, ...]) -> Summary:
    """The summary with `notes`, and with one more if it does not hold all the keywords."""
    if summary == Summary():
        return summary
    if not all(word in summary.text for word in settings.keywords):
        notes += (NO_KEYWORDS,)
    return replace(summary, notes=summary.notes + notes) if notes else summary


class Writer(Protocol):
    def checked(self, plan: Plan) -> Plan:
        """The plan with what it costs here. A setting that this writer cannot honour is a `UserError`."""

    def part_read(self, text: str, plan: Plan) -> str: ...

    def write(self, articles: Sequence[Article], plan: Plan, on_summary: OnSummary, on_step: OnStep) -> list[Summary]:
        """A summary for each clean article.

        `on_summary` gets each row and its summary as it is done, and `on_step` runs between pieces of work, perhaps in
        other threads. Either may raise.
        """

    def ready(self) -> "Writer":
        """A writer of the same model, loaded, for the calling thread to use."""
