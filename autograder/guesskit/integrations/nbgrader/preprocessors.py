"""Add steps to nbgrader that flag an uncertain score, and keep hidden cases out of feedback."""

import json
import os
from pathlib import Path
from typing import Any

from nbgrader.converters import Autograde, GenerateFeedback
from nbgrader.preprocessors import Execute, NbGraderPreprocessor, SaveAutoGrades

from guesskit.integrations.nbgrader import COURSE_FOLDER, GRADED_PREFIX, MODULES_FILE, SCORE_TYPE
from guesskit.sandbox.guards import require_containment

_GRADING_SECONDS = 600  # The first graded cell waits until every exercise has been graded.
_CLOSED = "GUESSKIT_CLOSED"  # nbgrader passes no options on, so this is a variable.


def install(config: Any) -> None:
    """Add this module's steps, a longer timeout and the students' modules to nbgrader's config."""
    steps = config.Autograde.get("autograde_preprocessors")
    steps = steps or Autograde.autograde_preprocessors.default()
    config.Autograde.autograde_preprocessors = [RequireContainment] + [
        SaveGrades if step in (SaveAutoGrades, "nbgrader.preprocessors.SaveAutoGrades") else step
        for step in steps
    ]
    steps = config.GenerateFeedback.get("preprocessors") or GenerateFeedback.preprocessors.default()
    config.GenerateFeedback.preprocessors = [WithholdCases, *steps]
    usual = config.ExecutePreprocessor.get("timeout", Execute.timeout.default())
    usual = config.Execute.get("timeout", usual)
    config.Execute.timeout_func = lambda cell: (
        _GRADING_SECONDS if _is_guesskit_cell(cell) else usual
    )
    # Without this, nbgrader would replace a student's module with the starter.
    listed = Path(config.CourseDirectory.get("root") or ".", COURSE_FOLDER, MODULES_FILE)
    modules = json.loads(listed.read_bytes()) if listed.is_file() else {}
    kept = dict(config.Autograde.get("exclude_overwriting", {}))
    for assignment, names in modules.items():
        kept[assignment] = [*kept.get(assignment, []), *(Path(name).name for name in names)]
    config.Autograde.exclude_overwriting = kept


def _is_guesskit_cell(cell: Any) -> bool:
    graded = cell.metadata.get("nbgrader", {}).get("grade", False)
    return bool(graded and "guesskit.nbgrader.check" in cell.source)


def _choose_view(cell: Any, view: str) -> bool:
    """Make a graded cell show its "public" or its "whole" result. Return whether they differ."""
    bundles = (output.get("data", {}) for output in cell.get("outputs", []))
    with_views = [data for data in bundles if "views" in data.get(SCORE_TYPE, {})]
    for data in with_views:
        data["text/html"] = data[SCORE_TYPE]["views"][view]
    return bool(with_views)


class WithholdCases(NbGraderPreprocessor):  # type: ignore[misc]
    """This step takes hidden cases out of a feedback page, unless the assignment is closed.

    nbgrader accepts late work for ever, so only the instructor can say when that is.
    """

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        if os.environ.get(_CLOSED) != "1" and sum(
            _choose_view(c, "public") for c in notebook.cells
        ):
            self.log.warning(
                "Hidden checks' cases are withheld. Once nobody can hand in any more, run this"
                f" again with --force and {_CLOSED}=1."
            )
        return notebook, resources


class RequireContainment(NbGraderPreprocessor):  # type: ignore[misc]
    """This step stops nbgrader before it runs a notebook that guesskit would refuse to grade."""

    def preprocess(self, notebook: Any, resources: Any) -> tuple[Any, Any]:
        if any(map(_is_guesskit_cell, notebook.cells)):
            require_containment()
        return notebook, resources


class SaveGrades(SaveAutoGrades):  # type: ignore[misc]
    """This step saves guesskit's scores in place of nbgrader's, before late penalties apply."""

    def preprocess_cell(self, cell: Any, resources: Any, cell_index: int) -> tuple[Any, Any]:
        super().preprocess_cell(cell, resources, cell_index)
        if not _is_guesskit_cell(cell):
            return cell, resources
        _choose_view(cell, "whole")  # The formgrader shows the instructor this notebook.
        grade_id, outputs = cell.metadata.nbgrader.grade_id, cell.get("outputs", [])
        where = self.notebook_id, self.assignment_id, self.student_id
        grade = self.gradebook.find_grade(grade_id, *where)
        verdicts = [o.data[SCORE_TYPE] for o in outputs if SCORE_TYPE in o.get("data", {})]
        grade.auto_score = verdicts[-1]["score"] if verdicts else None
        if not (verdicts and verdicts[-1]["final"]):
            grade.needs_manual_grade = True
            warning = "%s: `%s` has no final score. Grade it by hand, or with `guesskit grade`."
            self.log.warning(warning, self.student_id, grade_id.removeprefix(GRADED_PREFIX))
        self.gradebook.db.commit()
        return cell, resources
