import pytest

from unimo_sum.text.visible import visible


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J新桥\x07", r"\x1b[2J新桥\x07"),
        ("report\u202efdp.exe", r"report\u202efdp.exe"),
        ("up 9%\rdown", r"up 9%\rdown"),
        ("\x9b31m\udcff", r"\x9b31m\udcff"),
    ],
)
def test_what_a_display_would_obey_is_escaped(text, shown):
    assert visible(text) == shown


def test_layout_and_spelling_stay():
    text = "新桥\t通车\r\n👩\u200d🔬 café\u200f\u3000\\x1b\n"
    assert visible(text) == text
