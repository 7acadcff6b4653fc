import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.text.sentences import cut_at_sentence, split_sentences, whole_sentences


@pytest.mark.parametrize(
    "marked",
    [
        "It shut two years ago.[1] |Repairs cost more.[2][3] |They end in May.¹² |So we hope.",
        'It shut two years ago.|Repairs cost $2.5 million.|"We are glad."|The end.',
        "Write to Ann.Lee@example.org or see example.org/Plan.html today.",
        "Take approx. 5 mg from Mar. 3, says the Dept. of Health. |See Vol. 2, pp. 3-4.",
        "Holt Bros. Shipping left Pier Ave. on Jan. 5. |It moved to the U.S. |The U.S. Navy paid.",
        "Marrow Inc. (MRW) CEO Ada B. Holt quit. |He said no. |Dr. Li, Ph.D., agreed.",
        "Findings:\n|1. Costs rose.\n|2. Sales fell. |Next steps: 1. Cut costs.",
        "Assoc. Prof. Wu of Holt Mfg. Co. paid Rs. 500 on Tues. Feb. 3. |See Sect. 2.[note 1] |It is 6 ft. 2 in all.",
        "【快讯！】|他喊“加油！”并挥手。|本文提出新方法．|误差为3．5｡|完",
        '"Why now?" she asked. |Nobody knew... |Then it rained!',
        "the ferry is back . |fares stay flat. |so they say",
        '馆内设有儿童区（绘本，玩具……）。|"我们等了十年。"一位读者说。|他说："很好。"|旧馆将改建。',
        "他写了《你好！明天》一书；销量很好。|“太好了！”的喊声不断。|真的?|1.成本涨了2.5倍.|详见新浪.com",
    ],
)
def test_where_sentences_end(marked):
    assert split_sentences(marked.replace("|", "")) == marked.split("|")


@given(st.text('aA1 .!?。"”《\n[]好', max_size=30))
def test_sentences_join_to_the_text_and_are_the_same_for_every_caller(text):
    sentences, (whole, rest) = split_sentences(text), whole_sentences(text)
    assert "".join(sentences) == text
    assert [each.strip() for each in sentences if each.strip()] == [each for each in (*whole, rest) if each]


@pytest.mark.parametrize(
    ("end", "kept"), [(5, "It ra"), (10, "It rained."), (20, "It rained."), (99, "It rained. Dr. Li left")]
)
def test_a_text_is_cut_at_the_end_of_a_sentence(end, kept):
    assert cut_at_sentence("It rained. Dr. Li left", end) == kept
