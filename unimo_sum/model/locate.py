"""From a model's name or path to a folder on this machine."""

import logging
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from unimo_sum.errors import UserError
from unimo_sum.json_files import write_json
from unimo_sum.model.adapter import ADAPTER_CONFIG
from unimo_sum.model.baidu import ON_BAIDU, BaiduModel
from unimo_sum.model.config import CONFIG_FILES
from unimo_sum.model.weights import weight_files
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.runtime.log import hide_passwords

logger = logging.getLogger(__name__)
SETTINGS_FILE, RANKERS_FILE = "unimo_sum.json", "sentence_rankers.json"
VOCABULARIES = ("vocab.txt", "tokenizer.json", "spiece.model", "tokenizer.model")
TEXT_FILES = (  # all that says how a model's texts become sequences
    *VOCABULARIES,
    "tokenizer_config.json",
    "special_tokens_map.json",
    "chat_template.jinja",
    "generation_config.json",
)
BAIDU = "https://bj.bcebos.com/paddlenlp/models/transformers"
TIMEOUT = 5  # seconds to wait for a hub to answer


def locate(name: str, *, weights: bool = True) -> Path:
    """The model's folder. Only what is plainly a hub's name is downloaded, and only once."""
    path = Path(name).expanduser()
    if path.is_dir():
        return path
    if path.exists():
        raise UserError(f"{name} is a file. Give the model's folder: {path.parent}")
    if model := ON_BAIDU.get(name):
        return from_baidu(name, model, weights)
    repository, _, revision = name.partition("@")
    if re.fullmatch(r"bert-(base|large)-[\w-]+", repository):
        repository = f"google-bert/{repository}"
    elif re.fullmatch(r"t5-(small|base|large)", repository):  # as older adapters name their base
        repository = f"google-t5/{repository}"
    owner, _, model_name = repository.partition("/")
    is_path = Path(owner).exists() or owner == "checkpoints" or re.fullmatch(r"model_(best|\d+)", model_name)
    if re.fullmatch(r"[A-Za-z0-9][\w-]*/\w[\w.-]*", repository, re.ASCII) and not is_path:
        return from_hugging_face(repository, revision or None, weights)
    raise UserError(
        f"There is no folder {name}. Check the path, or give a model's name, "
        "such as google-bert/bert-base-chinese or unimo-text-1.0-summary."
    )


def from_hugging_face(name: str, revision: str | None, weights: bool) -> Path:
    from huggingface_hub import errors, model_info, snapshot_download

    with talking_to_hub(name):
        with suppress(errors.LocalEntryNotFoundError):
            # With no pattern, the client's 1.x refuses a cached folder that lacks any file of the repository.
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=[], local_files_only=True))
            if is_fetched({file.name for file in folder.iterdir()}, weights):
                return folder
        listed = {file.rfilename for file in model_info(name, revision=revision, timeout=TIMEOUT).siblings or []}
        wanted = [*CONFIG_FILES, ADAPTER_CONFIG, SETTINGS_FILE, RANKERS_FILE, *TEXT_FILES]
        folder = Path(snapshot_download(name, revision=revision, allow_patterns=wanted))
        if weights:  # last, so that a folder that has them is whole
            if not (files := weight_files({file for file in listed if "/" not in file})):
                raise UserError(f"The hub's {name} has no weights such as model.safetensors. Give another model.")
            snapshot_download(name, revision=folder.name, allow_patterns=files)
        return folder


def is_fetched(present: set[str], weights: bool) -> bool:
    described = ADAPTER_CONFIG in present or bool(present & {*CONFIG_FILES} and present & {*VOCABULARIES})
    files = weight_files(present)
    return described and (not weights or (bool(files) and present.issuperset(files)))


@contextmanager
def talking_to_hub(name: str) -> Iterator[None]:
    """Keeps the client to HF_ENDPOINT, and turns its failures into messages."""
    from huggingface_hub import constants, errors

    endpoint, xet_was_disabled = constants.ENDPOINT, constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_XET = True  # Xet takes large files from Hugging Face's own servers, past any mirror
    for handler in logging.getLogger("huggingface_hub").handlers:  # each retry logs its address
        handler.addFilter(hide_passwords)
    try:
        yield
    # Each is raised from None, as the cause would print an address that may hold a password.
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise UserError(f"{name} is not a folder, nor a public model at {endpoint}. Check the name.") from None
    except errors.RevisionNotFoundError:
        raise UserError(f"{name} has no such revision at {endpoint}. Check what follows the @.") from None
    except hub_failures():
        cure = "unset HF_HUB_OFFLINE" if constants.HF_HUB_OFFLINE else "set HF_ENDPOINT to a mirror"
        raise UserError(
            f"{name} is not a folder, and could not be fetched from {endpoint}.\n"
            f"Check the name, {cure}, or download the model elsewhere and give its folder."
        ) from None
    finally:
        constants.HF_HUB_DISABLE_XET = xet_was_disabled


def hub_failures() -> tuple[type[Exception], ...]:
    """What a failed request raises. The hub's client is built on requests before its 1.0, and on httpx since."""
    from huggingface_hub import errors
    from requests import RequestException

    of_httpx = [sys.modules["httpx"].HTTPError] if "httpx" in sys.modules else []
    own = errors.HfHubHTTPError, errors.OfflineModeIsEnabled, errors.LocalEntryNotFoundError
    return RequestException, *own, *of_httpx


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
