"""One step's loss and gradients, for the tests here and for the ranks that they launch."""

import numpy as np

from tests.tiny import short_rows
from unimo_sum.batching.batch import Batch, batchify_fn
from unimo_sum.batching.formats.base import convert_example
from unimo_sum.batching.formats.unimo.format import UnimoFormat
from unimo_sum.model.families.unimo.loading import adapt_network
from unimo_sum.model.folder import ModelFolder
from unimo_sum.settings import BatchSettings, NetworkSettings, OptimizerSettings, pick
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.training.step import Stepper

ROWS = short_rows(7)


def network_of(folder, **settings):
    changes = pick(NetworkSettings, {"dropout": 0} | settings)
    network = adapt_network(ModelFolder.open(str(folder)), changes, 0, 0, seed=1)
    network.train()
    return network


def batch_of(folder, rows, copy_head=False, objective="next_token", **settings):
    tokenizer = Tokenizer.from_pretrained(folder)
    examples = [
        convert_example(
            row, UnimoFormat(tokenizer, objective=objective, copy_mode="bias" if copy_head else None), 96, 30
        )
        for row in rows
    ]
    return Batch.of(batchify_fn(examples, 0, "train", settings=pick(BatchSettings, settings), max_seq_len=96))


def gradients(folder, parts=(ROWS,), threads=1, **settings):
    """An empty part is a filler, as a rank gets when the rows run out."""
    network = network_of(folder, **settings)
    stepper = Stepper(network, pick(OptimizerSettings, settings), threads)
    batches = [
        batch_of(folder, rows or ROWS[:1], network.config.copy_head, network.config.objective, **settings)
        for rows in parts
    ]
    loss = stepper.backward(batches, [bool(rows) for rows in parts])
    trained = {name: parameter for name, parameter in network.named_parameters() if not parameter.stop_gradient}
    found = {name: parameter.grad.numpy() / stepper.optimizer.loss_scale for name, parameter in trained.items()}
    return found | {"loss": loss.numpy()}


def assert_close(ours, expected, tolerance=2e-5):
    assert ours.keys() == expected.keys()
    for name in expected:
        np.testing.assert_allclose(ours[name], expected[name], rtol=tolerance, atol=tolerance, err_msg=name)
