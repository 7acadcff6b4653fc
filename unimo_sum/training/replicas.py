"""A network for each lane of a CPU. They share their weights, and each adds up gradients of its own."""

import math
from collections.abc import Callable
from copy import deepcopy
from functools import partial

import numpy as np
from paddle import Tensor

from unimo_sum.batching.batch import Batch
from unimo_sum.batching.indices import balanced
from unimo_sum.model.network import Network
from unimo_sum.model.ops import Linear, view
from unimo_sum.runtime.lanes import Lanes

STATE_BYTES = 2.8e9  # of the dense layers' inputs and outputs, which are most of what the backward pass keeps


class Replicas:
    def __init__(self, network: Network, lanes: Lanes) -> None:
        self.lanes, self.networks = lanes, [network, *(replica_of(network) for _ in range(lanes.count - 1))]
        parameters = zip(*(each.parameters() for each in self.networks), strict=True)
        self.trained = [copies for copies in parameters if not copies[0].stop_gradient]
        widths = sum(sum(layer.weight.shape) for layer in network.sublayers() if isinstance(layer, Linear))
        self.tokens_at_once = STATE_BYTES / (4 * widths)

    def backward(self, run: Callable[[Network, Batch, int], Tensor], batch: Batch, seed: int) -> list[Tensor]:
        """The results of `run(network, examples, seed)` in each lane, on about as many tokens.

        A batch too large for `STATE_BYTES` is taken in turns, which on a CPU is no slower.
        """
        lanes = int(np.clip(self.tokens_at_once // batch.lengths.max(), 1, self.lanes.count))
        shares = balanced(batch.lengths, lanes * math.ceil(batch.lengths.sum() / self.tokens_at_once))

        def take_turns(lane: int) -> Tensor:
            own = enumerate(shares[lane::lanes])
            return sum(run(self.networks[lane], batch.only(share), seed + lane + (turn << 32)) for turn, share in own)

        return self.lanes.run([partial(take_turns, lane) for lane in range(min(lanes, len(shares)))])

    def collect(self) -> None:
        """Move all gradients to the first network."""

        def add_up(lane: int) -> None:
            for first, *others in self.trained[lane :: self.lanes.count]:
                for other in (other for other in others if other.grad is not None):
                    np.add(view(first.grad), view(other.grad), out=view(first.grad))
                    other.clear_gradient(False)

        self.lanes.run([partial(add_up, lane) for lane in range(self.lanes.count)])


def replica_of(network: Network) -> Network:
    """A copy in training mode, whose parameters are views of the network's weights."""
    views = {id(parameter): parameter.detach() for parameter in network.parameters()}
    for parameter in network.parameters():
        views[id(parameter)].stop_gradient = parameter.stop_gradient
    replica = deepcopy(network, views)
    replica.train()
    return replica
