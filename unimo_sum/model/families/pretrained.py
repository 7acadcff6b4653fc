"""The folders of the families that Transformers defines: a whole model, or a LoRA adapter of one."""

import shutil
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json, write_json
from unimo_sum.model.adapter import Adapter, Factors, factor_names, fingerprint, new_factors
from unimo_sum.model.folder import Adapted, ModelFolder, Samples
from unimo_sum.model.locate import TEXT_FILES
from unimo_sum.model.weights import Weights, read_weights, write_arrays
from unimo_sum.settings import OptimizerSettings, VocabularySettings, names

if TYPE_CHECKING:
    from unimo_sum.model.network import Network
    from unimo_sum.model.ops import Linear

LORA_RANK, LORA_SCALE, LORA_RATE = 16, 2.0, 5e-4
# Read blind, beams are untrue less often than greedy search. With a length penalty they run on past a title's length.
TUNED_DECODING = {"num_beams": 3, "no_repeat_ngram_size": 4, "length_penalty": 0.0}
OUTPUT_TABLE = "lm_head.weight"
UNIMOS_OWN = {  # settings, and the one value of each that these families honour
    **dict.fromkeys(["num_layers", "objective", "copy_head", "stretch_positions", "tasks"]),
    **asdict(VocabularySettings(extend_vocab=False)),
    "copy_head_lr_ratio": OptimizerSettings().copy_head_lr_ratio,
    "long_source": "truncate",
}


@dataclass(frozen=True)
class PretrainedFolder(ModelFolder):
    """A family of this kind names its `peft_task` and its `word_table`, and builds its network and its format."""

    adapter: Adapter | None = None
    base: "PretrainedFolder | None" = None  # an adapter's

    peft_task: ClassVar[str]

    @property
    def word_table(self) -> tuple[str, ...]:
        """The name of the tokens' embeddings, and any others under which a file may hold them."""
        raise NotImplementedError

    def new_network(self, config: Any) -> "Network":
        raise NotImplementedError

    @property
    def whole(self) -> "PretrainedFolder":
        """The folder that holds the config, the tokenizer and the weights."""
        return self.base or self

    @property
    def files(self) -> list[Path]:
        return super().files + (self.base.files if self.base else [])

    def with_adapter(self, path: Path, adapter: Adapter) -> "PretrainedFolder":
        return replace(self, path=path, adapter=adapter._replace(revision=self.revision), base=self)

    def refuse(self, given: Mapping[str, Any]) -> None:
        for flag, honoured in UNIMOS_OWN.items():
            if given.get(flag) and given[flag] != honoured:
                raise UserError(f"--{flag} is for UNIMO and BERT, not for a {self.model_type} model. Leave it out.")

    def suit(self, recipe: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        if any(recipe.get(flag) for flag in ("copy_head", "objective", "extend_vocab")):
            raise UserError(f"That recipe is for UNIMO and BERT. For a {self.model_type} model, use --config lora.")
        suited = {"learning_rate": LORA_RATE, "label_smoothing": 0.0, "extend_vocab": False, **recipe}
        if self.settings["num_beams"] == 1:
            suited = TUNED_DECODING | suited
        if self.adapter:
            suited["lora_rank"] = self.adapter.rank
        if given.get("lora_rank") == 0:  # an adapter's rate would undo what the model knows
            suited["learning_rate"] = OptimizerSettings().learning_rate
        return suited

    def adapt(self, settings: Any, samples: Samples, resumed: bool) -> Adapted:
        changes, config = settings.network, self.config
        own_rank = self.adapter.rank if self.adapter else 0
        rank = changes.lora_rank
        if rank is None:
            rank = own_rank if resumed else own_rank or LORA_RANK
        if own_rank and rank not in (0, own_rank):
            raise UserError(f"--lora_rank {rank} is not this adapter's rank, {own_rank}. Leave it out.")
        if changes.freeze_layers >= config.depth:
            raise UserError(
                f"--freeze_layers {changes.freeze_layers} leaves none of {config.depth} to train. Lower it."
            )
        if changes.dropout is not None:
            config = replace(config, **{name: changes.dropout for name in names(type(config)) if "dropout" in name})
        adapter = self.adapter or Adapter(self.name, self.revision, rank, LORA_SCALE)

        def build(max_seq_len: int) -> "Network":
            network, factors = self.read_network(config)
            if rank:
                attach(network, factors or first_factors(network, rank, settings.decoding.seed), adapter.scale)
            else:
                merge(network, factors, adapter.scale)
            network.freeze(changes)
            return network

        def save(folder: Path, network: "Network") -> None:
            folder.mkdir(parents=True, exist_ok=True)
            if rank:
                adapter.write(folder, attached(network), self.peft_task, network.base_fingerprint)
            else:
                self.describe(folder, network)
                weights = {parameter.name: parameter.numpy() for parameter in network.parameters()}
                write_arrays(folder / "model.safetensors", weights, {"format": "pt"})

        return Adapted(
            self.format(), config, config.max_position_embeddings, build, save, (self.whole.path,) if rank else ()
        )

    def load(self) -> "Network":
        network, factors = self.read_network(self.config)
        if self.adapter:
            merge(network, factors, self.adapter.scale)
        return network

    def read_network(self, config: Any) -> tuple["Network", dict[str, Factors]]:
        """The whole model's network, and the adapter's factors if there is one."""
        weights = self.read_weights()
        # As in Transformers, two stored tables that differ are both used, whatever the config says.
        if OUTPUT_TABLE in weights and not np.array_equal(weights[self.word_table[0]], weights[OUTPUT_TABLE]):
            config = replace(config, tie_word_embeddings=False)
        if config.tie_word_embeddings:
            weights.pop(OUTPUT_TABLE, None)
        network = self.new_network(config)
        stored = (weights.get(config.stored_name(name)) for name, _ in network.named_parameters())
        network.base_fingerprint = fingerprint(array for array in stored if array is not None)
        network.take_weights(weights, self.whole.path, config.stored_name)
        if not self.adapter:
            return network, {}
        shapes = {name: layer.weight.shape for name, layer in dense_layers(network).items()}
        return network, self.adapter.read_factors(self.path, shapes, network.base_fingerprint)

    def read_weights(self) -> Weights:
        """The whole model's tensors, under the names that `stored_name` gives."""
        weights, table = read_weights(self.whole.path, widen=False), self.word_table[0]
        if table.startswith("model.") and not any(name.startswith("model.") for name in weights):  # saved with no head
            weights = {f"model.{name}": array for name, array in weights.items()}
        for name in (*self.word_table, OUTPUT_TABLE):  # a file may keep any one of several tied tensors
            if name in weights:
                weights.setdefault(table, weights[name])
        return weights

    def describe(self, output: Path, network: "Network") -> None:
        for name in TEXT_FILES:
            if (self.whole.path / name).is_file():
                shutil.copyfile(self.whole.path / name, output / name)
        values = read_json(self.whole.path / "config.json")
        write_json(output / "config.json", values | dict.fromkeys(values.keys() & {"dtype", "torch_dtype"}, "float32"))


def dense_layers(network: "Network") -> dict[str, "Linear"]:
    """Those that LoRA adapts, by Transformers' names."""
    from unimo_sum.model.ops import Linear

    return {each.weight.name.removesuffix(".weight"): each for each in network.sublayers() if isinstance(each, Linear)}


def first_factors(network: "Network", rank: int, seed: int) -> dict[str, Factors]:
    random = np.random.default_rng(seed)
    shapes = {name: layer.weight.shape for name, layer in dense_layers(network).items()}
    return {name: new_factors(outputs, inputs, rank, random) for name, (outputs, inputs) in shapes.items()}


def attach(network: "Network", factors: dict[str, Factors], scale: float) -> None:
    """Put the factors beside their layers, as all that the network trains."""
    from unimo_sum.model.ops import LowRank

    for parameter in network.parameters():
        parameter.stop_gradient = True
    layers = dense_layers(network)
    for name, (down, up) in factors.items():
        layers[name].adapter = adapter = LowRank(down, up, scale)
        adapter.down.name, adapter.up.name = factor_names(name)


def attached(network: "Network") -> dict[str, Factors]:
    adapters = {name: layer.adapter for name, layer in dense_layers(network).items() if layer.adapter is not None}
    return {name: Factors(adapter.down.numpy(), adapter.up.numpy()) for name, adapter in adapters.items()}


def merge(network: "Network", factors: dict[str, Factors], scale: float) -> None:
    layers = dense_layers(network)
    for name, (down, up) in factors.items():
        layers[name].weight.set_value(layers[name].weight.numpy() + scale * np.matmul(up, down, dtype=np.float32))
