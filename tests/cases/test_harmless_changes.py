"""Harmless edits to a course's checks, the number of workers and batching change no grade."""

import ast
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from course_kit import make_course
from guesskit.checking.workers import Job, WorkerPool, grade_jobs
from guesskit.course.load import load_course
from guesskit.program.cells import Cell

pytestmark = pytest.mark.slow

REFERENCE = """import random
def pairs(items): return [(a, b) for a, b in zip(items, items[1:])]
def letters(text): return set(text)
def roll(sides): return random.randint(1, sides)
def is_even(n): return n % 2 == 0
def evens(items): return [n for n in items if is_even(n)]
def game():
    while input("Word? ") != "stop":
        print("Again")
    print("Bye")
"""
CHECKS = """
@exercise("pairs")
def test_pairs(student):
    "Pairs."
    student.pairs.agrees([([1, 2, 3],), ([],), ([4, 4],)])

@exercise("letters")
def test_letters(student):
    "Letters."
    student.letters.agrees([("aab",), ("",)])
    assert isinstance(student.letters.answers([("a",), ("b",)])[1], set)

@exercise("roll")
def test_roll(student):
    "It rolls."
    student.roll.agrees([(10**6,), (10**6,), (10**5,)])

@exercise("is_even")
def test_is_even(student):
    "Even."
    assert student.is_even.answers([(2,), (3,)]) == [True, False]

@exercise("evens")
def test_evens(student):
    "Evens."
    student.evens.agrees([([1, 2, 4],), ([3],)], unchanged=True)

@exercise("game")
def test_game(student):
    "It stops."
    assert "Bye" in student.game.play(["go", "stop"]).last
"""
CHANGES = {
    "right": ("", ""),
    "deque": (
        "[(a, b) for a, b in zip(items, items[1:])]",
        "__import__('collections').deque(zip(items, items[1:]))",
    ),
    "generator": ("[(a, b) for a, b in zip(items, items[1:])]", "zip(items, items[1:])"),
    "frozenset": ("set(text)", "frozenset(text)"),
    "draws twice": ("random.randint(1, sides)", "[random.randint(1, sides), random.random()][0]"),
    "other draw": ("random.randint(1, sides)", "int(random.random() * sides) + 1"),
    "wrong helper": ("n % 2 == 0", "n % 2 == 1"),
    "whole program": ("def game():", "if True:"),
}
LOSES = {"deque": "pairs", "generator": "pairs", "frozenset": "letters", "other draw": "roll"}
LOSES["wrong helper"] = "is_even"


def unbatched(text):
    class OneByOne(ast.NodeTransformer):
        def visit_Call(self, node):
            method = getattr(node.func, "attr", "")
            if method not in ("agrees", "answers"):
                return self.generic_visit(node)
            function, cases = ast.unparse(node.func.value), ast.unparse(node.args[0])
            options = "".join(f", {ast.unparse(option)}" for option in node.keywords)
            one = (
                f"{function}.agrees([case]{options})"
                if method == "agrees"
                else f"{function}(*case)"
            )
            return ast.parse(f"[{one} for case in {cases}]", mode="eval").body

    return ast.unparse(OneByOne().visit(ast.parse(text))) + "\n"


EDITS = {
    "words in a comment": lambda text: (
        text + "# deque frozenset must_have_docstring student.roll.play(\n"
    ),
    "unused imports": lambda text: (
        text + "import decimal, fractions\nif False:\n    import numpy\n"
    ),
    "a variable for the game": lambda text: text.replace(
        "student.game.play", "(play := student.game).play"
    ),
    "getattr": lambda text: text.replace("student.evens", "getattr(student, 'ev' + 'ens')"),
    "another name for the mark": lambda text: text.replace("@exercise", "@rule").replace(
        "import *", "import exercise as rule"
    ),
    "reformatted": lambda text: ast.unparse(ast.parse(text)) + "\n",
    "unbatched": unbatched,
}


def scores(folder, workers):
    course = load_course(folder)
    jobs = [Job(name, "one", [Cell(0, REFERENCE.replace(*c))]) for name, c in CHANGES.items()]
    with closing(WorkerPool(course, workers, stages=course.graded_stages)) as pool:
        graded = list(grade_jobs(course, jobs, pool))
    return {
        job.key: {result.name: (result.score, result.needs_review) for result in results}
        for job, results in graded
    }


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    exercises = dict.fromkeys(["pairs", "letters", "roll", "is_even", "game"], 1)
    exercises["evens"] = {"points": 1, "uses": ["is_even"]}
    return make_course(tmp_path_factory.mktemp("original"), exercises, REFERENCE, CHECKS).folder


@given(edits=st.lists(st.sampled_from(list(EDITS)), unique=True), workers=st.integers(1, 3))
@example(edits=list(EDITS), workers=2)
@settings(max_examples=5, phases=[Phase.explicit, Phase.generate])
def test_no_grade_changes(original, tmp_path_factory, edits, workers):
    folder = Path(shutil.copytree(original, tmp_path_factory.mktemp("edited"), dirs_exist_ok=True))
    checks = folder / "assignments/one/checks.py"
    for edit in edits:
        checks.write_text(EDITS[edit](checks.read_text(encoding="utf-8")), encoding="utf-8")
    names = load_course(original).graded_stages[0].exercise_names
    assert scores(folder, workers) == {
        hand_in: {name: (int(LOSES.get(hand_in) != name), False) for name in names}
        for hand_in in CHANGES
    }
