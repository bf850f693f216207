"""A hand-in means what it does when run from the top. If that may be unfair, a person decides."""

from dataclasses import replace

import pytest

import grader_kit
from grader_kit import grade, grade_one, reference
from guesskit.checking import harness
from guesskit.program.cells import Cell
from guesskit.results.reasons import describe_doubts

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

RIGHT = "def format_score(plus, minus):\n    return SIGNS[0] * plus + SIGNS[1] * minus"
WRONG = RIGHT.replace("* plus", "* minus")
SIGNS = "SIGNS = ['+', '-']"


def graded(course, *cells, files=None, only=("format_score",), stage="guess_it"):
    """Each cell is its text, or a `Cell`."""
    cells = [
        Cell(n, c) if isinstance(c, str) else replace(c, number=n) for n, c in enumerate(cells, 1)
    ]
    stage, files = course.stage(stage), {p: t.encode() for p, t in (files or {}).items()}
    return grader_kit.graded(course, stage, cells, only, files)


PASSING = {
    "an alias": (["SIGNS = []", "same = SIGNS\nsame += '+-'", RIGHT], {}),
    "through globals()": (["globals()['SI' + 'GNS'] = '+-'", RIGHT], {}),
    "a data file": (
        ["SIGNS = open('data/' + 'signs.txt').read()", RIGHT],
        {"data/signs.txt": "+-"},
    ),
    "a file that it wrote": (["%%writefile s.txt\n+-", "SIGNS = open('s.txt').read()", RIGHT], {}),
    "a module that it wrote": ([f"%%writefile m.py\n{SIGNS}\n{RIGHT}", "from m import *"], {}),
    "a package": (["from kit.s import SIGNS", RIGHT], {"kit/__init__.py": "", "kit/s.py": SIGNS}),
    "%run -i": ([SIGNS, "%run -i mine"], {"mine.py": RIGHT}),
    "%timeit binds nothing": ([SIGNS, RIGHT, "%timeit SIGNS = 7", f"%%timeit\n{WRONG}"], {}),
    "files named like the grader's": (
        ["import guesskit, json, marshal", SIGNS, RIGHT],
        dict.fromkeys(["guesskit.py", "json.py", "marshal.py", "gc.py"], "raise SystemExit"),
    ),
    "set-up longer than a call": (
        [
            "import time\nend = time.process_time() + 0.6",
            "while time.process_time() < end: SIGNS = '+-'",
            RIGHT,
        ],
        {},
    ),
    "a leftover game that changes a table": (
        [SIGNS, RIGHT, "def game():\n    SIGNS.reverse()\n    input()", "game()"],
        {},
    ),
}


@pytest.mark.parametrize("case", PASSING)
def test_what_python_would_do_is_graded(impatient, case):
    cells, files = PASSING[case]
    [result] = graded(impatient, *cells, files=files)
    assert (result.status, result.needs_review) == ("passed", False), result


HELD = [
    ("asked_for_input", "cell 1, line 1", ["SIGNS = input()", RIGHT]),
    (
        "asked_for_input",
        "cell 2, line 3",
        ["SIGNS = []", "def f(t):\n    t.extend(input())\nf(SIGNS)", RIGHT],
    ),
    ("was_stopped", "cell 2, line 1", ["SIGNS = []", "while True: SIGNS[:] = 'ab'", RIGHT]),
    ("met_a_guard", "cell 1, line 2", ["import socket\nSIGNS = socket.socket() and '+-'", RIGHT]),
    ("lacks", "cell 1, line 1", ["SIGNS = open('signs.txt').read()", RIGHT]),
    ("lacks", "cell 1, line 1", ["from only_mine import *", RIGHT]),
    ("lacks", "cell 1, line 1", ["%run answers.py"]),
    (
        "lacks",
        "cell 1, line 1",
        ["try:\n    from mine import SIGNS\nexcept ImportError:\n    SIGNS = 'ab'", RIGHT],
    ),
    ("call_lacks", "cell 1, line 2", [RIGHT.replace("SIGNS[0]", "open('plus.txt').read()")]),
    ("defined_twice", "cell 2, line 1", [SIGNS, RIGHT, WRONG]),
    ("defined_twice", "cell 1, line 1", [SIGNS, RIGHT, "SIGNS = 'ab'"]),
    ("defined_twice", "cell 1, line 1", [SIGNS, RIGHT, "del SIGNS"]),
    (
        "run_order",
        "cell 2, line 1",
        [Cell(0, SIGNS, count=1), Cell(0, RIGHT, count=9), Cell(0, WRONG, count=2)],
    ),
    ("side_effect", "cell 3, line 1", [SIGNS, RIGHT, "SIGNS.reverse()"]),
    ("side_effect", "cell 3, line 1", [SIGNS, RIGHT.replace("* plus", "* abs(plus)"), "abs = 5"]),
    (
        "side_effect",
        "cell 3, line 2",
        [
            SIGNS,
            "import math\n" + RIGHT.replace("* plus", "* math.ceil(plus)"),
            "import sys\nvars(sys.modules['math']).pop('ceil')",
        ],
    ),
    (
        "side_effect",
        "cell 3, line 1",
        [
            SIGNS,
            "import math\n" + RIGHT.replace("* plus", "* math.ceil(plus)"),
            "math.ceil = lambda x: 0",
        ],
    ),
    ("under_a_magic", "cell 2, line 1", [SIGNS, f"%%writefile answer.py\n{RIGHT}"]),
    ("passed_when_saved", "cell 3", [SIGNS, WRONG, Cell(0, "pass", passes=("format_score",))]),
]


@pytest.mark.parametrize(("code", "place", "cells"), HELD, ids=[case[0] for case in HELD])
def test_a_doubt_has_its_code_and_its_line_and_earns_nothing(impatient, code, place, cells):
    [result] = graded(impatient, *cells)
    assert result.needs_review and result.score < result.max_score
    assert (result.doubts[0].code, result.doubts[0].place) == (code, place)
    assert place in describe_doubts(result)[0]


@pytest.mark.parametrize(
    "cells",
    [
        [SIGNS, WRONG],
        [SIGNS, RIGHT.replace("SIGNS[1]", "SINGS[1]")],
        ["SIGNS = ['+', '-'][2]", RIGHT],
        [SIGNS, WRONG, "name = input()", "import only_mine", "while True: pass"],
        [SIGNS, "def format_score(plus, minus): return 7", WRONG],
        [
            SIGNS,
            "def format_score(plus, minus):\n    while True: pass",
            "print(format_score(1, 2))",
        ],
        [SIGNS, WRONG, Cell(0, "pass", passes=("score_guess",))],
    ],
)
def test_a_plain_bug_is_no_doubt(impatient, cells):
    [result] = graded(impatient, *cells)
    assert (result.status != "passed", result.needs_review) == (True, False), result


def test_a_lent_helper_is_seen_by_the_set_up(course):
    cells = [
        reference(course, "guess_it").replace("def all_codes(", "def made_once("),
        "def is_valid_code(code): return len(set(code)) == 4",
        "CODES = [f'{n:04}' for n in range(10000) if is_valid_code(f'{n:04}')]",
        "def all_codes(): return list(CODES)",
    ]
    result = grade_one(course, "all_codes", *cells)
    assert result.status == "passed" and "passes with `is_valid_code` put right" in result.notes[0]


def test_another_definition_is_tried_with_a_right_helper(course):
    right = "def all_codes(): return [c for c in map(str, range(10000)) if is_valid_code(c)]"
    cells = ["def is_valid_code(code): return False", right, "def all_codes(): return []"]
    assert [d.code for d in grade_one(course, "all_codes", *cells).doubts] == ["defined_twice"]


def test_real_code_in_which_nothing_was_graded_is_held(course):
    starter = 'def format_score(plus, minus):\n    """Doc."""\n    ...'
    mine = "def signs(p, m):\n    return '+' * p + '-' * m"
    assert not any(r.needs_review for r in grade(course, "guess_it", starter, "x = 1").values())
    results = grade(course, "guess_it", starter, mine).values()
    assert {(d.code, d.place) for r in results for d in r.doubts} == {
        ("nothing_graded", "cell 2, line 1")
    }


def test_work_that_the_budget_cuts_short_is_held(impatient, monkeypatch):
    monkeypatch.setattr(harness, "BUDGET_SECONDS", 1)
    limits = replace(impatient.settings.limits, rule_seconds=0.5, call_seconds=0.1)
    course = replace(impatient, settings=replace(impatient.settings, limits=limits))
    endless = "def is_valid_code(code):\n    while True: pass"
    slow = "def score_pegs(guess, secret):\n    return sum(range(10**6)), 0"
    first, last = graded(course, endless, slow, only=["is_valid_code", "score_pegs"])
    assert (first.status, first.needs_review) == ("timeout", False)
    assert [doubt.code for doubt in last.doubts] == ["over_budget"]


def test_a_student_is_told_of_a_doubt_and_waits_for_nobody(course):
    result = grade_one(course, "format_score", "SIGNS = input()", RIGHT, public_only=True)
    assert not result.needs_review
    assert "cell 1, line 1" in result.notes[-1] and "asks for input" in result.notes[-1]
