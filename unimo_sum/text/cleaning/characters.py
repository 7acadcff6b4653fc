"""Characters that stand for others: entities, and the look-alikes that a PDF's fonts leave in its text."""

import html
import re
import unicodedata
from html.entities import html5

from unimo_sum.text.scripts import CJK

# Unlike a browser, this wants the semicolon, so that `?a=1&copy=2` and `AT&T` stay.
ENTITY = re.compile(r"&(?:#[0-9]{1,7};|#[xX][0-9A-Fa-f]{1,6};|([A-Za-z][A-Za-z0-9]{1,31};))")
PADDED_CHINESE = re.compile(f"(?<=[{CJK}])\xa0+(?=[{CJK}])")

KANGXI_RADICALS = range(0x2F00, 0x2FD6)
LIGATURES = range(0xFB00, 0xFB07)
# Unicode gives these radicals no ordinary form or, for the last two, one that simplified Chinese does not use.
OTHER_RADICALS = str.maketrans(
    "⺎⺟⺠⻁⻄⻅⻆⻉⻋⻑⻒⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲⻳⼾⾭",
    "兀母民虎西见角贝车長镸长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀龟户青",
)
UNSEEN = str.maketrans({"\xad": "", "\u200b": ""})  # places where a line may break
ORDINARY = {code: unicodedata.normalize("NFKC", chr(code)) for code in (*KANGXI_RADICALS, *LIGATURES)}
NO_BREAK_IN_LATIN = re.compile("(?<=[!-~])\xa0(?=[!-~])")
LOOK_ALIKES = "\xa0\xad\u0300-\u036f\u200b\u2e80-\u2fd5\uf900-\ufb06"
LOOK_ALIKE = re.compile(f"[{LOOK_ALIKES}]")


def ordinary_characters(text: str) -> str:
    """The text with `人` for the radical that looks the same, `fi` for its ligature, and `é` as one character."""
    if not LOOK_ALIKE.search(text):
        return text
    text = unicodedata.normalize("NFC", NO_BREAK_IN_LATIN.sub(" ", text))
    return text.translate(OTHER_RADICALS).translate(UNSEEN).translate(ORDINARY)


def without_entities(text: str) -> str:
    def character(entity: re.Match[str]) -> str:
        return entity[0] if entity[1] and entity[1] not in html5 else html.unescape(entity[0])

    plain = ENTITY.sub(character, text)
    return text if plain == text else "\n".join(map(plain_spaces, plain.split("\n"))).strip()


def plain_spaces(line: str) -> str:
    """The line without no-break spaces. Inside a Chinese sentence they are padding; in a title they part clauses."""
    return (PADDED_CHINESE.sub("", line) if "。" in line else line).replace("\xa0", " ")
