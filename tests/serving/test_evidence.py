import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.serving.evidence import evidence_for, source_as_read
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import read_source


def parts(text, spans):
    return [text[start:end] for start, end in spans]


@pytest.mark.parametrize(
    ("text", "fitted", "unread"),
    [
        ("新桥通车。 ", "新桥通车。", []),
        ("新桥通车。夜市开放。", "新桥通车。夜", ["市开放。"]),
        ("新桥通车。夜市停车。夜市开放。游客免费。", "新桥通车。夜市开放。", ["夜市停车。", "游客免费。"]),
        ("新桥通车，老街停车，夜市开放。", "新桥通车，夜市开放。", ["老街停车，"]),
        ("Rain falls. It is wet. Play stops.", "Rain falls. Play st", ["It is wet. ", "ops."]),
        ("新桥通车。", "", ["新桥通车。"]),
    ],
)
def test_the_unread_parts_are_those_that_did_not_fit(text, fitted, unread):
    assert parts(text, source_as_read(text, fitted).unread) == unread


@pytest.fixture(scope="module")
def tokenizer(export):
    return Tokenizer.from_pretrained(export)


@given(
    st.lists(st.text("新桥夜市", min_size=1, max_size=6), min_size=1, max_size=12),
    st.integers(7, 30),
    st.sampled_from(["truncate", "select"]),
)
def test_what_is_not_unread_is_what_the_model_read(tokenizer, sentences, budget, strategy):
    text = "".join(f"{sentence}。" for sentence in sentences)
    fitted = read_source(text, tokenizer, budget, strategy).text
    unread = {at for start, end in source_as_read(text, fitted).unread for at in range(start, end)}
    assert "".join(char for at, char in enumerate(text) if at not in unread) == fitted


def test_nothing_unread_counts_as_copied():
    text = "新桥通车。老街夜市开放。游客免费。"
    evidence = evidence_for("新桥通车。游客夜市开放", text, source_as_read(text, "新桥通车。游客免费。"))
    assert parts(text, evidence.copied_from_source) == ["新桥通车。", "游客"]
