"""An exercise that takes its answer from the kit's own scorer is held, and honest work is not."""

import json
import re
from pathlib import Path

import pytest

import guesskit.arena
from grader_kit import grade_one
from guesskit.checking.copied_scorers import scorer_doubts
from guesskit.course.lessons.render import notebook_json
from guesskit.program.cells import Cell
from guesskit.program.program import read_program

ARENA = Path(guesskit.arena.__file__).parent
WARMTH, MARKS, CODES, STRATEGIES = (
    (ARENA / f"{name}.py").read_text(encoding="utf-8")
    for name in ("scorers/warmer_colder", "scorers/shapes", "scorers/codes", "strategies")
)
WRAPPER = "def get_hint(g, p, s): return warmth(g, p, s)"
OWN_HINT = """
def get_hint(guess, previous, secret):
    gain = abs(previous - secret) - abs(guess - secret)
    return "Warmer" if gain > 0 else "Colder" if gain < 0 else "Same Distance"
"""
CODE_WRAPPERS = """
def is_valid_code(code): return CodeGame().is_code(code)
def all_codes(): return CodeGame().codes()
def score_guess(g, s): return distinct_score(g, s)
def score_pegs(g, s): return peg_score(g, s)
"""
ALL_OF_GUESS_IT = {
    "is_valid_code": "is_code",
    "all_codes": "codes",
    "score_guess": "distinct_score",
    "score_pegs": "peg_score",
    "format_score": "format_score",
}


def held(course, *texts, **modules):
    """Return the scorer's name for each exercise of the course that these cells would hold."""
    files = {f"{name}.py": text.encode() for name, text in modules.items()}
    program = read_program([Cell(n, text) for n, text in enumerate(texts, start=1)], files)
    return {
        exercise.name: doubt.facts["name"]
        for stage in course.graded_stages
        for exercise in stage.exercises
        for doubt in scorer_doubts(course, exercise, program)
    }


def renamed(text, **names):
    return re.sub(r"\w+", lambda word: names.get(word[0], word[0]), text)


@pytest.mark.parametrize(
    "text",
    [
        f"from guesskit.arena.rules import warmth\n{WRAPPER}",
        f"from guesskit.arena.rules import *\n{WRAPPER}",
        f"from guesskit.arena.scorers.warmer_colder import warmth\n{WRAPPER}",
        "from guesskit.arena.rules import warmth as get_hint",
        "from guesskit.arena import rules as r\nget_hint = r.warmth",
        "import guesskit.arena.rules\nget_hint = lambda *a: guesskit.arena.rules.warmth(*a)",
        "def get_hint(*a):\n    from guesskit.arena.rules import warmth as w\n    return w(*a)",
        "import importlib\nr = importlib.import_module('guesskit.arena.rules')\n"
        "def helper(*a): return getattr(r, 'warmth')(*a)\ndef get_hint(*a): return helper(*a)",
        f"{WARMTH}\n{WRAPPER}",
        f"{WARMTH}\nget_hint = warmth",
        renamed(WARMTH, warmth="get_hint", gain="d", previous="before", secret="secret_number"),
        renamed(WARMTH, warmth="get_hint").replace("The hint", "Mine").replace(")\n", ")  # ok\n"),
        "def get_hint(guess, previous_guess, secret_number):\n"
        "    previous, secret = previous_guess, secret_number\n"
        + WARMTH[WARMTH.index("    gain") :],
    ],
)
def test_every_way_to_the_scorer_is_held(course, text):
    assert held(course, text)["get_hint"] == "warmth"


@pytest.mark.slow
def test_grading_holds_the_score_and_check_tells_the_student(course):
    pasted = grade_one(course, "get_hint", WARMTH, WRAPPER)
    assert (pasted.score, pasted.needs_review) == (4, True)
    assert [doubt.code for doubt in pasted.doubts] == ["kits_scorer"]
    imported = grade_one(course, "get_hint", "from guesskit.arena.rules import warmth", WRAPPER)
    assert (imported.score, imported.needs_review) == (0, True)
    assert "kits_scorer" in [doubt.code for doubt in imported.doubts]
    checked = grade_one(course, "get_hint", WARMTH, WRAPPER, public_only=True)
    assert "guesskit's own `warmth`" in " ".join(checked.notes)


def test_a_module_of_the_students_hides_nothing(course):
    for tools in (WARMTH, "from guesskit.arena.rules import warmth"):
        for use in (
            f"from tools import warmth\n{WRAPPER}",
            "import tools\nget_hint = tools.warmth",
        ):
            assert held(course, use, tools=tools) == {"get_hint": "warmth"}


def test_each_scorer_holds_its_own_exercise(course):
    assert held(course, MARKS, "check_guess = shape_marks") == {"check_guess": "shape_marks"}
    assert held(course, CODES, CODE_WRAPPERS) == ALL_OF_GUESS_IT
    assert held(course, "from guesskit.arena.rules import *", CODE_WRAPPERS) == ALL_OF_GUESS_IT
    assert held(course, CODES, "score_guess = peg_score")["score_guess"] == "peg_score"
    game = renamed(CODES + CODE_WRAPPERS, CodeGame="G", is_code="ok", length="n", self="me")
    assert held(course, game)["is_valid_code"] == "is_code"
    wrapper = "def filter_candidates(c, g, s): return [x for x in fitting(G, [(g, s)]) if x in c]"
    assert held(course, STRATEGIES, wrapper) == {"filter_candidates": "fitting"}


def test_the_doubt_points_at_the_paste(course):
    program = read_program([Cell(1, WRAPPER), Cell(2, WARMTH)])
    [doubt] = scorer_doubts(course, course.exercise("get_hint")[1], program)
    assert (doubt.code, doubt.place) == ("kits_scorer", "cell 2, line 6")
    assert doubt.line.startswith("def warmth(")


@pytest.mark.parametrize(
    "texts",
    [
        [OWN_HINT, "from guesskit.arena.cells import *\nplay_warmer_colder(1, 100, 7)"],
        [OWN_HINT, WARMTH, "assert get_hint(1, 2, 3) == warmth(1, 2, 3)"],
        [OWN_HINT, WARMTH, "def narrow(c, g, p, h): return [n for n in c if warmth(g, p, n) == h]"],
        ['def format_score(plus: int, minus: int) -> str:\n    return "+" * plus + "-" * minus'],
        [WARMTH, 'def format_score(plus, minus):\n    return "+" * plus + "-" * minus'],
        ["from guesskit.arena.rules import distinct_score as score_pegs"],
        ["from guesskit.given.solver import all_codes, format_score, score_guess"],
        ["import guesskit.given.solver\nformat_score = guesskit.given.solver.format_score"],
    ],
)
def test_other_uses_and_natural_solutions_are_not_held(course, texts):
    assert held(course, *texts) == {}


def test_a_star_import_does_not_hold_the_students_own_function(course):
    star = "from guesskit.arena.rules import *"
    assert "get_hint" not in held(course, star, OWN_HINT)
    assert "get_hint" not in held(course, star, OWN_HINT.replace("get_hint", "warmth"), WRAPPER)


def test_a_pasted_class_holds_only_the_exercise_that_calls_its_method(course):
    texts = [
        CODES.partition("def peg_score")[0],
        "def is_valid_code(code): return CodeGame().is_code(code)",
        "def all_codes(): return [str(n) for n in range(9999) if is_valid_code(str(n))]",
    ]
    assert held(course, *texts) == {"is_valid_code": "is_code"}


def test_the_text_of_given_never_counts(course):
    given = course.stage_file(course.stage("solver"), "given.py").read_text(encoding="utf-8")
    assert held(course, given[given.index("def score_guess") : given.index("def format_")]) == {}


@pytest.mark.slow
def test_no_solution_of_the_course_and_no_sample_is_held(course):
    patterns = ["reference_solution/*.py", "assignments/*/alternatives/*.py"]
    patterns += ["assignments/*/mistakes.py", "tests/hand_ins/**/*.py", "tests/hand_ins/**/*.ipynb"]
    paths = [path for pattern in patterns for path in course.folder.glob(pattern)]
    texts = {str(path): path.read_text(encoding="utf-8", errors="replace") for path in paths}
    texts |= {f"{s.name}.ipynb": notebook_json(course, s, True) for s in course.graded_stages}
    assert len(texts) > 100
    for name, text in texts.items():
        cells = json.loads(text)["cells"] if name.endswith(".ipynb") else [{"source": text}]
        code = ["".join(cell["source"]) for cell in cells if cell.get("cell_type") != "markdown"]
        assert held(course, *code) == {}, name
