"""Where a long source breaks into windows, and which of them a training step reads."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

from unimo_sum.text.codec import Encoding
from unimo_sum.text.sentences import part_ends, split_clauses, split_sentences

MOST_TOKENS = 65_536  # of a source that is read in windows
TRAINING_WINDOWS = 8  # a training row's mask grows with the square of its length


def split_windows(text: str, encoding: Encoding, size: int) -> list[range]:
    """Runs of at most `size` tokens. Each ends with a sentence or, if it holds no sentence's end, a clause or word."""
    count, bounds = len(encoding.ids), [0]
    if count <= size:
        return [range(count)]
    breaks = [part_ends(split(text), encoding.offsets) for split in (split_sentences, split_clauses)]
    breaks.append([at for at in range(1, count) if text[encoding.offsets[at][0] - 1].isspace()])
    while (limit := bounds[-1] + size) < count:
        latest = (places[fitting - 1] for places in breaks if (fitting := bisect_right(places, limit)))
        bounds.append(next((place for place in latest if place > bounds[-1]), limit))
    return [range(*span) for span in pairwise([*bounds, count])]


def windows_to_train_on(windows: Sequence[Sequence[int]], summary: Sequence[int]) -> list[int]:
    """The numbers of the first window and of those that add most of the summary's pairs of tokens, in order."""
    if len(windows) <= TRAINING_WINDOWS:
        return list(range(len(windows)))
    missing = set(pairwise(summary)).difference(pairwise(windows[0]))
    others = {number: missing.intersection(pairwise(ids)) for number, ids in enumerate(windows) if number}
    chosen = [0]
    while len(chosen) < TRAINING_WINDOWS:
        chosen.append(max(others, key=lambda number: len(others[number] & missing)))
        missing -= others.pop(chosen[-1])
    return sorted(chosen)
