"""A chat model's folder."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from unimo_sum.batching.formats.chat import ChatFormat
from unimo_sum.model.families.decoder.config import DecoderConfig
from unimo_sum.model.families.pretrained import PretrainedFolder

if TYPE_CHECKING:
    from unimo_sum.model.network import Network


@dataclass(frozen=True)
class Folder(PretrainedFolder):
    config_of = DecoderConfig.of
    peft_task = "CAUSAL_LM"
    word_table = ("model.embed_tokens.weight",)

    def read_format(self) -> ChatFormat:
        return ChatFormat.open(self.whole.path, self.config.max_position_embeddings)

    def new_network(self, config: DecoderConfig) -> "Network":
        from unimo_sum.model.families.decoder.network import Decoder

        return Decoder(config)
