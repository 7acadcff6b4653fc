"""What every writer returns for an article."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

SHORT, NO_PREFIX, NO_KEYWORDS = "short source", "prefix does not fit", "keywords do not fit"
MUCH_CLEANED, NO_STOPS = "much removed by cleaning", "no sentence ends found"
# Why an endpoint gave a row no summary.
REFUSED, FILTERED, EMPTY_REPLY, CUT_OFF = "refused", "filtered", "empty reply", "reply cut off"
NO_REPLY, TOO_LONG, BANNED_WORD = "no reply", "too long for the model", "reply has a banned word"
CONTROLS_MISSED = "reply misses a control"  # it is given all the same


@dataclass(frozen=True)
class Summary:
    text: str = ""
    score: float = 0.0  # the log-probability, normalized for length
    finished: bool = True  # false if a length limit stopped it
    truncated: bool = False  # the source was shortened
    candidates: tuple[str, ...] = ()  # distinct, best first; the first is `text`
    unsupported: tuple[str, ...] = ()  # its quantities and Latin-script words that the source does not have
    notes: tuple[str, ...] = ()  # of those above

    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> "Summary":
        """From JSON, which has lists for tuples."""
        return cls(
            **{**fields, **{name: tuple(fields.get(name, ())) for name in ("candidates", "unsupported", "notes")}}
        )
