"""The grammar of numbers: digits, Chinese numerals, English words or a mix (3万5, 1.2 billion), each with its unit."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from unimo_sum.text.folding import fold
from unimo_sum.text.scripts import has_latin

DIGITS = dict(zip("零〇一二两兩三四五六七八九", [0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9], strict=True))
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: value for value, word in enumerate([*_SMALL.split(), "seventeen", "eighteen", "nineteen"])}
WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
SCALES = {"十": 10, "百": 100, "千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8, "w": 1e4, "k": 1e3, "m": 1e6}
SCALES |= {"hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9, "b": 1e9, "trillion": 1e12}
HAN_SCALES = "十百千万萬亿億"

# The spellings in a group may stand for each other, and the first names it. A spelling may be in several groups.
_MEASURES = """
    %/％/\\%/个百分点/百分点/成/percent/per_cent 倍 折 度/℃/°/摄氏度 级 岁/周岁/歲/year-old/years_old/year/years
    元/块/元人民币/人民币/¥/￥/yuan 美元/美金/$/dollars/dollar 欧元/€/euros 英镑/£ 港元/港币 日元 韩元 澳元 台币 卢布
    年代 年/年度/周年/载/个年头/years/year/year-old 季度/季/个季度 月/个月/月份/months/month 周/星期/个星期/weeks/week
    天/日/个交易日/个工作日/days/day 号/日 小时/个小时/钟头/个钟头/小時/hours/hour 点/时/个点
    分钟/分/分鐘/minutes/minute 秒/seconds 公里/千米/km 米 厘米/公分/cm 毫米/mm 英寸/寸 英里/miles/mile 海里
    平方米/平米/平方/平/㎡ 平方公里 立方米 亩 公顷 吨 公斤/千克/kg 斤 克 毫克 克拉 磅 升 毫升 千瓦 字
"""
_COUNTERS = """
    个/個 人/名/位/人次/死/伤/男/女/口/例/户/people 件/起/宗/例/桩/项/条/笔/则
    次/场/起/轮/度/回/趟/遍/届/期/批/班/架次/人次 家/所/间/户/座/处 处/座/栋/幢/套/间/宗/块 辆/台/部/架/艘/列
    款/种/类/项/部/只/支 只/头/条/匹/尾 张/份/本/篇/封/幅/页/部/册 瓶/罐/桶/杯 箱/盒/包/袋/件 颗/粒/枚/块/片 棵/株
    根/支/把/条 层/楼 股 票 集 首 刀 枪 球 餐/顿
"""
COUNTED = frozenset(group.split("/")[0] for group in _COUNTERS.split())
UNITS: dict[str, tuple[str, ...]] = {}  # the groups of each spelling
for _group in (_MEASURES + _COUNTERS).split():
    for _name in _group.replace("_", " ").split("/"):
        UNITS[_name] = (*UNITS.get(_name, ()), _group.split("/")[0])

# Words that only start like a unit, and words that only start like a quantity.
_NOT_UNITS = """
    台湾 天气 天然 天价 年轻 日本 日均 成功 成为 成本 成立 成交 成员 成都 时代 时间 时尚 平台 平均 平安 平板 升级
    部分 部门 部委 股价 股市 股民 股东 股份 股权 股票 级市场 分之 分别 分析 分红 分手 分公司 家庭 家长 家属 家电
    起诉 起步 起拍 起售 项目 条件 处理 处罚 回应 回购 回归 回收 首次 首发 首付 本科 本土 包装 包养 支持 支付 支出
    批发 期货 期间 票房 楼市 楼盘 列入 封顶 度假 所有 周边
"""
_IDIOMS = """
    千万别 千万不 千万要 千万莫 千万记 千万小心 千万注意 十一黄金周 十一长假 十一假期 十一期间 百分百 三十而立 四处
    两回事 两头 两口子 三口之家 一年一度 一天天 一成不变 一日游 一日三餐 三天两头 一元化 二次元 二把手 八字 四季
    九死一生 百年好合 万人空巷 万人迷 千家万户 千篇一律 三番五次 三令五申 一天到晚 一年四季 十万火急 五台山
"""
NOT_UNITS, IDIOMS = _NOT_UNITS.split(), _IDIOMS.split()


def _any_of(words: Iterable[str]) -> str:
    """A pattern for the longest of the words that stands there. A Latin one must end where the text's word does."""
    longest_first = sorted(words, key=len, reverse=True)
    return "|".join(f"{re.escape(word)}(?![a-z])" if has_latin(word) else re.escape(word) for word in longest_first)


_NUMERAL = "".join(DIGITS)
_WORD = _any_of(WORDS)
_LONG_SCALE = "hundred|thousand|million|billion|trillion|bn"
_ENGLISH_SCALE = rf"(?:[ -]?(?:{_LONG_SCALE})|[kw]|(?(currency)[mb]|(?!)))(?![a-z])"
_NO_UNIT_YET = "(?!千[米克瓦]|百分点)"
_QUANTITY = re.compile(
    rf"(?=[\d{_NUMERAL}{HAN_SCALES}$€£¥￥zotfsen])(?:{_any_of(IDIOMS)}|"
    rf"(?:(?P<parts>[{_NUMERAL}十百千万])分之|(?P<currency>[$€£¥￥]) ?)?(?P<number>"
    r"10[⁰¹²³⁴-⁹]{1,2}"
    r"|(?:\d{1,3}(?:,\d{3}){1,9}(?!\d)|\d{1,30})(?:[.．](?!(?:19|20)\d\d年)\d{1,30})?"  # 1.2015年 opens an item
    rf"(?:(?:[多余]|个(?=亿))?{_NO_UNIT_YET}[百千万萬亿億]{{1,3}}"
    rf"(?:\d{{1,4}}(?:[百千万萬]{{1,2}}|(?![\d.]))){{0,3}}|(?:{_ENGLISH_SCALE}){{1,2}})?"
    rf"|[{_NUMERAL}{HAN_SCALES}](?:{_NO_UNIT_YET}[{_NUMERAL}{HAN_SCALES}]|点(?=[{_NUMERAL}](?!十))"
    r"|(?:[多余]|(?<=十)几)(?=[万亿])|个(?=亿)){0,24}"
    rf"|(?<![a-z])(?:{_WORD})(?:(?<=ty)[ -](?:{_WORD}))?(?:{_ENGLISH_SCALE}){{0,2}}"
    rf")(?P<more>[多余]|(?<=十)几)?(?:[ -]?(?!{_any_of(NOT_UNITS)})(?P<unit>{_any_of(UNITS)}))?)",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"(?:(?P<over>[超逾破过上]|(?:over|more than|at least) )"
    r"|(?P<under>近|不到|不足|(?:nearly|almost|under|than|up to) )"
    r"|(?P<about>[约~]|(?:about|around|roughly|some|approximately) )"
    r"|(?P<several>[数几]))$",
    re.IGNORECASE,
)
_AS_DIGITS = str.maketrans({numeral: str(value) for numeral, value in DIGITS.items()} | {"点": ".", "．": ".", ",": ""})
_RAISED = frozenset("⁰¹²³⁴⁵⁶⁷⁸⁹")
_PART = re.compile(rf"\d+(?:\.\d+)?|[a-z]+|[{HAN_SCALES}]")
# How 十五万, 三万五, 三点五 and 千亿 start.
_COUNTING = re.compile(f"十.|[{_NUMERAL}]+[点{HAN_SCALES}]|[百千][万萬]|[百千万萬][亿億]")
_TWO_DIGITS = re.compile(f"[{_NUMERAL}]{{2}}")  # 两三年 and 七八百 are guesses, and 五一 is a name
_ONE_OF_THEM = re.compile("[第唯之统同这那每又另上下新的前后周逐任哪某]")  # before 一, which then counts nothing
_IN_A_TERM = re.compile("(?<=[a-z])2[a-z]{3}|[123]d(?![a-z])", re.IGNORECASE)  # seq2seq, 3D
_VAGUE_UNITS = frozenset("度分点时块级号平升克折字")  # after a lone 一, 十 or 百: 一度, 十分, 一点, 百度

# A digit, a numeral or an English number word: every quantity has one.
NUMERAL = re.compile(rf"[\d{_NUMERAL}{HAN_SCALES}]")
NUMBER_MARK = re.compile(rf"{NUMERAL.pattern}|(?<![a-z])(?:{'|'.join(WORDS)})|{_LONG_SCALE}", re.IGNORECASE)
# How far from such a mark the text can change a quantity: 3多平方公里, seventeen years old.
HAN_REACH, LATIN_REACH = 6, 22


class Number(NamedTuple):
    value: float
    step: float  # the worth of the last written place, to which a fuller figure may have been rounded


class Quantity(NamedTuple):
    start: int
    end: int
    number: str  # as written
    number_end: int
    value: float
    step: float
    unit: str  # as written, in lower case; "%" for any share; "" for none
    hedge: str  # "odd" (30多人), "over" (超3万), "under" (近3万), "about", "several" (数十万, 千万) or ""
    is_claim: bool  # numerals also spell articles, names and idioms: 一个, 三星, 万一, "one of"


@lru_cache(4096)
def parse_number(text: str) -> Number:
    """The value and the last written place: 12000 and 1000 for 1.2万."""
    if text[-1:] in _RAISED:  # 10⁵
        return Number(10.0 ** int(fold(text[2:])), 1)
    terms: list[float] = []  # to be added up: 3万5千 is [30000, 5000]
    step = scale = 1.0
    parts = _PART.findall(text.lower().translate(_AS_DIGITS))
    for index, part in enumerate(parts):
        if part in SCALES:
            scale, scaled = SCALES[part], 0.0
            while terms and terms[-1] < scale * (1 if scaled else 1e9):
                scaled += terms.pop()
                if scale < 1e3 or part == "千":
                    break
            terms.append((scaled or 1) * scale)
            step = step * scale if scaled else scale
        elif part in WORDS or part[0].isdigit():
            step = 10.0 ** -len(part.partition(".")[2])
            if len(part) == 1 and 0 < index == len(parts) - 1:  # 三万五 is 35000, and 三万零五 is 30005
                step = scale / 10
                terms.append(float(part) * step)
            else:
                terms.append(WORDS[part] if part in WORDS else float(part))
    return Number(sum(terms), step)


def find_quantities(text: str) -> Iterator[Quantity]:
    """The text's numbers in order, those that claim nothing included."""
    for match in _QUANTITY.finditer(text):
        if not (number := match["number"]):  # an idiom
            continue
        start, (value, step) = match.start(), parse_number(number)
        unit = (match["currency"] or match["unit"] or "").lower()
        # IGNORECASE lets through look-alikes that are in no table, such as the Kelvin sign. iPhone6 has no unit.
        if unit not in UNITS or (number[0].isdigit() and has_latin(text[start - 1 : start])):
            unit = ""
        if step == 10:  # 二十 is as exact as 20
            step = 1
        if match["parts"] or unit == "成":  # 百分之三, 三分之一, 三成
            parts = parse_number(match["parts"] or "十").value or 1
            value, step, unit = 100 * value / parts, min(100 * step / parts, 10), "%"
        if match["more"] or any(more in number for more in "多余几"):
            hedge = "odd"
        elif found := _HEDGE.search(text, max(start - 14, 0), start):
            hedge = found.lastgroup or ""
        else:
            hedge = ""
        if number[0] != "十" and not number.strip(HAN_SCALES) and hedge != "under":
            hedge = "several"  # 百人, 上千, 千万
        is_claim = _is_claim(number, unit, text[start - 1 : start], bool(match["more"] or hedge == "under"))
        is_claim = is_claim and not _IN_A_TERM.match(text, start)
        yield Quantity(start, match.end(), number, match.end("number"), value, step, unit, hedge, is_claim)


def _is_claim(number: str, unit: str, before: str, is_hedged: bool) -> bool:
    if number[0].isdigit() or unit == "%":
        return True
    if number.isascii():
        return number.lower() not in ("zero", "one") or (bool(unit) and unit not in ("day", "people"))
    if _TWO_DIGITS.match(number) and (len(number) == 2 or number[2] in HAN_SCALES):
        return False
    if not unit:
        return bool(_COUNTING.match(number))
    if number in ("一", "零"):
        is_article = COUNTED.issuperset(UNITS[unit]) and unit not in ("人", "死", "伤")
        return not (is_article or unit in _VAGUE_UNITS or _ONE_OF_THEM.match(before))
    return number not in HAN_SCALES or unit not in _VAGUE_UNITS or is_hedged


def number_tail(text: str, new_chars: int = 1) -> str:
    """The end of a growing text that holds every quantity on which its last `new_chars` bear; "" if there is none.

    It starts early enough for those quantities to read as they do in the whole text.
    """
    cut = len(text) - new_chars
    mark = NUMBER_MARK.search(text, _reach_back(text, cut))
    if not mark:
        return ""
    while mark:
        cut = _reach_back(text, mark.start())
        while cut and has_latin(text[cut - 1]):  # or "often" would be read as "ten"
            cut -= 1
        mark = NUMBER_MARK.search(text, cut, mark.start())
    return text[cut:]


def _reach_back(text: str, place: int) -> int:
    near = max(place - HAN_REACH, 0)
    return max(place - LATIN_REACH, 0) if has_latin(text, near, place) else near
