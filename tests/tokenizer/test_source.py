import math
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.text.centrality import centrality
from unimo_sum.text.sentences import split_sentences
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import read_source

CHINESE = ["新桥今日通车。", "天气很好。", "大桥全长三公里。", "有人卖花。", "大桥全长居全省第一。", "小狗在叫。"]
ENGLISH = [
    "A bridge opened. ",
    "It was sunny. ",
    "The bridge is long. ",
    "Dogs barked twice. ",
    "The long bridge won. ",
]
WORDS = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]", *"".join(CHINESE), ".", "##a"]
WORDS += "".join(ENGLISH).lower().replace(".", "").split()
PLAIN = Tokenizer({token: index for index, token in enumerate(dict.fromkeys(WORDS))})
SPACED = PLAIN.with_tokens(["[SPACE]"])


def test_each_unknown_string_has_its_own_copy_id():
    source, past = read_source("“鱻”桥鱻", PLAIN, 10), PLAIN.vocab_size
    assert source.ids == [1, 4, 4, 4, 6, 4, 2]
    assert source.copy_ids == [1, past, past + 1, past + 2, 6, past + 1, 2]
    assert source.copy_ids_of("鱻桥龘") == [past + 1, 6, 4]


@given(
    text=st.text("新桥鱻aA。.， \n", max_size=40),
    budget=st.integers(0, 12),
    strategy=st.sampled_from(["truncate", "select"]),
    tokenizer=st.sampled_from([PLAIN, SPACED]),
)
def test_ids_are_those_of_gen_encode(text, budget, strategy, tokenizer):
    source = read_source(text, tokenizer, budget, strategy)
    assert source.ids == tokenizer.gen_encode(source.text, max_seq_len=budget + 2)["input_ids"]
    assert source.truncated == (len(tokenizer.tokenize(text)) > budget)
    assert source.truncated or source.text == text
    assert len(source.ids) == len(source.copy_ids) == len(source.offsets)


@pytest.mark.parametrize(("sentences", "budget"), [(CHINESE, 25), (ENGLISH, 14)])
def test_select_keeps_the_opening_and_the_central_sentences_in_order(sentences, budget):
    assert read_source("".join(sentences), PLAIN, budget, "select").text == "".join(sentences[::2])


def test_select_takes_a_repeated_sentence_once():
    text = CHINESE[0] + CHINESE[2] * 5 + CHINESE[3]
    assert read_source(text, PLAIN, 23, "select").text == CHINESE[0] + CHINESE[2] + CHINESE[3]


@pytest.mark.parametrize("strategy", ["truncate", "select"])
def test_a_long_source_without_stops_fills_the_window(strategy):
    assert read_source("新桥" * 20_000, PLAIN, 6, strategy).text == "新桥" * 3


@pytest.mark.parametrize(
    "sentences",
    [
        ["他说：“通车了。”", "涨了2.5倍.", "真的？！", "好\n", "完"],
        ["Dr. Li paid 2.5 dollars, e.g. for tea. ", 'He said "no." ', "Why? ", "See Fig. 2."],
    ],
)
def test_sentence_ends(sentences):
    assert split_sentences("".join(sentences)) == sentences


@given(st.lists(st.text("abcde", max_size=6), min_size=1, max_size=6))
def test_centrality_is_the_sum_of_pairwise_cosines(sentences):
    def unit_vector(sentence):
        counts = {c: sum(c in other for other in sentences) for c in "abcde"}
        weights = [sentence.count(c) * math.log((1 + len(sentences)) / max(counts[c], 1)) for c in "abcde"]
        return [weight / (math.hypot(*weights) or 1) for weight in weights]

    vectors = list(map(unit_vector, sentences))
    expected = [sum(a * b for v in vectors if v is not u for a, b in zip(u, v, strict=True)) for u in vectors]
    assert centrality(list(map(Counter, sentences))) == pytest.approx(expected, abs=1e-9)
