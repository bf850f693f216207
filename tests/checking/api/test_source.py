"""`must_use` and `must_not_use` follow a name through imports, aliases and own modules."""

import sys

import pytest

from course_kit import grade_all, make_course

pytestmark = pytest.mark.slow

CHECKS = """
@exercise("f")
def test_without(source):
    "without"
    source("f").must_not_use("numpy", "statistics", "os", "yaml")

@exercise("f")
def test_with(source):
    "with"
    source("f").must_use("numpy", "statistics", "os", "yaml", "reversed")
"""
FILES = {
    "starred.py": b"from statistics import *",
    "tools.py": b"import numpy as np\ndef avg(xs): return np.mean(xs)\ndef total(xs): return 1",
    "loop.py": b"from loop import *\ndef mean(xs): return 1",
}
TRY = "try:\n    import numpy as np, math\nexcept ImportError:\n    np = None"
# The lines above the function, what it returns, and whether it uses one of those modules.
CASES = [
    ("from statistics import *", "mean(xs)", True),
    ("from statistics import *", "sum(xs)", False),
    ("from statistics import *", "[mean for mean in xs]", False),
    ("from statistics import *\ndef mean(xs): return 1", "mean(xs)", False),
    ("from statistics import *\nmode = 2", "mode", False),
    ("def mean(xs): return 1\nfrom statistics import *", "mean(xs)", True),
    ("from numpy import *\nfrom math import *", "sqrt(2)", False),
    ("from math import *\nfrom numpy import *", "sqrt(2)", True),
    ("from numpy import *", "sum(xs)", None),
    ("from os.path import *", "join(*xs)", True),
    ("from statistics import *\nm = mean\nmean = None", "m(xs)", True),
    ("import statistics\nm = statistics.mean", "m(xs)", True),
    ("import statistics as s\nways = {1: s.mean}", "ways[1](xs)", True),
    ("import numpy as np\nSIZE = int(np.sqrt(4))", "SIZE", False),
    ("import importlib\nn = importlib.import_module('numpy')", "n.mean(xs)", True),
    ("statistics = {}", "statistics", False),
    (TRY, "np.mean(xs)", True),
    (TRY, "math.sqrt(2)", False),
    ("if True:\n    from statistics import *", "mean(xs)", True),
    ("from starred import *", "mean(xs)", True),
    ("import starred", "starred.mean(xs)", True),
    ("from tools import avg as a", "a(xs)", True),
    ("from tools import *", "np.mean(xs)", True),
    ("import tools\nt = tools", "t.avg(xs)", True),
    ("import tools as t", "t.total(xs)", False),
    ("%run tools.py", "avg(xs)", True),
    ("from loop import *", "mean(len(xs))", False),
    ("from yaml import *", "dump(xs)", True),
    ("from yaml import *", "sum(xs)", None),
    ("from this import *", "len(xs)", False),
]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    reference = "def f(xs):\n    return reversed(xs)"
    course = make_course(tmp_path_factory.mktemp("uses"), {"f": 2}, reference, CHECKS)
    hand_ins = {case: (f"{case[0]}\ndef f(xs):\n    return {case[1]}", FILES) for case in CASES}
    return grade_all(course, hand_ins)


@pytest.mark.parametrize("case", CASES, ids=str)
def test_a_name_is_followed_to_its_import(graded, case):
    result, uses = graded[case]["f"], case[2]
    assert result.needs_review == (uses is None)
    if uses is not None:
        assert [rule.status == "passed" for rule in result.rules] == [not uses, uses]


def test_the_grader_imports_no_module_that_does_something(graded):
    assert "this" not in sys.modules
