"""What earlier releases stored becomes today's as it is read. No other code knows of a version.

To change a stored format, raise `VERSION`, add a step here, and keep a sample of the old one in tests/formats/.
"""

import hashlib
import logging
import re
import zlib
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError

logger = logging.getLogger(__name__)
Content = dict[str, Any]

VERSION_KEY, VERSION = "format_version", 3
REMOVED_SETTINGS = {
    "select": "selection is by score",
    "faithful": "every summary is now chosen that way",
}
# Up to version 2 every setting was stored, so one that holds its old default was most likely never chosen.
OLD_DEFAULTS = {"whole_words": False, "close_brackets": False, "no_repeat_ngram_size": 0}
CLEANED_ROWS = "the cleaned rows"  # all that version 2 knew of a run's rows: their count and their hash


def stamped(content: Mapping[str, Any]) -> Content:
    """`content` as it is stored: with today's version."""
    return {VERSION_KEY: VERSION, **content}


def unstamped(stored: Mapping[str, Any], file: Path | str) -> tuple[int, Content]:
    """A file's version, and the rest of it. A version that this release cannot read is refused."""
    content = dict(stored)
    version = content.pop(VERSION_KEY, None)
    if type(version) is not int or version < 1:
        raise UserError(f"{file} is damaged: its {VERSION_KEY} is {version}.")
    if version > VERSION:
        raise UserError(f"{file} was written by a newer unimo-sum (format version {version}). Upgrade it.")
    return version, content


def model_file(stored: Mapping[str, Any], file: Path) -> Content:
    """Today's content of a JSON file of ours in a checkpoint or an export."""
    version, content = unstamped(stored, file)
    step = STEPS_TO_3.get(file.name)
    if version == VERSION or step is None:
        return content
    try:
        return step(content, file.parent)
    except (LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{file} is damaged. Copy or download the model again.") from error


def config(stored: Mapping[str, Any], name: str) -> Content:
    """Today's flags of a --config file. People write these: the version may be left out, and each value is meant."""
    _, flags = unstamped(stamped(stored), name)
    for flag in sorted(flags.keys() & REMOVED_SETTINGS):
        logger.info("%s sets %s, which is no longer needed: %s.", name, flag, REMOVED_SETTINGS[flag])
        del flags[flag]
    return flags


def journal_header(stored: Mapping[str, Any], file: Path) -> Content:
    """The model and the settings that a prediction must still have, to go on."""
    version, header = unstamped(stored, file)
    return chosen_settings(header) if version < 3 else header


def journal_line(line: bytes) -> bytes:
    """A line of summaries with its checksum, which version 1 did not write."""
    content = line.removesuffix(b"\n")
    return line if b"\t" in line else b"%b\t%d\n" % (content, zlib.crc32(content))


def check_rows(identity: Mapping[str, Any], fingerprint: str, stages: Sequence[Any]) -> None:
    """Hold the rows of a run that an earlier release began against the little that it stored of them.

    `stages` are arrays of the rows' positions after each thinning. The last, of those shared with dev, is new.
    """
    if (old := identity.get(CLEANED_ROWS)) is None:
        return
    for before, after in pairwise(stages[:-1]):
        if len(after) < len(before):  # each choice of rows went into the hash
            chosen = before.searchsorted(after).astype("int64")
            fingerprint = hashlib.sha256(fingerprint.encode() + chosen.tobytes()).hexdigest()
    if old["fingerprint"] == fingerprint:
        return
    counts = list(map(len, stages[-2:]))
    if old["count"] is not None and old["count"] not in counts:
        raise UserError(
            f"The run to resume had {old['count']} training rows, and now there are {max(counts)}.\n"
            "Give the same rows, or train on from its checkpoint with --model_name_or_path and another --save_dir."
        )
    logger.warning(
        "An earlier release began this run, and cleaned its rows in another way. It goes on%s, "
        "but whether they are the same rows cannot be told.",
        "" if old["count"] is None else " as their count agrees",
    )


def chosen_settings(settings: Mapping[str, Any]) -> Content:
    """Those stored settings that still exist, and do not just hold a default that has changed since."""
    return {
        name: value
        for name, value in settings.items()
        if name not in REMOVED_SETTINGS and (name, value) not in OLD_DEFAULTS.items()
    }


def model_settings(content: Content, folder: Path) -> Content:
    return content | {"settings": chosen_settings(content.get("settings", {}))}


def export_listing(file: Path, config: Any) -> Content:
    """What an export up to version 2 would have said in `file`. It was a UNIMO, whose `config` tells all."""
    if not hasattr(config, "copy_head"):
        raise UserError(f"{file} is missing. Copy or export the model again.")
    roles = ["step", "encode"] if file.with_name("encode.onnx").exists() else ["step"]
    heads, arrays = config.num_attention_heads, 2 * config.num_hidden_layers + config.copy_head
    return {
        "graphs": {role: {"graph": f"{role}.onnx", "weights": f"{role}.onnx.data"} for role in roles},
        "predictions": ["ids", "probs", "watched", *(["copy_weights"] if config.copy_head else [])],
        "cache_shape": {"arrays": arrays, "heads": heads, "head_size": config.head_size},
        "query_heads": heads,
        "vocab_size": config.vocab_size,
    }


def training_state(content: Content, folder: Path) -> Content:
    content.pop("cleaned", None)
    content.pop("start_rouge_l", None)
    identity = {
        name: value for name, value in content["identity"].items() if name.removeprefix("--") not in REMOVED_SETTINGS
    }
    del identity["the dev rows"]
    identity[CLEANED_ROWS] = {"fingerprint": identity.pop("the training rows"), "count": rows_on_card(folder)}
    return content | {"identity": identity}


def rows_on_card(checkpoint: Path) -> int | None:
    """The count of training rows, which version 2 wrote only on the model card, and version 1 nowhere."""
    card = checkpoint / "README.md"
    found = re.search(rb"\| training pairs \|.*\| ([\d,]+) rows \|", card.read_bytes()) if card.is_file() else None
    return int(found[1].replace(b",", b"")) if found else None


STEPS_TO_3: dict[str, Callable[[Content, Path], Content]] = {
    "unimo_sum.json": model_settings,
    "training_state.json": training_state,
}
