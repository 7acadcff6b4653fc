"""A model's README.md, in the Hugging Face hub's format. It holds no text of the user's, and no folder's path."""

import json
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any, Protocol

import yaml

from unimo_sum import __version__
from unimo_sum.runtime.atomic import atomic_path
from unimo_sum.settings import DecodingSettings, LengthSettings

CARD_FILE, LIBRARY = "README.md", "unimo-sum"
TRAINING = "\n## Training\n"  # an export's card takes its checkpoint's from here on
USERS_WORDS = ("instruction", "prefix", "keywords", "banned_words", "drop_tags")
USE = """\
# A summarizer

{about}

```sh
unimo-sum predict --model_name_or_path FOLDER --predict_file articles.jsonl --output_path titles.jsonl
```

{model}
- It follows the language and manner of its training titles. Expect worse on other kinds of text.
- With `extractive: true` below, abstracts are sentences of their source, chosen by `sentence_rankers.json`. That
  file counts the words of the training rows.
- The terms of its training data, and of any base model, apply to it.

## Lengths and decoding

These held when this card was written. The model uses those in `unimo_sum.json`, which `unimo-sum tune` changes.
That file holds the words that are not shown here: any instruction, prefix, keywords and banned words.

{settings}
"""
WRITES = """\
{config.description}

## Limits

- It can state what its source does not, names and numbers included, and may repeat its training titles. Have a person
  check what you publish.
- It reads {lengths.max_seq_len} tokens at once, and writes at most {decoding.max_dec_len}."""
QUOTES = """\
It has no network, and quotes the sentences of its source.

## Limits

- A sentence can mislead out of its context. Have a person check what you publish."""


class Described(Protocol):
    """What a card reads of a config. A model that only quotes has no description."""

    @property
    def model_type(self) -> str: ...
    @property
    def description(self) -> str: ...


def write_card(
    folder: Path,
    about: str,
    config: Described,
    lengths: LengthSettings,
    decoding: DecodingSettings,
    front_matter: Mapping[str, Any],
    training: str,
) -> None:
    """`training` is the Markdown under that heading, or empty."""
    tags = [config.model_type, *front_matter.get("tags", ())]
    head = {"library_name": LIBRARY, "pipeline_tag": "summarization", **front_matter, "tags": list(dict.fromkeys(tags))}
    model = WRITES.format(config=config, lengths=lengths, decoding=decoding) if config.description else QUOTES
    body = USE.format(about=about, model=model, settings=settings_block(asdict(lengths) | asdict(decoding)))
    card = f"---\n{yaml.safe_dump(head, sort_keys=False)}---\n\n{body}{training and TRAINING + training}"
    with atomic_path(folder / CARD_FILE) as scratch:
        scratch.write_bytes(card.encode(errors="replace"))


def read_card(folder: Path) -> tuple[dict[str, Any], str]:
    """The front matter and the training section of the folder's card. Both are empty unless it is one of ours."""
    try:
        _, head, body = (folder / CARD_FILE).read_text(encoding="utf-8").split("---\n", 2)
        front_matter = yaml.safe_load(head)
    except (OSError, ValueError, yaml.YAMLError):
        return {}, ""
    is_ours = isinstance(front_matter, dict) and front_matter.get("library_name") == LIBRARY
    return (front_matter, body.partition(TRAINING)[2]) if is_ours else ({}, "")


def settings_block(values: Mapping[str, Any]) -> str:
    shown = {name: "(not shown)" if value and name in USERS_WORDS else value for name, value in values.items()}
    return "\n".join(["```yaml", *(f"{name}: {json.dumps(value)}" for name, value in shown.items()), "```"])


def versions(*packages: str, **others: str) -> str:
    """A list such as "unimo-sum 0.2.0, Python 3.11.2, numpy 2.2.5"."""
    found = {LIBRARY: __version__, "Python": platform.python_version()} | others
    found |= {name: metadata.version(name) for name in packages}
    return ", ".join(f"{name} {version}" for name, version in found.items())


def as_text(name: str) -> str:
    """A name that Markdown shows as it is, on one line."""
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(name.split()))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
