"""Rules changed in course.yaml alone give lessons, reference and checks that agree."""

import json

import pytest

from grader_kit import edited
from guesskit.authoring.audit.trials import list_trials, run_audit
from guesskit.authoring.build import student_files
from guesskit.course.data_files import write
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.course.pack import load_pack
from guesskit.intake.readers import read_work
from guesskit.student.check import check_work

pytestmark = pytest.mark.slow

CHANGES = [
    ("highest: 100", "highest: 50"),
    ("max_attempts: 7", "max_attempts: 6"),
    ("pentagon]", "pentagon, hexagon]"),
    ("max_warnings: 3", "max_warnings: 2"),
    ("code_length: 4", "code_length: 3"),
]


def test_other_rules_build_and_pass_the_audit(course_copy):
    path = course_copy / "course.yaml"
    path.write_text(edited(path.read_text(encoding="utf-8"), *CHANGES), encoding="utf-8")
    course = load_course(course_copy)

    files = student_files(course)
    text = {
        stage.name: "".join(
            "".join(c["source"]) for c in json.loads(files[stage.notebook])["cells"]
        )
        for stage in course.graded_stages
    }
    assert "from 1 to 50. You have 6 attempts" in text["warmer_colder"]
    assert "1 to 100" not in text["warmer_colder"]
    assert "hexagon" in text["shapes"]
    assert "720" in text["shapes"]
    assert "648" in text["guess_it"]
    assert "4,536" not in text["guess_it"] + text["solver"]

    write(files, course_copy / "notebooks", list(files))
    pack = load_pack(course_copy / "notebooks/course_pack")
    for stage in pack.graded_stages:
        solved = notebook_json(course, course.stage(stage.name), solved=True)
        [results] = check_work(pack, [stage], read_work("solved.ipynb", solved.encode()))
        assert {result.status for result in results} == {"passed"}

    trials = list_trials(course, course.graded_stages)
    audit = run_audit(course, trials, None)
    assert sum(audit.tried.values()) == len(trials)
    assert [(trial.name, fault) for trial, fault in audit.faults] == []
