"""An export beside its checkpoint, on the same texts."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import median_high

from unimo_sum.data.articles import Text, articles_of
from unimo_sum.metrics.rouge import rouge
from unimo_sum.metrics.units import choose_unit, split_units
from unimo_sum.summary import Summary
from unimo_sum.text.codec import Codec

Summarize = Callable[..., list[Summary]]  # as `Summarizer.summarize`
SCORE_TOLERANCE = 0.01  # fp32 rounding moves a score a hundred times less
# Model-written articles about invented places, for when the user gives none.
CHINESE = (
    "栖霭市地铁3号线今天上午开通，全长28.6公里，设车站21座。市民从城北到火车南站的时间由70分钟缩短至35分钟。",
    "受持续降雨影响，青砾河水位昨夜超过警戒线1.2米。沿岸四个村的860名村民已连夜转移，目前没有人员伤亡。",
    "禾谷食品公司发布年报，全年营业收入42亿元，同比增长15%，但因原料涨价，净利润下降近一成。",
    "考古队在望砂县发现一处汉代村落遗址，出土陶器、铁农具等文物三百余件，为研究当地早期农业提供了新材料。",
    "从下月起，澄屿区所有公立图书馆将延长开放至晚上十点，读者凭身份证即可免押金借书，每次最多可借20册。",
    "一名快递员在送件途中发现居民楼起火，他挨家敲门叫醒住户，并背出一位行动不便的老人，随后继续送件。",
    "市场监管部门抽查了120批次儿童书包，其中9批次甲醛超标。涉事商家已被责令下架产品，并将接受处罚。",
    "岚溪大学团队研制出一种可在海水中降解的包装膜，成本与普通塑料相近，预计明年开始量产。",
)
ENGLISH = (
    "The Marrow Bay ferry returned to service on Monday after six months of repairs, cutting the trip to 20 minutes.",
    "Heavy rain pushed the Ashlen river over its banks overnight. Some 400 residents were moved, and nobody was hurt.",
    "Pellam Foods said that sales rose 15% last year, but dearer grain and fuel cut its profit by almost a tenth.",
    "We propose a way to prune a network while it trains. It removes half of the weights with no loss of accuracy.",
    "Libraries in Corvale will stay open until ten from next month, and readers will no longer pay a deposit.",
    "Inspectors tested 120 school bags and found nine with unsafe dyes. Shops were told to stop selling them.",
    "Diggers near Tarnwick have found a farming village that is two thousand years old, with pots and iron tools.",
    "A team at Ondry University has made a wrapping film that dissolves in sea water and costs as little as plastic.",
)


@dataclass(frozen=True)
class Comparison:
    rows: int
    same: int
    rouge_l: float  # of the export's summaries against the checkpoint's
    score_gap: float  # the median
    checkpoint_speed: float  # documents a second
    export_speed: float

    def __str__(self) -> str:
        return (
            f"Agreement with the checkpoint: {self.same} of {self.rows} summaries are the same, "
            f"ROUGE-L {self.rouge_l:.1f} between the two, median score difference {self.score_gap:.4f}.\n"
            f"Speed: {self.export_speed:.2f} documents/s, against the checkpoint's {self.checkpoint_speed:.2f} "
            f"({self.export_speed / self.checkpoint_speed:.2f}×)."
        )


def compare(checkpoint: Summarize, exported: Summarize, texts: Sequence[Text]) -> Comparison:
    """How far two ways of summarizing `texts` agree, and how fast each is."""
    results, speeds = [], []
    for summarize in (checkpoint, exported):
        started = time.perf_counter()
        results.append(summarize(texts, extractive=False))
        speeds.append(len(texts) / (time.perf_counter() - started))
    pairs = list(zip(*results, strict=True))
    unit = choose_unit([article.text for article in articles_of(texts)])
    overlaps = [
        a.text == b.text or rouge(split_units(a.text, unit), split_units(b.text, unit)).rouge_l for a, b in pairs
    ]
    gap = median_high(abs(a.score - b.score) for a, b in pairs)
    return Comparison(
        len(pairs), sum(a.text == b.text for a, b in pairs), 100 * sum(overlaps) / len(pairs), gap, *speeds
    )


def samples_for(codec: Codec, too_short: int) -> list[str]:
    """Built-in texts of more than so many tokens, each running on into the next as far as that takes."""
    samples, texts = CHINESE if is_for_chinese(codec) else ENGLISH, []
    for first, text in enumerate(samples):
        following = islice(cycle(samples), first + 1, None)
        while len(codec.encode(text).ids) <= too_short:
            text += f"\n{next(following)}"
        texts.append(text)
    return texts


def is_for_chinese(codec: Codec) -> bool:
    """A vocabulary that was made for it takes no more tokens than characters."""
    ids = codec.encode(CHINESE[1]).ids
    spelt = b"".join(codec.piece(token, "") for token in codec.encode("市场公司").ids).decode(errors="ignore")
    return len(ids) <= len(CHINESE[1]) and "市场公司" in spelt
