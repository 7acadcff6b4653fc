"""UNIMO's part of a decoding step: the mask slot, and the copy head's cues and weights."""

from collections.abc import Sequence

import numpy as np

from unimo_sum.batching.formats.base import NO_PLACE, Feed, Prompt
from unimo_sum.batching.formats.unimo.cues import CUES, copy_cues, copy_mask
from unimo_sum.batching.indices import stacked
from unimo_sum.text.tokenizer import Tokenizer


class UnimoFeed(Feed):
    def __init__(
        self,
        prompts: Sequence[Prompt],
        listed: np.ndarray,
        positions: int,
        tokenizer: Tokenizer,
        has_mask_slots: bool,
        copy_mode: str | None,
    ) -> None:
        super().__init__(prompts, listed, positions)
        self.size, self.unk = tokenizer.vocab_size, tokenizer.unk_token_id
        self.has_mask_slots, self.copy_mode = has_mask_slots, copy_mode
        # [UNK] stands in for a source's unknown characters. As it is always watched, it is never a choice itself.
        self.watched = self.in_vocabulary(np.where(listed == NO_PLACE, self.unk, listed))
        if copy_mode:
            first, last = tokenizer.cls_token_id, tokenizer.sep_token_id
            sources = [np.array([first, *prompt.source_ids, last]) for prompt in prompts]
            self.copy_ids, self.lengths = stacked(sources, NO_PLACE), np.array([len(ids) for ids in sources])
            columns = [own[own != NO_PLACE].searchsorted(ids[1:-1]) for own, ids in zip(listed, sources, strict=True)]
            self.columns = stacked(columns, listed.shape[1])  # padding copies to no token

    def in_vocabulary(self, ids: np.ndarray) -> np.ndarray:
        return np.where(ids < self.size, ids, self.unk)

    def inputs(self, written: np.ndarray, slots: int) -> dict[str, np.ndarray]:
        inputs, beams = super().inputs(written, slots), written.shape[1]
        inputs["tokens"] = self.in_vocabulary(inputs["tokens"])
        if self.has_mask_slots:  # the last token, and then a [MASK] in the place of the next
            tokens, positions = inputs["tokens"], inputs["positions"]
            inputs["tokens"] = np.column_stack([tokens, self.start_tokens.repeat(beams)]).ravel()
            inputs["positions"] = np.column_stack([positions - 1, positions]).ravel()
            inputs["types"] = inputs["types"].repeat(2)
        if self.copy_mode:
            cues = np.zeros((*written.shape[:2], slots, CUES), np.float32)
            cues[:, :, : self.copy_ids.shape[1]] = copy_cues(self.copy_ids, written)
            inputs["copy_cues"] = cues.reshape(-1, slots, CUES)
            inputs["copy_mask"] = copy_mask(self.lengths, slots).repeat(beams, axis=0)
        return inputs

    def weigh(self, probs: np.ndarray, copy_weights: np.ndarray | None) -> None:
        if copy_weights is not None:
            weights = copy_weights.reshape(*probs.shape[:2], -1)
            listed = probs[..., : self.watched.shape[1]]
            copied, for_vocabulary = self.copied(weights), weights[..., -1:]
            if self.copy_mode == "bias":  # a product, so a token that the vocabulary rules out stays out
                copied *= listed
            probs *= for_vocabulary
            listed += copied
            if self.copy_mode == "bias":
                probs /= for_vocabulary + copied.sum(2, keepdims=True)

    def copied(self, weights: np.ndarray) -> np.ndarray:
        """The copy head's weights, summed over the places of each listed token."""
        (sources, beams, _), width = weights.shape, self.watched.shape[1] + 1
        cells = np.arange(sources * beams).reshape(sources, beams, 1) * width + self.columns[:, None]
        sums = np.bincount(cells.ravel(), weights[..., 1 : cells.shape[2] + 1].ravel(), sources * beams * width)
        return sums.astype(np.float64, copy=False).reshape(sources, beams, width)[..., :-1]
