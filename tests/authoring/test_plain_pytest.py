from xml.etree import ElementTree

import pytest

from grader_kit import edited, grade, reference
from guesskit.course.lessons import notebook_json
from instructor import run


def outcomes(folder, tmp_path, *arguments, status):
    """From the JUnit report: each rule that ran, with its failure's text or None."""
    report = tmp_path / "report.xml"
    options = ["--junitxml", report, "-p", "no:cacheprovider"]
    run("pytest", *arguments, *options, cwd=folder, status=status)
    found = {}
    for case in ElementTree.parse(report).iter("testcase"):
        rule = tuple(item.get("value") for item in case.iter("property"))
        assert rule not in found
        found[rule] = case.findtext("failure")
    return found


def test_the_reference_passes_here(course, tmp_path):
    found = outcomes(course.folder, tmp_path, "assignments/", status=0)
    names = {name for stage in course.graded_stages for name in stage.exercise_names}
    assert {exercise for exercise, _ in found} == names


def test_a_submission_breaks_the_rules_that_it_breaks_in_grading(course, initialised, tmp_path):
    code = edited(reference(course, "warmer_colder"), ("def narrow(", "def narow("))
    code += "\ndef get_hint_examples():\n    while True: pass\n"
    code += "\ndef number_guessing_game():\n    input('Your guess: ')\n"
    (tmp_path / "work.py").write_text(code, encoding="utf-8")
    arguments = ["assignments/", "--submission", tmp_path / "work.py"]
    found = outcomes(initialised, tmp_path, *arguments, status=1)

    graded = grade(course, "warmer_colder", code)
    assert {exercise for exercise, _ in found} == set(graded)
    for name, result in graded.items():
        for rule in result.rules:
            assert (found[name, rule.title] is None) == (rule.status == "passed")
    assert all("is not written" in text for (name, _), text in found.items() if name == "narrow")


def test_one_file_with_k_and_x(course, initialised, tmp_path):
    (tmp_path / "blank.ipynb").write_text(notebook_json(course, course.stage("shapes")), "utf-8")
    arguments = ["assignments/shapes/checks.py", f"--submission={tmp_path / 'blank.ipynb'}"]
    found = outcomes(initialised, tmp_path, *arguments, "-k", "apply_penalty", "-x", status=1)
    assert [exercise for exercise, _ in found] == ["apply_penalty"]


@pytest.mark.parametrize(
    ("code", "said"), [(None, "cannot be read"), ("x = 1", "none of the course's exercises")]
)
def test_a_useless_submission_is_named(initialised, tmp_path, code, said):
    if code:
        (tmp_path / "work.py").write_text(code, encoding="utf-8")
    option = f"--submission={tmp_path / 'work.py'}"
    assert said in run("pytest", "assignments", option, cwd=initialised, status=2)
