"""Find the answers that are written in a notebook but missing from its kernel, and say why.

Either the answer's cell has failed, or it was saved and has not been run. A check would then test
an older version of the code, or report that the answer is not written.
"""

import keyword
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from guesskit._util.words import join_names
from guesskit.checking.api.values import clean
from guesskit.checking.backends.cell_log import CellRun, cell_log
from guesskit.checking.backends.kernel import history, statements_run
from guesskit.course.model import NAMED, Stage
from guesskit.feedback.missing import syntax_reason
from guesskit.program.program import read_program
from guesskit.program.statements import Statement, read_cell
from guesskit.reports.notebook import Output, warning_output
from guesskit.reports.wording import with_colabs_menus
from guesskit.results.records import Evidence
from guesskit.runtime.runner import Runner

Namespace = dict[str, Any]

# These find an assignment, and a function's first line even if its `def` is misspelt or missing.
_ASSIGNMENT = re.compile(r"^(\w+) *=(?!=)", re.MULTILINE)
_HEADER = re.compile(r"^(?:(\w+) +)?(\w+) *\(.*\) *:", re.MULTILINE)


@dataclass(frozen=True)
class FailedCell:
    """A cell that failed before it gave a value to `name`."""

    count: int  # Jupyter shows this number beside the cell.
    run: CellRun
    name: str
    statement: Statement | None  # This would have bound the name, if Python can read it.

    def evidence(self) -> Evidence:
        """Return the line that failed, with what went wrong and what to do."""
        run = self.run
        code = "".join(run.text.split("\n")[run.line - 1 : run.line]).strip()
        if run.is_unreadable:
            what = f"The cell failed with `{run.error}`. {syntax_reason(run.message)}"
        elif run.error == "KeyboardInterrupt":
            what = "The cell was stopped at this line."
        else:
            error = ": ".join(filter(None, [run.error, clean(run.message)]))
            what = f"The cell failed at this line with `{error}`."
        reason = (
            f"{what}\nSo Python does not have the `{self.name}` that is written there. Get that"
            " cell to run to its end, and then run this one again. If you have deleted it, run the"
            f" cell that now defines `{self.name}`."
        )
        place = f"line {run.line} of cell [{self.count}], which defines {self.name}"
        return Evidence(reason=reason, place=place, code=clean(code)[:200])

    def output(self, wanted: str) -> Output:
        """Return the warning that takes the place of a check or a hint for the name `wanted`."""
        found = self.evidence()
        title = f"The cell that defines {self.name} failed"
        title += f", and {wanted} needs it" if wanted != self.name else ""
        code = f": `{found.code}`" if found.code else "."
        where = f"Look at line {self.run.line} of cell [{self.count}]{code}"
        return warning_output(title, [where, *found.reason.split("\n")])


def failed_cell(name: str, namespace: Namespace, stage: Stage | None) -> FailedCell | None:
    """Return the cell that defines `name` or something that it uses, if that cell still fails."""
    if not any(run.error for run in cell_log(namespace).values()):
        return None
    bound, failed = _last_bindings(namespace)
    # The checks give their own values to the global variables that stand in for arguments.
    given = (one for e in (stage.exercises if stage else ()) for one in e.or_globals if one)
    waiting, seen = [(name, math.inf)], {name, *given}
    for one, before in waiting:
        count, statement = bound.get(one, (0, None))
        if (cell := failed.get(one)) and cell.count < before:
            # A failed cell may repeat an import or a helper that Python already has.
            both = statement and cell.statement and one in namespace
            if one == name or not (both and statement.meaning == cell.statement.meaning):  # type: ignore[union-attr]
                return cell
        if statement:
            # A function looks up its names when it is called, so a later failure affects it. An
            # assignment looked them up when it ran, so only an earlier failure does.
            until = before if statement.kind == "definition" else min(before, count)
            waiting += [(read, until) for read in sorted(statement.reads - seen)]
            seen |= statement.reads
    return None


def _last_bindings(
    namespace: Namespace,
) -> tuple[dict[str, tuple[int, Statement]], dict[str, FailedCell]]:
    """Return two tables by name, which are worked out from the kernel's history.

    The first has the number of the cell and the statement that last gave the name a value. The
    second has any later cell that would have given it a value, but failed.
    """
    bound, failed = dict[str, tuple[int, Statement]](), dict[str, FailedCell]()
    log, defined_in = cell_log(namespace), dict[str | None, set[str]]()
    for count, text in enumerate(namespace.get("_ih", ())):
        run = log.get(count) or CellRun(text)
        if run.cell_id:
            failed = {
                name: cell for name, cell in failed.items() if cell.run.cell_id != run.cell_id
            }
        done = statements_run(text, run)
        for name, statement in ((name, s) for s in done for name in s.binds):
            bound[name] = count, statement
            failed.pop(name, None)
        missed = dict[str, Statement | None]()
        if run.is_unreadable:
            missed = dict.fromkeys(
                _names_in_unreadable(run.text) | defined_in.get(run.cell_id, set())
            )
        elif run.cell_id:
            defined_in[run.cell_id] = {n for s in done if s.kind == "definition" for n in s.binds}
        if run.error:
            statements, broken = read_cell(run.text)
            missed |= {name: s for s in statements[len(done) :] for name in s.binds}
            for part in broken:  # The error may be in the body of the definition above it.
                above = [s for s in statements if s.line < part.line][-1:]
                missed |= dict.fromkeys(part.names.union(*(s.functions for s in above)))
        failed |= {name: FailedCell(count, run, name, s) for name, s in missed.items()}
    return bound, failed


def _names_in_unreadable(text: str) -> set[str]:
    headers = _HEADER.findall(text)
    functions = {name for word, name in headers if word == "def" or not keyword.iskeyword(word)}
    return {*functions, *_ASSIGNMENT.findall(text)}


def unrun_warning(stage: Stage, names: Sequence[str], namespace: Namespace) -> Output | None:
    """Return a warning if the saved notebook has answers to `names` that the kernel has not run."""
    kinds = dict.fromkeys(names, "function") | {e.name: e.kind for e in stage.exercises}
    runner = Runner(namespace)
    named = [n for n in names if kinds[n] in NAMED and not failed_cell(n, namespace, stage)]
    states = {name: runner.describe(name, kinds[name]).state for name in named}
    states = {name: state for name, state in states.items() if state in ("absent", "blank")}
    if stage.file or not states:
        return None
    # This module is imported here because it is slow to load.
    from guesskit.student.saved_notebook import in_colab, saved_cells

    if not (cells := saved_cells(stage, namespace)):
        return None
    saved, ran = read_program(cells), history(namespace)
    unrun = []
    for name, state in states.items():
        last = next((s for s in reversed(saved.statements) if name in s.binds), None)
        if last and not last.blank and last.kind != "import":
            is_in_history = any(
                s.meaning == last.meaning for s in ran.statements if name in s.binds
            )
            if not is_in_history or (state == "absent" and last.kind == "definition"):
                unrun.append(name)
    if not unrun:
        return None
    cells_have, them = ("cells have", "them") if len(unrun) > 1 else ("cell has", "it")
    lines = [
        f"Your notebook has your {join_names(unrun, code=True)}, but Python has not run {them}."
        " After a restart or a reload, Python remembers nothing. Your saved work is not lost.",
        "Choose Run → Run All Above Selected Cell, and then run this cell again.",
    ]
    lines = list(map(with_colabs_menus, lines)) if in_colab() else lines
    return warning_output(f"Your {cells_have} not been run", lines)
