import re
from collections import defaultdict
from functools import cache, lru_cache, partial
from itertools import combinations, count, product
from guesskit.checks import Cases, any_order, drawn_once, exercise, fail, fair_range, grade_examples, hidden, side_questions_of, words
from guesskit.given.solver import CODE_LENGTH, MAX_GUESSES, all_codes, format_score, score_guess
CODES = all_codes()
IS_CODE = frozenset(CODES)
WIN = (CODE_LENGTH, 0)
SCORES = [s for s in product(range(CODE_LENGTH + 1), repeat=2) if sum(s) <= CODE_LENGTH]

def codes(text):
    """Codes written with 4 digits, cut to the course's length."""
    return list(dict.fromkeys((code[:CODE_LENGTH] for code in text.split())))
POOL = codes('1234 1243 1324 2143 5678 6789 9876')
FIRST = POOL[0]
LISTS = [POOL[:2], POOL[4:], POOL[1:5], POOL, codes('3124 1023 4321 1567 2341 1289 7230 1345 2134')]

def classes(guess, candidates):
    """The candidates, grouped by the score that they would give."""
    grouped = defaultdict(list)
    for code in candidates:
        grouped[score_guess(guess, code)].append(code)
    return grouped

def position(rng, most):
    """Codes that fit the scores of a game so far: at most `most` of them, and at least 3."""
    while True:
        secret, remaining = (rng.choice(CODES), rng.sample(CODES, 600))
        while len(remaining) > most:
            guess = rng.choice(remaining)
            remaining = classes(guess, remaining)[score_guess(guess, secret)]
        if len(remaining) >= 3:
            return sorted(remaining)
FILTERS = [(c, g, s) for c in LISTS for g in (FIRST, POOL[3]) for s in classes(g, c)]

@exercise('filter_candidates', weight=2)
def test_keeps_what_fits(student):
    """It keeps exactly the candidates that would have given the score."""
    student.filter_candidates.agrees(FILTERS, on=any_order)

@exercise('filter_candidates')
def test_leaves_the_list(student):
    """It leaves the list that it is given as it is, and may find that nothing fits."""
    cases = [(LISTS[-1], FIRST, score) for score in SCORES]
    student.filter_candidates.agrees(cases, on=any_order, unchanged=True)

def without_zeros(table):
    return {score: size for score, size in table.items() if size != 0}
TABLES = [(guess, candidates) for candidates in LISTS for guess in (FIRST, POOL[3], POOL[4])]

@exercise('partition')
def test_scores_are_keys(student):
    """It returns a dictionary whose keys are the scores that occur."""
    student.partition.agrees(TABLES, on=lambda table: any_order(list(table.keys())))

@exercise('partition', weight=2)
def test_counts(student):
    """Each value is how many candidates give that score, and the list stays as it is."""
    student.partition.agrees(TABLES, on=without_zeros, unchanged=True)

@cache
def repeated(calls, *candidates):
    return Cases([(list(candidates),)] * calls)

def drawn(student, candidates, calls):
    counts = student.random_guess.tally(repeated(calls, *candidates))
    for result, _ in counts:
        if result not in candidates:
            reason = 'It should return one of the candidates.'
            student.random_guess.fail((candidates,), result, reason, type(result).__name__)
    return [result for result, times in counts for _ in range(times)]

@exercise('random_guess')
def test_a_candidate(student):
    """It returns one of the candidates, not always the same one, and leaves the list alone."""
    drawn(student, POOL[:1], 30)
    results = drawn(student, POOL[:3], 30)
    if len(set(results)) == 1:
        student.random_guess.fail((POOL[:3],), results[0], '30 calls all gave this.', 'constant')
    student.random_guess.keeps([(POOL[:3],)] * 5)

@exercise('random_guess')
def test_any_candidate(student):
    """Every candidate is equally likely."""
    candidates = POOL[:5]
    results = drawn(student, candidates, 1000)
    for index, code in enumerate(candidates):
        times = results.count(code)
        if times not in fair_range(len(results), 1 / len(candidates), len(candidates)):
            absent = [i for i, other in enumerate(candidates) if other not in results]
            reason = f'In 1,000 calls with 5 candidates, the one at index {index} came {times} times.'
            fail(f'{reason} A fair choice gives about 200.', f'never {absent}')

@exercise('expected_remaining')
def test_equal_classes(student):
    """When all classes have one size, that is how many remain."""
    cases = [(FIRST, POOL[4:6]), (FIRST, POOL[:2]), (FIRST, POOL[4:]), (FIRST, POOL[:1])]
    student.expected_remaining.agrees(cases)

@exercise('expected_remaining', weight=2)
def test_unequal_classes(student):
    """It is the sum of the squared class sizes, divided by the number of candidates."""
    student.expected_remaining.agrees(TABLES, unchanged=True)

@cache
def example_domain():
    sizes = range(1, len(POOL) + 1)
    return Cases(((g, sorted(c)) for n in sizes for c in combinations(POOL, n) for g in POOL))

@exercise('expected_remaining_examples')
def test_examples(student):
    """Your examples are right, and catch every known mistake."""
    grade_examples(student.expected_remaining_examples, 'expected_remaining', example_domain(), allowed=f"take the guess and a list of different candidates from {', '.join(POOL)}.", simplify=lambda guess, candidates: (guess, sorted(candidates)), tolerance=0.01)

def looks_ahead(student, reference, cases, unchanged=False):
    """Any of the codes will do that leaves as few as the reference's choice."""
    pairs = [(guess, candidates) for candidates, guesses in cases for guess in guesses]
    keys = [(guess, *candidates) for guess, candidates in pairs]
    leaves = dict(zip(keys, reference.expected_remaining.answers(pairs), strict=True))

    def left_by(guess, candidates, guesses):
        return leaves[guess, *candidates] if guess in guesses else f'{type(guess)} outside'
    student.best_guess.agrees(cases, by=left_by, unchanged=unchanged, note='or one as good')
STUCK = [FIRST[:-1] + digit for digit in '5678']
PROBE = '5690'[:CODE_LENGTH - 1] + '7'
MIXED = LISTS[-1] + POOL[4:] + STUCK

@exercise('best_guess', weight=2)
def test_best_candidate(student, reference):
    """It returns the code that leaves the fewest on average, wherever that stands in the list."""
    lists = [POOL[3:], POOL[::-1], MIXED[:7], MIXED[::-1], MIXED[3:] + MIXED[:3]]
    cases = [(STUCK[:3] + POOL[4:5], [POOL[5], STUCK[0]]), *((c, c) for c in lists)]
    cases = [(candidates, [g for g in guesses if g in candidates]) for candidates, guesses in cases]
    looks_ahead(student, reference, cases)

@exercise('best_guess', weight=2)
def test_best_of_the_codes(student, reference):
    """It chooses among `codes`, even one that cannot be the secret, and changes neither list."""
    options = [[*STUCK, PROBE], [PROBE, *STUCK], [STUCK[0], PROBE, FIRST], [FIRST], [FIRST, POOL[3]]]
    cases = [(STUCK, guesses) for guesses in options] + [(STUCK[:1], [FIRST, PROBE])]
    looks_ahead(student, reference, cases, unchanged=True)

@drawn_once
def close_calls(rng):
    return [(position(rng, most), rng.sample(CODES, 12)) for most in [8] * 6 + [25] * 10]

@exercise('best_guess', weight=2)
def test_close_calls(student, reference, rng):
    """It is right in positions from real games, where several codes come close."""
    looks_ahead(student, reference, close_calls(rng))

def histories(secret, guesses, slips):
    """One history for each choice of wrong turns. `slips` turn a right score into a wrong one."""
    made = []
    for wrong in product((False, True), repeat=len(guesses)):
        scores = [score_guess(guess, secret) for guess in guesses]
        scores = [slips[i % len(slips)](*s) if wrong[i] else s for i, s in enumerate(scores)]
        made.append((list(zip(guesses, scores, strict=True)), secret))
    return made

def other_plus(plus, minus):
    return (plus - 1 if plus else 1, minus)

def other_minus(plus, minus):
    return (plus, minus - 1 if minus else 1)

def swapped(plus, minus):
    return (minus, plus) if plus != minus else other_plus(plus, minus)

@exercise('find_mistakes')
def test_one_turn(student):
    """A turn is wrong if either of its numbers is, and turns are counted from 0."""
    slips = (other_plus, other_minus, swapped)
    cases = [case for slip in slips for case in histories(FIRST, codes('1356'), [slip])]
    student.find_mistakes.agrees(cases, on=any_order)

@exercise('find_mistakes')
def test_every_wrong_turn(student):
    """It lists every wrong turn, even a repeated one, and leaves the history as it is."""
    guesses = [POOL[4], POOL[2], POOL[4]]
    cases = histories(FIRST, guesses[:2], [other_plus]) + histories(FIRST, guesses, [other_minus])
    student.find_mistakes.agrees(cases, on=any_order, unchanged=True)
CODE = f'(?<![\\d,.])[1-9]\\d{{{CODE_LENGTH - 1}}}(?!\\d)'
GUESS_PLACES = [(f'(?i)\\bguess[*_]*\\s*:\\W*({CODE})', -1), (f'(?i)\\b(?:guess|try|is it|about)\\b(?:\\D|\\b\\d\\d?\\b){{0,25}}?({CODE})', -1), (f'({CODE})', -1), (f'({CODE})', 0)]
TYPINGS = [lambda plus, minus: [format_score(plus, minus)], lambda plus, minus: [f'{plus} {minus}'], lambda plus, minus: [str(plus), str(minus)]]
MOST_PROBES = max(MAX_GUESSES, 10)

def is_lost(turns):
    """Too many guesses that could not be the secret. The others always make progress."""
    probes = [guess for turn, (guess, _) in enumerate(turns) if any((score_guess(earlier, guess) != score for earlier, score in turns[:turn]))]
    return len(probes) >= MOST_PROBES

def shows_a_guess(printed):
    """A code in the game's rules, as an example, may stand above an opening question."""
    near = '\n'.join(printed.strip().split('\n')[-3:])
    return re.search(GUESS_PLACES[0][0], printed) or re.search(CODE, near)

def guess_in(printed, place):
    pattern, which = place
    found = [code for code in re.findall(pattern, printed) if code in IS_CODE]
    return found[which] if found else None

def score_the_solver(student, manner, scorer, seed, slips=(), after=None, texts_read=None):
    """Play the person who holds the code. Returns the dialogue and its (guess, score) turns.

    Each text in which a guess is looked for is added to the list `texts_read`.
    """
    place, typing = manner
    turns, waiting = ([], [])

    def respond(printed, prompt):
        if not waiting:
            if texts_read is not None:
                texts_read.append(printed)
            guess = guess_in(printed, place)
            if not guess or is_lost(turns) or (turns and turns[-1][1] == WIN):
                return None
            score = scorer(guess, turns)
            if score is None:
                return None
            turns.append((guess, score))
            waiting.extend(slips if len(turns) == 1 else [])
            waiting.extend(typing(*score))
        return waiting.pop(0)
    questions = side_questions_of(student.solver_game, shows_a_guess, typing(*WIN))
    options = {'seed': seed, 'after': after, 'side_questions': questions}
    return (student.solver_game.play(respond=respond, **options), turns)
SECRETS = codes('7305 1290 9876')

def honest(secret):
    return lambda guess, turns: score_guess(guess, secret)

def honest_game(student, manner, secret):
    """Several rules look at the same game, so it is played once.

    It is also the same game if this manner reads the same guesses in it as an earlier one did.
    """
    place, typing = manner
    played = student.once((typing, secret), dict)
    for earlier, texts in played.items():
        if all((guess_in(text, place) == guess_in(text, earlier) for text in texts)):
            place = earlier
            break
    play = partial(score_the_solver, student, (place, typing), honest(secret), int(secret))
    texts = played.setdefault(place, [])
    return student.once((place, typing, secret), partial(play, texts_read=texts))

def has_found(dialogue, turns, secret):
    """It guessed the secret, or named it as the only code left."""
    return bool(turns) and (turns[-1][1] == WIN or (dialogue.is_over and secret in dialogue.last))

def progress(student, manner):
    """How many games in a row it wins when played in this way, and whether it shows a guess."""
    for won, secret in enumerate(SECRETS):
        try:
            dialogue, turns = honest_game(student, manner, secret)
        except AssertionError as crash:
            if crash.status == 'timeout':
                raise
            return (won, True)
        if not has_found(dialogue, turns, secret):
            return (won, bool(turns))
    return (len(SECRETS), True)

def minus_first(plus, minus):
    return [str(minus), str(plus)]

def asks_minus_first(student):
    """Whether the game's first question is about the minuses alone, under any usual name."""
    try:
        dialogue, _ = honest_game(student, (GUESS_PLACES[0], TYPINGS[0]), SECRETS[0])
        prompt = ''.join(dialogue.prompts[:1])
    except AssertionError as crash:
        if crash.status == 'timeout':
            raise
        prompt = next((line.text for line in crash.evidence.transcript if line.typed is not None), '')
    asks_plus = re.search('(?i)\\+|plus|bull|black|(?:right|correct) p', prompt)
    return not asks_plus and re.search('(?i)-|minus|cow|white|misplaced|wrong p', prompt)

def manner_of(student):
    """How this game shows its guess and reads its score: the first way that gets furthest."""
    manners = list(product(GUESS_PLACES, TYPINGS))
    if asks_minus_first(student):
        manners += product(GUESS_PLACES, [minus_first])
    perfect = (manner for manner in manners if progress(student, manner)[0] == len(SECRETS))
    return next(perfect, None) or max(manners, key=lambda manner: progress(student, manner))

def solve(student, secret):
    dialogue, turns = honest_game(student, manner_of(student), secret)
    end, rows = (dialogue.turns, [('my code', secret)])
    if not turns:
        reason = 'The check looked for a line such as `Guess: 1234` before `input()`, and found none.'
        has_digits = len(re.findall('\\d', dialogue.printed[0])) >= CODE_LENGTH
        dialogue.fail(0, reason.replace('1234', FIRST), 'no guess', by_wording=has_digits)
    if not has_found(dialogue, turns, secret):
        if is_lost(turns):
            repeats = len({guess for guess, _ in turns}) == 1
            reason = f'Every score was right, but {len(turns)} guesses did not find the code.'
            dialogue.fail(end, reason, 'same guess' if repeats else 'never finds', rows, trait='does not close in on the code')
        if dialogue.is_over:
            symptom = 'ends at once' if len(turns) == 1 else 'gives up'
            dialogue.fail(end, 'Every score was right, but the game ended early.', symptom, rows, trait='ends before it has found the code')
        reason = 'The game asked again without printing a new `Guess:` line.'
        dialogue.fail(end, reason, 'no new guess', rows, trait='asks for a score without a new guess')
    return (dialogue, turns)

@exercise('solver_game', weight=3)
def test_finds_the_code(student):
    """It prints a guess, reads its score, and goes on until it has found the code."""
    for secret in SECRETS:
        solve(student, secret)

def narrowest(guess, turns):
    """Score so that as few codes as possible still fit. It is a win only if it has to be."""
    piles = piles_after(tuple(turns), guess)
    return min(sorted(piles), key=lambda score: (score == WIN, len(piles[score])), default=None)

def takes_scores(student, manner):
    """Whether its next guess fits a score that is typed in this way."""
    try:
        _, turns = score_the_solver(student, manner, lambda _, turns: None if turns[1:] else (1, 1), 1)
    except AssertionError:
        return False
    return len(turns) == 2 and turns[1][0] in fitting(turns[:1])

def only_once(score):
    return lambda guess, turns: None if turns else score

@exercise('solver_game')
def test_ends_on_all_pluses(student):
    """A score of all pluses ends the game as a success, and no other score does."""
    manner = manner_of(student)
    dialogue, turns = score_the_solver(student, manner, only_once(WIN), 1)
    if not turns:
        solve(student, SECRETS[0])
    dialogue.must_end_after(min(dialogue.turns, len(manner[1](*WIN))), 'the guess was right.', late='goes on after a score of all pluses')
    if words(dialogue.last, 'no code'):
        dialogue.fail(dialogue.turns, 'The guess was right, but it says that no code fits.', 'fits', trait='says `no code` after a win')
    for score in [(CODE_LENGTH - 1, 0), (CODE_LENGTH - 2, 2), (0, CODE_LENGTH)]:
        dialogue, turns = score_the_solver(student, manner, only_once(score), 1)
        if dialogue.is_over and len(fitting(turns)) > 1:
            dialogue.fail(dialogue.turns, 'The game ended on a score that is no win.', score, trait='ends on a score that is no win')
    in_numbers = (manner[0], TYPINGS[1])
    if manner[1] is TYPINGS[0] and takes_scores(student, in_numbers):
        dialogue, _ = score_the_solver(student, in_numbers, only_once(WIN), 1)
        trait = 'does not know a win that is typed as numbers'
        dialogue.must_end_after(1, 'this is a score of all pluses too.', late=trait)
    dialogue, turns = score_the_solver(student, manner, narrowest, 1)
    is_short = dialogue.is_over and turns and (turns[-1][1] != WIN) and (len(fitting(turns)) == 1)
    if is_short and progress(student, manner)[0] == len(SECRETS):
        reason = 'One code is left, but that is no win yet: the game must still guess it.'
        trait = 'does not guess its last candidate'
        dialogue.fail(dialogue.turns, reason, 'stops at one', trait=trait)

@exercise('solver_game')
def test_asks_again(student):
    """An entry that is no score is asked for again, about the same guess."""
    manner = manner_of(student)
    slips = ['abc', 'what?']
    dialogue, turns = score_the_solver(student, manner, honest(SECRETS[0]), 1, slips)
    if not turns:
        solve(student, SECRETS[0])
    line = next((text for text in dialogue.printed[0].split('\n')[::-1] if turns[0][0] in text))
    announcement = re.escape(line).replace(turns[0][0], f'({CODE})', 1)
    for turn, slip in enumerate(slips, start=1):
        reason = f'`{slip}` is no score, so the game should ask again about the same guess.'
        if dialogue.turns <= turn:
            dialogue.fail(turn, reason, f'ends at slip {turn}', trait='ends on an entry that is no score')
        if any((new != turns[0][0] for new in re.findall(announcement, dialogue.reply(turn)))):
            dialogue.fail(turn, reason, 'moves on', trait='makes a new guess after an entry that is no score')
    _, plain_turns = honest_game(student, manner, SECRETS[0])
    if plain_turns[-1][1] == WIN and (not has_found(dialogue, turns, SECRETS[0])):
        dialogue.fail(len(slips), 'After these entries the game no longer finds the code.', 'lost')

@exercise('solver_game')
def test_second_game(student):
    """Each game starts again from all the codes."""
    manner = manner_of(student)
    first, _ = solve(student, SECRETS[0])
    second, turns = score_the_solver(student, manner, honest(SECRETS[1]), 2, after=first)
    if not has_found(second, turns, SECRETS[1]):
        reason = 'This is a second game. It fails, so something is left over from the first.'
        second.fail(second.turns, reason, 'left over', [('my code', SECRETS[1])], trait='is right in the first game, and wrong in the second')

@lru_cache(maxsize=500)
def piles_after(turns, guess):
    """Most of a class begins with the same few guesses."""
    return dict(classes(guess, fitting(turns)))

def fitting(turns):
    if not turns:
        return CODES
    *earlier, (guess, score) = turns
    return piles_after(tuple(earlier), guess).get(score, [])

def contradict(guess, turns):
    """Score so that as soon as possible no code fits, though each score alone looks fine."""
    remaining = fitting(turns)
    if not remaining:
        return None
    grouped = piles_after(tuple(turns), guess)
    harmless = [(0, 0), (CODE_LENGTH - 1, 0), (0, CODE_LENGTH), (CODE_LENGTH - 2, 2)]
    return next((score for score in harmless if turns and score not in grouped), (0, 0))

@exercise('solver_game', weight=2)
def test_no_code_fits(student):
    """When the scores fit no code, it says `no code` and ends."""
    manner = manner_of(student)
    dialogue, turns = score_the_solver(student, manner, contradict, 1)
    if len(turns) < 2:
        solve(student, SECRETS[0])
    if not words(dialogue.last, 'no code'):
        usual, _ = honest_game(student, manner, SECRETS[0])
        said = {re.sub('\\d+', '', line) for line in '\n'.join(usual.printed).split('\n')}
        new = [line for line in dialogue.last.split('\n') if re.sub('\\d+', '', line) not in said]
        if not dialogue.is_over or not ''.join(new).strip():
            reason = 'No code fits these scores. The check looked for the words `no code`.'
            symptom = 'silent' if dialogue.is_over else 'goes on'
            trait = f"{('ends without a word' if dialogue.is_over else 'goes on')} when no code fits"
            dialogue.fail(dialogue.turns, reason, symptom, trait=trait)
    elif not dialogue.is_over and re.search(manner[0][0], dialogue.last.rpartition('no code')[2]):
        dialogue.fail(dialogue.turns, 'No code fits, so the game should stop guessing.', 'guesses', trait='goes on when no code fits')

def solves(student, positions):
    """Call the strategy again and again on what remains, for every secret at once."""
    waiting = [(remaining, 0) for remaining in positions]
    for turn in count():
        guesses = student.choose_guess.answers([(rest,) for rest, _ in waiting], seed=turn)
        following = []
        for (remaining, probes), guess in zip(waiting, guesses, strict=True):
            if not isinstance(guess, str) or guess not in IS_CODE:
                reason = 'It should return a valid code, as a string.'
                student.choose_guess.fail((remaining,), guess, reason, type(guess).__name__)
            if probes >= MOST_PROBES:
                reason = f'After {turn} guesses it has still not guessed {remaining[0]}.'
                student.choose_guess.fail((remaining,), guess, reason, 'never guesses')
            grouped, probes = (classes(guess, remaining), probes + (guess not in remaining))
            following += [(rest, probes) for score, rest in grouped.items() if score != WIN]
        if not following:
            return
        waiting = sorted(following, key=lambda entry: len(entry[0]))

@exercise('choose_guess')
def test_last_codes(student):
    """With one or two candidates left, it finds the secret, and removes nothing from the list."""
    solves(student, [POOL[:1], POOL[4:5], POOL[1:3]])
    student.choose_guess.keeps([(POOL[:3],)], on=any_order)

@exercise('choose_guess')
def test_small_positions(student, rng):
    """Called again and again, it finds every secret of a small position."""
    solves(student, [STUCK, position(rng, 12)])

@exercise('filter_candidates', further=True)
def test_more_of_filter_candidates(student, rng):
    """Further cases."""
    candidates, guess = (rng.sample(CODES, 25), rng.choice(CODES))
    student.filter_candidates.agrees([(candidates, guess, s) for s in SCORES], on=any_order)

@exercise('partition', further=True)
def test_more_of_partition(student, rng):
    """Further cases."""
    student.partition.agrees([(rng.choice(CODES), rng.sample(CODES, n)) for n in range(3, 15)])

@exercise('expected_remaining', further=True)
def test_more_of_expected_remaining(student, rng):
    """Further cases."""
    cases = [(rng.choice(CODES), rng.sample(CODES, size)) for size in range(3, 15)]
    student.expected_remaining.agrees(cases)

@exercise('find_mistakes', further=True)
def test_more_of_find_mistakes(student, rng):
    """Further cases."""
    cases = histories(rng.choice(CODES), rng.sample(CODES, 3), [other_plus, other_minus])
    student.find_mistakes.agrees(cases, on=any_order)
