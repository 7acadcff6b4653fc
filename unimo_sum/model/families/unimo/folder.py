"""The folder of a UNIMO, or of a BERT or an ERNIE that is to become one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unimo_sum.batching.formats.unimo.format import UnimoFormat
from unimo_sum.errors import UserError
from unimo_sum.model.families.unimo.config import UnimoConfig, changed_config, with_tasks, write_config
from unimo_sum.model.families.unimo.importers import with_defaults
from unimo_sum.model.folder import Adapted, ModelFolder, Samples
from unimo_sum.settings import LengthSettings, NetworkSettings, VocabularySettings, check_positions, pick
from unimo_sum.text.tokenizer import Tokenizer
from unimo_sum.text.tokenizer.vocabulary import build_tokenizer, extend_vocab, pad_vocab

if TYPE_CHECKING:
    from unimo_sum.model.network import Network

UNTUNED_UNIMO = ("unimo-text-1.0", "unimo-text-1.0-large")
RECIPE_LAYERS = 12  # of the models that the recipes are written for


@dataclass(frozen=True)
class Folder(ModelFolder):
    config: UnimoConfig

    @staticmethod
    def config_of(values: Mapping[str, Any]) -> UnimoConfig:
        return pick(UnimoConfig, with_defaults(values))

    @property
    def summarizes(self) -> bool:
        return self.stored.get("summarizes", self.model_type == "unimo" and self.path.name not in UNTUNED_UNIMO)

    def read_format(self) -> UnimoFormat:
        return UnimoFormat.of(Tokenizer.from_pretrained(self.path), self.config)

    def load(self) -> "Network":
        from unimo_sum.model.families.unimo.loading import load_network

        return load_network(self)

    def describe(self, output: Path, network: "Network") -> None:
        tokenizer = Tokenizer.from_pretrained(self.path)
        write_config(output, network.config, tokenizer)
        tokenizer.save_pretrained(output)

    def refuse(self, given: Mapping[str, Any]) -> None:
        for flag in ("lora_rank", "instruction"):
            if given.get(flag):
                raise UserError(f"--{flag} is not for a {self.model_type} model. Leave it out, or give a chat model.")

    def suit(self, recipe: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        if recipe.get("lora_rank"):
            raise UserError(f"That recipe is for chat models, BART and T5. For {self.model_type}, use --config zh-cpu.")
        suited, layers = dict(recipe), pick(NetworkSettings, given).num_layers or self.config.num_hidden_layers
        if "freeze_layers" in recipe:
            suited["freeze_layers"] = recipe["freeze_layers"] * min(layers, RECIPE_LAYERS) // RECIPE_LAYERS
        if "objective" in recipe and (self.summarizes or self.model_type == "unimo"):  # it has learnt one already
            suited["objective"] = None
        return suited

    def for_long_titles(self, recipe: Mapping[str, Any], lengths: LengthSettings) -> dict[str, Any]:
        """The model's own objective, unless it reads in windows, where mask slots take no room."""
        return {"objective": None} if recipe.get("objective") and lengths.long_source != "windows" else {}

    def adapt(self, settings: Any, samples: Samples, resumed: bool) -> Adapted:
        changes, lengths = settings.network, settings.lengths
        folder = replace(self, config=with_tasks(self.config, settings.data.tasks, samples))
        tokenizer = Tokenizer.from_pretrained(self.path) if resumed else folder.grow(settings.vocabulary, samples)
        config = changed_config(folder.config, changes)
        positions = max(config.max_position_embeddings, lengths.max_seq_len if changes.stretch_positions else 0)
        if "model_max_length" in settings.vocabulary.tokenizer_kwargs[::2]:
            check_positions(tokenizer.model_max_length or positions, max_seq_len=lengths.max_seq_len)

        def build(max_seq_len: int) -> "Network":
            from unimo_sum.model.families.unimo.loading import adapt_network

            seed, windows = settings.decoding.seed, lengths.long_source == "windows"
            return adapt_network(folder, changes, tokenizer.vocab_size, max_seq_len, seed, windows)

        def save(path: Path, network: "Network") -> None:
            from unimo_sum.model.families.unimo.loading import save_network

            save_network(path, network, tokenizer)

        format = replace(UnimoFormat.of(tokenizer, config), positions=positions, long_source=lengths.long_source)
        return Adapted(format, config, positions, build, save)

    def grow(self, settings: VocabularySettings, samples: Samples) -> Tokenizer:
        """The tokenizer with the tokens that a run adds."""
        tokenizer = build_tokenizer(
            settings.tokenizer_name_or_path or self.path,
            tokenizer_kwargs=settings.tokenizer_kwargs,
            vocab_extra_ids=max(settings.vocab_extra_ids, len(self.config.tasks)),
        )
        if settings.extend_vocab:
            tokenizer = extend_vocab(tokenizer, [pair for pairs in samples.values() for pair in pairs])
        return pad_vocab(tokenizer, settings.pad_vocab_to_multiple_of)
