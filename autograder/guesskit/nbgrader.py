"""An exported nbgrader course calls these functions from its cells and its nbgrader_config.py.

nbgrader uses a cell's value as its score. It gives full marks if that is not a number, and 0 for
any text on stderr. So under `autograde` a graded cell either gives a number or raises an error.
"""

import builtins
import json
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.course.pack import nearest_pack
from guesskit.integrations.nbgrader import SCORE_TYPE, cell_score
from guesskit.reports.notebook import exercise_output
from guesskit.results.hidden_cases import without_hidden_cases
from guesskit.results.records import ExerciseResult, load_exercise_result
from guesskit.student.notebook import nbgrader_step, run_checks, show

__all__ = ["check", "configure", "grade_with"]

_paths: list[tuple[str, str]] = []


@dataclass(frozen=True)
class Score:
    """This is a graded cell's value. nbgrader reads its `repr`, which `%precision` cannot round."""

    result: ExerciseResult

    def __repr__(self) -> str:
        return repr(cell_score(self.result.score, self.result.max_score))

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        verdict: dict[str, object] = {"format": 1, "score": float(repr(self))}
        verdict["final"] = not self.result.needs_review
        # Students get this output in their feedback. A step that `configure` adds picks the view.
        public = exercise_output(without_hidden_cases(self.result)).html
        if (whole := exercise_output(self.result).html) != public:
            verdict["views"] = {"public": public, "whole": whole}
        return {"text/html": public, SCORE_TYPE: verdict}


def configure(config: Any) -> None:
    """Make nbgrader give graded cells more time, flag any without a score, and hide cases."""
    from guesskit.integrations.nbgrader.preprocessors import install

    install(config)


def grade_with(course: str, notebook: str) -> None:
    """Set the paths of the course and this notebook, relative to where `autograde` runs."""
    _paths[:] = [(course, notebook)]


def check(exercise: str) -> Score | None:
    """Check one exercise: with all checks under `nbgrader autograde`, else with the public ones."""
    if nbgrader_step() == "autograde":
        return Score(_autograde(exercise))
    pack = nearest_pack()
    [result] = run_checks(pack, pack.exercise(exercise)[0], sys._getframe(1).f_globals, [exercise])
    output = exercise_output(result, hints=True)
    if nbgrader_step() and not result.is_done:
        raise GuesskitError(output.text)  # `nbgrader validate` shows nothing but errors.
    show(*output)
    return None


def _autograde(exercise: str) -> ExerciseResult:
    if not _paths:
        raise GuesskitError("This cell has lost its hidden part. Export the course again.")
    done = _grade_notebook(*_paths[0])
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GuesskitError(f"The grader failed, so this is not an earned score. {cause}")
    results = json.loads(done.stdout)
    if exercise not in results:
        raise GuesskitError(f"The course no longer has `{exercise}`. Export it again.")
    return load_exercise_result(results[exercise])


@cache
def _grade_notebook(course: str, notebook: str) -> subprocess.CompletedProcess[bytes]:
    """Grade the whole notebook once, in a new process that the student's code has not changed."""
    shell = getattr(builtins, "get_ipython", lambda: None)()
    module = "guesskit.integrations.nbgrader.grade_notebook"
    return subprocess.run(
        [sys.executable, "-P", "-m", module, course, notebook],
        cwd=getattr(shell, "starting_dir", Path.cwd()),  # A cell may have changed the folder.
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
