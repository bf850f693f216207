"""Cases are drawn from a course's strategies once, and are then used without Hypothesis."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from course_kit import check_in_memory, grade_all, make_course, release
from guesskit._util.errors import GuesskitError
from guesskit.authoring.commands import build_course
from guesskit.authoring.draw_cases import draw_cases
from guesskit.authoring.init import copy_course
from guesskit.checking.grade import open_grader
from guesskit.course.load import load_course
from guesskit.gradebook.fingerprint import course_digest
from guesskit.integrations.commands import export_gradescope
from guesskit.student.step_checks import try_steps

pytestmark = pytest.mark.slow

RIGHT = """
def place(x, row):
    return sum(item < x for item in row)

def echo(value, times=1):
    return [value] * times
"""
WRONG = RIGHT.replace("item < x", "item <= x")
CHECKS = """
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st
from guesskit.given.one import LOWEST

numbers = st.integers(min_value=LOWEST)

@st.composite
def searches(draw: st.DrawFn):
    row = draw(st.lists(numbers, min_size=2).map(sorted))
    assume(row[0] != row[1])
    return draw(st.sampled_from(row) | numbers), row

@exercise("place")
@settings(max_examples=40, suppress_health_check=list(HealthCheck))
def test_public(student):
    "public"
    student.place.agrees(searches())

@hidden
@exercise("place")
@settings(max_examples=40)
def test_secret(student):
    "secret"
    student.place.agrees(searches())

@exercise("echo")
@example(value=[7], times=5)
@settings(max_examples=12)
@given(times=st.integers(0, 3), value=st.lists(st.booleans()))
def test_given(student, reference, value, times):
    "given"
    assume(times != 2)
    assert student.echo(value, times) == reference.echo(value, times)
    value.append("The next student must not get this.")
"""
STEPS = '''
def first(student, checks):
    """It finds the place."""
    checks.test_public(student)

STEPS = {"place": [first]}
'''


def course_with(folder, checks, **files):
    exercises, stage = {"place": 2, "echo": 1}, {"rules": {"lowest": 10}}
    return make_course(folder, exercises, RIGHT, checks, files, stage, seed=5)


def only_echo(folder, checks):
    head = "from hypothesis import given, settings, strategies as st\n"
    return make_course(folder, {"echo": 1}, RIGHT, head + checks)


def cases_file(course):
    return course.stage_file(course.graded_stages[0], "drawn_cases.json")


def stored(course):
    listed = json.loads(cases_file(course).read_bytes())["strategies"]
    return {entry["test"].split()[1]: entry["cases"] for entry in listed}


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    course = course_with(tmp_path_factory.mktemp("drawn"), CHECKS, **{"steps.py": STEPS})
    assert len(draw_cases(course)) == 3
    return course


@pytest.fixture(scope="module")
def pack(drawn, tmp_path_factory):
    return release(drawn, tmp_path_factory.mktemp("released"))


@pytest.fixture
def copy(drawn, tmp_path):
    return replace(drawn, folder=shutil.copytree(drawn.folder, tmp_path / "course"))


def test_every_case_is_valid_and_different(drawn):
    cases = list(map(eval, texts := stored(drawn)["test_public"]))
    assert len(set(texts)) == 40
    assert all(min(x, *row) >= 10 and row == sorted(row) and row[0] < row[1] for x, row in cases)
    assert max(max(row) for _, row in cases) > 1000


def test_a_failure_is_shown_on_a_small_case_in_grading_and_in_check(drawn, pack):
    graded = grade_all(drawn, {"right": RIGHT, "wrong": WRONG})
    assert [result.score for result in graded["right"].values()] == [2, 1]
    calls = [rule.evidence.call for rule in graded["wrong"]["place"].rules]
    assert calls == ["place(10, [10, 11])"] * 2
    assert check_in_memory(pack, WRONG)["place"].evidence.call == calls[0]
    assert all(result.is_done for result in check_in_memory(pack, RIGHT).values())


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("[value] * min(times, 3)", "echo([7], 5)"),
        ("[value] * (times if times != 2 else 0)", None),
        ("[value]", "echo([], 0)"),
    ],
    ids=["example", "assume", "smallest"],
)
def test_given_runs_the_test_on_each_case(pack, answer, shown):
    evidence = check_in_memory(pack, f"def echo(value, times): return {answer}")["echo"].evidence
    assert (evidence and evidence.call) == shown


def test_a_step_can_use_a_rule_with_a_strategy(pack):
    exec(RIGHT, namespace := {})
    assert try_steps(pack, pack.graded_stages[0], "place", 1, namespace).passed == 1


def test_hidden_cases_are_not_released(drawn, pack):
    assert stored(pack) == {name: stored(drawn)[name] for name in ("test_public", "test_given")}
    secret = set(stored(drawn)["test_secret"]) - set(stored(drawn)["test_public"])
    files = (path.read_text("utf-8") for path in pack.folder.rglob("*.*"))
    assert len(secret) > 10
    assert not any(case in text for text in files for case in secret)


def test_grading_and_check_work_without_hypothesis(drawn, pack, tmp_path):
    script = f"""
import sys
sys.modules["hypothesis"] = None
sys.path[:] = {sys.path}
from pathlib import Path
from course_kit import *
print(grade_all(load_course(Path(sys.argv[1])), {{"": {WRONG!r}}})[""]["place"].evidence.call)
print(check_in_memory(load_pack(Path(sys.argv[2])), {WRONG!r})["place"].evidence.call)
"""
    command = [sys.executable, "-c", script, drawn.folder, pack.folder]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.stdout == "place(10, [10, 11])\n" * 2, done.stderr


def test_cases_stay_until_their_own_strategy_changes(copy):
    checks, before = copy.stage_file(copy.graded_stages[0], "checks.py"), stored(copy)
    edit(checks, '"public"', '"Other words."  # A comment.')
    edit(checks, "st.integers(0, 3)", "st.integers(0, 4)")
    with pytest.raises(GuesskitError, match=r"checks.py, line 32: .* new or has changed. Run `gu"):
        grade_all(copy, {})
    with pytest.raises(GuesskitError, match="new or has changed"):
        list(export_gradescope(copy.folder, [], copy.folder / "a.zip", "hidden", False))
    [line] = draw_cases(copy)
    assert "12 cases for `test_given`" in line
    assert [name for name, cases in stored(copy).items() if cases != before[name]] == ["test_given"]


def test_a_changed_rule_of_the_stage_is_a_changed_strategy(copy):
    edit(copy.folder / "course.yaml", "lowest: 10", "lowest: 11")
    with pytest.raises(GuesskitError, match="new or has changed"):
        build_course(copy.folder, only_check=True)


def test_drawing_again_outdates_the_grades_and_leaves_nothing_behind(copy, monkeypatch):
    monkeypatch.chdir(copy.folder)
    [stage], before = copy.graded_stages, stored(copy)
    digest = course_digest(copy, stage)
    assert (draw_cases(copy), course_digest(copy, stage)) == ([], digest)
    build_course(copy.folder, only_check=False, redraw=True)
    assert stored(copy)["test_secret"] != before["test_secret"]
    assert course_digest(copy, stage) != digest
    assert not list(copy.folder.rglob(".hypothesis"))


def test_a_new_course_gets_hidden_cases_of_its_own(drawn, tmp_path):
    copy_course(drawn, tmp_path / "own")
    own = stored(load_course(tmp_path / "own"))
    assert [name for name, cases in stored(drawn).items() if cases != own[name]] == ["test_secret"]


def test_an_audit_can_draw_other_cases(drawn):
    with open_grader(drawn) as grader:
        grader.verify(stage := drawn.graded_stages[0])
        calls = grader.reference_answers(stage).calls["place"][0]
    more = calls.draw_more(20)
    assert more
    assert all(case not in calls.cases and case[1] == sorted(case[1]) for case in more)


@pytest.mark.parametrize("damage", [("]}\n]}", "]}"), ('"(10, [10, 11])"', '"exit()"')])
def test_a_damaged_file_is_refused(copy, damage):
    edit(cases_file(copy), *damage)
    with pytest.raises(GuesskitError, match=r"drawn_cases.json.*damaged.*Restore it"):
        draw_cases(copy)


def test_many_kinds_of_strategy_and_of_data(tmp_path):
    checks = """
import hypothesis.extra.numpy as hnp
TREE = st.deferred(lambda: st.none() | st.tuples(TREE, TREE))
KINDS = {
    "tree": Cases(st.tuples(TREE)),
    "text": st.text("ab ü\\n", min_size=1).filter(str.strip),
    "square": st.integers(1, 3).flatmap(lambda n: hnp.arrays(float, (n, n))),
    "floats": st.floats(0.001, 0.002, exclude_min=True),
    "records": st.dictionaries(st.dates(), st.frozensets(st.fractions()), max_size=2),
    "named": st.builds(call, st.binary(), times=st.integers(1, 2)),
}

@exercise("echo")
@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=9)
def test_kinds(student, kind):
    "kinds"
    student.echo.agrees(KINDS[kind])
    for case in KINDS[kind]:
        assert kind != "floats" or 0.001 < case[0] <= 0.002
        assert kind != "square" or case[0].shape == case[0].T.shape
        assert kind != "named" or case.named["times"] in (1, 2)
"""
    course = only_echo(tmp_path / "course", checks)
    assert len(draw_cases(course)) == 6
    pack = release(course, tmp_path / "released")
    assert check_in_memory(pack, RIGHT)["echo"].is_done
    wrong = check_in_memory(pack, RIGHT.replace("[value] * times", "[]"))["echo"]
    assert wrong.evidence.call == "echo(None)"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("S = st.integer()", r"line 4: no cases can be drawn .*no attribute 'integer'"),
        ("S = st.integers(2, 1)", r"line 4: no cases can be drawn .*InvalidArgument"),
        ("S = st.booleans().filter(lambda b: b == 2)", "line 4: .*reject every value"),
        ("S = st.builds(object)", "line 4: .*only data can be stored"),
        ("S = st.integers().example()", "line 4: .*cannot use Hypothesis's `example`"),
        ("S = list(st.integers())", "line 4: a strategy has no cases outside a test"),
        ("from hypothesis.strategies import *", r"line 4: .* without a `\*`"),
        ("import hypothesis.stateful", "line 4: .*cannot use Hypothesis's `stateful`"),
        ("given(y=st.none())(lambda x: 0)", "line 4: `given` does not fit"),
        ("import sys; S = sys.modules['hypothesis'].strategies.none()", "made in the stage's chec"),
    ],
)
def test_a_bad_strategy_gets_a_clear_error(tmp_path, line, message):
    test = '\n@exercise("echo")\ndef test_it(student):\n    "it"\n    student.echo.agrees(S)\n'
    course = only_echo(tmp_path, line + test)
    with pytest.raises(GuesskitError, match=message):
        draw_cases(course)
    assert not cases_file(course).exists()
