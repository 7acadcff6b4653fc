"""What a score counts: characters, English words, both, or Chinese words as jieba finds them."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from operator import gt

from unimo_sum.errors import UserError
from unimo_sum.text.folding import fold
from unimo_sum.text.scripts import HAN, LATIN
from unimo_sum.text.sentences import split_sentences
from unimo_sum.text.words import segmenter

Units = Sequence[str]
OTHER_LETTER = re.compile(r"[^\W\d\x00-\x7f]")
OTHER_SCRIPT = re.compile(rf"[^\W0-9_{LATIN}]")
PICTURES = "\u2600-\u27bf\ue000-\uf8ff\ufffd\U0001f000-\U0001faff"  # emoji, private use and undecodable bytes
# The usual English ROUGE sees only runs of a-z and 0-9. The rest is here so that garbage beside them is never free.
WORD = re.compile(rf"[a-z0-9]+|{OTHER_SCRIPT.pattern}|[{PICTURES}]|(?<![0-9{LATIN}])[^\W\d_a-z]+(?![0-9{LATIN}])")
LONGEST_RUN = 1000  # jieba takes quadratic time on Chinese with no punctuation, so a longer run is broken
HAN_RUN = re.compile(f"[{HAN}]{{1,{LONGEST_RUN}}}")


def choose_unit(texts: Iterable[str]) -> str:
    """`char`, unless English words outnumber other letters: then `word`, or `mixed` if some text is not English."""
    lowered = [fold(text) for text in texts]
    words = [len(re.findall("[a-z]+", text)) for text in lowered]
    if sum(words) <= sum(len(OTHER_LETTER.findall(text)) for text in lowered):
        return "char"
    others = (len(OTHER_SCRIPT.findall(text)) for text in lowered)
    return "mixed" if any(map(gt, others, words)) else "word"


def split_units(text: str, unit: str, use_stemmer: bool = False, ignore_width: bool = True) -> list[str]:
    """The lower-cased units of a text. White space is never one."""
    text = fold(text) if ignore_width else text.lower()
    if unit == "char":
        return list("".join(text.split()))
    if unit in ("word", "mixed"):
        words = WORD.findall(text)
    elif unit == "jieba":
        bounded = HAN_RUN.sub(lambda run: f"{run[0]} " if len(run[0]) == LONGEST_RUN else run[0], text)
        words = [word for word in segmenter().cut(bounded) if not word.isspace()]
    else:
        raise UserError(f"There is no metric unit {unit}. Choose from char, word, mixed, jieba.")
    return [stemmer()(word) if len(word) > 3 else word for word in words] if use_stemmer else words


def summary_sentences(text: str) -> list[str]:
    """A summary's lines, as `rouge-score` takes them, or its sentences if it is all on one line."""
    lines = [line for line in text.split("\n") if line.strip()]
    return lines if len(lines) > 1 else split_sentences(text.strip())


def are_abstracts(summaries: Sequence[str]) -> bool:
    """Whether most of them have several sentences."""
    return 2 * sum(len(summary_sentences(text)) > 1 for text in summaries) > len(summaries)


@cache
def stemmer() -> Callable[[str], str]:
    """NLTK's Porter stemmer, which `rouge-score` uses. Others differ from it on words such as "dying"."""
    try:
        from nltk.stem.porter import PorterStemmer
    except ModuleNotFoundError as error:
        raise UserError("--use_stemmer needs NLTK. Install it with `pip install nltk`.") from error
    return lru_cache(2**16)(PorterStemmer().stem)
