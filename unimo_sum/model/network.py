"""What training and decoding need of any family's network."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import paddle
from paddle import Tensor, nn
from paddle.nn import functional as F

from unimo_sum.batching.batch import Batch
from unimo_sum.errors import UserError
from unimo_sum.model import ops
from unimo_sum.model.step import Step
from unimo_sum.model.weights import Weights, tensor_of
from unimo_sum.settings import NetworkSettings, OptimizerSettings


class Prediction(Protocol):
    """What a network makes of a batch. It is a tuple, as `DataParallel` looks for tensors in no other object."""

    @property
    def logits(self) -> Tensor:
        """[labels, vocabulary]"""

    def summed_loss(self, smoothing: float = 0) -> Tensor:
        """The label-smoothed cross entropy, summed over the labels. The caller divides: a step may span batches."""


class Logits(NamedTuple):
    """The prediction of a network that has nothing but logits."""

    logits: Tensor
    labels: np.ndarray

    def losses(self) -> tuple[Tensor, Tensor]:
        """For each label: its negative log-likelihood, and the log of its row's sum of exponentials."""
        logits, labels = self.logits.astype("float32"), paddle.to_tensor(self.labels)
        nll = F.cross_entropy(logits, labels, reduction="none").flatten()
        # Without one-hot labels or log_softmax, which takes seconds on a CPU.
        return nll, nll + paddle.index_sample(logits, labels.unsqueeze(1)).flatten()

    def summed_loss(self, smoothing: float = 0) -> Tensor:
        nll, log_sum = self.losses()
        if not smoothing:
            return nll.sum()
        return ((1 - smoothing) * nll + smoothing * (log_sum - self.logits.astype("float32").mean(1))).sum()


class Network(nn.Layer):
    """It sees a batch's real tokens only, as [tokens, hidden], and computes logits only where there is a label.

    A family's subclass has a `config`, its `layers` from the bottom up, and `embeddings`, the parts below them.
    """

    recompute = False

    def forward(self, batch: Batch, seed: int = 0) -> Prediction:
        """The prediction of each of the batch's labels. On a CPU, `seed` decides what drops out."""
        raise NotImplementedError

    def cached_step(self, banned_ids: Collection[int]) -> Step:
        """The network as decoding and the export run it. `banned_ids` get no probability."""
        raise NotImplementedError

    def rate_ratios(self, settings: OptimizerSettings) -> Iterator[tuple[nn.Layer, float]]:
        """Parts and their shares of the learning rate. The top layer has all; the embeddings lie below the first."""
        for depth, layer in enumerate(reversed(self.layers)):
            yield layer, settings.layer_lr_decay**depth
        for part in self.embeddings:
            yield part, settings.layer_lr_decay ** len(self.layers)

    def set_rates(self, settings: OptimizerSettings) -> None:
        """Note each parameter's share of the rate on it, where any of Paddle's optimizers looks."""
        for part, ratio in self.rate_ratios(settings):
            for parameter in part.parameters():
                parameter.optimize_attr["learning_rate"] = ratio

    def freeze(self, settings: NetworkSettings) -> None:
        embeddings = self.embeddings if settings.freeze_embeddings else []
        for part in [*embeddings, *self.layers[: settings.freeze_layers]]:
            for parameter in part.parameters():
                parameter.stop_gradient = True

    def run(self, layer: Callable[..., Tensor], seeds: Sequence[int], *states: Tensor | None, **rest: Any) -> Tensor:
        """A layer's output. Under `recompute` its steps are not kept, but run again and dropping out the same."""

        def seeded(*inputs: Tensor | None) -> Tensor:
            ops.seed_dropout(*seeds)
            return layer(*inputs, **rest)

        if self.recompute and any(x is not None and not x.stop_gradient for x in states):
            from paddle.distributed.fleet.utils import recompute

            return recompute(seeded, *states, preserve_rng_state=not ops.on_cpu())
        return seeded(*states)

    def take_weights(self, weights: Weights, origin: Path, stored_name: Callable[[str], str] = str) -> None:
        """Set every parameter. What is used leaves `weights`, so that memory holds the model once."""
        for own_name, parameter in self.named_parameters():
            name = stored_name(own_name)
            array = tensor_of(weights, name, origin)
            is_float = array.dtype.kind == "f" or array.dtype.name == "bfloat16"
            if list(array.shape) != list(parameter.shape) or not is_float:
                raise UserError(
                    f"{origin}: {name} is {array.dtype} {list(array.shape)}, but its config.json calls for "
                    f"floats {list(parameter.shape)}. The files are not from the same model."
                )
            if ops.runs_on_cpu(parameter):  # with no widened copy between
                np.copyto(ops.view(parameter), weights.pop(name))
            else:
                parameter.set_value(np.ascontiguousarray(weights.pop(name), np.float32))
            parameter.name = name  # optimizer state is keyed by it, and the automatic one differs between runs
        self.eval()
