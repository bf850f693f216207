"""Tell whose each file is, and from which attempt, by the names that each LMS gives its files."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile
from pathlib import PurePosixPath

from guesskit.intake.counting import Stamp
from guesskit.intake.files import File, refused
from guesskit.intake.times import read_time
from guesskit.intake.work import Unreadable
from guesskit.text import decode


@dataclass(frozen=True)
class Upload:
    file: File
    student: str  # the LMS's id for its owner
    name: str = ""
    original: str = ""  # the name that the student gave the file
    time: datetime | None = None  # by the LMS's clock; without a zone, in the course's
    serial: tuple[int, ...] = ()  # grows with each upload, where there are no times
    late: bool = False  # the LMS marks it as late
    assignment: str = ""  # where one download holds several
    stray: bool = False  # it lies in an LMS's download, but is not named in that LMS's way

    @property
    def stamp(self) -> Stamp:
        return Stamp(self.time, self.serial, self.original)


Layout = Callable[[list[File]], Iterator[Upload]]

# Each may stand below folders of any name, as it does once someone has unpacked the download.
_CANVAS = re.compile(
    r"(?:^|/)(?:(?P<anon_late>LATE_)?anon_(?P<anon>[A-Za-z0-9]+)"
    r"|(?P<name>[^/\s]*?)_(?P<late>LATE_|late_)?(?P<id>\d+))"
    r"_(?:(?P<serial>\d+)_(?P<file>.+)|(?P<typed>text\.html|link\.html))$"
)
_MOODLE = re.compile(
    r"(?:^|/)(?P<name>[^/]*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.*)$"
)
_BLACKBOARD = re.compile(
    r"(?:^|/)(?P<head>[^/]+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)$"
)
_D2L = re.compile(
    r"(?:^|/)(?P<id>\d+)-\d+ ?- (?P<name>[^/]+?) ?- "
    r"(?P<time>[^/]*?\d{4}[^/]*?)(?:/| - )(?P<file>.*)$"
)


def canvas(files: list[File]) -> Iterator[Upload]:
    matches = _matches(_CANVAS, files)
    ids, names = ({match[part] for _, match in matches} for part in ("id", "name"))
    if len(ids) < 0.9 * len(names):
        return  # people share a number, so it is no id: ada_2026_09_shapes.ipynb
    for file, match in matches:
        original = match["file"] or match["typed"]
        repeat = re.search(r"-(\d{1,3})(?=\.\w+$)", original)
        yield Upload(
            file,
            match["id"] or f"anon_{match['anon']}",
            match["name"] or "",
            original.replace(f"{repeat[0]}.", ".") if repeat else original,
            serial=(int(match["serial"]), int(repeat[1]) if repeat else 0) if match["file"] else (),
            late=bool(match["late"] or match["anon_late"]),
        )


def moodle(files: list[File]) -> Iterator[Upload]:
    for file, match in _matches(_MOODLE, files):
        yield Upload(file, match["id"], match["name"], match["file"])


def d2l(files: list[File]) -> Iterator[Upload]:
    for file, match in _matches(_D2L, files):
        yield Upload(file, match["id"], match["name"], match["file"], read_time(match["time"]))


def blackboard(files: list[File]) -> Iterator[Upload]:
    matches = _matches(_BLACKBOARD, files)
    # Both halves of `{assignment}_{username}` may hold underscores. A receipt settles it.
    owners = {m["head"]: owner for f, m in matches if not m["file"] and (owner := _owner(f, m))}
    titles = {head.removesuffix(username) for head, (username, _) in owners.items()}
    titles = titles or {_shared_start([match["head"] for _, match in matches])}
    with_files = {(match["head"], match["time"]) for _, match in matches if match["file"]}
    for file, match in matches:
        head, time = match["head"], None
        title = max((t for t in titles if head.startswith(t)), key=len, default=None)
        username = head.removeprefix(title) if title else head.rpartition("_")[2]
        username, name = owners.get(head, (username, ""))
        with suppress(ValueError):
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
        if match["file"]:
            yield Upload(file, username, name, match["file"], time)
        elif (head, match["time"]) not in with_files:
            empty = refused(file.path, "This attempt has a receipt, but no file.")
            yield Upload(empty, username, name, "", time)


def _shared_start(heads: list[str]) -> str:
    columns = zip(*(head.split("_")[:-1] for head in heads), strict=False)
    return "".join(f"{words[0]}_" for words in takewhile(lambda w: len(set(w)) == 1, columns))


def _owner(receipt: File, match: re.Match[str]) -> tuple[str, str] | None:
    """The username and name in a receipt's `Name: Ada Byron (abyron)`, in any language."""
    for name, username in re.findall(r"[:\uff1a] *(.*?) *\(([^()]+)\) *$", _text(receipt), re.M):
        if match["head"].endswith(f"_{username}"):
            return username, name
    return None


def nbgrader(files: list[File]) -> Iterator[Upload]:
    """Paths are `{student}/{assignment}/...`, with a timestamp.txt in each assignment."""
    stamps = {file.path: file for file in files if _is_timestamp(file.path)}
    for file in files:
        parts = file.path.split("/")
        if len(parts) > 1 and file.path not in stamps:
            stamp = stamps.get("/".join([*parts[:2], "timestamp.txt"]))
            text = _text(stamp).strip() if stamp else ""
            time = read_time(f"{text} UTC") or read_time(text)  # nbgrader's default zone
            yield Upload(file, parts[0], "", file.name, time, assignment=parts[1])


def looks_like_nbgrader(files: list[File]) -> bool:
    students = {file.path.partition("/")[0] for file in files}
    stamped = {file.path.partition("/")[0] for file in files if _is_timestamp(file.path)}
    return len(stamped) > len(students) / 2


def plain(files: list[File]) -> Iterator[Upload]:
    """`{student}/...`, or `{student}.ipynb`."""
    for file in files:
        folder, slash, _ = file.path.partition("/")
        stem = re.sub(r"\.(ipynb|py)$", "", PurePosixPath(folder).stem) or folder
        yield Upload(file, folder if slash else stem, "", file.name)


def is_lms_extra(system: str, file: File) -> bool:
    """Whether the LMS itself put this file in its download."""
    if system == "Blackboard":
        return _BLACKBOARD.search(file.path) is not None  # a receipt
    if system == "nbgrader":
        return _is_timestamp(file.path)
    return system == "D2L" and file.name == "index.html"


LMS_LAYOUTS: dict[str, Layout] = {
    "Moodle": moodle,
    "Blackboard": blackboard,
    "D2L": d2l,
    "Canvas": canvas,
}


def _is_timestamp(path: str) -> bool:
    return path.split("/")[2:] == ["timestamp.txt"]


def _matches(pattern: re.Pattern[str], files: list[File]) -> list[tuple[File, re.Match[str]]]:
    return [(file, match) for file in files if (match := pattern.search(file.path))]


def _text(file: File) -> str:
    try:
        return decode(file.read()[:2000])
    except Unreadable:
        return ""
