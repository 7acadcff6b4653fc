"""An encoder-decoder's sequence: the source, read both ways, and then the decoder's start token and the summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from unimo_sum.batching.formats import base
from unimo_sum.batching.formats.base import Feed, Format, Passage, Prompt
from unimo_sum.batching.formats.unimo.feed import UnimoFeed
from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json
from unimo_sum.postprocess.spelling import ByteSpeller, SourceSpeller, Speller
from unimo_sum.postprocess.unknowns import Unknowns, unknown_strings
from unimo_sum.settings import DecodingSettings, LengthSettings, check_positions
from unimo_sum.text.codec import Marks, Tokens
from unimo_sum.text.hub_codec import HubCodec
from unimo_sum.text.instructions import instruction_for
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features, lay_out
from unimo_sum.text.tokenizer.randeng import RandengTokenizer
from unimo_sum.text.tokenizer.source import read_source

LONGEST_SEQUENCE, LONGEST_SUMMARY = 1024, 96  # where the model says nothing
ABSTRACT_TOKENS = 30  # a model that writes no fewer writes several sentences


@dataclass(frozen=True)
class Seq2SeqFormat(Format):
    """The decoder has positions of its own, so `max_seq_len` counts the source alone."""

    tokenizer: HubCodec | Tokenizer
    positions: int
    marks: Marks  # around the source
    generation: Mapping[str, Any]  # Transformers' settings
    own_instruction: str | None  # what it was trained to be asked; None if it follows any instruction
    decoding: DecodingSettings = field(default_factory=DecodingSettings)

    @classmethod
    def open(cls, folder: Path, positions: int) -> "Seq2SeqFormat":
        config, generation = read_json(folder / "config.json"), base.generation_config(folder)
        if not {"decoder_start_token_id", "eos_token_id"} <= generation.keys():
            raise UserError(f"{folder} names no decoder_start_token_id or eos_token_id. Set them in its config.json.")
        codec, marks = tokenizer_in(folder, config["model_type"])
        own_instruction: str | None = ""
        if config["model_type"] == "t5":  # FLAN's are gated; the first ones know only their tasks' prefixes
            task = (config.get("task_specific_params") or {}).get("summarization", {})
            own_instruction = None if "gated" in config.get("feed_forward_proj", "") else task.get("prefix", "").strip()
        return cls(codec, positions, marks, generation, own_instruction)

    @property
    def codec(self) -> HubCodec | Tokenizer:
        return self.tokenizer

    @property
    def pad_token_id(self) -> int:
        return self.generation.get("pad_token_id", 0)

    @property
    def stop_ids(self) -> Tokens:
        return tuple(np.atleast_1d(self.generation["eos_token_id"]).tolist())

    @property
    def forced(self) -> Tokens:
        """BART has learnt to open a summary with the mark that opens a source, whether or not its config says so."""
        own = self.generation
        return (own["forced_bos_token_id"],) if "forced_bos_token_id" in own else tuple(self.marks.before)

    @property
    def stops_early(self) -> bool:
        return self.generation.get("early_stopping") is True

    @property
    def defaults(self) -> Mapping[str, Any]:
        """Transformers counts the start token in a length, and the end token in the longest."""
        own = self.generation
        longest = own["max_length"] - 2 if own.get("max_length", 20) > 20 else LONGEST_SUMMARY  # 20 says nothing
        longest = min(own.get("max_new_tokens", longest), self.positions - 1)
        return {
            "max_seq_len": min(self.positions, LONGEST_SEQUENCE),
            "max_target_len": longest + 1,
            "max_dec_len": longest,
            "min_dec_len": own.get("min_new_tokens", max(own.get("min_length", 0) - 1, 0)),
            "num_beams": own.get("num_beams", 1),
            "length_penalty": own.get("length_penalty", 1.0),
            "no_repeat_ngram_size": own.get("no_repeat_ngram_size", 0),
            "repetition_penalty": max(own.get("repetition_penalty", 1.0), 1.0),
            "whole_words": False,
        }

    def following(self, lengths: LengthSettings, decoding: DecodingSettings) -> "Seq2SeqFormat":
        base.refuse_unimo_settings(lengths, decoding)
        check_positions(self.positions, max_seq_len=lengths.max_seq_len, max_dec_len=decoding.max_dec_len)
        return replace(self, decoding=decoding)

    def instruction_ids(self, article: str) -> list[int]:
        instruction = self.own_instruction
        if instruction is None or self.decoding.instruction is not None:
            instruction = instruction_for(article, self.decoding)
        ids = self.codec.encode(f"{instruction}\n\n").ids if instruction else []
        while ids and self.codec.piece(ids[-1], "") == b" ":  # SentencePiece gives the space to the next word
            ids.pop()
        return ids

    def source_room(self, max_seq_len: int, title_tokens: int) -> int:
        return max_seq_len - sum(map(len, self.marks)) - len(self.instruction_ids(""))

    def can_write(self, source: str, title: str) -> bool:
        codec = self.codec
        lacking = set(unknown_strings(title, codec.encode(title), codec.unknown_id).values())
        if lacking and isinstance(codec, HubCodec):
            lacking -= set(Unknowns(source, codec.encode(source), codec.unknown_id).strings.values())
        return not lacking

    def features(self, example: Mapping[str, Any], max_seq_len: int, max_target_len: int, mode: str) -> Features:
        article, start = example["content"], self.generation["decoder_start_token_id"]
        opening, closing = self.marks.before + self.instruction_ids(article), self.marks.after
        text, source_ids = base.fitted_source(self.codec, article, max_seq_len - len(opening) - len(closing))
        ids = opening + source_ids + closing
        if mode != "test":
            title = base.fitted_title(self.codec, example["title"], max_target_len - 2).ids
            features = lay_out(ids, [start, *self.forced, *title])
            labels = [*features["labels"], self.stop_ids[0]]
            return features | {"labels": labels, "masked_positions": [*range(len(ids), len(ids) + len(labels))]}
        places, is_abstract = np.arange(len(ids)), self.generation.get("min_length", 0) >= ABSTRACT_TOKENS
        return lay_out(ids, [start], with_mask=False) | {
            "prompt": Prompt(
                text,
                len(text) < len(article),
                source_ids,
                self.speller(text, len(source_ids)),
                [Passage.two_way(ids, places)],
                [places],
                start_token=start,
                start_position=0,
                forced=self.forced,
                listed=self.codec.continuations if isinstance(self.codec, HubCodec) else (),
                is_abstract=is_abstract,
            )
        }

    def speller(self, text: str, tokens: int) -> Speller:
        if isinstance(self.codec, HubCodec):
            return ByteSpeller(self.codec, text, paragraphs=True)
        return SourceSpeller(read_source(text, self.codec, tokens), can_copy=False)

    def banned_ids(self, vocab_size: int) -> list[int]:
        copied = (self.codec.unknown_id,) if isinstance(self.codec, HubCodec) else ()
        return self.codec.unwritten(vocab_size, but=self.stop_ids + self.forced + copied)

    def feed(self, prompts: Sequence[Prompt], listed: np.ndarray) -> Feed:
        if isinstance(self.codec, HubCodec):
            return Feed(prompts, listed, self.positions)
        return UnimoFeed(prompts, listed, self.positions, self.codec, has_mask_slots=False, copy_mode=None)


def tokenizer_in(folder: Path, model_type: str) -> tuple[HubCodec | Tokenizer, Marks]:
    """The folder's tokenizer, and the marks that it puts around a source. The Chinese models have a vocab.txt."""
    if not (folder / "vocab.txt").is_file():
        if model_type == "pegasus" and not (folder / "tokenizer.json").is_file():
            raise UserError(f"{folder} has no tokenizer.json. Save the model's tokenizer there with Transformers.")
        codec = HubCodec.open(folder)
        return codec, codec.marks
    if model_type == "pegasus":
        randeng = RandengTokenizer.open(folder)
        return randeng, Marks([], [randeng.sep_token_id])
    tokenizer = Tokenizer.from_pretrained(folder)
    return tokenizer, Marks([tokenizer.cls_token_id], [tokenizer.sep_token_id])
