"""Find the column to fill in an LMS's gradebook export, and what it is out of."""

import re

from guesskit.errors import GuesskitError, error_at
from guesskit.gradebook.lms import Column, UploadFormat
from guesskit.gradebook.roster import Roster
from guesskit.gradebook.sheets import squashed

_NUMBER = re.compile(r"\d+(?:([.,])\d+)?")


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
            or [i for i in free if squashed(wanted) == squashed(titles.get(i, header[i]))]
            or [i for i in titles if squashed(wanted) == squashed(header[i])]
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


def described(roster: Roster, upload: UploadFormat, column: int) -> Column:
    sheet = roster.sheet
    found = upload.column(sheet, [member.row for member in roster.members], column)
    if found.unfit:
        raise error_at(sheet.path, found.line, f"`{sheet.header[column]}` {found.unfit}")
    return found


def maximum(roster: Roster, column: Column) -> float | None:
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
