"""What each dense layer is fed while the model summarizes."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock

import numpy as np
from paddle import Tensor, nn

from unimo_sum.export.graphs import weights_of
from unimo_sum.export.quantization import Channels
from unimo_sum.model import ops
from unimo_sum.model.step import Step, Vocabulary


@contextmanager
def watching(step: Step) -> Iterator[dict[str, Channels]]:
    """Yield the channels of each dense layer's input, by the name of its weight. They are filled as `step` runs."""
    names = {id(weight): name for name, weight in weights_of(step).items()}
    seen, lanes_take_turns = defaultdict[str, Channels](Channels), Lock()

    def watch(name: str, _: nn.Layer, inputs: tuple[Tensor]) -> None:
        with lanes_take_turns:
            seen[name].add(np.asarray(inputs[0]))

    dense = (layer for layer in step.sublayers() if isinstance(layer, ops.Linear | Vocabulary))
    hooks = [layer.register_forward_pre_hook(partial(watch, names[id(layer.weight)])) for layer in dense]
    try:
        yield seen
    finally:
        for hook in hooks:
            hook.remove()
