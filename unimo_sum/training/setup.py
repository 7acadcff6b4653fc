"""A run's settings and tokenizer, settled and checked before any weights are read."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

from unimo_sum import settings as groups
from unimo_sum.data.lengths import MARKS
from unimo_sum.data.settings import FileSettings
from unimo_sum.data.spool import Pairs
from unimo_sum.errors import UserError
from unimo_sum.metrics.settings import MetricSettings
from unimo_sum.model.folder import ModelFolder, check_positions
from unimo_sum.runtime import ranks
from unimo_sum.settings import pick
from unimo_sum.tokenizer.unimo import Tokenizer
from unimo_sum.tokenizer.vocabulary import build_tokenizer, extend_vocab, pad_vocab


@dataclass(frozen=True)
class TrainingSettings:
    model: groups.ModelSettings
    data: groups.DataSettings
    files: FileSettings
    run: groups.RunSettings
    output: groups.OutputSettings
    network: groups.NetworkSettings
    vocabulary: groups.VocabularySettings
    lengths: groups.LengthSettings
    size: groups.BatchSizeSettings
    batching: groups.BatchSettings
    optimizer: groups.OptimizerSettings
    decoding: groups.DecodingSettings
    metrics: MetricSettings
    runtime: groups.RuntimeSettings

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "TrainingSettings":
        return cls(*(pick(member.type, values) for member in fields(cls)))  # type: ignore[arg-type]

    def flat(self) -> dict[str, Any]:
        return {name: value for group in asdict(self).values() for name, value in group.items()}

    def identity(self, train: Pairs, dev: Pairs | None) -> dict[str, Any]:
        """What must not change for a resumed run to be the same run."""
        deciding = (self.network, self.vocabulary, self.lengths, self.size, self.batching, self.optimizer)
        values = {f"--{name}": value for group in deciding for name, value in asdict(group).items()}
        del values["--recompute"]  # changes no number, and is the cure for running out of memory
        values |= {"--seed": self.decoding.seed, "the number of ranks": ranks.world_size()}
        values |= {"the training rows": train.fingerprint, "the dev rows": dev.fingerprint if dev else None}
        return json.loads(json.dumps(values))

    def check(self, folder: ModelFolder, tokenizer: Tokenizer) -> None:
        network, lengths, layers = self.network, self.lengths, folder.config.num_hidden_layers
        if (network.num_layers or 0) > layers:
            raise UserError(f"--num_layers {network.num_layers} is more than the model's {layers}. Lower it.")
        if network.freeze_layers > (kept := network.num_layers or layers):
            raise UserError(f"--freeze_layers {network.freeze_layers} is more than the model's {kept}. Lower it.")
        if lengths.max_seq_len <= lengths.max_target_len + MARKS:
            raise UserError(
                f"--max_seq_len {lengths.max_seq_len} leaves no room for a source beside "
                f"--max_target_len {lengths.max_target_len}. Raise the first, or lower the second."
            )
        positions = folder.config.max_position_embeddings
        if network.stretch_positions:
            positions = max(positions, lengths.max_seq_len)
        check_positions(positions, max_seq_len=lengths.max_seq_len, max_dec_len=self.decoding.max_dec_len)
        if "model_max_length" in self.vocabulary.tokenizer_kwargs[::2]:
            check_positions(tokenizer.model_max_length or positions, max_seq_len=lengths.max_seq_len)
        if self.run.early_stopping_patience and not (self.run.do_eval or self.data.eval_fraction):
            raise UserError("--early_stopping_patience goes by the dev score. Add --do_eval.")


def prepare_tokenizer(
    folder: ModelFolder, settings: groups.VocabularySettings, sample: list[tuple[str, str]]
) -> Tokenizer:
    tokenizer = build_tokenizer(
        settings.tokenizer_name_or_path or folder.path,
        tokenizer_kwargs=settings.tokenizer_kwargs,
        vocab_extra_ids=settings.vocab_extra_ids,
    )
    if settings.extend_vocab:
        tokenizer = extend_vocab(tokenizer, sample)
    return pad_vocab(tokenizer, settings.pad_vocab_to_multiple_of)
