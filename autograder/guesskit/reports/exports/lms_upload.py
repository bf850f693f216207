"""Fill in one column of the file that an LMS exports, so that the instructor can upload it again.

Only grades that are sure go in. The file itself tells which column to fill, what that column is out
of, and how numbers are written.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.words import format_number, join_names
from guesskit.gradebook.lms import GradeColumn, Lms, UploadFormat
from guesskit.gradebook.people.roster import Roster
from guesskit.gradebook.people.sheets import normalize_heading
from guesskit.gradebook.scoring.term_total import (
    Grades,
    TotalFormula,
    compute_total,
    find_unplaced_work,
)
from guesskit.gradebook.storage.records import Person
from guesskit.reports.markup import escape
from guesskit.results.reasons import format_note

_EXCUSED = ("ex", "excused", "exempt")
_COMMENT_START = "Your result for"  # The next export finds guesskit's comment by this.
_NUMBER = re.compile(r"\d+(?:([.,])\d+)?")


@dataclass(frozen=True)
class UploadOptions:
    """How `guesskit export` is to add up the grades and fill them in."""

    system: Lms
    formula: TotalFormula
    column: str | None = None
    scale: bool | None = None  # With None, a column that has another maximum is refused.
    provisional: bool = False  # With this, scores that wait for a person are filled in too.


@dataclass
class FilledUpload:
    """Holds the file to upload, and lines about the students whom the instructor should check."""

    column: str
    out_of: float | None  # This is None if the grades are raw points.
    data: bytes = b""
    written: int = 0
    notes: list[str] = field(default_factory=list)
    held: list[str] = field(default_factory=list)
    no_work: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)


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
    return system.upload


def fill_upload(
    roster: Roster, options: UploadOptions, people: Sequence[Person], grades: Grades
) -> FilledUpload:
    """Fill in the grades. Raise an error if the column is unclear or no student is in the file.

    The person on line n of the file must have -n among their rows.
    """
    upload, formula, sheet = upload_format(roster, options.system), options.formula, roster.sheet
    column = _find_column(roster, upload, options.column)
    out_of, factor, unit = _scale(roster, upload, column, options)
    filled, values, mark = FilledUpload(sheet.header[column], out_of), {}, _decimal_mark(roster)
    on_line = {-row: person for person in people for row in person.rows if row < 0}
    line_of = {person.key: line for line, person in on_line.items()}
    unplaced = find_unplaced_work(people, grades, formula.points, line_of)
    counted = {k: [g for g in own if g.stage in (*formula.points, "")] for k, own in grades.items()}
    for member in roster.members:
        row, old = member.row, member.row[column]
        key, who = on_line[row.line].key, f"line {row.line}, {member.student.label}"
        grade = compute_total(own := counted.get(key, []), formula)
        if key in unplaced:
            others = [other.label for other in unplaced[key]]
            filled.held.append(f"{who}: {format_note('may_have_more', people=others)}")
        elif not own:
            filled.no_work.append(who if old in ("", "-") else f"{who}: its cell holds {old}")
        elif old.casefold() in _EXCUSED or grade.score is None:
            filled.excused.append(who)
        elif grade.why_held and not (options.provisional and grade.score):
            filled.held.append(f"{who}: {grade.why_held}")
        elif upload.is_locked(row[roster.columns.get("changeable")]):
            filled.locked.append(who)
        else:
            new = format_number(grade.score * factor).replace(".", mark) + unit
            values[row.line] = {column: new}
            if own[0].feedback and not grade.why_held:
                comments = roster.columns["comments"]
                values[row.line][comments] = _replace_feedback(row[comments], own[0].feedback)
            if old and not _is_same_grade(old, new):
                filled.replaced.append(f"{who}: {old} becomes {new}")
            if remarks := " ".join(g.remark or g.why_held for g in own).strip():
                filled.flagged.append(f"{who}: {new}. {remarks}")
            if grade.missing:
                filled.partial.append(f"{who}: {', '.join(grade.missing)}")
    for person in people:
        if counted.get(person.key) and person.key not in line_of:
            why = f"Nobody in {sheet.path.name} matches this student."
            if fits := [str(line_of[key]) for key in person.may_be if key in line_of]:
                lines = join_names(fits, "or", limit=5)
                why = format_note("which_line", lines=lines, file=sheet.path.name)
            filled.unmatched.append(f"{person.label}: {why}")
    if len(filled.no_work) == len(roster.members):
        message = "none of the graded students is in this file. Is it this class's gradebook?"
        raise error_at(sheet.path, None, message)
    needed = {column, *(index for kind, index in roster.columns.items() if kind != "group")}
    kept = [i for i, name in enumerate(sheet.header.headings) if i in needed or upload.keeps(name)]
    filled.data, filled.written = sheet.with_values(values, kept), len(values)
    return filled


def _replace_feedback(old: str, lines: Sequence[str]) -> str:
    """Return a comment cell's HTML with new feedback in place of any from an earlier export.

    What a person wrote in the LMS stays above it. The feedback is written in ASCII, so that it
    suits a file in any encoding.
    """
    text = escape("\n".join(lines)).replace("\n", "<br>")
    feedback = f"<p>{_COMMENT_START} {text}</p>".encode("ascii", "xmlcharrefreplace").decode()
    return re.sub(rf"(?s)<p>{_COMMENT_START}.*?</p>", "", old) + feedback


def _is_same_grade(old: str, new: str) -> bool:
    try:
        return len({float(text.replace(",", ".").rstrip("% ")) for text in (old, new)}) == 1
    except ValueError:
        return old in ("-", "Needs Grading")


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


def _scale(
    roster: Roster, upload: UploadFormat, column: int, options: UploadOptions
) -> tuple[float | None, float, str]:
    """Return what a column's grades are out of, the factor that converts a score, and the unit."""
    sheet, heading, points = roster.sheet, roster.sheet.header[column], options.formula.out_of
    about = upload.column(sheet, [member.row for member in roster.members], column)
    if about.unfit:
        raise error_at(sheet.path, about.line, f"`{heading}` {about.unfit}")
    most = _maximum(roster, about) if about.percent or options.scale is not False else None
    if most is None and options.scale:
        raise GuesskitError(f"The file does not say what `{heading}` is out of. Drop --scale.")
    # A term's total is a percentage, so it is converted without asking.
    must_ask = options.scale is None and options.formula.weights is None
    if most and round(most - points, 2) and must_ask:
        raise GuesskitError(
            f"`{heading}` is out of {most:g}, but the work is out of {points:g}. Add --scale to "
            "convert the scores, or --no-scale to write the points as they are. If the points "
            "should agree, grade again with the right --course."
        )
    out_of = None if options.scale is False else most
    factor = out_of / points if out_of and points else 1
    if not about.percent:
        return out_of, factor, ""
    has_bare_numbers = any(member.row[column][-1:].isdigit() for member in roster.members)
    return 100, factor * 100 / (most or points or 100), "" if has_bare_numbers else "%"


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
