import random

import pytest

from unimo_sum.text.numbers import number_tail, parse_number
from unimo_sum.text.stated_numbers import StatedNumbers


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("两千零八", 2008),
        ("二〇一四", 2014),
        ("十五", 15),
        ("一百一十", 110),
        ("三万五", 35_000),
        ("一百二十万", 1_200_000),
        ("1亿2000万", 120_000_000),
        ("1.5万亿", 1.5e12),
        ("三点五", 3.5),
        ("twenty-five thousand", 25_000),
    ],
)
def test_number_values(text, value):
    assert parse_number(text)[0] == value


@pytest.mark.parametrize(
    ("source", "begun", "wrong"),
    [
        (
            "22岁女子",
            ["2", "22", "22岁", "二十", "二十二岁", "一", "三"],
            ["3", "23", "220", "2人", "2.", "22人", "四十"],
        ),
        ("8月，8岁男孩", ["8", "8个", "8岁"], ["8人", "8个人", "80", "8万"]),
        ("共12,800人", ["1", "1,", "12,8", "1.", "1.3", "1.3万", "近1万3"], ["14", "1.4", "1.3万元", "1.3亿"]),
        ("增长30%", ["3", "三成", "百分之三"], ["4", "3倍", "百分之四", "四成。"]),
        ("2008年", ["0", "08", "08年", "200"], ["2009", "09年"]),
        ("It cost $2 million.", ["$2", "two ", "$2 mil", "ten"], ["$3", "three ", "$2 for", "$2 billion "]),
    ],
)
def test_a_text_is_stopped_once_a_number_cannot_become_a_stated_one(source, begun, wrong):
    stated = StatedNumbers(source)
    assert [text for text in begun + wrong if stated.may_have_numbers(text)] == begun


def test_a_digit_in_a_term_is_no_quantity():
    assert StatedNumbers("It maps pictures to words.").has_numbers("A seq2seq model of 3D scenes")
    assert not StatedNumbers("It maps pictures to words.").has_numbers("A model of 3 days")


NUMBERS = """
    2 3 08 20 22 25 30 3.5 1,200 1200 1.2万 12345 3万 3万5 35000 30多万 32万 1亿2000万 2个亿 2008 一 两 三 十 百 二十
    二十五 三万五 一万零五百 10500 三点五 千万 百分之三十 三分之一 two twenty-five ten $2m 2_million 3k 十几 二十几万
"""
BEFORE = ["", "", "", "近", "超", "数", "第", "about ", "iPhone"]
AFTER = "， 人 多人 个 个月 岁 成 % 年 年轻 千米 个百分点 分钟 别 天 小时 元 人民币 ._ _days_ m_ _years_old_ t_"


def phrases(own, count):
    parts = [own.choice(BEFORE) + own.choice(NUMBERS.split()) + own.choice(AFTER.split()) for _ in range(count)]
    return "的消息已经得到证实".join(parts).replace("_", " ")


def test_every_beginning_of_a_right_text_may_go_on():
    own, right = random.Random(0), 0
    for _ in range(300):
        stated = StatedNumbers(phrases(own, 4))
        for text in filter(stated.has_numbers, (phrases(own, 1) for _ in range(40))):
            right += 1
            stopped = [text[:end] for end in range(len(text) + 1) if not stated.may_have_numbers(text[:end])]
            assert not stopped, (text, stated.source)
    assert right > 1000


def test_the_tail_is_stopped_where_the_whole_text_is():
    own = random.Random(1)
    for _ in range(300):
        stated, text = StatedNumbers(phrases(own, 12)), phrases(own, 3)
        for end in range(1, len(text) + 1):
            may_go_on = stated.may_have_numbers(text[:end])
            assert stated.may_have_numbers(number_tail(text[:end])) == may_go_on, (text[:end], stated.source)
            if not may_go_on:
                break
    assert number_tail("3人获救的消息已经得到证实") == ""
