"""Near-copies among millions of texts: one-permutation MinHash (Li, Owen and Zhang, 2012) with banding.

It is whole-array NumPy, since a MinHash library's Python call for each text would take minutes at that size.
"""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np

from unimo_sum.runtime.progress import with_progress
from unimo_sum.text.folding import fold

BINS = 32  # the top five bits of a hash choose one
EMPTY = 0xFFFF
SIMILAR = 0.45  # estimated Jaccard similarity of two texts' shingles
GAP = "\uffff" * 11  # after each text, so that no shingle reaches into the next
FIRST_WIDE = 0x2E80  # from here on, a character says about as much as three letters
MIX = np.uint32(0x9E3779B1)
TEXTS_AT_ONCE = 512  # small enough for the processor's cache
PAIRS_AT_ONCE = 1 << 16


@cache
def folding() -> np.ndarray:
    """Each UTF-16 unit without its case and width; 0 for spaces and punctuation, which reprints change."""
    table = np.arange(0x10000, dtype=np.uint16)
    for code in range(0xFFFF):
        if unicodedata.category(chr(code)) in ("Cc", "Cf") or unicodedata.category(chr(code))[0] in "PZ":
            table[code] = 0
        else:
            table[code] = ord(fold(chr(code))[0]) & 0xFFFF
    return table


def sketch(texts: Sequence[str]) -> np.ndarray:
    """[texts, BINS]: the least hash in each bin, over shingles of 4 Chinese characters or 12 letters."""
    sketches = np.full((len(texts), BINS), EMPTY, np.uint16)
    for first in range(0, len(texts), TEXTS_AT_ONCE):
        joined = GAP.join([text.replace(GAP[0], "") for text in texts[first : first + TEXTS_AT_ONCE]]) + GAP
        units = folding().take(np.frombuffer(joined.encode("utf-16-le"), np.uint16))
        units = units[units != 0]
        gaps = np.flatnonzero(units == EMPTY)
        ends = gaps[len(GAP) - 1 :: len(GAP)] + 1
        codes = units.astype(np.uint32)
        twos = (codes[:-1] << 16 | codes[1:]) * MIX
        twos ^= twos >> 15
        fours = twos[:-2] * MIX + twos[2:]
        twelves = (fours[:-8] * MIX + fours[4:-4]) * MIX + fours[8:]
        hashes = np.where(units[:-11] < FIRST_WIDE, twelves, fours[:-8])
        hashes ^= hashes >> 16
        hashes *= MIX
        values = (hashes >> 8).astype(np.uint16)
        values[gaps[: -len(GAP)]] = EMPTY
        rows = np.repeat(np.arange(first, first + len(ends)) * BINS, np.diff(ends, prepend=0))[: len(values)]
        np.minimum.at(sketches.reshape(-1), rows + (hashes >> 27), values)
    return sketches


def are_similar(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    used = (left != EMPTY) | (right != EMPTY)
    return ((left == right) & used).sum(1) >= SIMILAR * used.sum(1)


def candidates(keys: np.ndarray) -> np.ndarray:
    """[2, pairs]: each place whose 32-bit key came before, and the first place with that key."""
    packed = np.sort(keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64))  # faster than argsort
    places, sorted_keys = packed.astype(np.uint32), packed >> 32
    repeats = np.flatnonzero(sorted_keys[1:] == sorted_keys[:-1]) + 1
    return np.stack([places[repeats], places[sorted_keys.searchsorted(sorted_keys[repeats])]])


def connected_components(links: np.ndarray, nodes: int) -> np.ndarray:
    """Each node's component under the [2, links] edges, numbered as SciPy does, whose install is 140 MB."""
    roots = np.arange(nodes)
    while ((ends := roots[links])[0] != ends[1]).any():
        np.minimum.at(roots, ends.max(0), ends.min(0))
        while ((next_roots := roots[roots]) != roots).any():
            roots = next_roots
    return (np.cumsum(roots == np.arange(nodes)) - 1)[roots]


def article_groups(sketches: np.ndarray) -> np.ndarray:
    """A label for each sketch, shared by those that a chain of near-copies joins."""
    whole = np.zeros(len(sketches), np.uint64)
    for part in sketches.view(np.uint64).T:
        whole = (whole ^ whole >> 29) * np.uint64(0x9E3779B97F4A7C15) + part
    _, distinct, copies = np.unique(whole, return_index=True, return_inverse=True)
    labels = np.arange(len(distinct))
    bands = sketches.view(np.uint32).T  # texts that agree in two bins are worth comparing in full
    for band in with_progress("Grouping near-copies", bands, len(bands)):
        pairs = candidates(band[distinct])
        pairs = pairs[:, labels[pairs[0]] != labels[pairs[1]]]
        chunks = np.array_split(pairs, pairs.shape[1] // PAIRS_AT_ONCE + 1, axis=1)
        links = labels[np.hstack([chunk[:, are_similar(*sketches[distinct[chunk]])] for chunk in chunks])]
        if links.size:
            labels = connected_components(links, len(labels))[labels]
    return labels[copies]
