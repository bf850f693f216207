"""Known mistakes at Guess-It. A submission that behaves like one gets its docstring."""

import random
from itertools import pairwise

from guesskit.checks import mistake
from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES
from reference_solution.guess_it import all_codes, format_score, is_valid_code, score_guess


def is_digits(code):
    return len(code) == CODE_LENGTH and code.isdecimal()


def all_different(code):
    return len(set(code)) == len(code)


@mistake("is_valid_code")
def leading_zero_accepted(code):
    """A code that starts with 0 is accepted. If you do test for it: `code[0]` is text, and the text
    `"0"` never equals the number `0`."""
    return is_digits(code) and all_different(code)


@mistake("is_valid_code")
def every_zero_refused(code):
    """Any code with a 0 is refused. Only the first digit may not be 0."""
    return is_digits(code) and all_different(code) and "0" not in code


@mistake("is_valid_code")
def repeated_digit_accepted(code):
    """A code with one digit twice is accepted. All {CODE_LENGTH} digits must differ."""
    return is_digits(code) and code[0] != "0"


@mistake("is_valid_code")
def only_neighbours_compared(code):
    """A repeat is found only when the two digits stand side by side. They can be anywhere."""
    return is_digits(code) and code[0] != "0" and all(a != b for a, b in pairwise(code))


@mistake("is_valid_code")
def letters_accepted(code):
    """Characters that are no digits are accepted. Either nothing tests for digits, or the test lets
    everything through: `.isdecimal` without its `()` is never called, and always counts as true."""
    return len(code) == CODE_LENGTH and all_different(code) and code[0] != "0"


@mistake("is_valid_code")
def only_different_digits_counted(code):
    """A longer text passes if it has {CODE_LENGTH} different digits. Counting the different ones,
    as a set does, is not enough: test the length of the text too."""
    return code.isdecimal() and len(set(code)) == CODE_LENGTH and code[0] != "0"


@mistake("is_valid_code")
def empty_text_crashes(code):
    """The empty string stops it with an `IndexError`: it has no character to look at. Test the
    length before you index."""
    return code[0] != "0" and is_digits(code) and all_different(code)


def padded_codes():
    texts = [str(number).zfill(CODE_LENGTH) for number in range(10**CODE_LENGTH)]
    return [text for text in texts if all_different(text)]


@mistake("all_codes")
def codes_are_numbers():
    """The list holds numbers. A code is a string, so that its digits can be indexed."""
    return [int(code) for code in padded_codes() if code[0] != "0"]


@mistake("all_codes")
def codes_with_leading_zero():
    """The list also holds the strings that start with 0. Those are no codes."""
    return padded_codes()


@mistake("all_codes")
def last_code_missing():
    """Only the highest code is missing. Look at where your loop stops: `range(a, b)` stops before
    b."""
    return [code for code in padded_codes() if code[0] != "0"][:-1]


@mistake("all_codes")
def codes_with_zero_missing():
    """Every code with a 0 in it is missing. A 0 is allowed everywhere but in the first place."""
    return [code for code in padded_codes() if "0" not in code]


def in_place(guess, secret):
    return sum(g == s for g, s in zip(guess, secret))


def shared(guess, secret):
    return sum(g in secret for g in guess)


@mistake("score_guess")
def plus_also_a_minus(guess, secret):
    """A digit in its place is counted as a minus too. Each digit scores one or the other."""
    return in_place(guess, secret), shared(guess, secret)


@mistake("score_guess")
def minus_before_plus(guess, secret):
    """The two counts are right, but swapped. The pair is (plus, minus)."""
    return shared(guess, secret) - in_place(guess, secret), in_place(guess, secret)


@mistake("score_guess")
def every_miss_is_a_minus(guess, secret):
    """Every digit that is not in its place gets a minus. A digit that the secret does not hold at
    all scores nothing."""
    return in_place(guess, secret), len(guess) - in_place(guess, secret)


@mistake("score_guess")
def only_first_digit_scored(guess, secret):
    """Only the first digit is scored. A likely cause is a `return` inside the loop, which ends the
    function in its first round; it belongs after the loop."""
    return int(guess[0] == secret[0]), int(guess[0] in secret[1:])


@mistake("score_guess")
def last_digit_not_scored(guess, secret):
    """The guess's last digit is never scored. Look at where your loop stops: `range(n)` already
    stops at n - 1."""
    plus = in_place(guess[:-1], secret)
    return plus, shared(guess[:-1], secret) - plus


@mistake("score_guess")
def counts_stop_at_one(guess, secret):
    """Neither count ever gets above 1. Look for a line that sets a count where it should add to it:
    Python reads `x =+ 1` as `x = 1`, and adding is `+=`."""
    plus = in_place(guess, secret)
    return min(plus, 1), min(shared(guess, secret) - plus, 1)


@mistake("score_guess")
def prints_the_score(guess, secret):
    """It prints, and hands nothing back. The game and the solver need the pair from `return`."""
    print(in_place(guess, secret), shared(guess, secret) - in_place(guess, secret))


@mistake("format_score")
def minuses_first(plus, minus):
    """The minuses come first. All the pluses stand before them."""
    return "-" * minus + "+" * plus


@mistake("format_score")
def signs_exchanged(plus, minus):
    """There is a + for each minus, and a - for each plus. Check which count gets which sign."""
    return "+" * minus + "-" * plus


@mistake("format_score")
def no_match_is_none(plus, minus):
    """No match gives `None`. It should give a string like every other score: the empty one."""
    return "+" * plus + "-" * minus or None


@mistake("format_score")
def signs_in_two_strings(plus, minus):
    """The signs are right, but they come back as two strings, and one is needed. A comma between
    two values makes a pair; `+` joins two strings."""
    return "+" * plus, "-" * minus


def play(flaw, guesses=MAX_GUESSES, secret=None):
    """A right game, but for one flaw."""
    secret = secret or random.choice(CODES)
    tried = []
    while len(tried) < guesses:
        guess = input("Your guess: ")
        if flaw == "repeat free" and guess in tried:
            continue
        if flaw == "sign" and guess[:1] in ("-", "+") and is_digits("0" + guess[1:]):
            tried.append(guess)
            continue
        if flaw == "as a number" and guess.lstrip("+0").isdecimal():
            guess = str(int(guess))
        if not is_valid_code(guess):
            tried += [guess] * (flaw == "invalid costs")
            continue
        tried.append(guess)
        plus, minus = score_guess(guess, secret)
        print(
            "Score:", format_score(minus, plus) if flaw == "swapped" else format_score(plus, minus)
        )
        if guess == secret or (flaw == "any order" and plus + minus == CODE_LENGTH):
            print("You win! Guesses:", len(tried) - (flaw == "count"))
            if flaw == "win breaks":
                break
            if flaw != "last loses" or len(tried) < guesses:
                return
        if flaw == "loss in loop":
            print(f"You lose. It was {secret}.")
    if flaw != "loss in loop":
        print("You lose." if flaw == "no secret" else f"You lose. It was {secret}.")


CODES = all_codes()


FOUND = []


@mistake("all_codes")
def second_call_has_more():
    """The first call is right, and each later one returns more. Something from one call is still
    there in the next: make the list inside the function."""
    FOUND.extend(CODES)
    return FOUND


@mistake("guess_it_game")
def invalid_code_costs_a_guess():
    """An invalid code uses up a guess. Count a guess only once it is valid. If you use a `for`
    loop, it counts every round, whatever happens in it."""
    play("invalid costs")


@mistake("guess_it_game")
def sign_taken_for_a_digit():
    """An entry that starts with a minus sign is taken as a code. `int()` accepts a sign, so it does
    not show that every character is a digit. Test the string itself."""
    play("sign")


@mistake("guess_it_game")
def guess_turned_into_a_number():
    """An entry with a + or a 0 in front of a code is taken as that code. `int()` drops both, so
    keep the guess as the string that was typed, and test that."""
    play("as a number")


@mistake("guess_it_game")
def repeated_code_is_free():
    """A repeated code costs nothing. In this game it is a guess like any other."""
    play("repeat free")


@mistake("guess_it_game")
def game_exchanges_the_signs():
    """The game prints a + for each minus and a - for each plus. The pair is (plus, minus), in that
    order, wherever you unpack it or pass it on."""
    play("swapped")


@mistake("guess_it_game")
def right_digits_in_any_order_win():
    """The right digits in another order end the game. Only {CODE_LENGTH} pluses are a win."""
    play("any order")


@mistake("guess_it_game")
def secret_may_be_no_code():
    """The secret can be something that is no valid code, such as one with a repeated digit or a
    leading 0. Then nobody can win. Draw it from the valid codes only."""
    play("", secret=str(random.randint(10 ** (CODE_LENGTH - 1), 10**CODE_LENGTH - 1)))


@mistake("guess_it_game")
def codes_never_run_out():
    """The game goes on asking, however many guesses are wrong. It has to count the valid guesses,
    and stop after {MAX_GUESSES}."""
    play("", guesses=10**6)


@mistake("guess_it_game")
def one_code_too_many():
    """The game allows one guess more than {MAX_GUESSES}. Does the loop's test need `<` or `<=`?"""
    play("", guesses=MAX_GUESSES + 1)


@mistake("guess_it_game")
def one_code_too_few():
    """The game allows one guess fewer than {MAX_GUESSES}. Where does your counter start?"""
    play("", guesses=MAX_GUESSES - 1)


@mistake("guess_it_game")
def winning_guess_not_counted():
    """The number in the win's message is one too low. The winning guess counts too."""
    play("count")


@mistake("guess_it_game")
def every_win_also_loses():
    """After a win, the loss message is printed too. `break` leaves only the loop, and the lines
    after it still run. `return` ends the whole function."""
    play("win breaks")


@mistake("guess_it_game")
def loss_message_inside_the_loop():
    """The secret is printed after every wrong guess. If that is your loss message, it is indented
    too far: it belongs after the loop."""
    play("loss in loop")


@mistake("guess_it_game")
def last_code_also_loses():
    """The right code on the last guess gets the loss message. Test for the win first, and leave the
    function there."""
    play("last loses")


@mistake("guess_it_game")
def loss_keeps_the_code():
    """After a loss the player is never told the code. Print it in the loss message."""
    play("no secret")


@mistake("score_pegs", exposed_by="a colour that the guess has more often than the secret")
def white_for_every_guess_peg(guess, secret):
    """Each peg of the guess gets a white if its colour is anywhere in the secret. That was enough
    in Guess-It. Now one peg of the secret may pay for only one peg of the guess."""
    return in_place(guess, secret), sum(g != s and g in secret for g, s in zip(guess, secret))


@mistake("score_pegs", exposed_by="a colour that the secret has more often than the guess")
def white_for_every_secret_peg(guess, secret):
    """Each peg of the secret gives a white if its colour is anywhere in the guess. But one peg of
    the guess can be matched only once."""
    return in_place(guess, secret), sum(g != s and s in guess for g, s in zip(guess, secret))


@mistake("score_pegs", exposed_by="a colour that both codes have, and one of them twice")
def every_matching_pair_counted(guess, secret):
    """Every pair of pegs of one colour is counted, so two against two gives four. Once a peg is
    matched, it is used up."""
    black = in_place(guess, secret)
    return black, sum(g == s for g in guess for s in secret) - black


@mistake("score_pegs", exposed_by="a colour that both codes have twice")
def each_colour_counted_once(guess, secret):
    """A colour that both codes have counts as one match, even when both have it twice. How often
    each colour occurs matters, and a set or an `in` test does not tell you that."""
    black = in_place(guess, secret)
    return black, len(set(guess) & set(secret)) - black


@mistake("score_pegs", exposed_by="a black on the second peg of a colour in the secret")
def index_finds_only_the_first(guess, secret):
    """A peg is compared only with the first peg of its colour in the secret. If you use `.index()`
    or `.find()`, they never find the second one. Compare the two codes place by place."""
    places = [secret.index(g) == i for i, g in enumerate(guess) if g in secret]
    return sum(places), len(places) - sum(places)


@mistake("score_pegs", exposed_by="a black that comes after another guessed peg of its colour")
def white_takes_a_later_black(guess, secret):
    """An early white uses up a peg that belongs to a later black. That happens when blacks and
    whites are given in one pass. Find all the blacks first."""
    left, black, white = list(secret), 0, 0
    for place, colour in enumerate(guess):
        if left[place] == colour:
            black, left[place] = black + 1, None
        elif colour in left:
            white, left[left.index(colour)] = white + 1, None
    return black, white


@mistake("score_pegs")
def white_counted_before_its_black(guess, secret):
    """A peg of the secret first gives a white, and then a black too when the loop gets to its
    place. Find all the blacks before any white."""
    left, black, white = list(secret), 0, 0
    for place, colour in enumerate(guess):
        if secret[place] == colour:
            black, left[place] = black + 1, None
        elif colour in left:
            white, left[left.index(colour)] = white + 1, None
    return black, white


@mistake("score_pegs", exposed_by="a black whose colour the guess has once more")
def black_peg_reused(guess, secret):
    """A peg of the secret that has given a black can still give a white. Take the black pegs out of
    both codes before you look for whites."""
    left, white = list(secret), 0
    for colour in [g for g, s in zip(guess, secret) if g != s]:
        if colour in left:
            left.remove(colour)
            white += 1
    return in_place(guess, secret), white


@mistake("score_pegs", exposed_by="two pegs that have changed places")
def one_used_list_for_both(guess, secret):
    """When a peg of the secret is used up, the guess's peg at that place is skipped too. Each code
    needs its own record of which pegs are used."""
    used = [g == s for g, s in zip(guess, secret)]
    black = sum(used)
    for i, colour in enumerate(guess):
        free = [j for j in range(len(secret)) if not used[j] and secret[j] == colour]
        if not used[i] and free:
            used[free[0]] = True
    return black, sum(used) - black


@mistake("score_pegs", exposed_by="a guessed colour that the secret does not have")
def every_other_peg_is_white(guess, secret):
    """Every peg that is not black is counted as white. A white needs a peg of that colour in the
    secret which is not matched yet."""
    return in_place(guess, secret), len(guess) - in_place(guess, secret)


def not_black(guess, secret):
    pairs = [(g, s) for g, s in zip(guess, secret) if g != s]
    return [g for g, _ in pairs], [s for _, s in pairs]


@mistake("score_pegs")
def secret_peg_gives_many_whites(guess, secret):
    """The blacks are set aside rightly, but one remaining peg of the secret can give a white to
    several pegs of the guess. A peg that has given a white is used up too."""
    guess_left, secret_left = not_black(guess, secret)
    return in_place(guess, secret), shared(guess_left, secret_left)


@mistake("score_pegs")
def guess_peg_gets_many_whites(guess, secret):
    """The blacks are set aside rightly, but one remaining peg of the guess can be matched with
    several pegs of the secret. A peg that has its white is used up."""
    guess_left, secret_left = not_black(guess, secret)
    return in_place(guess, secret), shared(secret_left, guess_left)


@mistake("score_pegs")
def blacks_also_white(guess, secret):
    """The second number is all the matches, blacks included. The whites are only the others."""
    return in_place(guess, secret), sum(min(guess.count(c), secret.count(c)) for c in set(guess))


@mistake("score_pegs")
def colour_counted_for_each_peg(guess, secret):
    """A colour's matches are counted again for every peg of that colour in the guess. Count them
    once for each different colour: a loop over the guess itself visits a repeated colour more than
    once."""
    black = in_place(guess, secret)
    return black, sum(min(guess.count(c), secret.count(c)) for c in guess) - black
