"""The parts of the scratch copy in which hint() tries its edits."""

import os
import subprocess
import sys
import threading

import pytest

from guesskit._util.parsing import parse
from guesskit.checking.backends.kernel import history
from guesskit.feedback.repair.draft import draft_of, text_of
from guesskit.runtime.protocol import RunLimits
from guesskit.runtime.runner import Runner
from guesskit.runtime.watchdog import Stop
from guesskit.student.scratch.history_slice import replaced_statements, slice_of
from guesskit.student.scratch.side_effects import Confinement
from guesskit.student.scratch.sizes import SizeGuard, guard_text


def run_guarded(code):
    """Returns the variable `x`, or why the code was stopped."""
    runner = Runner(namespace := {})
    namespace.update(SizeGuard(runner.watchdog).names())
    with runner.calling(RunLimits()):
        try:
            exec(guard_text(f"import itertools, math\n{code}"), namespace)
        except Stop:
            return runner.watchdog.stopped.kind
    return namespace["x"]


@pytest.mark.parametrize(
    "code",
    [
        "x = 10**10**10",
        "x = pow(10, 10**10)",
        "x = 1 << 10**12",
        "x = 2\nwhile True:\n x *= x",
        "x = [0] * 10**12",
        "x = 'a'\nx *= 10**12",
        "x = sum(range(10**14))",
        "x = math.factorial(10**9)",
        "x = ''.zfill(10**12)",
        "x = 'ab'\nwhile True:\n x = x.join(x)",
        "x = 'aa'\nwhile True:\n x = x.replace('a', x)",
        "x = 'a'\nwhile True:\n x = f'{x}{x}'",
        "x = 'a'\nwhile True:\n x += x",
        "x = [1]\nwhile True:\n x.extend(x)",
        "x = [1]\nwhile True:\n x = [x, x]",
        "x = {}\nx[1] = x\nx[2] = x",
        "x = []\nwhile True:\n x.append([0] * 200_000)",
        "x = sum(itertools.count())",
    ],
)
def test_a_huge_value_is_never_made(code):
    assert run_guarded(code) == "memory"


@pytest.mark.parametrize(
    "code",
    [
        "x = 2**-1, (-2) ** 3, 1**10**12, 0.5**1000, 'ab' * -1, 3 * [1], 1 << 70, pow(3, 10**9, 7)",
        "x = {'a': [1]}\nx['a'] *= 2\nx['a'] += [3]\nx['a'][len(x)] **= 2",
        "for x in range(10**12):\n if x > 2:\n  break\n elif x in range(10**12):\n  pass",
        "x = round(123456.789, 2), ', '.join(f'{n * 2:>{n + 1}}' for n in (1, 2)), [*'ab']",
        "x = list(itertools.permutations('abc', 2)), list(zip(itertools.count(), 'ab'))",
        "def f(a, *rest):\n try:\n  return a + 'b'\n except TypeError:\n  return rest\nx = f(1, 2)",
        "match [1, 2]:\n case [a, *b] if a * 2 > 1:\n  x = b + b",
    ],
)
def test_other_code_gives_what_it_gave(code):
    exec(f"import itertools\n{code}", plain := {})
    assert run_guarded(code) == plain["x"]


def test_every_line_of_the_solutions_survives_its_guards(course):
    paths = list((course.folder / "reference_solution").glob("*.py"))
    for path in paths:
        text = text_of(draft_of(path.read_text("utf-8")))
        assert len(parse(guard_text(text)).body) == len(parse(text).body)
    assert paths


def test_only_its_own_folder_can_be_changed(tmp_path):
    (inside := tmp_path / "inside").mkdir()
    (mine := tmp_path / "mine.txt").write_text("mine", encoding="utf-8")
    confinement = Confinement(inside.resolve())
    with confinement.in_force():
        (inside / "new.txt").write_text(mine.read_text("utf-8"), encoding="utf-8")
        kept_open = open
        for act in (
            lambda: (inside / ".." / "mine.txt").write_bytes(b""),
            mine.unlink,
            lambda: mine.rename(inside / "moved.txt"),
            lambda: os.open(mine, os.O_WRONLY),
            (tmp_path / "new").mkdir,
            lambda: subprocess.run([sys.executable, "-c", ""], check=True),
            threading.Thread().start,
        ):
            with pytest.raises(PermissionError):
                act()
    # A library that was first imported during a trial may have kept the replacement.
    with kept_open(mine, "a", encoding="utf-8") as file:
        file.write("!")
    assert mine.read_text("utf-8") == "mine!" and (inside / "new.txt").exists()


def test_a_slice_has_what_makes_the_function_as_it_is_now():
    cells = {
        "import math": True,
        "def size(): return 1": True,  # It is an old draft, but TABLE was made with it.
        "TABLE = [0]": False,
        "TABLE = [size()]": True,
        "def f(): return 'a draft'": False,
        "def f(): return TABLE, size(), LATER, math.pi": True,
        "unrelated = f": False,
        "def size(): return 2": True,
        "TABLE.append(3)": True,
        "TABLE.append(input())": False,
        "LATER = 4": True,
    }
    found = slice_of(history({"_ih": list(cells)}), "f")
    assert [s.text for s in found.statements] == [text for text, kept in cells.items() if kept]
    assert [s.text for s in replaced_statements(found)] == ["def size(): return 1"]
