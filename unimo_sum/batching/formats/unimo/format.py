"""`[CLS] source [SEP]`, read both ways, and then the summary. `layout.py` of the tokenizer says who sees whom."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, cast

import numpy as np

from unimo_sum.batching.formats.base import SHORTEST_SOURCE, Feed, Format, Passage, Price, Prompt, fitted_title
from unimo_sum.batching.formats.unimo.cues import copy_features
from unimo_sum.batching.formats.unimo.feed import UnimoFeed
from unimo_sum.batching.formats.unimo.splices import Splices
from unimo_sum.errors import UserError
from unimo_sum.postprocess.spelling import SourceSpeller
from unimo_sum.settings import DecodingSettings, LengthSettings, check_positions
from unimo_sum.text.codec import Tokens
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.layout import Features, in_windows, target_length
from unimo_sum.text.tokenizer.source import Source, read_source
from unimo_sum.text.tokenizer.windows import MOST_TOKENS, TRAINING_WINDOWS, windows_to_train_on


@dataclass(frozen=True)
class UnimoFormat(Format):
    tokenizer: Tokenizer
    positions: int = 513
    objective: str = "next_token"
    copy_mode: str | None = None  # "mixture" or "bias"; None without a copy head
    window_embedding: bool = False
    tasks: tuple[str, ...] = ()  # the marker of an example's task follows each [CLS] of the source
    abstract_tasks: tuple[str, ...] = ()
    long_source: str = "truncate"
    task: str = ""  # of an example that names none
    max_dec_len: int = 1

    @classmethod
    def of(cls, tokenizer: Tokenizer, config: Any) -> "UnimoFormat":
        copy_mode = config.copy_mode if config.copy_head else None
        kinds = config.window_embedding, config.tasks, config.abstract_tasks
        return cls(tokenizer, config.max_position_embeddings, config.objective, copy_mode, *kinds)

    @property
    def codec(self) -> Tokenizer:
        return self.tokenizer

    @property
    def pad_token_id(self) -> int:
        return self.tokenizer.pad_token_id

    @property
    def stop_ids(self) -> Tokens:
        return (self.tokenizer.target_marks(self.objective).end,)

    @property
    def defaults(self) -> Mapping[str, Any]:
        own = {"max_seq_len": min(LengthSettings().max_seq_len, self.positions), "task": next(iter(self.tasks), "")}
        # An abstract names its subject more than once. With no size, only a long phrase may not come again.
        return own | {"no_repeat_ngram_size": 0} if self.abstract_tasks else own

    @property
    def has_mask_slots(self) -> bool:
        return self.objective == "mask_slot"

    @property
    def tokens_per_beam(self) -> int:
        return 2 if self.has_mask_slots else 1

    @property
    def marks(self) -> int:
        return 3 if self.tasks else 2

    def following(self, lengths: LengthSettings, decoding: DecodingSettings) -> "UnimoFormat":
        task, longest = decoding.task or next(iter(self.tasks), ""), decoding.max_dec_len
        if task not in (self.tasks or [""]):
            cure = f"Give one of: {', '.join(self.tasks)}." if self.tasks else "It was not trained with --tasks."
            raise UserError(f"This model has no --task {task}. {cure}")
        if decoding.instruction is not None:
            raise UserError("A UNIMO model takes no --instruction. Leave it out.")
        check_positions(self.positions, max_seq_len=lengths.max_seq_len, max_dec_len=longest)
        if self.has_mask_slots and self.positions - longest < SHORTEST_SOURCE:
            raise UserError(
                f"--max_dec_len {longest} leaves the source none of the model's {self.positions} positions. Lower it."
            )
        return replace(self, long_source=lengths.long_source, task=task, max_dec_len=longest)

    def target_length(self, title_tokens: int) -> int:
        return target_length(title_tokens, self.objective)

    def window_room(self, max_seq_len: int, title_tokens: int) -> int:
        """Beside a window, mask slots share their tokens' room."""
        objective = "next_token" if self.long_source == "windows" else self.objective
        return max_seq_len - target_length(title_tokens, objective) - self.marks

    def source_room(self, max_seq_len: int, title_tokens: int) -> int:
        windows = TRAINING_WINDOWS if self.long_source == "windows" else 1
        return windows * self.window_room(max_seq_len, title_tokens)

    def most_read(self, max_seq_len: int) -> int:
        return MOST_TOKENS if self.long_source == "windows" else max_seq_len

    def can_write(self, source: str, title: str) -> bool:
        ids, offsets = self.tokenizer.encode(title)
        unknown = (
            title[slice(*at)] for token, at in zip(ids, offsets, strict=True) if token == self.tokenizer.unk_token_id
        )
        return all(self.copy_mode and text in source for text in unknown)

    def features(self, example: Mapping[str, Any], max_seq_len: int, max_target_len: int, mode: str) -> Features:
        task = example.get("task") or self.task or next(iter(self.tasks), "")
        if mode == "test":
            return self.to_decode(example["content"], task, max_seq_len)
        title = fitted_title(self.tokenizer, example["title"], max_target_len - 2)
        room = self.window_room(max_seq_len, len(title.ids))
        source = read_source(example["content"], self.tokenizer, room, self.long_source)
        texts = [source.ids[window.start : window.stop] for window in source.windows]
        windows = {number: source.windows[number] for number in windows_to_train_on(texts, title.ids)}
        features = self.laid_out(source, windows, task, title.ids)
        if self.copy_mode:
            read = (source.copy_ids[place] for window in windows.values() for place in window)
            copy_ids = [source.ids[0], *read, source.ids[-1]]
            # An unknown string cannot be copied from a window that was left out.
            labels = [
                own if own == plain or own in copy_ids else plain
                for own, plain in zip(source.copy_ids_of(example["title"], title), title.ids, strict=True)
            ]
            features |= copy_features(copy_ids, [*labels, features["labels"][-1]], self.tokenizer.vocab_size)
        return features

    def to_decode(self, text: str, task: str, max_seq_len: int) -> Features:
        if self.has_mask_slots:  # the summary takes the positions after the source's
            max_seq_len = min(max_seq_len, self.positions - self.max_dec_len + 1)
        source = read_source(text, self.tokenizer, max_seq_len - 1 - self.marks, self.long_source)
        features = self.laid_out(source, dict(enumerate(source.windows)), task, None)
        ids, axes = features["input_ids"], np.atleast_2d(features["position_ids"])
        positions = np.pad(axes, [(0, 2 - len(axes)), (0, 0)]) if self.window_embedding else axes[0]
        ends = list(accumulate(len(window) + self.marks for window in source.windows))
        # The marks between windows take the last slots, so that for the copy head a slot is a place in the source.
        slots = np.full(ends[-1], ends[-1])
        slots[features["source_places"]] = range(len(source.ids))
        slots[slots == ends[-1]] = range(len(source.ids), ends[-1])
        spans = [slice(*span) for span in pairwise([0, *ends])]
        features["prompt"] = Prompt(
            source.text,
            source.truncated,
            source.copy_ids[1:-1],
            SourceSpeller(source, can_copy=bool(self.copy_mode)),
            [Passage.two_way(ids[span], positions[..., span]) for span in spans],
            [slots[span] for span in spans],
            start_token=ids[-1],
            start_position=int(axes[0, -1]),
            # A token outside the source gains nothing by copying, so the vocabulary's best and these hold the best.
            listed=source.copy_ids[1:-1] if self.copy_mode else (),
            is_abstract=task in self.abstract_tasks,
        )
        return features

    def laid_out(self, source: Source, windows: Mapping[int, range], task: str, title: list[int] | None) -> Features:
        marker = [self.tokenizer.vocab[f"<extra_id_{self.tasks.index(task)}>"]] if self.tasks else []
        ids, source_places = with_marks(source, windows.values(), marker)
        most = len(title or ()) + 2
        features = self.tokenizer.gen_encode(
            ids[1:-1],
            target=title,
            max_seq_len=len(ids) + 2 * most,  # both have been fitted already
            max_target_len=most,
            add_start_token_for_decoding=title is None,
            return_attention_mask=title is not None,
            return_labels=title is not None,
            objective=self.objective,
        ) | {"source_places": source_places}
        if self.long_source == "windows":
            return in_windows(features, {number: len(window) + self.marks for number, window in windows.items()})
        return features

    def banned_ids(self, vocab_size: int) -> list[int]:
        tokenizer = self.tokenizer
        if tokenizer.vocab_size > vocab_size:
            raise UserError(
                f"vocab.txt has {tokenizer.vocab_size} tokens but the model has {vocab_size}. "
                "They are not from one model."
            )
        banned = {*tokenizer.never_generated, tokenizer.target_marks(self.objective).start}
        if self.copy_mode == "bias":  # a source's unknown characters take their probability from [UNK]
            banned.remove(tokenizer.unk_token_id)
        return [*banned, *range(tokenizer.vocab_size, vocab_size)]

    def feed(self, prompts: Sequence[Prompt], listed: np.ndarray) -> Feed:
        return UnimoFeed(prompts, listed, self.positions, self.tokenizer, self.has_mask_slots, self.copy_mode)

    def length_divisor(self, length: int, penalty: float) -> float:
        """PaddleNLP's, after Wu et al., 2016."""
        return ((length + 5) / 6) ** penalty

    def price(self, prompt: Prompt, settings: DecodingSettings, columns: Mapping[int, int]) -> Price | None:
        if not settings.splice_penalty:
            return None
        source = cast(SourceSpeller, prompt.speller).source
        return Splices(source, settings.splice_penalty, columns, self.stop_ids[0]).charge


def with_marks(source: Source, windows: Iterable[range], marker: list[int]) -> tuple[list[int], list[int]]:
    """`[CLS] marker window [SEP]` for each, and the places in that of the first mark, the text and the last mark.

    Through those places, the copy head sees one unbroken source.
    """
    ids, places = list[int](), [0]
    for window in windows:
        ids += [source.ids[0], *marker]
        places += range(len(ids), len(ids) + len(window))
        ids += [*source.ids[window.start : window.stop], source.ids[-1]]
    return ids, [*places, len(ids) - 1]
