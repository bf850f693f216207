"""Repairs of made-up hand-ins, in courses that are not written like ours."""

import json
from pathlib import Path
from textwrap import dedent

import pytest

from course_kit import make_course
from guesskit.checking.grade import open_grader
from guesskit.course.load import load_course
from guesskit.feedback.repair import repairer
from guesskit.feedback.repair.find import add_repairs
from guesskit.feedback.repair.solutions import solution_text
from guesskit.feedback.repair.student_code import statements_using
from guesskit.integrations.nbgrader.importing.course import import_course
from guesskit.program.cells import Cell
from guesskit.program.program import read_program

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"

REFERENCE = """
def place(x, row):
    for i in range(len(row)):
        if x <= row[i]:
            return i
    return len(row)

def places(xs, row):
    return [place(x, row) for x in xs]

def unique(items):
    return list(dict.fromkeys(items))

limit = 7

def is_over(size):
    return size > limit
"""
CHECKS = """
ROWS = [[], [3], [1, 5, 10], [2, 4, 6, 8]]

@exercise("place")
def test_place(student):
    "It is right."
    student.place.agrees([(x, row) for row in ROWS for x in (0, 3, 5, 8, 42)])

@exercise("places")
def test_places(student):
    "It is right."
    assert student.places([0, 5, 42], [1, 5, 10]) == [0, 1, 3]
    assert student.places([4, 2], [3]) == [1, 0]

@exercise("unique")
def test_unique(student):
    "It is right."
    cases = [[], [1, 1, 2], [3, 1, 3, 2, 1], [5, 4], [2, 2, 2, 7, 7]]
    student.unique.agrees([(case,) for case in cases], unchanged=True)

@exercise("limit")
def test_limit(student):
    "It is right."
    assert student.limit == 7

@exercise("is_over")
def test_is_over(student):
    "It is right."
    student.is_over.agrees([(size,) for size in range(12)])
"""
EXERCISES = {"place": 1, "places": {"points": 1, "uses": ["place"]}, "unique": 1, "limit": 1}
EXERCISES["is_over"] = 1
PLACE = """\
def place(x, row):
    # Walk along the row.
    for k in range(len(row)):
        if x<=row[k]:   # found it
            return k
    return len(row)
"""


@pytest.fixture(scope="module")
def grader(tmp_path_factory):
    folder, limits = tmp_path_factory.mktemp("course"), {"call_seconds": 0.2}
    course = make_course(folder, EXERCISES, REFERENCE, CHECKS, limits=limits)
    with open_grader(course) as grader:
        yield grader


def repairs(grader, work, only=None, passing=(), files=None):
    """Return each exercise's repair. No repair may change anything else in a result."""
    [stage], files = grader.course.graded_stages, files or {}
    cells = [Cell(0, dedent(work))] if isinstance(work, str) else work
    results = grader.grade(stage, cells, only, files)
    solutions = {
        e.name: [solution_text(grader.course, stage, [Cell(0, t)], {}, e) for t in passing]
        for e in stage.exercises
    }
    found = add_repairs(grader, stage, cells, files, results, solutions)
    assert [vars(one) | {"repair": None} for one in found] == list(map(vars, results))
    return {result.name: result.repair for result in found}


def marks(repair):
    assert not repair.is_rewrite
    return [(line.line, line.action) for line in repair.lines]


@pytest.mark.parametrize(
    ("old", "new", "line", "action", "part", "remark"),
    [
        ("x<=row", "x<row", 4, "change", "x<row[k]", "when its two sides are equal"),
        ("(len(row)):", "(len(row)-1):", 3, "change", "len(row)-1", "stops one item too early"),
        ("range(", "range(1, ", 3, "change", "1", "starts one item too late"),
        ("return k", "return i", 5, "change", "i", "`i` has no value here"),
        ("return k", "print(k)", 5, "change", None, "prints its answer"),
        ("    return len(row)\n", "", 5, "add", None, "without returning a value"),
        ("    return len(row)", "        return len(row)", 6, "move", None, "inside the loop"),
    ],
)
def test_a_slip_gets_its_line_and_a_true_remark(grader, old, new, line, action, part, remark):
    code = PLACE.replace(old, new)
    repair = repairs(grader, code, ["place"])["place"]

    [found] = repair.lines
    assert (found.cell, found.line, found.action) == (None, line, action)
    assert found.text == code.split("\n")[line - 1]
    assert (found.columns and found.text[slice(*found.columns)]) == part
    assert remark in found.remark
    assert "# Walk along the row." in repair.source
    stage = grader.course.graded_stages[0]
    assert grader.grade(stage, [Cell(0, code + repair.source)], ["place"])[0].is_done


def test_an_endless_loop_is_repaired_in_its_own_cell(grader):
    loop = """
    def place(x, row):
        k = 0
        while k < len(row):
            if x <= row[k]:
                return k
        return k
    """
    cells = [Cell(1, "print('héllo')"), Cell(4, dedent(loop).strip())]
    [line] = repairs(grader, cells, ["place"])["place"].lines

    assert (line.cell, line.line, line.place, line.action) == (4, 5, "cell 4, line 5", "add")
    assert line.remark == "`k` stays the same at a point where it has to change"


def test_each_bug_is_reported_once_in_the_function_that_has_it(grader):
    places = "def places(xs, row):\n    return [place(x, xs) for x in xs]\n"
    found = repairs(grader, PLACE.replace("<=", "<") + places + "limit = 8")

    assert marks(found["place"]) == [(4, "change")]
    assert marks(found["places"]) == [(8, "change")]
    assert found["limit"] is None  # A variable is never repaired.
    assert found["unique"].is_rewrite
    assert not found["unique"].lines


def test_a_bug_that_a_helpers_own_rules_miss_is_marked_in_the_helper(grader):
    helper = PLACE.replace("x<=row[k]", "x <= row[k] and x != 2")
    found = repairs(grader, f"{helper}def places(xs, row): return [place(x, row) for x in xs]")

    assert found["place"] is None
    assert marks(found["places"]) == [(4, "change")]


def test_one_students_faulty_helper_costs_another_no_repair(grader):
    blank = "def places(xs, row):\n    ..."
    for helper in (PLACE.replace("x<=row[k]", "x <= row[k] and x != 2"), PLACE):
        assert repairs(grader, helper + blank)["places"].is_rewrite


def test_what_only_a_passing_helper_needs_is_no_part_of_the_search(grader, monkeypatch):
    """Two students with the same faulty function then share one search, whatever their helpers."""
    searches, search = [], repairer.find_repairs
    monkeypatch.setattr(repairer, "find_repairs", lambda *a: searches.append(a) or search(*a))
    wrong = "def places(xs, row):\n    return [place(one, row) for one in xs[1:]]\n"
    counting = """\
STEP = 1
def below(x, row):
    return [item for item in row if item < x]
def place(x, row):
    return STEP * len(below(x, row))
"""
    assert marks(repairs(grader, counting + wrong, ["place", "places"])["places"]) == [
        (7, "change")
    ]
    assert marks(repairs(grader, PLACE + wrong, ["place", "places"])["places"]) == [(8, "change")]
    assert len(searches) == 1


def test_an_import_is_left_out_only_if_it_changes_nothing():
    lines = ["from math import pi", "from math import pi", "tau = 2 * pi", "pi = 3"]
    lines += ["from math import pi", "from cmath import *", "from math import pi"]
    program = read_program([Cell(0, "\n".join(lines))])
    kept = statements_using(program, ["pi", "tau", "*"])
    assert [statement.line for statement in kept] == [1, 3, 4, 5, 6, 7]


PICK = "import random\n\ndef pick(items):\n    return random.choice(items)\n"
PICK_CHECKS = """
@exercise("pick")
def test_pick(student):
    "Each item can come, and nothing else."
    for items in (["a"], ["a", "b", "c"]):
        if set(student.pick.answers([(items,)] * 40)) != set(items):
            student.pick.fail((["a"],), "a", "In many calls, some item never came.")
"""


def test_a_random_choice_is_repaired_though_the_case_that_is_shown_is_right_alone(tmp_path):
    work = PICK.replace("random.choice(items)", "items[random.randrange(len(items) // 2 + 1)]")
    with open_grader(make_course(tmp_path, {"pick": 1}, PICK, PICK_CHECKS)) as grader:
        assert marks(repairs(grader, work)["pick"]) == [(4, "change")]


def test_a_wrong_variable_is_not_given_away_through_a_function_that_uses_it(grader):
    found = repairs(grader, "limit = 8\ndef is_over(size):\n    return size > limit")

    assert found["limit"] is found["is_over"] is None


def test_a_bug_in_the_students_own_module_is_placed_there(grader):
    files = {"tools.py": PLACE.replace("<=", "<").encode()}
    [line] = repairs(grader, "from tools import place", ["place"], files=files)["place"].lines

    assert line.place == "tools.py, line 4"


def test_the_same_mistake_in_other_names_has_the_same_key(grader):
    wrong = PLACE.replace("<=", "<")
    others = [wrong.replace("row", "items").replace("k", "n"), PLACE.replace("<=", ">=")]
    one, same, other = (repairs(grader, code, ["place"])["place"] for code in [wrong, *others])

    assert one.key == same.key != other.key
    assert one.summary == "`x < row[k]` becomes `x <= row[k]`"
    assert [text for text in one.diff.splitlines() if text[0] in "+-"] == [
        "-        if x<row[k]:   # found it",
        "+        if x <= row[k]:",
    ]


COUNTING = """\
def unique(values):
    kept = []
    for k in range(len(values)):
        if values.count(values[k]) == 1:
            kept.append(values[k])
    return kept
"""
CLASSMATE = """
def unique(things):
    marker_list = []
    for marker in range(len(things)):
        if things.index(things[marker]) - marker + 4242 == 4242:
            marker_list.append(things[marker])
    return marker_list
"""


def test_a_classmates_line_is_used_in_the_students_names_and_never_shown(grader):
    repair = repairs(grader, COUNTING, ["unique"], [CLASSMATE])["unique"]

    assert marks(repair) == [(4, "change")]
    assert "values.index(values[k])" in repair.source
    assert "4242" not in repr((repair.lines, repair.code))
    assert "marker" not in repr(repair)


@pytest.mark.parametrize(
    "body",
    [
        "return sorted(items)[:2]",
        # Changing the last line alone would do, but then none of the others would matter.
        "n = 0\n    for item in items:\n        n += item\n    size = n * 2\n    return size",
    ],
)
def test_a_repair_that_keeps_little_is_a_rewrite(grader, body):
    assert repairs(grader, f"def unique(items):\n    {body}", ["unique"])["unique"].is_rewrite


def test_a_repair_that_only_fits_the_rules_loses_to_a_right_one(tmp_path):
    reference = "def area(width, height):\n    return width * height"
    checks = """
    @exercise("area")
    def test_area(student):
        "It is right."
        student.area.agrees([(2, 2), (0, 0), (3, 1.5), (1.5, 3)])
    """
    code = "def area(width, height):\n    size = width - height\n    return size"
    with open_grader(make_course(tmp_path, {"area": 1}, reference, checks)) as grader:
        # A sum is the likelier edit, and passes all four cases.
        assert "size = width * height" in repairs(grader, code)["area"].source


def test_a_syntax_error_gets_no_repair(grader):
    assert repairs(grader, PLACE.replace("k]:", "k]"), ["place"]) == {"place": None}


@pytest.mark.parametrize(
    ("course", "exercise", "old", "new"),
    [
        ("bank", "Account", "amount > self.balance", "amount >= self.balance"),
        ("bank", "Account", "self.balance += amount", "self.balance = amount"),
        ("bank", "transfer", "taker.deposit", "giver.deposit"),
        ("coins", "coins", "count += cents // coin", "count = cents // coin"),
        ("hangman", "hangman", "< LIVES", "<= LIVES"),
        ("hangman", "load_words", "line.strip().lower()", "line.strip()"),
        ("recursion", "digit_sum", "number // 10", "number / 10"),
    ],
)
def test_methods_programs_and_games_are_repaired(course, exercise, old, new):
    [path] = (EXAMPLES / course / "reference_solution").glob("*.py")
    code = path.read_text(encoding="utf-8").replace(old, new)
    with open_grader(load_course(EXAMPLES / course)) as grader:
        repair = repairs(grader, code)[exercise]

    assert marks(repair) == [(code[: code.rindex(new)].count("\n") + 1, "change")]


def test_a_game_that_is_a_whole_program_is_repaired(course):
    stage, name = course.stage("warmer_colder"), "number_guessing_game"
    solved = course.reference_file(stage).read_text(encoding="utf-8")
    helpers, _, rest = solved.partition(f"def {name}():\n")
    game = dedent(rest.partition("def narrow")[0]).replace("return", "raise SystemExit")
    cells = [Cell(1, helpers), Cell(2, game.replace("< MAX_ATTEMPTS", "<= MAX_ATTEMPTS"))]
    with open_grader(course, stages=[stage]) as grader:
        results = add_repairs(grader, stage, cells, {}, grader.grade(stage, cells), {})

    [line] = next(result for result in results if result.name == name).repair.lines
    assert (line.cell, line.text) == (2, "while len(guessed_numbers) <= MAX_ATTEMPTS:")


def test_the_function_behind_a_test_cell_from_nbgrader_is_repaired(tmp_path):
    def cell(source, **meta):
        return {"cell_type": "code", "source": source, "metadata": {"nbgrader": meta}}

    solved = "def squares(n):\n    ### BEGIN SOLUTION\n    return [i * i for i in range(1, n + 1)]"
    hidden = "### BEGIN HIDDEN TESTS\nassert squares(3) == [1, 4, 9]\n### END HIDDEN TESTS"
    cells = [
        cell(f"{solved}\n    ### END SOLUTION", solution=True, grade_id="squares"),
        cell(f"assert squares(1) == [1]\n{hidden}", grade=True, grade_id="values", points=1),
        cell("answer = 42", solution=True, grade_id="answer"),
        cell("assert answer == 42", grade=True, grade_id="number", points=1),
    ]
    (source := tmp_path / "nbgrader/source/week").mkdir(parents=True)
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 0}
    (source / "lab.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    import_course(source.parent, tmp_path / "course")
    own = """\
    def squares(n):
        found = []
        for k in range(1, n):
            found.append(k ** 2)
        return found"""
    texts = [dedent(own), "assert squares(1) == [1]", "answer = 41", "assert answer == 42"]
    with open_grader(load_course(tmp_path / "course")) as grader:
        found = repairs(grader, [Cell(number, text) for number, text in enumerate(texts, 1)])

    [line] = found["values"].lines
    assert (line.place, line.remark) == ("cell 1, line 3", "the loop stops one item too early")
    assert found["number"] is None
