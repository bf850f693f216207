"""Read a JSON file that carries the version of its format."""

from pathlib import Path
from typing import Any

from guesskit.course.pack import read_json
from guesskit.errors import error_at


def read_versioned(path: Path, version: int, **fields: type) -> dict[str, Any]:
    """The file's data, which has these fields, of these types."""
    data = read_json(path)
    if isinstance(data.get("format"), int) and data["format"] > version:
        raise error_at(path, None, "this file needs a newer guesskit. Upgrade guesskit.")
    if not all(isinstance(data.get(name), kind) for name, kind in fields.items()):
        raise error_at(path, None, "this file is damaged. Get a fresh copy of its folder.")
    return data
