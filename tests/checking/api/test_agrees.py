"""Values cross as what they are, batched or not, and each agrees with itself and no other."""

import pytest

from course_kit import check_in_memory, grade_all, make_course, release
from guesskit._util.errors import GuesskitError
from guesskit.reports.plain_text import exercise_text

pytestmark = pytest.mark.slow

HEAD = """
import collections, dataclasses, datetime, decimal, enum, fractions, random, re
import numpy as np, pandas as pd
class Node:
    def __init__(self, value, next=None): self.value, self.next = value, next
    def __eq__(self, other): return True
    def __hash__(self): return 1
def chain(n, last):
    head = Node(last)
    for value in range(n): head = Node(value, head)
    return head
def ring(value):
    node = Node(value); node.next = node
    return node
class Shy:
    def __init__(self, n): self._n = n
    size = property(lambda self: self._n)
class Bag:
    def __init__(self, *items): self._items = items
    def __iter__(self): return iter(self._items)
Colour = enum.Enum("Colour", "RED BLUE")
"""
# Each is an answer that depends on `n`, which is 1 in the reference.
VALUES = [
    "pd.cut(pd.Series([3, 5, 6]), [0, 3 + n, 9]).value_counts().sort_index()",
    "pd.cut([3, 5], [0, 3 + n, 9])",
    "pd.qcut(pd.Series([1, 2, 3, 4 * n]), 2)",
    "pd.Series([1, 2], pd.period_range('2020-01', periods=2, freq='M') + n)",
    "pd.Series(pd.date_range('2020-01-01', periods=2, tz='Europe/Paris') + pd.Timedelta(n))",
    "pd.DataFrame({'a': [n, None], 'b': pd.array([None, 1], 'Int64')}).set_index(['a', 'b'])",
    "[pd.NA, pd.NaT, pd.Interval(0, n)]",
    "np.ma.array([1, 2], mask=[0, n == 1])",
    "[np.float32(n / 3), np.datetime64('2020-01-01'), np.array(n), complex(n, 0.1)]",
    "np.random.default_rng(n)",
    "np.random.default_rng().normal(n, size=2)",
    "[random.gauss(n, 1), np.random.rand(), random.Random().random()]",
    "{float('nan'), n}",
    "{float('nan'): n}",
    "[decimal.Decimal('NaN'), fractions.Fraction(1, 10**12 + n)]",
    "10**5000 + n",
    "list({'a', 'b', 'c', 'd', 'e', str(n)})",
    "collections.defaultdict(list, a=[n])",
    "{n: 1}.items()",
    "range(n)",
    "(x * n for x in range(3))",
    "[map(abs, [n])]",
    "__import__('itertools').count(n)",
    "chain(600, n)",
    "ring(n)",
    "{Shy(0), Shy(n)}",
    "{Colour(n): Node(1)}",
    "Shy(n)",
    "Bag(n)",
    "re.compile('a' * n)",
    "ValueError(n)",
    "[int, float][n - 1]",
]


def functions(n):
    return HEAD + "".join(f"def f{i}(n={n}): return {text}\n" for i, text in enumerate(VALUES))


def rule(name, body, number=""):
    return f'@exercise("{name}")\ndef test_{name}{number}(student):\n    "{body}"\n    {body}\n'


@pytest.fixture(scope="module")
def values(tmp_path_factory):
    names = [f"f{i}" for i in range(len(VALUES))]
    checks = "".join(rule(name, f"student.{name}.agrees([()])") for name in names)
    course = make_course(
        tmp_path_factory.mktemp("values"), dict.fromkeys(names, 1), functions(1), checks
    )
    return grade_all(course, {1: functions(1), 2: functions(2)})


@pytest.mark.parametrize("number", range(len(VALUES)), ids=VALUES)
def test_a_value_agrees_with_itself_and_with_no_other(values, number):
    results = [values[n][f"f{number}"] for n in (1, 2)]
    assert [(r.score, r.needs_review) for r in results] == [(1, False), (0, False)]


SEQUENCES = {
    "list": "[1, 2]",
    "tuple": "(1, 2)",
    "ndarray": "__import__('numpy').array([1, 2])",
    "IteratorHandle": "iter([1, 2])",
    "range": "range(1, 3)",
    "deque": "__import__('collections').deque([1, 2])",
    "dict_keys": "{1: 0, 2: 0}.keys()",
    "set": "{1, 2}",
    "frozenset": "frozenset({1, 2})",
}
RULES = [
    "student.f.agrees([()])",
    "student.f.agrees([()], any_sequence=True)",
    "student.f.agrees([()], on=any_order)",
    "assert np.all(student.f() == [1, 2])",
    "assert type(student.f()) is type(student.f.answers([()])[0])",
]


def test_only_the_author_lets_another_sequence_stand_for_a_list(tmp_path, monkeypatch):
    checks = "import numpy as np\n" + "".join(rule("f", text, n) for n, text in enumerate(RULES))
    course = make_course(tmp_path / "course", {"f": 5}, "def f():\n    return [1, 2]", checks)
    hand_ins = {kind: f"def f(): return {text}" for kind, text in SEQUENCES.items()}
    graded = {kind: results["f"] for kind, results in grade_all(course, hand_ins).items()}
    passed = {kind: [r.status == "passed" for r in graded[kind].rules] for kind in graded}
    for kind in SEQUENCES:
        expected = [kind == "list", "set" not in kind, True, kind in ("list", "ndarray"), True]
        assert passed[kind] == expected, kind
    assert "but in a tuple, where a list is needed" in exercise_text(graded["tuple"])
    assert "but in a generator, where a list" in exercise_text(graded["IteratorHandle"])
    pack = release(course, tmp_path / "student")
    monkeypatch.chdir(tmp_path / "student")
    for kind in ("tuple", "IteratorHandle"):
        assert check_in_memory(pack, hand_ins[kind])["f"].score == graded[kind].score


def test_a_batch_does_what_single_calls_do(tmp_path):
    reference = """
        import random
        import numpy as np
        calls = []
        def f(x, rng=None):
            calls.append(x)
            drawn = rng.random() if rng else random.random() + np.random.rand()
            return [len(calls), drawn, np.zeros((x, 2 // x)).shape, bytearray(x)]
    """
    checks = """
        import numpy as np
        CASES = [(1,), (2,), (1,)]
        @exercise("f")
        def test_batch(student, reference):
            "The same."
            assert student.f.answers(CASES) == [reference.f(*case) for case in CASES]
            student.f.agrees(CASES)
            assert student.f(1) == reference.f.answers([(1,)])[0]
        @exercise("f")
        def test_generator(student):
            "A NumPy generator."
            rng, twin = np.random.default_rng(5), np.random.default_rng(5)
            student.f.agrees([(1, rng), call(2, rng=rng)])
            assert [student.f(1, rng)[1] for _ in "ab"] == [twin.random(), twin.random()]
    """
    course = make_course(tmp_path, {"f": 2}, reference, checks)
    greedy = reference.replace(
        "            return", "            random.random()\n            return"
    )
    graded = grade_all(course, {"same": reference, "draws once more": greedy, "again": reference})
    assert [results["f"].score for results in graded.values()] == [2, 2, 2]


def test_private_attributes_that_differ_are_left_to_a_person(tmp_path):
    reference = "class Box:\n    def __init__(self): self._n = 1\ndef f():\n    return Box()"
    course = make_course(tmp_path, {"f": 1}, reference, rule("f", "student.f.agrees([()])"))
    graded = grade_all(course, {"same": reference, "other": reference.replace("_n", "_m")})
    assert graded["same"]["f"].status == "passed"
    assert [doubt.code for doubt in graded["other"]["f"].doubts] == ["unlike_objects"]


def test_a_function_as_an_answer_is_refused_and_passes_nobody(tmp_path):
    reference = "def f():\n    return lambda x: x"
    course = make_course(tmp_path, {"f": 1}, reference, rule("f", "student.f.agrees([()])"))
    with pytest.raises(GuesskitError, match="Say what to compare with `on=`"):
        grade_all(course, {})
