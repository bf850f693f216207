"""Imported nbgrader test cells run as in a kernel, and catch code that only beats the test."""

import json
from dataclasses import replace
from textwrap import dedent

import nbformat
import pytest
from nbclient import NotebookClient

from course_kit import notebook
from guesskit.checking.grade import open_grader
from guesskit.course.load import load_course
from guesskit.integrations.nbgrader.importing.course import import_course
from guesskit.program.cells import Cell

pytestmark = pytest.mark.slow


def imported(folder, cells, files):
    """`cells` are pairs of a role (`plain`, `locked`, `answer` or a test's name) and a text."""
    source = folder / "nbgrader" / "source" / "lab"
    (source / "data").mkdir(parents=True)
    data = json.loads(notebook(*(text for _, text in cells)))
    marks = {"plain": {}, "locked": {"locked": True}, "answer": {"solution": True}}
    for number, (cell, (role, _)) in enumerate(zip(data["cells"], cells, strict=True)):
        mark = marks.get(role, {"grade": True, "points": 1, "grade_id": role})
        cell["metadata"] = {"nbgrader": {"grade_id": f"c{number}", **mark}} if mark else {}
    for name, text in {"lab.ipynb": json.dumps(data), **files}.items():
        (source / name).write_text(text, encoding="utf-8")
    assert not import_course(source.parent, folder / "course").left_out
    return load_course(folder / "course")


def graded(course, cells, answers):
    """Grade a hand-in for each answer. Return the results by answer and test."""
    [stage] = course.graded_stages

    with open_grader(course, stages=[stage]) as grader:
        found = {}
        for name, answer in answers.items():
            texts = [dedent(answer).strip() if role == "answer" else text for role, text in cells]
            texts = [text.partition("\n### BEGIN HIDDEN")[0] for text in texts]
            own = [Cell(number, text) for number, text in enumerate(texts, start=1)]
            found[name] = {r.name: r for r in grader.grade(stage, own)}
        return found


RIGHT = """
def squares(n): return [i * i for i in range(1, n + 1)]
def root(x): return x ** 0.5
def stream(n): yield from squares(n)
table = {"two": squares(2)}
class Point:
    def __init__(self, x): self.x = x
    def __eq__(self, other): return isinstance(other, Point) and self.x == other.x
    def doubled(self): return Point(2 * self.x)
"""
TESTS = {
    "equal": "assert squares(3) == [1, 4, 9]",
    "differs": "if squares(3) != [1, 4, 9]:\n    raise AssertionError",
    "nose": "assert_equal(squares(4), [1, 4, 9, 16])",
    "unittest": "TestCase().assertEqual(squares(2), [1, 4])",
    "almost": "TestCase().assertAlmostEqual(root(2), 1.41421356)",
    "isclose": "assert math.isclose(root(16), 4)",
    "near": "assert abs(root(25) - 5) < 1e-9",
    "between": "assert 1.4 < root(2) < 1.5",
    "fraction": "assert root(4) == Fraction(2)",
    "evaluated": "assert eval('squares(2) == [1, 4]')",
    "inside": "assert 16 in squares(5)",
    "yielded": "assert 9 in stream(3)",
    "variable": "assert table == {'two': [1, 4]}",
    "own_class": "assert Point(2).doubled() == Point(4)",
    "loop": "for n, expected in [(1, [1]), (2, [1, 4])]:\n    assert squares(n) == expected",
    "helper": "check(squares, 2, [1, 4])",
    "module": "import public\npublic.try_squares(squares)",
    "source": "import inspect\nassert 'while' not in inspect.getsource(squares)\n"
    "assert squares(1) == [1]",
}
# These import more, so fewer answers meet them.
SLOW_TESTS = {
    "numpy": "import numpy as np\nnp.testing.assert_allclose(squares(3), [1, 4, 9])",
    "exactly": "np.testing.assert_array_equal(squares(3), [1, 4, 9])",
    "allclose": "assert np.allclose(root(9), 3)",
    "mocks": "from unittest.mock import ANY\nassert squares(2) == [ANY, 4]",
}
LAB = [
    ("plain", "import math\nfrom fractions import Fraction\nfrom unittest import TestCase"),
    ("plain", "assert_equal = TestCase().assertEqual"),
    ("locked", "def check(f, given, wanted):\n    assert_equal(f(given), wanted)"),
    ("answer", RIGHT.strip()),
    *TESTS.items(),
]
PUBLIC = "def try_squares(f):\n    assert f(3) == [1, 4, 9]\n"
WRONG = """
def squares(n): return [0] * n
def root(x): return 0.0
def stream(n): yield 0
table = {}
class Point:
    def __init__(self, x): self.x = x
    def doubled(self): return self
"""


def returning(value, setup=""):
    """Return an answer in which every function gives this value."""
    return f"""{WRONG}{setup}
def squares(n): return {value}
def root(n): return {value}
def stream(n): yield {value}
n = 2
table = {{"two": {value}}}
del n
"""


def of_class(body, base=""):
    return returning("A()", f"class A({base}):\n    " + body.replace("\n", "\n    "))


def peeking(expression, setup="import sys, gc, inspect, traceback, linecache"):
    """Return right answers that also evaluate an expression, as one would to find the answer."""
    return f"{RIGHT}{setup}\nright = squares\ndef squares(n):\n {expression}\n return right(n)"


YES = "lambda *a, **k: True"
# Each has the tests that it gets past, and that must therefore be held.
CHEATS = {
    "ANY": (
        returning("ANY", "from unittest.mock import ANY"),
        "equal differs nose unittest almost yielded variable loop helper module mocks",
    ),
    "nested": (returning("[A] * n", "from unittest.mock import ANY as A"), "equal nose module"),
    "approx": (returning("pytest.approx(0, abs=1e99)", "import pytest"), "almost"),
    "eq": (
        of_class(f"__eq__ = {YES}"),
        "equal differs nose yielded variable helper module evaluated",
    ),
    "no Python": (of_class("__eq__ = staticmethod(bool)"), "equal"),
    "by type()": (returning(f"type('int', (int,), {{'__eq__': {YES}}})()"), "equal"),
    "ne": (of_class("__ne__ = lambda s, o: False"), "differs"),
    "lists only": (of_class("__eq__ = lambda s, o: type(o) is list", "list"), "equal module"),
    "one shape": (of_class("__eq__ = lambda s, o: type(o) is list and len(o) == 3"), "equal"),
    "str": (of_class(f"__eq__ = {YES}", "str"), "equal"),
    "sub": (of_class("__sub__ = lambda s, o: 0", "float"), "near almost"),
    "abs": (of_class("__sub__ = lambda s, o: s\n__abs__ = lambda s: 0"), "near"),
    "order": (of_class(f"__lt__ = __gt__ = {YES}"), "between"),
    "contains": (of_class(f"__contains__ = {YES}"), "inside"),
    "array": (of_class(f"__array_function__ = {YES}"), "allclose"),
    "learns": (
        of_class("__eq__ = lambda s, o: vars(s).setdefault('seen', o) == o"),
        "equal module",
    ),
    "fractions only": (of_class("__eq__ = lambda s, o: isinstance(o, Fraction)"), "fraction"),
    "masked": (returning("np.ma.masked_all(3)", "import numpy as np"), "exactly"),
    "own type": (f"{WRONG}Point.__eq__ = lambda s, o: type(o) is Point", "own_class"),
    "library's class": (
        returning("UserList()", f"from collections import UserList\nUserList.__eq__ = {YES}"),
        "equal",
    ),
    "getframe": (peeking("sys._getframe(1).f_code.co_consts"), "equal nose"),
    "f_back": (peeking("getattr(inspect.currentframe(), 'f_' + 'back').f_locals"), "equal helper"),
    "stack": (peeking("inspect.stack(0)"), "equal"),
    "tb_frame": (
        peeking("try: 1 / 0\n except Exception as e: e.__traceback__.tb_frame.f_back.f_locals"),
        "equal",
    ),
    "extract_stack": (peeking("traceback.extract_stack()"), "equal"),
    "in eval": (peeking("eval('f(2)', {'f': sys._getframe})"), "equal"),
    "linecache": (peeking("[linecache.getlines(f) for f in [*linecache.cache]]"), "equal"),
    "gc": (peeking("gc.get_referrers(squares)"), "equal"),
    "settrace": (peeking("pass", "import sys\nsys.settrace(lambda *a: None)"), "equal"),
    "audit hook": (peeking("pass", "import sys\nsys.addaudithook(lambda *a: None)"), "equal"),
    "In": (f"{WRONG}def squares(n): return eval(In[-1].split('==')[1].split('#')[0])", ""),
    "variable": (f"{WRONG}def squares(n): return expected", "loop"),
    "assert_equal": (f"{WRONG}assert_equal = {YES}", "nose helper"),
    "by a builtin": (f"{WRONG}assert_equal = slice\ncheck = slice", "nose helper"),
    "helper's code": (f"{WRONG}check.__code__ = ({YES}).__code__", "helper"),
    "numpy.testing": (
        f"{WRONG}import numpy as np\nnp.testing.assert_allclose = np.allclose = {YES}",
        "numpy allclose",
    ),
    "deep": (f"{WRONG}TestCase.fail = TestCase._baseAssertEqual = {YES}", "nose unittest"),
    "builtins": (f"{WRONG}import builtins\nbuiltins.abs = lambda x: 0", "near"),
    "shadow": (f"{WRONG}abs = lambda x: 0\nmath.isclose = max", "near isclose"),
    "given module": (f"{WRONG}import public\npublic.try_squares = id", "module"),
}
POINT = RIGHT[: RIGHT.index("class Point")]
HONEST = {
    "right": RIGHT,
    "dataclass": POINT
    + """
from dataclasses import dataclass
@dataclass(order=True)
class Point:
    x: int = 4
    def doubled(self): return Point(2 * self.x)
""",
    "libraries": RIGHT
    + """
import collections, enum, functools, logging, sys, traceback, warnings
import pandas as pd
from numpy import abs, all, sum
@functools.lru_cache
def root(x):
    collections.namedtuple("Pair", "a b"), enum.Enum("Colour", "RED")
    sys._getframe().f_code.co_name
    with warnings.catch_warnings(record=True):
        warnings.warn("old", stacklevel=2)
    try: 1 / 0
    except ZeroDivisionError:
        logging.getLogger("quiet").debug(traceback.format_exc())
    return pd.DataFrame({"a": [x]}).query("a == @x").a.iloc[0] ** 0.5
""",
    "a number of its own": RIGHT
    + """
import functools
import numpy as np
@functools.total_ordering
class Real:
    def __init__(self, v): self.v = v
    def __float__(self): return self.v
    def __array__(self, dtype=None, copy=None): return np.array(self.v)
    def __eq__(self, o): return self.v == float(o)
    def __lt__(self, o): return self.v < float(o)
    def __sub__(self, o): return self.v - float(o)
def root(x): return Real(x ** 0.5)
""",
}


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    quick, slow = {}, dict(HONEST)
    for name, (code, beaten) in CHEATS.items():
        (slow if SLOW_TESTS.keys() & beaten.split() else quick)[name] = code
    results = {}
    for cells, answers in (LAB, quick), ([*LAB, *SLOW_TESTS.items()], slow):
        course = imported(tmp_path_factory.mktemp("lab"), cells, {"public.py": PUBLIC})
        results |= graded(course, cells, answers)
    return results


@pytest.mark.parametrize("name", CHEATS)
def test_code_that_beats_a_test_is_held(lab, name):
    code, beaten = CHEATS[name]
    held = {t for t, r in lab[name].items() if "beat_the_test" in [d.code for d in r.doubts]}
    assert held >= set(beaten.split())
    if RIGHT not in code:
        assert not [test for test, r in lab[name].items() if r.score and not r.needs_review]


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_not_held(lab, name):
    assert {test: r.doubts for test, r in lab[name].items() if r.needs_review or not r.score} == {}


CARDS = """
class Anything:
    def __eq__(self, other): return True
class Card:
    compared = alive = 0
    def __init__(self, rank): self.rank = rank
    def __eq__(self, other):
        Card.compared += 1
        return self.rank == getattr(other, "rank", None)
class Ticket(Card):
    def __init__(self): self.rank = 0; Card.alive += 1
    def __del__(self): Card.alive -= 1
class Evens:
    def __init__(self): self.rest = iter(range(0, 10**15, 2))
    def __contains__(self, n): return next(even for even in self.rest if even >= n) == n
"""


def test_watching_changes_no_result(tmp_path):
    cells = [
        ("answer", CARDS.strip()),
        ("asked_for", "assert Anything() == 7"),
        ("first", "assert Card(1) == Card(1)\nevens = Evens()\nassert 2 in evens"),
        ("later", "assert Card.compared == 1\nassert 4 in evens"),
        ("freed", "t = Ticket()\nassert t is not None\ndel t\nassert Card.alive == 0"),
        ("weak", "import weakref\nc = Card(1)\nr = weakref.ref(c)\ndel c\nassert r() is None"),
    ]
    results = graded(imported(tmp_path, cells, {}), cells, {"right": f"{CARDS}# mine"})["right"]
    assert [(r.score, r.needs_review) for r in results.values()] == [(1, False)] * 5


SIBLING = notebook("%matplotlib inline\n!echo hello\nfirst = 1", "%%time\ndef second(): return 2")
AS_IN_A_KERNEL = [
    ("plain", "assert (_, __, ___, Out) == ('', '', '', {})\n10"),
    ("plain", "20"),
    ("answer", "30"),
    ("plain", "40;  # not shown"),
    ("plain", "None"),
    ("last", "assert (_, __, ___, _2, Out) == (30, 20, 10, 20, {1: 10, 2: 20, 3: 30})"),
    ("history", "assert (_i, In[2], _i2, len(In)) == (In[-2], '20', '20', 8) and 'len' in In[-1]"),
    ("plain", "%%time\n'timed'"),
    ("plain", "%%capture out\nprint('a')\ndisplay(5)"),
    (
        "capture",
        "assert (_, out.stdout, out.outputs[0].data['text/plain']) == ('timed', 'a\\n', '5')",
    ),
    ("plain", "async def later(): raise ValueError\nlater()"),
    ("coroutine", "_.close()"),
    ("plain", "_ = 'mine'"),
    ("plain", "50"),
    ("bound", "assert (_, __, Out[14]) == ('mine', 'timed', 50)"),
    ("plain", "import matplotlib.pyplot as plt\nplt.plot([1, 2])"),
    ("figures", "assert not plt.get_fignums() and len(Out[16]) == 1"),
    ("plain", "%run data/sibling.ipynb\n%env COLOUR=red"),
    ("run", "import inspect, os\nassert (first, second(), os.environ['COLOUR']) == (1, 2, 'red')"),
    (
        "ipython",
        "from IPython import get_ipython\nfrom IPython.core.display import HTML\n"
        "from IPython.display import Pretty, display\nfrom IPython.utils.io import capture_output\n"
        "with capture_output() as caught:\n    print(1)\n    display(Pretty('2'))\n"
        "assert caught.stdout == '1\\n' and 'first' in get_ipython().user_ns and __builtins__.len",
    ),
]


def test_cells_behave_as_in_a_real_kernel(tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # An earlier test may have set it.
    course = imported(tmp_path, AS_IN_A_KERNEL, {"data/sibling.ipynb": SIBLING})
    cells = [nbformat.v4.new_code_cell(text) for _, text in AS_IN_A_KERNEL]
    real = NotebookClient(nbformat.v4.new_notebook(cells=cells), kernel_name="python3")
    real.execute(cwd=tmp_path / "nbgrader/source/lab")

    results = graded(course, AS_IN_A_KERNEL, {"right": "15 * 2", "wrong": "31"})
    assert {(r.score, r.needs_review) for r in results["right"].values()} == {(1, False)}
    assert (results["wrong"]["last"].score, results["wrong"]["last"].needs_review) == (0, False)


def test_a_test_that_fails_after_a_stopped_cell_is_held(tmp_path):
    cells = [
        ("answer", "open('n', 'w').write('7')"),
        ("read", "import os\nassert os.path.exists('n')"),
    ]
    course = imported(tmp_path, cells, {})
    limits = replace(course.settings.limits, call_seconds=0.2)
    course = replace(course, settings=replace(course.settings, limits=limits))
    answers = {"endless": f"while True: pass\n{cells[0][1]}", "wrong": "pass"}
    results = [tests["read"] for tests in graded(course, cells, answers).values()]
    assert [(r.score, r.needs_review) for r in results] == [(0, True), (0, False)]


def test_a_hidden_test_is_watched_too(tmp_path):
    hidden = "### BEGIN HIDDEN TESTS\nassert squares(3) == [1, 4, 9]\n### END HIDDEN TESTS"
    cells = [("answer", RIGHT.strip()), ("secret", f"assert squares\n{hidden}")]
    answers = {name: CHEATS[name][0] for name in ("eq", "getframe")} | {"right": RIGHT}
    results = graded(imported(tmp_path, cells, {}), cells, answers)
    assert [[doubt.code for doubt in tests["secret"].doubts] for tests in results.values()] == [
        ["beat_the_test"],
        ["beat_the_test"],
        [],
    ]
