"""Which articles a model was trained on, so that a later run does not score it on them."""

import zlib
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.runtime.progress import show_progress

LEARNT_FILE = "learnt_articles.npz"
NONE = np.zeros(0, np.uint32)


@dataclass(frozen=True, eq=False)
class Learnt:
    """Checksums of articles. At 32 bits each, millions take a few MB, and no text can be had from them."""

    earlier: np.ndarray  # by the starting model and its ancestors
    own: np.ndarray  # in this run

    @classmethod
    def read(cls, model: Path) -> "Learnt":
        if not (model / LEARNT_FILE).is_file():
            return cls(NONE, NONE)
        try:
            with np.load(model / LEARNT_FILE) as arrays:
                return cls(arrays["earlier"], arrays["own"])
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise UserError(f"{model / LEARNT_FILE} is damaged. Copy the model again, or delete that file.") from error

    def write(self, model: Path) -> None:
        np.savez(model / LEARNT_FILE, earlier=self.earlier, own=self.own)


def checksums_of(pairs: Pairs) -> np.ndarray:
    """A checksum of each row's article, whatever its spaces and line breaks."""
    checksums = np.zeros(len(pairs), np.uint32)
    with show_progress("Noting the articles", len(pairs)) as progress:
        for rows, sources in pairs.scan("content"):
            checksums[rows] = [zlib.crc32("".join(source.split()).encode()) for source in sources]
            progress.advance(len(rows))
    return checksums


def unlearnt_rows(pairs: Pairs, learnt: np.ndarray) -> np.ndarray:
    """The indices of the rows whose articles are not among those checksums."""
    return np.flatnonzero(~np.isin(checksums_of(pairs), learnt)) if len(learnt) else np.arange(len(pairs))
