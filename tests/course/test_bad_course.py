"""A bad course gets one message, with the file, the line and the fix."""

import subprocess
import sys

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import student_files
from guesskit.course.load import load_course


def edit(path, old, new):
    """Returns the line of the change."""
    text = path.read_text(encoding="utf-8")
    path.write_text(text.replace(old, new, 1), encoding="utf-8")
    return text[: text.index(old)].count("\n") + 1


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("memory_mb:", "memory:", "no setting `memory`. Did you mean `memory_mb`?"),
        ("get_hint, points: 4", "get_hint, pionts: 4", "Did you mean `points`?"),
        (
            "get_hint, points: 4",
            "get_hint, points: four",
            '`points` should be a number, not "four"',
        ),
        ("get_hint, points: 4", "get_hint, points: -4", "greater than or equal to 0"),
        ("get_hint, points: 4", "get_hint", "`points` is missing"),
        ("max_attempts: 7", "max_attempts: seven", "`max_attempts` should be a whole number"),
        ("max_attempts: 7", "attempts: 7", "Did you mean `max_attempts`?"),
        ("name: narrow,", "name: widen,", "`widen` has no solution"),
        ("name: narrow,", "name: ask_for_guess,", "`ask_for_guess` has no public check"),
        ("name: narrow,", "name: get_hint,", "`get_hint` is listed twice"),
        ("points: 3, uses: [get_hint]", "points: 3, uses: [gethint]", "Did you mean `get_hint`?"),
        ("name: start", "name: begin", "needs the file assignments/begin/lesson.md"),
        ("format: 1", "format: 2", "Upgrade guesskit"),
        ("  rule_seconds: 30", "  call_seconds: 30", "`call_seconds` is set twice"),
        ("  rule_seconds: 30", "\trule_seconds: 30", "not valid YAML"),
    ],
)
def test_bad_course_yaml(course_copy, old, new, words):
    line = edit(course_copy / "course.yaml", old, new)
    with pytest.raises(GuesskitError) as error:
        load_course(course_copy)
    assert f"course.yaml, line {line}: " in str(error.value)
    assert words in str(error.value)


def test_rules_that_make_no_game_are_refused(course_copy):
    edit(course_copy / "course.yaml", "square, rectangle", "square, star")
    with pytest.raises(GuesskitError, match=r"course\.yaml, line \d+: .*different letters"):
        load_course(course_copy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("checks.py", "SMALL = triples(7)", "SMALL = tripels(7)", "NameError"),
        ("checks.py", '@exercise("narrow", weight=2)', '@exercise("narow")', "mean `narrow`?"),
        ("hints.yaml", "narrow:", "narow:", "mean `narrow`?"),
        ("lesson.md", 'starter("narrow")', 'starter("narow")', "mean `narrow`?"),
    ],
)
def test_a_fault_in_a_stages_files(course_copy, file, old, new, words):
    line = edit(course_copy / "assignments/warmer_colder" / file, old, new)
    with pytest.raises(GuesskitError) as error:
        student_files(load_course(course_copy))
    assert f"{file}, line {line}: " in str(error.value)
    assert words in str(error.value)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("test_new", "return student.narrow([], 1, 2, 'Warmer') == []", "write `assert`"),
        ("test_new", "student.narrow([], 1, 2, 'Warmer') == []", "write `assert`"),
        ("new_rule", "assert student", "Call it `test_new_rule`"),
        ("test_twice", "assert student", "`test_twice` is defined twice"),
        ("test_new", "student.narrow.agrees([1, 2])", "must be a tuple"),
    ],
)
def test_a_check_that_could_never_fail_or_run(course_copy, name, body, words):
    with (course_copy / "assignments/warmer_colder/checks.py").open("a", encoding="utf-8") as file:
        for defined in ("test_twice", name):
            code = body if defined == name else "assert student"
            file.write(f'\n@exercise("narrow")\ndef {defined}(student):\n  "Rule."\n  {code}\n')
    with pytest.raises(GuesskitError, match=words):
        student_files(load_course(course_copy))


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_course_yaml_saved_another_way(course, course_copy, encoding):
    path = course_copy / "course.yaml"
    text = "# Café\n" + path.read_text(encoding="utf-8")
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert load_course(course_copy).settings == course.settings


@pytest.mark.slow
def test_the_command_exits_with_2_and_no_traceback(course_copy):
    edit(course_copy / "course.yaml", "title:", "titel:")
    command = [sys.executable, "-m", "guesskit", "build"]
    run = subprocess.run(command, cwd=course_copy / "assignments", capture_output=True, text=True)
    assert run.returncode == 2
    assert len(run.stderr.splitlines()) == 1
    assert "Did you mean `title`?" in run.stderr
