"""The writer that asks a model at an endpoint, about several articles at once."""

import multiprocessing
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from multiprocessing.pool import ThreadPool
from threading import Lock
from typing import TYPE_CHECKING, Any

from unimo_sum.data.articles import Article
from unimo_sum.endpoint.address import Address
from unimo_sum.endpoint.controls import WISHES, instruction_with_controls, missed_controls, wishes_for
from unimo_sum.errors import UserError
from unimo_sum.postprocess.faithfulness import unsupported
from unimo_sum.settings import BatchSizeSettings, DecodingSettings, pick
from unimo_sum.summary import BANNED_WORD, CONTROLS_MISSED, EMPTY_REPLY, REFUSED, TOO_LONG, Summary
from unimo_sum.text.replies import clean_reply, is_refusal
from unimo_sum.text.scripts import is_chinese
from unimo_sum.writer import OnStep, OnSummary, Plan

if TYPE_CHECKING:
    from unimo_sum.endpoint.client import Client

# Reasoning counts towards a limit on tokens, so none is sent unless the user gives another.
ENDPOINT_DEFAULTS = {"decode_strategy": "greedy_search", "num_beams": 1, "max_dec_len": 256, "min_dec_len": 0}
ENDPOINT_DEFAULTS |= {"no_repeat_ngram_size": 0, "whole_words": False, "close_brackets": False}
HONOURED = {*WISHES, "instruction", "decode_strategy", "max_dec_len", "temperature", "top_p", "seed"}
SHORTEST_PART = 200  # characters of an article that are still worth asking about
SECONDS_BETWEEN_STEPS = 0.2


@dataclass
class Usage:
    """The tokens that an endpoint has counted so far."""

    tokens_in: int = 0
    tokens_out: int = 0
    lock: Lock = field(default_factory=Lock, repr=False, compare=False)

    def __str__(self) -> str:
        if not (self.tokens_in or self.tokens_out):
            return "The endpoint counted no tokens."
        return f"The endpoint counted {self.tokens_in:,} tokens in and {self.tokens_out:,} out."


class EndpointWriter:
    def __init__(self, model: str, url: str, at_once: int) -> None:
        self.model, self.address, self.at_once, self.usage = model, Address.of(url), at_once, Usage()
        self.room = sys.maxsize  # characters that are known to fit its context, once a text has not

    @classmethod
    def of(cls, url: str, given: Mapping[str, Any]) -> "EndpointWriter":
        if not given.get("model_name_or_path"):
            raise UserError("--endpoint needs the model's name there. Give it as --model_name_or_path.")
        return cls(str(given["model_name_or_path"]), url, pick(BatchSizeSettings, given).batch_size)

    @cached_property
    def client(self) -> "Client":
        from unimo_sum.endpoint.client import Client

        return Client(self.model, self.address, self.at_once)

    def ready(self) -> "EndpointWriter":
        self.client  # noqa: B018  # a wrong address or key fails now
        return self

    def checked(self, plan: Plan) -> Plan:
        usual = Plan.of(ENDPOINT_DEFAULTS)
        values, defaults = (asdict(each.lengths) | asdict(each.decoding) for each in (plan, usual))
        for name, value in values.items():
            is_beam_search = (name, value) == ("decode_strategy", "beam_search")
            if is_beam_search or (name not in HONOURED and value != defaults[name]):
                raise UserError(f"An endpoint cannot honour --{name} {value}. Leave it out.")
        return plan

    def part_read(self, text: str, plan: Plan) -> str:
        return text[: self.room]

    def write(self, articles: Sequence[Article], plan: Plan, on_summary: OnSummary, on_step: OnStep) -> list[Summary]:
        self.ready()
        summaries: dict[int, Summary] = {}

        def summarize(row: int) -> tuple[int, Summary]:
            return row, self.summarize(articles[row], articles[row].settings(plan.decoding))

        # The client bounds the requests under way; the further threads go on while others wait to retry.
        # Unlike an executor's, this pool's threads do not hold the process up after Ctrl-C.
        with ThreadPool(max(1, min(2 * self.at_once, len(articles)))) as pool:
            done = pool.imap_unordered(summarize, range(len(articles)))
            while len(summaries) < len(articles):
                on_step()
                with suppress(multiprocessing.TimeoutError):
                    row, summary = done.next(SECONDS_BETWEEN_STEPS)
                    summaries[row] = summary
                    on_summary(row, summary)
        return [summaries[row] for row in range(len(articles))]

    def summarize(self, article: Article, settings: DecodingSettings) -> Summary:
        """The reply's summary, or an empty one with a note on why there is none."""
        if not any(map(str.isalpha, article.text)):
            return Summary()
        part, instruction = article.text, instruction_with_controls(article.text, settings)
        text, failure = self.ask(instruction, part, settings)
        while failure == TOO_LONG and len(part) >= 2 * SHORTEST_PART:
            part = part[: len(part) // 2]
            self.room = min(self.room, len(part))
            text, failure = self.ask(instruction, part, settings)
        if not failure and (missed := missed_controls(text, settings)):
            stress = "务必做到：" if is_chinese(part) else "This is required:"
            instruction += f" {stress} {wishes_for(missed, part, settings)}"
            again, failed_again = self.ask(instruction, part, settings)
            text = text if failed_again else again
        missed = [] if failure else missed_controls(text, settings)
        if failure or "banned_words" in missed:
            return Summary(notes=(*article.notes, failure or BANNED_WORD))
        notes = (*article.notes, CONTROLS_MISSED) if missed else article.notes
        lacking = tuple(unsupported(text, article.text))
        return Summary(text, truncated=part != article.text, candidates=(text,), unsupported=lacking, notes=notes)

    def ask(self, instruction: str, source: str, settings: DecodingSettings) -> tuple[str, str]:
        """The clean reply, and the note that says why it cannot be used, if it cannot."""
        reply = self.client.ask(f"{instruction}\n\n{source}", options_of(settings))
        with self.usage.lock:
            self.usage.tokens_in += reply.tokens_in
            self.usage.tokens_out += reply.tokens_out
        text = clean_reply(reply.text, paragraphs=(settings.num_sentences or 1) > 1)
        if reply.failure or not text:
            return text, reply.failure or EMPTY_REPLY
        return text, REFUSED if is_refusal(text, source) else ""


def options_of(settings: DecodingSettings) -> dict[str, Any]:
    options: dict[str, Any] = {"temperature": 0}
    if settings.decode_strategy == "sampling":
        options = {"temperature": settings.temperature, "top_p": settings.top_p, "seed": settings.seed}
    if settings.max_dec_len != ENDPOINT_DEFAULTS["max_dec_len"]:
        options["max_completion_tokens"] = settings.max_dec_len
    return options
