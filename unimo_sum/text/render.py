"""Generated ids to text that can be printed: what was copied is written as the source writes it."""

import re
from collections.abc import Sequence

from unimo_sum.text.joining import usual_gaps
from unimo_sum.text.scripts import has_cjk, has_han
from unimo_sum.text.source import Source
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.unknowns import resolve_unks, restore_skipped
from unimo_sum.text.words import LETTERS, SourceWords, Word, group_pieces

_UNPRINTED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u200b\ufeff\ufffd\ud800-\udfff]")
_SENTENCE_START = re.compile(r"""(^["'“‘(]*|(?<=\w\w)(?<!\bvs)(?<!\bal)(?<!\betc)[.!?] )([a-z]+)\b""")


def render(ids: Sequence[int], source: Source, tokenizer: Tokenizer, can_copy: bool = False) -> str:
    """One line of text. A model that `can_copy` left out unknown characters by choice, so they are not put back."""
    tokens = resolve_unks([int(token_id) for token_id in ids], source)
    end = tokenizer.vocab_size + len(source.unknown)
    tokens = [token_id for token_id in tokens if token_id not in tokenizer.special_ids and 0 <= token_id < end]
    if source.unknown and not can_copy and max(tokens, default=end) < tokenizer.vocab_size:
        tokens = restore_skipped(tokens, source)

    words, index = group_pieces(tokens, tokenizer), source.words
    places = _align(words, index)
    written = [
        _spell(word, source) if place is None else index.written(place)
        for word, place in zip(words, places, strict=True)
    ]
    english = not has_han("".join(written))
    if tokenizer.do_lower_case:
        written = [_recase(at, written, places, index, english) for at in range(len(words))]

    gaps = usual_gaps(written)
    for at in range(1, len(words)):
        place = places[at] if _continues(places, at) else _place_of_second(words[at - 1 : at + 1], index)
        if place is not None:
            gap = index.gap_before(place)
            if not ("\n" in gap and has_cjk(written[at - 1] + written[at])):  # Chinese lines wrap anywhere
                gaps[at] = " " if any(map(str.isspace, _UNPRINTED.sub("", gap))) else "\u200d" * ("\u200d" in gap)
    text = "".join(gap + word for gap, word in zip(gaps, written, strict=True))
    text = " ".join(_UNPRINTED.sub("", text).split())
    # A cased model writes its own capitals, and a source without any sets the style.
    if english and tokenizer.do_lower_case and source.text != source.text.lower():
        text = _SENTENCE_START.sub(lambda match: match[1] + match[2].capitalize(), text)
    return text


def _align(words: list[Word], index: SourceWords) -> list[int | None]:
    """The place in the source that each word is copied from, by longest runs from the left."""
    places: list[int | None] = []
    while len(places) < len(words):
        places += index.longest_run(words, len(places)) or [None]
    return places


def _continues(places: list[int | None], at: int) -> bool:
    """Whether a word and the one before it were copied together."""
    return 0 < at < len(places) and (before := places[at - 1]) is not None and places[at] == before + 1


def _place_of_second(pair: list[Word], index: SourceWords) -> int | None:
    run = index.longest_run(pair, 0)
    return run[1] if len(run) == 2 else None


def _spell(word: Word, source: Source) -> str:
    """A word that the source does not have, though it may have its first piece as an unknown string."""
    tokenizer = source.tokenizer
    tokens = tokenizer.convert_ids_to_tokens(word)
    if word[0] >= tokenizer.vocab_size:
        tokens[0] = list(source.unknown)[word[0] - tokenizer.vocab_size]
    return "".join(tokenizer.merge_subword(tokens))


def _recase(at: int, written: list[str], places: list[int | None], index: SourceWords, english: bool) -> str:
    word, place = written[at], places[at]
    if not LETTERS.search(word):
        return word
    if place is None:
        return LETTERS.sub(lambda match: _usual_spelling(match.group(), index), word)
    if not english or not word.isascii() or _continues(places, at):
        return word
    # A capital that only opened the source's sentence stays behind.
    if word.istitle() and index.opens_sentence(index.spans[place][0]):
        in_name = _continues(places, at + 1) and written[at + 1].istitle()
        return word if at == 0 else index.spellings.get(word.lower(), word if in_name else word.lower())
    return word if _continues(places, at + 1) else index.spellings.get(word.lower(), word)


def _usual_spelling(letters: str, index: SourceWords) -> str:
    """`iPhone` from the source's `iPhone6`, `GANs` from `GAN` and `GAN` from `GANs`."""
    spellings = index.spellings
    if letters in spellings or len(letters) < 3:
        return spellings.get(letters, letters)
    if letters.endswith("s") and letters[:-1] in spellings:
        return spellings[letters[:-1]] + "s"
    return spellings.get(letters + "s", letters)[: len(letters)]
