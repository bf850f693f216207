"""Games are graded by playing them, in the student's own wording."""

import ast
from pathlib import Path

import pytest

from grader_kit import broken_rules, edited, grade_one, reference
from guesskit import checks, games

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

DRAW = "secret_number = random.randint(LOWEST, HIGHEST)"
HINT = 'print("Hint:", get_hint(guess, guessed_numbers[-2], secret_number))'
LOSS = 'print(f"No attempts left. My number was {secret_number}.")'
WIN = 'print(f"You found it! Attempts: {len(guessed_numbers)}")'
BREAKS = (f"{WIN}\n            return", f"{WIN}; break")
ASK = 'input("Your guess: ")'
MARKS = 'print("Marks:", " ".join(check_guess(player_guess, secret_arrangement)))'
SCORE = 'print("Score:", format_score(plus, minus))'


def game(course, name, *edits):
    stage = course.exercise(name)[0].name
    imports = "import datetime, os, secrets, sys, time"
    return grade_one(course, name, imports, edited(reference(course, stage), *edits))


@pytest.mark.parametrize(
    "edit",
    [
        (DRAW, f"random.seed(); {DRAW}"),
        (DRAW, f"random.seed(int(time.time())); {DRAW}"),
        (DRAW, f"random.seed(str(datetime.datetime.now())); {DRAW}"),
        (DRAW, "secret_number = random.Random().randrange(100) + 1"),
        (DRAW, "secret_number = secrets.randbelow(100) + 1"),
        (DRAW, "secret_number = int(random.random() * 100) + 1"),
        (DRAW, "secret_number = int(time.time() * 1000) % 100 + 1"),
        (DRAW, "import numpy; secret_number = int(numpy.random.randint(1, 101))"),
        (DRAW, "import numpy; secret_number = int(numpy.random.default_rng().integers(1, 101))"),
        (DRAW, "random.choice(['Hi', 'Ho']); secret_number = random.getrandbits(30) % 100 + 1"),
        (DRAW, f"input('What is your name? '); input('Press Enter to start'); {DRAW}"),
        (HINT, f"print('debug', secret_number, 'Colder?'); {HINT}; print('warmer = closer')"),
        (HINT, HINT.replace('"Hint:",', '"You are",').replace("number))", "number).lower())")),
        (HINT, f"time.sleep(5); os.system('clear'); print('\\033[31m', end=''); {HINT}"),
        (ASK, 'input("Type a number and press Enter (I say warmer or colder): ")'),
        (ASK, "(print('Guess:'), sys.stdin.readline())[1]"),
        (WIN, "print('Yes, on your', ['first', 'second', 'third', '4th', '5th', '6th', '7th']"
         "[len(guessed_numbers) - 1], 'try.'); exit()"),
        (LOSS, f"{LOSS}; input('Play again? (y/n) ')"),
        (DRAW, f"input('What shall I call you? '); int(input('And your age? ')); {DRAW}"),
        (DRAW, f"assert input('Shall we play? (y/n) ') == 'y'; {DRAW}"),
        (DRAW, f"input('Who is guessing? '); input('Press Enter to start'); {DRAW}"),
        (WIN, f"{WIN}; input('How did you like it? ')"),
        (LOSS, f"{LOSS}; input('Any last words? ')"),
    ],
)  # fmt: skip
def test_right_number_games_in_other_styles(course, edit):
    result = game(course, "number_guessing_game", edit)
    assert result.status == "passed", result.evidence


@pytest.mark.parametrize(
    "marks",
    [
        "print(check_guess(player_guess, secret_arrangement))",
        "print('correct = in place, adjacent = near, wrong = far')"
        "; print(*check_guess(player_guess, secret_arrangement), sep='\\n')"
        "; print('Wrong guess!' * (player_guess != secret_arrangement))",
        "print('MARKS:'); [print(s, '-', m.upper()) for s, m in "
        "zip(player_guess, check_guess(player_guess, secret_arrangement))]",
        f"print('incorrect', check_guess(secret_arrangement, player_guess)); {MARKS}",
    ],
)
def test_marks_in_other_layouts(course, marks):
    result = game(course, "shape_game", (MARKS, marks))
    assert result.status == "passed", result.evidence


@pytest.mark.parametrize(
    "score",
    [
        "print('-' * 20); print(guess, '->', format_score(plus, minus) or 'nothing')",
        "print(f'Guess {guesses_used} - {plus} plus and {minus} minus')",
        "print('Score:', (plus, minus))",
        "print(f'{minus} cows and {plus} bulls')",
        "print(f'Cows: {plus}, bulls: {minus}')",
        "print(f'Try {guesses_used}: minuses = {minus}, pluses = {plus}, 4 is the most')",
        "print(f'Score: -{minus} +{plus}')",
        "print(f'{minus} digits in the wrong place, {plus} in the right place')",
        "print(f'{plus} bulls ' * bool(plus) + f'{minus} cows' * bool(minus) or 'Nothing')",
        "print('Score:', ' '.join(format_score(plus, minus)), '(+ in place, - elsewhere)')",
    ],
)
def test_scores_in_other_layouts(course, score):
    result = game(course, "guess_it_game", (SCORE, score))
    assert result.status == "passed", result.evidence


@pytest.mark.parametrize(
    ("score", "is_held"),
    [
        ("print(f'{minus} near and {plus} hit')", True),
        ("print(f'{minus} bulls and {plus} cows')", True),
        ("print('Score:', 'X' * plus + 'o' * minus)", True),
        ("print(f'{minus} plus and {plus} minus')", False),
        ("print(f'{plus} minus and {minus} plus')", False),
        ("print('Score:', format_score(plus, 0))", False),
    ],
)
def test_a_score_is_called_wrong_only_if_its_words_say_so(course, score, is_held):
    result = game(course, "guess_it_game", (SCORE, score))
    assert broken_rules(result) == ["After a valid guess it prints the score."]
    assert result.needs_review == is_held
    assert not (is_held and result.mistake)


NEW = "not is_valid_guess(int(text), guessed_numbers)"
IN_RANGE = "not is_valid_guess(int(text), [])"
CODE = "not is_valid_code(guess)"
PARSE = f"parse_guess({ASK})"
MISSHAPEN = "len(set(guess)) != 4 or len(guess) != 4 or guess[0] == '0'"
WARMER, CODES, SHAPES = "number_guessing_game", "guess_it_game", "shape_game"


@pytest.mark.parametrize(
    ("name", "old", "new", "rule"),
    [
        (WARMER, NEW, f"{NEW} or text[::-1] in map(str, guessed_numbers)", "A repeated"),
        (WARMER, NEW, f"{IN_RANGE} or text in map(str, guessed_numbers)", "A repeated"),
        (WARMER, ".strip()", ".replace(' ', '')", "Text that"),
        (WARMER, ".strip()", ".strip().lstrip('-')", "A number outside"),
        (WARMER, "guess == secret_number", "str(guess) in str(secret_number)", "The right"),
        (CODES, CODE, f"{MISSHAPEN} or not guess.lstrip('-').isdecimal()", "An invalid"),
        (CODES, CODE, f"{MISSHAPEN} or not guess.replace('.', '').isdecimal()", "An invalid"),
        (CODES, CODE, "not is_valid_code(guess[:4]) or guess[4:].isdecimal()", "An invalid"),
        (CODES, ".strip()", ".strip().removeprefix('+')", "An invalid"),
        (SHAPES, PARSE, f"parse_guess(''.join(filter(str.isalpha, {ASK})))", "The first 3"),
        (SHAPES, PARSE, f"parse_guess({ASK}.replace('x', ''))", "The first 3"),
    ],
)
def test_a_loose_test_of_an_entry_costs_its_rule(course, name, old, new, rule):
    result = game(course, name, (old, new))
    assert [title[: len(rule)] for title in broken_rules(result)] == [rule]
    assert not result.needs_review


@pytest.mark.parametrize(
    ("name", "edits"),
    [
        ("number_guessing_game", [("not text.isdecimal()", "False"), (NEW, "False")]),
        ("guess_it_game", [(CODE, "False")]),
        ("guess_it_game", [(CODE, "False"), ("guesses_used < MAX_GUESSES", "True")]),
        ("shape_game", [(PARSE, f"parse_guess({ASK}) or SHAPES")]),
    ],
)
def test_a_game_that_refuses_nothing_earns_no_rule_about_refusing(course, name, edits):
    rules = game(course, name, *edits).rules
    about_refusing = [r for r in rules if "refused" in r.title or "invalid" in r.title]
    assert len(about_refusing) > 1 and not any(rule.score for rule in about_refusing)


@pytest.mark.parametrize(
    ("name", "old", "shown", "is_told"),
    [
        ("number_guessing_game", DRAW, "secret_number", True),
        ("number_guessing_game", HINT, "'trace', guess, secret_number", True),
        ("number_guessing_game", DRAW, "*range(1, 101)", False),
        ("number_guessing_game", HINT, "guess, len(guessed_numbers)", False),
        ("guess_it_game", SCORE, "list(secret)", True),
        ("shape_game", MARKS, "'TRACE', secret_arrangement, player_guess", True),
        ("shape_game", MARKS, "player_guess", False),
    ],
)
def test_a_secret_that_is_printed_in_play_gets_a_note(course, name, old, shown, is_told):
    result = game(course, name, (old, f"{old}; print({shown})"))
    assert result.status == "passed"
    assert ["prints its secret" in note for note in result.notes] == [True] * is_told


@pytest.mark.parametrize("mark", ["X", "*", " ", "0", "_"])
def test_a_character_that_marks_a_used_peg_may_be_a_colour(course, mark):
    code = f"""
    def score_pegs(guess, secret):
        left = [{mark!r} if g == s else s for g, s in zip(guess, secret)]
        rest = [g for g, s in zip(guess, secret) if g != s]
        white = 0
        for colour in rest:
            if colour != {mark!r} and colour in left:
                left[left.index(colour)] = {mark!r}
                white += 1
        return len(guess) - len(rest), white
    """
    result = grade_one(course, "score_pegs", code)
    assert broken_rules(result) == ["It works for strings of any one length, and for any symbols."]
    assert "any character can be a colour" in result.explanation


@pytest.mark.parametrize(
    ("name", "first", "setting"),
    [
        (CODES, "guesses_used = 0", "MAX_GUESSES = int(input('Number of tries: '))"),
        (WARMER, DRAW, "HIGHEST = int(input('Enter the upper number: '))"),
    ],
)
def test_a_setting_is_given_the_value_that_the_rules_have(course, name, first, setting):
    assert game(course, name, (first, f"{setting}; {first}")).status == "passed"


@pytest.mark.parametrize(("test", "refuses"), [(CODE, True), ("len(guess) != 4", False)])
def test_a_game_that_counts_nothing_shows_by_its_replies_what_it_refuses(course, test, refuses):
    edits = ("guesses_used < MAX_GUESSES", "True"), (" Guesses: {guesses_used}", ""), (CODE, test)
    broken = broken_rules(game(course, CODES, *edits))
    assert ("An invalid code is refused, and costs no guess." not in broken) == refuses


def test_points_that_a_choice_from_a_menu_may_have_cost_are_held(course):
    menu = "print('Level A has 9 tries, B has 7'); MAX_ATTEMPTS = 7 + 2 * (input('So? ') != 'B')"
    result = game(course, WARMER, (DRAW, f"{menu}; {DRAW}"))
    assert [doubt.code for doubt in result.doubts] == ["chosen_answer"]


def test_a_solver_that_reads_only_signs_is_not_blamed_for_numbers(course):
    read = 'parse_score(input("Your score: "))'
    signs = '(lambda text: (text.count("+"), text.count("-")))(input("Your score: "))'
    assert broken_rules(game(course, "solver_game", (read, signs))) == [
        "An entry that is no score is asked for again, about the same guess."
    ]


def test_a_new_number_that_is_taken_for_a_repeat_is_shown_and_explained(course):
    result = game(course, WARMER, (NEW, f"{IN_RANGE} or text in str(guessed_numbers)"))
    assert [line.typed for line in result.evidence.transcript if line.typed] == ["62", "6"]
    assert result.mistake == "part-of-a-guess-taken-for-a-repeat"


def test_a_count_below_zero_is_not_the_count(course):
    result = game(course, "number_guessing_game", ("Attempts: {len", "Attempts: {-len"))
    assert broken_rules(result) == ["A win prints how many attempts it took."]
    edits = ("Attempts: {len", "Attempts:-{len"), ("number was {", "number was :-{")
    assert game(course, "number_guessing_game", *edits).status == "passed"


def test_an_answered_pause_is_not_taken_for_the_next_bare_prompt(course):
    start = "secret_arrangement = random_arrangement()"
    edits = (start, f"input('Hit Enter to begin'); {start}"), (ASK, 'input("> ")')
    assert game(course, "shape_game", *edits).status == "passed"


@pytest.mark.parametrize(
    ("file", "name", "mistake"),
    [
        ("asks-a-name-first", "number_guessing_game", None),
        ("no-limit", "number_guessing_game", "attempts-never-run-out"),
        ("repeats-allowed", "number_guessing_game", "repeat-costs-an-attempt"),
        ("range-not-checked", "number_guessing_game", "out-of-range-costs-an-attempt"),
        ("solver-stops-at-one-candidate", "solver_game", "stops-at-one-candidate"),
    ],
)
def test_one_bug_costs_one_rule_and_is_named(course, file, name, mistake):
    code = (Path(__file__).parents[1] / f"hand_ins/cases/games/{file}.py").read_text("utf-8")
    result = grade_one(course, name, code)
    assert (len(broken_rules(result)), result.mistake) == (bool(mistake), mistake)
    assert not result.needs_review


def test_a_rule_that_could_be_tried_is_not_excused_by_another(course):
    edits = ("< MAX_ATTEMPTS", "<= MAX_ATTEMPTS"), (LOSS, "pass")
    result = game(course, "number_guessing_game", *edits)
    assert len(broken_rules(result)) == 2 and not any(rule.excused_by for rule in result.rules)


def test_one_warning_too_many_is_not_called_warnings_without_end(course):
    result = game(course, "shape_game", ("= MAX_WARNINGS", "= MAX_WARNINGS + 1"))
    assert result.mistake == "seen-charges-too-little-for-invalid-guesses"


def test_a_first_guess_that_cannot_win_is_no_opening_question(course):
    result = game(course, "number_guessing_game", (DRAW, f"{DRAW}; int(input('First guess: '))"))
    assert result.score < result.max_score


@pytest.mark.parametrize(
    "draw",
    [
        "int(random.random() * 50) + 1",
        "int(random.random() * 99) + 1",
        "random.randint(1, 100) // 2 + 1",
        "random.randint(1, 100) | 1",
        "__import__('numpy').random.randint(1, 11)",
    ],
)
def test_a_secret_from_a_part_of_the_range_is_caught(course, draw):
    result = game(course, "number_guessing_game", (DRAW, f"secret_number = {draw}"))
    assert broken_rules(result) == ["The secret can be any number from 1 to 100, and no other."]


def test_replies_in_words_of_their_own_go_to_a_person(course):
    own = HINT.replace("print(", "print({'W': 'Hot', 'C': 'Icy', 'S': 'Level'}[").replace(
        '"Hint:", ', ""
    )
    result = game(course, "number_guessing_game", (HINT, own[:-1] + "[0]])"))
    assert [doubt.code for doubt in result.doubts] == ["other_words"]
    assert "looked for a line that starts with `Hint:`" in result.evidence.reason


def test_a_right_trace_does_not_excuse_a_wrong_labelled_line(course):
    trace = "print(get_hint(guess, guessed_numbers[-2], secret_number)); print('Hint: Warmer')"
    assert len(broken_rules(game(course, "number_guessing_game", (HINT, trace)))) == 1


def test_unreadable_hints_cost_once_and_say_what_was_looked_for(course):
    result = game(course, "number_guessing_game", (HINT, "print('Hot or not')"))
    assert not result.needs_review
    assert len(broken_rules(result)) == 1
    assert "looked for a line that starts with `Hint:`" in result.evidence.reason


@pytest.mark.parametrize("loss", ["pass", "print('It was ' + secret_number)"])
def test_a_bad_loss_message_costs_only_its_own_rule(course, loss):
    assert broken_rules(game(course, "number_guessing_game", (LOSS, loss))) == [
        "A loss prints the secret."
    ]


def test_the_secret_is_found_without_a_variable_or_a_loss_message(course):
    code = edited(reference(course, "warmer_colder"), (LOSS, "pass"), (DRAW, DRAW + " + 0.0"))
    assert broken_rules(grade_one(course, "number_guessing_game", code)) == [
        "A loss prints the secret."
    ]


def test_the_transcript_stops_at_the_first_wrong_turn(course):
    result = game(course, "number_guessing_game", ("not text.isdecimal()", "False"))
    transcript = result.evidence.transcript
    assert [line.typed for line in transcript if line.typed is not None][1:] == ["abc"]
    assert [line.text for line in transcript if line.wrong] == ["[It stops with an error.]"]
    assert result.evidence.replay.startswith('replay("number_guessing_game", [')
    assert "int(text)" in result.evidence.code


@pytest.mark.parametrize(
    ("edit", "marked", "labels"),
    [
        ((HINT, "print('Hm.'); print('Hint: Colder')"), "Hint: Colder", "secret got expected"),
        ((HINT, "print('Hm.')"), "Hm.", "secret got expected"),
        (("< MAX_ATTEMPTS", "<= MAX_ATTEMPTS"), "Your guess: ", ""),
        ((NEW, "int(text) in guessed_numbers"), "Hint: Colder", ""),
    ],
)
def test_the_wrong_reply_is_marked_and_never_what_was_typed(course, edit, marked, labels):
    evidence = game(course, "number_guessing_game", edit).evidence
    assert [(line.text, line.typed) for line in evidence.transcript if line.wrong] == [
        (marked, None)
    ]
    assert list(dict(evidence.rows)) == labels.split()


@pytest.mark.parametrize("fork", [True, False])
def test_a_game_that_asks_for_ever_is_stopped_inside_nested_try(course, fork):
    code = """
    import random
    def ask():
        while True:
            try:
                return int(input())
            except:
                pass
    def number_guessing_game():
        secret = random.randint(1, 100)
        while True:
            try:
                if ask() == secret:
                    return
            except BaseException:
                continue
    """
    result = grade_one(course, "number_guessing_game", code, fork=fork)
    assert result.status == "failed"
    assert "The game ends after 7 wrong guesses." in broken_rules(result)
    assert result.rules[0].status == "passed"


def test_a_fixed_seed_costs_only_the_rule_about_new_secrets(course):
    result = game(course, "number_guessing_game", (DRAW, f"random.seed(42); {DRAW}"))
    assert broken_rules(result) == [
        "Each game draws a new secret, and starts with all of its attempts."
    ]


def test_a_game_that_cannot_be_won_keeps_its_other_points(course):
    result = game(
        course, "number_guessing_game", ("guess == secret_number", "str(guess) == secret_number")
    )
    assert not result.needs_review
    assert 0 < result.score < result.max_score
    assert "A loss prints the secret." not in broken_rules(result)


@pytest.mark.parametrize("clock", ["microsecond", "year"])
def test_a_game_beyond_control_goes_to_a_person(course, clock):
    draw = f"secret_number = datetime.datetime.now().{clock} % 100 + 1"
    assert game(course, "number_guessing_game", (DRAW, draw)).needs_review


@pytest.mark.parametrize(
    "body", ["input()", "print('Warmer Colder Same Distance', *range(101))", "while True: input()"]
)
def test_an_empty_shell_of_a_game_earns_nothing(course, body):
    for name in ("number_guessing_game", "shape_game", "guess_it_game", "solver_game"):
        assert grade_one(course, name, f"def {name}():\n    {body}").score == 0


@pytest.mark.parametrize(
    "edits",
    [
        [('print("Guess:", guess)', 'print(len(candidates), "left. Could it be", guess)')],
        [('parse_score(input("Your score: "))', 'parse_score(input("+? ") + " " + input("-? "))')],
        [('input("Your score: ")', '" ".join([input("Cows? "), input("Bulls? ")][::-1])')],
        [("No code fits those scores.", "Impossible!")],
        [("    while len(", "    input('Who is playing? ')\n    while len(")],
        [("    while len(", "    input('Press Enter when you are ready')\n    while len(")],
        [("guess = random_guess(candidates)", "guess = choose_guess(candidates)")],
    ],
)
def test_right_solver_games_in_other_styles(course, edits):
    result = game(course, "solver_game", *edits)
    assert result.status == "passed", result.evidence


@pytest.mark.parametrize(
    ("edits", "broken"),
    [
        ([(f"\n\n    {LOSS}", f"\n        {LOSS}")], ["A loss"]),
        ([(HINT, f"{HINT}; print('trace', secret_number)"), (LOSS, "print('Lost.')")], ["A loss"]),
        ([(HINT, f"{HINT}; print(secret_number)"), (LOSS, "print('Lost:\\n', secret_number)")], []),
        ([BREAKS, ("No attempts left", "You lost")], ["last"]),
        ([BREAKS, ("No attempts left", "Game over")], []),
        ([BREAKS, ("No attempts left", "You lost 0 games before this one")], []),
    ],
)  # fmt: skip
def test_a_loss_message_belongs_to_a_loss_alone(course, edits, broken):
    titles = broken_rules(game(course, "number_guessing_game", *edits))
    assert len(titles) == len(broken)
    assert all(words in title for words, title in zip(broken, titles, strict=True))


def test_a_dash_after_the_score_is_no_minus(course):
    score = SCORE[:-1] + ', "-", MAX_GUESSES - guesses_used, "guesses left")'
    assert game(course, "guess_it_game", (SCORE, score)).status == "passed"


def test_the_games_use_only_what_any_author_has():
    folder = Path(games.__file__).parent
    trees = [ast.parse(path.read_bytes()) for path in folder.glob("*.py")]
    nodes = [node for tree in trees for node in ast.walk(tree)]
    ours = [n for n in nodes if isinstance(n, ast.ImportFrom) and n.module.startswith("guesskit.")]
    names = {a.name for n in ours if not n.module.startswith("guesskit.games") for a in n.names}
    assert names and names <= set(checks.__all__)
    assert not [node for node in nodes if getattr(node, "attr", "") in ("link", "connection")]
