"""Notebooks of random beginners' habits get the grade that their kernel's functions earn."""

import json
import random

import pytest
from jupyter_client.manager import start_new_kernel

from guesskit.checking.grade import open_grader
from guesskit.student.folder import read_file
from guesskit.student.lesson_source import copy_notebooks

pytestmark = pytest.mark.slow

NOTEBOOKS = 40
# Each way to come by NAME, a table with these ITEMS. A list is several cells.
TABLES = [
    "NAME = ITEMS",
    "NAME = []\nalias = NAME\nalias += ITEMS",
    ["NAME = []", "def fill(table, *items):\n    table.extend(items)", "fill(NAME, *ITEMS)"],
    "NAME = []\nfor table in [NAME]:\n    for item in ITEMS:\n        table.append(item)",
    ["def set_up():\n    global NAME\n    NAME = ITEMS", "set_up()"],
    ["NAME = ['old']", "del NAME", "NAME = ITEMS"],
    "NAME = []\nstore = NAME.append\n[store(item) for item in ITEMS]",
    "class Box:\n    def __init__(self, t):\n        t[:] = ITEMS\nNAME = []\nBox(NAME)",
    "NAME = []\ndef keep(f):\n    NAME.extend(f())\n@keep\ndef _():\n    return ITEMS",
    "globals().update({'NAME': ITEMS})",
    "exec('NAME = ' + repr(ITEMS))",
    "%%time\nNAME = ITEMS",
    "%%capture\nNAME = ITEMS",
    "%time NAME = ITEMS",
    ["NAME = ITEMS", "%%timeit -n1 -r1\nNAME = None"],
    ["%%writefile m_NAME_ID.py\nNAME = ITEMS", "from m_NAME_ID import *"],
    ["%%writefile r_NAME.py\nNAME = ITEMS", "%run r_NAME.py"],
    [
        "import json\nwith open('NAME.json', 'w') as f:\n    json.dump(ITEMS, f)",
        "NAME = json.load(open('NAME.json'))",
    ],
    "import json, pathlib\nNAME = json.loads(pathlib.Path('given_NAME.txt').read_text())",
    "try:\n    from beside_NAME_ID import NAME\nexcept ImportError:\n    NAME = None",
    "NAME, i = [], 0\nwhile i < len(ITEMS):\n    NAME = NAME + [ITEMS[i]]\n    i += 1",
]
# Each way to define NAME, with this HEAD and BODY.
FUNCTIONS = [
    "def NAME(HEAD):\n    return BODY",
    "NAME = lambda HEAD: BODY",
    ["def NAME(HEAD):\n    return 'a first try'", "def NAME(HEAD):\n    return BODY"],
    ["def mine(HEAD):\n    return BODY", "NAME = mine\ndel mine"],
    "def logged(f):\n    def inner(*a):\n        return f(*a)\n    return inner\n"
    "@logged\ndef NAME(HEAD):\n    return BODY",
    "def NAME(HEAD):\n    return BODY\n    raise NotImplementedError",
    "if True:\n    def NAME(HEAD):\n        return BODY",
    "%%time\ndef NAME(HEAD):\n    return BODY",
    "class Rules:\n    def decide(self, HEAD):\n        return BODY\nNAME = Rules().decide",
    "for _ in range(2):\n    def NAME(HEAD):\n        return BODY",
]
NOISE = [
    "abs = 5\ndel abs",
    "print(1 / 0)",
    "%matplotlib_only_mine",
    "!echo hello",
    "from math import *",
    "print(get_hint(1, 2, 3))",
    "for x in range(3):\n    print(x)",
    "if x = 1: pass",
    "%who",
]
EXERCISES = {
    "get_hint": (
        "WORDS",
        ["Colder", "Same Distance", "Warmer"],
        "g, p, s",
        "WORDS[1 + (abs(g - s) < abs(p - s)) - (abs(g - s) > abs(p - s))]",
    ),
    "is_valid_guess": ("ENDS", [1, 100], "g, seen", "ENDS[0] <= g <= ENDS[-1] and g not in seen"),
}
EARNED = """
from guesskit.student.notebook import nearest_pack, run_checks
_pack = nearest_pack()
_names = ["get_hint", "is_valid_guess"]
_results = run_checks(_pack, _pack.stage("warmer_colder"), globals(), _names)
print([[rule.status for rule in result.rules] for result in _results])
"""


def build(number):
    """The cells, the files beside them, and which exercises are right. One in five is not."""
    rng, cells, files, right = random.Random(number), [], {}, []

    def add(habit, **words):
        for text in [habit] if isinstance(habit, str) else habit:
            for word, value in {**words, "_ID": str(number)}.items():
                text = text.replace(word, value)
            cells.append(text)
        cells.extend(rng.sample(NOISE, rng.randrange(3)))

    for place, (name, (table, items, head, body)) in enumerate(EXERCISES.items()):
        right.append(rng.random() < 0.8)
        items = items if right[-1] else items[::-1]
        files |= {
            f"given_{table}.txt": json.dumps(items),
            f"beside_{table}{number}.py": f"{table} = {items}",
        }
        parts = [
            (TABLES[(number + 7 * place) % len(TABLES)], {"NAME": table, "ITEMS": repr(items)}),
            (rng.choice(FUNCTIONS), {"NAME": name, "HEAD": head, "BODY": body}),
        ]
        for habit, words in rng.sample(parts, 2):
            add(habit, **words)
    return cells, files, right


@pytest.fixture
def kernel():
    manager, client = start_new_kernel()
    yield client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_the_grade_is_what_the_kernels_functions_earn(course, kernel, tmp_path):
    copy_notebooks(course.folder, tmp_path)
    stage, earned, works = course.stage("warmer_colder"), [], []
    for number in range(NOTEBOOKS):
        cells, files, right = build(number)
        (folder := tmp_path / str(number)).mkdir()
        files["work.ipynb"] = json.dumps({"cells": [{"source": cell} for cell in cells]})
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        works.append(read_file(course, folder / "work.ipynb"))
        start = f"%cd {folder}\nimport sys\nsys.path_importer_cache.clear()\n%reset -f"
        for cell in [start, *cells]:
            kernel.execute_interactive(
                cell, output_hook=lambda _: None, stop_on_error=False, timeout=60
            )
        shown = []
        kernel.execute_interactive(EARNED, output_hook=shown.append, timeout=60)
        printed = "".join(message["content"].get("text", "") for message in shown)
        earned.append(json.loads(printed.replace("'", '"')))
        assert [set(rules) == {"passed"} for rules in earned[-1]] == right, cells

    with open_grader(course) as grader:
        graded = [grader.grade(stage, w.cells, list(EXERCISES), w.files) for w in works]

    for work, expected, results in zip(works, earned, graded, strict=True):
        visible = [[rule.status for rule in r.rules if not rule.hidden] for r in results]
        assert visible == expected, [cell.source for cell in work.cells]
        assert not any(r.needs_review for r in results if r.status == "passed")
