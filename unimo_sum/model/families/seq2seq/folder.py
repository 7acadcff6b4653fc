"""An encoder-decoder's folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from unimo_sum.batching.formats.seq2seq import Seq2SeqFormat
from unimo_sum.errors import UserError
from unimo_sum.model.families.pretrained import PretrainedFolder
from unimo_sum.model.families.seq2seq.config import Seq2SeqConfig
from unimo_sum.model.weights import Weights

if TYPE_CHECKING:
    from unimo_sum.model.network import Network


@dataclass(frozen=True)
class Folder(PretrainedFolder):
    config_of = Seq2SeqConfig.of
    peft_task = "SEQ_2_SEQ_LM"

    @property
    def word_table(self) -> tuple[str, ...]:
        tables = ("shared", "encoder.embed_tokens", "decoder.embed_tokens")
        return tuple(self.config.stored_name(f"{table}.weight") for table in tables)

    def read_format(self) -> Seq2SeqFormat:
        return Seq2SeqFormat.open(self.whole.path, self.config.max_position_embeddings)

    def new_network(self, config: Seq2SeqConfig) -> "Network":
        from unimo_sum.model.families.seq2seq.network import Seq2Seq

        return Seq2Seq(config)

    def read_weights(self) -> Weights:
        weights = super().read_weights()
        if not self.config.is_t5:  # bart-large-cnn, for one, is saved without it
            weights.setdefault("final_logits_bias", np.zeros((1, self.config.vocab_size), np.float32))
        return weights

    def refuse(self, given: Mapping[str, Any]) -> None:
        super().refuse(given)
        if self.config.is_t5 and given.get("use_amp") and given.get("amp_dtype", "fp16") == "fp16":
            raise UserError("A T5 overflows in fp16. Add --amp_dtype bf16, or leave --use_amp out.")
