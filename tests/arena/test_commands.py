"""`guesskit play` through a real terminal, and `guesskit solve`."""

import json
import os
import subprocess
import sys
from typing import get_args

import pexpect
import pytest

from guesskit.arena.play.duel import LEVELS
from guesskit.arena.rules import format_score, peg_score
from guesskit.arena.strategies import STRATEGIES
from guesskit.cli.arena import Level, Strategy
from guesskit.course.load import load_course
from guesskit.course.pack import settings_json
from terminals import hear_ctrl_c

pytestmark = pytest.mark.slow


def run(*arguments, typed="", folder=None):
    command = [sys.executable, "-m", "guesskit", *map(str, arguments)]
    return subprocess.run(command, input=typed, cwd=folder, capture_output=True, encoding="utf-8")


def in_terminal(*arguments):
    command = ["-m", "guesskit", "play", *arguments]
    return pexpect.spawn(
        sys.executable,
        command,
        encoding="utf-8",
        codec_errors="replace",
        dimensions=(40, 120),
        preexec_fn=hear_ctrl_c,
    )


def solved(*arguments):
    return json.loads(run("solve", "--json", *arguments).stdout)


def test_a_duel_with_one_wrong_score_is_repaired_and_finished():
    secret, slips = "9051", 0
    terminal = in_terminal("guess-it", "--duel", "--seed", "1")
    events = [r"Your guess \d+ of 10: ", r"guess (\d+) is (\d{4}). Its score: ", "No code fits"]
    while (event := terminal.expect([*events, r"I win, in \d guesses"])) < 3:
        if event == 0:
            terminal.sendline("1023")
        elif event == 1:
            turn, guess = terminal.match.groups()
            plus, minus = peg_score(guess, secret)
            terminal.sendline("2 1" if turn == "1" else format_score(plus, minus))
        else:
            slips += 1
            terminal.sendline(f"secret {secret}")
            terminal.expect_exact("Turn 1: 1234 scores -, and you gave ++-. Type `fix 1 -`.")
            terminal.sendline("fix 1 -")
    terminal.expect("Press Enter to finish, or type undo")
    terminal.sendline("undo")
    terminal.expect(f"is {secret}. Its score: ")
    terminal.sendline("++++")
    terminal.expect("Press Enter to finish")
    terminal.sendline("")
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert (slips, guess, terminal.exitstatus) == (1, secret, 0)


@pytest.mark.parametrize("key", ["c", "d"])
def test_ctrl_c_and_ctrl_d_leave_cleanly(key):
    terminal = in_terminal("mastermind")
    terminal.expect("Guess 1 of 10: ")
    terminal.sendcontrol(key)
    terminal.expect(pexpect.EOF)
    terminal.close()
    assert terminal.before.replace("^C", "").strip() == "Bye."
    assert terminal.exitstatus == 0


def test_a_seed_repeats_a_game():
    games = [run("play", "mastermind", "--seed", s, typed="1122\n" * 10).stdout for s in (1, 1, 2)]
    assert games[0] == games[1] != games[2]


def test_play_takes_its_rules_from_a_course_or_a_students_pack(course_copy, tmp_path):
    file = course_copy / "course.yaml"
    file.write_text(file.read_text("utf-8").replace("highest: 100", "highest: 50"), "utf-8")
    assert "from 1 to 50." in run("play", "warmer-colder", "--course", course_copy).stdout

    student = tmp_path / "student"
    (student / "course_pack").mkdir(parents=True)
    (student / "course_pack/pack.json").write_text(settings_json(load_course(course_copy)), "utf-8")
    assert "from 1 to 50." in run("play", "warmer-colder", folder=student).stdout
    assert "(3 warnings left)" in run("play", "shapes", "--course", student).stdout


def test_the_command_offers_every_strategy_and_level():
    assert (get_args(Strategy), get_args(Level)) == (STRATEGIES, tuple(LEVELS))


def test_solve_prints_its_figures_and_writes_a_tree_and_a_picture(tmp_path):
    tree, plot = tmp_path / "tree.json", tmp_path / "plot.png"
    done = run(
        "solve", "--game", "mastermind", "--strategy", "minimax", "--tree", tree, "--plot", plot
    )
    assert "Total       5,801\nMean        4.4761\nWorst case  5" in done.stdout
    written = json.loads(tree.read_text("utf-8"))
    assert (written["guess"], written["next"]["0,0"]["guess"]) == ("1122", "3345")
    assert "4,0" not in written["next"]
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_options_change_the_rules():
    best = solved("--leading-zero", "--strategy", "best")
    assert (best["game"], best["total"], best["worst"]) == ("bulls-and-cows", 26274, 7)
    assert sum(best["histogram"].values()) == 5040
    colours = solved("--game", "mastermind", "--symbols", "rgby", "--length", 3, "--no-repeats")
    assert (colours["game"], colours["secrets"], colours["rules"]["symbols"]) == (None, 24, "RGBY")


def test_mastermind_with_five_pegs_and_eight_colours_is_solved():
    result = solved("--game", "mastermind", "--length", 5, "--symbols", 8)
    assert sum(result["histogram"].values()) == 32768
    assert result["mean"] < 5.6


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("solve --length 9", "3,265,920 codes, and the limit is 60,000"),
        ("solve --length 99999999999 --repeats", "1 to 10 places"),
        ("solve --length 0", "1 to 10 places"),
        ("solve --symbols 3", "no code of length 4"),
        ("solve --symbols 0", "1 to 36 symbols"),
        ("solve --symbols AABC", "twice"),
        ("solve --symbols a,b", "digits and the letters"),
        ("solve --length 3 --strategy best", "try `entropy`"),
        ("solve --plot picture.txt", ".png"),
        ("solve --tree nowhere/tree.json", "no folder"),
        ("solve --length 2 --tree .", "Cannot write"),
        ("play shapes --duel", "played at guess-it"),
        ("play shapes --course nowhere", "holds no course.yaml"),
    ],
)
def test_bad_usage_gets_one_line(arguments, reason, tmp_path):
    done = run(*arguments.split(), folder=tmp_path)
    assert done.returncode == 2
    assert reason in done.stderr
    assert len(done.stderr.splitlines()) == 1


def test_bytes_that_are_no_text_are_only_an_invalid_guess():
    terminal = in_terminal("mastermind")
    terminal.expect("Guess 1 of 10: ")
    os.write(terminal.child_fd, b"12\xe9\xff\n")
    terminal.expect("A code is 4 digits")
    terminal.close()
