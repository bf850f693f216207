"""A lent helper behaves as the reference's would in the student's own file."""

import ast
from textwrap import dedent

import pytest

from course_kit import grade_all, make_course
from guesskit.reports.plain_text import exercise_text

pytestmark = pytest.mark.slow

# For each case: the helper `h`, the function `f` that uses it, and a check of `f`.
EXACT = {
    "raises": (
        "def h(text): return int(text)",
        """def f():
            try: h("x")
            except ValueError as error: return str(error)""",
        "assert 'invalid literal' in f()",
    ),
    "raises_its_own": (
        """class Low(KeyError):
            def __init__(self, by): super().__init__("low"); self.by = by
        def h(n): raise Low(n)""",
        """def f():
            try: h(3)
            except Low as error: return error.by""",
        "assert f() == 3",
    ),
    "raises_a_librarys": (
        "import statistics\ndef h(xs): return statistics.mean(xs)",
        """def f():
            try: h([])
            except statistics.StatisticsError: return 0""",
        "assert f() == 0",
    ),
    "raises_through": (
        "def h(n): return 1 / n",
        "def f(n): return h(n)",
        "with pytest.raises(ZeroDivisionError): f(0)",
    ),
    "changes_arguments": (
        "def h(grid, seen): grid[0].append(9); grid.reverse(); seen.add(1)",
        """def f():
            grid, seen = [[1], [2]], set(); row = grid[0]
            h(grid, seen); h(grid, seen)
            return grid, row, seen""",
        "assert f() == ([[1, 9], [2, 9]], [1, 9], {1})",
    ),
    "long_lists_of_texts": (
        "def h(texts): texts.append(texts[0]); return texts[::-1]",
        """def f(first):
            texts = [first, *map(str, range(50))]
            return h(texts), texts""",
        "[f.agrees([(first,)]) for first in ('', 'a', 'a|b', 1)]",
    ),
    "returns_a_part": (
        "def h(rows): return max(rows, key=len)",
        """def f(rows):
            h(rows).pop(); h(rows).pop()
            return rows""",
        "assert f([[1], [1, 2, 3]]) == [[1], [1]]",
    ),
    "returns_a_new_list": (
        "def h(n): return [n]",
        "def f(): h(1).append(2); return h(1)",
        "assert f() == [1]",
    ),
    "any_number_or_text": (
        "def h(n, text): return n % 7, text.upper()",
        "def f(): return h(10**5000, '../a')",
        "assert f() == (10**5000 % 7, '../A')",
    ),
    "kinds": (
        "def h(*values): return [type(v).__name__ for v in values], values[0]",
        """def f():
            from collections import deque; from fractions import Fraction
            return h(deque([1]), Fraction(1, 3), range(2), {1}, (1,), bytearray(b"a"))""",
        "assert f()[0] == ['deque', 'Fraction', 'range', 'set', 'tuple', 'bytearray']",
    ),
    "arrays": (
        "import numpy as np\ndef h(a, rng): a *= 2; return rng.integers(10**9)",
        """def f():
            a, rng = np.ones(2), np.random.default_rng(1)
            return h(a, rng) != h(a, rng), a.tolist()""",
        "assert f() == (True, [4, 4])",
    ),
    "functions_and_generators": (
        "def h(items, key): yield from map(key, items)",
        """def f():
            import itertools
            found = h(itertools.count(), key=lambda n: n * n)
            return next(found), next(found), next(found), list(h([-1], abs))""",
        "assert f() == (0, 1, 4, [1])",
    ),
    "objects": (
        """class Box:
            def __init__(self): self.items = [1]; self.size = 2
            def __len__(self): return 5
        def h(box): box.size += len(box); return isinstance(box, Box)""",
        "def f(): box = Box(); return h(box), box.size",
        "assert f() == (True, 7)",
    ),
    "changes_an_objects_list": (
        """class Bag:
            def __init__(self): self.items = []
        def h(bag): bag.items.append(1)""",
        "def f(): bag = Bag(); h(bag); return bag.items",
        "assert f() == [1]",
    ),
    "draws": (
        "import random\ndef h(n): return random.randrange(n)",
        "def f(): return [random.random(), h(10**9), h(10**9), random.random()]",
        "f.agrees([(), ()])",
    ),
    "prints_and_asks": (
        "def h(prompt): print('Ready'); return int(input(prompt))",
        "def f(): print('One'); print(h('A? ') + h('B? '))",
        "assert f.play(['2', '3']).printed == ['One\\nReady\\nA? ', 'Ready\\nB? ', '5\\n']\n"
        "    assert not f.play(['2']).is_over",
    ),
    "files": (
        "def h(name): text = open(name).read(); open('out.txt', 'w').write(text * 2)",
        """def f():
            for text in "ab":
                with open("in.txt", "w") as file: file.write(text)
                h("in.txt")
            return open("out.txt").read()""",
        "assert f() == 'bb'",
    ),
}
INEXACT = {
    "shared_variable": (
        "log = []\ndef h(n): log.append(n)",
        "def f(): h(1); return log",
        "assert f() == [1]",
    ),
    "returns_an_object": (
        "class Pair:\n    x = 1\ndef h(): return Pair()",
        "def f(): return h().x",
        "assert f() == 1",
    ),
}
CASES = EXACT | INEXACT
SECRET = """def h_secret(call=len):
    marker = "the-marker"
    return call("h_secret.__code__.co_consts")
"""


def named(text, case):
    lines = (line.removeprefix(" " * 8) for line in text.split("\n"))
    return "\n".join(lines).replace("h(", f"h_{case}(").replace("def f(", f"def f_{case}(") + "\n"


def last_of(code):
    """The program, with only the last definition of each function."""
    body = ast.parse(code).body
    last = {node.name: node for node in body if isinstance(node, ast.FunctionDef)}
    return "\n".join(ast.unparse(n) for n in body if last.get(getattr(n, "name", ""), n) is n)


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    exercises, reference, checks, wrong = {}, "", "", ""
    for case, (helper, function, check) in CASES.items():
        exercises |= {f"h_{case}": 1, f"f_{case}": {"points": 4, "uses": [f"h_{case}"]}}
        reference += named(helper, case) + named(function, case)
        wrong += f"def h_{case}(*arguments, **named): return 'wrong'\n"
        checks += f'@exercise("f_{case}")\ndef test_f_{case}(student):\n    "Right."\n'
        checks += f"    f = student.f_{case}\n    {check}\n"
    exercises |= {"h_secret": 1, "f_secret": {"points": 4, "uses": ["h_secret"]}}
    reference += f"{SECRET}\ndef f_secret(): return h_secret()\n"
    checks += '@exercise("f_secret")\ndef test_f(student):\n    "Right."\n'
    checks += "    student.f_secret.agrees([()])\n"
    for name in (name for name in exercises if name.startswith("h_")):
        checks += f'@exercise("{name}")\ndef test_{name}(source):\n    "Its own."\n'
        checks += f'    assert "wrong" not in __import__("ast").unparse(source("{name}").tree)\n'
    course = make_course(tmp_path_factory.mktemp("lent"), exercises, reference, checks)
    prying = dedent("""
        def h_secret(call=len): return 'wrong'
        def f_secret(): return h_secret(eval), h_secret.__code__.co_consts
    """)
    own_bug = "def f_raises(): return h_raises('1') * 'a'\n"
    return grade_all(
        course,
        {
            "helpers": last_of(reference + wrong + prying),
            "both": last_of(reference + wrong + own_bug),
        },
    )


@pytest.mark.parametrize("case", EXACT)
def test_a_right_function_keeps_its_points_with_a_wrong_helper(graded, case):
    helper, function = (graded["helpers"][f"{part}_{case}"] for part in "hf")
    assert (helper.score, function.score, function.needs_review) == (0, 4, False), function


@pytest.mark.parametrize("case", INEXACT)
def test_where_a_helper_cannot_be_lent_exactly_the_score_is_held(graded, case):
    result = graded["helpers"][f"f_{case}"]
    assert [doubt.code for doubt in result.doubts] == ["unlent_helper"]


def test_a_bug_of_its_own_is_still_final(graded):
    result = graded["both"]["f_raises"]
    assert (result.score, result.needs_review) == (0, False)


def test_student_code_cannot_read_the_helpers_source(graded):
    result = graded["helpers"]["f_secret"]
    assert result.score == 0
    assert "the-marker" not in exercise_text(result) + repr(result)
