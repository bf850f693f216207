"""Remove from a student's code the set-up lines that a release adds to a lesson for Colab.

Each added line carries a mark, so that a student may edit, copy, move or comment out the first cell
and lose none of their own code. Released notebooks contain the texts below, so never change them.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from guesskit.program.cells import Cell

MARK = "guesskit:setup"
TITLE = "Set up guesskit"
REMINDER = "  # No module named 'guesskit'? Run the cell at the very top first."

_TITLE = re.compile(rf"[# ]*@title {TITLE}")


def cells_without_setup(cells: Iterable[Cell]) -> list[Cell]:
    """Remove the set-up from each cell, and drop the cells that this empties."""
    kept = []
    for cell in cells:
        if (code := without_setup(cell.source)) == cell.source:
            kept.append(cell)
        elif code:
            kept.append(replace(cell, source=code))
    return kept


def without_setup(code: str) -> str:
    """Blank out the set-up lines, so that the student's own lines keep their numbers."""
    code = code.replace(REMINDER, "")
    if MARK not in code:
        return code
    lines, is_inside = [], False
    for line in code.split("\n"):
        if f"# {MARK}" in line or f"<!-- {MARK}" in line or _TITLE.match(line):
            # A line that was typed or split inside the first cell's function belongs to the set-up.
            is_ours, is_inside = True, line.startswith(("def ", " "))
        else:
            is_ours = is_inside = is_inside and not line[:1].strip()
        lines.append("" if is_ours else line)
    return "\n".join(lines).rstrip()
