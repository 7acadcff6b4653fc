"""From a model's name or path to a folder on this machine."""

import logging
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.model.config import write_json
from unimo_sum.model.importers import CONFIG_FILES, BaiduModel, baidu_models, read_config
from unimo_sum.model.weights import WEIGHT_FILES
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.text.tokenizer import Tokenizer

logger = logging.getLogger(__name__)
BAIDU = "https://bj.bcebos.com/paddlenlp/models/transformers"
TIMEOUT = 5  # seconds to wait for a hub to answer


def locate(name: str, *, weights: bool = True) -> Path:
    """The model's folder. Only what is plainly a hub's name is downloaded, and only once."""
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise UserError(f"{name} is a file. Give the model's folder: {path.parent}")
    if model := baidu_models().get(name):
        return from_baidu(name, model, weights)
    if re.fullmatch(r"bert-(base|large)-[\w-]+", name):
        return from_hugging_face(f"google-bert/{name}", weights)
    owner, _, model_name = name.partition("/")
    is_path = Path(owner).exists() or owner == "checkpoints" or re.fullmatch(r"model_(best|\d+)", model_name)
    if re.fullmatch(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", name, re.ASCII) and not is_path:
        return from_hugging_face(name, weights)
    raise UserError(
        f"There is no folder {name}. Check the path, or give a model's name, "
        "such as google-bert/bert-base-chinese or unimo-text-1.0-summary."
    )


def load_tokenizer(name: str) -> Tokenizer:
    return Tokenizer.from_pretrained(locate(name, weights=False))


def from_hugging_face(name: str, weights: bool) -> Path:
    from huggingface_hub import errors, model_info, snapshot_download

    needed = [CONFIG_FILES, ["vocab.txt"], *([WEIGHT_FILES] if weights else [])]  # any one file of each
    with talking_to_hub(name):
        with suppress(errors.LocalEntryNotFoundError):
            folder = Path(snapshot_download(name, local_files_only=True))
            if all(any((folder / file).is_file() for file in files) for files in needed):
                return folder
        listed = {file.rfilename for file in model_info(name, timeout=TIMEOUT).siblings or []}
        folder = Path(snapshot_download(name, allow_patterns=[*CONFIG_FILES, "vocab.txt", "tokenizer_config.json"]))
        read_config(folder)  # another family is refused before its weights are fetched
        if weights:
            if not (offered := [file for file in WEIGHT_FILES if file in listed]):
                raise UserError(f"The hub's {name} has none of {', '.join(WEIGHT_FILES)}. Give another model.")
            folder = Path(snapshot_download(name, allow_patterns=offered[0]))
        return folder


@contextmanager
def talking_to_hub(name: str) -> Iterator[None]:
    """Keeps the client to HF_ENDPOINT, and turns its failures into messages."""
    from huggingface_hub import constants, errors
    from requests import RequestException

    endpoint, xet_was_disabled = constants.ENDPOINT, constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_XET = True  # Xet takes large files from Hugging Face's own servers, past any mirror
    try:
        yield
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(f"{name} is not a folder, nor a public model at {endpoint}. Check the name.") from error
    except (RequestException, errors.OfflineModeIsEnabled) as error:
        cure = "unset HF_HUB_OFFLINE" if constants.HF_HUB_OFFLINE else "set HF_ENDPOINT to a mirror"
        raise UserError(
            f"{name} is not a folder, and could not be fetched from {endpoint}.\n"
            f"Check the name, {cure}, or download the model elsewhere and give its folder."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_XET = xet_was_disabled


def from_baidu(name: str, model: BaiduModel, weights: bool) -> Path:
    """The model's folder in PaddleNLP's cache, so what that has downloaded is not fetched again."""
    folder = Path(os.environ.get("PPNLP_HOME", "~/.paddlenlp")).expanduser() / "models" / name
    if not (folder / "vocab.txt").is_file():
        download(model.vocabulary, folder / "vocab.txt")
    if weights and not any(folder.glob("*.pdparams")):
        download(model.weights, folder / "model_state.pdparams")
    if not (folder / "config.json").is_file():
        with atomic_path(folder / "config.json") as scratch:
            write_json(scratch, model.config)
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
