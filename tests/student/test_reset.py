"""`guesskit reset` takes away one answer, keeps a copy, and touches nothing else."""

import json
from pathlib import Path

import nbformat
import pytest

from guesskit._util.errors import GuesskitError
from guesskit.student.documents import BACKUPS, Document, DocumentCell, read_document, rewrite
from guesskit.student.reset import with_starter
from learner import HELPER, RIGHT_HINT, WARMER, answer_get_hint, command, sources, type_in

STARTER = "def f(x):\n    ..."


def reset(*cells):
    document = Document(Path("made-up.ipynb"), b"", [DocumentCell(cell) for cell in cells], {})
    return [block.source for block in with_starter(document, "f", STARTER)]


@pytest.mark.parametrize(
    "answer",
    [
        "def f(x):\n    return 1",
        "def f(x):\n    return 1\n    # a last thought",
        "@cache\ndef f(x):\n    def inner():\n        return 1\n    return inner()",
        'def f(x):\n    return """\ndef g():\n"""',
        "f = lambda x: 1",
        "def f(x)\n    return 1",
        "Def f(x):\n    return 1",
        "def f(x):\n    y = (1,\n\n# no bracket\n    return y",
        "def f(x):\n    if x:\n        y = 1\n      return y",
    ],
)
def test_only_the_answer_goes(answer):
    around = "%time 1\nLIMIT = 3  # mine\n\n{}\n\ndef f2(x):\n    return f(x)"
    assert reset("a = 1", around.format(answer)) == ["a = 1", around.format(STARTER)]


def test_every_copy_goes_and_a_deleted_exercise_comes_back():
    answer = "def f(x):\n    return 1"
    assert reset(answer, "b = 2", answer, f"{answer}\nc = 3") == [STARTER, "b = 2", "c = 3"]
    assert reset("a = 1", 'check("f")') == ["a = 1", STARTER, 'check("f")']


def test_an_answer_inside_other_code_is_refused():
    with pytest.raises(GuesskitError, match="inside other code"):
        reset("if True:\n    keep = 1\n    def f(x):\n        return 1")


@pytest.mark.slow
def test_the_backup_is_whole_and_is_not_graded(course, folder, capsys, tmp_path):
    path = folder / WARMER
    starter = next(cell for cell in sources(path) if cell.startswith("def get_hint("))
    answer_get_hint(path)
    path = path.rename(folder / "my lesson.ipynb")
    before, cells = path.read_bytes(), sources(path)

    assert command(capsys, "reset", "get_hint")[0] == 0
    assert sources(path) == [f"{starter}\n" if cell == RIGHT_HINT else cell for cell in cells]
    assert HELPER in sources(path)
    nbformat.validate(nbformat.read(path, 4))
    assert "Nothing changed" in command(capsys, "reset", "get_hint")[1]
    assert [backup.read_bytes() for backup in (folder / BACKUPS).iterdir()] == [before]

    (tmp_path / "class").mkdir()
    folder.rename(tmp_path / "class" / "made-up")
    out = tmp_path / "out"
    command(
        capsys, "grade", tmp_path / "class", "--out", out, "--course", course.folder, "--no-repairs"
    )
    graded = json.loads((out / "results.json").read_bytes())["submissions"]
    [warmer] = [entry for entry in graded if entry["stage"] == "warmer_colder"]
    assert warmer["file"] == "made-up/my lesson.ipynb"
    assert {exercise["status"] for exercise in warmer["exercises"]} == {"missing"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_script_keeps_its_encoding_and_line_endings(scripts, capsys, encoding):
    path = scripts / "mine.py"
    around = "# café\r\n{}\r\nprint(1)\r\n"
    path.write_bytes(around.format("def narrow(a):\r\n    return a").encode(encoding))
    assert command(capsys, "reset", "narrow")[0] == 0
    text = path.read_bytes().decode(encoding)
    assert text.startswith("# café\r\ndef narrow(candidates,")
    assert text.endswith("your code.\r\nprint(1)\r\n")


def test_what_is_unclear_is_refused_and_left_alone(folder, capsys):
    answer_get_hint(folder / WARMER)
    whole = (folder / WARMER).read_bytes()
    (folder / "copy.ipynb").write_bytes(whole[:-300])
    for arguments, reason in [
        (["get_hnit"], "Did you mean `get_hint`"),
        (["get_hint"], "Say which"),
        (["get_hint", "copy.ipynb"], "not a whole notebook"),
        (["get_hint", "absent.py"], "cannot be read"),
        (["shape_game", WARMER], "not the lesson of"),
    ]:
        status, said = command(capsys, "reset", *arguments)
        assert status == 2 and reason in said
    assert (folder / WARMER).read_bytes() == whole
    assert (folder / "copy.ipynb").read_bytes() == whole[:-300]


def test_a_save_in_the_meantime_is_not_overwritten(folder):
    document = read_document(folder / WARMER)
    type_in(folder / WARMER, "def narrow(", "saved_just_now = 1")
    with pytest.raises(GuesskitError, match="saved just now"):
        rewrite(document, [])
    assert "saved_just_now = 1" in sources(folder / WARMER)


def test_nothing_changes_without_a_backup(folder, capsys):
    answer_get_hint(folder / WARMER)
    (folder / BACKUPS).touch()  # a file, where the folder must go
    status, said = command(capsys, "reset", "get_hint")
    assert status == 2 and "It is as it was" in said
    assert RIGHT_HINT in sources(folder / WARMER)
