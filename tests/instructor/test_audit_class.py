"""`guesskit audit --class` finds made-up students whose wrong code passes every check."""

import json
import re
import shutil
from textwrap import dedent, indent

import pytest

from course_kit import make_course
from guesskit._util.errors import GuesskitError
from guesskit.authoring.audit.gaps_file import read_gaps
from guesskit.authoring.draw_cases import draw_cases
from guesskit.course.load import load_course
from guesskit.instructor.audit_class import audit_class
from guesskit.instructor.grade_class import grade, regrade
from instructor.conftest import preload_workers

pytestmark = pytest.mark.slow

RIGHT = """
import random

def place(x, row):
    return len([item for item in row if item < x])

def places(xs, row):
    return [place(x, row) for x in xs]

def words(text, least=1):
    return [word for word in text.split(" ") if len(word) >= least]

def mean(prices):
    return sum(prices.values()) / len(prices)

def sign(n):
    return (n > 0) - (n < 0)

def roll(sides):
    return random.randint(1, sides)

def half(n):
    return n // 2

class Purse:
    def __init__(self, coins):
        self.coins = coins

    def pay(self, price):
        if price > self.coins:
            raise ValueError("too dear")
        self.coins -= price

answer = 42
"""
CHECKS = """
from hypothesis import settings, strategies as st

@exercise("place")
def test_place(student):
    "It finds the place in a sorted row."
    student.place.agrees([(4, [1, 4, 9]), (0, [2, 3, 7, 12]), (20, [5, 10]), (3, [1, 2, 4, 6])])

@exercise("places")
def test_places(student):
    "It finds each place."
    student.places.agrees([([4, 0], [1, 4, 9]), ([7, 20, 7], [2, 3, 7, 12, 13])])

@exercise("words")
def test_words(student):
    "It lists the long words, in any order."
    cases = [call("a big red bus", least=2), call("so it goes on", least=3), ("to be",)]
    student.words.agrees(cases, on=lambda found: sorted(found))

@exercise("mean")
def test_mean(student):
    "It is the mean price."
    assert student.mean({"tea": 1.5, "bun": 2.5}) == pytest.approx(2)
    assert student.mean({"pie": 4.0, "jam": 0.5, "egg": 3.0}) == pytest.approx(2.5)

@exercise("sign")
def test_sign(student):
    "It is the sign."
    student.sign.agrees([(5,), (-7,)])

@exercise("roll")
def test_roll(student):
    "It is a side."
    assert all(1 <= student.roll(sides) <= sides for sides in (2, 6, 20))

@exercise("half")
@settings(max_examples=5)
def test_half(student):
    "It is half of an even number."
    student.half.agrees(st.integers(0, 40).map(lambda n: 2 * n))

@exercise("Purse")
def test_purse(student):
    "It pays what it can."
    purse = student.Purse(5)
    purse.pay(3)
    with pytest.raises(ValueError):
        purse.pay(4)
    assert purse.coins == 2

@exercise("answer")
def test_answer(student):
    "It is 42."
    assert student.answer == 42
"""
PLACE = "return len([item for item in row if item < x])"
# Each student has the right solution, with one text replaced. Only the first few are right.
CHANGES = {
    "bisects": (PLACE, "return __import__('bisect').bisect_left(row, x)"),
    "backwards": ('text.split(" ")', 'text.split(" ")[::-1]'),
    "divides_first": (
        "sum(prices.values()) / len(prices)",
        "sum(p / len(prices) for p in prices.values())",
    ),
    "evens_only": ("n // 2", "(n + 1) // 2"),
    "skips_repeats": (PLACE, PLACE.replace("in row", "in set(row)")),
    "hangs_on_empty": (PLACE, f"while not row and x == 1:\n        pass\n    {PLACE}"),
    "loses_a_word": ('text.split(" ")', 'set(text.split(" "))'),
    "rounds": (
        "sum(prices.values()) / len(prices)",
        "round(sum(prices.values()) / len(prices), 1)",
    ),
    "keeps_a_coin": ("price > self.coins", "price >= self.coins"),
    "wrong_at_74": ("n // 2", "n // 2 + (n == 74)"),
    "fails_place": (PLACE, "return -1"),
}
WRONG = {"skips_repeats": "place", "hangs_on_empty": "place", "loses_a_word": "words"}
WRONG |= {"rounds": "mean", "keeps_a_coin": "Purse", "wrong_at_74": "half"}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """Return the folder of a graded class, whose reference is wrong on `sign(0)`."""
    folder = tmp_path_factory.mktemp("class")
    points = dict.fromkeys(re.findall(r'@exercise\("(\w+)"', CHECKS), 1)
    points["places"] = {"points": 1, "uses": ["place"]}
    reference = RIGHT.replace("(n > 0) - (n < 0)", "1 if n > 0 else -1")
    make_course(folder / "course", points, reference, CHECKS, limits={"call_seconds": 0.1})
    draw_cases(load_course(folder / "course"))
    for name, (old, new) in CHANGES.items():
        assert old in RIGHT
        (folder / "work" / name).mkdir(parents=True)
        (folder / "work" / name / "one.py").write_text(RIGHT.replace(old, new))
    with pytest.MonkeyPatch.context() as patch:
        preload_workers(patch)
        grade(
            load_course(folder / "course"),
            folder / "work",
            folder / "out",
            workers=1,
            repairs=False,
        )
        yield folder


@pytest.fixture(scope="module")
def printed(graded, guesskit):
    before = (graded / "out/results.json").read_bytes()
    text = guesskit("audit", "--class", graded / "out", "--workers", 1)
    assert (graded / "out/results.json").read_bytes() == before
    return text


@pytest.fixture(scope="module")
def report(graded, printed):
    return read_gaps(graded / "out")


def test_it_names_the_wrong_work_that_passes_and_no_right_work(graded, printed):
    data = json.loads((graded / "out/gaps.json").read_text())
    assert data["format"] == 1
    named = {(student, gap["exercise"]) for gap in data["gaps"] for student in gap["students"]}
    assert named == set(WRONG.items())
    assert len(data["gaps"]) == len(WRONG)
    assert "half(74)" in [gap["call"] for gap in data["gaps"]]


def test_it_prints_small_cases_with_where_they_go_and_who_would_lose(report, printed):
    assert max(len(gap.call) for gap in report.gaps if gap.exercise == "place") <= 16
    assert "Would lose 1 point: skips_repeats\n" in printed
    assert "1 student: did not finish" in printed
    assert "Unlike in all your cases, argument 2 has a repeated item." in printed
    assert "Add to assignments/one/checks.py, line 6, at the end of test_place:" in printed
    assert "on=lambda found: sorted(found))" in printed


def test_it_says_when_the_class_agrees_against_the_reference(report, printed):
    [dispute] = report.disputes
    assert (dispute.call, dispute.expected) == ("sign(0)", "-1")
    assert printed.startswith("Check the reference of `sign`")
    assert f"{len(CHANGES)} students: returned 0" in printed


def test_it_says_what_it_could_not_vary_and_lends_a_failing_helper(report):
    assert [note.split(":")[0] for note in report.notes] == [
        "Could not vary `roll`",
        "Could not vary `answer`",
    ]
    assert report.compared["places"] == len(CHANGES) == report.compared["place"] + 1


def test_other_processes_find_the_same(graded, report):
    assert audit_class(graded / "out", workers=1) == report


def test_pasting_the_cases_costs_exactly_the_named_students(graded, report, results, tmp_path):
    shutil.copytree(graded, tmp_path, dirs_exist_ok=True)
    checks, out = tmp_path / "course/assignments/one/checks.py", tmp_path / "out"
    text = checks.read_text()
    for gap in report.gaps:
        test = re.search(rf"def {gap.where.split()[-1]}\(.*?\n(?=\n)", text, re.DOTALL)[0]
        text = text.replace(test, test + indent(dedent(gap.code), "    ") + "\n")
    checks.write_text(text)
    with pytest.raises(GuesskitError, match="guesskit regrade"):
        audit_class(out, tmp_path / "course")
    regrade(load_course(tmp_path / "course"), out, workers=1, repairs=False)
    failing = {
        (student, exercise["name"])
        for student, result in results(out).items()
        for exercise in result["exercises"]
        if exercise["status"] != "passed"
    }
    assert failing == {*WRONG.items(), ("fails_place", "place")}


def test_a_folder_that_was_not_graded_is_refused(tmp_path):
    with pytest.raises(GuesskitError, match="grade"):
        audit_class(tmp_path)
