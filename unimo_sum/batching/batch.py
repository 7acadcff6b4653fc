"""The typed batch. Its arrays are NumPy's after collation, and Paddle's after `to`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np

from unimo_sum.batching.indices import ranges, starts_of

IGNORE_INDEX = -100


def typed(dtype: str, *, on_host: bool = False, optional: bool = False) -> Any:
    metadata = {"dtype": dtype, "on_host": on_host}
    return field(default=None, metadata=metadata) if optional else field(metadata=metadata)


@dataclass(frozen=True)
class Batch:
    input_ids: Any = typed("int64")  # [rows, length]
    segment_ids: Any = typed("int64")  # the mask of the tokens: 0 for padding, then 1, 2… for the examples of a row
    token_type_ids: Any = typed("int64")
    position_ids: Any = typed("int64")  # [rows, length], or [axes, rows, length]
    labels: Any = typed("int64")  # the next token where a position predicts one, IGNORE_INDEX elsewhere
    token_indices: Any = typed("int64")  # [real tokens], flat
    masked_positions: Any = typed("int64")  # [labels], flat
    # These decide shapes, so they stay where reading them does not wait for a GPU.
    cu_seqlens: Any = typed("int32", on_host=True)  # [examples + 1]
    source_lengths: Any = typed("int32", on_host=True)  # [examples]
    copy_cues: Any = typed("float32", optional=True)  # [labels, longest source, cues]
    copy_answers: Any = typed("float32", optional=True)  # [labels, longest source + 1]

    @classmethod
    def of(cls, **arrays: Any) -> "Batch":
        dtypes = {member.name: member.metadata["dtype"] for member in fields(cls)}
        return cls(**{name: np.asarray(array, dtypes[name]) for name, array in arrays.items()})

    @property
    def lengths(self) -> np.ndarray:
        """The tokens of each example."""
        return np.diff(self.cu_seqlens)

    @property
    def label_counts(self) -> np.ndarray:
        return self.lengths - self.source_lengths - 1

    def to_list(self) -> list[Any]:
        """Paddle's DataLoader carries lists, but drops a dataclass without a word."""
        return [array for member in fields(self) if (array := getattr(self, member.name)) is not None]

    @classmethod
    def from_list(cls, arrays: Sequence[Any]) -> "Batch":
        return cls(*arrays)

    def to(self, device: str) -> "Batch":
        return self._map(lambda array: as_tensor(array).to(device, blocking=False))

    def pin_memory(self) -> "Batch":
        """In page-locked memory, from which a GPU copies faster. Without a GPU there is none."""
        import paddle

        return self._map(lambda array: as_tensor(array).pin_memory()) if "gpu" in paddle.get_device() else self

    def clone(self) -> "Batch":
        return self._map(lambda array: array.copy() if isinstance(array, np.ndarray) else array.clone())

    def only(self, examples: np.ndarray) -> "Batch":
        """The batch with all other examples taken for padding."""
        lengths, counts = self.lengths, self.label_counts
        tokens, labels = (ranges(starts_of(sizes)[examples], sizes[examples]) for sizes in (lengths, counts))
        by_label = [
            name for name in ("masked_positions", "copy_cues", "copy_answers") if getattr(self, name) is not None
        ]
        return replace(
            self,
            token_indices=self.token_indices[tokens],
            cu_seqlens=np.cumsum([0, *lengths[examples]], dtype=np.int32),
            source_lengths=self.source_lengths[examples],
            **{name: getattr(self, name)[labels] for name in by_label},
        )

    def _map(self, change: Callable[[Any], Any]) -> "Batch":
        members = zip(fields(self), self.to_list(), strict=False)
        return Batch(*(np.array(array) if member.metadata["on_host"] else change(array) for member, array in members))


def as_tensor(array: Any) -> Any:
    import paddle

    return paddle.to_tensor(array, place=paddle.CPUPlace()) if isinstance(array, np.ndarray) else array
