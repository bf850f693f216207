"""One upload of a made-up problem set: two scripts, a module, hidden data and large data."""

import json
import zipfile
from functools import partial

import pytest

from commands import run
from guesskit.sandbox import scratch
from sandbox.containment_driver import take_away
from sandbox.small_course import write

pytestmark = pytest.mark.slow

SIZE = scratch.MAX_BYTES + 1
RIGHT = {
    "tools.py": "def read(name):\n    with open(name) as file:\n        return file.read()\n",
    "first.py": "from tools import read\n\ndef size(name):\n    return len(read(name))\n",
    "second.py": "from first import size\n\ndef both(a, b):\n    return size(a) + size(b)\n",
}
CHECKS = '''
from guesskit.checks import exercise, hidden

@exercise("{0}")
def test_public(student):
    """It reads the given file."""
    assert student.{0}({1}) == {2}

@hidden
@exercise("{0}")
def test_hidden(student):
    """It reads another file."""
    assert student.{0}({3}) == {4}
'''
COURSE = {
    "course.yaml": """
format: 1
title: Files
assignments:
  - {name: ps1, stages: [first, second]}
stages:
  - {name: first, title: A, file: first.py, modules: [tools.py],
     exercises: [{name: size, points: 4}]}
  - {name: second, title: B, file: second.py, exercises: [{name: both, points: 6}]}
  - {name: later, title: C, file: later.py, exercises: [{name: one, points: 1}]}
""",
    "assignments/ps1/files/large.txt": "x" * SIZE,
    "assignments/ps1/files/small.txt": "12",
    "assignments/ps1/files/tools.py": "def read(name):\n    ...\n",
    "assignments/ps1/hidden_files/secret.txt": "12345",
    "assignments/first/lesson.md": '# A\n\n```python\n{{ starter("size") }}\n```\n',
    "assignments/second/lesson.md": '# B\n\n```python\n{{ starter("both") }}\n```\n',
    "assignments/later/lesson.md": '# C\n\n```python\n{{ starter("one") }}\n```\n',
    "assignments/first/checks.py": CHECKS.format("size", "'large.txt'", SIZE, "'secret.txt'", 5),
    "assignments/second/checks.py": CHECKS.format(
        "both", "'small.txt', 'small.txt'", 4, "'small.txt', 'secret.txt'", 7
    ),
    "assignments/later/checks.py": CHECKS.format("one", "", 1, "", 1),
    "reference_solution/later.py": "def one():\n    return 1\n",
    "reference_solution/first.py": RIGHT["first.py"],
    "reference_solution/second.py": RIGHT["second.py"],
    "reference_solution/first/tools.py": RIGHT["tools.py"],
}


@pytest.fixture(scope="module")
def autograder(tmp_path_factory):
    write(course := tmp_path_factory.mktemp("course"), COURSE)
    said = run("guesskit", "export", "gradescope", "--stage", "ps1", cwd=course)
    assert "10 points" in said
    return course / "autograder.zip"


@pytest.mark.parametrize(
    ("left_out", "lacks", "score"),
    [("", [], 10), ("", ["landlock", "namespaces", "seccomp"], 10), ("second.py", [], 4)],
)
def test_an_upload_is_graded_whole(autograder, tmp_path, left_out, lacks, score):
    with zipfile.ZipFile(autograder) as archive:
        archive.extractall(tmp_path / "source")
    write(tmp_path / "submission", {n: text for n, text in RIGHT.items() if n != left_out})
    (tmp_path / "results").mkdir()
    kernel = partial(take_away, lacks) if lacks else None
    run("guesskit.integrations.gradescope.autograder", tmp_path, cwd=tmp_path, preexec_fn=kernel)
    results = json.loads((tmp_path / "results/results.json").read_bytes())
    assert (results["score"], results["extra_data"]["final"]) == (score, True), results
    assert sum(test["max_score"] for test in results["tests"]) == 10
