import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.batching.batch import Batch, batchify_fn
from unimo_sum.batching.indices import get_seqlens_in_batch, get_unpad_data, pack
from unimo_sum.settings import BatchSettings
from unimo_sum.text.tokenizer.layout import lay_out

EXAMPLES = [lay_out([5], [6, 7], continuous=True), lay_out([8, 9], [6, 4, 7], continuous=True)]


def batch_of(examples, **settings):
    return Batch.of(batchify_fn(examples, 1, "train", settings=BatchSettings(**settings), max_seq_len=9))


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
    ("settings", "ids", "positions", "masked_positions"),
    [
        ({}, [1, 1, 5, 6, 7], [0, 0, 0, 1, 2], [3, 7, 8]),
        ({"padding_side": "right"}, [5, 6, 7, 1, 1], [0, 1, 2, 0, 0], [1, 7, 8]),
        ({"pad_to_multiple_of": 3}, [1, 1, 1, 5, 6, 7], [0, 0, 0, 0, 1, 2], [4, 9, 10]),
        ({"pad_to_max_length": True}, [1] * 6 + [5, 6, 7], [0] * 7 + [1, 2], [7, 15, 16]),
        ({"packing": True}, [8, 9, 6, 4, 7, 5, 6, 7], [0, 1, 2, 3, 4, 0, 1, 2], [2, 3, 6]),
    ],
)
def test_the_first_row_of_each_layout(settings, ids, positions, masked_positions):
    batch = batch_of(EXAMPLES, **settings)
    assert (batch.input_ids[0].tolist(), batch.position_ids[0].tolist()) == (ids, positions)
    assert batch.masked_positions.tolist() == masked_positions
    assert batch.labels.tolist() == batch.input_ids.ravel()[batch.masked_positions + 1].tolist()


@pytest.mark.parametrize(("side", "expected"), [("left", [0, 0, 10, 11, 12]), ("right", [10, 11, 12, 0, 0])])
def test_positions_with_several_axes_are_padded_beside_their_tokens(side, expected):
    examples = [row | {"position_ids": np.add.outer([0, 10, 20], row["position_ids"])} for row in EXAMPLES]
    positions = batch_of(examples, padding_side=side).position_ids
    assert (positions.shape, positions[1, 0].tolist()) == ((3, 2, 5), expected)


def test_a_packed_mask_is_block_diagonal():
    mask = batch_of([lay_out([5], [6]), lay_out([8, 9], [6, 7])], packing=True, pad_to_multiple_of=7).attention_mask
    expected = ["0000000", "0110000", "0110000", "0111000", "0111100", "0000010", "0000011"]
    assert ["".join(map(str, row)) for row in (mask[0, 0] == 0).astype(int)] == expected


def test_a_later_optional_field_keeps_its_name_through_a_data_loader():
    from tests.tiny import paddle

    arrays = batchify_fn(EXAMPLES, 1, "train", settings=BatchSettings()) | {"copy_answers": np.ones((3, 2), "float32")}
    (loaded,) = paddle.io.DataLoader([0], collate_fn=lambda _: arrays)
    batch = Batch.of(loaded)
    assert batch.copy_cues is None
    for name, array in arrays.items():
        np.testing.assert_array_equal(getattr(batch, name), array, strict=True)
