"""A stage's files go wherever its lesson goes, and a student's own are never replaced."""

import shutil
import zipfile

import pytest

from course_kit import make_course
from learner import command

pytestmark = pytest.mark.slow

CHECKS = (
    '@exercise("first")\ndef test_it(student):\n    "It reads."\n    student.first.agrees([()])'
)
REFERENCE = 'def first():\n    """Read."""\n    return open("data/words.txt").read()[0]'


@pytest.fixture
def own(tmp_path):
    files = {"files/data/words.txt": "apple", "files/notes.txt": "one", "private.txt": "secret"}
    stage = {"notebook": "week 1/one.ipynb"}
    return make_course(tmp_path / "own", {"first": 1}, REFERENCE, CHECKS, files, stage).folder


def test_start_and_update_bring_them(own, tmp_path, capsys, monkeypatch):
    work, week = tmp_path / "work", tmp_path / "work" / "week 1"
    command(capsys, "build", "--course", own)
    assert command(capsys, "start", work, "--no-open", "--course", own)[0] == 0
    assert (week / "data/words.txt").read_text(encoding="utf-8") == "apple"
    (week / "notes.txt").write_text("mine", encoding="utf-8")
    for name in ("data/words.txt", "notes.txt"):
        (own / "assignments/one/files" / name).write_text("new", encoding="utf-8")
    command(capsys, "build", "--course", own)
    monkeypatch.chdir(work)
    assert command(capsys, "update")[0] == 0
    texts = [(week / name).read_text(encoding="utf-8") for name in ("data/words.txt", "notes.txt")]
    assert texts == ["new", "mine"]
    assert "write `first` in one.ipynb" in command(capsys, "status")[1]


def test_every_export_has_them(own, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(own)
    for words in (["release"], ["export", "gradescope"], ["export", "nbgrader", tmp_path / "nb"]):
        assert command(capsys, *words)[0] == 0
    released = zipfile.ZipFile("t.zip").namelist()
    assert "t/week 1/data/words.txt" in released
    assert not [name for name in released if "private" in name]
    assert "course/assignments/one/files/notes.txt" in zipfile.ZipFile("autograder.zip").namelist()
    assert (tmp_path / "nb/source/one/data/words.txt").is_file()
    assert (tmp_path / "nb/source/one/one.ipynb").is_file()


def test_a_module_is_started_and_checked_without_a_notebook(course, tmp_path, capsys, monkeypatch):
    own = shutil.copytree(course.folder / "examples" / "bank", tmp_path / "own")
    command(capsys, "build", "--course", own)
    command(capsys, "start", tmp_path / "work", "--no-open", "--course", own)
    monkeypatch.chdir(tmp_path / "work")
    assert sorted(path.name for path in (tmp_path / "work").glob("*.*")) == ["bank.md", "bank.py"]
    status, said = command(capsys, "check")
    assert (status, "2 to write" in said) == (1, True)
    shutil.copy(own / "reference_solution" / "bank.py", "bank.py")
    assert command(capsys, "update")[0] == 0
    assert command(capsys, "check")[0] == 0
    assert command(capsys, "reset", "Account")[0] == 0
    assert "def deposit(self, amount):" in (text := (tmp_path / "work/bank.py").read_text("utf-8"))
    assert "self.history.append" not in text
