"""From a model's name or path to a folder on this machine."""

import logging
import os
import re
from contextlib import suppress
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.model.config import ModelConfig, write_config
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.tokenizer.unimo import Tokenizer

logger = logging.getLogger(__name__)
BAIDU = "https://bj.bcebos.com/paddlenlp/models/transformers/unimo"
TIMEOUT = 5  # seconds to wait for a hub to answer
LARGE = ModelConfig(
    vocab_size=12800,
    hidden_size=1024,
    num_hidden_layers=24,
    num_attention_heads=16,
    intermediate_size=4096,
    max_position_embeddings=512,
)
UNTUNED_UNIMO = {"unimo-text-1.0": ModelConfig(), "unimo-text-1.0-large": LARGE}
UNIMO = UNTUNED_UNIMO | {
    f"unimo-text-1.0-{task}": ModelConfig()
    for task in (
        "summary",
        "lcsts-new",
        "dureader_qg",
        "question-generation",
        "question-generation-full_domain",
        "question-generation-dureader_qg",
    )
}


def locate(name: str, *, weights: bool = True) -> Path:
    """Download only what is plainly a hub's name, and only once."""
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise UserError(f"{name} is a file. Give the model's folder: {path.parent}")
    if name in UNIMO:
        return from_baidu(name, weights)
    if re.fullmatch(r"bert-(base|large)-[\w-]+", name):
        return from_hugging_face(f"google-bert/{name}", weights)
    owner, _, model = name.partition("/")
    is_path = Path(owner).exists() or owner == "checkpoints" or re.fullmatch(r"model_(best|\d+)", model)
    if re.fullmatch(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", name, re.ASCII) and not is_path:
        return from_hugging_face(name, weights)
    raise UserError(
        f"There is no folder {name}. Check the path, or give a model's name, "
        "such as google-bert/bert-base-chinese or unimo-text-1.0-summary."
    )


def load_tokenizer(name: str) -> Tokenizer:
    return Tokenizer.from_pretrained(locate(name, weights=False))


def from_hugging_face(name: str, weights: bool) -> Path:
    from huggingface_hub import constants, errors, model_info, snapshot_download
    from requests import RequestException

    needed = ["config.json", "vocab.txt", *(["model.safetensors"] if weights else [])]
    with suppress(errors.LocalEntryNotFoundError):
        folder = Path(snapshot_download(name, local_files_only=True))
        if all((folder / file).is_file() for file in needed):
            return folder
    try:
        model_info(name, timeout=TIMEOUT)  # unreachable, snapshot_download would wait, then return what is cached
        return Path(snapshot_download(name, allow_patterns=[*needed, "tokenizer_config.json"]))
    except errors.RepositoryNotFoundError as error:
        raise UserError(
            f"{name} is not a folder, nor a public model at {constants.ENDPOINT}. Check the name."
        ) from error
    except (RequestException, errors.OfflineModeIsEnabled) as error:
        raise UserError(
            f"{name} is not a folder, and could not be fetched from {constants.ENDPOINT}.\n"
            "Check the name, set HF_ENDPOINT to a mirror, or download the model elsewhere and give its folder."
        ) from error


def from_baidu(name: str, weights: bool) -> Path:
    """Shares PaddleNLP's cache, so what it has downloaded is not fetched again."""
    folder = Path(os.environ.get("PPNLP_HOME", "~/.paddlenlp")).expanduser() / "models" / name
    vocabulary = f"{name if UNIMO[name] is LARGE else 'unimo-text-1.0'}-vocab.txt"
    if not (folder / "vocab.txt").is_file():
        download(vocabulary, folder / "vocab.txt")
    if weights and not any(folder.glob("*.pdparams")):
        download(f"{name}.pdparams", folder / "model_state.pdparams")
    if not (folder / "config.json").is_file():
        with atomic_path(folder / "config.json") as scratch:
            write_config(scratch.parent, UNIMO[name], Tokenizer.from_pretrained(folder))
    return folder


def download(name: str, destination: Path) -> None:
    import requests

    try:
        with requests.get(f"{BAIDU}/{name}", stream=True, timeout=(TIMEOUT, 60)) as response:
            response.raise_for_status()
            logger.info("Downloading %s to %s", name, destination.parent)
            with atomic_path(destination) as scratch, scratch.open("wb") as file:
                file.writelines(response.iter_content(1 << 20))
    except requests.RequestException as error:
        raise UserError(
            f"Could not download {name} from Baidu's model hub ({type(error).__name__}).\n"
            "Give a local folder, or train from BERT: --model_name_or_path google-bert/bert-base-chinese"
        ) from error
