import re
import string
from collections import Counter
from functools import cache
from guesskit.arena.rules import CodeGame, distinct_score, format_score
from guesskit.checks import Cases, Failure, Puzzle, SecretGame, as_list, drawn_once, exercise, grade_examples, hidden, words
from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES
GAME = CodeGame(CODE_LENGTH)
CODES = GAME.codes()
CODE_COUNT = len(CODES)
FIRST = '123456'[:CODE_LENGTH]
VALID = [FIRST, '9876'[:CODE_LENGTH], '5081'[:CODE_LENGTH], '7310'[-CODE_LENGTH:]]
WRONG_LENGTH = [FIRST[:-1], FIRST + '9', FIRST + '1', '7', '']
NOT_DIGITS = ['abcd'[:CODE_LENGTH], FIRST[:-1] + 'x', 'x' + FIRST[1:], '-' + FIRST[1:], '1 ' + FIRST[2:]]
REPEATS = ['1' + FIRST[:-1], FIRST[:-1] + '1', FIRST[:-1] + FIRST[-2], '7' * CODE_LENGTH]
LEADING_ZERO = ['0' + FIRST[:-1], '0987'[:CODE_LENGTH]]
LIKE_NUMBERS = [FIRST[:i] + sign + FIRST[i:-1] for sign, i in zip('-+ _.', (0, 0, 0, 1, 1), strict=True)]
AROUND_A_CODE = ['-' + FIRST, '+' + FIRST, '0' + FIRST, FIRST + '.0', FIRST + 'x', 'x' + FIRST]

def texts(*typed):
    return [(text,) for text in typed]

@exercise('is_valid_code')
def test_length(student):
    """A code is {CODE_LENGTH} characters long."""
    student.is_valid_code.agrees(texts(*VALID[:2], *WRONG_LENGTH))

@exercise('is_valid_code')
def test_digits(student):
    """A code holds only digits."""
    student.is_valid_code.agrees(texts(*VALID[:2], *NOT_DIGITS, *LIKE_NUMBERS))

@exercise('is_valid_code')
def test_different(student):
    """No digit stands twice in a code."""
    student.is_valid_code.agrees(texts(*VALID[:2], *REPEATS))

@exercise('is_valid_code')
def test_zero(student):
    """A code does not start with 0, but may hold a 0 elsewhere."""
    student.is_valid_code.agrees(texts(*VALID, *LEADING_ZERO))

def listed_codes(student):
    codes = student.once('codes', lambda: as_list(student.all_codes()))
    if not isinstance(codes, list | set | frozenset) or len(codes) < 2:
        student.all_codes.fail((), codes, 'It should return a list of codes.', f'only {codes!r}')
    return codes

@exercise('all_codes')
def test_only_codes(student):
    """Every item is a valid code, as a string, and none stands twice."""
    codes = listed_codes(student)
    valid = PUZZLE.valid
    if (strangers := [c for c in codes if not isinstance(c, str) or c not in valid]):
        stranger = min(strangers, key=repr)
        reason = f'It holds `{stranger!r}`, which is no valid code in a string.'
        student.all_codes.fail((), codes, reason, (stranger, len(strangers)))
    if len(set(codes)) < len(codes):
        code, times = Counter(codes).most_common(1)[0]
        student.all_codes.fail((), codes, f'It holds `{code}` {times} times.', 'twice')
    *_, again = map(as_list, student.all_codes.answers([(), ()]))
    if len(again) != len(codes):
        reason = 'A second call gives another list: something is left over from the first.'
        student.all_codes.fail((), again, reason, 'left over')

@exercise('all_codes')
def test_every_code(student):
    """All {CODE_COUNT:,} codes are there."""
    codes = listed_codes(student)
    if (absent := sorted(PUZZLE.valid - set(map(str, codes)))):
        reason = f'It lacks `{absent[0]}`. {len(absent):,} of the {CODE_COUNT:,} codes are missing.'
        student.all_codes.fail((), codes, reason, (absent[0], len(absent)))

def one_for_each_pattern(secret):
    """A guess for each way in which its digits can lie against the secret's, simplest first."""
    patterns = {tuple(map(secret.find, guess)): guess for guess in reversed(CODES)}
    guesses = sorted(patterns.values(), key=lambda guess: (sum(distinct_score(guess, secret)), guess))
    return [(guess, secret) for guess in guesses]

@cache
def patterns():
    return Cases(one_for_each_pattern(FIRST))

@exercise('score_guess')
def test_plus(student):
    """The first number counts the digits that are in their place."""
    student.score_guess.agrees(patterns(), on=lambda score: as_list(score)[0])

@exercise('score_guess')
def test_minus(student):
    """The second number counts the digits that are in the secret at another place."""
    student.score_guess.agrees(patterns(), on=lambda score: as_list(score)[1])

@exercise('score_guess')
def test_pair(student):
    """It returns the pair (plus, minus), for codes with a 0 too."""
    secret = VALID[2]
    student.score_guess.agrees([(g, secret) for g in (secret, *VALID, secret[::-1], *CODES[::97])], any_sequence=True)

@exercise('format_score')
def test_signs(student):
    """It has a + for each plus, and then a - for each minus."""
    student.format_score.agrees([(1, 1), (2, 1), (1, 2)])

@exercise('format_score')
def test_one_kind(student):
    """With no plus or no minus that part is left out, so no match gives an empty string."""
    student.format_score.agrees([(1, 0), (0, 1), (0, 0), (CODE_LENGTH, 0)])
DIGIT_RUN = re.compile(f'(?<!\\d)(?=(\\d(?:\\W{{0,4}}\\d){{{CODE_LENGTH - 1}}})(?!\\d))')

def codes_in(text):
    """Codes, whether their digits stand together or apart, as in a list."""
    return [re.sub('\\D', '', run) for run in DIGIT_RUN.findall(text)]
PUZZLE = Puzzle(CODES, MAX_GUESSES, codes_in)
LEGEND = re.compile('\\([^()]*[a-z]{2}[^()]*\\)')
SEPARATOR = re.compile(' - (?=\\w)')
SIGNS = ['(?<![\\w+-])[+-](?: ?[+-])*(?![\\w>+-])', '(?<![\\w+-])[+-]+(?![\\w>+-])']

def signs_in(pattern, which):

    def parse(text):
        text = LEGEND.sub('', text.replace('−', '-'))
        run = (re.findall(pattern, text) or [''])[which]
        return run if '-+' in run.replace(' ', '') else (run.count('+'), run.count('-'))
    return parse
COUNT = '(?<!\\d)(\\d)(?!\\d)'
OUR_NAMES = ('\\+|\\bplus(?:s?es)?\\b', '-|\\bminus(?:s?es)?\\b')
PLACE = '(?:place|position|spot)s?\\b'
OTHER_NAMES = (f'\\b(?:bulls?\\b|blacks?\\b|exact\\b|(?:in|right|correct) {PLACE})', f'\\b(?:cows?\\b|whites?\\b|misplaced\\b|elsewhere\\b|(?:wrong|other|another|out of) {PLACE})')
LAYOUTS = [COUNT + '(?:(?: [a-z]+){{0,5}}? (?=[a-z]))?(?:{})', '(?:{})(?:(?<=[a-z])[a-z ]*[:=]? *)?' + COUNT]

def named_counts(text, names, layout):
    """The count beside each of the two names, or None for a name that is not there."""
    found = (re.search(layout.format(name), text, re.IGNORECASE) for name in names)
    return [match and int(match[1]) for match in found]

def counts_by_name(names, layout):

    def parse(text):
        return tuple((count or 0 for count in named_counts(text, names, layout)))
    return parse

def counts_by_place(part, step=1):

    def parse(text):
        digits = re.findall(COUNT, text)
        if len(digits) < 2 or any((None not in named_counts(text, OUR_NAMES, x) for x in LAYOUTS)):
            return None
        return tuple(map(int, digits[part][::step]))
    return parse
SCORE_PARSERS = [signs_in(pattern, which) for pattern in SIGNS for which in (0, -1)]
SCORE_PARSERS += [lambda text: SCORE_PARSERS[0](SEPARATOR.sub(' ', text))]
SCORE_PARSERS += [counts_by_name(n, layout) for n in (OUR_NAMES, OTHER_NAMES) for layout in LAYOUTS]
PAIRS = (slice(2), slice(-2, None))
SCORE_PARSERS += [counts_by_place(part) for part in PAIRS]
MINUS_FIRST = [counts_by_place(part, step=-1) for part in PAIRS]

def game_of(student):
    return SecretGame(student.guess_it_game, PUZZLE)

@exercise('guess_it_game', weight=2)
def test_win(student):
    """The right code ends the game, and a wrong one does not, however close it is."""
    game = game_of(student)
    game.ends_on_a_win()
    secret = game.round.secret
    close = [guess_scoring(secret, (CODE_LENGTH - 1, 0)), guess_scoring(secret, (0, CODE_LENGTH))]
    game.round.play([*close, secret]).must_end_after(3, f'the secret is {secret}.', 'takes a close guess for a win')

def guess_scoring(secret, score):
    """If it earns a minus, its first digit does: signs in the digits' order then show."""
    fits = (guess for guess in PUZZLE.spread if distinct_score(guess, secret) == score)
    first = next(fits)
    return first if not all(score) else next((g for g in fits if g[0] in secret[1:]), first)

def spelt(score):
    return score if isinstance(score, str) else format_score(*score) or '(no signs)'

@exercise('guess_it_game', weight=3)
def test_game_scores(student):
    """After a valid guess it prints the score."""
    game = game_of(student)
    wanted = [[(1, 0), (0, 2), (1, 2)], [(0, 0), (2, 0), (1, 1)], [(0, 1), (0, 3)]]
    plans = [(found, [guess_scoring(found.secret, score) for score in scores], scores) for found, scores in zip(game.rounds(2) * 3, wanted, strict=False)]
    game.replies(plans, 'Score', SCORE_PARSERS, spelt, MINUS_FIRST)
    found, guesses, _ = plans[1]
    dialogue = found.play(guesses)
    nothing, something = (len(dialogue.reply(turn).strip().split('\n')) for turn in (1, 2))
    if dialogue.turns > 2 and nothing < something and (not words(dialogue.reply(1), 'score')):
        reason = 'Nothing matches here, and that is a score too: the line is just `Score:`.'
        dialogue.fail(1, reason, 'no line', trait='prints no score when nothing matches')

@exercise('guess_it_game', weight=2)
def test_guesses(student):
    """The game ends after {MAX_GUESSES} wrong guesses, and a repeated guess counts."""
    game = game_of(student)
    game.ends_when_guesses_run_out()
    repeats = game.round.misses(1) * (2 * MAX_GUESSES)
    game.round.play(repeats).must_end_after(MAX_GUESSES, 'a repeated guess is valid, and counts.', late='does not count a repeated guess')

@exercise('guess_it_game', weight=2)
def test_refuses(student):
    """An invalid code is refused, and costs no guess."""
    game = game_of(student)
    invalid = [REPEATS[0], LEADING_ZERO[0], *WRONG_LENGTH[:2], NOT_DIGITS[0], '', *LIKE_NUMBERS]
    invalid += [*AROUND_A_CODE, *REPEATS[1:3], WRONG_LENGTH[2], *NOT_DIGITS[1:3]]
    invalid += [game.round.secret[:-1], game.round.secret + game.round.secret[0]]
    game.refuses(invalid, 'it is no valid code.')
    game.does_not_reply_to(game.round.secret[0] * CODE_LENGTH, '(?i)\\bscore:\\s*\\+', 'score')

@exercise('guess_it_game')
def test_win_count(student):
    """A win prints how many guesses it took."""
    game_of(student).win_tells_the_count()

@exercise('guess_it_game', after='test_guesses')
def test_loss(student):
    """A loss prints the secret."""
    game_of(student).loss_tells_the_secret()

@exercise('guess_it_game', after='test_guesses')
def test_last_guess(student):
    """The right code on the last guess is a win."""
    game_of(student).last_guess_can_win()

@exercise('guess_it_game')
def test_secret(student):
    """The secret can be any valid code of {CODE_LENGTH} digits, and nothing else."""
    game = game_of(student)
    game.notes_a_shown_secret()
    game.draws_any_secret()

@exercise('guess_it_game')
def test_second_game(student):
    """Each game draws a new secret, and starts with all of its guesses."""
    game_of(student).starts_afresh()
COLOURS = 'RGBYOPWK'

@cache
def peg_patterns(length):
    """Every guess and secret of one length, apart from renaming the colours. Few colours first."""
    rows = ['']
    for _ in range(2 * length):
        rows = [row + colour for row in rows for colour in COLOURS[:len(set(row)) + 1]]
    return [(row[:length], row[length:]) for row in sorted(rows, key=lambda row: len(set(row)))]

def has_repeat(row):
    return len(set(row)) < len(row)

@cache
def pegs_where(guess_repeats, secret_repeats):
    wanted = (guess_repeats, secret_repeats)
    cases = [case for case in peg_patterns(4) if tuple(map(has_repeat, case)) == wanted]
    return Cases(cases[::len(cases) // 400 + 1])

@exercise('score_pegs')
def test_no_repeats(student):
    """Without repeats, it scores like Guess-It: (black, white)."""
    student.score_pegs.agrees(pegs_where(False, False), any_sequence=True)

@exercise('score_pegs')
def test_guess_repeats(student):
    """When the guess repeats a colour, each peg of the secret is still matched only once."""
    student.score_pegs.agrees(pegs_where(True, False), any_sequence=True)

@exercise('score_pegs')
def test_secret_repeats(student):
    """When the secret repeats a colour, each peg of the guess is still matched only once."""
    student.score_pegs.agrees(pegs_where(False, True), any_sequence=True)

@exercise('score_pegs')
def test_both_repeat(student):
    """It is right when both repeat colours."""
    student.score_pegs.agrees(pegs_where(True, True), any_sequence=True)

@exercise('score_pegs')
def test_other_lengths(student):
    """It works for strings of any one length, and for any symbols."""
    student.score_pegs.agrees([('12', '21'), ('abc', 'acd'), ('12345', '12543'), ('ABCDEF', 'BCDXEF')], any_sequence=True)
    try:
        student.score_pegs.agrees(any_character(), any_sequence=True)
    except Failure as failure:
        why = 'It is right for some colours, but any character can be a colour. If you overwrite a used peg with a character, it cannot be told from a real peg of that colour.'
        failure.trait = ('wrong for some characters', why)
        raise

@cache
def any_character():
    """Each character as a white, as a black, and on one side only, beside a used peg."""
    rows = ['?ABC A?DE', '?A ?B', '?A AB', 'A? AB', 'AB? BCA', '?AB ACD', 'A?? A?B']
    pairs = [row.split() for row in rows]
    cases = [(guess.replace('?', character), secret.replace('?', character)) for character in string.printable[:95] for guess, secret in pairs + [pair[::-1] for pair in pairs[2:]]]
    return Cases(cases)

@cache
def example_domain():
    return Cases(peg_patterns(4))

def recoloured(guess, secret):
    order = list(dict.fromkeys(guess + secret))
    table = str.maketrans(''.join(order), COLOURS[:len(order)])
    return (guess.translate(table), secret.translate(table))

@exercise('score_pegs_examples')
def test_examples(student):
    """Your examples are right, and catch every known mistake."""
    allowed = 'the guess and the secret must each be a string of 4 pegs.'
    examples = student.score_pegs_examples
    grade_examples(examples, 'score_pegs', example_domain(), allowed=allowed, simplify=recoloured)

@exercise('is_valid_code', further=True)
def test_more_of_is_valid_code(student, rng):
    """Further cases."""
    student.is_valid_code.agrees([(str(rng.randrange(2 * 10 ** CODE_LENGTH)),) for _ in range(60)])

@exercise('score_guess', further=True)
def test_more_of_score_guess(student, rng):
    """Further cases."""
    student.score_guess.agrees([tuple(rng.sample(CODES, 2)) for _ in range(60)], any_sequence=True)

@exercise('score_pegs', further=True)
def test_more_of_score_pegs(student, rng):
    """Further cases."""
    rows = [''.join(rng.choices('RGB', k=5)) for _ in range(120)]
    student.score_pegs.agrees(list(zip(rows[::2], rows[1::2], strict=True)), any_sequence=True)

@exercise('guess_it_game', further=True)
def test_more_of_guess_it_game(student):
    """Further cases."""
    plays = [([text] * 3, MAX_GUESSES + 3) for text in (REPEATS[0], LEADING_ZERO[0], NOT_DIGITS[0])]
    game_of(student).takes_as_long(([], MAX_GUESSES), *plays)
