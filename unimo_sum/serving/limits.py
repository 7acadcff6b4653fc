"""Hold a request to the server's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from unimo_sum.errors import UserError
from unimo_sum.settings import Limits, pick
from unimo_sum.summarizer import Plan

PAGE_CANDIDATES = 4


class OverLimit(UserError):
    """The request asks for too much."""

    status = 422

    def __init__(self, what: str, amount: int, name: str, limit: int) -> None:
        super().__init__(f"{what} is {amount}, over the server's {name} of {limit}.")
        self.name = name


class TooLarge(OverLimit):
    """The request holds too much."""

    status = 413


def total_length(words: Sequence[str]) -> int:
    """Their characters together. An empty word counts as one, so that this bounds their number too."""
    return sum(len(word) or 1 for word in words)


class Demand(NamedTuple):
    what: str
    amount: int


def word_demands(prefix: str, keywords: Sequence[str], banned_words: Sequence[str]) -> dict[str, Demand]:
    return {
        "limit_banned_chars": Demand("The length of banned_words", total_length(banned_words)),
        "limit_required_chars": Demand("The length of prefix and keywords", len(prefix) + total_length(keywords)),
    }


def demands(plan: Plan) -> dict[str, Demand]:
    """How much of each limit the plan takes, by the limit's name."""
    decoding = plan.decoding
    # A writer that does not search has one beam, and the narrow searches for further candidates count as those.
    width = max(min(plan.beams, decoding.width), decoding.num_candidates)
    return {
        "limit_beams": Demand("The number of beams, samples or candidates", width),
        "limit_dec_len": Demand("max_dec_len", decoding.max_dec_len),
        "limit_beam_tokens": Demand("The number of beams times max_dec_len", width * decoding.max_dec_len),
        **word_demands(decoding.prefix, decoding.keywords, decoding.banned_words),
    }


def usual_candidates(default: Plan, limits: Limits) -> int:
    """How many the page asks for at first. Without beams, each one would be written anew."""
    room = min(default.beams, limits.limit_beams, limits.limit_beam_tokens // default.decoding.max_dec_len)
    return max(default.decoding.num_candidates, min(PAGE_CANDIDATES, room))


def check(limits: Limits, name: str, what: str, amount: int, error: type[OverLimit] = OverLimit) -> None:
    if amount > (limit := getattr(limits, name)):
        raise error(what, amount, name, limit)


def limits_for(default: Plan, given: Mapping[str, Any]) -> Limits:
    """A limit that was not given rises to admit the server's own settings."""
    usual = asdict(Limits())
    limits = pick(Limits, {name: max(usual[name], need) for name, (_, need) in demands(default).items()} | dict(given))
    for name, (what, need) in demands(default).items():
        if need > getattr(limits, name):
            raise UserError(f"{what} is {need} by default, over --{name}. Lower it, or raise the limit.")
    return limits


def check_request(asked: Any, limits: Limits) -> None:
    """What can be checked before a plan is made, which takes time for each word of the settings."""
    for name, (what, amount) in word_demands(asked.prefix, asked.keywords, asked.banned_words).items():
        check(limits, name, what, amount)
    check(limits, "limit_text_chars", "The length of instruction", len(asked.instruction or ""), TooLarge)
    check(limits, "limit_texts", "The number of texts", len(asked.texts), TooLarge)
    for index, text in enumerate(asked.texts):
        check(limits, "limit_text_chars", f"The length of texts[{index}]", len(text), TooLarge)


def check_plan(plan: Plan, default: Plan, limits: Limits) -> None:
    for name, (what, amount) in demands(plan).items():
        check(limits, name, what, amount)
    if (length := plan.lengths.max_seq_len) > default.lengths.max_seq_len:
        raise UserError(f"max_seq_len is {length}, over the server's max_seq_len of {default.lengths.max_seq_len}.")
    if plan.lengths.long_source == "windows" and default.lengths.long_source != "windows":
        raise UserError("long_source windows takes far more memory, so only a server that starts with it allows it.")
