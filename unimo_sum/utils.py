"""The eight functions of PaddleNLP's unimo-text example."""

from unimo_sum.runtime.startup import import_paddle_untuned

import_paddle_untuned()

from unimo_sum.batching.batch import batchify_fn
from unimo_sum.batching.formats.base import convert_example
from unimo_sum.batching.loader import create_data_loader
from unimo_sum.decoding.stock_output import post_process_sum, select_sum
from unimo_sum.metrics.paddlenlp_style import compute_metrics
from unimo_sum.training.monitor import print_args
from unimo_sum.training.trainer import set_seed

__all__ = [
    "batchify_fn",
    "compute_metrics",
    "convert_example",
    "create_data_loader",
    "post_process_sum",
    "print_args",
    "select_sum",
    "set_seed",
]
