"""AdamW with a linear schedule, and with clipping and loss scaling done in one pass over the gradients."""

import math
from collections.abc import Mapping

import numpy as np
import paddle
from paddle import Tensor
from paddle.utils import unique_name

from unimo_sum.model import ops
from unimo_sum.model.network import Network
from unimo_sum.settings import OptimizerSettings

STEPS_BEFORE_RESCALING = 1000


def learning_rate(settings: OptimizerSettings, steps_done: int, total_steps: int) -> float:
    warmup = math.floor(settings.warmup_proportion * total_steps)
    if steps_done < warmup:
        return settings.learning_rate * steps_done / warmup
    return settings.learning_rate * (total_steps - steps_done) / max(1, total_steps - warmup)


class Optimizer:
    def __init__(self, network: Network, settings: OptimizerSettings) -> None:
        self.settings = settings
        self.parameters = [parameter for parameter in network.parameters() if not parameter.stop_gradient]
        network.set_rates(settings)
        self.adamw = paddle.optimizer.AdamW(
            settings.learning_rate,
            settings.beta1,
            settings.beta2,
            settings.epsilon,
            self.parameters,
            settings.weight_decay,
            apply_decay_param_fun=lambda name: "bias" not in name and "norm" not in name,
        )
        # GradScaler would wait for the GPU a second time each step, to learn what the gradient's norm already says.
        self.scales_loss = settings.use_amp and settings.amp_dtype == "fp16" and paddle.get_device() != "cpu"
        self.loss_scale, self.steps_at_scale = settings.scale_loss if self.scales_loss else 1.0, 0

    def squared_norm(self) -> Tensor:
        """The squared norm of all gradients, left on the device."""
        if not ops.on_cpu():  # there a product of two vectors is cuBLAS's dot, and the host waits for each
            return paddle.add_n([paddle._C_ops.squared_l2_norm(parameter.grad) for parameter in self.parameters])
        flat = (parameter.grad.flatten() for parameter in self.parameters)
        return paddle.add_n([paddle.matmul(gradient, gradient) for gradient in flat])

    @paddle.no_grad()
    def step(self, rate: float, squared_norm: float) -> None:
        """`squared_norm` is of the gradients as they are, still scaled. If they overflowed, nothing is updated."""
        if not math.isfinite(squared_norm):
            self.loss_scale, self.steps_at_scale = self.loss_scale / 2, 0
        else:
            norm, limit = math.sqrt(squared_norm) / self.loss_scale, self.settings.max_grad_norm
            factor = (limit / norm if 0 < limit < norm else 1) / self.loss_scale
            if factor != 1:
                for parameter in self.parameters:
                    parameter.grad.scale_(factor)
            self.adamw.set_lr(rate)
            with unique_name.guard():  # so that the moments have the same names in every process
                self.adamw.step()
            if self.scales_loss:
                self.steps_at_scale += 1
        if self.steps_at_scale == STEPS_BEFORE_RESCALING:
            self.loss_scale, self.steps_at_scale = self.loss_scale * 2, 0
        self.adamw.clear_grad(set_to_zero=False)

    def state(self) -> dict[str, np.ndarray]:
        moments = {name: tensor.numpy() for name, tensor in self.adamw.state_dict().items()}
        return moments | {"loss_scale": np.array([self.loss_scale, self.steps_at_scale], np.float64)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.loss_scale, self.steps_at_scale = float(state["loss_scale"][0]), int(state["loss_scale"][1])
        moments = (name for name in state if name != "loss_scale")
        self.adamw.set_state_dict({name: paddle.to_tensor(state[name], place=paddle.CPUPlace()) for name in moments})
