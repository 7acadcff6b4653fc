"""What the loader and the search ask of a kind of sequence, and what most kinds answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json
from unimo_sum.postprocess.spelling import Speller
from unimo_sum.settings import DecodingSettings, LengthSettings
from unimo_sum.text.codec import Codec, Encoding, Tokens
from unimo_sum.text.sentences import cut_at_sentence
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features, laid_out_again

NOTHING, NO_PLACE = -1, -2  # ids that pad: before the start of a summary, and past the end of a source
SHORTEST_SOURCE = 8  # tokens that the limits must leave for it
NO_ROOM = "No room is left for the source. Raise --max_seq_len, or lower the summary's length."
Price = Callable[[Sequence[Tokens], np.ndarray], None]  # lowers the beams' log-probabilities in place


class Passage(NamedTuple):
    """Tokens that are encoded together and see no others: a source, a window of one, or a prompt."""

    ids: Sequence[int]
    positions: np.ndarray  # [tokens], or [2, tokens] for a model with a window embedding
    mask: np.ndarray  # [tokens, tokens], added to the attention scores
    shared: int = 0  # leading tokens that are the same in every passage and see no later one; they are encoded once

    @classmethod
    def two_way(cls, ids: Sequence[int], positions: np.ndarray) -> "Passage":
        return cls(ids, positions, np.broadcast_to(np.float32(0), (len(ids), len(ids))))


@dataclass(frozen=True, eq=False)
class Prompt:
    """One source, ready to be decoded."""

    text: str  # the part of the source that is read
    truncated: bool
    source_ids: Sequence[int]  # of that text, as a summary would write them
    speller: Speller
    passages: Sequence[Passage]
    slots: Sequence[np.ndarray]  # where each passage's tokens go in the cache
    start_token: int  # the first to be fed
    start_position: int
    forced: Tokens = ()  # what every summary starts with
    listed: Sequence[int] = ()  # tokens that may be the best choice although the vocabulary ranks them low
    is_abstract: bool = False  # the summary is of several sentences

    @property
    def size(self) -> int:
        return sum(map(len, self.slots))


class Feed:
    """A step's inputs for a batch of prompts: each beam feeds its last token."""

    def __init__(self, prompts: Sequence[Prompt], listed: np.ndarray, positions: int) -> None:
        """`listed` is [sources, any]: tokens whose probabilities are wanted. Each row ends in NO_PLACE, which pads."""
        self.watched, self.last_position = np.where(listed == NO_PLACE, listed[:, :1], listed), positions - 1
        self.start_tokens = np.array([[prompt.start_token] for prompt in prompts])
        self.start_positions = np.array([[prompt.start_position] for prompt in prompts])

    def inputs(self, written: np.ndarray, slots: int) -> dict[str, np.ndarray]:
        """`written` is [sources, beams, steps], padded on the left with NOTHING to two steps or more."""
        last, lengths = written[..., -1], (written[:, :1] != NOTHING).sum(2)
        positions = np.minimum(self.start_positions + lengths, self.last_position)
        return {
            "tokens": np.where(last == NOTHING, self.start_tokens, last).ravel(),
            "positions": positions.repeat(last.shape[1]),
            "types": np.ones(last.size, np.int64),
            "watched": self.watched.repeat(last.shape[1], axis=0),
        }

    def weigh(self, probs: np.ndarray, copy_weights: np.ndarray | None) -> None:
        """Turn the vocabulary's `probs` into the model's, in place. They are [sources, beams, listed and others]."""


class Format(ABC):
    """A format is immutable. It goes to `convert_example` and `create_data_loader` in the tokenizer's place."""

    @property
    @abstractmethod
    def codec(self) -> Codec: ...

    @property
    @abstractmethod
    def pad_token_id(self) -> int: ...

    @property
    @abstractmethod
    def stop_ids(self) -> Tokens:
        """The tokens that end a summary. Training teaches the first."""

    @property
    @abstractmethod
    def defaults(self) -> Mapping[str, Any]:
        """The lengths and decoding settings of a model that stores none."""

    @abstractmethod
    def following(self, lengths: LengthSettings, decoding: DecodingSettings) -> "Format":
        """This format under the settings. One that it cannot honour is a `UserError`."""

    @abstractmethod
    def features(self, example: Mapping[str, Any], max_seq_len: int, max_target_len: int, mode: str) -> Features:
        """The ids, types, positions, mask and labels of `content` and `title`; in "test" mode, with a `prompt`."""

    @abstractmethod
    def source_room(self, max_seq_len: int, title_tokens: int) -> int:
        """How many tokens of a source training can read beside such a title."""

    @abstractmethod
    def banned_ids(self, vocab_size: int) -> list[int]:
        """The rows of the model's output table that get no probability."""

    @abstractmethod
    def feed(self, prompts: Sequence[Prompt], listed: np.ndarray) -> Feed: ...

    def target_length(self, title_tokens: int) -> int:
        """How many places of a training row a title takes."""
        return title_tokens + 1

    def can_write(self, source: str, title: str) -> bool:
        return True

    @property
    def follows_requests(self) -> bool:
        """Whether the model was made to do what a new instruction says."""
        return False

    def most_read(self, max_seq_len: int) -> int:
        """The most tokens of a source that prediction reads."""
        return max_seq_len

    @property
    def tokens_per_beam(self) -> int:
        """How many tokens a beam feeds in a step. The first is cached, and the last predicts."""
        return 1

    def length_divisor(self, length: int, penalty: float) -> float:
        """What divides the log-probability of so many tokens and an end mark, as in Transformers."""
        return (length + 1) ** penalty

    @property
    def stops_early(self) -> bool:
        """Whether a beam search ends once it has a result for each beam, though a better one may still come."""
        return False

    def price(self, prompt: Prompt, settings: DecodingSettings, columns: Mapping[int, int]) -> Price | None:
        """What the format charges for a beam's choices, which start with the tokens of `columns`."""
        return None


def convert_example(
    example: Mapping[str, Any],
    tokenizer: Tokenizer | Format,
    max_seq_len: int = 512,
    max_target_len: int = 128,
    mode: str = "train",
) -> Features:
    """The features of `content` and `title`, with the positions that predict and their labels.

    With a tokenizer, ours or a stock one, they are those of PaddleNLP's example. With a model's format, they are that
    model's own.
    """
    if isinstance(tokenizer, Format):
        return tokenizer.features(example, max_seq_len, max_target_len, mode)
    # A stock tokenizer asserts that these lengths fit, even those of parts that are not there.
    limits: dict[str, Any] = {"max_seq_len": max_seq_len, "max_title_len": 0}
    if mode == "test":
        features = tokenizer.gen_encode(
            example["content"], max_target_len=0, add_start_token_for_decoding=True, **limits
        )
        return features | ({"title": example["title"]} if example.get("title") else {})
    features = tokenizer.gen_encode(
        example["content"], target=example["title"], max_target_len=max_target_len, return_length=True, **limits
    )
    return features | laid_out_again(features, with_mask=False)


def fitted_title(codec: Codec, title: str, most: int) -> Encoding:
    """The title's tokens. An abstract of more than `most` ends with its last whole sentence that fits."""
    encoding = codec.encode_summary(title, most + 1)
    if len(encoding.ids) <= most:
        return encoding
    return codec.encode_summary(cut_at_sentence(title, encoding.offsets[most][0]), most)


def fitted_source(codec: Codec, text: str, most: int) -> tuple[str, list[int]]:
    """The opening of the text that has at most so many tokens, and those tokens."""
    if most < 1:
        raise UserError(NO_ROOM)
    ids, offsets = codec.encode(text, most + 1)
    if len(ids) <= most:
        return text, ids
    end = offsets[most][0]  # of a character, although a token may be a part of one
    return text[:end].rstrip(), [token for token, (start, _) in zip(ids, offsets, strict=True) if start < end]


def refuse_unimo_settings(lengths: LengthSettings, decoding: DecodingSettings) -> None:
    given = {
        "splice_penalty": decoding.splice_penalty,
        "task": decoding.task,
        "long_source": lengths.long_source != "truncate",
    }
    for flag, value in given.items():
        if value:
            raise UserError(f"--{flag} works only with a UNIMO model. Leave it out.")


def generation_config(folder: Path) -> dict[str, Any]:
    """Transformers' settings of generation, which older models keep in config.json."""
    stored = read_json(folder / "config.json") | read_json(folder / "generation_config.json")
    return {name: value for name, value in stored.items() if value is not None}
