"""Hold a request to the server's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.serving.settings import Limits
from unimo_sum.settings import pick
from unimo_sum.summarizer import Plan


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


def demands(plan: Plan) -> dict[str, tuple[str, int]]:
    """By the name of a limit: what it bounds, and how much of that the plan takes."""
    width, length = max(min(plan.beams, plan.decoding.width), plan.decoding.num_candidates), plan.decoding.max_dec_len
    required = len(plan.decoding.prefix) + total_length(plan.decoding.keywords)
    return {
        "limit_beams": ("The number of beams, samples or candidates", width),
        "limit_dec_len": ("max_dec_len", length),
        "limit_beam_tokens": ("The number of beams times max_dec_len", width * length),
        "limit_banned_chars": ("The length of banned_words", total_length(plan.decoding.banned_words)),
        "limit_required_chars": ("The length of prefix and keywords", required),
    }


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


def check_texts(texts: Sequence[str], limits: Limits) -> None:
    check(limits, "limit_texts", "The number of texts", len(texts), TooLarge)
    for index, text in enumerate(texts):
        check(limits, "limit_text_chars", f"The length of texts[{index}]", len(text), TooLarge)


def check_plan(plan: Plan, default: Plan, limits: Limits) -> None:
    for name, (what, amount) in demands(plan).items():
        check(limits, name, what, amount)
    if (length := plan.lengths.max_seq_len) > default.lengths.max_seq_len:
        raise UserError(f"max_seq_len is {length}, over the server's max_seq_len of {default.lengths.max_seq_len}.")
    if plan.lengths.long_source == "windows" != default.lengths.long_source:
        raise UserError("long_source windows takes far more memory, so only a server that starts with it allows it.")
