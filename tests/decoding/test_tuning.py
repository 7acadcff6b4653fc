import numpy as np
import pytest

from unimo_sum.prediction.tuning import is_past_chance


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ([1, 1, 1, 1], True),
        ([30, -26, 0, 0], False),  # the same mean, from one lucky row
        ([30, -26, 0, 0] * 200, True),  # a standard error of 0.7
        ([0, 0], False),
        ([-1, -1], False),
        ([50], False),
    ],
)
def test_a_gain_must_pass_its_standard_error(gains, expected):
    assert is_past_chance(np.array(gains, float)) is expected
