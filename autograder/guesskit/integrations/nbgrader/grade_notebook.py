"""The process that a graded cell starts: it prints one notebook's results as JSON."""

import json
import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from guesskit._util.errors import error_at
from guesskit.checking.grade import Grader, with_grader
from guesskit.course.load import load_course
from guesskit.results.records import ExerciseResult
from guesskit.student.folder import read_file


def grade_notebook(folder: Path, notebook: Path) -> list[ExerciseResult]:
    course = load_course(folder)
    stages = [stage for stage in course.graded_stages if Path(stage.notebook).name == notebook.name]
    stages.sort(
        key=lambda stage: course.assignment_of(stage).name != notebook.resolve().parent.name
    )
    if not stages:
        raise error_at(notebook, None, "no stage has this notebook. Export the course again.")
    work = read_file(course, notebook)

    def grade(grader: Grader) -> list[ExerciseResult]:
        grader.verify(stages[0])
        return grader.grade(stages[0], work.cells, files=work.files)

    return with_grader(course, grade, stages=stages[:1], private=[folder.resolve().parent])


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):  # a course's own files may print
        results = grade_notebook(*map(Path, sys.argv[1:]))
    print(json.dumps({result.name: asdict(result) for result in results}))
