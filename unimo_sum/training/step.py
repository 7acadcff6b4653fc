"""The loss, and one optimizer step over any number of batches and ranks."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial

import paddle
from paddle import Tensor
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch
from unimo_sum.model import bf16, ops
from unimo_sum.model.network import Network
from unimo_sum.runtime import ranks
from unimo_sum.runtime.lanes import MOST_LANES, Lanes
from unimo_sum.settings import OptimizerSettings
from unimo_sum.training.optimizer import Optimizer
from unimo_sum.training.replicas import Replicas

AMP_TYPES = {"fp16": "float16", "bf16": "bfloat16"}
TINY = 1e-20


def summed_loss(
    logits: Tensor, copy_weights: Tensor | None, batch: Batch, smoothing: float, as_bias: bool = False
) -> Tensor:
    """The label-smoothed cross entropy, summed over the labels. The caller divides: a step may span batches."""
    logits, labels = logits.astype("float32"), paddle.to_tensor(batch.labels)
    nll = F.cross_entropy(logits, labels, reduction="none").flatten()  # [labels]
    # The mean of all tokens' nll, without one-hot labels or log_softmax, which takes seconds on a CPU.
    log_sum = nll + paddle.index_sample(logits, labels.unsqueeze(1)).flatten()
    uniform = log_sum - logits.mean(1)
    if copy_weights is not None and as_bias:
        # A token's probability is multiplied by the weights of the vocabulary and of its places, and all renormalized.
        source_ids = paddle.to_tensor(batch.source_ids())
        source_probs = paddle.exp(paddle.index_sample(logits, source_ids) - log_sum.unsqueeze(1))
        log_total = paddle.log(copy_weights[:, -1] + (copy_weights[:, :-1] * source_probs).sum(1) + TINY)
        nll = nll + log_total - paddle.log((copy_weights * paddle.to_tensor(batch.copy_answers)).sum(1) + TINY)
        uniform = uniform + log_total - paddle.log(copy_weights[:, -1] + TINY)  # as for the many not in the source
    elif copy_weights is not None:
        right = copy_weights * paddle.to_tensor(batch.copy_answers)
        generated = right[:, -1] * paddle.exp(-nll)
        prob = generated + right[:, :-1].sum(1) + TINY
        # The vocabulary is smoothed as far as it wrote the label, or every copied token would only flatten it.
        nll, uniform = -paddle.log(prob), uniform * (generated / prob).detach()
    return ((1 - smoothing) * nll + smoothing * uniform).sum()


@dataclass(frozen=True)
class Outcome:
    loss: float  # the mean over all target tokens of the step
    stop: bool  # whether any rank was asked to
    diverged: bool


class Stepper:
    def __init__(self, network: Network, settings: OptimizerSettings, threads: int = 1) -> None:
        network.recompute, on_cpu = settings.recompute, paddle.get_device() == "cpu"
        self.settings, self.optimizer = settings, Optimizer(network, settings)
        lanes = Lanes(threads)
        self.replicas = Replicas(network, lanes) if on_cpu and lanes.count > 1 else None
        # DataParallel sends gradients while the backward pass runs, but misses those of recomputed layers and replicas.
        self.wrapped = ranks.world_size() > 1 and not (settings.recompute or self.replicas)
        self.model = paddle.DataParallel(network) if self.wrapped else network
        self.config = network.config
        self.precision: Callable[[], AbstractContextManager[None]] | None = None
        if settings.use_amp and not on_cpu:
            self.precision = partial(paddle.amp.auto_cast, dtype=AMP_TYPES[settings.amp_dtype])
        elif settings.use_amp and settings.amp_dtype == "bf16" and bf16.gemm():
            self.precision = ops.bf16_products

    def backward(self, batches: Sequence[Batch], weights: Sequence[int], seed: int = 0) -> Tensor:
        """Add up the gradients, and give this rank's part of the loss. A batch of weight 0 only keeps step."""
        own_labels = sum(weight * len(batch.masked_positions) for batch, weight in zip(batches, weights, strict=True))
        labels = ranks.add_up(paddle.full([], own_labels, "float32"))
        losses = []
        for index, (batch, weight) in enumerate(zip(batches, weights, strict=True), 1):
            run, own_seed = partial(self.run, weight / labels), seed + index * MOST_LANES
            with self.model.no_sync() if self.wrapped and index < len(batches) else nullcontext():
                losses += (
                    self.replicas.backward(run, batch, own_seed)
                    if self.replicas
                    else [run(self.model, batch, own_seed)]
                )
        if self.replicas:
            self.replicas.collect()
        for parameter in () if self.wrapped else self.optimizer.parameters:
            ranks.add_up(parameter.grad)
        return paddle.add_n(losses)

    def run(self, factor: Tensor, model: Network, batch: Batch, seed: int) -> Tensor:
        with self.precision() if self.precision else nullcontext():
            logits, copy_weights = model(batch, seed)
        loss = (
            summed_loss(logits, copy_weights, batch, self.settings.label_smoothing, self.config.copies_by_bias) * factor
        )
        # DataParallel averages over the ranks, and the loss is a sum over them.
        (loss * (self.optimizer.loss_scale * (ranks.world_size() if self.wrapped else 1))).backward()
        return loss.detach()

    def step(
        self, batches: Sequence[Batch], weights: Sequence[int], rate: float, stop: bool = False, seed: int = 0
    ) -> Outcome:
        self.model.train()
        shared = ranks.add_up(paddle.stack([self.backward(batches, weights, seed), paddle.full([], stop, "float32")]))
        # The one time in a step that the host waits for the device.
        loss, stops, squared_norm = paddle.concat([shared, self.optimizer.squared_norm().reshape([1])]).tolist()
        diverged = not math.isfinite(loss) or not (math.isfinite(squared_norm) or self.optimizer.scales_loss)
        if not diverged:
            self.optimizer.step(rate, squared_norm)
        return Outcome(loss, stops > 0, diverged)
