"""What each dense layer is fed, on the built-in texts. Quantization takes the mean and the spread of each channel."""

from typing import cast

import numpy as np
import paddle
from paddle import Tensor

from unimo_sum.batching.batch import Batch, batchify_fn
from unimo_sum.batching.examples import convert_example
from unimo_sum.export.samples import samples_for
from unimo_sum.model import ops
from unimo_sum.model.network import Network
from unimo_sum.settings import BatchSettings
from unimo_sum.text.tokenizer import Tokenizer

LONGEST_ROW, LONGEST_TITLE = 128, 20  # tokens; a text's opening stands for its title


@paddle.no_grad()
def dense_inputs(network: Network, tokenizer: Tokenizer) -> dict[str, np.ndarray]:
    """[tokens, channels], by the name of the weight that multiplies them."""
    config, seen = network.config, dict[str, np.ndarray]()
    length = min(LONGEST_ROW, config.max_position_embeddings)
    examples = [
        convert_example(
            {"content": text, "title": text, "task": next(iter(config.tasks), "")},
            tokenizer,
            length,
            min(LONGEST_TITLE, length // 4),
            long_source="truncate",
            objective=config.objective,
            copy_head=config.copy_head,
            tasks=config.tasks,
        )
        for text in samples_for(tokenizer)
    ]

    def keep(weight: Tensor, x: Tensor) -> None:
        seen[weight.name] = x.numpy()

    dense = (layer for layer in network.sublayers() if isinstance(layer, ops.Linear))
    hooks = [layer.register_forward_pre_hook(lambda layer, x: keep(layer.weight, x[0])) for layer in dense]
    hooks.append(network.lm_head.register_forward_post_hook(lambda _, __, y: keep(network.word_embeddings, y)))
    network.eval()
    arrays = batchify_fn(examples, tokenizer.pad_token_id, "train", settings=BatchSettings())
    network(Batch.of(cast(dict[str, np.ndarray], arrays)))
    for hook in hooks:
        hook.remove()
    return seen
