"""A game in any of the forms that beginners give it is the stage's game."""

from pathlib import Path
from textwrap import indent

import pytest

from grader_kit import broken_rules, edited, grade_one

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

GAME = "number_guessing_game"
CASES = Path(__file__).parents[2] / "hand_ins/cases/games"
TOP = (CASES / "game-at-the-top-level.py").read_text(encoding="utf-8")
BODY = TOP.removeprefix("import random").strip()
DRAW, _, LOOP = BODY.partition("\n")
IMPORT, STARTER = "import random", f"def {GAME}():\n    ..."
LENT = edited(BODY, ('print("Hint: Warmer")', 'print("Hint:", get_hint(guess, tried[-2], secret))'))
SLOW = "import time\nend = time.process_time() + 0.3\nwhile time.process_time() < end: TABLE = 1"


def within(head, body=BODY, depth=1):
    return f"{head}\n{indent(body, '    ' * depth)}"


AWAITING = BODY.replace("int(input(", "int(await input(")
FORMS = {
    "below its starter": [IMPORT, STARTER, BODY],
    "over several cells": [IMPORT, "name = input('Your name? ')", DRAW, "print(name)\n" + LOOP],
    "after a draft": [IMPORT, "n = int(input('Guess: '))\nprint(n)", BODY],
    "before an experiment": [IMPORT, BODY, "print(input('Try: '))", "print('Hint: Warmer')"],
    "above its import": [BODY, IMPORT],
    "never called": [IMPORT, within("def play():")],
    "called twice": [IMPORT, within("def play():"), "play()\nplay()"],
    "in a class": [IMPORT, within("class Game:\n    def run(self):", depth=2), "Game().run()"],
    "in a class that is never used": [IMPORT, within("class Game:\n    def run(self):", depth=2)],
    "awaiting at the top": [IMPORT, AWAITING],
    "in a coroutine": [IMPORT, within("async def main():", AWAITING), "await main()"],
    "in a coroutine of its name": [IMPORT, within(f"async def {GAME}():", AWAITING)],
    "with asyncio": ["import asyncio, random", within("async def main():"), "asyncio.run(main())"],
    "behind a menu": [
        IMPORT,
        within("def play():"),
        "while input('1 play, 2 quit: ') != '2':\n    play()",
    ],
    "under %%writefile": [f"%%writefile game.py\n{TOP}", "!python game.py"],
    "by %run": [f"%%writefile game.py\n{TOP}", "%run game.py"],
    "after slow set-up": [SLOW, IMPORT, BODY],
    "ending in exit()": [IMPORT, BODY.replace("break", "exit()")],
}


@pytest.mark.parametrize("form", FORMS)
def test_a_right_game_gets_full_marks(course, form):
    result = grade_one(course, GAME, *FORMS[form])
    assert (result.score, result.needs_review) == (8, False), result
    assert ("was taken to be" in " ".join(result.notes)) == (form != "in a coroutine of its name")


def test_a_game_after_slow_set_up_needs_no_fork(course):
    slow = SLOW.replace("0.3", "0.03")
    assert grade_one(course, GAME, slow, IMPORT, BODY, fork=False).score == 8


def test_a_bug_costs_what_it_costs_in_the_named_function(course):
    wrong = edited(BODY, ("< 7", "< 6"))
    named = grade_one(course, GAME, IMPORT, within(f"def {GAME}():", wrong))
    taken = grade_one(course, GAME, IMPORT, wrong)
    assert broken_rules(taken) == broken_rules(named) == ["The game ends after 7 wrong guesses."]
    assert not taken.needs_review


def test_the_named_game_is_the_game(course):
    result = grade_one(course, GAME, IMPORT, f"def {GAME}():\n    input()", BODY)
    assert result.score == 0


def test_a_first_try_of_input_is_no_game(course):
    result = grade_one(course, GAME, IMPORT, STARTER, "age = input('Age? ')\nprint(age)")
    assert (result.status, result.needs_review) == ("missing", False)


@pytest.mark.parametrize(
    ("code", "cells"),
    [
        ("unsure_game", [IMPORT, "level = {'sesame': 1}[input('Password? ')]\n" + BODY]),
        (
            "unsure_wording",
            [IMPORT, edited(BODY, ("Hint: Warmer", "Hot!"), ("Hint: Colder", "Ice"))],
        ),
        ("two_games", [IMPORT, BODY, edited(BODY, ("< 7", "< 6"))]),
        (
            "two_games",
            [IMPORT, "def get_hint(*_):\n    return 'Colder'", LENT, edited(BODY, ("< 7", "< 6"))],
        ),
        ("lacks", [IMPORT, "from only_mine import RED", BODY.replace('"It was"', "RED")]),
    ],
)
def test_a_guess_about_the_game_goes_to_a_person(course, code, cells):
    result = grade_one(course, GAME, *cells)
    assert code in [doubt.code for doubt in result.doubts], result
