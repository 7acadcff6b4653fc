"""The value of a number written in digits, Chinese numerals, English words or a mix: 3万5, 两千零八, 1.2 billion."""

import re

DIGITS = dict(zip("零〇一二两兩三四五六七八九", [0, 0, 1, 2, 2, 2, 3, 4, 5, 6, 7, 8, 9], strict=True))
_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
WORDS = {word: value for value, word in enumerate([*_SMALL.split(), "seventeen", "eighteen", "nineteen"])}
WORDS |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
SCALES = {"十": 10, "百": 100, "千": 1e3, "万": 1e4, "萬": 1e4, "亿": 1e8, "億": 1e8, "w": 1e4, "k": 1e3}
SCALES |= {"hundred": 100, "thousand": 1e3, "million": 1e6, "billion": 1e9, "bn": 1e9, "trillion": 1e12}
_AS_DIGITS = str.maketrans({numeral: str(value) for numeral, value in DIGITS.items()} | {"点": ".", "．": ".", ",": ""})
_PART = re.compile(r"\d+(?:\.\d+)?|[a-z]+|[十百千万萬亿億]")


def parse_number(text: str) -> tuple[float, float]:
    """The value, and the worth of its last written place: (12000, 1000) for 1.2万."""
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
    return sum(terms), step
