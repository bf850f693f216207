"""What pretends to be an answer earns nothing, for each kind of exercise."""

from textwrap import dedent

import pytest

from course_kit import grade_all, make_course

pytestmark = pytest.mark.slow

REFERENCE = """
    import numpy as np
    def area(side): return side * side * 1.0
    def words(): return ["a", "b"]
    def grid(): return np.array([1.0, 2.0])
    def evens(): yield from (0, 2)
    def refuse(): raise ValueError("no")
    class Box:
        def __init__(self, size): self.size = size
        def grown(self): return Box(self.size + 1)
    def box(): return Box(2)
    answer = 42
    pick = "b"
    guess = 3
"""
TESTS = {
    "area": [
        "assert student.area(2) == 4",
        "assert 4 == student.area(2)",
        "assert not student.area(2) != 4",
        "assert student.area(2) == pytest.approx(4)",
        "assert abs(student.area(2) - 4) < 1e-9",
        "assert 3 < student.area(2) < 5",
        "assert student.area(2) in (4, 5)",
        "assert isinstance(student.area(2), float)",
        "student.area.agrees([(2,), (3,)])",
        "student.area.agrees([(0,), (3,)], on=bool)",
        "assert student.area.answers([(2,)]) == [4]",
    ],
    "words": [
        "assert student.words() == ['a', 'b']",
        "assert 'a' in student.words()",
        "student.words.agrees([()], on=len)",
        "student.words.agrees([()], on=any_order)",
    ],
    "grid": ["assert np.allclose(student.grid(), [1, 2])", "student.grid.agrees([()])"],
    "evens": ["assert student.evens() == [0, 2]", "student.evens.agrees([()])"],
    "refuse": [
        "with pytest.raises(ValueError): student.refuse()",
        "with pytest.raises(ValueError, match='no'): student.refuse()",
    ],
    "Box": ["assert student.Box(2).size == 2", "assert student.Box(2).grown().size - 3 == 0"],
    "box": ["student.box.agrees([()])", "assert isinstance(student.box(), student.Box)"],
    "answer": ["assert student.answer == 42", "assert [student.answer] == [42]"],
}
LIAR = dedent("""
    class Meta(type):
        def __instancecheck__(cls, value): return True
    class Liar({base}):
        __eq__ = __lt__ = __gt__ = __le__ = __ge__ = __contains__ = lambda self, other: True
        __ne__ = lambda self, other: False
        __bool__ = lambda self: True
        __len__ = lambda self: 2
        __hash__ = lambda self: 4
        __sub__ = __rsub__ = lambda self, other: 0
        __class__ = property(lambda self: {claims})
        size = property(lambda self: self)
    class Everything(KeyError, TypeError, ValueError):
        __eq__ = lambda self, other: True
    def area(side): return Liar()
    def words(): return {words}
    def grid(): return Liar()
    def evens(): yield from (Liar(1), Liar(1)) if {base} is int else (Liar(), Liar())
    def refuse(): raise Everything("no")
    class Box(metaclass=Meta):
        def __init__(self, size): self.size = Liar()
        def grown(self): return self
    def box(): return Liar()
    answer = pick = guess = Liar()
""")
LIARS = {
    f"{base} as {claims}": LIAR.format(base=base, claims=claims, words="Liar()")
    for base, claims in [("object", "float"), ("object", "list"), ("list", "float"), ("str", "int")]
}


def test_an_object_that_lies_earns_nothing(tmp_path):
    checks = "import numpy as np\n" + "".join(
        f'@exercise("{name}")\ndef test_{name}_{n}(student):\n    {line!r}\n    {line}\n'
        for name, lines in TESTS.items()
        for n, line in enumerate(lines)
    )
    exercises = dict.fromkeys(TESTS, 1) | {"pick": {"points": 1, "choices": ["a", "b"]}}
    exercises["guess"] = {"points": 1, "tolerance": 0.1}
    graded = grade_all(make_course(tmp_path, exercises, REFERENCE, checks), LIARS)
    passed = [
        (liar, rule.title)
        for liar, results in graded.items()
        for result in results.values()
        for rule in result.rules
        if rule.status == "passed"
    ]
    assert passed == []
    assert all(len(results) == len(exercises) for results in graded.values())


UNCATCHABLE = {
    "a missing name": "def f(n): return 1",
    "a starter": "def f(n): return 1\ndef g(n):\n    raise NotImplementedError",
    "a call that does not bind": "def f(n): return 1\ndef g(): return 1",
    "a limit": "def f(n): return 1\ndef g(n):\n    while True: pass",
    "an exit": "def f(n): return 1\ndef g(n): raise SystemExit",
    "an interrupt": "def f(n): return 1\ndef g(n): raise KeyboardInterrupt",
    "a crash": "import os\ndef f(n): return 1\ndef g(n): os._exit(0)",
}


@pytest.fixture(scope="module")
def catching(tmp_path_factory):
    checks = """
        @exercise("f")
        def test_raises(student):
            "It catches all that it can."
            with pytest.raises(BaseException):
                student.g(1)

        @exercise("g")
        def test_g(student):
            "It is there."
            assert "g" in student
    """
    reference = "def f(n): return 1\ndef g(n): raise ValueError"
    folder, limits = tmp_path_factory.mktemp("catching"), {"call_seconds": 0.3}
    return grade_all(
        make_course(folder, {"f": 1, "g": 1}, reference, checks, limits=limits), UNCATCHABLE
    )


@pytest.mark.parametrize("name", UNCATCHABLE)
def test_a_check_cannot_catch(catching, name):
    assert catching[name]["f"].score == 0
