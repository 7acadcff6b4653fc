"""One optimizer step over any number of batches and ranks."""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial

import paddle
from paddle import Tensor

from unimo_sum.batching.batch import Batch
from unimo_sum.model import ops
from unimo_sum.model.network import Network
from unimo_sum.runtime import ranks
from unimo_sum.runtime.lanes import MOST_LANES, Lanes
from unimo_sum.settings import OptimizerSettings
from unimo_sum.training.optimizer import Optimizer
from unimo_sum.training.replicas import Replicas

AMP_TYPES = {"fp16": "float16", "bf16": "bfloat16"}


def overlaps_sending() -> bool:
    """Whether to use DataParallel, which sends gradients while the backward pass runs.

    It misses those of recomputed layers. On a CPU it gains nothing, and gives up on a slow rank.
    """
    return not ops.on_cpu()


@dataclass(frozen=True)
class Outcome:
    loss: float  # the mean over all target tokens of the step
    stop: bool  # whether any rank was asked to
    diverged: bool


class Stepper:
    def __init__(self, network: Network, settings: OptimizerSettings, threads: int = 1) -> None:
        network.recompute = settings.recompute
        self.network, self.settings, self.optimizer = network, settings, Optimizer(network, settings)
        self.wrapped = ranks.world_size() > 1 and overlaps_sending() and not settings.recompute
        if self.wrapped:
            ranks.gather(None)  # its first act is a broadcast, which waits only so long
        self.model = paddle.DataParallel(network) if self.wrapped else network
        self.replicas = Replicas(network, Lanes(threads)) if paddle.get_device() == "cpu" and not self.wrapped else None
        self.precision = None
        if settings.use_amp and paddle.get_device() != "cpu":
            self.precision = partial(paddle.amp.auto_cast, dtype=AMP_TYPES[settings.amp_dtype])

    def backward(self, batches: Sequence[Batch], weights: Sequence[int], seed: int = 0) -> Tensor:
        """Add up the gradients, and give this rank's part of the loss. A batch of weight 0 only keeps step."""
        own_labels = sum(weight * len(batch.masked_positions) for batch, weight in zip(batches, weights, strict=True))
        labels = ranks.add_up(paddle.full([], own_labels, "float32"))
        losses = []
        for index, (batch, weight) in enumerate(zip(batches, weights, strict=True), 1):
            run, own_seed = partial(self.run, weight / labels), seed + index * MOST_LANES
            with self.model.no_sync() if self.wrapped and index < len(batches) else nullcontext():
                if self.replicas:
                    losses += self.replicas.backward(run, batch, own_seed)
                else:
                    losses.append(run(self.model, batch, own_seed))
        if self.replicas:
            self.replicas.collect()
        if not self.wrapped:
            for parameter in self.optimizer.parameters:
                ranks.add_up(parameter.grad)
        return paddle.add_n(losses)

    def run(self, factor: Tensor, model: Network, batch: Batch, seed: int) -> Tensor:
        with self.precision() if self.precision else nullcontext():
            prediction = model(batch, seed)
        loss = prediction.summed_loss(self.settings.label_smoothing) * factor
        # DataParallel averages over the ranks, and the loss is a sum over them.
        (loss * (self.optimizer.loss_scale * (ranks.world_size() if self.wrapped else 1))).backward()
        return loss.detach()

    @paddle.no_grad()
    def summed_nll(self, batch: Batch) -> float:
        """The negative log-likelihood of the batch's labels, without dropout or smoothing, on this rank alone."""
        self.network.eval()
        return self.network(batch).summed_loss().item()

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
