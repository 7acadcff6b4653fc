"""A tokenizer's folder: vocab.txt and tokenizer_config.json, as PaddleNLP, Hugging Face BERT or we write them."""

import re
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError
from unimo_sum.json_files import read_json, write_json

FORMAT_KEY, FORMAT_VERSION = "unimo_sum_format", 1
TOKEN_OPTIONS = ("unk_token", "sep_token", "pad_token", "cls_token", "mask_token")
OPTIONS = ("do_lower_case", "model_max_length", *TOKEN_OPTIONS)
_NO_LIMIT = 10**9  # other libraries save "no maximum length" as a huge number


def filler_token(token_id: int) -> str:
    return f"<filler_{token_id}>"


def read_folder(folder: Path) -> tuple[dict[str, int], dict[str, Any]]:
    """The vocabulary, and the options of `Tokenizer` that the folder sets."""
    if not any((folder / name).is_file() for name in ("vocab.txt", "tokenizer.json")):
        cause = "has no vocab.txt or tokenizer.json" if folder.is_dir() else "is not a folder"
        raise UserError(f"The tokenizer path {folder} {cause}. Give the folder of a UNIMO or BERT tokenizer.")
    config = read_json(folder / "tokenizer_config.json") | read_json(folder / "special_tokens_map.json")
    if config.get(FORMAT_KEY, FORMAT_VERSION) != FORMAT_VERSION:
        raise UserError(f"The tokenizer in {folder} has format {config[FORMAT_KEY]}. Upgrade unimo-sum to read it.")
    options = {name: config[name] for name in OPTIONS if config.get(name) is not None}
    options |= {name: value["content"] for name, value in options.items() if isinstance(value, dict)}
    if options.get("model_max_length", 0) > _NO_LIMIT:
        del options["model_max_length"]

    if (folder / "vocab.txt").is_file():
        # Not splitlines(): U+2028 is a token of bert-base-chinese.
        lines = _read_text(folder / "vocab.txt").rstrip("\n").split("\n")
        is_unimos = "\t" in lines[0]
        numbered = (_token_and_id(line, number, folder) for number, line in enumerate(lines, 1))
        vocab = dict(numbered) if is_unimos else {token: token_id for token_id, token in enumerate(lines)}
    else:
        (vocab, options["do_lower_case"]), is_unimos = _read_wordpiece(folder / "tokenizer.json"), False
    if not is_unimos:  # bert-base-chinese claims to be cased, but would turn every capitalized word into [UNK]
        options["do_lower_case"] = options.get("do_lower_case", False) or not _has_capitals(list(vocab))
    # PaddleNLP's gen_encode never cuts text into added tokens, so a model has not learnt them.
    for token, token_id in read_json(folder / "added_tokens.json").items():
        vocab.setdefault(token if token in options.values() else filler_token(token_id), token_id)
    return vocab, options


def write_folder(folder: Path, vocab: dict[str, int], options: dict[str, Any]) -> None:
    config = {name: value for name, value in options.items() if value is not None}
    config |= {"tokenizer_class": "UNIMOTokenizer", FORMAT_KEY: FORMAT_VERSION}
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.txt").write_bytes("".join(f"{token}\t{index}\n" for token, index in vocab.items()).encode())
    write_json(folder / "tokenizer_config.json", config)
    for stale in ("special_tokens_map.json", "added_tokens.json"):  # they would override what was just written
        (folder / stale).unlink(missing_ok=True)


def _read_wordpiece(path: Path) -> tuple[dict[str, int], bool]:
    """The vocabulary of a tokenizer.json, which is all that Transformers 5 saves, and whether it lowers the case."""
    content = read_json(path)
    model, normalizer = content.get("model") or {}, content.get("normalizer") or {}
    if model.get("type", "WordPiece") != "WordPiece" or not isinstance(model.get("vocab"), dict):
        raise UserError(f"{path} is not a WordPiece tokenizer. Give the folder of a UNIMO or BERT tokenizer.")
    added = {filler_token(token["id"]): token["id"] for token in content.get("added_tokens", ())}
    known = set(model["vocab"].values())
    vocab = model["vocab"] | {token: token_id for token, token_id in added.items() if token_id not in known}
    return vocab, bool(normalizer.get("lowercase"))


def _token_and_id(line: str, number: int, folder: Path) -> tuple[str, int]:
    token, tab, token_id = line.rpartition("\t")
    if not (tab and token_id.strip().isdecimal()):
        raise UserError(f"{folder / 'vocab.txt'}, line {number}, is not a token, a tab and an id. Mend or restore it.")
    return token, int(token_id)


def _has_capitals(tokens: list[str]) -> bool:
    words = [token for token in tokens if re.fullmatch("[A-Za-z]+", token)]
    return sum(not word.islower() for word in words) > len(words) / 100


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8. Save it as UTF-8, or restore it.") from None
