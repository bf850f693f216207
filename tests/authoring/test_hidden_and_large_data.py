"""Data that only hidden checks read stays with the instructor, and large data is stored once."""

import tracemalloc

import pytest

from course_kit import grade_all, make_course, release
from guesskit._util.errors import GuesskitError
from guesskit.authoring import build
from guesskit.course.data_files import given_files, hidden_files, write
from learner import command

pytestmark = pytest.mark.slow

REFERENCE = """
def count(name):
    "Count the words in a file of data/."
    with open(f"data/{name}.txt", encoding="utf-8") as file:
        return len(file.read().split())
"""
CHECKS = """
@exercise("count")
def test_public(student):
    "It counts."
    student.count.agrees([(f"set{number}",) for number in (1,)])
"""
HIDDEN = """
@hidden
@exercise("count")
def test_hidden(student):
    "It counts other files."
    student.count.agrees([(f"set{number}",) for number in (1, 2)] + [("told",)])
    assert student.count("told") == int(KEY)
"""


def test_a_release_holds_back_what_only_hidden_checks_read(tmp_path, capsys):
    files = {f"files/data/{name}.txt": "a b" for name in ("set1", "set2", "told", "spare")}
    files["files/key.txt"] = "2"
    files["lesson.md"] = 'Read data/told.txt.\n\n```python\n{{ starter("count") }}\n```\n'
    checks = f'KEY = open("key.txt").read()\n{CHECKS}{HIDDEN}'
    course = make_course(tmp_path, {"count": 2}, REFERENCE, checks, files)
    status, said = command(capsys, "build", "--course", tmp_path)
    assert status == 0, said
    built = {path.stem for path in (tmp_path / "notebooks").rglob("*.txt")}
    assert built == {"set1", "told", "spare"}
    assert "Only hidden checks read assignments/one/files/data/set2.txt" in said
    assert grade_all(course, {"right": REFERENCE})["right"]["count"].score == 2


def test_hidden_files_are_never_released(tmp_path):
    files = {"files/data/set1.txt": "a", "hidden_files/data/set2.txt": "b c"}
    files["hidden_files/data/told.txt"] = "d"
    course = make_course(tmp_path / "c", {"count": 2}, REFERENCE, f"KEY = 1{CHECKS}{HIDDEN}", files)
    pack = release(course, tmp_path / "release")
    assert {path.stem for path in (tmp_path / "release").rglob("*.txt")} == {"set1"}
    assert hidden_files(pack, pack.stage("one")) == {}
    assert grade_all(course, {"right": REFERENCE})["right"]["count"].score == 2


@pytest.fixture
def large(tmp_path, monkeypatch):
    """A course whose one data file is too large for its pack."""
    monkeypatch.setattr(build, "PACKED_BYTES", 4)
    make_course(tmp_path / "own", {"count": 1}, REFERENCE, CHECKS, {"files/data/set1.txt": "a b c"})
    return tmp_path / "own"


def test_large_data_lies_once_beside_the_lesson(large, tmp_path, capsys, monkeypatch):
    work = tmp_path / "work"
    command(capsys, "build", "--course", large)
    command(capsys, "start", work, "--no-open", "--course", large)
    for folder in (large / "notebooks", work):
        assert list(folder.rglob("set1.txt")) == [folder / "data/set1.txt"]
    monkeypatch.chdir(work)
    write({"mine.py": REFERENCE}, work)
    for given, edited, kept in (("d e f g", None, "d e f g"), ("h i j", "mine", "mine")):
        write({"data/set1.txt": edited} if edited else {}, work)
        write({"assignments/one/files/data/set1.txt": given}, large)
        command(capsys, "build", "--course", large)
        assert command(capsys, "update")[0] == 0
        assert (work / "data/set1.txt").read_text("utf-8") == kept
        if not edited:
            assert command(capsys, "check", "mine.py")[0] == 0


def test_a_student_is_told_of_large_data_that_did_not_arrive(large, tmp_path, capsys):
    command(capsys, "build", "--course", large)
    (large / "notebooks/data/set1.txt").unlink()
    said = command(capsys, "start", tmp_path / "work", "--no-open", "--course", large)[1]
    assert "data/set1.txt is not here" in said


def sized(path, megabytes):
    with path.open("wb") as file:
        file.truncate(megabytes * 2**20)


def test_large_data_is_not_held_in_memory(tmp_path, capsys):
    course = make_course(tmp_path, {"count": 1}, REFERENCE, CHECKS, {"files/data/set1.txt": "a"})
    sized(big := tmp_path / "assignments/one/files/big.bin", 64)
    tracemalloc.start()
    try:
        assert command(capsys, "build", "--course", tmp_path)[0] == 0
        assert command(capsys, "start", tmp_path / "w", "--no-open", "--course", tmp_path)[0] == 0
        assert tracemalloc.get_traced_memory()[1] < 48 * 2**20
    finally:
        tracemalloc.stop()
    assert (tmp_path / "w/big.bin").stat().st_size == big.stat().st_size
    sized(big, 501)
    with pytest.raises(GuesskitError, match="more than 500 MB"):
        given_files(course, course.stage("one"))
