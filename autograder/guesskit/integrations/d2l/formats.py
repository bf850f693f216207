"""The names in D2L Brightspace's download, its roster, and what it takes back."""

import re
from collections.abc import Iterator

from guesskit.gradebook.lms import (
    Columns,
    Lms,
    RosterFormat,
    UploadFormat,
    maximum_in_heading,
    title_before,
)
from guesskit.gradebook.sheets import Row
from guesskit.intake.files import File
from guesskit.intake.layouts import Layout, Upload, matching
from guesskit.intake.times import read_time

_NAME = re.compile(
    r"(?:^|/)(?P<id>\d+)-\d+ ?- (?P<name>[^/]+?) ?- "
    r"(?P<time>[^/]*?\d{4}[^/]*?)(?:/| - )(?P<file>.*)$"
)


def _uploads(files: list[File]) -> Iterator[Upload]:
    for file, match in matching(_NAME, files):
        yield Upload(file, match["id"], match["name"], match["file"], read_time(match["time"]))


def _recognise(rows: list[Row], columns: Columns) -> Columns | None:
    return columns if {"endoflineindicator", "orgdefinedid"} & set(rows[0].headings) else None


D2L = Lms(
    Layout("D2L", _uploads, is_extra=lambda file: file.name == "index.html"),
    id_kind="d2l",
    roster=RosterFormat(_recognise, headings={"number": ("orgdefinedid",)}),
    upload=UploadFormat(
        id_kinds={"number", "username"},
        id_columns="`OrgDefinedId` or `Username`",
        title=title_before(r"(?i)[\s_]*points[\s_]grade\s*(?:<.*>)?$"),
        maximum=maximum_in_heading(r"(?i)Max.?Points:\s*(\d[\d.,]*)"),
    ),
)
