"""A model's folder, which is all that the rest of the code knows of its family.

Opening one reads no weights and imports no Paddle, so a command is checked before anything heavy loads.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from pydantic import ValidationError

from unimo_sum import migrations
from unimo_sum.batching.formats.base import Format
from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json, write_json
from unimo_sum.model.adapter import ADAPTER_CONFIG, Adapter
from unimo_sum.model.config import config_file, read_values
from unimo_sum.model.locate import RANKERS_FILE, SETTINGS_FILE, TEXT_FILES, locate
from unimo_sum.model.weights import is_weights_file
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.settings import DecodingSettings, LengthSettings
from unimo_sum.text.sentences import is_abstract

if TYPE_CHECKING:
    from unimo_sum.model.network import Network

FAMILIES = {  # the packages of model/families, and the model types of each
    "unimo": ("unimo", "bert", "ernie"),
    "decoder": ("llama", "qwen2", "qwen3", "ernie4_5"),
    "seq2seq": ("bart", "pegasus", "t5", "mt5"),
}
SAMPLES = 256
STEP_GRAPH = "step.onnx"
Samples = Mapping[str, Sequence[tuple[str, str]]]  # some sources and titles of each task


def abstract_tasks(samples: Samples) -> list[str]:
    """The tasks most of whose summaries have several sentences."""
    return [task for task, rows in samples.items() if 2 * sum(is_abstract(title) for _, title in rows) > len(rows)]


class Adapted(NamedTuple):
    """A model as a run will train it."""

    format: Format
    config: Any
    positions: int
    network: Callable[[int], "Network"]  # loads it, for rows of up to so many tokens
    save: Callable[[Path, "Network"], None]
    needs: tuple[Path, ...] = ()  # the folders without which what it saves does not open


class Tasks(NamedTuple):
    """All the config of a model without a network."""

    tasks: tuple[str, ...]
    abstract_tasks: tuple[str, ...]
    model_type: str = "extractive"
    description: str = ""


@dataclass(frozen=True)
class ModelFolder:
    """Each family has a subclass, `Folder`. This class itself is a model that only quotes, and has no network."""

    path: Path
    config: Any
    model_type: str
    stored: Mapping[str, Any]  # what unimo_sum.json holds
    name: str = ""  # on its hub, or else its whole path
    revision: str = ""  # the hub's commit

    @staticmethod
    def open(name: str) -> "ModelFolder":
        """The model of that folder, NAME or NAME@REVISION. What cannot be run is refused before weights are fetched."""
        path = locate(name, weights=False)
        folder = open_adapter(path) if (path / ADAPTER_CONFIG).is_file() else open_whole(name, path)
        folder = replace(folder, **origin(name, path))
        if folder.has_network:
            locate(pinned(folder.name, folder.revision))
        stored = read_versioned(path / SETTINGS_FILE) if (path / SETTINGS_FILE).is_file() else {}
        return replace(folder, stored=stored)

    @staticmethod
    def config_of(values: Mapping[str, Any]) -> Any:
        """The family's config, from the values of config.json. A `ValueError` names what is not implemented."""
        raise NotImplementedError

    def format(self) -> Format:
        """How the model's texts become sequences."""
        return self._format

    @cached_property
    def _format(self) -> Format:
        return self.read_format()

    def read_format(self) -> Format:
        raise self.no_network()

    def load(self) -> "Network":
        """The network, to predict with or to export."""
        raise self.no_network()

    def describe(self, output: Path, network: "Network") -> None:
        """Write the network's config and the files of its format into another folder."""
        raise self.no_network()

    def refuse(self, given: Mapping[str, Any]) -> None:
        """Raise a `UserError` that names a setting which the family cannot honour."""

    def suit(self, recipe: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
        """The recipe suited to the model, over the family's defaults. Only what the user has `given` can conflict."""
        return dict(recipe)

    def for_long_titles(self, recipe: Mapping[str, Any], lengths: LengthSettings) -> dict[str, Any]:
        """The changes to a suited recipe that would let a title take less of a training row."""
        return {}

    def adapt(self, settings: Any, samples: Samples, resumed: bool) -> Adapted:
        """The model with the changes that a run's settings ask for."""
        raise self.no_network()

    def with_adapter(self, path: Path, adapter: Adapter) -> "ModelFolder":
        raise UserError(f"{path} is an adapter of a {self.model_type} model, which takes none here. Merge it first.")

    def no_network(self) -> UserError:
        return UserError(f"{self.path} only quotes sentences, and has no network. Give a model that writes.")

    @property
    def has_network(self) -> bool:
        return type(self) is not ModelFolder

    @property
    def summarizes(self) -> bool:
        """False for a model that has to be trained first."""
        return self.stored.get("summarizes", True)

    @property
    def settings(self) -> Mapping[str, Any]:
        """Its lengths and decoding."""
        defaults = self.format().defaults if self.has_network else {"task": next(iter(self.config.tasks), "")}
        return {**defaults, **{name: value for name, value in self.stored.get("settings", {}).items() if value != ""}}

    @property
    def is_export(self) -> bool:
        return any((self.path / name).exists() for name in (STEP_GRAPH, f"{STEP_GRAPH}.data"))

    @property
    def files(self) -> list[Path]:
        return sorted(filter(is_model_file, self.path.iterdir()))

    def fingerprint(self) -> str:
        """Tells models apart by samples from all over their files, wherever the folder has been moved."""
        digest = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                size = path.stat().st_size
                for part in range(SAMPLES):
                    file.seek(size * part // SAMPLES)
                    digest.update(file.read(1024))
        return digest.hexdigest()


def origin(name: str, path: Path) -> dict[str, Any]:
    """The `name` and the `revision` by which a model is found again, from any working folder."""
    if Path(name).expanduser() == path:
        return {"name": str(path.resolve()), "revision": ""}
    return {"name": name.partition("@")[0], "revision": path.name if path.parent.name == "snapshots" else ""}


def pinned(name: str, revision: str) -> str:
    return f"{name}@{revision}" if revision and not Path(name).is_dir() else name


def open_whole(name: str, path: Path) -> ModelFolder:
    if (path / RANKERS_FILE).is_file() and not (path / "config.json").exists():
        tasks = tuple(read_versioned(path / RANKERS_FILE).get("tasks", ()))
        return ModelFolder(path, Tasks(tuple(filter(None, tasks)), tasks), "extractive", {})
    file, values = config_file(path), read_values(path)
    model_type = values["model_type"]
    family = next((family for family, types in FAMILIES.items() if model_type in types), None)
    if family is None:
        known = ", ".join(each for types in FAMILIES.values() for each in types)
        raise UserError(
            f"Models of the family {model_type} are not supported. These are: {known}.\n"
            "Give one such as google-bert/bert-base-chinese, Qwen/Qwen3-0.6B or facebook/bart-large-cnn."
        )
    if values.get("quantization_config"):
        raise UserError(f"{file} has a quantization_config, which is not implemented. Give the unquantized model.")
    kind = import_module(f"unimo_sum.model.families.{family}.folder").Folder
    try:
        return kind(path, kind.config_of(values), model_type, {}, **origin(name, path))
    except (LookupError, ValueError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise UserError(f"{file}: {fault_of(error)}. Give another model, or copy it again.") from error


def fault_of(error: Exception) -> str:
    """What is wrong with a config, from the error of reading it."""
    if not isinstance(error, ValidationError):
        return f"{error} is missing" if isinstance(error, KeyError) else str(error)
    problem = error.errors()[0]
    if not problem["loc"]:
        return problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "missing":
        return f"{problem['loc'][0]} is missing"
    cause = "That is not implemented" if problem["type"] == "literal_error" else problem["msg"]
    return f"{problem['loc'][0]} is {problem['input']!r}. {cause}"


def open_adapter(path: Path) -> ModelFolder:
    adapter = Adapter.read(path)
    name = pinned(adapter.base, adapter.revision)
    try:
        base = open_whole(name, locate(name, weights=False))
        locate(pinned(base.name, base.revision))
    except UserError as error:
        raise UserError(
            f"{path} is an adapter of {name}. {str(error).splitlines()[0]}\n"
            f"If that model has moved, give its place as base_model_name_or_path in {path / ADAPTER_CONFIG}."
        ) from error
    return base.with_adapter(path, adapter)


def is_model_file(file: Path) -> bool:
    named = file.name in (SETTINGS_FILE, RANKERS_FILE, *TEXT_FILES) or file.name.endswith("config.json")
    return named or is_weights_file(file.name) or file.name.endswith((".onnx", ".onnx.data"))


def read_versioned(file: Path) -> dict[str, Any]:
    return migrations.model_file(read_json(file), file)


def write_versioned(file: Path, content: dict[str, Any]) -> None:
    with atomic_path(file) as scratch:
        write_json(scratch, migrations.stamped(content))


def write_settings(folder: Path, lengths: LengthSettings, decoding: DecodingSettings, summarizes: bool = True) -> None:
    write_versioned(folder / SETTINGS_FILE, {"summarizes": summarizes, "settings": asdict(lengths) | asdict(decoding)})
