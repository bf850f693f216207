"""The names in Moodle's download, its roster, and what it takes back."""

import re
from collections.abc import Iterator

from guesskit.gradebook.lms import (
    Columns,
    Found,
    Lms,
    RosterFormat,
    UploadFormat,
)
from guesskit.gradebook.sheets import Row, Sheet, squashed
from guesskit.intake.files import File
from guesskit.intake.layouts import Layout, Upload, matching

_NAME = re.compile(
    r"(?:^|/)(?P<name>[^/]*?)_(?P<id>\d+)_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.*)$"
)
_PARTICIPANT = re.compile(r"[^\W\d_][^\d,;\t|]{7,}?(\d+)")  # Participant 1001, Teilnehmer/in1001
_GRADE = {"grade", "bewertung", "note", "calificación", "cijfer", "nota", "valutazione"}


def _uploads(files: list[File]) -> Iterator[Upload]:
    for file, match in matching(_NAME, files):
        yield Upload(file, match["id"], match["name"], match["file"])


def _recognise(rows: list[Row], columns: Columns) -> Columns | None:
    # Moodle translates its headings, but its participants stay recognisable.
    header, below = rows[0], [row[0] for row in rows[1:4]]
    worksheet = len(header.cells) > 4 and not _PARTICIPANT.fullmatch(header[0])
    unnamed = 0 not in columns.values() or (squashed(header[0]) == "id" and "name" not in columns)
    if worksheet and unnamed and below and all(map(_PARTICIPANT.fullmatch, below)):
        columns = {kind: index for kind, index in columns.items() if index} | {"moodle": 0}
        if 1 not in columns.values():
            columns.setdefault("name", 1)
    return columns if "moodle" in columns else None


def _maximum(sheet: Sheet, students: list[Row], column: int) -> Found:
    headings = sheet.header.headings
    index = headings.index("maximumgrade") if "maximumgrade" in headings else column + 1
    rows = [row for row in students if row[index][:1].isdigit()]
    return (rows[0].line, rows[0][index]) if rows else (0, "")


def _is_locked(sheet: Sheet, row: Row) -> bool:
    headings, wanted = sheet.header.headings, "gradecanbechanged"
    return wanted in headings and row[headings.index(wanted)].casefold() == "no"


MOODLE = Lms(
    Layout("Moodle", _uploads),
    id_kind="moodle",
    names_teams=True,
    roster=RosterFormat(
        _recognise,
        headings={"moodle": ("identifier",), "submitted": ("lastmodifiedsubmission",)},
        is_late=lambda status: bool(re.search(r"\blate\b", status)),
        read_id=lambda text: "".join(re.findall(r"\d+$", text)),
    ),
    upload=UploadFormat(
        id_kinds={"moodle"},
        id_columns="`Identifier`, as in an assignment's grading worksheet",
        title=lambda heading: heading if squashed(heading) in _GRADE else None,
        maximum=_maximum,
        is_locked=_is_locked,
    ),
)
