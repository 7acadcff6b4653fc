import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.stock import stock_tokenizer
from unimo_sum.errors import UserError
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.vocabulary import extend_vocab, pad_vocab

MARKS = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]"]
TOKENS = [*MARKS, *"新桥通车，[]$²ab1σςe\u2028", "##a", "##b", "##1", "##ab", "##ς", "##σ", "##e", "ab", "cls", "mask"]
TEXTS = st.text("新桥通鱻，[]$²aAbB1Σéİ“😀 \t\n\u3000\u2028\u200b\xad\x00\x85\ufffd\u0301\U0002b820", max_size=30)
FILES = ["lcsts/train", "lcsts/dev", "lcsts/test", "csl/train", "csl/dev", "scitldr/train", "scitldr/dev"]


def numbered(tokens):
    return {token: index for index, token in enumerate(tokens)}


def as_stock(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    return stock_tokenizer(folder)


def stock_ids(stock, text):
    return [stock.vocab.token_to_idx[token] for token in stock._tokenize(text)]


@pytest.fixture(scope="module", params=[True, False], ids=["uncased", "cased"])
def both(request, tmp_path_factory):
    ours = Tokenizer(numbered(TOKENS), do_lower_case=request.param)
    return ours, as_stock(ours, tmp_path_factory.mktemp("tokenizer"))


@given(text=TEXTS)
def test_ids_equal_stock_on_odd_text(both, text):
    assert both[0].tokenize(text) == stock_ids(both[1], text)


@pytest.mark.parametrize("text", ["aΣ Σa aΣa", "a" * 100, "a" * 101, "[CLS]新[MASK]"])
def test_ids_equal_stock_at_the_edges(both, text):
    assert both[0].tokenize(text) == stock_ids(both[1], text)


def test_ids_equal_stock_on_all_real_rows(real_rows, tmp_path):
    texts = [row[field] for name in FILES for row in real_rows(name) for field in ("content", "title")]
    characters = sorted(set("".join(texts[::40]).lower()) - set(" \t\r\n"))
    words = sorted({word for text in texts[::40] for word in text.lower().split() if word.isascii()})
    ours = Tokenizer(numbered(dict.fromkeys([*MARKS, *characters, *(f"##{c}" for c in characters), *words])))
    stock = as_stock(ours, tmp_path)
    assert [text for text in texts if ours.tokenize(text) != stock_ids(stock, text)] == []


@given(
    source=TEXTS,
    title=st.none() | TEXTS,
    target=st.none() | TEXTS,
    start=st.booleans(),
    flags=st.dictionaries(
        st.sampled_from(
            [
                "return_position_ids",
                "return_token_type_ids",
                "return_attention_mask",
                "return_length",
                "pad_to_max_seq_len",
                "return_tensors",
                "continuous_position",
            ]
        ),
        st.booleans(),
    ),
)
def test_gen_encode_equals_stock(both, source, title, target, start, flags):
    ours, stock = (
        tokenizer.gen_encode(
            source, title, target, 14, 4, 5, add_start_token_for_decoding=start and target is None, **flags
        )
        for tokenizer in both
    )
    assert list(ours) == list(stock)
    for name in stock:
        np.testing.assert_array_equal(np.array(ours[name]), np.array(stock[name]), strict=True)


def test_a_short_window_works_until_nothing_fits():
    tokenizer = Tokenizer(numbered(TOKENS))
    assert tokenizer.gen_encode("新桥通车", target="通车", max_seq_len=8)["input_ids"] == [1, 5, 6, 2, 1, 7, 8, 3]
    with pytest.raises(UserError, match="max_seq_len 5"):
        tokenizer.gen_encode("新桥通车", target="通车", max_seq_len=5)


def test_offsets_are_characters_of_the_original():
    text = "😀 ÁB1\u200b新\ud800桥"
    offsets = Tokenizer(numbered(TOKENS)).encode(text).offsets
    assert [text[start:end] for start, end in offsets] == ["😀", "ÁB", "1", "新", "桥"]


@given(st.lists(st.sampled_from(["a" * 99, "b" * 150, " " * 300, "新", " ", "ab"]), max_size=20), st.integers(0, 150))
def test_reading_only_the_head_gives_the_same_tokens(parts, count):
    tokenizer, text = Tokenizer(numbered([*TOKENS, "[SPACE]"])), "".join(parts)
    whole = tokenizer.encode(text)
    assert tokenizer.encode(text, count) == (whole.ids[:count], whole.offsets[:count])


@pytest.mark.parametrize(("words", "lower"), [(["rain", "<S>"], True), (["rain", "Rain"], False)])
def test_a_bert_folder_is_cased_only_if_its_vocabulary_is(tmp_path, words, lower):
    (tmp_path / "vocab.txt").write_bytes("\r\n".join([*MARKS, "\u2028", "##\u2028", *words, ""]).encode())
    (tmp_path / "tokenizer_config.json").write_text('{"do_lower_case": false}')
    tokenizer = Tokenizer.from_pretrained(tmp_path)
    assert (tokenizer.vocab_size, tokenizer.tokenize("Rain")) == (9, [7 if lower else 8])
    assert Tokenizer.from_pretrained(tmp_path, do_lower_case=not lower).do_lower_case is not lower


def test_a_token_listed_twice_moves_no_id(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join([*MARKS, "a", "a", "b"]))
    tokenizer = Tokenizer.from_pretrained(tmp_path)
    assert tokenizer.tokenize("a b") == stock_ids(as_stock(tokenizer, tmp_path), "a b") == [6, 7]


def test_reads_what_stock_saves(both, tmp_path):
    ours, stock = both
    stock.save_pretrained(str(tmp_path))
    loaded = Tokenizer.from_pretrained(tmp_path)
    assert (loaded.vocab, loaded.options) == (ours.vocab, ours.options)


def test_a_grown_tokenizer_loads_whole_here_and_in_stock(tmp_path):
    ours = pad_vocab(extend_vocab(Tokenizer(numbered(TOKENS[1:])), [("“鱻”", "新桥 通车")] * 3), 16)
    stock = as_stock(ours, tmp_path)
    assert (len(stock), stock.pad_token_id) == (ours.vocab_size, ours.mask_token_id)
    assert stock_ids(stock, "“鱻”新") == ours.tokenize("“鱻”新")
    for loaded in (Tokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(ours))):
        assert (loaded.vocab, loaded.never_generated) == (ours.vocab, ours.never_generated)
        assert loaded.tokenize("新桥 通车") == ours.tokenize("新桥 通车")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", b"[UNK]\t0\nword\n", "line 2"),
        ("vocab.txt", "新".encode("gbk"), "not UTF-8"),
        ("vocab.txt", b"", r"no \[UNK\]"),
        ("tokenizer_config.json", b'{"do_lo', "not a JSON object"),
        ("tokenizer_config.json", json.dumps({"unimo_sum_format": 2}).encode(), "Upgrade"),
    ],
)
def test_a_broken_folder_is_named(tmp_path, name, content, message):
    Tokenizer(numbered(TOKENS)).save_pretrained(tmp_path)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        Tokenizer.from_pretrained(tmp_path)


def test_merge_subword_equals_stock(both):
    tokens = ["##a", "ab", "##1", "新", "[UNK]", "##b"]
    assert both[0].merge_subword(tokens) == both[1].merge_subword(tokens)
    assert both[0].convert_ids_to_tokens(np.array([5, 4])) == both[1].convert_ids_to_tokens(np.array([5, 4]))
