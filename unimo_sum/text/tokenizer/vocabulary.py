"""Build a tokenizer from a folder and options, and grow its vocabulary. Ids that exist never move."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import PositiveInt, TypeAdapter, ValidationError

from unimo_sum.errors import UserError
from unimo_sum.text.scripts import CJK
from unimo_sum.text.tokenizer.files import OPTIONS, TOKEN_OPTIONS, filler_token, read_folder
from unimo_sum.text.tokenizer.unimo import Tokenizer
from unimo_sum.text.tokenizer.wordpiece import LINE_TOKEN, SPACE_TOKEN

logger = logging.getLogger(__name__)

MIN_ROWS = 3  # a token seen less often cannot be learnt
MIN_SPACED_TITLES = 0.01
MIN_LINED_TITLES = 0.1  # fewer are more likely to be stray line breaks
MAX_NEW_CHARACTERS = 1000
_ALIASES = {"eos_token": "mask_token", "bos_token": "cls_token"}
_OPTION_TYPES: dict[str, Any] = {"do_lower_case": bool, "model_max_length": PositiveInt}
_SPACE_IN_CHINESE = re.compile(rf"[{CJK}]\s+[{CJK}]")


def build_tokenizer(
    folder: str | Path,
    *,
    tokenizer_kwargs: Sequence[str] = (),
    vocab_extra_ids: int = 0,
    model_max_length: int | None = None,
) -> Tokenizer:
    """`tokenizer_kwargs` is name, value, name, value, … A special token named there is added if it is new."""
    overrides: dict[str, Any] = {"model_max_length": model_max_length} if model_max_length else {}
    overrides |= _parse_pairs(tokenizer_kwargs)
    vocab, options = read_folder(Path(folder))
    for name in TOKEN_OPTIONS:
        if name in overrides:
            vocab.setdefault(str(overrides[name]), max(vocab.values()) + 1)
    tokenizer = Tokenizer(vocab, **options | overrides)
    return tokenizer.with_tokens(f"<extra_id_{number}>" for number in range(vocab_extra_ids))


def pad_vocab(tokenizer: Tokenizer, multiple: int) -> Tokenizer:
    """Append filler tokens, which are never generated, until the size divides by `multiple`."""
    if multiple < 1:
        raise UserError(f"A vocabulary cannot be padded to a multiple of {multiple}. Give 1 or more.")
    size = tokenizer.vocab_size
    return tokenizer.with_tokens(map(filler_token, range(size, size + -size % multiple)))


def extend_vocab(tokenizer: Tokenizer, pairs: Iterable[tuple[str, str]]) -> Tokenizer:
    """Give tokens to the missing characters of several (source, title) pairs, and to the titles' spaces and lines."""
    rows_with: Counter[str] = Counter()
    rows = spaced_titles = lined_titles = 0
    for source, title in pairs:
        rows += 1
        spaced_titles += bool(_SPACE_IN_CHINESE.search(title))
        lined_titles += "\n" in title
        rows_with.update(_missing_pieces(f"{source}\n{title}", tokenizer))
    frequent = sorted((piece for piece in rows_with if rows_with[piece] >= MIN_ROWS), key=lambda p: (-rows_with[p], p))
    tokens = frequent[:MAX_NEW_CHARACTERS]
    if spaced_titles and spaced_titles >= MIN_SPACED_TITLES * rows:
        tokens.insert(0, SPACE_TOKEN)
    if lined_titles and lined_titles >= MIN_LINED_TITLES * rows:
        tokens.insert(0, LINE_TOKEN)
    extended = tokenizer.with_tokens(tokens)
    if added := list(extended.inv_vocab.values())[tokenizer.vocab_size :]:
        shown = [*added[:12], "…"] if len(added) > 12 else added
        logger.info("Added %d tokens to the vocabulary: %s", len(added), " ".join(shown))
    return extended


def _missing_pieces(text: str, tokenizer: Tokenizer) -> set[str]:
    """The one-character tokens that would spell the text's unknown words."""
    unk = tokenizer.unk_token_id
    unknown = {
        text[start:end] for token_id, (start, end) in zip(*tokenizer.encode(text), strict=True) if token_id == unk
    }
    words = tokenizer.wordpiece.words(" ".join(unknown))
    pieces = {f"##{character}" if index else character for word in words for index, character in enumerate(word)}
    return {piece for piece in pieces if piece not in tokenizer.vocab}


def _parse_pairs(words: Sequence[str]) -> dict[str, Any]:
    if len(words) % 2:
        raise UserError(f"--tokenizer_kwargs takes pairs of name and value, and {words[-1]} has no partner. Add one.")
    options = {}
    for name, value in zip(words[::2], words[1::2], strict=True):
        option = _ALIASES.get(name, name)
        if option not in OPTIONS:
            raise UserError(f"--tokenizer_kwargs has no option {name}. Use {', '.join([*OPTIONS, *_ALIASES])}.")
        if option in TOKEN_OPTIONS and value.split() != [value]:
            raise UserError(f"--tokenizer_kwargs {name} {value!r} is empty or has a space. Give one token.")
        try:
            options[option] = TypeAdapter(_OPTION_TYPES.get(option, str)).validate_python(value)
        except ValidationError as error:
            raise UserError(f"--tokenizer_kwargs {name} {value}: {error.errors()[0]['msg']}.") from None
    return options
