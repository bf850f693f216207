import math
import re
from collections import Counter
from itertools import permutations, product
from guesskit.arena.rules import shape_marks
from guesskit.checks import Cases, Puzzle, SecretGame, any_order, as_list, exercise, fail, fair_range, grade_examples, hidden, words
from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPE_NAMES, SHAPES
COUNT = len(SHAPES)
ORDERS = [list(order) for order in permutations(SHAPES)]
ROW = ''.join(SHAPES)
ORDER_COUNT = math.factorial(COUNT)
STRANGER = next((letter for letter in 'xzqjkwy' if letter not in SHAPES))
MARKS = ['correct', 'adjacent', 'wrong']
SPELT = sorted(map(repr, SHAPES))

def is_arrangement(value):
    return isinstance(value, list | tuple) and sorted(map(repr, value)) == SPELT

@exercise('random_arrangement', weight=2)
def test_each_shape_once(student):
    """It returns a list with each shape once, and not always the same list."""
    draw = student.random_arrangement
    results = student.once('orders', lambda: [*map(as_list, draw.answers([()] * 200))])
    for result in results:
        if not is_arrangement(result):
            kind = type(result).__name__
            if isinstance(result, list | tuple) and all((shape in SHAPES for shape in result)):
                kind = 'repeats' if len(result) == COUNT else f'{len(result)} shapes'
            reason = f"It should return a list that holds each of {', '.join(SHAPES)} once."
            student.random_arrangement.fail((), result, reason, kind)
    if all((result == results[0] for result in results)):
        reason = f'{len(results)} calls all returned this same order.'
        student.random_arrangement.fail((), results[0], reason, 'constant')

@exercise('random_arrangement')
def test_new_list(student):
    """Each call makes a new list of all the shapes, and leaves `SHAPES` as it is."""
    test_each_shape_once(student)
    student.random_arrangement.makes_new_lists()
    if 'SHAPES' in student:
        before = list(student.SHAPES)
        for _ in range(6):
            result = student.random_arrangement()
            if list(student.SHAPES) != before:
                reason = 'The call changed `SHAPES` itself, which must stay as it is.'
                student.random_arrangement.fail((), result, reason, 'changes SHAPES')
FIRST_DRAWS, DRAWS = (Cases([()] * (15 * ORDER_COUNT)), Cases([()] * (50 * ORDER_COUNT)))

def counted(student, draws):
    """How often each order came, and each shape in each place."""
    orders, places = (Counter(), Counter())
    for answer, times in student.random_arrangement.tally(draws):
        if not is_arrangement((result := as_list(answer))):
            student.random_arrangement.fail((), result, 'This is no order of the shapes.')
        orders[''.join(result)] += times
        for place, shape in enumerate(result):
            places[shape, place] += times
    return (orders, places)

def is_even(counts, freedom, scale=1):
    """Whether their chi-squared is at most one standard deviation above a fair shuffle's mean."""
    mean = counts.total() / len(counts)
    found = scale * sum(((times - mean) ** 2 / mean for times in counts.values()))
    return found <= freedom + math.sqrt(2 * freedom)

@exercise('random_arrangement', weight=3)
def test_equally_likely(student):
    """All {ORDER_COUNT} orders are equally likely."""
    test_each_shape_once(student)
    orders, places = counted(student, FIRST_DRAWS)
    are_even = is_even(orders, ORDER_COUNT - 1) and is_even(places, (COUNT - 1) ** 2, 1 - 1 / COUNT)
    if len(orders) == ORDER_COUNT and are_even:
        return
    orders, places = counted(student, DRAWS)
    calls = len(DRAWS.items)
    if len(orders) < ORDER_COUNT:
        reason = f'In {calls:,} calls, only {len(orders)} of the {ORDER_COUNT} orders came up.'
        fail(reason, f'{len(orders)} orders')
    for (shape, place), times in places.most_common():
        if times not in fair_range(calls, 1 / COUNT, COUNT * COUNT):
            reason = f'In {calls:,} calls, `{shape}` stood at index {place} {times:,} times.'
            fail(f'{reason} A fair shuffle gives about {calls // COUNT:,}.', 'uneven')
    for order, times in orders.most_common():
        if times not in fair_range(calls, 1 / ORDER_COUNT, ORDER_COUNT):
            reason = f'In {calls:,} calls, the order `{order}` came up {times} times.'
            fail(f'{reason} A fair shuffle gives about {calls // ORDER_COUNT}.', 'uneven')

@exercise('find_position')
def test_position(student):
    """It returns the shape's index, counted from 0."""
    student.find_position.agrees([(shape, SHAPES) for shape in SHAPES])

@exercise('find_position')
def test_position_in_any_order(student):
    """It looks in the arrangement that it is given, and leaves that as it is."""
    cases = [(shape, order) for order in ORDERS[::-17] for shape in SHAPES]
    student.find_position.agrees(cases, unchanged=True)

def texts(*typed):
    return [(text,) for text in typed]
VALID = [ROW, ROW[::-1], ROW[1:] + ROW[0]]
UNKNOWN = [ROW[:-1] + STRANGER, STRANGER + ROW[1:], ROW[:2] + '7' + ROW[3:]]
WRONG_LENGTH = [ROW[:-1], ROW + ROW[0], ROW[0], '', ROW + STRANGER]
REPEATED = [ROW[0] + ROW[:-1], ROW[:-1] + ROW[0], ROW[:-1] + ROW[-2], ROW[0] * COUNT]

def with_extras(row):
    """An order with one more character, which is no letter. Only spaces and commas are ignored."""
    return [row + '7', '-' + row, f'{row[:2]}.{row[2:]}']

def is_refused(answer):
    return answer is None

@exercise('parse_guess', weight=2)
def test_letters(student):
    """A valid guess becomes a list of its letters, in the order typed."""
    student.parse_guess.agrees(texts(*VALID), any_sequence=True)

@exercise('parse_guess', weight=2)
def test_separators(student):
    """Spaces, commas and capital letters make no difference."""
    rows = [(' '.join(r), ','.join(r), r.upper(), ','.join(r.upper()), ', '.join(r)) for r in VALID]
    uneven = (f' {ROW} ', f'{ROW[:2]} {ROW[2:]}', f"{ROW[0]},{' '.join(ROW[1:])}")
    student.parse_guess.agrees(texts(*rows[0], *rows[1], *uneven), any_sequence=True)

@exercise('parse_guess')
def test_unknown_shape(student):
    """A guess with an unknown shape gives None."""
    student.parse_guess.agrees(texts(ROW, *UNKNOWN, *with_extras(ROW)), on=is_refused)

@exercise('parse_guess')
def test_length(student):
    """A guess with too few or too many shapes gives None."""
    student.parse_guess.agrees(texts(ROW, *WRONG_LENGTH), on=is_refused)

@exercise('parse_guess')
def test_repeated_shape(student):
    """A guess with one shape twice gives None."""
    student.parse_guess.agrees(texts(ROW, *REPEATED), on=is_refused)

def simplest_first(secret):
    """Each guess against one secret, those with the fewest shapes out of place first."""
    guesses = sorted(ORDERS, key=lambda order: sum(map(str.__ne__, order, secret)))
    return [(guess, secret) for guess in guesses]
AGAINST_ONE = Cases(simplest_first(SHAPES))

def where(mark):
    """For `agrees(on=...)`: which places have this mark."""
    return lambda marks: [found == mark for found in as_list(marks)]

@exercise('check_guess', weight=2)
def test_correct(student):
    """A shape in its place is correct, and no other is."""
    student.check_guess.agrees(AGAINST_ONE, on=where('correct'))

def joins_the_ends(guess, secret):
    return guess[0] == secret[-1] or guess[-1] == secret[0]
AWAY_FROM_ENDS = Cases((case for case in AGAINST_ONE if not joins_the_ends(*case)))
AT_THE_ENDS = Cases((case for case in AGAINST_ONE if joins_the_ends(*case)))

@exercise('check_guess', weight=2)
def test_adjacent(student):
    """A shape one place off, to the left or right, is adjacent. Further away is wrong."""
    student.check_guess.agrees(AWAY_FROM_ENDS, any_sequence=True)

@exercise('check_guess', weight=2)
def test_ends(student):
    """The two ends of the row are not neighbours."""
    student.check_guess.agrees(AT_THE_ENDS, any_sequence=True)
ANOTHER_SECRET = Cases(simplest_first(SHAPES[2:] + SHAPES[1::-1])[:40])

@exercise('check_guess')
def test_any_secret(student):
    """It works for another secret too, and leaves both lists as they are."""
    cases = [case for case in ANOTHER_SECRET if not joins_the_ends(*case)]
    student.check_guess.agrees(cases, unchanged=True, any_sequence=True)

def renamed(guess, secret):
    """The same two orders, with the shapes renamed so that the secret is SHAPES."""
    if not (is_arrangement(guess) and is_arrangement(secret)):
        raise ValueError
    return ([SHAPES[secret.index(shape)] for shape in guess], SHAPES)

@exercise('check_guess_examples')
def test_examples(student):
    """Your examples are right, and catch every known mistake."""
    allowed = 'the guess and the secret must each be a list with every shape once.'
    examples = student.check_guess_examples
    grade_examples(examples, 'check_guess', AGAINST_ONE, allowed=allowed, simplify=renamed)

@exercise('apply_penalty')
def test_warning(student):
    """While a warning is left, an invalid guess costs a warning and no guess."""
    student.apply_penalty.agrees([(3, 5), (2, 5), (1, 5), (1, 1), (2, 3)], any_sequence=True)

@exercise('apply_penalty')
def test_no_warning(student):
    """With no warning left, it costs a guess, and the warnings stay at 0."""
    student.apply_penalty.agrees([(0, 5), (0, 2), (0, 1)], any_sequence=True)
SHAPE_WORD = re.compile(f"(?<![^\\W_])(?<!\\w['’])(?:(?:{'|'.join(SHAPE_NAMES)})s?|[{ROW}]{{{COUNT}}}|[{ROW}])(?![^\\W_])", re.IGNORECASE)

def orders_in(text):
    """Each run of all the shapes in a text, as letters or as names."""
    found = [word.lower() for word in SHAPE_WORD.findall(text)]
    letters = ''.join((w[0] if w in SHAPE_NAMES or w[:-1] in SHAPE_NAMES else w for w in found))
    runs = [letters[start:start + COUNT] for start in range(len(letters) - COUNT + 1)]
    return [run for run in runs if len(set(run)) == COUNT]
NAME = 'Robin'
PUZZLE = Puzzle([''.join(order) for order in ORDERS], MAX_GUESSES, orders_in, opening=[NAME])
INVALID = [UNKNOWN[0], WRONG_LENGTH[0], REPEATED[0], WRONG_LENGTH[1], '']

def game_of(student):
    return SecretGame(student.shape_game, PUZZLE)

def invalid_guesses(count):
    return [INVALID[turn % len(INVALID)] for turn in range(count)]

@exercise('shape_game', weight=2)
def test_win(student):
    """The right order ends the game, however it is typed, and a wrong one does not."""
    game = game_of(student)
    game.ends_on_a_win()
    secret = game.round.secret
    close = [secret[1::-1] + secret[2:], secret[2::-1] + secret[3:], secret]
    game.round.play(close).must_end_after(3, f'only {secret} wins, however close a guess is.', 'takes a close guess for a win')
    for typed in (' '.join(game.round.secret), ','.join(game.round.secret.upper())):
        game.round.play([typed]).must_end_after(1, 'this is the secret, typed in another way.', late='does not know the secret when it is typed in another way')

@exercise('shape_game')
def test_name(student):
    """The game first asks for the player's name, and uses it."""
    game = game_of(student)
    win = game.win(2)
    if not win.opening:
        win.fail(0, "The first `input()` should ask for the player's name.", 'does not ask', trait='does not ask for a name')
    if not any((words('\n'.join(played.printed), NAME) for played in (win, game.loss()))):
        win.fail(2, f'The player is called {NAME}, but the game never prints that.', 'not used', trait='never uses the name')

def marks_in(text, part):
    found = words(text, *MARKS)
    return found[part] if len(found) >= COUNT else None

@exercise('shape_game', weight=3)
def test_game_marks(student):
    """After a valid guess it prints the marks, in the guess's order."""
    game = game_of(student)
    places = list(range(COUNT))
    moves = [[*places[1:], 0], [1, 0, *places[2:]], [*places[:-3], *places[:-4:-1]], [places[-1], *places[:-1]], [2, 0, 1, *places[3:]], [*places[2:], 0, 1]]
    plans = []
    for found, start in zip((game.rounds(2) * 3)[:3], (0, 2, 4), strict=True):
        guesses = [''.join((found.secret[i] for i in move)) for move in moves[start:start + 2]]
        plans.append((found, guesses, [shape_marks(guess, found.secret) for guess in guesses]))
    parts = (slice(COUNT), slice(-COUNT, None))
    game.replies(plans, 'Marks', [lambda text, p=p: marks_in(text, p) for p in parts], ' '.join)

@exercise('shape_game', weight=2)
def test_guesses(student):
    """The game ends after {MAX_GUESSES} wrong guesses, and repeating one is a valid guess."""
    game = game_of(student)
    game.ends_when_guesses_run_out()
    repeats = game.round.misses(1) * (2 * MAX_GUESSES + MAX_WARNINGS)
    game.round.play(repeats).must_end_after(MAX_GUESSES, 'a repeated guess is valid, and counts.', late='does not count a repeated guess')

@exercise('shape_game', weight=2)
def test_warnings(student):
    """The first {MAX_WARNINGS} invalid guesses cost a warning each, and no guess."""
    game = game_of(student)
    secret = game.round.secret
    invalid = [*INVALID, secret + STRANGER]
    for start in range(0, len(invalid), MAX_WARNINGS):
        entries = (invalid * MAX_WARNINGS)[start:start + MAX_WARNINGS]
        game.refuses(entries, f'the player has {MAX_WARNINGS} warnings.')
    played = game.round.play([secret[:-1], *with_extras(secret)][:MAX_WARNINGS + 1])
    if played.is_over and MAX_GUESSES > 1:
        reason = 'This is no arrangement, so it cannot win. Only spaces and commas are ignored.'
        played.fail(played.turns, reason, 'invalid wins', trait='lets an invalid guess win')
    game.does_not_reply_to(REPEATED[0], f"(?i)\\bmarks:\\W*(?:{'|'.join(MARKS)})\\b", 'marks')

def must_tell_invalid_guesses(student, why):
    """A game that refuses nothing earns none of the rules about invalid guesses."""
    game = game_of(student)
    if not game.holds(lambda: test_warnings(student)):
        game.refuses_any(INVALID, why)

@exercise('shape_game', weight=2, after=['test_guesses', 'test_warnings'])
def test_warnings_run_out(student):
    """After that, an invalid guess costs a guess: it counts as an attempt, and can end the game."""
    game = game_of(student)
    must_tell_invalid_guesses(student, 'it is invalid.')
    test_warnings(student)
    limit, misses = (game.limit(), game.round.misses(2 * MAX_GUESSES + 2))
    why = f'after {MAX_WARNINGS} warnings, each invalid guess costs one of the {limit} guesses.'
    entries = invalid_guesses(MAX_WARNINGS + 1)
    traits = ('charges too much for invalid guesses', 'charges too little for invalid guesses')
    game.round.play(entries + misses).must_end_after(MAX_WARNINGS + limit, why, *traits)
    also = 'the invalid guess that cost a guess was an attempt too.'
    game.win_counts(entries, 2, also, 'leaves a charged invalid guess out of its count')
    loss = game.round.play(invalid_guesses(MAX_WARNINGS + 2 * limit))
    loss.must_end_after(MAX_WARNINGS + limit, why, *traits)
    if game.holds(game.loss_tells_the_secret):
        game.tells_the_secret(loss, game.round, 'A loss by an invalid guess')

@exercise('shape_game')
def test_win_message(student):
    """A win prints the arrangement and the number of attempts."""
    game = game_of(student)
    game.win_tells_the_count()
    for found in game.rounds(2):
        game.tells_the_secret(game.win(2, found), found, 'A win')

@exercise('shape_game', after='test_guesses')
def test_loss(student):
    """A loss prints the arrangement."""
    game_of(student).loss_tells_the_secret()

@exercise('shape_game', after='test_guesses')
def test_last_guess(student):
    """The right order on the last guess is a win."""
    game_of(student).last_guess_can_win()

@exercise('shape_game')
def test_second_game(student):
    """Each game draws any order as its secret, and starts with all its guesses and warnings."""
    game = game_of(student)
    game.notes_a_shown_secret()
    game.draws_any_secret()
    game.starts_afresh()
    game.starts_afresh(invalid_guesses(MAX_WARNINGS))

def positions(candidate_lists, guesses, every=1):
    return [(candidates, guess, shape_marks(guess, secret)) for candidates in candidate_lists for guess in guesses for secret in candidates[::every]]

def look_alikes():
    """Orders that give the same marks when SHAPES is guessed, and two that do not."""
    alike = Counter((tuple(shape_marks(SHAPES, order)) for order in ORDERS)).most_common(1)[0][0]
    twins = [order for order in ORDERS if tuple(shape_marks(SHAPES, order)) == alike]
    return [ORDERS[1], *twins[:3], ORDERS[2]]
FEW = Cases(positions([ORDERS[1:3], ORDERS[:4], look_alikes()], [SHAPES, ORDERS[3], ORDERS[-2]]))
MANY = Cases(positions([ORDERS[::ORDER_COUNT // 24]], [ORDERS[9]], every=2))

@exercise('possible_arrangements', weight=2)
def test_keeps_what_fits(student):
    """It keeps exactly the candidates that would have given the marks."""
    student.possible_arrangements.agrees(FEW, on=any_order)

@exercise('possible_arrangements')
def test_leaves_the_list(student):
    """It works for a longer list too, and leaves that list as it is."""
    student.possible_arrangements.agrees(MANY, on=any_order, unchanged=True)

@exercise('parse_guess', further=True)
def test_more_of_parse_guess(student, rng):
    """Further cases."""
    orders = rng.sample(ORDERS, 8)
    rows = [row for order in orders for row in (order, order[1:], [*order, order[0]])]
    student.parse_guess.agrees([(joint.join(row),) for row in rows for joint in ('', ', ')], any_sequence=True)

@exercise('check_guess', further=True)
def test_more_of_check_guess(student, rng):
    """Further cases."""
    student.check_guess.agrees([tuple(rng.sample(ORDERS, 2)) for _ in range(60)], any_sequence=True)

@exercise('possible_arrangements', further=True)
def test_more_of_possible_arrangements(student, rng):
    """Further cases."""
    cases = positions([rng.sample(ORDERS, 12)], rng.sample(ORDERS, 2), every=3)
    student.possible_arrangements.agrees(cases, on=any_order)

@exercise('shape_game', further=True)
def test_more_of_shape_game(student):
    """Further cases."""
    counts = (0, MAX_WARNINGS + 2, MAX_WARNINGS + 2 * MAX_GUESSES)
    plays = [(invalid_guesses(n), MAX_GUESSES + min(n, MAX_WARNINGS)) for n in counts]
    game_of(student).takes_as_long(*plays)
