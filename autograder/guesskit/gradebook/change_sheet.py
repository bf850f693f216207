"""Read a sheet of manual changes, in which each line is like one `guesskit adjust` command."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.words import count_of, join_names
from guesskit.gradebook.people.sheets import Sheet, SheetRow, normalize_heading, read_sheet

# Any of these columns may identify the student. They are spelt as `normalize_heading` returns them.
_NAMES = ("name", "fullname", "studentname")
_WHO = ("student", "id", "studentid", "username", "login", "email", "team", *_NAMES)
_HEADINGS = {
    "stage": ("stage", "assignment"),
    "exercise": ("exercise",),
    "score": ("score", "points", "grade"),
    "comment": ("comment", "comments", "feedback"),
    "late_days": ("latedays", "dayslate"),
    "accept": ("accept",),
    "excuse": ("excuse", "excused"),
    "why": ("why", "reason"),
}
_COLUMN_OF = {heading: column for column, own in _HEADINGS.items() for heading in own}
_YES, _NO = ("yes", "y", "x", "true", "1"), ("no", "n", "false", "0")


@dataclass(frozen=True)
class ChangeLine:
    """One line of the sheet that asks for a change."""

    line: int
    students: list[str]  # Each of these cells names the same student or team.
    # This is the name on a line that also has an id. It is ignored if it fits no student.
    name: str = ""
    stage: str = ""
    exercise: str = ""
    why: str = ""
    values: dict[str, Any] = field(default_factory=dict)  # by the field of an `Adjustment`


@dataclass(frozen=True)
class ChangeSheet:
    """The lines of a sheet that could be read, and what is wrong with any line."""

    sheet: Sheet
    lines: list[ChangeLine] = field(default_factory=list)
    problems: dict[int, list[str]] = field(default_factory=lambda: defaultdict(list))  # by line

    def refuse_problems(self) -> None:
        """Raise one error that names every bad line, if there is any."""
        if self.problems:
            lines = (
                f"  line {line}: {' '.join(dict.fromkeys(problems))}"
                for line, problems in sorted(self.problems.items())
            )
            head = f"nothing was changed, because of {count_of(len(self.problems), 'bad line')}."
            raise error_at(self.sheet.path, None, "\n".join([head, *lines]))


def read_change_sheet(path: Path, most_points: float, encoding: str | None = None) -> ChangeSheet:
    """Read a CSV file or a workbook.

    `most_points` is the largest maximum of any assignment. It shows whether a score such as `1,250`
    could also mean a number in the thousands.
    """
    try:
        data = path.read_bytes()
    except OSError as error:
        raise error_at(path, None, f"cannot be read ({error.strerror}).") from None
    if not (sheet := read_sheet(path, data, _header_score, encoding)):
        message = "no header row was found. It needs a column `student`, and one such as `score`."
        raise error_at(path, None, message)
    columns, found = _columns(sheet), ChangeSheet(sheet)
    readers: dict[str, Callable[[str], object]] = {
        "score": lambda text: _score(text, most_points),
        "comment": str,
        "late_days": _late_days,
        "accept": _is_yes,
        "excuse": _is_yes,
    }
    for row in (row for row in sheet.rows if row.headings != sheet.header.headings):
        if stray := [cell for i, cell in enumerate(row.cells) if row[i] and not sheet.header[i]]:
            advice = f"Put quotes round a value that holds a `{sheet.separator}`."
            found.problems[row.line].append(f"`{stray[0]}` is under no heading. {advice}")
            continue
        cells, values = {name: _text(row[index]) for name, index in columns.items()}, {}
        for name in (name for name in readers if cells.get(name)):
            try:
                if (value := readers[name](cells[name])) is not False:
                    values[name] = value
            except GuesskitError as error:
                found.problems[row.line].append(str(error))
        if values or row.line in found.problems:  # A class list may have lines with no change.
            who = {n: _student(cells[n]) for n in _WHO if cells.get(n)}
            names = [who.pop(n) for n in _NAMES if n in who]
            students, name = ([*who.values()], "".join(names[:1])) if who else (names, "")
            about = {name: cells.get(name, "") for name in ("stage", "exercise", "why")}
            found.lines.append(ChangeLine(row.line, students, name, values=values, **about))
    if not (found.lines or found.problems):
        raise error_at(path, sheet.header.line, "no line below this header asks for a change.")
    return found


def _header_score(rows: list[SheetRow]) -> int:
    headings = set(rows[0].headings)
    return len(headings & {*_WHO, *_COLUMN_OF}) if headings.intersection(_WHO) else 0


def _columns(sheet: Sheet) -> dict[str, int]:
    """Return each column's index. An unknown one is refused, since it may be a misspelt change."""
    header, columns = sheet.header, dict[str, int]()
    for index in (index for index in range(len(header.cells)) if header[index]):
        heading = normalize_heading(header[index])
        if not (name := heading if heading in _WHO else _COLUMN_OF.get(heading)):
            known = join_names(["student", "name", *_HEADINGS], code=True)
            message = f"there is no column `{header[index]}`. The columns are {known}."
            raise error_at(sheet.path, header.line, message)
        if columns.setdefault(name, index) != index:
            message = f"`{header[columns[name]]}` and `{header[index]}` are the same column."
            raise error_at(sheet.path, header.line, f"{message} Remove one of them.")
    return columns


def _text(cell: str) -> str:
    """Return a cell with plain newlines, and with `?` for any byte that could not be decoded."""
    text = cell.encode(errors="replace").decode().replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text)


def _student(text: str) -> str:
    """Return a name or an id, without the `.0` that a spreadsheet may add to a number."""
    return re.sub(r"^(\d+)[.,]0$", r"\1", " ".join(text.split()))


def _score(text: str, most_points: float) -> float:
    if not re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?", text):
        raise GuesskitError(f"The score `{text}` is not a number. Write it like 7 or 7.5.")
    if text[0] in "+-":
        raise GuesskitError(f"The score `{text}` has a sign. Give the new score, from 0 up.")
    may_be_thousands = re.fullmatch(r"[1-9]\d?\d?[.,]\d{3}", text)
    if may_be_thousands and int(re.sub("[.,]", "", text)) <= most_points:
        raise GuesskitError(f"The score `{text}` can be read in two ways.")
    return float(text.replace(",", "."))


def _late_days(text: str) -> int:
    if not (match := re.fullmatch(r"(\d{1,4})([.,]00?)?", text)):
        raise GuesskitError(f"The late days `{text}` are not a whole number of 0 or more.")
    return int(match[1])


def _is_yes(text: str) -> bool:
    if text.casefold() not in (*_YES, *_NO):
        raise GuesskitError(f"`{text}` is neither `yes` nor `no`.")
    return text.casefold() in _YES
