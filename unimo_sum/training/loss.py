"""Label-smoothed cross entropy, with or without a copy head."""

import paddle
from paddle import Tensor
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch

TINY = 1e-20


def summed_loss(logits: Tensor, shares: Tensor | None, batch: Batch, smoothing: float) -> Tensor:
    """The sum over the batch's labels. The caller divides, since a step may span batches and ranks."""
    logits, labels = logits.astype("float32"), paddle.gather(batch.labels.flatten(), batch.masked_positions)
    surprise = F.cross_entropy(logits, labels, reduction="none").flatten()  # [labels]
    # The mean surprise of all tokens, without one-hot labels or log_softmax, which takes seconds on a CPU.
    uniform = surprise + paddle.index_sample(logits, labels.unsqueeze(1)).flatten() - logits.mean(1)
    if shares is not None:
        right = shares * batch.copy_answers
        generated = right[:, -1] * paddle.exp(-surprise)
        chance = generated + right[:, :-1].sum(1) + TINY
        # The vocabulary is smoothed as far as it wrote the label, or every copied token would only flatten it.
        surprise, uniform = -paddle.log(chance), uniform * (generated / chance).detach()
    return ((1 - smoothing) * surprise + smoothing * uniform).sum()
