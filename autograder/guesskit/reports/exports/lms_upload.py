"""Fill in one column of the instructor's own gradebook export. Only sure grades go in.

The file itself tells which column that is, what it is out of, and how it writes numbers.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from guesskit._util.errors import GuesskitError, error_at
from guesskit.gradebook.lms import GradeColumn, Lms, UploadFormat
from guesskit.gradebook.people.roster import Roster, RosterMember
from guesskit.gradebook.people.sheets import normalize_heading
from guesskit.gradebook.scoring.term_total import (
    Grades,
    Total,
    TotalFormula,
    compute_total,
    find_unplaced_work,
)
from guesskit.gradebook.storage.records import Person
from guesskit.reports.exports.score_files import number
from guesskit.reports.markup import escape
from guesskit.results.reasons import format_note, some

_EXCUSED = ("ex", "excused", "exempt")
_OURS = "Your result for"  # how a comment of ours begins, so that the next replaces it
_NUMBER = re.compile(r"\d+(?:([.,])\d+)?")


@dataclass(frozen=True)
class UploadOptions:
    system: Lms
    rule: TotalFormula
    column: str | None = None
    scale: bool | None = None  # to the column's maximum. None: refuse if that matters
    provisional: bool = False  # also scores that wait for a person


@dataclass
class FilledUpload:
    """The file to upload, and a line for each student or row that needs a word."""

    column: str
    out_of: float | None  # what its grades are out of; None: raw points
    data: bytes = b""
    written: int = 0
    notes: list[str] = field(default_factory=list)
    waiting: list[str] = field(default_factory=list)
    no_work: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)


def upload_format(roster: Roster, system: Lms) -> UploadFormat:
    """Refuses a file that the system would not take back."""
    assert system.upload, "there is a command only for each system that takes grades"
    if roster.system and roster.system is not system and roster.system.upload:
        name = roster.system.name
        message = f"this is a {name} file. Use `guesskit export {name.lower()}`."
        raise error_at(roster.sheet.path, None, message)
    if not system.upload.id_kinds & roster.columns.keys():
        name, columns = system.name, system.upload.id_columns
        message = f"{name} needs the column {columns}. Export the file from {name} again."
        raise error_at(roster.sheet.path, roster.sheet.header.line, message)
    return system.upload


def fill_upload(
    roster: Roster, wanted: UploadOptions, people: Sequence[Person], grades: Grades
) -> FilledUpload:
    """Among the `people`, the file's members have their lines, made negative, as rows."""
    upload, rule, sheet = upload_format(roster, wanted.system), wanted.rule, roster.sheet
    column = find_column(roster, upload, wanted.column)
    about, mark = described(roster, upload, column), decimal_mark(roster)
    most = maximum(roster, about) if about.percent or wanted.scale is not False else None
    out_of = _out_of(most, wanted, sheet.header[column])
    factor = out_of / rule.out_of if out_of and rule.out_of else 1
    unit = ""
    if about.percent:
        factor, out_of = factor * 100 / (most or rule.out_of or 100), 100
        unit = "" if any(m.row[column][-1:].isdigit() for m in roster.members) else "%"
    filled, values = FilledUpload(sheet.header[column], out_of), {}
    whose = {-row: person for person in people for row in person.rows if row < 0}
    placed = {person.key for person in whose.values()}
    rivals = find_unplaced_work(people, grades, rule.points, placed)
    own = {k: [g for g in some_ if g.stage in (*rule.points, "")] for k, some_ in grades.items()}
    for member in roster.members:
        person, old = whose[member.row.line], member.row[column]
        found = compute_total(own.get(person.key, ()), rule)
        if person.key in rivals:
            others = [other.label for other in rivals[person.key]]
            filled.waiting.append(
                f"{_label(member)}: {format_note('may_have_more', people=others)}"
            )
        elif not own.get(person.key):
            holds = "" if old in ("", "-") else f": its cell holds {old}"
            filled.no_work.append(_label(member) + holds)
        elif old.casefold() in _EXCUSED or found.score is None:
            filled.excused.append(_label(member))
        elif found.waiting and not (wanted.provisional and found.score):
            filled.waiting.append(f"{_label(member)}: {found.waiting}")
        elif upload.is_locked(member.row[roster.columns.get("changeable")]):
            filled.locked.append(_label(member))
        else:
            new = number(found.score * factor).replace(".", mark) + unit
            values[member.row.line] = {column: new}
            if (lines := own[person.key][0].feedback) and not found.waiting:
                place = roster.columns["comments"]
                values[member.row.line][place] = _with_feedback(member.row[place], lines)
            remarks = " ".join(g.remark or g.waiting for g in own[person.key]).strip()
            _note(filled, member, old, new, found, remarks)
    line_of = {person.key: line for line, person in whose.items()}
    filled.unmatched = [
        f"{person.label}: {_why_unmatched(person, line_of, sheet.path.name)}"
        for person in people
        if own.get(person.key) and person.key not in placed
    ]
    if len(filled.no_work) == len(roster.members):
        message = "none of the graded students is in this file. Is it this class's gradebook?"
        raise error_at(sheet.path, None, message)
    needed = {column, *(index for kind, index in roster.columns.items() if kind != "group")}
    kept = [i for i, name in enumerate(sheet.header.headings) if i in needed or upload.keeps(name)]
    filled.data, filled.written = sheet.with_values(values, kept), len(values)
    return filled


def _with_feedback(old: str, lines: Sequence[str]) -> str:
    """HTML, in ASCII to suit any encoding. What was written in the LMS stays, above ours."""
    first, *others = (escape(line).replace("\n", "<br>") for line in lines)
    ours = f"<p>{'<br>'.join([f'{_OURS} {first}', *others])}</p>"
    theirs = re.sub(rf"(?s)<p>{_OURS}.*?</p>", "", old)
    return theirs + ours.encode("ascii", "xmlcharrefreplace").decode()


def _note(
    filled: FilledUpload, member: RosterMember, old: str, new: str, found: Total, remarks: str
) -> None:
    if old and not _is_same(old, new):
        filled.replaced.append(f"{_label(member)}: {old} becomes {new}")
    if remarks:
        filled.flagged.append(f"{_label(member)}: {new}. {remarks}")
    if found.missing:
        filled.partial.append(f"{_label(member)}: {', '.join(found.missing)}")


def _why_unmatched(person: Person, lines: dict[str, int], file: str) -> str:
    if fits := [str(lines[key]) for key in person.may_be if key in lines]:
        return format_note("which_line", lines=some(fits, " or "), file=file)
    return f"Nobody in {file} matches this student."


def _out_of(most: float | None, wanted: UploadOptions, heading: str) -> float | None:
    """A term's total is a percentage, so it is converted without asking."""
    points = wanted.rule.out_of
    if wanted.scale is False:
        return None
    if most is None and wanted.scale:
        raise GuesskitError(f"The file does not say what `{heading}` is out of. Drop --scale.")
    if most and round(most - points, 2) and not wanted.scale and wanted.rule.weights is None:
        raise GuesskitError(
            f"`{heading}` is out of {most:g}, but the work is out of {points:g}. Add --scale to "
            "convert the scores, or --no-scale to write the points as they are. If the points "
            "should agree, grade again with the right --course."
        )
    return most


def _is_same(old: str, new: str) -> bool:
    try:
        return len({float(text.replace(",", ".").rstrip("% ")) for text in (old, new)}) == 1
    except ValueError:
        return old in ("-", "Needs Grading")


def _label(member: RosterMember) -> str:
    return f"line {member.row.line}, {member.student.label}"


def find_column(roster: Roster, upload: UploadFormat, wanted: str | None) -> int:
    """The column with this heading or title. Without one, the only column that takes grades."""
    header = [cell.strip() for cell in roster.sheet.header.cells]
    others = {index for kind, index in roster.columns.items() if kind != "grade"}
    free = [i for i, cell in enumerate(header) if cell and i not in others]
    titles = {i: title for i in free if (title := upload.title(header[i])) is not None}
    titles |= {i: header[i] for i in free if i == roster.columns.get("grade")}
    if wanted is None:
        found = list(titles)
    else:
        found = (
            [i for i in free if header[i] == wanted.strip()]
            or [
                i
                for i in free
                if normalize_heading(wanted) == normalize_heading(titles.get(i, header[i]))
            ]
            or [i for i in titles if normalize_heading(wanted) == normalize_heading(header[i])]
        )
    if len(found) != 1:
        raise _no_one_column(roster, wanted, found, list(titles) or free)
    if upload.untitled and found[0] not in titles:
        message = f"`{header[found[0]]}` {upload.untitled}"
        raise error_at(roster.sheet.path, roster.sheet.header.line, message)
    return found[0]


def _no_one_column(
    roster: Roster, wanted: str | None, found: list[int], choices: list[int]
) -> GuesskitError:
    header = roster.sheet.header
    listed = ", ".join(f"`{header[index]}`" for index in found or choices)
    if not listed:
        message = "there is no column for grades. Create the assignment, and export again."
    elif wanted is None:
        message = f"say which column to fill, with --column: {listed}."
    elif found:
        message = f"`{wanted}` fits {len(found)} columns. Give one in full: {listed}."
    else:
        message = f"there is no column `{wanted}`. Choose from: {listed}."
    return error_at(roster.sheet.path, header.line, message)


def described(roster: Roster, upload: UploadFormat, column: int) -> GradeColumn:
    sheet = roster.sheet
    found = upload.column(sheet, [member.row for member in roster.members], column)
    if found.unfit:
        raise error_at(sheet.path, found.line, f"`{sheet.header[column]}` {found.unfit}")
    return found


def maximum(roster: Roster, column: GradeColumn) -> float | None:
    """What the column is out of, if the file says."""
    sheet, line, text = roster.sheet, column.line, column.maximum
    if not re.fullmatch(r"\d[\d.,' \xa0\u202f]*", text):
        return None
    text = re.sub(r"[' \xa0\u202f]", "", text)
    if re.fullmatch(r"[1-9]\d?\d?[.,]\d{3}", text):
        message = f"the maximum `{text}` can be read in two ways. Write it without a separator."
        raise error_at(sheet.path, line, message)
    *whole, last = re.split(r"[.,]", text)
    return float(f"{''.join(whole)}.{last}" if whole else last) or None


def decimal_mark(roster: Roster) -> str:
    """The mark in the file's own numbers; failing those, the one that goes with its separator."""
    cells = [cell.strip(" %") for row in roster.sheet.rows for cell in row.cells]
    numbers = [m for cell in cells if (m := _NUMBER.fullmatch(cell)) and cell[-4:-3] != m[1]]
    marks = [number[1] for number in numbers if number[1]]
    if marks:
        return max(".,", key=marks.count)
    return "," if roster.sheet.separator == ";" else "."
