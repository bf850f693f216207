"""Read the students in an LMS's gradebook export, or in a plain table.

The gradebook records a roster as a listing, as it does the senders of a download.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import error_at
from guesskit.gradebook.lms import Columns, Lms
from guesskit.gradebook.people.sheets import Sheet, SheetRow, normalize_heading, read_sheet
from guesskit.gradebook.storage.database import as_json
from guesskit.gradebook.storage.records import ID_KINDS, Listing, RosterStatus, Student
from guesskit.gradebook.storage.store import Gradebook
from guesskit.intake.layouts import PLAIN
from guesskit.intake.times import read_times

# These are the headings of each column, as `normalize_heading` gives them. The headings that an
# LMS writes are tried first.
_HEADINGS = {
    "id": ("id", "userid", "lmsid"),
    "username": ("username", "loginid", "login", "netid", "user"),
    "email": ("emailaddress", "email", "mail"),
    "number": ("studentid", "studentnumber", "idnumber", "sid"),
    "name": ("fullname", "name", "studentname", "student"),
    "first": ("firstname", "givenname", "first", "forename"),
    "last": ("lastname", "surname", "familyname", "last"),
    "group": ("group", "gruppe", "groupe", "grupo", "gruppo", "groupname", "team"),
    "submitted": ("submitted", "submittedat"),
    "status": ("status",),
    "section": ("section",),
}
# A row with only these headings is not the header, because they do not identify students.
_DETAILS = {"group", "group_id", "section", "status", "submitted", "due"}
_DETAILS |= {"grade", "graded", "changeable", "comments"}
# These pairs of patterns find a footer. If all the cells above match the first pattern, and the
# last cell has a match for the second, then the last row is not a student.
_ID_FORMS = [(r"\S*", r"\s"), (r"\d+", r"^\D+$"), (r".+@.+", r"^[^@]+$")]
_NAME_FORMS = [(r"[^\d:]*", r"[\d:]")]


@dataclass(frozen=True)
class RosterMember:
    """A student on a roster, with the row of the file that lists them."""

    student: Student
    row: SheetRow
    status: RosterStatus | None = None


@dataclass(frozen=True)
class Roster:
    """A table of students, with what each of its known columns holds."""

    sheet: Sheet
    system: Lms | None  # the LMS that exported it
    columns: Columns
    members: list[RosterMember]
    notes: list[str] = field(default_factory=list)  # what had to be assumed or left out

    @property
    def id_kinds(self) -> tuple[str, ...]:
        return (self.system.id_kind, *ID_KINDS) if self.system else ID_KINDS


def read_roster(
    path: Path, systems: Sequence[Lms], data: bytes | None = None, encoding: str | None = None
) -> Roster:
    """Read the roster in a file. With `data`, use that in place of the file's bytes."""
    try:
        data = path.read_bytes() if data is None else data
    except OSError as error:
        raise error_at(path, None, f"cannot be read ({error.strerror}).") from None
    sheet = read_sheet(
        path, data, lambda rows: len(_columns(rows, systems)[1].keys() - _DETAILS), encoding
    )
    if sheet is None:
        message = "no header row was found. It needs a column headed ID, Username, Email or Name."
        raise error_at(path, None, message)
    roster = Roster(sheet, *_columns([sheet.header, *sheet.rows], systems), members=[])
    _refuse_repeated_headings(roster)
    others = {name for lms in systems for name in lms.roster.not_students}
    members = [m for row in sheet.rows if (m := _member(roster, row, others))]
    notes = list(sheet.notes)
    while _is_footer(members):
        row = members.pop().row
        text = "".join(row.cells).strip()
        notes.append(f"Line {row.line} of {path.name}, `{text}`, is not read as a student.")
    if not members:
        raise error_at(path, sheet.header.line, "there are no students below this header.")
    _refuse_repeated_students(sheet, members)
    return replace(roster, members=_with_times(roster, members), notes=notes)


def _is_footer(members: list[RosterMember]) -> bool:
    """Return whether a table's last row is a remark, such as `Exported on 24 September`.

    It must have one filled cell, which says `Total`, has no letter or digit, or has a form that no
    cell above it has.
    """
    filled = [[i for i, cell in enumerate(m.row.cells) if cell.strip()] for m in members]
    if len(members) < 2 or len(filled[-1]) > 1:
        return False
    full = [m for m, own in zip(members, filled, strict=True) if own[1:]] or members[:-1]
    text, above = members[-1].row[filled[-1][0]], [m.row[filled[-1][0]] for m in full]
    return normalize_heading(text) in ("total", "totals", "") or any(
        re.search(remark, text) and all(re.fullmatch(usual, cell) for cell in above)
        for usual, remark in (_ID_FORMS if members[-1].student.ids else _NAME_FORMS)
    )


def _columns(rows: list[SheetRow], systems: Sequence[Lms]) -> tuple[Lms | None, Columns]:
    """Return the LMS that a table is from, and its columns. The first row is the header."""
    header, columns = rows[0].headings, Columns()
    for table in [*(lms.roster.headings for lms in systems), _HEADINGS]:
        for kind, headings in table.items():
            if found := [header.index(heading) for heading in headings if heading in header]:
                columns.setdefault(kind, found[0])
    for lms in systems:
        if own := lms.roster.recognise(rows, columns):
            return lms, own
    return None, columns


def _member(roster: Roster, row: SheetRow, not_students: set[str]) -> RosterMember | None:
    """Return the student in a row, or None if the row is about something else."""
    sheet, system, columns = roster.sheet, roster.system, roster.columns

    def cell(kind: str) -> str:
        text = row[columns.get(kind)].encode("utf-8", errors="replace").decode()
        return " ".join(unicodedata.normalize("NFC", text).split())

    if any(row.cells[len(sheet.header.cells) :]):
        message = f"this row has {len(row.cells)} cells, but the header has"
        advice = f"Put quotes round a value that holds a `{sheet.separator}`."
        raise error_at(sheet.path, row.line, f"{message} {len(sheet.header.cells)}. {advice}")
    ids = {kind: value for kind in roster.id_kinds if (value := _id(roster, row, kind, cell(kind)))}
    if "@" in ids.get("id", "") and "email" not in columns:
        ids = {"email" if kind == "id" else kind: value for kind, value in ids.items()}
    name = " ".join(filter(None, [cell("first"), cell("last")]))
    name = name if cell("first") and cell("last") else cell("name") or name
    is_not_student = not_students & {normalize_heading(name), normalize_heading(cell("last"))}
    if is_not_student or row.cells == sheet.header.cells:
        return None
    if not ids and (system or not name):
        return None
    student = Student(next(iter(ids.values()), name), name, ids, cell("group"), cell("group_id"))
    if system and system.roster.is_test_student(student):
        return None
    status = system.roster.read_status(cell("status")) if system else RosterStatus()
    return RosterMember(student, row, replace(status, due=cell("due").strip("-")))


def _with_times(roster: Roster, members: list[RosterMember]) -> list[RosterMember]:
    """Return the members with their times of hand-in. Refuse an unclear time in a plain table.

    The times are read together, because one may show whether the day or the month comes first.
    """
    cells = [member.row[roster.columns.get("submitted")] for member in members]
    times, found = read_times(cells), []
    has_deadline = any(member.status and member.status.marked_late for member in members)
    # A deadline that most of a class has is not one student's override.
    due, count = Counter(m.status.due if m.status else "" for m in members).most_common(1)[0]
    class_due = due if count > max(2, len(members) / 2) else ""
    for member, cell in zip(members, cells, strict=True):
        if member.status and member.status.reopened:  # Its time is that of the reopening.
            found.append(member)
            continue
        time = times[cell]
        unclear = cell if not time and re.search(r"\d\d", cell) else ""
        if unclear and not roster.system:
            message = f"the time `{cell}` is unclear. Give a date and an hour, as 2026-09-24 21:26."
            raise error_at(roster.sheet.path, member.row.line, message)
        submitted = time.isoformat() if time else None
        status = replace(member.status or RosterStatus(), submitted=submitted, unclear_time=unclear)
        status = replace(status, has_deadline=has_deadline) if time else replace(status, late_by=[])
        status = replace(status, class_due=class_due)
        found.append(replace(member, status=None if status == RosterStatus() else status))
    return found


def _id(roster: Roster, row: SheetRow, kind: str, text: str) -> str:
    """Return an id without what an LMS or a spreadsheet has added. Refuse one that is rounded."""
    if (system := roster.system) and system.roster.read_id and kind == system.id_kind:
        return system.roster.read_id(text)
    is_key = kind == "id" or kind not in ID_KINDS
    if is_key and re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.IGNORECASE):
        message = f"a spreadsheet has rounded the id `{text}`. Export it again."
        raise error_at(roster.sheet.path, row.line, message)
    text = re.sub(r'^="(.*)"$', r"\1", text).lstrip("#'")  # Excel and D2L add these to text.
    return "" if text == "-" else re.sub(r"^(\d+)[.,]0$", r"\1", text)


def _refuse_repeated_headings(roster: Roster) -> None:
    sheet, header = roster.sheet, roster.sheet.header.headings
    for kind, index in roster.columns.items():
        if kind in (*roster.id_kinds, "name") and header.count(header[index]) > 1:
            message = f"two columns are headed `{sheet.header[index]}`. Remove or rename one."
            raise error_at(sheet.path, sheet.header.line, message)


def _refuse_repeated_students(sheet: Sheet, members: list[RosterMember]) -> None:
    lines: dict[tuple[str, str], int] = {}
    for member in members:
        first_id = next(iter(member.student.ids.items()), None)
        if first_id and (line := lines.setdefault(first_id, member.row.line)) != member.row.line:
            message = f"`{first_id[1]}` is also on line {line}. Remove one of the two rows."
            raise error_at(sheet.path, member.row.line, message)


def download_listing(path: str, assignment: str | None, system: str, lms: Lms | None) -> Listing:
    """Return the listing of the senders in the download at `path`."""
    return Listing(
        path,
        assignment,
        "" if system == PLAIN else system,
        scoped=lms.scoped_id_kind if lms else "",
        marks_all_late=bool(lms and lms.marks_all_late),
        teams_under_member=bool(lms and lms.teams_under_member),
    )


def roster_listing(roster: Roster, assignment: str | None) -> Listing:
    lms = roster.system
    return Listing(
        roster.sheet.path.name,
        assignment,
        lms.name if lms else "",
        is_roster=True,
        scoped=lms.scoped_id_kind if lms else "",
        digest=digest(as_json([[member.student, member.status] for member in roster.members])),
    )


def _as_newest_version(book: Gradebook, listing: Listing) -> Listing:
    """Return the listing under which to store a roster, so that it is its file's newest.

    If the file was changed back to an earlier version, the listing gets a digest of its own.
    """
    versions = [
        one for one in book.listings().values() if replace(one, digest=listing.digest) == listing
    ]
    if versions and versions[-1].digest.startswith(listing.digest):
        return versions[-1]
    is_repeated = listing in versions
    return replace(listing, digest=f"{listing.digest} {len(versions)}") if is_repeated else listing


def put_roster(book: Gradebook, roster: Roster, assignment: str | None) -> int:
    """Store a roster's listing and rows, and return the listing's number."""
    listing = roster_listing(roster, assignment)
    number = book.put_listing(listing if assignment else _as_newest_version(book, listing))
    book.put_rows(number, ((member.student, member.status) for member in roster.members))
    return number
