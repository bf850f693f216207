"""`guesskit update` takes the new lesson and keeps all of the learner's work."""

import json
import shutil

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.student.documents import BACKUPS, DocumentCell
from guesskit.student.update import digests, merge
from learner import HELPER, RIGHT_HINT, WARMER, answer_get_hint, command, sources, type_in

F, G = "def f():\n    ...", "def g():\n    ..."
MY_F, MY_G = "def f():\n    return helper()", "def g():\n    return 2"
MY_HELPER = "def helper():\n    return 1"


def blocks(cells):
    return [DocumentCell(cell, is_code=not cell.startswith("Text")) for cell in cells]


def merged(old, mine, new):
    cells, _ = merge(blocks(mine), digests(blocks(old)), blocks(new), ["f", "g"])
    return [block.source for block in cells]


CASES = {
    "added cells stay under their text": (
        ["Text a", F, "Text b"],
        ["Text a", MY_HELPER, MY_F, "Text b", "Text of mine"],
        ["Text A", F, "Text B", G],
        ["Text A", MY_HELPER, MY_F, "Text B", "Text of mine", G],
    ),
    "an edit or a deletion stands where the lesson is the same": (
        ["x = 1", "y = 1", "Text a"],
        ["x = 2", "Text a"],
        ["x = 1", "y = 1", "Text A"],
        ["x = 2", "Text A"],
    ),
    "new rules win over an edited setup cell": (
        ["MOST = 7", F],
        ["import math\nMOST = 7", "def f():\n    return MOST"],
        ["MOST = 8", F],
        ["import math\nMOST = 7", "MOST = 8", "def f():\n    return MOST"],
    ),
    "an answer follows its exercise": (
        ["Text f", F, "Text g", G, "Text h"],
        ["Text f", MY_HELPER, MY_F, "Text g", MY_G, "Text h"],
        ["Text g", G, "Text h", "Text f", F],
        ["Text g", MY_G, "Text h", "Text f", MY_HELPER, MY_F],
    ),
    "a dropped example stays while an answer needs it": (
        [MY_HELPER, "unused = 1", F],
        [MY_HELPER, "unused = 1", MY_F],
        [F],
        [MY_HELPER, MY_F],
    ),
    "a dropped exercise keeps its answer": ([F, G], [F, MY_G], [F], [F, MY_G]),
    "a syntax error is an answer too": ([F], ["def f(:"], ["Text", F], ["Text", "def f(:"]),
    "a copy of a lesson's cell is the learner's": (
        ["check()", "Text a"],
        ["check()", "Text a", "check()"],
        ["check()", "Text A"],
        ["check()", "Text A", "check()"],
    ),
    "with no record, nothing is dropped": ([], ["Text a", MY_G], ["Text A", G], None),
}


@pytest.mark.parametrize("case", CASES)
def test_merging(case):
    old, mine, new, expected = CASES[case]
    assert merged(old, mine, new) == (expected or ["Text a", "Text A", MY_G])


def test_a_new_example_never_replaces_a_helper():
    *kept, example = merged([F], [MY_HELPER, MY_F], [F, "def helper():\n    return 9"])
    assert kept == [MY_HELPER, MY_F]
    assert "your own helper" in example and example.endswith("#     return 9")


LESSONS = st.lists(
    st.sampled_from([F, G, "Text a", "Text b", "Text c", "x = 1", "check()", "def helper(): 9"]),
    unique=True,
)
OWN = [MY_F, MY_G, MY_HELPER, "Text of mine", "def g():\n    return 3", "def broken(:"]


@given(LESSONS, LESSONS, st.data())
def test_no_work_is_lost_and_every_answer_gives_what_it_gave(old, new, data):
    own = data.draw(st.lists(st.sampled_from(OWN), unique=True))
    mine = [cell for cell in old if data.draw(st.booleans())]
    for cell in own:
        mine.insert(data.draw(st.integers(0, len(mine))), cell)
    result = merged(old, mine, new)
    assert sorted(cell for cell in result if cell in OWN) == sorted(own)
    for name in ("def f()", "def g()", "def helper()"):
        before, after = ([c for c in cells if c.startswith(name)] for cells in (mine, result))
        if before and before[-1] in own:
            assert after[-1] == before[-1]
    for cell in set(new) - set(old) - {F, G, "def helper(): 9"}:
        assert cell in result


def revise(handout):
    path = handout / WARMER
    text = path.read_text(encoding="utf-8").replace("hides a present", "hides a parcel")
    path.write_text(text.replace("Compare a guess with", "Set a guess against"), encoding="utf-8")


@pytest.mark.slow
def test_a_notebook_takes_the_new_text(folder, handout, capsys):
    path = folder / WARMER
    answer_get_hint(path)
    type_in(path, "# Write ask_for_guess", "notes = 'mine'")
    before, cells = path.read_bytes(), sources(path)
    assert "updated" not in command(capsys, "update")[1]
    assert path.read_bytes() == before

    revise(handout)
    (folder / "04_solver.ipynb").unlink()
    assert "newer lessons" in command(capsys, "start", "--no-open")[1]
    (folder / "03_guess_it.ipynb").unlink()
    status, said = command(capsys, "update")
    assert status == 0 and "starter of `get_hint` has changed" in said
    assert "03_guess_it.ipynb: new" in said and (folder / "03_guess_it.ipynb").exists()
    expected = [cell.replace("hides a present", "hides a parcel") for cell in cells]
    assert sources(path) == expected != cells
    nbformat.validate(nbformat.read(path, 4))
    assert "updated" not in command(capsys, "update")[1]

    [backup] = (folder / BACKUPS).iterdir()
    assert backup.read_bytes() == before
    shutil.copy(backup, path)  # as Overwrite does in JupyterLab
    command(capsys, "update")
    assert sources(path) == expected


def test_a_script_takes_the_new_text(scripts, handout, capsys):
    path = scripts / "01_warmer_colder.py"
    answer_get_hint(path)
    before = path.read_text(encoding="utf-8")
    path = path.rename(scripts / "mine.py")
    revise(handout)
    assert command(capsys, "update")[0] == 0
    assert path.read_text(encoding="utf-8") == before.replace("hides a present", "hides a parcel")
    assert not list(scripts.glob("01*")) and not list(scripts.glob("*.ipynb"))


def test_a_class_handout_is_never_replaced_by_the_bundled_course(
    handout, tmp_path, capsys, monkeypatch
):
    for path in handout.rglob("solutions.json"):
        path.unlink()
    work = shutil.copytree(handout, tmp_path / "unpacked")
    monkeypatch.chdir(work)
    answer_get_hint(work / WARMER)
    assert command(capsys, "start", "--no-open")[0] == 0
    status, said = command(capsys, "update")
    assert status == 2 and "--course" in said

    revise(handout)
    assert command(capsys, "update", "--course", handout)[0] == 0
    text = "".join(sources(work / WARMER))
    assert "hides a parcel" in text and "hides a present" not in text
    assert HELPER in text and RIGHT_HINT in text
    assert not list(work.rglob("solutions.json"))


def test_a_damaged_notebook_stops_the_update_before_it_starts(folder, handout, capsys):
    revise(handout)
    (folder / "04_solver.ipynb").write_text('{"cells": [', encoding="utf-8")
    before = (folder / WARMER).read_bytes()
    status, said = command(capsys, "update")
    assert status == 2 and "04_solver.ipynb: this is not a whole notebook" in said
    assert (folder / WARMER).read_bytes() == before


def only(handout, stage, folder):
    """A release of one stage."""
    shutil.copytree(handout, folder)
    settings = json.loads((folder / "course_pack/pack.json").read_bytes())
    for other in settings["stages"]:
        if other["name"] != stage:
            (folder / other["notebook"]).unlink()
            shutil.rmtree(folder / "course_pack" / other["name"])
    settings["stages"] = [each for each in settings["stages"] if each["name"] == stage]
    (folder / "course_pack/pack.json").write_text(json.dumps(settings), encoding="utf-8")
    return folder


@pytest.mark.slow
def test_a_course_may_come_a_stage_at_a_time(handout, tmp_path, capsys):
    work = only(handout, "warmer_colder", tmp_path / "week 1")
    answer_get_hint(work / WARMER)
    type_in(work / WARMER, "# Write ask_for_guess", "def parse_guess(text):\n    return int(text)")
    before = (work / WARMER).read_bytes()
    second = only(handout, "shapes", tmp_path / "week 2")
    assert "02_shapes.ipynb: new" in command(capsys, "update", work, "--course", second)[1]
    assert (work / WARMER).read_bytes() == before
    assert "4 of 45 points" in command(capsys, "status", work)[1]
