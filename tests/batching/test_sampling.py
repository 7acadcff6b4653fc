import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tiny import paddle  # noqa: F401  (starts Paddle)
from unimo_sum.batching.sampling import Sampler
from unimo_sum.settings import BatchSettings

LENGTHS = np.random.default_rng(0).integers(5, 100, 400)
SETTINGS = st.builds(
    lambda accumulation, grouped, budget: BatchSettings(accumulation, grouped, budget),
    st.integers(1, 3), st.booleans(), st.none() | st.integers(8, 200),
)  # fmt: skip


@given(st.lists(st.integers(5, 60), min_size=1, max_size=60), st.integers(1, 7), SETTINGS, st.integers(1, 5))
def test_the_ranks_keep_step_and_see_each_row_once(lengths, size, settings, world_size):
    lengths = np.array(lengths)
    dealt = [Sampler(lengths, size, settings, 1, rank, world_size).steps(0) for rank in range(world_size)]
    batches = [batch for steps in dealt for step in steps for batch in step]
    assert sorted(row for batch in batches for row in batch) == list(range(len(lengths)))
    for step in zip(*dealt, strict=True):
        assert len(set(map(len, step))) == 1
        assert any(map(any, ([len(batch) for batch in own] for own in step))), "a step of fillers would divide by 0"
    for batch in batches:
        if settings.max_tokens:
            assert len(batch) == 1 or lengths[batch].sum() <= settings.max_tokens
        else:
            assert len(batch) <= size


@pytest.mark.parametrize("settings", [{}, {"group_by_length": True}, {"max_tokens": 400}])
def test_seed_and_epoch_alone_decide_the_order(settings):
    def steps(seed, epoch):
        return Sampler(LENGTHS, 8, BatchSettings(**settings), seed).steps(epoch)

    assert steps(1, 1) == steps(1, 1)
    assert len({str(steps(seed, epoch)) for seed in (1, 2) for epoch in (0, 1)}) == 4


def test_grouping_leaves_little_padding():
    steps = Sampler(LENGTHS, 8, BatchSettings(group_by_length=True), 1).steps(0)
    assert sum(LENGTHS[batch].max() * len(batch) for (batch,) in steps) < 1.05 * LENGTHS.sum()
