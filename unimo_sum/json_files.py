"""The JSON files of a model's folder."""

import json
from pathlib import Path
from typing import Any

from unimo_sum.errors import UserError


def read_json(file: Path) -> dict[str, Any]:
    """The file's object, which is empty if there is no such file."""
    try:
        content = json.loads(file.read_bytes()) if file.is_file() else {}
    except ValueError:
        content = None
    if not isinstance(content, dict):
        raise UserError(f"{file} is damaged: it is not a JSON object. Mend it, or copy or download the model again.")
    return content


def write_json(file: Path, content: dict[str, Any]) -> None:
    file.write_text(json.dumps(content, ensure_ascii=False, indent=2) + "\n", encoding="utf-8")
