"""All that a model's folder says, short of its weights: enough to check a command before anything heavy loads."""

import hashlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unimo_sum import migrations
from unimo_sum.model.config import ModelConfig, read_json, write_json
from unimo_sum.model.importers import read_config
from unimo_sum.model.importers.unimo import UNTUNED_UNIMO
from unimo_sum.model.locate import locate
from unimo_sum.model.weights import WEIGHT_FILES
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.settings import DecodingSettings, LengthSettings

SETTINGS_FILE, RANKERS_FILE = "unimo_sum.json", "sentence_rankers.json"
SAMPLES = 256
STEP_GRAPH, ENCODE_GRAPH = "step.onnx", "encode.onnx"  # the second is only in a version 1 export


@dataclass(frozen=True)
class ModelFolder:
    path: Path
    config: ModelConfig
    model_type: str
    summarizes: bool  # false for a base model
    settings: Mapping[str, Any]  # lengths and decoding, as stored

    @classmethod
    def open(cls, name: str) -> "ModelFolder":
        path = locate(name)
        config, model_type = read_config(path)
        stored = read_versioned(path / SETTINGS_FILE) if (path / SETTINGS_FILE).is_file() else {}
        summarizes = stored.get("summarizes", model_type == "unimo" and path.name not in UNTUNED_UNIMO)
        defaults = {"max_seq_len": min(LengthSettings().max_seq_len, config.max_position_embeddings)}
        return cls(path, config, model_type, summarizes, defaults | stored.get("settings", {}))

    @property
    def is_export(self) -> bool:
        return any((self.path / name).exists() for name in (STEP_GRAPH, f"{STEP_GRAPH}.data", ENCODE_GRAPH))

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


def is_model_file(file: Path) -> bool:
    named = file.name in (SETTINGS_FILE, RANKERS_FILE, "vocab.txt", "special_tokens_map.json") or file.name.endswith(
        "config.json"
    )
    return named or file.name in WEIGHT_FILES or file.name.endswith((".pdparams", ".onnx", ".onnx.data"))


def read_versioned(file: Path) -> dict[str, Any]:
    return migrations.model_file(read_json(file), file)


def write_versioned(file: Path, content: dict[str, Any]) -> None:
    with atomic_path(file) as scratch:
        write_json(scratch, migrations.stamped(content))


def write_settings(folder: Path, lengths: LengthSettings, decoding: DecodingSettings, summarizes: bool = True) -> None:
    write_versioned(folder / SETTINGS_FILE, {"summarizes": summarizes, "settings": asdict(lengths) | asdict(decoding)})
