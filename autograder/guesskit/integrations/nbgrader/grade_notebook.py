"""Grade one notebook and print its results as JSON. A graded cell starts this as a new process."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from guesskit._util.errors import error_at
from guesskit.checking.grade import open_grader
from guesskit.course.load import load_course
from guesskit.results.records import ExerciseResult
from guesskit.student.folder import read_file


def grade_notebook(folder: Path, notebook: Path) -> list[ExerciseResult]:
    course, assignment = load_course(folder), notebook.resolve().parent.name
    stages = [stage for stage in course.graded_stages if Path(stage.notebook).name == notebook.name]
    if not stages:
        raise error_at(notebook, None, "no stage has this notebook. Export the course again.")
    stage = next((s for s in stages if course.assignment_of(s).name == assignment), stages[0])
    work = read_file(course, notebook)
    with open_grader(course, stages=[stage], private=[folder.resolve().parent]) as grader:
        grader.verify(stage)
        return grader.grade(stage, work.cells, files=work.files)


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):  # A print in the course's code would spoil the JSON.
        results = grade_notebook(*map(Path, sys.argv[1:]))
    print(json.dumps({result.name: asdict(result) for result in results}))
