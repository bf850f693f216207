"""hint() and `guesskit hint` mark the line to change, and trying edits harms nothing."""

import json
import re
from html import unescape

import pytest

from course_kit import make_course, release, run_as_cell
from feedback.repair.test_find import PICK, PICK_CHECKS
from grader_kit import edited, reference
from guesskit._util.errors import GuesskitError
from guesskit.student import repairs
from learner import HELPER, RIGHT_HINT, WARMER, command, type_in
from student.half_built import HALF_BUILT

pytestmark = pytest.mark.slow

HINT, GAME = 'hint("get_hint")', "number_guessing_game"
REVERSED = RIGHT_HINT.replace("now < before", "now > before")
MARKED = '> 5 | return "Warmer" if now > before'


def solved(course):
    return reference(course, "warmer_colder").partition("if __name__")[0]


def opening_line(html):
    """The code of the line at which a step-through opens."""
    packed = re.search(r'data-trace="([^"]*)"', html)[1]
    trace = json.loads(unescape(packed))
    function, _, line, *_ = trace["steps"][trace["start"]]
    _, first, lines = trace["functions"][function]
    return lines[line - first].strip()


def test_the_line_then_the_expression_then_the_authors_hints(notebook):
    notebook.run(HELPER, "def get_hint(a, b, c):\n    return 'an old draft'", REVERSED)
    assert MARKED not in notebook.run('check("get_hint")')
    first = notebook.run(HINT)
    assert MARKED in first and "the cell that defines get_hint" in first
    assert "^^^" not in first and "Hint 1 of 3" in first
    assert opening_line(notebook.outputs[0]["data"]["text/html"]).startswith('return "Warmer"')
    assert "now < before" not in str(notebook.outputs) + notebook.run("print(_guesskit_hints)")
    assert "^" * len("now > before") in (second := notebook.run(HINT)) and "Hint 2" not in second
    assert "Hint 2 of 3" in notebook.run(HINT)
    assert MARKED in notebook.run('check("get_hint")')
    notebook.run("step_through(get_hint, 1, 2, 3)")
    assert opening_line(notebook.outputs[0]["data"]["text/html"]).startswith('return "Warmer"')

    # What was known of the earlier code is not said of the new.
    notebook.run(HELPER.replace("a - b", "a + b"), RIGHT_HINT)
    assert "> " not in notebook.run('check("get_hint")')
    shown = notebook.run(HINT)
    assert "> 2 | return abs(a + b)" in shown and "the cell that defines gap" in shown
    shown = notebook.run(HELPER, HINT)
    assert "Where to look" not in shown and "Hint 3 of 3" in shown


def test_a_game_is_repaired_whole_or_as_far_as_its_last_step(course, notebook):
    notebook.run(edited(solved(course), ("numbers) < MAX", "numbers) <= MAX")))
    assert re.search(r"> \d+ \| while len\(guessed_numbers\) <=", notebook.run(f"hint('{GAME}')"))
    notebook.run(edited(HALF_BUILT[GAME][1], ("len(tried) < MAX", "len(tried) <= MAX")))
    shown = notebook.run(f"check('{GAME}', step=2)", f"hint('{GAME}')")
    assert "> 5 | while len(tried) <=" in shown


def test_a_fault_in_another_exercise_is_not_made_up_for(course, notebook):
    notebook.run(solved(course), HELPER, REVERSED)
    shown = notebook.run('hint("narrow")')
    assert 'Start with `hint("get_hint")`' in shown and "Where to look" not in shown


MESSY = """\
import logging, os, random, time, numpy, matplotlib.pyplot as plt
from pathlib import Path
import tools
calls, HERE = [], Path({folder!r})
class Tally:
    count = 0
tally = Tally()
def note(seen=[]):
    global last
    last = len(seen)
    seen.append(1), calls.append(1), tools.used.append(1)
    Tally.count += 1
    tally.own = random.random() + numpy.random.random()
    time.sleep(5), print("noise"), display("noise"), logging.warning("noise")
    if not plt.get_fignums():
        plt.figure()
    for path in ("log.txt", HERE / "log.txt") if len(seen) == 1 else ():
        try:
            Path(path).write_text("changed")
            os.remove(HERE / "tools.py")
        except OSError:
            pass
"""
STATE = """print(
    calls, Tally.count, vars(tally), note.__defaults__, tools.used, "last" in globals(),
    sorted(os.listdir()), Path("log.txt").read_text(), hash(random.getstate()),
    numpy.random.get_state()[1][:3], sys.modules["tools"] is tools, len(vars(builtins)), open)"""


def test_trying_edits_leaves_everything_as_it_was(notebook, folder):
    (folder / "tools.py").write_text("used = []", encoding="utf-8")
    (folder / "log.txt").write_text("mine", encoding="utf-8")
    code = REVERSED.replace("    now,", "    guess == 1 == secret_number and note()\n    now,")
    notebook.run(MESSY.format(folder=str(folder)), "import sys, builtins", HELPER, code)
    before = notebook.run(STATE)
    assert before.startswith("[] 0 {} ([],) [] False")
    assert "if now > before" in notebook.run(HINT)
    assert len(notebook.outputs) == 1
    assert notebook.run(STATE) == before


ENDLESS = [
    "x = 10**10**10",
    "x = []\n    x.append(x), x.append(x)\n    return x",
    "x = input()",
    "x = queue.Queue().get()",
    "while True:\n        try:\n            while True: time.sleep(9)\n        except: pass",
]


@pytest.mark.parametrize("line", ENDLESS)
def test_nothing_hangs_and_the_line_is_found(lesson, line):
    code = RIGHT_HINT.replace("    now,", f"    {line}\n    now,")
    code = f"import queue, time\n{HELPER}{code}"
    shown = lesson(f"_ih = ['', {code!r}]\n{code}\n{HINT}")
    assert "Hint 1 of 3" in shown and ("Where to look" in shown or "while" in line)


def test_the_search_ends_at_its_time_limit(lesson, monkeypatch):
    monkeypatch.setattr(repairs, "_SECONDS", 0)
    shown = lesson(f"_ih = ['', {HELPER + REVERSED!r}]\n{HELPER}{REVERSED}{HINT}")
    assert "Hint 1 of 3" in shown and "Where to look" not in shown


def test_code_that_cannot_be_copied_gets_no_line(notebook):
    # Without the typed value the copy would fail at `TIE`, and an edit there would mend that.
    notebook.run(HELPER, "input = lambda: 'Same Distance'", "TIE = input()", "del input")
    shown = notebook.run(RIGHT_HINT.replace('"Same Distance"', "TIE"), HINT)
    assert "Hint 1 of 3" in shown and "Where to look" not in shown


PURSE = """\
class Purse:
    def __init__(self):
        self.coins = 0

    def add(self, count):
        self.coins += count
        return self.coins


total = 2 + 3
"""
PURSE_CHECKS = """
@exercise("Purse")
def test_adds(student):
    "Coins add up."
    purse = student.Purse()
    assert [purse.add(2), purse.add(5)] == [2, 7]

@exercise("total")
def test_total(student):
    "It is five."
    assert student.total == 5
"""


@pytest.mark.parametrize("file", ["", "one.py"])
def test_a_method_is_repaired_and_a_variable_is_not(tmp_path, monkeypatch, capsys, file):
    stage = {"file": file, "notebook": "" if file else "one.ipynb"}
    course = make_course(tmp_path / "c", {"Purse": 1, "total": 1}, PURSE, PURSE_CHECKS, stage=stage)
    release(course, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.delattr("__main__.__file__", raising=False)
    wrong = edited(PURSE, ("+= count", "-= count"), ("2 + 3", "2 - 3"))
    (tmp_path / "work/one.py").write_text(wrong, "utf-8")
    cell = "from guesskit import *\n" if file else f"{wrong}from guesskit import *\n"
    run_as_cell(f"{cell}check('Purse')", namespace := {"__name__": "__main__", "_ih": ["", cell]})
    assert 'Next: hint("Purse")' in capsys.readouterr().out  # though its author wrote no hints
    run_as_cell("hint('Purse')", namespace)
    assert re.search(r"> +6 \| +self.coins -= count", capsys.readouterr().out)
    with pytest.raises(GuesskitError, match="no hints for `total`"):
        run_as_cell("hint('total')", namespace)
    if file:
        assert re.search(r"> +6 \| +self.coins", command(capsys, "hint", "Purse")[1])


def test_a_random_choice_is_repaired_though_the_case_that_is_shown_is_right_alone(
    tmp_path, monkeypatch, capsys
):
    release(make_course(tmp_path / "c", {"pick": 1}, PICK, PICK_CHECKS), tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")
    wrong = edited(PICK, ("choice(items)", "choice(items[:2])"))
    (tmp_path / "work/one.py").write_text(wrong, "utf-8")
    assert re.search(r"> +4 \| +return random", command(capsys, "hint", "pick")[1])


def test_in_a_terminal(folder, capsys):
    type_in(folder / WARMER, "def get_hint(", HELPER, REVERSED)

    def said(*arguments):
        return " ".join(command(capsys, *arguments)[1].split())

    assert "guesskit hint get_hint" in said("check")
    first, second, third = (said("hint", "get_hint") for _ in range(3))
    assert MARKED in first and re.search(r"In cell \d+:", first) and "^^^" not in first
    assert "Run `guesskit hint get_hint` again" in first
    assert "^^^" in second and "Hint 2" not in second and "Hint 2 of 3" in third
    assert MARKED in said("check")
    assert "now < before" not in (folder / "course_pack/hints_shown.json").read_text("utf-8")

    (folder / "mine.py").write_text(HELPER + REVERSED.replace("before:", "before"), "utf-8")
    assert "syntax error in line 5" in said("hint", "get_hint", "mine.py")
    type_in(folder / WARMER, "def get_hint(", f"# A comment moves the line.\n{REVERSED}")
    assert MARKED not in said("check", WARMER)
