"""Generated ids to text that can be printed: what was copied is written as the source writes it."""

import re
from collections.abc import Sequence
from itertools import groupby
from weakref import WeakKeyDictionary

from unimo_sum.postprocess.casing import capitalize_sentences, fitting_article, opens_sentence, recase_new_word
from unimo_sum.postprocess.source_words import SourceWords, Word, group_pieces
from unimo_sum.postprocess.unknowns import restore_skipped
from unimo_sum.text.scripts import has_cjk, has_han, has_latin
from unimo_sum.text.tokenizer.source import Source
from unimo_sum.text.tokenizer.spacing import usual_gaps

_UNPRINTED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u00ad\u200b\ufeff\ufffd\ud800-\udfff]")
_FUNCTION_WORDS = re.compile("an?|the|this|our|in|on|at|by|for|with|from|to|as|and|but|when|while|.{3,}ing")
_INDEXES = WeakKeyDictionary[Source, SourceWords]()  # a search renders each source many times


def render(ids: Sequence[int], source: Source, can_copy: bool = False) -> str:
    """The text. A model that `can_copy` left out unknown characters by choice, so they are not put back."""
    lines = groupby(ids, lambda token_id: token_id == source.tokenizer.wordpiece.line_id)
    return "\n".join(filter(None, (_line(list(own), source, can_copy) for is_break, own in lines if not is_break)))


def _line(ids: Sequence[int], source: Source, can_copy: bool) -> str:
    tokenizer = source.tokenizer
    end = tokenizer.vocab_size + len(source.unknown)
    tokens = [token_id for token_id in map(int, ids) if token_id not in tokenizer.special_ids and 0 <= token_id < end]
    if source.unknown and not can_copy and max(tokens, default=end) < tokenizer.vocab_size:
        tokens = restore_skipped(tokens, source)

    if source not in _INDEXES:
        _INDEXES[source] = SourceWords(source)
    words, index = group_pieces(tokens, tokenizer), _INDEXES[source]
    places = _align(words, index)
    written = [
        _spell(word, source) if place is None else index.written(place)
        for word, place in zip(words, places, strict=True)
    ]
    english = not has_han("".join(written))
    if tokenizer.do_lower_case:
        written = [_recase(at, written, places, index, english) for at in range(len(words))]

    for at in range(1, len(words)):
        if english and not _continues(places, at):
            written[at - 1] = fitting_article(written[at - 1], written[at])

    gaps = _gaps(words, written, places, index)
    text = "".join(gap + word for gap, word in zip(gaps, written, strict=True))
    text = " ".join(_UNPRINTED.sub("", text).split())
    # A cased model writes its own capitals, and a source without any sets the style.
    if english and tokenizer.do_lower_case and source.text != source.text.lower():
        return capitalize_sentences(text)
    return text


def _gaps(words: list[Word], written: list[str], places: list[int | None], index: SourceWords) -> list[str]:
    """What goes before each word: the source's spacing wherever it has the same two words in a row."""
    gaps = usual_gaps(written)
    for at in range(1, len(words)):
        place = places[at] if _continues(places, at) else _place_of_second(words[at - 1 : at + 1], index)
        if place is None or _opens_as_in_source(at, written, places, index):
            continue
        gap = _UNPRINTED.sub("", index.gap_before(place))
        wrapped = "\n" in gap and has_cjk(written[at - 1] + written[at])  # Chinese lines break anywhere
        stray = written[at] in ".," and " " in gap
        if wrapped or stray:
            continue
        joiner = "\u200d" if "\u200d" in gap else ""  # of emoji
        gaps[at] = " " if any(map(str.isspace, gap)) else joiner
    return gaps


def _opens_as_in_source(at: int, written: list[str], places: list[int | None], index: SourceWords) -> bool:
    """Whether a word spliced on after a stop or a quote had a space before it. Elsewhere the two may stand tight."""
    place, word = places[at], written[at]
    if not place or written[at - 1] not in (".", '"') or word[0].isdigit() or has_cjk(word):
        return False
    return index.gap_before(place).isspace() and not _continues(places, at)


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
    if not has_latin(word):
        return word
    if place is None:
        in_phrase = any(map(has_latin, written[max(at - 1, 0) : at] + written[at + 1 : at + 2]))
        return recase_new_word(word, index.spellings, lone_in_chinese=not (english or in_phrase))
    if not english or _continues(places, at):
        return word
    # A capital that only opened the source's sentence stays behind, unless it seems to open a name.
    if word.istitle() and opens_sentence(index.text, index.spans[place][0]):
        in_name = (
            _continues(places, at + 1) and written[at + 1].istitle() and not _FUNCTION_WORDS.fullmatch(word.lower())
        )
        return word if at == 0 or in_name else index.spellings.get(word.lower(), word)
    return word if _continues(places, at + 1) else index.spellings.get(word.lower(), word)
