"""Read what a notebook holds besides code, as plain text and pictures that can run nothing."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from guesskit._util.text import decode

PICTURES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg"}
PICTURES |= {".gif": "image/gif", ".svg": "image/svg+xml", ".webp": "image/webp"}
_INLINE = re.compile(r"data:(image/(?:png|jpeg|gif|webp));base64,([\w+/=]+)")
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_LONGEST_OUTPUT = 3000
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


@dataclass
class SavedCell:
    text: str = ""  # if it is not code
    output: str = ""  # as plain text, whatever it was
    pictures: list[tuple[str, bytes]] = field(default_factory=list)  # each with its type

    def picture_urls(self) -> list[str]:
        """Return `data:` addresses for <img> elements, in which even an SVG runs no script."""
        return [f"data:{kind};base64,{base64.b64encode(d).decode()}" for kind, d in self.pictures]


def picture_type(path: str) -> str | None:
    return PICTURES.get(PurePosixPath(path).suffix.lower())


def saved_cells(data: bytes) -> dict[int, SavedCell]:
    """By number. Of a file that is no notebook, none."""
    found: dict[int, SavedCell] = {}
    with suppress(*_MALFORMED):
        for number, cell in enumerate(json.loads(decode(data))["cells"], start=1):
            with suppress(*_MALFORMED):
                found[number] = _saved(cell)
    return found


def _saved(cell: Any) -> SavedCell:
    if cell.get("cell_type", "code") != "code":
        text = "".join(cell["source"])
        pasted = [(kind, base64.b64decode(data)) for kind, data in _INLINE.findall(text)]
        attached = (p for one in cell.get("attachments", {}).values() for p in _pictures(one))
        return SavedCell(text, pictures=[*pasted, *attached])
    saved = SavedCell()
    for output in cell.get("outputs", ()):
        bundle = output.get("data", {})
        saved.pictures += (pictures := list(_pictures(bundle))[:1])
        if "ename" in output:
            saved.output += f"{output['ename']}: {output.get('evalue', '')}\n"
        elif not pictures:
            texts = (bundle.get(f"text/{kind}") for kind in ("plain", "markdown", "html"))
            lines = output.get("text") or next(filter(None, texts), "")
            saved.output += "".join(lines).rstrip() + "\n"
    text = _COLOUR.sub("", saved.output).strip()
    saved.output = text[:_LONGEST_OUTPUT] + ("…" if len(text) > _LONGEST_OUTPUT else "")
    return saved


def _pictures(bundle: dict[str, Any]) -> Iterator[tuple[str, bytes]]:
    for kind in dict.fromkeys(PICTURES.values()):
        if text := "".join(bundle.get(kind, "")):
            is_svg = text.lstrip().startswith("<")
            yield kind, text.encode(errors="replace") if is_svg else base64.b64decode(text)
