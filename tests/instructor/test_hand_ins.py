"""Whole hand-ins, through `guesskit grade`: their files, their stage, and a second run."""

from pathlib import Path

import pytest

from guesskit.instructor.grade_class import grade
from instructor.made_up import code_cell, dump, entry_name, people, write_folder, zipped
from learner import HELPER, RIGHT_HINT

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

HAND_INS = Path(__file__).parents[1] / "hand_ins"
GAMES = HAND_INS / "cases/games"
TOP = (GAMES / "game-at-the-top-level.py").read_text(encoding="utf-8")
WRONG_HINT = RIGHT_HINT.replace("<", ">")


def notebook(*cells):
    return dump({"cells": [code_cell(c) if isinstance(c, str) else c for c in cells]})


def exercise(submission, name):
    return next(e for e in submission["exercises"] if e["name"] == name)


def test_the_notebook_cases(course, results, tmp_path):
    grade(course, HAND_INS / "cases/notebooks", tmp_path)
    found = results(tmp_path)
    asked, kept = found.pop("constant-typed-at-a-prompt"), found.pop("old-attempt-kept-below")
    assert not asked["final"] and not kept["final"]
    [doubt] = exercise(asked, "is_valid_guess")["doubts"]
    assert (doubt["code"], doubt["facts"]) == ("asked_for_input", {"names": ["HIGHEST"]})
    assert doubt["line"].startswith("HIGHEST = int(input(") and doubt["line"] in asked["review"][0]
    assert [doubt["code"] for doubt in exercise(kept, "get_hint")["doubts"]] == ["run_order"]
    assert found.pop("leftover-raise-after-the-answer")["score"] == 7
    assert [(s["score"], s["final"], s["notes"]) for s in found.values()] == [(4, True, [])] * 9


def test_the_game_cases(course, results, tmp_path):
    grade(course, GAMES, tmp_path)
    found = results(tmp_path)
    taken = ["game-at-the-top-level", "game-called-main", "game-with-settings-as-arguments"]
    for name in ["right-game", *taken, "helper-named-like-another-stages"]:
        one = found[name]
        assert (one["stage"], one["score"], one["final"]) == ("warmer_colder", 8, True)
        message = exercise(one, "number_guessing_game")["message"]
        assert ("was taken to be" in message) == (name != "right-game")
    shapes = found["shapes-as-one-program"]
    assert shapes["final"] and exercise(shapes, "shape_game")["score"] == 7
    assert "Only `return` hands a value back" in " ".join(
        exercise(shapes, "check_guess")["message"].split()
    )


@pytest.mark.parametrize("system", ["canvas", "moodle", "blackboard", "d2l", "plain"])
def test_a_module_goes_with_its_own_students_notebook(course, results, tmp_path, system):
    whole, zipping, forgetful = everyone = people(3)
    work = {"work.ipynb": notebook("from my_tools import gap", RIGHT_HINT)}
    both = work | {"my_tools.py": HELPER + WRONG_HINT}
    handed = {whole: both, zipping: {"all.zip": zipped(both)}, forgetful: work}
    files = {
        entry_name(system, p, name): data for p in everyone for name, data in handed[p].items()
    }
    grade(course, write_folder(tmp_path / "in", files), tmp_path / "out", workers=1)
    *right, held = results(tmp_path / "out").values()
    assert [(s["score"], s["final"], s["notes"]) for s in right] == [(4, True, [])] * 2
    assert not held["final"] and "the package `my_tools`" in held["review"][0]


def test_one_students_folder_holds_their_modules(course, results, tmp_path):
    files = {
        "01_warmer_colder.ipynb": notebook("from tools import *", RIGHT_HINT),
        "tools.py": HELPER,
    }
    grade(course, write_folder(tmp_path / "made-up", files), tmp_path / "out", workers=1)
    assert results(tmp_path / "out")["made-up"]["score"] == 4


def test_a_file_of_tests_does_not_hide_the_game_that_it_imports(course, results, tmp_path):
    game = "if __name__ == '__main__':\n    " + TOP.replace("\n", "\n    ")
    files = {"a/game.py": game, "a/test_game.py": "import game\nassert game"}
    grade(course, write_folder(tmp_path / "in", files), tmp_path / "out", workers=1)
    assert results(tmp_path / "out")["a"]["score"] == 8


def test_all_that_bears_on_a_grade_makes_a_second_run_regrade(course, results, tmp_path):
    passed = [{"output_type": "stream", "text": ["✓ get_hint   4 of 4 points\n"]}]

    def run(tools=HELPER, counts=(1, 2, 3), outputs=(), remark=""):
        texts = ["from tools import gap", RIGHT_HINT, WRONG_HINT]
        cells = [{**code_cell(t), "execution_count": n} for t, n in zip(texts, counts, strict=True)]
        cells[-1]["outputs"] = list(outputs)
        files = {"a/w.ipynb": notebook(*cells), "a/tools.py": tools, "a/remarks.txt": remark}
        done = grade(course, write_folder(tmp_path / "in", files), tmp_path / "out", workers=1)
        doubts = exercise(results(tmp_path / "out")["a"], "get_hint")["doubts"]
        return done.graded, [doubt["code"] for doubt in doubts]

    assert run() == (1, ["defined_twice"])
    assert run(counts=(4, 7, 8), remark="Sorry.") == (0, ["defined_twice"])
    assert run(counts=(1, 3, 2)) == (1, ["run_order"])
    assert run(outputs=passed) == (1, ["passed_when_saved", "defined_twice"])
    assert run(tools=HELPER.replace("abs", "-abs")) == (1, [])


def test_if_two_stages_fit_a_person_decides(course, guesskit, results, tmp_path):
    shapes = (GAMES / "shapes-as-one-program.py").read_text(encoding="utf-8")
    files = {"a.ipynb": notebook(shapes, TOP), "b.py": TOP + "\ndef score_pegs(a, b): return 0, 0"}
    grade(course, write_folder(tmp_path / "in", files), tmp_path / "out")
    found = results(tmp_path / "out")
    assert [(s["final"], s["doubts"][0]["code"]) for s in found.values()] == [
        (False, "two_stages")
    ] * 2
    guesskit("adjust", tmp_path / "out", "b", "--accept")
    accepted = results(tmp_path / "out")["b"]
    assert (accepted["final"], accepted["score"], accepted["doubts"]) == (True, 8, [])


def test_a_game_is_told_by_how_it_plays_and_not_by_its_name(course, results, tmp_path):
    text = (HAND_INS / "from_the_rules/p37/plusminus.py").read_text(encoding="utf-8")
    named = "def number_guessing_game():\n    " + text.replace("\n", "\n    ")
    grade(course, write_folder(tmp_path / "in", {"a.py": named}), tmp_path / "out")
    found = results(tmp_path / "out")["a"]
    assert (found["stage"], found["score"], found["final"]) == ("guess_it", 7, True)


def test_a_game_beside_untouched_starters_is_real_work(course, notebooks, results, tmp_path):
    mine = notebooks.notebook(solved=[])
    mine["cells"].append(code_cell(TOP))
    files = {"a/mine.ipynb": dump(mine), "a/starter.ipynb": notebooks.file(solved=[])}
    grade(course, write_folder(tmp_path / "in", files), tmp_path / "out")
    found = results(tmp_path / "out")["a"]
    assert (found["score"], found["final"], found["review"]) == (8, True, [])
