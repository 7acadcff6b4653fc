"""What a source itself says about each of its sentences, with nothing learnt from other texts."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from unimo_sum.extraction.quotable import SPEECH, Sentence
from unimo_sum.text.centrality import centrality

Terms = Sequence[str]
LONG_SOURCE, LAST_PART = 150, 12  # sentences

DANGLING = re.compile(  # an opening that needs the sentence before it
    r"\W*(?:(?:He|She|It|They|His|Her|Its|Their|This|That|These|Those|But|And|So|Then|However|Also|Still|Yet)\b"
    r"|[他她它这那但而]|所以|因此|然后|不过|另外|此外|同时|其中|对此)"
)
PERSONAL = re.compile(r"\b(?:I|[Ww]e|[Yy]ou|[Mm]y|[Oo]ur|[Yy]our|me)\b|[我你您]")
QUOTE = re.compile('["“”]')
NAME = re.compile(r"(?<= )[A-Z\d]")
CONCLUDING = re.compile(
    r"\b(?:in (?:conclusion|summary|short)|to sum up|we (?:therefore )?(?:conclude|recommend)|bottom line"
    r"|(?:main|key|central|principal|chief|most important|overall) "
    r"(?:finding|conclusion|result|point|recommendation|decision|message|outcome))"
    r"|^(?:conclusion|decision|recommendation|summary)s?:"
    r"|综上|总之|总而言之|总的来[说看]|结论[是：]|(?:最重要|主要|核心|最终)的?(?:结论|发现|决定|建议)",
    re.IGNORECASE,
)
NUMBERED = r"[\d\s.、#一二三四五六七八九十第章节部分]{0,10}"
CONCLUSIONS = re.compile(
    rf"{NUMBERED}(?:(?:\w+ ){{0,2}}(?:conclusion|summary|abstract|recommendation|finding|decision)s?(?: and \w+)?"
    r"|\w{0,4}(?:结论|总结|摘要|决议)(?:[与和及]\w{2,4})?)[:：]?",
    re.IGNORECASE,
)
BACK_MATTER = re.compile(rf"{NUMBERED}(?:references|bibliography|acknowledge?ments|参考文献|致谢)", re.IGNORECASE)


def source_features(sentences: Sequence[Sentence], terms: Sequence[Terms], length: float) -> dict[str, np.ndarray]:
    """Each feature's value for each sentence. `length` is that of a usual abstract, in units."""
    texts, sizes = [each.text for each in sentences], np.array([len(each.units) for each in sentences])
    places = np.arange(len(sentences))
    spread = Counter(term for each in terms for term in set(each))
    rarity = {term: math.log((1 + len(terms)) / count) for term, count in spread.items()}
    under_conclusions = np.array([False, *(bool(CONCLUSIONS.fullmatch(text)) for text in texts[:-1])])

    def counts(pattern: re.Pattern[str]) -> np.ndarray:
        return np.array([len(pattern.findall(text)) for text in texts])

    return {
        "first": places == 0,
        "early": (1 + places) ** -0.5,
        "place": places / len(places),
        "size": np.log1p(sizes),
        "odd_size": np.abs(np.log((1 + sizes) / (length / 3))),
        "repeats": np.array([1 - len(set(each)) / max(len(each), 1) for each in terms]),
        "central": against_the_best(centrality([Counter[object](each) for each in terms])),
        "recurring": against_the_best(means(lambda term: math.log(spread[term]) * rarity[term], terms)),
        "dangling": np.array([bool(DANGLING.match(text)) for text in texts]),
        "personal": counts(PERSONAL) / sizes,
        "quotes": counts(QUOTE) > 0,
        "names": counts(NAME) / sizes,
        "fillers": counts(SPEECH) / sizes,
        "concludes": (counts(CONCLUDING) > 0) | under_conclusions,
        "closes": np.isin(places, closing_sentences(sentences, terms)),
    }


def closing_sentences(sentences: Sequence[Sentence], terms: Sequence[Terms]) -> list[int]:
    """The places of the two sentences that best tell what is new in the last part, if the source is long."""
    if len(sentences) < LONG_SOURCE:
        return []
    later = range(len(sentences) // 2, len(sentences))
    end = next((place for place in later if BACK_MATTER.fullmatch(sentences[place].text)), len(sentences))
    everywhere = Counter(term for each in terms[:end] for term in set(each))
    here = Counter(term for each in terms[end - LAST_PART : end] for term in set(each))

    def news(place: int) -> tuple[bool, float]:
        new = sum(math.log1p(here[term]) * here[term] / everywhere[term] for term in dict.fromkeys(terms[place]))
        nearness = 1 - (end - place) / (2 * LAST_PART)  # the earlier ones may still belong to the part before
        return sentences[place].stands_alone, nearness**2 * new / math.sqrt(1 + len(terms[place]))

    return sorted(range(end - LAST_PART, end), key=news)[-2:]


def means(value: Callable[[str], float], sentences: Iterable[Terms]) -> np.ndarray:
    return np.array([sum(map(value, each)) / max(len(each), 1) for each in sentences])


def against_the_best(values: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.divide(values, max(max(values), 1e-9))
