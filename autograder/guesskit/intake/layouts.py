"""A layout is the way that an LMS names files. It tells a file's student and upload time.

Only the LMS's times and numbers put uploads in order. A file's own time never counts.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Protocol, TypeVar

from guesskit._util.text import decode
from guesskit.intake.files import File, Unreadable

PLAIN = "plain"  # This is the layout of files that no LMS has named.


@dataclass(frozen=True)
class UploadStamp:
    """What is known of when a file was uploaded. `is_later` compares two of these."""

    time: datetime | None
    serial: tuple[int, ...]  # the LMS's upload numbers, which grow over time
    name: str = ""  # the student's name for the file, if it is known


class Stamped(Protocol):
    @property
    def stamp(self) -> UploadStamp: ...


T = TypeVar("T", bound=Stamped)


def is_later(one: UploadStamp, other: UploadStamp) -> bool:
    """Return whether `one` came after `other`.

    Times decide if they can be compared. Otherwise serial numbers decide, but only between files of
    the same name.
    """
    if one.time and other.time and bool(one.time.tzinfo) == bool(other.time.tzinfo):
        return one.time > other.time
    # Files with two names may have been uploaded one after the other, in a single attempt.
    return one.name == other.name and bool(other.serial) and one.serial > other.serial


def latest(files: Sequence[T]) -> list[T]:
    """Return the files that have no known later file, or all the files if each has one."""
    last = [f for f in files if not any(is_later(other.stamp, f.stamp) for other in files)]
    return last or list(files)


@dataclass(frozen=True)
class Upload:
    """One file of a download, with what its name says about its owner and its time."""

    file: File
    student: str  # the LMS's id for its owner
    name: str = ""  # its owner's name, if the LMS gives it
    original: str = ""  # the name that the student gave the file
    time: datetime | None = None  # by the LMS's clock; without a zone, in the course's
    serial: tuple[int, ...] = ()  # It grows with each upload, in an LMS that gives no times.
    late: bool = False  # The LMS marks it as late.
    assignment: str = ""  # the LMS's label, if the download holds several assignments
    stray: bool = False  # It is in an LMS's download, but the LMS did not name it.
    unclear_time: str = ""  # a time of hand-in that could not be read
    ids: Mapping[str, str] = field(default_factory=dict)  # its owner's other ids, by kind
    team: str = ""  # what the download calls the team that it may be from
    ownerless: bool = False  # Its name does not say whose it is.

    @property
    def stamp(self) -> UploadStamp:
        return UploadStamp(self.time, self.serial, self.original)

    @property
    def own_path(self) -> str:
        """Return its path with the name that the student gave it, which an LMS may change."""
        folder, slash, name = self.file.path.rpartition("/")
        return folder + slash + (self.original.rpartition("/")[2] or name)


@dataclass(frozen=True)
class DownloadLayout:
    """How one system names the files in its download."""

    name: str
    uploads: Callable[[list[File]], Iterator[Upload]]  # It skips files that do not fit.
    is_extra: Callable[[File], bool] = lambda _: False  # The system itself added this file.
    # In some layouts any path could be a student's, so the names prove nothing. Such a layout is
    # recognised by the name of its top `folder`, or by `looks_like`.
    folder: str = ""
    looks_like: Callable[[list[File]], bool] = lambda _: False


def plain_uploads(files: list[File]) -> Iterator[Upload]:
    """Yield each file as an upload, taking its path as `{student}/...` or `{student}.ipynb`."""
    for file in files:
        folder, slash, _ = file.path.partition("/")
        stem = re.sub(r"\.(ipynb|py)$", "", PurePosixPath(folder).stem) or folder
        yield Upload(file, folder if slash else stem, "", file.name)


def match_paths(pattern: re.Pattern[str], files: list[File]) -> list[tuple[File, re.Match[str]]]:
    return [(file, match) for file in files if (match := pattern.search(file.path))]


def first_lines(file: File) -> str:
    try:
        return decode(file.read()[:2000])
    except Unreadable:
        return ""
