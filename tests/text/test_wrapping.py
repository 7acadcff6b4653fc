import textwrap

import pytest

from unimo_sum.text.wrapping import unwrap

ENGLISH = (
    "The ferry to Marrow Bay, out of service since June, will sail again on Monday, said Sen. Ada Holt, who is aged "
    "58. Its long-delayed repairs cost $3.2 million -- almost twice the first estimate -- and the county will pay half."
)
CHINESE = (
    "石桥镇新建的水厂将于下月投产，日供水量达到12000吨，可满足周边八个村的需要。"
    "水厂采用UF200型超滤设备，出水可以直接饮用。镇政府表示，水价在三年内不会上调。"
)


def cut(text, width):
    return "\n".join(text[start : start + width] for start in range(0, len(text), width))


@pytest.mark.parametrize("width", range(30, 100, 3))
def test_english_is_joined_at_any_margin(width):
    wrapped = textwrap.fill(ENGLISH, width)
    assert unwrap(f"Ferry Returns\n\n{wrapped}\n\n{wrapped}") == f"Ferry Returns\n\n{ENGLISH}\n\n{ENGLISH}"


@pytest.mark.parametrize("width", range(16, 41))
def test_chinese_is_joined_wherever_it_was_cut(width):
    paragraph = f"\u3000\u3000{CHINESE}"
    wrapped = cut(paragraph, width)
    assert unwrap(f"水厂投产\n{wrapped}\n{wrapped}") == f"水厂投产\n{paragraph}\n{paragraph}"


def test_the_items_of_a_wrapped_list_keep_their_lines():
    items = ["Findings:", f"1. {ENGLISH}", "2. Fares will not rise", f"- {ENGLISH}"]
    assert unwrap("\n".join(textwrap.fill(item, 60, subsequent_indent="  ") for item in items)) == "\n".join(items)


@pytest.mark.parametrize(
    ("text", "joined"),
    [
        ("The mayor said that he would\nnot resign.", "The mayor said that he would not resign."),
        (
            "The harbor gave us no infor-\nmation on the new time-\ntable plan. That information is late.",
            "The harbor gave us no information on the new timetable plan. That information is late.",
        ),
        ("It was a really well-\nknown boat.", "It was a really well-known boat."),
    ],
)
def test_a_sentence_that_plainly_goes_on(text, joined):
    assert unwrap(text) == joined


@pytest.mark.parametrize(
    "text",
    [
        f"{ENGLISH}\n{ENGLISH}",
        f"水厂投产\n{CHINESE}\n记者 王宁\n{CHINESE}",
        "Ferry returns on Monday after repairs\nCounty will pay for half of the bill\nFares will not rise this year.",
        "Buy these.\napples\npears\nplums",
        "青山隐隐水悠悠，\n小桥流水绕村头。\n晚来风起归舟急，\n一片渔灯照渡口。",
        "Prices rose.\n| the first of the ports | 12 |\n| the second of the ports | 14 |",
    ],
)
def test_other_texts_are_unchanged(text):
    assert unwrap(text) == text


@pytest.mark.parametrize("form", ["> {}\n> {}\n> {}", ">> {}\r\n>> {}\r\n>> {}", "{}\n\n{}\n\n{}"])
def test_quoted_and_double_spaced_lines_are_joined_only_if_they_were_wrapped(form):
    lines = ["The harbor master said that she would", "not close the north pier before the", "storm had passed."]
    assert unwrap(form.format(*lines)) == " ".join(lines)
    whole = form.format("The north pier stays open.", "Boats may leave at dawn.", "Fares stay as they are.")
    assert unwrap(whole) == whole
