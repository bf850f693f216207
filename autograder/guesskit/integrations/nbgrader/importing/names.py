"""Name the graded cells to which nbgrader gave an id such as `cell-8f3a5c0e91d2b746`."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import count

from guesskit.course.lessons.cells import LessonCell
from guesskit.program.statements import read_cell

_GENERATED_ID = re.compile(
    r"(cell[-_ ]?)?(?=.*\d)[0-9a-f]{8}[-_0-9a-f]*|cell[-_ ][0-9a-f]{4,}|", re.IGNORECASE
)
# A title is a heading, or a label with a number such as "**Question 2b.**", at the start of a line.
_TITLE = re.compile(
    r"^ {0,3}#{1,6} +(.+)|<h[1-6][^>]*>(.+?)</h"
    r"|^(?:\*\*|<b>)?((?:question|exercise|problem|task|part|q) ?\d[\w.]*)",
    re.IGNORECASE | re.MULTILINE,
)
# This finds the parts of a title that do not belong in a name, such as "(2 points)".
_NOT_WORDS = re.compile(r"\(.*?\)|\[\s*\d.*?\]|<.*?>|\$.*?\$")
_LONGEST_SUBJECT = 28


def nbgrader_metadata(cell: LessonCell) -> dict[str, object]:
    return cell.stored.get("metadata", {}).get("nbgrader") or {}


def readable_names(cells: Sequence[LessonCell]) -> dict[int, str]:
    """Return a name for each graded cell, by its index. An id that a person chose is kept.

    A test is named after what it tests, as in `squares_tests`. Any other cell is named after the
    title above it, as in `part_b_answer`.
    """
    metas = list(map(nbgrader_metadata, cells))
    graded = [index for index, meta in enumerate(metas) if meta.get("grade") or meta.get("task")]
    names = {index: str(metas[index].get("grade_id") or "") for index in graded}
    for index in (index for index in graded if _GENERATED_ID.fullmatch(names[index])):
        meta, title = metas[index], _title_above(cells[: index + 1])
        if meta.get("task") or meta.get("solution") or not cells[index].is_code:
            subject, kind = title, "task" if meta.get("task") else "answer"
        else:
            subject, kind = _tested_name(cells[:index], cells[index]) or title, "tests"
        name = f"{subject}_{kind}".lstrip("_")
        choices = (f"{name}_{number}" if number > 1 else name for number in count(1))
        names[index] = next(choice for choice in choices if choice not in names.values())
    return names


def _tested_name(above: Sequence[LessonCell], test: LessonCell) -> str:
    """Return a name that the test uses, from the nearest solution cell. Functions come first."""
    solutions = [cell for cell in above if cell.is_code and nbgrader_metadata(cell).get("solution")]
    used = {name for statement in read_cell(test.text)[0] for name in statement.reads}
    statements = [s for cell in solutions[-1:] for s in read_cell(cell.text)[0][::-1]]
    statements.sort(key=lambda statement: statement.kind != "definition")
    names = (name for s in statements if s.kind != "import" for name in sorted(s.binds & used))
    return _as_name(next(names, ""))


def _title_above(cells: Sequence[LessonCell]) -> str:
    """Return the last title in these cells as a name. A title inside an answer is not used."""
    for cell in reversed(cells):
        if not (cell.is_code or nbgrader_metadata(cell).get("solution")):
            text = re.sub(r"(?s)```.*?```", "", cell.text)
            if titles := _TITLE.findall(text):
                return _as_name(_NOT_WORDS.sub(" ", "".join(titles[-1])).casefold())
    return ""


def _as_name(text: str) -> str:
    """Join the first few words of a text with underscores, in ASCII."""
    letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    name = "_".join(re.findall(r"[A-Za-z0-9]+", letters))
    return (
        name if len(name) <= _LONGEST_SUBJECT else name[: _LONGEST_SUBJECT + 1].rpartition("_")[0]
    )
