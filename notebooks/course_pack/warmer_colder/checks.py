from functools import cache, partial
from guesskit.arena.rules import warmth
from guesskit.checks import Cases, Puzzle, SecretGame, any_order, drawn_once, exercise, grade_examples, hidden, numbers, words
from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS
NUMBERS = range(LOWEST, HIGHEST + 1)
HINTS = ['Warmer', 'Colder', 'Same Distance']

def triples(size):
    """Every (guess, previous_guess, secret_number) among the lowest numbers, smallest first."""
    small = NUMBERS[:size]
    found = [(g, p, s) for g in small for p in small for s in small if g != p]
    return sorted(found, key=lambda case: (case[2] in case[:2], max(case)))
SMALL = triples(7)
NO_TIE = [case for case in SMALL if warmth(*case) != 'Same Distance']
ONE_SIDE = Cases(((g, p, s) for g, p, s in NO_TIE if (g < s) == (p < s)))
BOTH_SIDES = Cases(((g, p, s) for g, p, s in NO_TIE if (g < s) != (p < s)))

@exercise('get_hint', weight=2)
def test_closer_or_further(student):
    """A guess closer to the secret is Warmer, and one further from it is Colder."""
    student.get_hint.agrees(ONE_SIDE)

@exercise('get_hint')
def test_across_the_secret(student):
    """That also holds when the two guesses lie on different sides of the secret."""
    student.get_hint.agrees(BOTH_SIDES)

@exercise('get_hint')
def test_tie(student):
    """A tie, and only a tie, is Same Distance."""

    def about_ties(hint, *case):
        return hint if warmth(*case) == 'Same Distance' else hint == 'Same Distance'
    student.get_hint.agrees(SMALL, by=about_ties)

@cache
def example_domain():
    return Cases(triples(20))

@exercise('get_hint_examples')
def test_examples(student):
    """Your examples are right, and catch every known mistake."""
    allowed = f'use whole numbers from {LOWEST} to {LOWEST + 19}, and two different guesses.'
    grade_examples(student.get_hint_examples, 'get_hint', example_domain(), allowed=allowed)

@exercise('is_valid_guess', weight=2)
def test_range(student):
    """Numbers from {LOWEST} to {HIGHEST} are valid, both ends included, and no others."""
    edges = [LOWEST + 4, LOWEST, HIGHEST, LOWEST - 1, HIGHEST + 1, LOWEST + 1, HIGHEST - 1]
    student.is_valid_guess.agrees([(n, []) for n in [*edges, -5, 10 * HIGHEST]])

@exercise('is_valid_guess', weight=2)
def test_repeats(student):
    """A number that was guessed before is not valid, and the list stays as it is."""
    a, b, c, d = NUMBERS[4:12:2]
    earlier = [[a], [a, b], [c, a, b]]
    cases = [(n, guessed) for guessed in earlier for n in (a, b, c, d)]
    student.is_valid_guess.agrees(cases, unchanged=True)
PUZZLE = Puzzle(secrets=[str(number) for number in NUMBERS], guesses=MAX_ATTEMPTS, mentions=lambda text: [str(number) for number in numbers(text)])
NOT_NUMBERS = ['abc', '4.5', '', '12x', 'x12', '1 2', '4,5', '5-', '-', ' ']
OUT_OF_RANGE = [str(n) for n in (HIGHEST + 1, LOWEST - 1, -5, 10 * HIGHEST)]

def game_of(student):
    return SecretGame(student.number_guessing_game, PUZZLE)

def hints_in(text):
    return words(text, *HINTS) or [None]

def hints_after(game, refused=()):
    """Guess around the secret, and type the refused entries before the second and fourth guess."""
    plans = []
    rounds = game.rounds(2, lambda secret: LOWEST + 6 <= int(secret) <= HIGHEST - 6)
    for found, offsets in zip(rounds * 2, [(5, 2, -2, -4, 1, 6), (-1, -6, 3, -3, -2, 4)], strict=False):
        secret = int(found.secret)
        guesses = [secret + offset for offset in offsets if secret + offset in NUMBERS]
        entries, expected = ([str(guesses[0])], [None])
        for turn in range(1, min(len(guesses), MAX_ATTEMPTS - 1)):
            extra = [entry or entries[0] for entry in refused] if turn % 2 else []
            entries += [*extra, str(guesses[turn])]
            expected += [None] * len(extra) + [warmth(guesses[turn], guesses[turn - 1], secret)]
        plans.append((found, entries, expected))
    parsers = [lambda text: hints_in(text)[0], lambda text: hints_in(text)[-1]]
    game.replies(plans, 'Hint', parsers)
    return plans

@exercise('number_guessing_game', weight=2)
def test_win(student):
    """The right guess ends the game, and a wrong one does not."""
    game = game_of(student)
    game.ends_on_a_win()
    [found] = game.rounds(1, lambda secret: len(secret) > 1)
    parts = [part for part in (found.secret[-1], found.secret[:-1]) if part in PUZZLE.valid]
    played = found.play([part for part in parts if part != found.secret])
    if played.ending == 'finished':
        reason = f'The game ended here, but the secret is {found.secret}.'
        played.fail(played.turns, reason, 'a part wins', trait='takes a part of the secret for it')

@exercise('number_guessing_game', weight=3)
def test_game_hints(student):
    """From the second valid guess on, a hint compares it with the previous valid guess."""
    game = game_of(student)
    found, entries, _ = hints_after(game)[0]
    dialogue = found.play(entries)
    later = {line for turn in range(2, dialogue.turns + 1) for line in dialogue.reply(turn).split('\n')}
    for line in dialogue.reply(1).split('\n'):
        is_legend = all((line in dialogue.reply(turn) for turn in range(2, dialogue.turns + 1)))
        if len(words(line, *HINTS)) == 1 and line in later and (not is_legend):
            reason = 'The first guess has no previous guess to compare with, so it gets no hint.'
            dialogue.fail(1, reason, 'hint on the first guess', trait='hints after the first guess')
    if game.holds(lambda: test_refuses_out_of_range(student)):
        hints_after(game, OUT_OF_RANGE[:1])
    if game.holds(lambda: test_refuses_repeats(student)):
        hints_after(game, [None])

@exercise('number_guessing_game', weight=2)
def test_attempts(student):
    """The game ends after {MAX_ATTEMPTS} wrong guesses."""
    game_of(student).ends_when_guesses_run_out()

@exercise('number_guessing_game')
def test_win_count(student):
    """A win prints how many attempts it took."""
    game_of(student).win_tells_the_count()

@exercise('number_guessing_game', after='test_attempts')
def test_loss(student):
    """A loss prints the secret."""
    game_of(student).loss_tells_the_secret()

@exercise('number_guessing_game', after='test_attempts')
def test_last_attempt(student):
    """The right guess on the last attempt is a win."""
    game_of(student).last_guess_can_win()

@exercise('number_guessing_game')
def test_refuses_text(student):
    """Text that is no whole number is refused, and costs no attempt."""
    game_of(student).refuses(NOT_NUMBERS, 'it is no whole number.')

@exercise('number_guessing_game')
def test_refuses_out_of_range(student):
    """A number outside {LOWEST} to {HIGHEST} is refused, and costs no attempt."""
    game = game_of(student)
    like_the_secret = [f'-{game.round.secret}', f'{game.round.secret}{HIGHEST}']
    like_the_secret = [text for text in like_the_secret if int(text) not in NUMBERS]
    game.refuses(OUT_OF_RANGE + like_the_secret, 'it is out of range.')

@exercise('number_guessing_game')
def test_refuses_repeats(student):
    """A repeated guess is refused, and costs no attempt."""
    game = game_of(student)
    why = 'it is no repeat: it only shares a digit with an earlier guess.'
    game.accepts(look_alikes(game.round.secret), why, 'takes a new number for a repeat')
    first, second = game.round.misses(2)
    game.refuses([first, first, f'0{first}'], 'it was guessed before.')
    game.refuses([first], 'it was guessed before.', after=2)
    game.refuses([second], 'it was guessed before.', after=2)

def look_alikes(secret):
    """Different guesses whose digits are parts of one another, such as 62, 6, 2 and 26."""
    rows = ([text, text[:-1], text[-1], text[::-1]] for text in PUZZLE.spread)
    fitting = (row for row in rows if len(set(row) & PUZZLE.valid - {secret}) == len(row))
    return next(fitting, [])[:MAX_ATTEMPTS - 1]

@exercise('number_guessing_game')
def test_secret(student):
    """The secret can be any number from {LOWEST} to {HIGHEST}, and no other."""
    game = game_of(student)
    game.notes_a_shown_secret()
    game.draws_any_secret()

@exercise('number_guessing_game')
def test_second_game(student):
    """Each game draws a new secret, and starts with all of its attempts."""
    game_of(student).starts_afresh()

def narrowing(candidate_lists, pool):
    pairs = [(g, p) for g in pool for p in pool if g != p]
    return [(c, g, p, hint) for c in candidate_lists for g, p in pairs for hint in HINTS]
A, B, C, D, E, F = NUMBERS[:6]
WHOLE_RUN = Cases(narrowing([[A, B, C], [A, B, C, D, E, F]], [A, C, D, F]))

@exercise('narrow', weight=2)
def test_keeps_what_fits(student):
    """It keeps exactly the candidates that would have given the hint."""
    student.narrow.agrees(WHOLE_RUN, on=any_order)

@exercise('narrow')
def test_narrows_again(student):
    """It works from the candidates that it is given, and leaves that list as it is."""
    cases = narrowing([[B, E], [F, A, D], [HIGHEST, C]], [A, C, F])
    student.narrow.agrees(cases, on=any_order, unchanged=True)

@exercise('get_hint', further=True)
def test_more_of_get_hint(student, rng):
    """Further cases."""
    student.get_hint.agrees([tuple(rng.sample(NUMBERS, 3)) for _ in range(60)])

@exercise('is_valid_guess', further=True)
def test_more_of_is_valid_guess(student, rng):
    """Further cases."""
    earlier = [rng.sample(NUMBERS, 5) for _ in range(10)]
    student.is_valid_guess.agrees([(n, e) for e in earlier for n in (*e[::2], e[0] * 2, -e[1])])

@exercise('narrow', further=True)
def test_more_of_narrow(student, rng):
    """Further cases."""
    student.narrow.agrees(narrowing([rng.sample(NUMBERS, 9)], rng.sample(NUMBERS, 3)), on=any_order)

@exercise('number_guessing_game', further=True)
def test_more_of_number_guessing_game(student):
    """Further cases."""
    game = game_of(student)
    first, too_high = (game.round.misses(1), [str(HIGHEST + step) for step in (1, 2, 3)])
    kinds = [NOT_NUMBERS[:1] * 3, too_high, OUT_OF_RANGE[1:2], first * 3]
    plays = [([*first, *kind], MAX_ATTEMPTS + 1 + len(kind)) for kind in kinds]
    game.takes_as_long(([], MAX_ATTEMPTS), *plays)
