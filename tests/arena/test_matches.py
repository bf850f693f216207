"""The rules of play, which the terminal and the widgets share."""

import re
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.arena.play.board import boards_html, message_html
from guesskit.arena.play.codes import CodeBreaking, mastermind
from guesskit.arena.play.duel import LEVELS, Duel
from guesskit.arena.play.shapes import Shapes
from guesskit.arena.play.warmer_colder import WarmerColder
from guesskit.arena.rules import CodeGame, peg_score

NAMES = ["circle", "triangle", "square", "rectangle", "pentagon"]


def holding(secret, match):
    getattr(match, "hunt", match).secret = secret
    return match


def say(match, *lines):
    return ["\n".join(match.enter(line)) for line in lines]


def duel(level="best", max_guesses=10, length=4):
    return holding("5678"[:length], Duel(CodeGame(length), max_guesses, level, Random(1)))


def honest(match, secret):
    return "{} {}".format(*peg_score(match.asked, secret))


def test_warmer_colder_refusals_cost_nothing_and_are_never_the_previous_guess():
    match = holding("30", WarmerColder(1, 100, 4, Random()))
    said = say(match, "50", "abc", "101", "050", " 40 ", "20", "30")
    assert said[1] == said[2] == "Type a whole number from 1 to 100."
    assert said[3:6] == ["You have tried 50 already.", "Hint: Warmer", "Hint: Same Distance"]
    assert said[6] == "You found it in 4 guesses: 30."


def test_a_loss_tells_the_secret_and_ends_the_game():
    match = holding("6611", mastermind(Random()))
    said = say(match, *["1 1 1 6"] * 10, "6611")
    assert said[-2:] == ["Score: +--\nNo guesses left. The code was 6611.", "This game is over."]


def test_invalid_shapes_cost_warnings_and_then_guesses():
    match = holding("ctsrp", Shapes(NAMES, 2, 3, Random()))
    said = say(match, "ctsrx", "cts", "ccsrp", "Triangle, square, R,P,C", "x")
    assert [line.split(".")[0] for line in said[:3]] == [
        "The only shapes are c t s r p",
        "A guess has 5 shapes",
        "Use each shape once",
    ]
    assert said[3] == "Marks: adjacent adjacent adjacent adjacent wrong"
    assert said[4].endswith("costs a guess.\nNo guesses left. The order was ctsrp.")


def test_an_invalid_guess_has_a_row_and_a_number_only_if_it_used_a_guess():
    match = holding("ctsrp", Shapes(NAMES, 5, 1, Random()))
    say(match, "free", "coach", "tcsrp", "costly", "tcspr")
    assert [row[0] for row in match.boards()["Your guesses"]] == [
        "free",
        "tcsrp",
        "costly",
        "tcspr",
    ]
    assert re.findall(r'turn">(\d*)<', boards_html(match)) == ["", "1", "2", "3"]
    assert match.prompt.startswith("Guess 4 of 5")


def test_the_coach_counts_and_compares_at_guess_it_for_free():
    match = holding("4567", CodeBreaking(CodeGame(), 10, Random()))
    before, _, after = say(match, "coach", "1245", "?")
    assert before.startswith("4,536 codes remain.")
    assert "1,155 codes remain. Before your last guess: 4,536." in after
    assert "Your guess, 1245: 14 groups, the largest of 1,260" in after
    assert "The best split, 1023: 14 groups, the largest of 1,320" in after
    assert match.used == 1


def test_the_coach_knows_best_play_at_warmer_colder():
    match = holding("7", WarmerColder(1, 50, 6, Random()))
    said = say(match, "25", "coach", "1", "coach")
    assert "wins 41 of the 50.\nNo guess wins more." in said[1]
    assert said[3].startswith("11 numbers remain. Before your last guess: 49.")
    assert "The best, " in said[3]
    assert said[3].endswith("wins 40 of the 49.")


def test_the_coach_knows_best_play_at_shapes():
    match = holding("prstc", Shapes(NAMES, 5, 3, Random()))
    said = say(match, "ctsrp", "coach", "ctsrp", "coach")
    assert "85 groups, the largest of 4" in said[1]
    assert f"{274 / 120:.2f} guesses" in said[1]
    assert "ctsrp: 1 group," in said[3]
    assert "The best, " in said[3]


@pytest.mark.parametrize("length", [3, 4])
@pytest.mark.parametrize("level", LEVELS)
def test_the_computer_finds_an_honestly_scored_code(level, length):
    match, secret = duel(level, length=length), "9051"[:length]
    while not match.over:
        [said] = say(match, honest(match, secret) if match.asked else "1234"[:length])
    assert match.scored[-1][0] == secret
    assert said == f"I win, in {match.hunt.used} guesses. My code was {'5678'[:length]}."


@pytest.mark.parametrize(
    ("guess", "score", "result"),
    [
        ("5678", "0", "You win, in 1 guess!"),
        ("5678", "++++", "A draw: we each took 1 guess."),
        ("1234", "4 0", "I win, in 1 guess."),
        ("1234", "+-", "A draw: neither of us"),
    ],
)
def test_the_computer_gets_its_turn_of_the_last_round(guess, score, result):
    match = duel(max_guesses=1)
    assert say(match, guess, score)[1].startswith(result)
    assert match.over


def test_an_impossible_score_is_named_at_once_and_can_be_undone():
    match = duel()
    said = say(match, "1234", "+++-", "1234", "undo", "+++++", "+++")
    assert said[1].startswith("No code fits these scores")
    assert said[2].startswith("Type `fix TURN SCORE`")
    assert said[3] == "Taken back: +++- for 1234."
    assert said[4].startswith("A score is up to 4 signs")
    assert (match.scored, match.prompt) == ([("1234", (3, 0))], "Your guess 2 of 10")


def test_undo_asks_the_same_guess_again_and_gives_nobody_an_extra_turn():
    match = duel("random")
    say(match, "1234", "0", "1235")
    first = match.scored[0][0]
    say(match, "undo")
    assert match.asked == first
    say(match, "-")
    assert match.prompt.startswith("My guess 2")
    say(match, honest(match, "1234"))
    assert (len(match.scored), match.hunt.used) == (2, 2)


@pytest.mark.parametrize("repair", [["undo", "+"], ["fix 1 +"]])
def test_a_win_given_by_mistake_is_repaired_and_the_code_that_it_told_is_replaced(repair):
    match = duel()
    said = say(match, "5612", "++++", "5678", *repair)
    assert said[1:3] == ["I win, in 1 guess. My code was 5678.", "This game is over."]
    assert "I now hold another" in said[3]
    assert (match.scored, match.prompt) == ([("1234", (1, 0))], "Your guess 2 of 10")
    assert match.hunt.secret != "5678"
    assert peg_score("5612", match.hunt.secret) == (2, 0)


@pytest.mark.parametrize(("guess", "result"), [("5678", "You win"), ("5612", "A draw: neither")])
def test_a_repair_keeps_the_code_once_the_player_has_finished(guess, result):
    match = duel(max_guesses=1)
    assert say(match, guess, "++++", "undo", "0")[3].startswith(result)
    assert match.hunt.secret == "5678"


def test_a_win_that_contradicts_earlier_scores_is_not_accepted():
    match = duel()
    say(match, "1234", "+++", "1235")
    assert peg_score("1234", match.asked) != (3, 0)  # it guesses a code that cannot be the secret
    assert say(match, "++++")[0].startswith("No code fits")
    assert not match.over


def test_repairs_explain_their_own_form():
    match = duel()
    assert say(match, "undo", "fix 1 +") == ["You have given no score yet."] * 2
    said = say(match, "1234", "+", "fix 2 +", "fix 1", "secret 11", "secret 1567", "FIX 1 2 1")
    assert said[2] == said[3] == "Give a turn from 1 to 1 and its score, such as `fix 1 +-`."
    assert said[4].startswith("A code is 4 different digits")
    assert said[5:] == ["Every score is right for 1567.", "Turn 1: 1234 now scores ++-."]


ENTRIES = ["123", "567", "+", "0", "+++", "--", "undo", "fix 1 +++", "fix 2 0", "secret 123", "?"]


@given(st.lists(st.sampled_from([*ENTRIES, "7", "12", "ctsrp"]) | st.text(max_size=8), max_size=25))
def test_nothing_typed_breaks_a_match_or_becomes_markup(lines):
    solo = [WarmerColder(1, 20, 4, Random(1)), Shapes(NAMES, 5, 3, Random(1))]
    for match in [duel(length=3), *solo]:
        for line in [*lines, "<script>"]:
            assert "<script" not in message_html(match.enter(line)) + boards_html(match)
    assert all(match.used <= match.max_guesses for match in solo)
