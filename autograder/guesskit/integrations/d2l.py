"""Read D2L Brightspace's download and grades export, and describe its upload format."""

import re
from collections.abc import Iterator

from guesskit.course.model import Stage
from guesskit.gradebook.lms import (
    Columns,
    FeedbackFormat,
    GradeColumn,
    Lms,
    RosterFormat,
    UploadFormat,
    title_without,
)
from guesskit.gradebook.people.sheets import Sheet, SheetRow
from guesskit.intake.files import File
from guesskit.intake.layouts import DownloadLayout, Upload, match_paths
from guesskit.intake.times import read_time

_PART = r"(?:(?! - )[^/])"  # any character that does not begin the separator " - "
_NAME = re.compile(
    rf"(?:^|/)(?P<id>\d+)-(?P<folder>\d+) ?- (?P<who>[^/]+?) ?- "
    rf"(?P<time>(?={_PART}*\b20\d\d\b{_PART}*\d\d){_PART}+)(?:/| - )(?P<file>.*)$"
)


def _uploads(files: list[File]) -> Iterator[Upload]:
    for file, match in match_paths(_NAME, files):
        # A username, a student number or a group may come before the name.
        extra, _, name = match["who"].rpartition(" - ")
        time = read_time(re.sub(r"(\s\d\d?)[_.]?(\d\d\s?[^\d,]*)$", r"\1:\2", match["time"]))
        yield Upload(
            file,
            match["id"],
            name,
            match["file"],
            time,
            assignment=match["folder"],
            unclear_time="" if time else match["time"],
            ids={"id": extra} if extra else {},
            team=extra,
        )


def _recognise(rows: list[SheetRow], columns: Columns) -> Columns | None:
    return columns if {"endoflineindicator", "orgdefinedid"} & set(rows[0].headings) else None


def _column(sheet: Sheet, _: list[SheetRow], column: int) -> GradeColumn:
    match = re.search(r"(?i)Max.?Points:\s*(\d[\d.,]*)", sheet.header[column])
    return GradeColumn(sheet.header.line, match[1] if match else "")


def _entry(path: str, _: Stage) -> str | None:
    match = _NAME.search(path)
    return f"{path[match.start('id') : match.end('time')]}/feedback.html" if match else None


D2L = Lms(
    DownloadLayout("D2L", _uploads, is_extra=lambda file: file.name == "index.html"),
    id_kind="d2l",
    feedback=FeedbackFormat("Give it to D2L's `Add Feedback Files`.", _entry),
    roster=RosterFormat(_recognise, headings={"number": ("orgdefinedid",)}),
    upload=UploadFormat(
        id_kinds={"number", "username"},
        id_columns="`OrgDefinedId` or `Username`",
        title=title_without(r"(?i)[\s_]*points[\s_]grade\s*(?:<.*>)?$"),
        column=_column,
        keeps=lambda heading: heading == "endoflineindicator",
    ),
)
