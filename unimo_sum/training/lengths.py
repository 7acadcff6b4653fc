"""The rows in the model's tokens: the limits that fit them, and what the limits that were settled on will cut."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unimo_sum.batching.formats.base import Format
from unimo_sum.data.lengths import COVERED, MARKS, SHORTEST, percentile, share_over, suggest_lengths
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.runtime.progress import show_progress
from unimo_sum.settings import DecodingSettings, LengthSettings

logger = logging.getLogger(__name__)
LONG = 8192  # tokens; a text is not measured past this


def row_tokens(pairs: Pairs, format: Format, lengths: LengthSettings) -> np.ndarray:
    """About how many tokens each row takes in a batch."""
    counts, room = np.zeros(len(pairs), np.int32), format.source_room(lengths.max_seq_len, 0)
    marks, longest = max(lengths.max_seq_len - room, 0), max(lengths.max_seq_len, room)
    with show_progress("Counting tokens", len(pairs)) as progress:
        for (rows, sources), (_, titles) in zip(pairs.scan("content"), pairs.scan("title"), strict=True):
            for row, source, title in zip(rows, sources, titles, strict=True):
                title_tokens = len(format.codec.encode_summary(title, lengths.max_target_len - MARKS).ids)
                counts[row] = marks + len(format.codec.encode(source, room).ids) + format.target_length(title_tokens)
            progress.advance(len(rows))
    return np.minimum(counts, longest)


@dataclass(frozen=True)
class TokenLengths:
    """Token counts of a sample of the rows."""

    sources: np.ndarray
    titles: np.ndarray
    unwritable: float  # share of titles with a character that the model has no way to write

    @classmethod
    def of(cls, sample: list[tuple[str, str]], format: Format) -> "TokenLengths":
        return cls(
            np.array([len(format.codec.encode(source, LONG).ids) for source, _ in sample]),
            np.array([len(format.codec.encode_summary(title).ids) for _, title in sample]),
            float(np.mean([not format.can_write(*pair) for pair in sample])),
        )

    def limits(self, lengths: LengthSettings, format: Format, max_dec_len: int | None) -> dict[str, int]:
        """The limits of a summary. `max_seq_len` stays: less saves no time, and would cut articles in prediction."""
        places = format.target_length(1) - format.target_length(0) if lengths.long_source != "windows" else 1
        fitted = suggest_lengths(self.sources, self.titles, lengths.max_seq_len // places)
        shortest = min(fitted.min_dec_len, max_dec_len // 2) if max_dec_len else fitted.min_dec_len
        return {"max_target_len": fitted.max_target_len, "max_dec_len": fitted.max_dec_len, "min_dec_len": shortest}

    def fit_within(self, own: Mapping[str, Any]) -> set[str]:
        """The names of those of a model's own limits that these titles need no change of."""
        longest, shortest = percentile(self.titles, COVERED), percentile(self.titles, SHORTEST)
        fits = {
            "max_target_len": longest + MARKS <= own.get("max_target_len", 0),
            "max_dec_len": longest < own.get("max_dec_len", 0),
            "min_dec_len": shortest >= own.get("min_dec_len", LONG),
        }
        return {name for name in fits if fits[name]}

    def check(self, lengths: LengthSettings, decoding: DecodingSettings, format: Format) -> None:
        """Refuse limits that leave a source no room, and warn of all that they cut."""
        longest = lengths.max_target_len - MARKS
        if format.source_room(lengths.max_seq_len, longest) <= 0:
            raise UserError(
                f"--max_seq_len {lengths.max_seq_len} leaves no room for a source beside "
                f"--max_target_len {lengths.max_target_len}. Raise the first, or lower the second."
            )
        titles = np.minimum(self.titles, longest).tolist()
        rooms = {title: format.source_room(lengths.max_seq_len, title) for title in set(titles)}
        too_long = f"do not fit --max_seq_len {lengths.max_seq_len}, and are shortened by --long_source"
        cut, unreachable = share_over(self.titles, longest), share_over(self.titles, decoding.max_dec_len)
        shares = {
            f"titles are longer than --max_target_len {lengths.max_target_len} allows, and are cut": cut,
            f"titles are longer than --max_dec_len {decoding.max_dec_len} lets a summary be": unreachable,
            f"sources {too_long} {lengths.long_source}": share_over(self.sources - list(map(rooms.get, titles)), 0),
            "titles have a character that the model cannot write (see --extend_vocab)": self.unwritable,
        }
        for note, share in shares.items():
            if share > 1 - COVERED / 100 + 1e-9:  # fitted limits leave so many out by design
                logger.warning("%.1f%% of the %s.", 100 * share, note)
