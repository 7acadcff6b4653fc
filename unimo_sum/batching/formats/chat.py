"""A chat model's sequence: its own template around the instruction and the article, then the reply. All is causal."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

from unimo_sum.batching.formats import base
from unimo_sum.batching.formats.base import Feed, Format, Passage, Prompt
from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json
from unimo_sum.postprocess.spelling import ByteSpeller
from unimo_sum.settings import DecodingSettings, LengthSettings, check_positions
from unimo_sum.text.codec import Tokens
from unimo_sum.text.hub_codec import HubCodec
from unimo_sum.text.instructions import instruction_for
from unimo_sum.text.tokenizer.layout import HIDDEN, Features

QUESTION, ANSWER = "USERS_TURN", "MODELS_TURN"  # the template never sees a user's text, only these in its place
PLAIN_ENDING = "\n\nSummary:\n"
LONGEST_SEQUENCE, LONGEST_SUMMARY = 1024, 96  # by default; a model's own limit may be more than a CPU can read


@dataclass(frozen=True)
class ChatFormat(Format):
    tokenizer: HubCodec
    positions: int
    before: str  # the template up to the user's turn, marked
    after: str  # and from there to the reply
    stops: Tokens
    decoding: DecodingSettings = field(default_factory=DecodingSettings)

    @classmethod
    def open(cls, folder: Path, positions: int) -> "ChatFormat":
        codec, options = HubCodec.open(folder), read_json(folder / "tokenizer_config.json")
        options = read_json(folder / "special_tokens_map.json") | options
        marks = {name: text_of(options.get(name)) for name in ("bos_token", "eos_token", "pad_token", "unk_token")}
        declared = base.generation_config(folder).get("eos_token_id", [])
        stops = [codec.controls.get(marks["eos_token"]), *(declared if isinstance(declared, list) else [declared])]
        if template := template_in(folder, options):
            before, _, after = rendered(template, marks, answered=False).partition(QUESTION)
            if after.rstrip().endswith("<think>"):
                after += "\n</think>\n\n"
            # The mark that ends a turn need not be one that the configs name.
            ending = codec.encode(codec.marked(rendered(template, marks, answered=True).partition(ANSWER)[2])).ids
            stops[:0] = [token for token in ending if token in codec.controls.values()][:1]
        else:
            before, after = "".join(codec.added[token] for token in codec.marks.before), PLAIN_ENDING
        stop_ids = tuple(token for token in dict.fromkeys(stops) if token is not None)
        if not stop_ids:
            raise UserError(f"{folder} names no token that ends a reply. Set eos_token_id in its config.json.")
        return cls(codec, positions, codec.marked(before), codec.marked(after), stop_ids)

    @property
    def codec(self) -> HubCodec:
        return self.tokenizer

    @property
    def pad_token_id(self) -> int:
        return self.stops[0]

    @property
    def stop_ids(self) -> Tokens:
        return self.stops

    @property
    def defaults(self) -> Mapping[str, Any]:
        """Greedy and nearly unguarded: it may paraphrase. Its own sampling and penalties would punish copying."""
        longest = min(LONGEST_SEQUENCE, self.positions)
        summary = min(LONGEST_SUMMARY, longest // 4)
        lengths = {"max_seq_len": longest, "max_target_len": summary, "max_dec_len": summary}
        return lengths | {"num_beams": 1, "length_penalty": 1.0, "whole_words": False, "no_repeat_ngram_size": 0}

    @property
    def follows_requests(self) -> bool:
        return self.after != PLAIN_ENDING

    def following(self, lengths: LengthSettings, decoding: DecodingSettings) -> "ChatFormat":
        base.refuse_unimo_settings(lengths, decoding)
        check_positions(self.positions, max_seq_len=lengths.max_seq_len, max_dec_len=decoding.max_dec_len)
        return replace(self, decoding=decoding)

    def opening(self, article: str) -> str:
        instruction = instruction_for(article, self.decoding)
        return f"{self.before}{instruction}\n\n" if instruction else self.before

    def source_room(self, max_seq_len: int, title_tokens: int) -> int:
        return max_seq_len - title_tokens - len(self.codec.encode(self.opening("") + self.after).ids)

    def features(self, example: Mapping[str, Any], max_seq_len: int, max_target_len: int, mode: str) -> Features:
        article = example["content"]
        if mode == "test":
            title, most = [], min(max_seq_len, self.positions - self.decoding.max_dec_len)
        else:
            title = base.fitted_title(self.codec, example["title"], max_target_len - 2).ids
            most = max_seq_len - len(title)
        opening = self.opening(article)
        room = most - len(self.codec.encode(opening + self.after).ids)
        while True:  # the parts may take a token more when they are joined
            text, source_ids = base.fitted_source(self.codec, article, room)
            ids, offsets = self.codec.encode(opening + text + self.after)
            if len(ids) <= most:
                break
            room -= len(ids) - most

        length = len(ids) + len(title)
        features = {
            "input_ids": ids + title,
            "token_type_ids": [0] * len(ids) + [1] * len(title),
            "position_ids": list(range(length)),
            "attention_mask": causal_mask(length),
        }
        if mode != "test":
            return features | {"masked_positions": list(range(len(ids) - 1, length)), "labels": [*title, self.stops[0]]}
        places, shared = np.arange(length - 1), sum(end <= len(opening.rstrip()) for _, end in offsets)
        features["prompt"] = Prompt(
            text,
            len(text) < len(article),
            source_ids,
            ByteSpeller(self.codec, text, paragraphs=bool(self.decoding.num_sentences)),
            [Passage(ids[:-1], places, causal_mask(length - 1), min(shared, max(length - 2, 0)))],
            [places],
            start_token=ids[-1],
            start_position=length - 1,
            listed=self.codec.continuations,
        )
        return features

    def banned_ids(self, vocab_size: int) -> list[int]:
        """With <think> among them, it cannot think aloud."""
        return self.codec.unwritten(vocab_size, but=self.stops)

    def feed(self, prompts: Sequence[Prompt], listed: np.ndarray) -> Feed:
        return Feed(prompts, listed, self.positions)


def causal_mask(length: int) -> np.ndarray:
    return whole_mask(1 << length.bit_length())[:length, :length]


@cache
def whole_mask(size: int) -> np.ndarray:
    """Each row is a view of one line, so that a mask takes next to no memory."""
    line = np.repeat(np.array([0, HIDDEN], np.float32), [size, size - 1])
    return np.lib.stride_tricks.sliding_window_view(line, size)[::-1]


def text_of(token: Any) -> str:
    return token["content"] if isinstance(token, dict) else token or ""


def template_in(folder: Path, options: Mapping[str, Any]) -> str:
    if (file := folder / "chat_template.jinja").is_file():
        return file.read_text(encoding="utf-8")
    template = options.get("chat_template") or ""
    if isinstance(template, list):
        return next((each["template"] for each in template if each["name"] == "default"), "")
    return template


def rendered(template: str, marks: Mapping[str, str], answered: bool) -> str:
    """The template around one question, as Transformers renders it, and around its answer too if `answered`."""

    def refuse(message: str) -> None:
        raise jinja2.TemplateError(message)

    messages = [{"role": "user", "content": QUESTION}]
    if answered:
        messages.append({"role": "assistant", "content": ANSWER})
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    template = re.sub(
        r"(\{%-?\s*)(end)?generation\b", lambda tag: tag[1] + ("endif" if tag[2] else "if true"), template
    )
    try:
        text = sandbox.from_string(template).render(
            marks, messages=messages, add_generation_prompt=not answered, enable_thinking=False, raise_exception=refuse
        )
    except (jinja2.TemplateError, TypeError, OverflowError) as error:
        raise UserError(
            f"The model's chat template failed ({error}). Mend it, or delete it for a plain one."
        ) from error
    if text.count(QUESTION) != 1:
        raise UserError("The model's chat template does not show the user's turn once. Mend it, or delete it.")
    return text
