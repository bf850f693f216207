"""The students in an LMS's gradebook export, or in a plain CSV file."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from guesskit.errors import error_at
from guesskit.gradebook.sheets import Row, Sheet, read_sheet
from guesskit.gradebook.students import KINDS, Student
from guesskit.intake.times import read_time

# What each column may be headed, in lower case and without spaces or punctuation.
_HEADINGS = {
    "id": ("id", "userid", "canvasid", "canvasuserid", "lmsid"),
    "moodle": ("identifier",),
    "username": ("username", "sisloginid", "loginid", "login", "netid", "user"),
    "email": ("emailaddress", "email", "mail"),
    "number": ("sisuserid", "orgdefinedid", "studentid", "studentnumber", "idnumber", "sid"),
    "name": ("fullname", "name", "studentname", "student"),
    "first": ("firstname", "givenname", "first", "forename"),
    "last": ("lastname", "surname", "familyname", "last"),
    "group": ("group", "gruppe", "groupe", "grupo", "team"),
    "submitted": ("lastmodifiedsubmission", "submitted", "submittedat"),
    "status": ("status",),
    "section": ("section",),
}
_PARTICIPANT = re.compile(r"[^\W\d_][^\d,;\t|]{7,}?(\d+)")  # Participant 1001, Teilnehmer/in1001
_NO_STUDENTS = {"pointspossible", "muted", "manualposting"}
_TEST_STUDENT = {"Student, Test", "Test Student"}  # Canvas's "student view"


@dataclass(frozen=True)
class Member:
    student: Student
    row: Row
    submitted: datetime | None = None
    marked_late: bool = False


@dataclass(frozen=True)
class Roster:
    data: bytes
    sheet: Sheet
    system: str | None  # the LMS whose export it is
    columns: dict[str, int]
    members: list[Member]


def read_roster(path: Path, data: bytes | None = None) -> Roster:
    """The roster in a file, or in `data`, which was once read from it."""
    try:
        data = path.read_bytes() if data is None else data
    except OSError as error:
        raise error_at(path, None, f"cannot be read ({error.strerror}).") from None
    sheet = read_sheet(path, data, _header_score)
    if sheet is None:
        raise error_at(
            path,
            None,
            "no header row was found. It needs a column headed ID, Username, Email or Name.",
        )
    columns = _columns([sheet.header, *sheet.rows])
    _refuse_repeated_headings(sheet, columns)
    system = _system(sheet, columns)
    if system == "Canvas":
        columns["canvas"] = columns.pop("id")
    members = [m for row in sheet.rows if (m := _member(sheet, row, columns, system))]
    if not members:
        raise error_at(path, sheet.header.line, "there are no students below this header.")
    _refuse_repeated_students(sheet, members)
    return Roster(data, sheet, system, columns, members)


def squashed(heading: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def _columns(rows: list[Row]) -> dict[str, int]:
    header = [squashed(cell) for cell in rows[0].cells]
    columns = {}
    for kind, headings in _HEADINGS.items():
        if found := [header.index(heading) for heading in headings if heading in header]:
            columns[kind] = found[0]
    # Moodle translates its headings, but its participants stay recognisable.
    below = [row[0] for row in rows[1:4]]
    worksheet = len(header) > 4 and not _PARTICIPANT.fullmatch(rows[0][0])
    unnamed = 0 not in columns.values() or (header[0] == "id" and "name" not in columns)
    if worksheet and unnamed and below and all(map(_PARTICIPANT.fullmatch, below)):
        columns = {kind: index for kind, index in columns.items() if index} | {"moodle": 0}
        if 1 not in columns.values():
            columns.setdefault("name", 1)
    return columns


def _header_score(rows: list[Row]) -> int:
    return len(_columns(rows).keys() - {"group", "submitted", "status", "section"})


def _system(sheet: Sheet, columns: dict[str, int]) -> str | None:
    header = [squashed(cell) for cell in sheet.header.cells]
    if "moodle" in columns:
        return "Moodle"
    if "endoflineindicator" in header or "orgdefinedid" in header:
        return "D2L"
    if {"student", "id"} <= set(header) and {"section", "sisuserid", "sisloginid"} & set(header):
        return "Canvas"
    if "username" in columns and any(re.search(r"\|\s*\d+\s*$", c) for c in sheet.header.cells):
        return "Blackboard"
    return None


def _member(sheet: Sheet, row: Row, columns: dict[str, int], system: str | None) -> Member | None:
    def cell(kind: str) -> str:
        text = row[columns.get(kind)].encode("utf-8", errors="replace").decode()
        return " ".join(unicodedata.normalize("NFC", text).split())

    if any(row.cells[len(sheet.header.cells) :]):
        message = f"this row has {len(row.cells)} cells, but the header has"
        advice = f"Put quotes round a value that holds a `{sheet.separator}`."
        raise error_at(sheet.path, row.line, f"{message} {len(sheet.header.cells)}. {advice}")
    ids = {kind: value for kind in KINDS if (value := _id(sheet, row, kind, cell(kind)))}
    name = " ".join(filter(None, [cell("first"), cell("last")]))
    name = name if cell("first") and cell("last") else cell("name") or name
    if squashed(name) in _NO_STUDENTS or row.cells == sheet.header.cells:
        return None
    if not ids and (system or not name):
        return None
    if system == "Canvas" and name in _TEST_STUDENT and "number" not in ids:
        return None
    student = Student(next(iter(ids.values()), name), name, ids, cell("group"))
    late = system == "Moodle" and re.search(r"\blate\b", cell("status")) is not None
    time = read_time(cell("submitted"))
    if not time and not system and re.search(r"\d\d", cell("submitted")):
        message = f"the time `{cell('submitted')}` is unclear. Write it as 2026-09-24 21:26."
        raise error_at(sheet.path, row.line, message)
    return Member(student, row, time, late)


def _id(sheet: Sheet, row: Row, kind: str, text: str) -> str:
    if kind == "moodle":
        return "".join(re.findall(r"\d+$", text))
    if re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.IGNORECASE) and kind in ("canvas", "id"):
        raise error_at(
            sheet.path, row.line, f"a spreadsheet has rounded the id `{text}`. Export it again."
        )
    text = re.sub(r'^="(.*)"$', r"\1", text).lstrip("#'")  # how D2L and Excel mark it as text
    return "" if text == "-" else re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _refuse_repeated_headings(sheet: Sheet, columns: dict[str, int]) -> None:
    header = [squashed(cell) for cell in sheet.header.cells]
    for kind, index in columns.items():
        if kind in (*KINDS, "name") and header.count(header[index]) > 1:
            message = f"two columns are headed `{sheet.header[index]}`. Remove or rename one."
            raise error_at(sheet.path, sheet.header.line, message)


def _refuse_repeated_students(sheet: Sheet, members: list[Member]) -> None:
    lines: dict[tuple[str, str], int] = {}
    for member in members:
        for first_id in list(member.student.ids.items())[:1]:
            if (line := lines.setdefault(first_id, member.row.line)) != member.row.line:
                message = f"`{first_id[1]}` is also on line {line}. Remove one of the two rows."
                raise error_at(sheet.path, member.row.line, message)
