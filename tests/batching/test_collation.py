from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tiny import paddle
from unimo_sum.batching.batch import IGNORE_INDEX, Batch
from unimo_sum.batching.collation import collate
from unimo_sum.batching.cues import copy_features
from unimo_sum.batching.packing import get_seqlens_in_batch, get_unpad_data, pack, prefix_mask
from unimo_sum.settings import BatchSettings

X = IGNORE_INDEX


def example(source, target):
    ids = [*source, *target]
    return {
        "input_ids": ids,
        "token_type_ids": [0] * len(source) + [1] * len(target),
        "position_ids": list(range(len(ids))),
        "masked_positions": list(range(len(source), len(ids) - 1)),
        "labels": target[1:],
    }


EXAMPLES = [example([5], [6, 7]), example([8, 9], [6, 4, 7])]


@pytest.mark.parametrize(
    ("segments", "lengths", "indices", "starts"),
    [
        ([[1, 1, 2, 2, 2, 0], [1, 2, 2, 3, 3, 3]], [2, 3, 1, 2, 3], [*range(5), *range(6, 12)], [0, 2, 5, 6, 8, 11]),
        ([[1, 1, 1]], [3], [0, 1, 2], [0, 3]),
    ],
)
def test_lengths_and_real_tokens_of_packed_rows(segments, lengths, indices, starts):
    found, cu_seqlens, longest = get_unpad_data(np.array(segments))
    assert get_seqlens_in_batch(np.array(segments)).tolist() == lengths
    assert (found.tolist(), cu_seqlens.tolist(), cu_seqlens.dtype, longest) == (indices, starts, np.int32, 3)


@given(st.lists(st.integers(1, 20), min_size=1))
def test_packing_places_each_example_once_and_leaves_no_two_rows_that_would_fit_in_one(lengths):
    rows = pack(lengths, 20)
    sizes = sorted(sum(lengths[index] for index in row) for row in rows)
    assert sorted(index for row in rows for index in row) == list(range(len(lengths)))
    assert sizes[-1] <= 20
    assert len(rows) == 1 or sizes[0] + sizes[1] > 20


@pytest.mark.parametrize(
    ("settings", "ids", "positions", "labels"),
    [
        ({}, [1, 1, 5, 6, 7], [0, 0, 0, 1, 2], [X, X, X, 7, X]),
        ({"padding_side": "right"}, [5, 6, 7, 1, 1], [0, 1, 2, 0, 0], [X, 7, X, X, X]),
        ({"pad_to_multiple_of": 3}, [1, 1, 1, 5, 6, 7], [0, 0, 0, 0, 1, 2], [X, X, X, X, 7, X]),
        ({"pad_to_max_length": True}, [1] * 6 + [5, 6, 7], [0] * 7 + [1, 2], [X] * 7 + [7, X]),
        ({"packing": True}, [8, 9, 6, 4, 7, 5, 6, 7], [0, 1, 2, 3, 4, 0, 1, 2], [X, X, 4, 7, X, X, 7, X]),
    ],
)
def test_the_first_row_of_each_layout(settings, ids, positions, labels):
    batch = collate(EXAMPLES, 1, BatchSettings(**settings), 9)
    assert [array[0].tolist() for array in (batch.input_ids, batch.position_ids, batch.labels)] == [
        ids, positions, labels,
    ]  # fmt: skip


@pytest.mark.parametrize(("side", "expected"), [("left", [0, 0, 10, 11, 12]), ("right", [10, 11, 12, 0, 0])])
def test_positions_with_several_axes_are_padded_beside_their_tokens(side, expected):
    examples = [row | {"position_ids": np.add.outer([0, 10, 20], row["position_ids"])} for row in EXAMPLES]
    positions = collate(examples, 1, BatchSettings(padding_side=side)).position_ids
    assert (positions.shape, positions[1, 0].tolist()) == ((3, 2, 5), expected)


def test_a_packed_mask_is_block_diagonal():
    mask = prefix_mask(np.array([[0, 1, 1, 1, 1, 2, 2]]), np.array([[0, 0, 0, 1, 1, 0, 1]]))[0]
    expected = ["0000000", "0110000", "0110000", "0111000", "0111100", "0000010", "0000011"]
    assert ["".join(map(str, row)) for row in mask.astype(int)] == expected


@pytest.mark.parametrize("copying", [False, True])
@pytest.mark.parametrize("device", ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)])
def test_the_typed_batch_keeps_values_and_types_on_its_way_to_a_device(copying, device):
    copies = [copy_features(row["input_ids"][: -len(row["labels"]) - 1], row["labels"], 10) for row in EXAMPLES]
    batch = collate([row | (more if copying else {}) for row, more in zip(EXAMPLES, copies, strict=True)], 1)
    moved = Batch.from_list(batch.to_list()).pin_memory().to(device).clone()
    assert len(moved.to_list()) == len(fields(Batch)) - 2 * (not copying)
    for member, array, tensor in zip(fields(Batch), batch.to_list(), moved.to_list(), strict=False):
        assert isinstance(tensor, np.ndarray if member.metadata["on_host"] else paddle.Tensor)
        assert np.array(tensor).dtype == array.dtype == member.metadata["dtype"]
        assert tensor.tolist() == array.tolist()
    assert moved.input_ids.place.is_gpu_place() == (device == "gpu")
    for original in (batch, moved):
        original.clone().input_ids[0, 0] = 99
        assert original.input_ids[0, 0] == 1
