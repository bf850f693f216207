"""Count the hints that have been shown, so that asking again gives the next one."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from guesskit.course.locate import PACK_FOLDER
from guesskit.course.versioned import read_versioned
from guesskit.errors import GuesskitError

_IN_MEMORY = "_guesskit_hints_shown"
_FORMAT = 1


def one_more(name: str, most: int, namespace: dict[str, Any]) -> int:
    """How many hints to show now. A script forgets all at its end, so its count is in a file."""
    script = namespace.get("__file__")
    path = Path(script).parent / PACK_FOLDER / "hints_shown.json" if script else None
    shown: dict[str, int] = namespace.setdefault(_IN_MEMORY, {})
    if path:
        with suppress(GuesskitError):
            shown |= read_versioned(path, _FORMAT, shown=dict)["shown"]
    shown[name] = min(shown.get(name, 0) + 1, most)
    if path:
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps({"format": _FORMAT, "shown": shown}), encoding="utf-8")
    return shown[name]
