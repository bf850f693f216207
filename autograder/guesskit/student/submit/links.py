"""Read a student's personal link, and remember it in the user's own settings folder."""

import json
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from guesskit._util.atomic import write_privately
from guesskit._util.errors import GuesskitError, error_at

_LINK = re.compile(
    r"(?P<server>(?P<scheme>https?)://(?P<host>[\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w.~%-]+)*)"
    r"/student/?\?token=(?P<token>[\w-]+)([&#]\S*)?",
    re.ASCII | re.IGNORECASE,
)
_THIS_COMPUTER = re.compile(r"localhost|127(\.\d{1,3}){3}|\[::1\]", re.IGNORECASE)


@dataclass(frozen=True)
class Link:
    """This is a student's token, with the address of the only server that may be sent it."""

    server: str
    token: str = field(repr=False)  # A traceback may show the values of variables.


@dataclass(frozen=True)
class _RememberedLink:
    """This records that a link was used for the work in a folder."""

    link: Link
    student: str
    course: str
    folder: str


def read_link(text: str) -> Link:
    """Return the link that a student has pasted. No error repeats the text."""
    if not (found := _LINK.fullmatch(text.strip().strip("\"'<>"))):
        raise GuesskitError(
            "That is not a student's link. Copy all of the one that your instructor gave you: "
            "it begins with https:// and has /student? in it."
        )
    if found["scheme"].lower() == "http" and not _THIS_COMPUTER.fullmatch(found["host"]):
        raise GuesskitError(
            "The link begins with http://, so others on the network could read it and act as you. "
            "Ask your instructor for one that begins with https://."
        )
    return Link(found["server"], found["token"])


def looks_like_link(text: str) -> bool:
    return "token=" in text or text.lower().startswith(("http:", "https:"))


def recall(folder: Path, course: str) -> Link | None:
    """Return the remembered link for the work in a folder, unless there are none or several.

    `course` is the title of the work's course, or "" if that is not known.
    """
    uses = [use for use in _load() if course in ("", use.course)]
    links = {use.link for use in uses if use.folder == str(folder)} or {use.link for use in uses}
    return links.pop() if len(links) == 1 else None


def remember(link: Link, student: str, course: str, folder: Path) -> bool:
    """Store a link, and return whether this computer did not have it before.

    It replaces the same student's earlier link for every folder, and any other student's link to
    the same server for this folder.
    """
    earlier, new = _load(), _RememberedLink(link, student, course, str(folder))
    uses = [new]
    for use in earlier:
        if use.link.server != link.server:
            uses.append(use)
        elif use.folder != new.folder:
            own = link if use.student == student else use.link
            uses.append(_RememberedLink(own, use.student, use.course, use.folder))
    rows = [vars(use) | {"link": vars(use.link)} for use in uses]
    # If the link cannot be stored, the student is asked for it again next time.
    with suppress(OSError, RuntimeError, GuesskitError):
        (path := _links_file()).parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_privately(path, json.dumps({"format": 1, "links": rows}, indent=1).encode())
        return all(use.link != link for use in earlier)
    return False


def forget_links() -> None:
    try:
        (path := _links_file()).unlink(missing_ok=True)
    except OSError as error:
        raise error_at(path, None, f"cannot be deleted ({error.strerror}).") from None


def _load() -> list[_RememberedLink]:
    with suppress(OSError, RuntimeError, ValueError, LookupError, TypeError):
        rows = json.loads(_links_file().read_bytes())["links"]
        return [_RememberedLink(**row | {"link": Link(**row["link"])}) for row in rows]
    return []


def _links_file() -> Path:
    chosen = os.environ.get("XDG_CONFIG_HOME") or os.environ.get("APPDATA")
    return Path(chosen or Path.home() / ".config", "guesskit", "links.json")
