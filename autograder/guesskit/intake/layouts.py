"""A layout tells whose each file in a download is, and from which attempt, by its name.

Which of two uploads is the later one goes by what the LMS says. A file's own time never counts.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePosixPath
from typing import Protocol, TypeVar

from guesskit._util.text import decode
from guesskit.intake.files import File, Unreadable

PLAIN = "plain"  # in place of a layout's name: no system has named the files


@dataclass(frozen=True)
class UploadStamp:
    time: datetime | None
    serial: tuple[int, ...]
    name: str = ""  # the one that the student gave the file, if it is known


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
    file: File
    student: str  # the LMS's id for its owner
    name: str = ""
    original: str = ""  # the name that the student gave the file
    time: datetime | None = None  # by the LMS's clock; without a zone, in the course's
    serial: tuple[int, ...] = ()  # grows with each upload, where there are no times
    late: bool = False  # the LMS marks it as late
    assignment: str = ""  # where one download holds several
    stray: bool = False  # it lies in an LMS's download, but is not named in that LMS's way
    unclear_time: str = ""  # a time of hand-in that could not be read
    ids: Mapping[str, str] = field(default_factory=dict)  # its owner's other ids, by kind
    team: str = ""  # what the download calls the team that it may be from
    ownerless: bool = False  # its name says nothing of whose it is

    @property
    def stamp(self) -> UploadStamp:
        return UploadStamp(self.time, self.serial, self.original)

    @property
    def own_path(self) -> str:
        """Its path with the name that the student gave it, which an LMS may have changed."""
        folder, slash, name = self.file.path.rpartition("/")
        return folder + slash + (self.original.rpartition("/")[2] or name)


@dataclass(frozen=True)
class DownloadLayout:
    """How one system names the files in its download."""

    name: str
    uploads: Callable[[list[File]], Iterator[Upload]]  # of the files that are named in its way
    is_extra: Callable[[File], bool] = lambda _: False  # the system itself put it there
    # Where any path could be a student's, the names prove nothing. Then it is known by these:
    folder: str = ""  # what its top folder is called
    looks_like: Callable[[list[File]], bool] = lambda _: False


def plain_uploads(files: list[File]) -> Iterator[Upload]:
    """`{student}/...`, or `{student}.ipynb`."""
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
