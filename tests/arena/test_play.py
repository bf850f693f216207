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


def holding(secret, game):
    getattr(game, "solo", game).secret = secret
    return game


def say(game, *lines):
    return ["\n".join(game.enter(line)) for line in lines]


def duel(level="best", max_guesses=10, length=4):
    return holding("5678"[:length], Duel(CodeGame(length), max_guesses, level, Random(1)))


def honest(game, secret):
    return "{} {}".format(*peg_score(game.asked, secret))


def test_warmer_colder_refusals_cost_nothing_and_are_never_the_previous_guess():
    game = holding("30", WarmerColder(1, 100, 4, Random()))
    said = say(game, "50", "abc", "101", "050", " 40 ", "20", "30")
    assert said[1] == said[2] == "Type a whole number from 1 to 100."
    assert said[3:6] == ["You have tried 50 already.", "Hint: Warmer", "Hint: Same Distance"]
    assert said[6] == "You found it in 4 guesses: 30."


def test_a_loss_tells_the_secret_and_ends_the_game():
    game = holding("6611", mastermind(Random()))
    said = say(game, *["1 1 1 6"] * 10, "6611")
    assert said[-2:] == ["Score: +--\nNo guesses left. The code was 6611.", "This game is over."]


def test_invalid_shapes_cost_warnings_and_then_guesses():
    game = holding("ctsrp", Shapes(NAMES, 2, 3, Random()))
    said = say(game, "ctsrx", "cts", "ccsrp", "Triangle, square, R,P,C", "x")
    assert [line.split(".")[0] for line in said[:3]] == [
        "The only shapes are c t s r p",
        "A guess has 5 shapes",
        "Use each shape once",
    ]
    assert said[3] == "Marks: adjacent adjacent adjacent adjacent wrong"
    assert said[4].endswith("costs a guess.\nNo guesses left. The order was ctsrp.")


def test_an_invalid_guess_has_a_row_and_a_number_only_if_it_used_a_guess():
    game = holding("ctsrp", Shapes(NAMES, 5, 1, Random()))
    say(game, "free", "coach", "tcsrp", "costly", "tcspr")
    assert [row[0] for row in game.boards()["Your guesses"]] == [
        "free",
        "tcsrp",
        "costly",
        "tcspr",
    ]
    assert re.findall(r'turn">(\d*)<', boards_html(game)) == ["", "1", "2", "3"]
    assert game.prompt.startswith("Guess 4 of 5")


def test_the_coach_counts_and_compares_at_guess_it_for_free():
    game = holding("4567", CodeBreaking(CodeGame(), 10, Random()))
    before, _, good, _, wasted = say(game, "coach", "1245", "?", "1245", "coach")
    assert before.startswith("The secret could be any of 4,536 codes.\nTip: ")
    assert good == (
        "1,155 codes still fit the answers. Your guess 1245 ruled out 3,381 codes.\n"
        "That was a good guess. The best one is only a little better."
    )
    assert re.search(r"ruled out nothing.\nGuessing \d{4} would have ruled out more codes", wasted)
    assert game.used == 2


def test_the_coach_knows_best_play_at_warmer_colder():
    game = holding("7", WarmerColder(1, 50, 6, Random()))
    said = say(game, "25", "coach", "1", "coach", "show")
    assert said[1].endswith("That was a very good guess. I cannot find a better one.")
    assert said[3].startswith(
        "11 numbers still fit the answers. Your guess 1 ruled out 38 numbers."
    )
    assert re.search(r"Guessing 2\d would have given you a better chance to win.\nTip: ", said[3])
    assert said[4] == "11 numbers still fit. I list them once 10 or fewer do."


def test_the_coach_knows_best_play_at_shapes():
    game = holding("prstc", Shapes(NAMES, 5, 3, Random()))
    said = say(game, "ctsrp", "coach", "ctsrp", "coach")
    assert "I cannot find a better one." in said[1]
    assert "ruled out nothing.\nAnother guess would have found the secret sooner" in said[3]


def test_the_coach_names_the_last_secret_only_when_asked():
    game = holding("30", WarmerColder(1, 100, 7, Random()))
    *_, advice, shown = say(game, "40", "20", "50", "coach", "show")
    assert advice.splitlines() == [
        "Only one number still fits the answers. Your guess 50 ruled out nothing.",
        "The earlier answers were already enough to work out the secret.",
        "Try to work it out. If you are stuck, type `show` to see it.",
    ]
    assert (shown, game.used) == ("The secret is 30.", 3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "new_game",
    [
        lambda rng: WarmerColder(101, 130, 6, rng),
        lambda rng: Shapes(NAMES[:4], 5, 3, rng),
        lambda rng: CodeBreaking(CodeGame(3), 10, rng),
    ],
)
def test_the_coach_never_names_one_of_the_last_secrets(new_game):
    rng, asked = Random(1), 0
    for game in (new_game(rng) for _ in range(10)):
        for guess in rng.sample(list(game.secrets), 4):
            advice = say(game, guess, "coach")[1]
            if len(left := game.remaining(len(game.rows))) <= 10 and not game.over:
                asked += 1
                # A count may look like a code, so it is left out.
                assert not set(left) & set(re.findall(r"\w+", advice.partition("\n")[2]))
    assert asked > 5


@pytest.mark.parametrize("length", [3, 4])
@pytest.mark.parametrize("level", LEVELS)
def test_the_computer_finds_an_honestly_scored_code(level, length):
    game, secret = duel(level, length=length), "9051"[:length]
    while not game.over:
        [said] = say(game, honest(game, secret) if game.asked else "1234"[:length])
    assert game.scored[-1][0] == secret
    assert said == f"I win, in {game.solo.used} guesses. My code was {'5678'[:length]}."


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
    game = duel(max_guesses=1)
    assert say(game, guess, score)[1].startswith(result)
    assert game.over


def test_an_impossible_score_is_named_at_once_and_can_be_undone():
    game = duel()
    said = say(game, "1234", "+++-", "1234", "undo", "+++++", "+++")
    assert said[1].startswith("No code fits these scores")
    assert said[2].startswith("Type `fix TURN SCORE`")
    assert said[3] == "Taken back: +++- for 1234."
    assert said[4].startswith("A score is up to 4 signs")
    assert (game.scored, game.prompt) == ([("1234", (3, 0))], "Your guess 2 of 10")


def test_undo_asks_the_same_guess_again_and_gives_nobody_an_extra_turn():
    game = duel("random")
    say(game, "1234", "0", "1235")
    first = game.scored[0][0]
    say(game, "undo")
    assert game.asked == first
    say(game, "-")
    assert game.prompt.startswith("My guess 2")
    say(game, honest(game, "1234"))
    assert (len(game.scored), game.solo.used) == (2, 2)


@pytest.mark.parametrize("repair", [["undo", "+"], ["fix 1 +"]])
def test_a_win_given_by_mistake_is_repaired_and_the_code_that_it_told_is_replaced(repair):
    game = duel()
    said = say(game, "5612", "++++", "5678", *repair)
    assert said[1:3] == ["I win, in 1 guess. My code was 5678.", "This game is over."]
    assert "I now hold another" in said[3]
    assert (game.scored, game.prompt) == ([("1234", (1, 0))], "Your guess 2 of 10")
    assert game.solo.secret != "5678"
    assert peg_score("5612", game.solo.secret) == (2, 0)


@pytest.mark.parametrize(("guess", "result"), [("5678", "You win"), ("5612", "A draw: neither")])
def test_a_repair_keeps_the_code_once_the_player_has_finished(guess, result):
    game = duel(max_guesses=1)
    assert say(game, guess, "++++", "undo", "0")[3].startswith(result)
    assert game.solo.secret == "5678"


def test_a_win_that_contradicts_earlier_scores_is_not_accepted():
    game = duel()
    say(game, "1234", "+++", "1235")
    assert peg_score("1234", game.asked) != (3, 0)  # it guesses a code that cannot be the secret
    assert say(game, "++++")[0].startswith("No code fits")
    assert not game.over


def test_repairs_explain_their_own_form():
    game = duel()
    assert say(game, "undo", "fix 1 +") == ["You have given no score yet."] * 2
    said = say(game, "1234", "+", "fix 2 +", "fix 1", "secret 11", "secret 1567", "FIX 1 2 1")
    assert said[2] == said[3] == "Give a turn from 1 to 1 and its score, such as `fix 1 +-`."
    assert said[4].startswith("A code is 4 different digits")
    assert said[5:] == ["Every score is right for 1567.", "Turn 1: 1234 now scores ++-."]


ENTRIES = ["123", "567", "+", "0", "+++", "--", "undo", "fix 1 +++", "fix 2 0", "secret 123", "?"]
ENTRIES += ["show"]


@pytest.mark.slow
@given(st.lists(st.sampled_from([*ENTRIES, "7", "12", "ctsrp"]) | st.text(max_size=8), max_size=25))
def test_nothing_typed_breaks_a_game_or_becomes_markup(lines):
    solo = [WarmerColder(1, 20, 4, Random(1)), Shapes(NAMES, 5, 3, Random(1))]
    for game in [duel(length=3), *solo]:
        for line in [*lines, "<script>"]:
            assert "<script" not in message_html(game.enter(line)) + boards_html(game)
    assert all(game.used <= game.max_guesses for game in solo)
