"""A starter is blank wherever it was compiled: from a hand-in's cell, a file or a string."""

import runpy

import pytest

from guesskit.program.blank import is_blank, is_blank_class
from guesskit.program.statements import read_cell

BLANK = [
    'def f(x):\n    """Doc."""',
    'def f(x):\n    """Doc."""\n    # Your code here.\n    ...\n    pass',
    "def f(x): return",
    "def f(x): return ...",
    "def f(x):\n    return None\n    print(x)",
    "def f(x): raise NotImplementedError",
    "def f(x):\n    raise NotImplementedError('to do')\n    return x",
    "@(lambda g: g)\ndef f(x): pass",
    "if True:\n    def f(x): pass",
    "f = lambda x: None",
    "def f(x): return x\ndef f(x): pass",
]
WRITTEN = [
    "def f(x): return x",
    "def f(x): return 0",
    "def f(x): return False",
    "def f(x): raise ValueError",
    "def f(x): yield",
    "def f(x):\n    def f(): pass",
    "async def f(x): pass",
    "f = lambda x: x",
    "def f(x): pass\ndef f(x): return x",
]


def namespaces(source, folder):
    as_cell = {}
    for statement in read_cell(source)[0]:
        exec(statement.code, as_cell)
    (folder / "work.py").write_text(source, encoding="utf-8")
    without_source = {}  # A kernel compiles a `%%time` cell like this.
    exec(compile(source, "<timed exec>", "exec"), without_source)
    return as_cell, without_source, runpy.run_path(str(folder / "work.py"))


@pytest.mark.parametrize("source", BLANK + WRITTEN)
def test_a_function(source, tmp_path):
    for names in namespaces(source, tmp_path):
        assert is_blank(names["f"].__code__) == (source in BLANK)


@pytest.mark.parametrize(("body", "expected"), [("pass", True), ("self.x = 1", False)])
def test_a_class(body, expected, tmp_path):
    source = f"class A:\n    def __init__(self): {body}\n    @property\n    def size(self): ..."
    for names in namespaces(source, tmp_path):
        assert is_blank_class(names["A"]) == expected
