from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.batching.formats.unimo.cues import NEAR, copy_features

IDS = st.lists(st.integers(0, 4), min_size=1, max_size=12)


@given(IDS, IDS)
def test_cues_and_answers_equal_a_plain_loop(source, labels):
    features = copy_features(source, labels, vocab_size=4)
    for step, label in enumerate(labels):
        written = labels[:step]
        assert features["copy_answers"][step].tolist() == [*(token == label for token in source), label < 4]
        for place, token in enumerate(source):
            before = source[:place]
            assert features["copy_cues"][step, place].tolist() == [
                step >= 1 and before[-1:] == written[-1:],
                step >= 2 and before[-2:] == written[-2:],
                step >= 1 and written[-1] in before[-NEAR:-1],
                token in written,
            ]
