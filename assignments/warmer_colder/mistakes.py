"""Known mistakes at warmer or colder. A submission that behaves like one gets its docstring.

Matching is by behaviour, so each docstring says what is true of any code that behaves this way.
"""

import random

from guesskit.checks import mistake
from guesskit.given.warmer_colder import HIGHEST, LOWEST, MAX_ATTEMPTS
from reference_solution.warmer_colder import get_hint, is_valid_guess


def compare(distance, previous_distance):
    if distance == previous_distance:
        return "Same Distance"
    return "Warmer" if distance < previous_distance else "Colder"


@mistake("get_hint", exposed_by="a tie")
def tie_is_colder(guess, previous_guess, secret_number):
    """A tie comes out as Colder. "Not closer" covers two cases: further away, and equally far."""
    return (
        "Warmer" if abs(guess - secret_number) < abs(previous_guess - secret_number) else "Colder"
    )


@mistake("get_hint")
def tie_is_warmer(guess, previous_guess, secret_number):
    """A tie comes out as Warmer. Equally far is a case of its own, so there are three in all."""
    return (
        "Colder" if abs(guess - secret_number) > abs(previous_guess - secret_number) else "Warmer"
    )


@mistake("get_hint")
def tie_has_no_hint(guess, previous_guess, secret_number):
    """When the two guesses are equally far from the secret, no hint comes back. A tie needs a case
    of its own, with its own `return`."""
    if abs(guess - secret_number) != abs(previous_guess - secret_number):
        return compare(abs(guess - secret_number), abs(previous_guess - secret_number))


@mistake("get_hint", exposed_by="a guess that is closer or further")
def comparison_reversed(guess, previous_guess, secret_number):
    """Warmer and Colder are the wrong way round. Warmer means that the new distance is smaller."""
    return compare(abs(previous_guess - secret_number), abs(guess - secret_number))


@mistake("get_hint", exposed_by="both guesses below the secret")
def lower_is_warmer(guess, previous_guess, secret_number):
    """In the cases tried, the lower guess always counts as closer, wherever the secret is. Look for
    a difference that keeps its minus sign, as `guess - secret_number` does, or for a distance that
    is not measured from the `secret_number` passed in."""
    return compare(guess - secret_number, previous_guess - secret_number)


@mistake("get_hint", exposed_by="both guesses above the secret")
def higher_is_warmer(guess, previous_guess, secret_number):
    """In the cases tried, the higher guess always counts as closer, wherever the secret is. Look
    for a difference that keeps its minus sign, as `secret_number - guess` does, or for a distance
    that is not measured from the `secret_number` passed in."""
    return compare(secret_number - guess, secret_number - previous_guess)


@mistake("get_hint", exposed_by="a guess that jumps over the secret and lands further away")
def direction_only(guess, previous_guess, secret_number):
    """Any move in the secret's direction counts as Warmer, even one that jumps far past it.
    Compare the two distances."""
    if abs(guess - secret_number) == abs(previous_guess - secret_number):
        return "Same Distance"
    return "Warmer" if (guess - previous_guess) * (secret_number - previous_guess) > 0 else "Colder"


@mistake("get_hint", exposed_by="a guess that jumps over the secret and lands closer")
def crossing_is_colder(guess, previous_guess, secret_number):
    """A guess on the other side of the secret is never Warmer here. The side does not matter, only
    the distance."""
    hint = compare(abs(guess - secret_number), abs(previous_guess - secret_number))
    crossed = (guess - secret_number) * (previous_guess - secret_number) < 0
    return "Colder" if crossed and hint == "Warmer" else hint


@mistake("get_hint")
def prints_the_hint(guess, previous_guess, secret_number):
    """It prints, and the code that called it gets `None`. `print` only shows a value to a person:
    the game needs the hint handed back with `return`."""
    print(compare(abs(guess - secret_number), abs(previous_guess - secret_number)))


@mistake("get_hint")
def tie_spelt_differently(guess, previous_guess, secret_number):
    """The logic is right, but a tie must be spelt exactly "Same Distance", with a capital D."""
    return compare(abs(guess - secret_number), abs(previous_guess - secret_number)).capitalize()


@mistake("is_valid_guess")
def ends_left_out(guess, guessed_numbers):
    """{LOWEST} and {HIGHEST} are refused, but both belong to the range. `<` leaves an end out, and
    `<=` takes it in."""
    return LOWEST < guess < HIGHEST and guess not in guessed_numbers


@mistake("is_valid_guess")
def highest_left_out(guess, guessed_numbers):
    """{HIGHEST} is refused, but it is in the range. `range(a, b)` and `< b` both stop before b."""
    return guess in range(LOWEST, HIGHEST) and guess not in guessed_numbers


@mistake("is_valid_guess")
def one_below_allowed(guess, guessed_numbers):
    """The number just below {LOWEST} is accepted. The range starts at {LOWEST}."""
    return LOWEST - 1 <= guess <= HIGHEST and guess not in guessed_numbers


@mistake("is_valid_guess")
def range_never_refuses(guess, guessed_numbers):
    """No number is refused for being out of range. If you do test the range, look at how the two
    limits are joined: every number is at least {LOWEST} `or` at most {HIGHEST}."""
    return (guess >= LOWEST or guess <= HIGHEST) and guess not in guessed_numbers


@mistake("is_valid_guess")
def repeats_allowed(guess, guessed_numbers):
    """A number that is already in `guessed_numbers` is accepted. A valid guess is also new."""
    return LOWEST <= guess <= HIGHEST


@mistake("is_valid_guess")
def only_first_guess_compared(guess, guessed_numbers):
    """A repeat is noticed only if it is the first item of `guessed_numbers`. A likely cause is a
    `return` in the first round of a loop: you know that a guess is new only after the whole
    loop."""
    return LOWEST <= guess <= HIGHEST and guess not in guessed_numbers[:1]


@mistake("is_valid_guess")
def records_the_guess(guess, guessed_numbers):
    """It adds the guess to `guessed_numbers`. This function only answers a question; the game
    decides what to record."""
    valid = LOWEST <= guess <= HIGHEST and guess not in guessed_numbers
    if valid:
        guessed_numbers.append(guess)
    return valid


def play(flaw, lowest=LOWEST, highest=HIGHEST, attempts=MAX_ATTEMPTS, guessed=None):
    """A right game, but for one flaw."""
    secret = random.randint(lowest, highest)
    guessed = [] if guessed is None else guessed
    previous, used = (0 if flaw == "first hint" else None), 0
    while used < attempts:
        text = input("Your guess: ")
        try:
            guess = int(text)
        except ValueError:
            if flaw == "text crashes":
                raise
            used += flaw == "text costs"
            continue
        if flaw == "highest refused" and guess == HIGHEST:
            continue
        if flaw == "part of a repeat" and text in str(guessed):
            continue
        if flaw == "repeat as text" and guess in guessed and text != str(guess):
            used += 1
            continue
        if not is_valid_guess(guess, [] if flaw == "repeat costs" else guessed):
            if flaw == "range ends" and guess not in guessed:
                return
            used += flaw == "range costs" and guess not in guessed
            previous = guess if flaw == "invalid kept" else previous
            continue
        used += 1
        guessed.append(guess)
        if guess == secret:
            print("You found it! Attempts:", used - (flaw == "count"))
            if flaw == "win goes on":
                continue
            if flaw == "win breaks":
                break
            if flaw != "last loses" or used < attempts:
                return
        elif previous is not None:
            pair = (previous, guess) if flaw == "swapped" else (guess, previous)
            print("Hint:", get_hint(*((guess, guess) if flaw == "itself" else pair), secret))
        if flaw != "first kept" or previous is None:
            previous = guess
        if flaw == "loss in loop":
            print(f"You lose. It was {secret}.")
    if flaw != "loss in loop":
        print("You lose." if flaw == "no secret" else f"You lose. It was {secret}.")


@mistake("number_guessing_game")
def invalid_guess_kept_as_previous():
    """After a refused number, the next hint compares with that refused number. Only a valid guess
    may become the previous guess."""
    play("invalid kept")


@mistake("number_guessing_game")
def always_compares_with_first_guess():
    """Every hint compares with the first guess. The previous guess has to move on after each valid
    guess."""
    play("first kept")


@mistake("number_guessing_game")
def guess_compared_with_itself():
    """Every hint is Same Distance, as if each guess were compared with itself. Look at what you use
    as the previous guess: once the new guess is appended, index `-1` is that new guess, and a
    variable that is updated before the hint holds it too."""
    play("itself")


@mistake("number_guessing_game")
def game_hints_reversed():
    """The game prints Warmer for Colder and the other way round. Look at the order of the two
    guesses: the new one comes first, then the previous one."""
    play("swapped")


@mistake("number_guessing_game")
def hint_on_first_guess():
    """The first guess gets a hint, but there is no previous guess to compare it with. Hints begin
    with the second valid guess."""
    play("first hint")


@mistake("number_guessing_game")
def secret_can_be_too_low():
    """The secret can be below {LOWEST}, and then nobody can win. Look at the smallest number that
    your call of `random` can give."""
    play("", lowest=LOWEST - 1)


@mistake("number_guessing_game")
def secret_can_be_too_high():
    """The secret can be above {HIGHEST}, and then nobody can win. Unlike `range`, `randint`
    includes its upper end."""
    play("", highest=HIGHEST + 1)


@mistake("number_guessing_game")
def highest_guess_refused():
    """The secret can be {HIGHEST}, but the game does not take {HIGHEST} as a guess. Both ends
    belong to the range."""
    play("highest refused")


@mistake("number_guessing_game")
def one_secret_never_drawn():
    """One number of the range is never the secret. `randint(a, b)` includes b, but `randrange` and
    `range` stop before it."""
    play("", highest=HIGHEST - 1)


@mistake("number_guessing_game")
def out_of_range_ends_the_game():
    """A number out of range ends the game. It should only be refused. Look for a `return` or a
    `break` that leaves the loop, where you want to go round again."""
    play("range ends")


@mistake("number_guessing_game")
def out_of_range_costs_an_attempt():
    """A number out of range uses up an attempt. Count an attempt only once the guess is valid."""
    play("range costs")


@mistake("number_guessing_game")
def text_costs_an_attempt():
    """Text that is no number uses up an attempt. Count an attempt only once the guess is valid."""
    play("text costs")


@mistake("number_guessing_game")
def text_crashes_the_game():
    """An entry that is no number stops the game with a `ValueError`, as `int()` does with such
    text. Either nothing tests the text first, or the test lets everything through: `.isdecimal`
    without its `()` is never called, and always counts as true."""
    play("text crashes")


@mistake("number_guessing_game")
def guess_stays_text():
    """The right guess does not win, and the game stops with a `TypeError`. A likely cause is a
    guess that is still text: `"18"` never equals `18`. `int(text)` gives a number but leaves `text`
    a string, so keep or return its result."""
    secret, guessed = random.randint(LOWEST, HIGHEST), []
    while len(guessed) < MAX_ATTEMPTS:
        text = input("Your guess: ")
        if text.isdecimal() and is_valid_guess(int(text), guessed):
            guessed.append(text)
            if len(guessed) > 1:
                print("Hint:", get_hint(text, guessed[-2], secret))


@mistake("number_guessing_game")
def repeat_costs_an_attempt():
    """A repeated guess uses up an attempt. It should be refused for free. Check that every valid
    guess is kept in one list, made before the loop, and that an attempt is counted only after the
    test against that list."""
    play("repeat costs")


@mistake("number_guessing_game")
def part_of_a_guess_taken_for_a_repeat():
    """A new number is refused when its digits are part of an earlier guess, such as 6 after 62.
    With a string on its right, `in` finds any piece of that text. With a list of numbers, it
    compares whole numbers."""
    play("part of a repeat")


@mistake("number_guessing_game")
def repeats_compared_as_text():
    """A repeat is noticed only when it is typed in the same way. `"07"` and `"7"` are different
    strings but the same number, so keep and compare the guesses as numbers."""
    play("repeat as text")


@mistake("number_guessing_game")
def attempts_never_run_out():
    """The game goes on asking, however many guesses are wrong. It has to count the valid guesses,
    and stop after {MAX_ATTEMPTS}."""
    play("", attempts=10**6)


@mistake("number_guessing_game")
def one_attempt_too_many():
    """The game allows one attempt more than {MAX_ATTEMPTS}. Trace your counter: where does it
    start, and does the loop's test need `<` or `<=`?"""
    play("", attempts=MAX_ATTEMPTS + 1)


@mistake("number_guessing_game")
def one_attempt_too_few():
    """The game allows one attempt fewer than {MAX_ATTEMPTS}. Trace your counter: where does it
    start, and when does the loop stop?"""
    play("", attempts=MAX_ATTEMPTS - 1)


@mistake("number_guessing_game")
def winning_attempt_not_counted():
    """The number in the win's message is one too low. The winning guess is an attempt too."""
    play("count")


@mistake("number_guessing_game")
def every_win_also_loses():
    """After a win, the loss message is printed too. `break` leaves only the loop, and the lines
    after it still run. `return` ends the whole function."""
    play("win breaks")


@mistake("number_guessing_game")
def loss_message_inside_the_loop():
    """The secret is printed after every wrong guess. If that is your loss message, it is indented
    too far: it belongs after the loop."""
    play("loss in loop")


@mistake("number_guessing_game")
def last_attempt_also_loses():
    """A right guess on the last attempt gets the loss message. "No attempts left" does not mean
    "lost": test for the win first, and leave the function there."""
    play("last loses")


@mistake("number_guessing_game")
def loss_keeps_the_secret():
    """After a loss the player is never told the number. Print it in the loss message."""
    play("no secret")


GUESSED = []


@mistake("number_guessing_game")
def second_game_remembers():
    """Something from one game is still there in the next. Make the counter and the list of guesses
    inside the function, so that each call starts afresh."""
    play("", guessed=GUESSED)


@mistake("narrow")
def keeps_the_ruled_out(candidates, guess, previous_guess, hint):
    """It keeps exactly the candidates that the hint rules out. Keep those that would have given the
    same hint."""
    return [c for c in candidates if get_hint(guess, previous_guess, c) != hint]


@mistake("narrow")
def guesses_swapped(candidates, guess, previous_guess, hint):
    """For Warmer it keeps what fits Colder, and the other way round. Check the order in which the
    two guesses are compared."""
    return [c for c in candidates if get_hint(previous_guess, guess, c) == hint]


@mistake("narrow")
def candidate_passed_first(candidates, guess, previous_guess, hint):
    """It treats each candidate as the new guess, and `previous_guess` as the secret. Check the
    order of the arguments: `get_hint` takes the secret last, and here the candidate plays the
    secret."""
    return [c for c in candidates if get_hint(c, guess, previous_guess) == hint]


@mistake("narrow")
def stops_after_first_candidate(candidates, guess, previous_guess, hint):
    """No candidate but the first is ever kept. A likely cause is a `return` inside the loop, which
    ends the function in its first round; it belongs after the loop."""
    return [c for c in candidates[:1] if get_hint(guess, previous_guess, c) == hint]


@mistake("narrow")
def removes_while_looping(candidates, guess, previous_guess, hint):
    """The candidate after a ruled-out one stays, whether it fits or not. That happens when a loop
    removes from the list that it is going through. Build a new list of what you keep."""
    for candidate in candidates:
        if get_hint(guess, previous_guess, candidate) != hint:
            candidates.remove(candidate)
    return candidates


@mistake("narrow")
def starts_from_all_numbers(candidates, guess, previous_guess, hint):
    """It returns numbers that are not in `candidates`, so those that earlier hints ruled out come
    back. Go through `candidates`, not the whole range."""
    return [c for c in range(LOWEST, HIGHEST + 1) if get_hint(guess, previous_guess, c) == hint]
