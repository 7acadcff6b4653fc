"""The next token as a learned mix of the vocabulary and attention over the source."""

from typing import NamedTuple

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.formats.unimo.cues import CUES, copy_mask
from unimo_sum.batching.indices import padded_rows
from unimo_sum.model import ops
from unimo_sum.model.network import Logits
from unimo_sum.model.weights import Weights

TINY = 1e-20
FIRST_CUE_WEIGHTS = (2.5, 2.0, 1.0, -1.5)
OPEN, CLOSED = 5.0, 20.0  # the vocabulary's first score: level with about 150 source tokens, or far above them
OPEN_AS_BIAS = 0.0  # a source token starts twice as likely as the vocabulary has it


class CopyHead(nn.Layer):
    """One softmax over the source's tokens and a last place that stands for the vocabulary."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.query, self.key = ops.Linear(size, size), ops.Linear(size, size)
        self.cue_weights, self.vocabulary = ops.Linear(size, CUES), ops.Linear(size, 1)
        self.scale = size**-0.5

    def forward(self, hidden: Tensor, affinity: Tensor, cues: Tensor, mask: Tensor) -> Tensor:
        """Weights [rows, source + 1], from [rows, hidden], [rows, source], [rows, source, cues], [rows, source]."""
        bonus = paddle.matmul(cues, self.cue_weights(hidden).unsqueeze(-1)).squeeze(-1)
        scores = (affinity * self.scale + bonus).astype("float32") + mask
        return F.softmax(paddle.concat([scores, self.vocabulary(hidden).astype("float32")], axis=-1))

    def over_batch(self, hidden: Tensor, tokens: Tensor, batch: Batch) -> Tensor:
        """The weights for each label, from its state in `hidden` and those of the batch's real `tokens`."""
        counts, sources, cues = batch.label_counts, batch.source_lengths, paddle.to_tensor(batch.copy_cues)
        query_rows, places = padded_rows(counts)
        affinity = paddle.matmul(
            ops.take(self.query(hidden), paddle.to_tensor(query_rows)),
            ops.take(self.key(tokens), paddle.to_tensor(batch.source_tokens)),
            transpose_y=True,
        )  # [examples, most rows, longest source]
        mask = paddle.to_tensor(copy_mask(np.repeat(sources, counts), cues.shape[1]))
        return self(hidden, ops.take(affinity.flatten(0, 1), paddle.to_tensor(places)), cues, mask)


class Copying(NamedTuple):
    """The prediction of a network with a copy head."""

    vocabulary_logits: Tensor  # [labels, vocabulary]
    weights: Tensor  # [labels, longest source + 1], the last for the vocabulary
    batch: Batch
    as_bias: bool

    @property
    def logits(self) -> Tensor:
        """Those of the vocabulary and the head together, so that any loss on them trains both."""
        logits, for_vocabulary = self.vocabulary_logits.astype("float32"), self.weights[:, -1:]
        ids = paddle.to_tensor(self.batch.source_ids() + logits.shape[1] * np.arange(len(logits))[:, None])
        copied = paddle.scatter_nd(ids.reshape([-1, 1]), self.weights[:, :-1].flatten(), [logits.size])
        if self.as_bias:
            return logits + paddle.log(for_vocabulary + copied.reshape(logits.shape) + TINY)
        return paddle.log(for_vocabulary * F.softmax(logits) + copied.reshape(logits.shape) + TINY)

    def summed_loss(self, smoothing: float = 0) -> Tensor:
        """Without a row of the vocabulary for each label, and telling one unknown string from another."""
        logits, weights = self.vocabulary_logits.astype("float32"), self.weights
        nll, log_sum = Logits(logits, self.batch.labels).losses()
        uniform, right = log_sum - logits.mean(1), weights * paddle.to_tensor(self.batch.copy_answers)
        if self.as_bias:
            # A token's probability is multiplied by the weights of the vocabulary and of its places, and renormalized.
            source_logits = paddle.index_sample(logits, paddle.to_tensor(self.batch.source_ids()))
            source_probs = paddle.exp(source_logits - log_sum.unsqueeze(1))
            log_total = paddle.log(weights[:, -1] + (weights[:, :-1] * source_probs).sum(1) + TINY)
            nll = nll + log_total - paddle.log(right.sum(1) + TINY)
            uniform = uniform + log_total - paddle.log(weights[:, -1] + TINY)  # as for the many not in the source
        else:
            generated = right[:, -1] * paddle.exp(-nll)
            prob = generated + right[:, :-1].sum(1) + TINY
            # The vocabulary is smoothed as far as it wrote the label, or every copied token would only flatten it.
            nll, uniform = -paddle.log(prob), uniform * (generated / prob).detach()
        return ((1 - smoothing) * nll + smoothing * uniform).sum()


def new_copy_head(size: int, closed: bool, random: np.random.Generator, bias: bool) -> Weights:
    """A closed head leaves the model's output as it was, until training opens it."""
    weights = {
        "query.weight": np.zeros((size, size)),
        "query.bias": np.zeros(size),
        "key.weight": random.normal(0, size**-0.5, (size, size)),
        "key.bias": np.zeros(size),
        "cue_weights.weight": np.zeros((size, CUES)),
        "cue_weights.bias": np.array(FIRST_CUE_WEIGHTS),
        "vocabulary.weight": np.zeros((size, 1)),
        "vocabulary.bias": np.array([CLOSED if closed else OPEN_AS_BIAS if bias else OPEN]),
    }
    return {f"copy_head.{name}": array for name, array in weights.items()}
