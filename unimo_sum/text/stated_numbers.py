"""Whether a source states a quantity: by value and unit, however either is spelt."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from unimo_sum.text.numbers import (
    COUNTED,
    HAN_SCALES,
    IDIOMS,
    LATIN_REACH,
    NOT_UNITS,
    SCALES,
    UNITS,
    WORDS,
    Quantity,
    find_quantities,
    parse_number,
)
from unimo_sum.text.scripts import has_han, has_latin

ROUGH_MARGIN = 0.2  # how far 近3万 or "about 30" may be from the source's figure
ROUNDING_MARGIN = 0.1  # 1.2万 may stand for 12345, but 1万 not for 14000
EXACTLY = 1e-14  # every digit of a telephone number counts

# A stated value is filed under the groups of its unit, and under these.
ANYTHING = "anything"  # every value, for a claim that has no unit
NO_UNIT = "no unit"  # 罚款5000。
THINGS = "things"  # counted with 个 or with no measure word, so that any will do: 3个, 三城

_PEOPLE = re.compile(
    r"\w{0,5}?[人孩男女员生者工民友童师客警兵徒犯贼匪婴妇汉哥姐弟妹兄母父妻夫儿娃翁叟手主官长迷丝众户胞]|司机|小伙|粉"
)
_PRICE = re.compile("[薪价款资费罚付花赔金卖售赚入值奖捐缴亏]")
_ENDS_A_NUMBER = re.compile("[的到至和或以左之就也都是]")
_RANGE = re.compile(r" ?(?:[-–—~～至到、/和或]|to|and|or) ?")
_LAST_SCALE = re.compile("[a-z]+$|.$")
_CONVERSIONS = [  # one of the first unit is so many of the second
    ("年", 12, "个月"),
    ("周", 7, "天"),
    ("天", 24, "小时"),
    ("小时", 60, "分钟"),
    ("公里", 1000, "米"),
    ("吨", 1000, "公斤"),
    ("公斤", 2, "斤"),
    ("倍", 100, "%"),
    ("折", 10, "%"),
]
_IMPLYING_WORDS = {  # they state a quantity with no numeral
    (1, "倍"): "翻倍|翻番",
    (1, "年"): "全年|a year",
    (1, "月"): "单月|a month",
    (1, "周"): "当周|单周|a week",
    (1, "天"): "当天|单日",
    (1, "小时"): "an hour",
    (2, ""): "both|pair|couple|twice|twin|double",
    (2, "个"): "双",
    (2, "人"): "俩|夫妻|夫妇|情侣|母子|母女|父子|父女|姐弟|兄妹|一男一女",
    (6, "个月"): "半年",
    (10, "年"): "decade",
    (12, ""): "dozen",
    (30, "分钟"): "半小时|半个小时",
    (50, "%"): "一半|半数|过半|减半|half",
    (100, "年"): "century",
}
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth"
_IMPLIED = {word: quantity for quantity, words in _IMPLYING_WORDS.items() for word in words.split("|")}
_IMPLIED |= {word: (value, "") for value, word in enumerate(_ORDINALS.split(), 1)}
_IMPLIED |= {f"a {word}": (int(SCALES[word]), "") for word in ("hundred", "thousand", "million", "billion")}
_IMPLYING = re.compile("|".join(_IMPLIED))

_ENDINGS = defaultdict(list)  # of each beginning of a word that changes how the number before or in it is read
for _word in (*UNITS, *NOT_UNITS, *IDIOMS):
    for _size in range(1, len(_word)):
        _ENDINGS[_word[:_size]].append(_word[_size:])
_WITHIN_A_NUMBER = frozenset(".．,点多余几个")
_BEGUN_GROUP = re.compile(r"\d{1,3}(?:,\d{3})*,\d{1,2}$")  # 1,2 on its way to 1,200
_SETTLED = re.compile(f".*?[万萬亿億]|.*?[{HAN_SCALES}](?=零)|.*")  # the places of a number that no later one changes


class StatedNumbers:
    """The quantities of one source, which is read when first asked about."""

    def __init__(self, source: str) -> None:
        self.source = source
        self._verdicts: dict[str, bool] = {}  # a search asks about the same few endings again and again

    def has_numbers(self, text: str) -> bool:
        """Whether the source states every quantity of a finished text."""
        return all(self.states(each) and not self._lost_its_sign(each, text) for each in find_quantities(text))

    def _lost_its_sign(self, claim: Quantity, text: str) -> bool:
        """Whether the text ends on a bare number that the source has only as a percentage."""
        if claim.unit or claim.end < len(text):
            return False
        return {fact.unit for fact in self._quantities if fact.value == claim.value} == {"%"}

    def may_have_numbers(self, text: str) -> bool:
        """False if a text that is still being written has a quantity that is wrong whatever follows."""
        verdict = self._verdicts.get(text)
        if verdict is None:
            verdict = all(self.states(each) or self._may_be_mended(each, text) for each in find_quantities(text))
            if not verdict and (begun := _BEGUN_GROUP.search(text)):
                verdict = self.may_have_numbers(text[: begun.start()] + begun[0].replace(",", ""))
            self._verdicts[text] = verdict
        return verdict

    def states(self, claim: Quantity) -> bool:
        if not claim.is_claim:
            return True
        if claim.unit == "年" and not self._years.isdisjoint(_year_spellings(claim)):
            return True
        groups = UNITS.get(claim.unit, (ANYTHING,))
        if claim.unit and groups != ("%",):
            groups += (NO_UNIT,)
        if not COUNTED.isdisjoint(groups) and "人" not in groups[:1]:
            groups += (THINGS,)
        return self._has_between(groups, *_range_meant(claim))

    @cached_property
    def _quantities(self) -> list[Quantity]:
        return list(find_quantities(self.source))

    @cached_property
    def _values(self) -> dict[str, list[float]]:
        """The stated values in order, under each group of units."""
        values = defaultdict(list)
        for value, groups in _facts(self._quantities, self.source):
            for group in (*groups, ANYTHING):
                values[group].append(value)
        return {group: sorted(own) for group, own in values.items()}

    @cached_property
    def _years(self) -> set[str]:
        """Each year that the source may name, as its last two digits if it has four, and the other way round."""
        values = [int(value) for value in self._values.get("年", ()) if value % 1 == 0]
        short = {str(value)[2:] for value in values if _is_year(value)}
        return short | {f"{century}{value:02}" for value in values if value < 100 for century in (19, 20)}

    @cached_property
    def _beginnings(self) -> set[str]:
        """Of the numbers as the source writes them, and of its years."""
        numbers = self._years.union(fact.number for fact in self._quantities)
        return {number[:size] for number in numbers for size in range(1, len(number) + 1)}

    def _has_between(self, groups: Iterable[str], low: float, high: float) -> bool:
        """Whether a value from `low` up to, but not including, `high` is stated."""
        for group in groups:
            values = self._values.get(group, ())
            at = bisect_left(values, low * (1 - EXACTLY))
            if at < len(values) and values[at] < max(high * (1 - EXACTLY), low * (1 + EXACTLY)):
                return True
        return False

    def _may_be_mended(self, claim: Quantity, text: str) -> bool:
        """Whether what follows the text could still make this quantity a stated one, or none at all."""
        if len(text) - claim.number_end > LATIN_REACH:
            return False
        rest = text[claim.number_end :].lower()
        if not rest and claim.number in self._beginnings:
            return True
        next_words = (*SCALES, *WORDS) if claim.number.endswith("ty") else SCALES
        is_open = rest in _WITHIN_A_NUMBER or any(word.startswith(rest.lstrip(" -")) for word in next_words)
        if is_open and self._may_grow(claim, takes_digits=rest in ("", ",") and "." not in claim.number):
            return True
        # 8个 may become 8个月, 8天 8天气, and "ten" "tent".
        endings = ["x"] if has_latin(text[-1]) else []
        for start in range(claim.start, min(claim.end + 3, len(text))):
            endings += _ENDINGS.get(text[start:].lower(), ())
        return any(
            all(self.states(each) for each in find_quantities(text + ending) if each.start == claim.start)
            for ending in endings
        )

    def _may_grow(self, claim: Quantity, takes_digits: bool) -> bool:
        """Whether more digits or a scale could make the number a stated one."""
        settled = _SETTLED.findall(claim.number)[0]
        value, step = parse_number(settled)
        low, high = max(value - step / 2, value / (1 + ROUNDING_MARGIN)), value + _last_place(value, step)
        if claim.hedge == "several":
            high *= 10
        elif claim.hedge:
            low, high = value * (1 - ROUGH_MARGIN), high * (1 + ROUGH_MARGIN)
        in_myriads = not claim.number[0].isdigit() and any(scale in claim.number for scale in HAN_SCALES)
        powers = (0, 4, 8, 12) if in_myriads else (0, *range(2, 19))
        if any(self._has_between([ANYTHING], low * 10**power, high * 10**power) for power in powers):
            return True
        # No scale is ten, but for 成: such a number must be written out, and is not rounded.
        least = low * 10 if claim.hedge else value * 10 - 0.5
        in_full = takes_digits and not in_myriads and self._has_between([ANYTHING], least, high * 10)
        return in_full or self._has_between(["%"], low * 10, high * 10)


def _is_year(value: float) -> bool:
    return 1900 < value < 2100


def _year_spellings(claim: Quantity) -> list[str]:
    """Its digits, if it may be a year: 08年 is, and 8年 is not."""
    return [f"{claim.value:02.0f}"] if len(claim.number) in (2, 4) and claim.step == 1 else []


def _last_place(value: float, step: float) -> float:
    """The worth of the last digit that is not zero: 100 for 300."""
    while value >= 10 * step and round(value / step) % 10 == 0:
        step *= 10
    return step


def _range_meant(claim: Quantity) -> tuple[float, float]:
    """The least figure that the claim may stand for, and the least above it that it may not."""
    value, step = claim.value, claim.step
    low = max(value - step / 2, value / (1 + ROUNDING_MARGIN))
    high = max(min(value + step, value / (1 - ROUNDING_MARGIN)), 1e-9)  # rounded, or cut short
    if not claim.hedge or (_is_year(value) and claim.unit == "年"):
        return low, high
    if claim.hedge == "several":
        return low, 10 * value
    if claim.hedge == "odd":
        return value, value + _last_place(value, step)
    if claim.hedge == "over":
        return value, value + max(_last_place(value, step), ROUGH_MARGIN * value)
    return value * (1 - ROUGH_MARGIN), high if claim.hedge == "under" else max(high, value * (1 + ROUGH_MARGIN))


def _facts(quantities: list[Quantity], source: str) -> Iterator[tuple[float, Iterable[str]]]:
    """Each value that the source states or implies, with the groups of units that it may be given in."""
    for fact in quantities:
        yield fact.value, _groups_of(fact, source)
        for larger, times, smaller in _CONVERSIONS:
            if fact.unit == larger and not _is_year(fact.value):
                yield fact.value * times, UNITS[smaller]
            elif fact.unit == smaller and fact.value >= times:
                yield fact.value / times, UNITS[larger]
    for first, second in pairwise(quantities):  # 3至5万元 states 3万元, and 3万至5万 may be written 3至5万
        if _RANGE.fullmatch(source, first.end, second.start):
            scale = SCALES.get(_LAST_SCALE.findall(second.number.lower())[0], 1)
            yield first.value, UNITS.get(first.unit or second.unit, ())
            yield first.value * scale if first.value < scale else first.value / scale, _groups_of(second, source)
    for word in _IMPLYING.findall(source.lower()):
        value, unit = _IMPLIED[word]
        yield value, UNITS.get(unit, [NO_UNIT])


def _groups_of(fact: Quantity, source: str) -> list[str]:
    groups = list(UNITS.get(fact.unit, ()))
    if not COUNTED.isdisjoint(groups):
        groups.append("个")
    if fact.unit in ("起", "间") and (fact.value >= 1e4 or source.endswith("月", 0, fact.start)):  # "from", "between"
        groups.append(NO_UNIT)
    if fact.unit not in ("", "个", "個"):
        return groups
    groups.append(THINGS)
    if _PEOPLE.match(source, fact.end):
        groups.append("人")
    if not fact.unit and fact.is_claim and not has_latin(source[fact.start - 1 : fact.start]):
        following = source[fact.end : fact.end + 1]
        counts_a_noun = has_han(following) and not _ENDS_A_NUMBER.match(following)
        if not counts_a_noun or fact.value >= 1e4 or _PRICE.search(source, max(fact.start - 4, 0), fact.start):
            groups.append(NO_UNIT)
        if _is_year(fact.value):
            groups.append("年")
    return groups
