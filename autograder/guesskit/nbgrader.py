"""What an exported nbgrader course calls, from its graded cells and its nbgrader_config.py.

nbgrader takes a cell's result for its score, gives full marks if there is none or it is no number,
and gives 0 for any text on stderr. So under `autograde` the cell yields one number or raises.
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
from guesskit.integrations.nbgrader import SCORE_TYPE, cell_score
from guesskit.reports import plain_text
from guesskit.reports.notebook.outputs import exercise_output
from guesskit.results.records import ExerciseResult, load_exercise_result
from guesskit.student.notebook import nbgrader_step, nearest_pack, run_checks, show

__all__ = ["check", "configure", "grade_with"]

_sources: list[tuple[str, str]] = []


@dataclass(frozen=True)
class Score:
    """A number to nbgrader, and the feedback to a person. `%precision` cannot round it."""

    result: ExerciseResult

    def __repr__(self) -> str:
        return repr(cell_score(self.result.score, self.result.max_score))

    def _repr_mimebundle_(self, **_: object) -> dict[str, object]:
        verdict = {"format": 1, "score": float(repr(self)), "final": not self.result.needs_review}
        return {"text/html": exercise_output(self.result).html, SCORE_TYPE: verdict}


def configure(config: Any) -> None:
    """Give graded cells time, and flag one that yields no score. Other cells are left alone."""
    from guesskit.integrations.nbgrader.preprocessors import install

    install(config)


def grade_with(course: str, notebook: str) -> None:
    """Name the course's source and this notebook, both from the folder that `autograde` runs in."""
    _sources[:] = [(course, notebook)]


def check(exercise: str) -> Score | None:
    """Check one exercise: with every check under `nbgrader autograde`, else with the public."""
    if nbgrader_step() == "autograde":
        return Score(_autograded(exercise))
    pack = nearest_pack()
    [result] = run_checks(pack, pack.exercise(exercise)[0], sys._getframe(1).f_globals, [exercise])
    text = plain_text.exercise_text(result, hints=True)
    if nbgrader_step() and not result.is_done:
        raise GuesskitError(text)  # an error is the only output that `validate` passes on
    show(text, exercise_output(result, hints=True).html)
    return None


def _autograded(exercise: str) -> ExerciseResult:
    if not _sources:
        raise GuesskitError("This cell has lost its hidden part. Export the course again.")
    done = _grade_notebook(*_sources[0])
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise GuesskitError(f"The grader failed, so this is not an earned score. {cause}")
    results = json.loads(done.stdout)
    if exercise not in results:
        raise GuesskitError(f"The course has no `{exercise}` any more. Export it again.")
    return load_exercise_result(results[exercise])


@cache
def _grade_notebook(course: str, notebook: str) -> subprocess.CompletedProcess[bytes]:
    """Once for all cells, in a new process, which neither the student's cells nor files change."""
    shell = getattr(builtins, "get_ipython", lambda: None)()
    return subprocess.run(
        [
            sys.executable,
            "-P",
            "-m",
            "guesskit.integrations.nbgrader.grade_notebook",
            course,
            notebook,
        ],
        cwd=getattr(shell, "starting_dir", Path.cwd()),  # a cell may have changed the folder
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
