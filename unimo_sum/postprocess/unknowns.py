"""Put back the source's characters that the vocabulary lacks, for a model without a copy head."""

from collections.abc import Sequence

from unimo_sum.text.codec import Encoding, Tokens
from unimo_sum.text.scripts import CLOSER_OF
from unimo_sum.text.tokenizer.source import Source

_PAIRS = {opener: CLOSER_OF[opener] for opener in "“‘「『《〈【（("}
_MIN_CONTEXT = 3  # copied tokens around a gap; two may be neighbours by chance
_MOST_UNKNOWN = 0.25  # of a text. With more, the model cannot read it, and would string its pieces together blindly


def unknown_strings(text: str, encoding: Encoding, unknown_id: int | None) -> dict[int, str]:
    """What each unknown token stands for, by its place."""
    found = enumerate(zip(*encoding, strict=True))
    return {place: text[slice(*span)].strip() for place, (token, span) in found if token == unknown_id}


class Unknowns:
    """For a model that copies the unknown token itself, as T5 does. Its vocabulary has no `<`, `~` or Greek."""

    def __init__(self, text: str, encoding: Encoding, unknown_id: int | None) -> None:
        self.ids, self.strings = encoding.ids, unknown_strings(text, encoding, unknown_id)
        if sum(map(len, self.strings.values())) > _MOST_UNKNOWN * len(text):
            self.strings = {}

    def meant(self, tokens: Tokens, at: int) -> str:
        """The string whose neighbours in the source are most like those of `tokens[at]`."""

        def fit(place: int) -> int:
            return _agreeing(tokens[at::-1], self.ids[place::-1]) + _agreeing(tokens[at:], self.ids[place:])

        return self.strings[max(self.strings, key=fit)] if self.strings else ""


def restore_skipped(ids: list[int], source: Source) -> list[int]:
    """Insert the unknown tokens that a copied span runs across, quotes and brackets only in pairs."""
    unk = source.tokenizer.unk_token_id
    known = [place for place, token_id in enumerate(source.ids) if token_id != unk]
    known_ids = [source.ids[place] for place in known]
    skipped_after = {k: range(known[k] + 1, known[k + 1]) for k in range(len(known) - 1) if known[k + 1] > known[k] + 1}
    borders = {(known_ids[k], known_ids[k + 1]) for k in skipped_after}

    inserted: list[tuple[int, int]] = []  # (index in ids, place in the source)
    for at in range(1, len(ids)):
        if (ids[at - 1], ids[at]) not in borders:
            continue
        fits = {
            k: _agreeing(ids[:at][::-1], known_ids[k::-1]) + _agreeing(ids[at:], known_ids[k + 1 :])
            for k in range(len(known) - 1)
            if known_ids[k] == ids[at - 1] and known_ids[k + 1] == ids[at]
        }
        best = max(fits, key=lambda k: (fits[k], k not in skipped_after))
        if fits[best] >= min(_MIN_CONTEXT, len(ids)):
            inserted += [(at, place) for place in skipped_after.get(best, ())]

    restored = list(ids)
    for at, place in sorted(_paired(inserted, ids, source), reverse=True):
        restored.insert(at, source.copy_ids[place])
    return restored


def _paired(inserted: list[tuple[int, int]], ids: list[int], source: Source) -> set[tuple[int, int]]:
    """A quote comes with its partner if all that they enclose was copied, and otherwise stays out."""
    unk = source.tokenizer.unk_token_id
    partners = _partners(source)
    kept = set()
    for at, place in inserted:
        if place not in partners:
            kept.add((at, place))
        elif (partner := partners[place]) is not None:
            inside = [i for i in source.ids[min(place, partner) + 1 : max(place, partner)] if i != unk]
            other = at + len(inside) if partner > place else at - len(inside)
            both_inserted = any(p == partner and (a - at) * (p - place) >= 0 for a, p in inserted)
            if both_inserted:
                kept.add((at, place))
            elif other >= 0 and ids[min(at, other) : max(at, other)] == inside:
                kept |= {(at, place), (other, partner)}
    return kept


def _partners(source: Source) -> dict[int, int | None]:
    """The place of each unknown quote or bracket, and of its other half."""
    partners: dict[int, int | None] = {}
    awaited: dict[str, int] = {}
    for place, (start, end) in enumerate(source.offsets):
        mark = source.text[start:end]
        if mark not in source.unknown:
            continue
        if mark in _PAIRS:
            partners[place], awaited[_PAIRS[mark]] = None, place
        elif mark in awaited:
            partners[place] = opener = awaited.pop(mark)
            partners[opener] = place
        elif mark != "’" and mark in _PAIRS.values():  # a lone ’ is an apostrophe
            partners[place] = None
    return partners


def _agreeing(left: Sequence[int], right: Sequence[int]) -> int:
    count = 0
    while count < min(len(left), len(right)) and left[count] == right[count]:
        count += 1
    return count
