"""The audit finds each kind of fault. CI runs it on the whole course."""

import pytest

from grader_kit import edited
from guesskit.authoring.audit.trials import format_audit, list_trials, run_audit
from guesskit.course.load import load_course
from guesskit.course.mistakes import load_mistakes

pytestmark = pytest.mark.slow


def change(path, *replacements):
    path.write_text(edited(path.read_text(encoding="utf-8"), *replacements), encoding="utf-8")


def test_weak_checks_and_wrong_labels_are_faults(course_copy):
    stage = course_copy / "assignments/warmer_colder"
    edges = "[*edges, -5, 10 * HIGHEST]"
    change(stage / "checks.py", (edges, "[5, -5, 10 * HIGHEST]"), ("HIGHEST + 4)", "HIGHEST - 4)"))
    wrong = "def is_valid_guess(guess, guessed):\n    return guess > 0\n"
    (stage / "alternatives/not_right.py").write_text(wrong, encoding="utf-8")
    course = load_course(course_copy)
    trials = list_trials(course, [course.stage("warmer_colder")])

    audit = run_audit(course, [t for t in trials if t.exercise == "is_valid_guess"], 1)

    faults = {(trial.kind, trial.name): fault for trial, fault in audit.faults}
    assert "full marks" in faults["alternative", "not_right.py"]
    assert faults["mistake", "highest-left-out"] == "It loses no points in grading."
    survivors = [name for kind, name in faults if kind == "mutant"]
    assert any("LOWEST <= guess < HIGHEST" in name for name in survivors)
    assert all(name in format_audit(audit) for name in survivors)


def test_the_course_has_enough_to_be_audited_with(course):
    trials = list_trials(course, course.graded_stages)
    assert sum(trial.kind == "mutant" for trial in trials) >= 300
    assert sum(len(load_mistakes(course, stage)) for stage in course.graded_stages) >= 60
    for stage in course.graded_stages:
        for name in stage.exercise_names:
            assert sum(t.kind == "alternative" and t.exercise == name for t in trials) >= 5
