"""`status`, scripts and `check --watch`, for those who work in an editor and a terminal."""

import json
import re
import subprocess
import sys

import pexpect
import pytest

from guesskit.course.lessons.render import notebook_json
from guesskit.student.lesson_source import copy_notebooks
from learner import WARMER, answer_get_hint, command, type_in
from terminals import hear_ctrl_c

SCRIPT = "01_warmer_colder.py"


def python(*arguments):
    """What it prints. Any input() fails, for want of a keyboard."""
    done = subprocess.run(
        [sys.executable, "-X", "utf8", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@pytest.mark.slow
def test_status_follows_the_work(course, folder, capsys):
    assert "Next: work through 00_start.ipynb. Then write" in command(capsys, "status")[1]

    answer_get_hint(folder / WARMER)
    type_in(folder / WARMER, "def is_valid_guess(", "def is_valid_guess(:")
    (folder / "02_shapes.ipynb").write_bytes(b"")
    (folder / "04_solver.ipynb").unlink()
    status, said = command(capsys, "status")
    assert status == 0 and ": 4 of 100 points" in said
    assert re.search(rf"Warmer or colder +✓✗○○○ +4 of 20 +{WARMER}", said)
    assert "02_shapes.ipynb: The file is empty" in said and "(no file)" in said
    assert f"Next: fix `is_valid_guess` in {WARMER}" in said

    solved = notebook_json(course, course.stage("warmer_colder"), solved=True)
    (folder / "my copy.ipynb").write_text(solved, encoding="utf-8")
    said = command(capsys, "status")[1]
    assert re.search("✓✓✓✓✓ +20 of 20 +my copy.ipynb", said)
    assert "Next: write `is_valid_code`" in said


def test_an_empty_folder_says_how_to_begin(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for arguments in (["status"], ["check"], ["check", "--watch"], ["update"], ["hint", "narrow"]):
        status, said = command(capsys, *arguments)
        assert status == 2 and "guesskit start" in said
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_every_script_runs_as_it_comes(course, scripts):
    paths = sorted(scripts.glob("*.py"))
    assert len(paths) == len(course.settings.stages)
    for path in paths:
        text = path.read_text(encoding="utf-8")
        assert not re.search("base64|<details|<summary", text)
        pictures = re.findall(r"course_pack/pictures/\S+", text)
        assert pictures and all(b"<svg" in (scripts / name).read_bytes() for name in pictures)
        shown = python(path.name)
        # The first lesson shows what an unwritten function returns.
        assert "\nNone\n" not in shown or path is paths[0]
        assert ("Left to do" in shown) == (path is not paths[0])


@pytest.mark.slow
def test_a_solved_script_runs_and_is_graded_like_its_notebook(course, handout, tmp_path, capsys):
    solved = notebook_json(course, course.stage("warmer_colder"), solved=True)
    (handout / WARMER).write_text(solved, encoding="utf-8")
    work, out = tmp_path / "class" / "made-up", tmp_path / "out"
    copy_notebooks(handout, work, scripts=True)
    shown = python(str(work / SCRIPT))
    assert "Every check passes" in shown and "Your guess" not in shown
    assert command(capsys, "check", work)[0] == 0
    assert "20 of 100 points" in command(capsys, "status", work)[1]
    command(capsys, "grade", work.parent, "--out", out, "--course", course.folder, "--no-repairs")
    graded = json.loads((out / "results.json").read_bytes())["submissions"]
    scores = {entry["stage"]: entry["score"] for entry in graded}
    assert scores == {"warmer_colder": 20, "shapes": 0, "guess_it": 0, "solver": 0}


@pytest.mark.slow
def test_each_run_of_a_script_gives_the_next_hint(scripts):
    (scripts / "stuck.py").write_text('from guesskit import hint\nhint("narrow")', encoding="utf-8")
    shown = [python("stuck.py") for _ in range(3)]
    assert [len(re.findall(r"Hint \d of", text)) for text in shown] == [1, 2, 3]
    assert ['puzzle("narrow")' in text for text in shown] == [False, False, True]


def test_the_hint_command_gives_one_more_each_time(scripts, capsys):
    shown = [command(capsys, "hint", "narrow") for _ in range(4)]
    assert [len(re.findall(r"Hint \d of", text)) for _, text in shown] == [1, 2, 3, 3]
    assert "Run `guesskit hint narrow` again" in shown[0][1] and shown[0][0] == 0
    assert ['puzzle("narrow")' in text for _, text in shown] == [False, False, True, True]
    for name, advice in [("narow", "Did you mean `narrow`"), ("ask_for_guess", "is a helper")]:
        status, said = command(capsys, "hint", name)
        assert status == 2 and advice in said


@pytest.mark.slow
def test_watch_survives_every_kind_of_save(scripts):
    path, draft = scripts / SCRIPT, scripts / ".draft.py"
    arguments = ["-X", "utf8", "-m", "guesskit", "check", "--watch"]
    with pexpect.spawn(
        sys.executable, arguments, encoding="utf-8", timeout=120, preexec_fn=hear_ctrl_c
    ) as terminal:

        def shows(text):
            terminal.expect_exact(text)
            terminal.expect_exact("Watching.")

        shows("Warmer or colder: 0 of 20")
        draft.write_bytes(path.read_bytes())
        answer_get_hint(draft)
        path.unlink()
        draft.replace(path)
        shows("4 of 20")

        whole = path.read_bytes()
        path.write_bytes(whole[:200])
        shows("defines none")
        path.write_bytes(whole)
        shows("4 of 20")

        (scripts / "02_shapes.py").touch()
        shows("Shapes in a row: 0 of 25")

        path.write_bytes(whole + b"\ndef narrow(a, b, c, d):\n    while True: pass\n")
        terminal.expect_exact(f"{SCRIPT}, at")
        assert terminal.expect([pexpect.TIMEOUT, "Watching"], timeout=1) == 0
        terminal.sendintr()  # in the middle of a check
        terminal.expect(pexpect.EOF)
        assert "Stopped watching" in terminal.before and "Traceback" not in terminal.before
    assert terminal.exitstatus == 0


def test_check_with_an_exercise_or_the_ungraded_lesson(folder, capsys):
    status, said = command(capsys, "check", "get_hint")
    assert status == 2 and f"this command takes a file. Give {WARMER}" in said
    assert command(capsys, "check", "00_start.ipynb") == (
        0,
        "Start here has no graded exercises, so there is nothing to check.\n",
    )


def test_help_cuts_no_description_short(capsys):
    assert "...\n" not in command(capsys, "--help")[1].partition("Commands:")[2]
