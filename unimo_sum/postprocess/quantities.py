"""Find the numbers in a text, each with its unit."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from unimo_sum.postprocess.numerals import DIGITS, WORDS, parse_number

# Each group's spellings mean one unit, named by the first.
_UNIT_GROUPS = """
    %/％/个百分点/百分点/成/percent/per_cent 倍 折 度/℃ 级 岁/周岁
    元/块/元人民币/人民币/¥/￥/yuan 美元/美金/$/dollars/dollar 欧元/€/euros 英镑/£ 港元/港币 日元
    年代 年/年度/周年/载/years/year 季度/季 月/个月/月份/months/month 周/星期/个星期/weeks/week
    天/日/号/days/day 小时/个小时/时/点/hours/hour 分钟/分/minutes/minute 秒/seconds
    公里/千米/km 米 厘米/公分/cm 毫米/mm 英寸/寸 平方米/平米/平/㎡ 平方公里 亩 吨 公斤/千克/kg 斤 克 升
    个 人/名/位/人次/people
    件/家/只/条/起/项/次/场/所/座/辆/台/部/款/种/类/套/户/宗/例/张/架/艘/份/批/笔/股/层/届/轮/期
"""
UNITS = {name.replace("_", " "): group.split("/")[0] for group in _UNIT_GROUPS.split() for name in group.split("/")}

_NOT_UNITS = "台湾|天气|年轻|日本|成功|成为|时代|平台|升级|部分|股价|股市|级市场"  # words that only start like one
_NOT_NUMBERS = "千万(?:[别不要莫]|记|小心|注意)"  # "by all means"
_NUMERAL = "".join(DIGITS)
_SCALE = "十百千万萬亿億"
_ARABIC = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:[.．]\d+)?"
_WORD = "|".join(sorted(WORDS, key=len, reverse=True))
_ENGLISH_SCALE = r"(?:[ -]?(?:hundred|thousand|million|billion|trillion|bn)|[kw])(?![a-z])"
_UNIT = "|".join(
    re.escape(name) + "(?![a-z])" * name[-1].isalpha() * name.isascii() for name in sorted(UNITS, key=len)[::-1]
)
_QUANTITY = re.compile(
    rf"(?=[\d{_NUMERAL}{_SCALE}$€£¥￥zotfsen])(?:(?P<parts>[{_NUMERAL}十百千万]{{1,4}})分之|(?P<currency>[$€£¥￥]))?(?P<number>"
    rf"{_ARABIC}(?:[多余]?(?!千[米克])[{_SCALE}]+(?:\d{{1,4}}(?:[{_SCALE}]+|(?![\d.])))*|(?:{_ENGLISH_SCALE})+)?"
    rf"|(?!{_NOT_NUMBERS})[{_NUMERAL}{_SCALE}](?:(?!千[米克])[{_NUMERAL}{_SCALE}]|点(?=[{_NUMERAL}](?!十))|[多余](?=[万亿]))*"
    rf"|(?<![a-z])(?:{_WORD})(?:(?<=ty)[ -](?:{_WORD}))?(?![a-z])(?:{_ENGLISH_SCALE})*"
    rf")(?P<more>[多余])?(?:[ -]?(?!{_NOT_UNITS})(?P<unit>{_UNIT}))?",
    re.IGNORECASE,
)
_ROUGHLY = re.compile(
    r"(?:[近约超逾破过]|超过|不到|不足|(?:about|around|nearly|almost|over|under|than) |~)$", re.IGNORECASE
)
_MAGNITUDE = re.compile("(?:[百千][万萬]|[百千万萬][亿億])[亿億]?")
_RANGE_OF_PERCENT = re.compile(rf" ?(?:[-–~～至到]|to) ?{_ARABIC} ?[%％]")


class Quantity(NamedTuple):
    start: int
    end: int
    number: str  # as written
    value: float
    step: float  # the worth of the last written place, to which a fuller figure may have been rounded
    unit: str | None
    rough: bool  # 近3万, 30多人, about 30
    magnitude: bool  # 千万, 数十万, 上百: up to ten times the value


def find_quantities(text: str) -> Iterator[Quantity]:
    for match in _QUANTITY.finditer(text):
        number, written_unit = match["number"], match["unit"]
        value, step = parse_number(number)
        # IGNORECASE lets through a few look-alikes, such as the Kelvin sign, that are in no table.
        unit = UNITS.get((match["currency"] or written_unit or "").lower())
        parts, _ = parse_number(match["parts"] or ("十" if written_unit == "成" else ""))  # 百分之三, 三分之一, 三成
        if parts:
            value, step, unit = 100 * value / parts, 100 * step / parts, "%"
        elif unit is None and _RANGE_OF_PERCENT.match(text, match.end()):
            unit = "%"
        before = text[max(match.start() - 8, 0) : match.start()]
        rough = bool(match["more"] or "多" in number or "余" in number or _ROUGHLY.search(before))
        several = before.endswith(("数", "几", "上")) and not number.strip(_SCALE)
        magnitude = several or bool(_MAGNITUDE.fullmatch(number))
        yield Quantity(match.start(), match.end(), number, value, step, unit, rough, magnitude)
