"""Grade one notebook and print its results as JSON. A graded cell starts this as a new process."""

import json
import os
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from guesskit._util.errors import error_at
from guesskit.checking.grade import open_grader
from guesskit.checking.repair_jobs import GradedJob, seek_repairs
from guesskit.checking.score import add_note
from guesskit.course.load import load_course
from guesskit.results.records import ExerciseResult
from guesskit.results.repairs import without_fix
from guesskit.student.folder import read_file

NO_REPAIRS = "GUESSKIT_NO_REPAIRS"  # nbgrader passes no options on, so this is a variable.


def grade_notebook(folder: Path, notebook: Path) -> list[ExerciseResult]:
    course, assignment = load_course(folder), notebook.resolve().parent.name
    stages = [stage for stage in course.graded_stages if Path(stage.notebook).name == notebook.name]
    if not stages:
        raise error_at(notebook, None, "no stage has this notebook. Export the course again.")
    stage = next((s for s in stages if course.assignment_of(s).name == assignment), stages[0])
    work = read_file(course, notebook)
    with open_grader(course, stages=[stage], private=[folder.resolve().parent]) as grader:
        grader.verify(stage)
        results = grader.grade(stage, work.cells, files=work.files)
        if os.environ.get(NO_REPAIRS):
            return results
        job = GradedJob(notebook.name, stage.name, work.cells, work.files, results)
        try:  # The results go to the kernel that runs the student's code, so they carry no fix.
            return list(map(without_fix, seek_repairs({}, grader, job)))
        except Exception as error:  # Its text may quote a solution.
            note = f"The search for the wrong line failed ({type(error).__name__})."
            return [result if result.is_done else add_note(result, note) for result in results]


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):  # A print in the course's code would spoil the JSON.
        results = grade_notebook(*map(Path, sys.argv[1:]))
    print(json.dumps({result.name: asdict(result) for result in results}))
