"""Examples into a batch: padded on either side, to a fixed length or a multiple, packed or not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from unimo_sum.batching.indices import get_unpad_data, pack, padded_rows, ranges, starts_of
from unimo_sum.settings import BatchSettings
from unimo_sum.text.tokenizer.layout import Features, laid_out_again

PADDING_SCORE = -1e9  # PaddleNLP's value
Ids = NDArray[np.int64]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Batch:
    """The six arrays that stock `UNIMOLMHeadModel` trains on, and what lets ours skip padding and copy.

    They stay on the host, where reading a shape from them does not wait for a GPU.
    """

    input_ids: Ids  # [rows, length]
    token_type_ids: Ids
    position_ids: Ids  # [rows, length], or [axes, rows, length]
    attention_mask: Floats  # [rows, 1, queries, keys], added to the attention scores
    masked_positions: Ids  # [labels], the places of the flattened rows that predict a label, in order
    labels: Ids
    segment_ids: Ids  # [rows, length]: 0 for padding, then 1, 2… for the examples of a row
    source_lengths: Ids  # [examples]
    source_places: Ids  # [examples, longest source]: where in its example each token is, padded with the last
    copy_cues: Floats | None = None  # [labels, longest source, cues]
    copy_answers: Floats | None = None  # [labels, longest source + 1]

    @classmethod
    def of(cls, arrays: Mapping[str, ArrayLike]) -> "Batch":
        """The batch that `batchify_fn` made, from its arrays or the tensors that a `DataLoader` turned them into."""
        return cls(**{name: np.asarray(array) for name, array in arrays.items()})

    @cached_property
    def token_indices(self) -> Ids:
        """[real tokens], their places in the flattened rows."""
        return get_unpad_data(self.segment_ids).indices

    @cached_property
    def lengths(self) -> Ids:
        """[examples], how many tokens each has."""
        return np.diff(get_unpad_data(self.segment_ids).bounds).astype(np.int64)

    @cached_property
    def label_counts(self) -> Ids:
        ends = self.token_indices[np.cumsum(self.lengths) - 1]
        return np.diff(self.masked_positions.searchsorted(ends, "right"), prepend=0)

    @cached_property
    def source_tokens(self) -> Ids:
        """[examples, longest source], as indices of the real tokens."""
        return starts_of(self.lengths)[:, None] + self.source_places

    def first_occurrences(self) -> Ids:
        """[real tokens]: each one's index among them or, in the opening that all examples share, the first example's.

        Under a causal mask, such tokens have the same states. The opening ends before any token that has a label.
        """
        starts, occurrences = starts_of(self.lengths), np.arange(len(self.token_indices))
        labelled = self.token_indices.searchsorted(self.masked_positions[starts_of(self.label_counts)])
        openings = starts[:, None] + np.arange((labelled - starts).min())
        ids = self.input_ids.take(self.token_indices[openings])
        shared = np.append((ids != ids[0]).any(0), True).argmax()
        occurrences[openings[:, :shared]] = np.arange(shared)
        return occurrences

    def source_ids(self) -> Ids:
        """[labels, longest source], the source of each label's example."""
        return self.input_ids.ravel()[self.token_indices[self.source_tokens]].repeat(self.label_counts, axis=0)

    def only(self, examples: Ids) -> "Batch":
        """The batch with all other examples taken for padding."""
        tokens, labels = (
            ranges(starts_of(sizes)[examples], sizes[examples]) for sizes in (self.lengths, self.label_counts)
        )
        segment_ids, kept = np.zeros_like(self.segment_ids), self.token_indices[tokens]
        segment_ids.flat[kept] = self.segment_ids.flat[kept]
        by_label = {name: getattr(self, name) for name in ("masked_positions", "labels", "copy_cues", "copy_answers")}
        changed = {name: array[labels] for name, array in by_label.items() if array is not None}
        changed |= {name: getattr(self, name)[examples] for name in ("source_lengths", "source_places")}
        return replace(self, segment_ids=segment_ids, **changed)


def batchify_fn(
    batch_examples: Sequence[Features],
    pad_val: int,
    mode: str,
    *,
    settings: BatchSettings | None = None,
    max_seq_len: int = 0,
) -> tuple[np.ndarray, ...] | dict[str, np.ndarray]:
    """The left-padded arrays that stock `UNIMOLMHeadModel` takes, with their [rows, 1, length, length] mask.

    With `settings`, the rows are padded and packed as those say, and all the fields of a `Batch` are returned by name:
    Paddle's `DataLoader` carries a dict, but drops a dataclass without a word.
    """
    shape, lengths = settings or BatchSettings(), [len(example["input_ids"]) for example in batch_examples]
    rows = pack(lengths, max_seq_len) if shape.packing else [[index] for index in range(len(lengths))]
    filled = [sum(lengths[index] for index in row) for row in rows]
    length = max(*filled, max_seq_len if shape.pad_to_max_length else 0)
    length += -length % shape.pad_to_multiple_of

    axes = np.shape(batch_examples[0]["position_ids"])[:-1]
    input_ids = np.full((len(rows), length), pad_val, np.int64)
    position_ids = np.zeros((*axes, len(rows), length), np.int64)
    token_type_ids, segment_ids = np.zeros_like(input_ids), np.zeros_like(input_ids)
    attention_mask = np.full((len(rows), 1, length, length), PADDING_SCORE, np.float32)
    masked_positions: list[int] = []
    for row, members in enumerate(rows):
        start = length - filled[row] if shape.padding_side == "left" else 0
        for segment, index in enumerate(members, 1):
            example, span = batch_examples[index], slice(start, start + lengths[index])
            input_ids[row, span], token_type_ids[row, span] = example["input_ids"], example["token_type_ids"]
            position_ids[..., row, span], segment_ids[row, span] = example["position_ids"], segment
            masked = example if "attention_mask" in example else laid_out_again(example)
            attention_mask[row, 0, span, span] = masked["attention_mask"]
            masked_positions += [row * length + start + place for place in example.get("masked_positions", ())]
            start = span.stop

    examples = [batch_examples[index] for row in rows for index in row]
    arrays: dict[str, np.ndarray] = {
        "input_ids": input_ids,
        "token_type_ids": token_type_ids,
        "position_ids": position_ids,
        "attention_mask": attention_mask,
    }
    if mode != "test":
        arrays["masked_positions"] = np.array(masked_positions, np.int64)
        arrays["labels"] = np.array([label for example in examples for label in example.get("labels", ())], np.int64)
    if settings is None:
        return tuple(arrays.values())
    arrays["segment_ids"] = segment_ids
    sources = [example.get("source_places") or range(example["token_type_ids"].count(0)) for example in examples]
    arrays["source_lengths"] = sizes = np.array([len(places) for places in sources], np.int64)
    arrays["source_places"] = np.concatenate(sources, dtype=np.int64)[padded_rows(sizes)[0]]
    return arrays | (batch_copies(examples) if "copy_cues" in examples[0] else {})


def batch_copies(examples: Sequence[Features]) -> dict[str, np.ndarray]:
    longest = max(example["copy_cues"].shape[1] for example in examples)
    cues, answers = [], []
    for example in examples:
        missing = longest - example["copy_cues"].shape[1]
        cues.append(np.pad(example["copy_cues"], [(0, 0), (0, missing), (0, 0)]))
        answers.append(np.insert(example["copy_answers"], [-1] * missing, False, axis=1))
    return {
        "copy_cues": np.concatenate(cues, dtype=np.float32),
        "copy_answers": np.concatenate(answers, dtype=np.float32),
    }
