import pytest

from unimo_sum.text.folding import banned_pattern, fold


def test_case_width_and_ligatures_do_not_count():
    assert fold("ＧＤＰ增长３．６％ Straße ﬁne") == "gdp增长3.6% strasse fine"


@pytest.mark.parametrize(
    ("word", "text", "found"),
    [
        ("art", "Modern ART sells", True),
        ("art", "A fresh start", False),
        ("caf", "A café opens", False),
        ("Smart Hub", "新款ＳｍａｒｔＨｕｂ上市", True),
        ("震惊", "A股震惊world", True),
        ("c++", "C++x", True),
    ],
)
def test_banned_words(word, text, found):
    assert bool(banned_pattern([word]).search(fold(text))) == found


def test_blank_words_ban_nothing():
    assert banned_pattern(["", " "]) is None
