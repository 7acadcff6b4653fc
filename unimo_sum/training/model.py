"""`unimo_sum.Model`: any family's network, for a training loop of the user's own."""

from unimo_sum.runtime.startup import import_paddle

import_paddle()

import os
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import paddle
from numpy.typing import ArrayLike

from unimo_sum import settings as groups
from unimo_sum.batching.batch import Batch
from unimo_sum.errors import UserError
from unimo_sum.extraction.files import read_rankers, write_rankers
from unimo_sum.model.folder import SETTINGS_FILE, ModelFolder, write_settings
from unimo_sum.model.network import Prediction
from unimo_sum.runtime import ranks
from unimo_sum.runtime.atomic import atomic_path, is_within, resolved
from unimo_sum.runtime.startup import start_paddle
from unimo_sum.training.settings import TrainingSettings

GROUPS = (
    groups.NetworkSettings,
    groups.LengthSettings,
    groups.DecodingSettings,
    groups.BatchSizeSettings,
    groups.RuntimeSettings,
)


class Model(paddle.nn.Layer):
    """Give `format` and `args` to `create_data_loader`, and call the model on each of its batches."""

    def __init__(self, folder: ModelFolder, settings: TrainingSettings) -> None:
        super().__init__()
        self._folder, self._settings, self._adapted = folder, settings, folder.adapt(settings, {}, False)
        self._summarizes, self._saved_to = folder.summarizes, set[Path]()
        self.format = self._adapted.format.following(settings.lengths, settings.decoding)
        flat = settings.flat()
        self.args = Namespace(**{name: flat[name] for name in groups.names(*GROUPS)})
        self.network = self._adapted.network(settings.lengths.max_seq_len)
        self.network.set_rates(settings.optimizer)
        self.eval()

    @classmethod
    def from_pretrained(cls, model_name_or_path: str | os.PathLike[str], **settings: Any) -> "Model":
        """The model as `train` would start from it, in evaluation mode. The settings are named as the flags are."""
        groups.refuse_unknown(settings, *GROUPS)
        folder = ModelFolder.open(os.fspath(model_name_or_path))
        if folder.is_export:
            raise UserError(f"{folder.path} is an export, which cannot be trained. Give the checkpoint it came from.")
        folder.refuse(settings)
        chosen = TrainingSettings.of(
            {**folder.settings, "tasks": folder.config.tasks, "extend_vocab": False, **settings}
        )
        start_paddle(chosen.runtime)
        return cls(folder, chosen)

    def forward(self, batch: Mapping[str, ArrayLike]) -> Prediction:
        """The `logits` at the batch's masked positions, a row for each of its labels, and `summed_loss(smoothing)`."""
        self._summarizes |= self.training and paddle.is_grad_enabled()
        seed = int(np.random.randint(2**31)) + ranks.rank() if self.training else 0
        return self.network(Batch.of(batch), seed)

    def save_pretrained(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a folder that `predict` takes. Replacing one that this model did not save needs `overwrite`."""
        output = resolved(path)
        if output.exists() and (output.is_file() or any(output.iterdir())):
            if not (output / SETTINGS_FILE).is_file() or any(is_within(own, output) for own in self._adapted.needs):
                raise UserError(f"{path} holds an adapter's base, or is no checkpoint. Give another folder.")
            if not (overwrite or output in self._saved_to):
                raise UserError(f"{path} holds a model. Give another folder, or overwrite=True.")
        if ranks.rank() == 0:
            rankers = read_rankers(self._folder.path)
            with atomic_path(output) as scratch:
                self._adapted.save(scratch, self.network)
                write_settings(scratch, self._settings.lengths, self._settings.decoding, self._summarizes)
                write_rankers(scratch, rankers)
        self._saved_to.add(output)
