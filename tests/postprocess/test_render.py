import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from unimo_sum.postprocess.render import render
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.source import read_source
from unimo_sum.text.tokenizer.spacing import join_words
from unimo_sum.text.tokenizer.vocabulary import extend_vocab

LETTERS = string.ascii_lowercase + string.digits + "ａｂ"
TOKENS = ["[PAD]", "[CLS]", "[SEP]", "[MASK]", "[UNK]", *LETTERS, *(f"##{letter}" for letter in LETTERS)]
TOKENS += [*string.punctuation, *"新款售价元味馆开业了据悉今日桥通车市民出行股，。"]
TOKENIZER = Tokenizer({token: index for index, token in enumerate(TOKENS)})


def rewritten(title, text, tokenizer=TOKENIZER):
    source = read_source(text, tokenizer, 500)
    return render(source.copy_ids_of(title), source, can_copy=True)


@pytest.mark.parametrize(
    "title",
    ["新款Smart Hub 2.5售价1,299元", "鱻味馆“开业”了…", "ＡＢ股 Café", "Cafe\u0301开业", "新[SEP]桥", "开业👩‍🍳"],
)
def test_a_copied_span_is_exact(title):
    assert rewritten(title, f"据悉，{title}。今日") == title


@pytest.mark.parametrize(
    "title",
    [
        "Rain delays the match",
        "It's 2.5 times faster, e.g. on 1,299 (or 3, 4) state-of-the-art tasks.",
        "The players' union says \"no\" to $5 fees: 30% won't pay. Why?",
        "Word- and line-level LSTMs in 10:30 tests",
        "新款售价2.5元，1,299股",
        "新款smart hub售价",
        "A股IPO开业，Uber出行5km",
    ],
)
def test_words_that_are_not_copied_are_joined_as_usual(title):
    assert rewritten(title, "Unrelated") == title


@pytest.mark.parametrize(
    ("text", "title"),
    [
        ("Rain fell. The match in Oslo stopped.", "Oslo stops the match after rain"),
        ("We like it. New York is big.", "We like New York"),
        ("We train a GAN on iPhone6 photos.", "iPhone photos train GANs"),
        ("We use Deep Belief Networks (DBN).", "A deep model"),
        ("It works on labels .", "Good on labels."),
        ("heavy rain delays the match", "rain delays the match"),
        ("据悉新桥\n通车", "新桥通车"),
        ("Smart\r\n  Hub开业", "Smart Hub开业"),
    ],
)
def test_case_and_spacing_follow_the_source_where_they_should(text, title):
    assert rewritten(title, text) == title


@pytest.mark.parametrize(
    ("generated", "expected"),
    [
        ("味馆开业了", "味馆“开业”了"),
        ("味馆开业", "味馆“开业”"),
        ("开业了", "“开业”了"),
        ("味馆开", "味馆开"),  # half a pair would be worse than none
        ("市民出行", "市民鱻出行"),
        ("新民出了", "新民出了"),
        ("新龘桥", "新桥"),
    ],
)
def test_unknown_characters_return_without_a_copy_head(generated, expected):
    source = read_source("鱻味馆“开业”了，市民鱻出行", TOKENIZER, 50)
    assert render(TOKENIZER.tokenize(generated), source) == expected


def test_a_model_that_can_copy_may_leave_quotes_out():
    assert rewritten("味馆开业了", "味馆“开业”了") == "味馆开业了"


def test_the_space_in_a_headline_can_be_written():
    title = "新桥今日通车 市民出行"
    assert rewritten(title, "据悉", extend_vocab(TOKENIZER, [("据悉", title)])) == title


@given(st.text("新桥鱻“”aB1.' \n\u2028\x00\u0301", max_size=20), st.data())
def test_any_ids_give_one_clean_line(text, data):
    source = read_source(text, TOKENIZER, 15)
    ids = data.draw(st.lists(st.sampled_from(source.copy_ids) | st.integers(0, len(TOKENS) + 5), max_size=12))
    line = render(ids, source)
    assert line.isprintable() and line == line.strip()
    assert not any(mark in line for mark in TOKENS[:5])


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("新 桥 2 . 5 元", "新桥2.5元"),
        ("20 15", "2015"),
        ("新 iphone 6 售 价", "新iphone6售价"),
        ("新 smart hub 2 . 5", "新smart hub2.5"),
        ("rain delays the match , again", "rain delays the match, again"),
        ("通 车 [SPACE] 市 民", "通车 市民"),
        ("", ""),
    ],
)
def test_join_words_differs_from_gluing_only_between_english_words(words, text):
    assert join_words(words.split()) == text


@pytest.mark.parametrize(
    ("title", "wanted"),
    [
        ("It is a anomaly in an model", "It is an anomaly in a model"),
        ("An hour, a unit, an mrna, a euro, plan a and b", "An hour, a unit, an mrna, a euro, plan a and b"),
        ("As quoted, a error", "As quoted, a error"),
    ],
)
def test_an_article_suits_its_word_unless_both_are_copied(title, wanted):
    assert rewritten(title, "He wrote a error.") == wanted


@pytest.mark.parametrize(
    "title",
    [
        "He won (twice). Fans left.",
        "He won. E-mail came.",
        'He won. "Fans left," we said.',
        'We said "Go on." Fans left.',
    ],
)
def test_sentences_from_different_places_are_cased_and_spaced_as_sentences(title):
    text = 'He won (twice). So, i.e. now. "Fans left," we said. We said "Go on." He won. No. E-mail came. Fans left.'
    assert rewritten(title, text) == title
