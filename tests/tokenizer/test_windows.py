import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import in_windows, lay_out
from unimo_sum.text.tokenizer.source import read_source
from unimo_sum.text.tokenizer.windows import MOST_TOKENS, windows_to_train_on

TOKENS = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]", "[SPACE]", *"新桥通车。，.", "rain", "##s"]
TOKENIZER = Tokenizer({token: number for number, token in enumerate(TOKENS)})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("新桥。通车", ["新桥。通车"]),
        ("新。桥。通车。新", ["新。桥。", "通车。新"]),
        ("新。桥，通车。", ["新。", "桥，通车。"]),
        ("新桥，通车新桥通车", ["新桥，", "通车新桥通", "车"]),
        ("Rains rains rains. Rain.", ["Rains rains", "rains. Rain."]),
    ],
)
def test_a_window_ends_with_a_sentence_or_else_a_clause_or_a_word(text, expected):
    source = read_source(text, TOKENIZER, 5, "windows")
    assert [text[source.offsets[each[0]][0] : source.offsets[each[-1]][1]] for each in source.windows] == expected


@given(st.text("新桥。， \nrains.鱻", max_size=60), st.integers(1, 9))
def test_windows_hold_every_token_once(text, size):
    source = read_source(text, TOKENIZER, size, "windows")
    assert [source.ids[place] for window in source.windows for place in window] == TOKENIZER.tokenize(text)
    assert max(map(len, source.windows)) <= size
    assert not source.truncated


def test_a_source_past_the_limit_is_shortened():
    assert MOST_TOKENS >= 50_000
    whole, cut = (read_source("新" * (MOST_TOKENS + more), TOKENIZER, 500, "windows") for more in (0, 1))
    assert (whole.truncated, cut.truncated, len(cut.text)) == (False, True, MOST_TOKENS)


def test_training_keeps_the_first_window_and_those_that_hold_the_summary():
    windows = [[0, 0]] * 20 + [[1, 2]] * 10 + [[2, 3, 4]]
    assert windows_to_train_on(windows, [1, 2, 3, 4]) == [0, 1, 2, 3, 4, 5, 20, 30]


@pytest.mark.parametrize(("objective", "places"), [("next_token", [0, 1, 2]), ("mask_slot", [3, 3, 4])])
def test_the_layout(objective, places):
    features = in_windows(lay_out([1, 7, 2, 1, 2], [1, 8, 3], objective=objective), {0: 3, 4: 2})
    assert features["position_ids"].tolist() == [[0, 1, 2, 0, 1, *places], [0, 0, 0, 4, 4, 0, 0, 0]]
    seen = ["".join(map(str, row)) for row in (features["attention_mask"] == 0).astype(int)]
    assert seen[:6] == ["11100000"] * 3 + ["00011000"] * 2 + ["11111100"]
