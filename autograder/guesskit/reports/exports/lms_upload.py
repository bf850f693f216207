"""Fill in one column of the file that an LMS exports, so that the instructor can upload it again.

An import sets every cell that the file holds, so the upload has only the rows that change. The file
itself tells which column to fill, what that column is out of, and how numbers are written.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.words import format_number, join_names
from guesskit.gradebook.lms import GradeColumn, Lms, UploadFormat
from guesskit.gradebook.people.roster import Roster, RosterMember
from guesskit.gradebook.people.sheets import Sheet, SheetRow, normalize_heading
from guesskit.gradebook.scoring.term_total import Grades, TotalFormula
from guesskit.gradebook.storage.records import Person
from guesskit.reports.exports import lms_comment
from guesskit.reports.exports.final_grades import (
    FinalGrade,
    choose_grades,
    refuse_above_maximum,
    scale_factor,
)
from guesskit.reports.exports.upload_history import WrittenRow, WrittenUpload
from guesskit.results.reasons import format_note

_EXCUSED = ("ex", "excused", "exempt")
_NO_GRADE = ("", "-", "Needs Grading")
_NUMBER = re.compile(r"\d+(?:([.,])\d+)?")


@dataclass(frozen=True)
class UploadOptions:
    """How `guesskit export` is to add up the grades and fill them in."""

    system: Lms
    formula: TotalFormula
    column: str | None = None
    scale: bool | None = None  # With None, a column that has another maximum is refused.
    provisional: bool = False  # With this, scores that wait for a person are filled in too.
    cap: bool = False  # With this, a grade above the column's maximum becomes that maximum.
    earlier: Sequence[WrittenUpload] = ()  # the uploads that were written for the same work
    unseen: Sequence[WrittenUpload] = ()  # those of them that the file is too old to show


@dataclass
class FilledUpload:
    """Holds the file to upload, and lines about the students whom the instructor should check."""

    sheet: Sheet  # the LMS's file that it was made from
    column: str
    out_of: float | None  # This is None if the grades are raw points.
    steps: Sequence[str] = ()  # how to upload it
    data: bytes = b""
    rows: dict[str, WrittenRow] = field(default_factory=dict)  # by the student's id in the file
    unchanged: int = 0  # The LMS already has this many of the grades.
    notes: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    no_work: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    changed_there: list[str] = field(default_factory=list)  # Somebody changed our grade in the LMS.
    outdated: list[str] = field(default_factory=list)  # An unseen upload set something else.
    flattened: list[str] = field(default_factory=list)  # A teacher's comment loses its formatting.
    capped: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    reopened: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)

    @property
    def written(self) -> int:
        return len(self.rows)


def upload_format(roster: Roster, system: Lms) -> UploadFormat:
    """Return a system's upload format. Refuse a file that the system would not take back."""
    assert system.upload, "there is a command only for each system that takes grades"
    if roster.system and roster.system is not system and roster.system.upload:
        name = roster.system.name
        message = f"this is a {name} file. Use `guesskit export {name.lower()}`."
        raise error_at(roster.sheet.path, None, message)
    if not system.upload.id_kinds & roster.columns.keys():
        name, columns = system.name, system.upload.id_columns
        message = f"{name} needs the column {columns}. Export the file from {name} again."
        raise error_at(roster.sheet.path, roster.sheet.header.line, message)
    comments = (member.row[roster.columns.get("comments")] for member in roster.members)
    if system.upload.skips_newer_grades and any(map(lms_comment.is_as_uploaded, comments)):
        message = f"guesskit wrote this file. Download a new one from {system.name}."
        raise error_at(roster.sheet.path, None, message)
    return system.upload


def fill_upload(
    roster: Roster, options: UploadOptions, people: Sequence[Person], grades: Grades
) -> FilledUpload:
    """Fill in the grades. Raise an error if the column is unclear or no student is in the file.

    The person on line n of the file must have -n among their rows.
    """
    on_line = {-row: person for person in people for row in person.rows if row < 0}
    line_of = {person.key: line for line, person in on_line.items()}
    final = choose_grades(people, grades, options.formula, line_of, options.provisional)
    filler, path = _ColumnFiller(roster, options), roster.sheet.path
    filled = filler.fill([(m, final[on_line[m.row.line].key]) for m in roster.members])
    if all(final[key].state == "no_work" for key in line_of):
        message = "none of the graded students is in this file. Is it this class's gradebook?"
        raise error_at(path, None, message)
    for person in people:
        if person.key not in line_of and final[person.key].state != "no_work":
            why = f"Nobody in {path.name} matches this student."
            if fits := [str(line_of[key]) for key in person.may_be if key in line_of]:
                lines = join_names(fits, "or", limit=5)
                why = format_note("which_line", lines=lines, file=path.name)
            filled.unmatched.append(f"{person.label}: {why}")
    return filled


class _ColumnFiller:
    """Decides, row by row, what goes into the upload."""

    def __init__(self, roster: Roster, options: UploadOptions) -> None:
        self._roster, self._options, sheet = roster, options, roster.sheet
        self._upload = upload = upload_format(roster, options.system)
        self._column = _find_column(roster, upload, options.column)
        self._scale = _scale(roster, upload, self._column, options)
        self._comments, self._mark = roster.columns.get("comments"), _decimal_mark(roster)
        self._filled = FilledUpload(sheet, sheet.header[self._column], self._scale.out_of)
        self._values: dict[int, dict[int, str]] = {}  # by line and column
        self._has_comments = False

    def fill(self, grades: list[tuple[RosterMember, FinalGrade]]) -> FilledUpload:
        filled, scale = self._filled, self._scale
        ready = [(member, grade) for member, grade in grades if self._takes(member, grade)]
        if scale.maximum and self._upload.drops_above_maximum and not self._options.cap:
            numbers = {m.student.label: round(g.score * scale.factor, 2) for m, g in ready}
            refuse_above_maximum(filled.column, scale.maximum, numbers)
        self._has_comments = self._comments is not None and any(g.comment for _, g in ready)
        for member, grade in ready:
            self._fill_row(member, grade)
        filled.data, filled.steps = self._file(), self._upload.steps
        return filled

    def _takes(self, member: RosterMember, grade: FinalGrade) -> bool:
        """Return whether a row can take its grade. If it cannot, note why."""
        filled, who, old = self._filled, _describe(member), member.row[self._column]
        if member.status and member.status.reopened:
            filled.reopened.append(who)
        elif grade.state == "no_work":
            filled.no_work.append(who if old in _NO_GRADE else f"{who}: its cell holds {old}")
        elif grade.state == "excused" or old.casefold() in _EXCUSED:
            filled.excused.append(who)
        elif grade.state == "held":
            filled.held.append(f"{who}: {grade.reason}")
        elif self._upload.is_locked(member.row[self._roster.columns.get("changeable")]):
            filled.locked.append(who)
        else:
            return True
        return False

    def _fill_row(self, member: RosterMember, grade: FinalGrade) -> None:
        """Put a row into the upload, unless the LMS already has its grade and its comment."""
        filled, row, who, key = self._filled, member.row, _describe(member), member.student.key
        old, new = row[self._column], self._cell(who, grade.score)
        comment = grade.comment if self._has_comments else ()
        ours = WrittenRow(old, new, digest("\n".join(comment), 8) if comment else "")
        is_told = bool(comment) and lms_comment.is_up_to_date(row[self._comments], comment)
        cell = new
        if self._was_changed_there(key, ours, is_told, grade.score):
            filled.changed_there.append(f"{who}: it keeps {old}, where guesskit has {new}")
            cell, ours = old, WrittenRow(new, new, ours.comment)
        unseen = self._rows_for(key, self._options.unseen)
        if any((one.new, one.comment) != (ours.new, ours.comment) for one in unseen):
            filled.outdated.append(member.student.label)
        elif _is_same_grade(old, cell) and (is_told or not comment):
            filled.unchanged += cell == new
            return
        filled.rows[key], self._values[row.line] = ours, {self._column: cell}
        self._fill_other_cells(member, comment)
        if old not in _NO_GRADE and not _is_same_grade(old, cell):
            filled.replaced.append(f"{who}: {old} becomes {new}")
        if grade.remarks:
            filled.flagged.append(f"{who}: {new}. {grade.remarks}")
        if grade.missing:
            filled.partial.append(f"{who}: {', '.join(grade.missing)}")

    def _cell(self, who: str, score: float) -> str:
        """Return a score as the column takes it."""
        scale, number = self._scale, round(score * self._scale.factor, 2)
        if self._options.cap and scale.maximum and number > scale.maximum:
            self._filled.capped.append(f"{who}: {format_number(number)} becomes {scale.maximum:g}")
            number = scale.maximum
        return format_number(number).replace(".", self._mark) + scale.unit

    def _was_changed_there(self, key: str, ours: WrittenRow, is_told: bool, score: float) -> bool:
        """Return whether we gave this same grade before, and somebody changed it in the LMS.

        `is_told` says that our comment in the LMS gives the present score.
        """
        earlier = self._rows_for(key, self._options.earlier)
        is_given = _is_same_grade(earlier[-1].new, ours.new) if earlier else is_told
        known = [ours.new, *(text for one in earlier for text in (one.old, one.new))]
        known += [] if earlier else [format_number(score)]  # It may have gone up without --scale.
        is_known = any(_is_same_grade(ours.old, text) for text in known)
        return is_given and not is_known and ours.old not in _NO_GRADE

    def _rows_for(self, key: str, uploads: Sequence[WrittenUpload]) -> list[WrittenRow]:
        return [u.rows[key] for u in uploads if u.column == self._filled.column and key in u.rows]

    def _fill_other_cells(self, member: RosterMember, comment: Sequence[str]) -> None:
        """Put our comment below a teacher's words, and write the grade's time as imports need."""
        row, values = member.row, self._values[member.row.line]
        if self._has_comments and self._comments is not None:
            words = lms_comment.others_words(row[self._comments], comment)
            # Moodle's worksheet has three spaces where a paragraph ended.
            paragraphs = [lms_comment.as_paragraph(p) for p in re.split(r"\s{3,}", words) if p]
            ours = lms_comment.comment_html(comment) if comment else ""
            values[self._comments] = "".join(paragraphs) + ours
            if words:
                self._filled.flattened.append(_describe(member))
        if (index := self._roster.columns.get("graded")) is not None:
            values[index] = self._upload.grade_time(self._roster.sheet.header[index], row[index])

    def _file(self) -> bytes:
        """Return the rows that change and those about the column, with the columns they need."""
        roster, sheet = self._roster, self._roster.sheet
        unused = {"group"} if self._has_comments else {"group", "comments"}
        needed = {self._column, *(i for kind, i in roster.columns.items() if kind not in unused)}
        kept = [
            index
            for index, heading in enumerate(sheet.header.headings)
            if index in needed or (self._upload.keeps(heading) and index != self._comments)
        ]
        students, labels = {m.row.line for m in roster.members}, self._options.system.roster

        def is_about_column(row: SheetRow) -> bool:
            return any(normalize_heading(row[index]) in labels.not_students for index in kept)

        others = (row for row in sheet.rows if row.line not in students and is_about_column(row))
        return sheet.with_values({row.line: {} for row in others} | self._values, kept)


def _describe(member: RosterMember) -> str:
    return f"line {member.row.line}, {member.student.label}"


def _is_same_grade(old: str, new: str) -> bool:
    try:
        return len({float(text.replace(",", ".").rstrip("% ")) for text in (old, new)}) == 1
    except ValueError:
        return old == new


def _find_column(roster: Roster, upload: UploadFormat, wanted: str | None) -> int:
    """Return the column with the `wanted` heading or title, or else the only one for grades."""
    sheet = roster.sheet
    header = [cell.strip() for cell in sheet.header.cells]
    others = {index for kind, index in roster.columns.items() if kind != "grade"}
    free = [i for i, cell in enumerate(header) if cell and i not in others]
    titles = {i: title for i in free if (title := upload.title(header[i])) is not None}
    titles |= {i: header[i] for i in free if i == roster.columns.get("grade")}
    found = list(titles)
    if wanted is not None:
        loosely = normalize_heading(wanted)
        found = (
            [i for i in free if header[i] == wanted.strip()]
            or [i for i in free if loosely == normalize_heading(titles.get(i, header[i]))]
            or [i for i in titles if loosely == normalize_heading(header[i])]
        )
    listed = ", ".join(f"`{sheet.header[index]}`" for index in found or titles or free)
    if len(found) == 1:
        if found[0] in titles or not upload.untitled:
            return found[0]
        message = f"`{header[found[0]]}` {upload.untitled}"
    elif not listed:
        message = "there is no column for grades. Create the assignment, and export again."
    elif wanted is None:
        message = f"say which column to fill, with --column: {listed}."
    elif found:
        message = f"`{wanted}` fits {len(found)} columns. Give one in full: {listed}."
    else:
        message = f"there is no column `{wanted}`. Choose from: {listed}."
    raise error_at(sheet.path, sheet.header.line, message)


@dataclass(frozen=True)
class _Scale:
    """How a score becomes a number in the column."""

    factor: float
    maximum: float | None  # the highest such number, if the file says so
    out_of: float | None  # This is None if the numbers are raw points.
    unit: str = ""


def _scale(roster: Roster, upload: UploadFormat, column: int, options: UploadOptions) -> _Scale:
    sheet, heading, points = roster.sheet, roster.sheet.header[column], options.formula.out_of
    about = upload.column(sheet, [member.row for member in roster.members], column)
    if about.unfit:
        raise error_at(sheet.path, about.line, f"`{heading}` {about.unfit}")
    is_raw = options.scale is False
    is_needed = not is_raw or about.percent or options.cap or upload.drops_above_maximum
    most = _maximum(roster, about) if is_needed else None
    if most is None and (options.scale or options.cap):
        option = "--scale" if options.scale else "--cap"
        raise GuesskitError(f"The file does not say what `{heading}` is out of. Drop {option}.")
    factor = scale_factor(heading, most, options.formula, options.scale)
    if not about.percent:
        return _Scale(factor, most, None if is_raw else most)
    has_bare_numbers = any(member.row[column][-1:].isdigit() for member in roster.members)
    return _Scale(factor * 100 / (most or points or 100), 100, 100, "" if has_bare_numbers else "%")


def _maximum(roster: Roster, column: GradeColumn) -> float | None:
    """Return what a column is out of, if the file says so."""
    if not re.fullmatch(r"\d[\d.,' \xa0\u202f]*", column.maximum):
        return None
    text = re.sub(r"[' \xa0\u202f]", "", column.maximum)
    if re.fullmatch(r"[1-9]\d?\d?[.,]\d{3}", text):
        message = f"the maximum `{text}` can be read in two ways. Write it without a separator."
        raise error_at(roster.sheet.path, column.line, message)
    *whole, last = re.split(r"[.,]", text)
    return float(f"{''.join(whole)}.{last}" if whole else last) or None


def _decimal_mark(roster: Roster) -> str:
    """Return the decimal mark of the file's numbers, or else the one that suits its separator."""
    cells = [cell.strip(" %") for row in roster.sheet.rows for cell in row.cells]
    # A mark that has exactly three digits after it may separate thousands, so it proves nothing.
    numbers = [m for cell in cells if (m := _NUMBER.fullmatch(cell)) and cell[-4:-3] != m[1]]
    if marks := [match[1] for match in numbers if match[1]]:
        return max(".,", key=marks.count)
    return "," if roster.sheet.separator == ";" else "."
