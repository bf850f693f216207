"""Known mistakes at shapes in a row. A submission that behaves like one gets its docstring."""

import random

from guesskit.checks import mistake
from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPES
from reference_solution.shapes import apply_penalty, check_guess, parse_guess, random_arrangement


@mistake("random_arrangement")
def shapes_repeat():
    """A shape can come twice, and another not at all. That happens when each place is drawn by
    itself: a draw must not be able to pick a shape that is already placed."""
    return [SHAPES[random.randint(0, len(SHAPES) - 1)] for _ in SHAPES]


@mistake("random_arrangement")
def arrangement_not_returned():
    """It gives back `None`. Perhaps no `return` is reached, or it returns what `random.shuffle`
    returns: that changes its list in place, and gives back nothing."""
    return random.shuffle(list(SHAPES))


@mistake("random_arrangement")
def same_order_every_time():
    """Every call gives the same order. The list that you return has to be the one that is shuffled,
    inside the function, and without a fixed seed."""
    return list(SHAPES)


@mistake("random_arrangement")
def arrangement_is_a_string():
    """It returns one string. The other functions need a list, with an item for each shape."""
    return "".join(random.sample(SHAPES, len(SHAPES)))


@mistake("random_arrangement")
def shuffles_the_shared_list():
    """Every call returns one and the same list, such as `SHAPES`, so the next call changes the
    secret of the game before. Make a new list in each call: `b = a` makes no copy."""
    random.shuffle(SHAPES)
    return SHAPES


@mistake("random_arrangement")
def uneven_shuffle():
    """Every order can come up, but some come more often than others. Home-made shuffles, such as
    swapping each place with any place, do that. `random.shuffle` is fair."""
    order = list(SHAPES)
    for place in range(len(order)):
        other = random.randrange(len(order))
        order[place], order[other] = order[other], order[place]
    return order


@mistake("find_position")
def counts_from_one(shape, arrangement):
    """Every answer is one too high. Python counts places from 0."""
    return arrangement.index(shape) + 1


@mistake("find_position")
def gives_up_after_first_place(shape, arrangement):
    """It finds a shape only in the first place. A likely cause is a `return` for "not here" inside
    the loop, which ends the search before the other places are looked at."""
    return 0 if arrangement[0] == shape else -1


@mistake("find_position")
def searches_the_wrong_list(shape, arrangement):
    """It gives the shape's place in `SHAPES`, whatever the arrangement is. Search the list that the
    function is given."""
    return SHAPES.index(shape)


@mistake("find_position")
def last_place_not_searched(shape, arrangement):
    """A shape in the last place is not found. Look at where your loop stops: `range(n)` already
    stops at n - 1."""
    for position in range(len(arrangement) - 1):
        if arrangement[position] == shape:
            return position


def letters_of(text):
    return list(text.lower().replace(",", "").replace(" ", ""))


def if_complete(letters):
    return letters if sorted(letters) == sorted(SHAPES) else None


@mistake("parse_guess")
def repeated_shape_accepted(text):
    """A guess with one shape twice gets through. Known letters and the right length are not enough:
    each shape must be there once."""
    letters = letters_of(text)
    return letters if len(letters) == len(SHAPES) and set(letters) <= set(SHAPES) else None


@mistake("parse_guess")
def too_long_accepted(text):
    """A guess with every shape and one of them again gets through. Finding every shape is not
    enough, so test the length too."""
    letters = letters_of(text)
    return letters if set(letters) == set(SHAPES) else None


@mistake("parse_guess")
def capitals_refused(text):
    """Capital letters are refused. Make the text lower case before you compare. If you do call
    `text.lower()`, it returns a new string, so check that you use its result."""
    return if_complete(list(text.replace(",", "").replace(" ", "")))


@mistake("parse_guess")
def commas_refused(text):
    """A guess with commas is refused. Commas, like spaces, only separate the letters."""
    return if_complete(list(text.lower().replace(" ", "")))


@mistake("parse_guess")
def text_not_cleaned(text):
    """Only bare lower-case letters get through: capitals, spaces and commas are all refused. If you
    do call `lower()` and `replace()`, they return a new string and leave the old one as it was, so
    check that you use their result."""
    return if_complete(list(text))


@mistake("parse_guess")
def needs_separators(text):
    """Letters typed with nothing between them are refused. If you use `split()`, it cuts only at
    spaces, so they stay one word."""
    return if_complete(text.lower().replace(",", " ").split())


@mistake("parse_guess")
def unknown_letters_dropped(text):
    """Unknown letters are thrown away, so a guess with an extra one gets through. Only spaces and
    commas may be dropped."""
    return if_complete([letter for letter in text.lower() if letter in SHAPES])


@mistake("parse_guess")
def letters_come_back_sorted(text):
    """The letters come back in alphabetical order, so the player's order is lost. Sort only a copy,
    to compare it, and return the letters as typed. `sort()` changes the list itself; `sorted()`
    gives a copy."""
    letters = if_complete(letters_of(text))
    return letters and sorted(letters)


@mistake("parse_guess")
def letters_in_one_string(text):
    """The letters are right, but they come back as one string. The other functions need a list,
    with an item for each letter."""
    letters = if_complete(letters_of(text))
    return letters and "".join(letters)


def marks_by(player_guess, secret_arrangement, is_adjacent):
    """`is_adjacent` gets how far to the right of its own place a shape was guessed."""
    shifts = [i - secret_arrangement.index(shape) for i, shape in enumerate(player_guess)]
    return ["correct" if s == 0 else "adjacent" if is_adjacent(s) else "wrong" for s in shifts]


@mistake("check_guess", exposed_by="a shape at one end that belongs at the other")
def ends_wrap_round(player_guess, secret_arrangement):
    """You treat the two ends of the row as neighbours. The row is no ring: a shape in the last
    place that belongs in the first is as far away as it can be."""
    return marks_by(player_guess, secret_arrangement, lambda s: abs(s) in (1, len(SHAPES) - 1))


@mistake("check_guess", exposed_by="the secret's last shape in the guess's first place")
def index_minus_one_wraps(player_guess, secret_arrangement):
    """The first place counts the last one as its left neighbour. Look for an index that can be -1:
    that is no error in Python, but means the last item."""
    return marks_by(player_guess, secret_arrangement, lambda s: s in (1, -1, 1 - len(SHAPES)))


@mistake("check_guess", exposed_by="a shape one place to the left of where it belongs")
def only_one_too_far_right(player_guess, secret_arrangement):
    """A shape is adjacent only when it stands one place too far right. One place too far left
    counts as well: there the difference is negative."""
    return marks_by(player_guess, secret_arrangement, lambda s: s == 1)


@mistake("check_guess", exposed_by="a shape one place to the right of where it belongs")
def only_one_too_far_left(player_guess, secret_arrangement):
    """A shape is adjacent only when it stands one place too far left. One place too far right
    counts as well: there the difference has the other sign."""
    return marks_by(player_guess, secret_arrangement, lambda s: s == -1)


@mistake("check_guess", exposed_by="a shape exactly two places from where it belongs")
def two_places_is_adjacent(player_guess, secret_arrangement):
    """A shape two places away is marked adjacent. Adjacent means a distance of exactly 1."""
    return marks_by(player_guess, secret_arrangement, lambda s: abs(s) <= 2)


@mistake("check_guess")
def any_other_place_is_adjacent(player_guess, secret_arrangement):
    """Every misplaced shape is marked adjacent. Every shape is somewhere in the secret, so what
    matters is how far away."""
    return marks_by(player_guess, secret_arrangement, lambda s: True)


@mistake("check_guess", exposed_by="three or more shapes that have moved round in a circle")
def marks_in_the_secrets_order(player_guess, secret_arrangement):
    """The marks follow the secret's order. The first mark belongs to the first shape of the guess,
    so go through the guess, and look each shape up in the secret."""
    return marks_by(secret_arrangement, player_guess, lambda s: abs(s) == 1)


@mistake("check_guess")
def only_the_first_mark(player_guess, secret_arrangement):
    """The list holds only the first mark. A likely cause is a `return` inside the loop, which ends
    the function in its first round; it belongs after the loop."""
    return marks_by(player_guess, secret_arrangement, lambda s: abs(s) == 1)[:1]


@mistake("check_guess")
def correct_also_marked_wrong(player_guess, secret_arrangement):
    """A shape in its place gets two marks, "correct" and then "wrong". A likely cause is two
    separate `if`s: an `else` belongs only to the `if` just above it. With `elif`, just one branch
    runs."""
    marks = []
    for mark in marks_by(player_guess, secret_arrangement, lambda s: abs(s) == 1):
        marks += [mark, "wrong"] if mark == "correct" else [mark]
    return marks


@mistake("check_guess")
def prints_the_marks(player_guess, secret_arrangement):
    """It prints, and hands nothing back. Collect the marks in a list and `return` it: printing is
    the game's job."""
    print(marks_by(player_guess, secret_arrangement, lambda s: abs(s) == 1))


@mistake("apply_penalty")
def counts_in_wrong_order(warnings_remaining, guesses_remaining):
    """The two counts are right, but swapped. The order is warnings, then guesses."""
    return guesses_remaining - (warnings_remaining == 0), max(warnings_remaining - 1, 0)


@mistake("apply_penalty")
def last_warning_costs_both(warnings_remaining, guesses_remaining):
    """Using the last warning costs a guess too. Decide from the count before you lower it: one
    invalid guess costs one thing."""
    return max(warnings_remaining - 1, 0), guesses_remaining - (warnings_remaining <= 1)


@mistake("apply_penalty")
def warnings_go_negative(warnings_remaining, guesses_remaining):
    """With no warning left, the warnings go down to -1. They stay at 0, and the guess pays."""
    return warnings_remaining - 1, guesses_remaining - (warnings_remaining == 0)


@mistake("apply_penalty")
def count_set_to_minus_one(warnings_remaining, guesses_remaining):
    """The count that should go down by 1 becomes -1, whatever it was. Look for `=-` where you meant
    `-=`: Python reads `x =- 1` as `x = -1`."""
    return (-1, guesses_remaining) if warnings_remaining > 0 else (warnings_remaining, -1)


def play(flaw, guesses=MAX_GUESSES, warnings=MAX_WARNINGS, secret=None):
    """A right game, but for one flaw."""
    name = "player" if flaw == "no name" else input("Name: ")
    print("Hello!" if flaw == "name unused" else f"Hello, {name}!")
    secret = secret or random_arrangement()
    left, valid = guesses, 0
    while left > 0:
        guess = parse_guess(input("Your guess: "))
        if guess is None:
            if flaw != "penalty lost":
                warnings, left = apply_penalty(warnings, left)
            continue
        left, valid = left - 1, valid + 1
        print(
            "Marks:",
            *(check_guess(secret, guess) if flaw == "swapped" else check_guess(guess, secret)),
        )
        if guess == secret:
            print("You win!", *secret)
            print("Attempts:", valid if flaw == "valid only" else guesses - left)
            if flaw == "win breaks":
                break
            if flaw != "last loses" or left > 0:
                return
        if flaw == "loss in loop":
            print("You lose.", *secret)
    if flaw != "loss in loop":
        print("You lose.", *([] if flaw == "no secret" else secret))


@mistake("random_arrangement")
def shapes_itself_shuffled():
    """The result is a new list, but `SHAPES` itself has changed too. A second name for a list is no
    copy of it: make the copy before you shuffle."""
    random.shuffle(SHAPES)
    return list(SHAPES)


@mistake("shape_game")
def invalid_guesses_are_free():
    """Invalid guesses never cost a guess, however many there are. If you call `apply_penalty`, keep
    both counts that it returns: it cannot change your variables itself."""
    play("penalty lost")


@mistake("shape_game")
def one_warning_too_few():
    """An invalid guess starts to cost a guess one turn too early. {MAX_WARNINGS} invalid guesses
    are free; only the next one costs."""
    play("", warnings=MAX_WARNINGS - 1)


@mistake("shape_game")
def guesses_never_run_out():
    """The game goes on asking, however many guesses are wrong. It has to count them, and stop
    after {MAX_GUESSES}."""
    play("", guesses=10**6)


@mistake("shape_game")
def one_guess_too_many():
    """The game allows one guess more than {MAX_GUESSES}. With 0 guesses left it should not ask."""
    play("", guesses=MAX_GUESSES + 1)


@mistake("shape_game")
def penalty_not_counted_as_attempt():
    """A win counts only the valid guesses. An invalid one that cost a guess counts too."""
    play("valid only")


@mistake("shape_game")
def game_marks_in_the_secrets_order():
    """The printed marks follow the secret's order. Check which list goes where: `check_guess` takes
    the guess first, then the secret."""
    play("swapped")


@mistake("shape_game")
def name_not_asked():
    """The game starts with a guess. Its first `input()` should ask for the player's name."""
    play("no name")


@mistake("shape_game")
def name_not_used():
    """The game asks for the name, but never prints it. If you meant to, look for an f-string that
    lacks its `f`."""
    play("name unused")


@mistake("shape_game")
def every_win_also_loses():
    """After a win, the loss message is printed too. `break` leaves only the loop, and the lines
    after it still run. `return` ends the whole function."""
    play("win breaks")


@mistake("shape_game")
def loss_message_inside_the_loop():
    """The secret is printed after every wrong guess. If that is your loss message, it is indented
    too far: it belongs after the loop."""
    play("loss in loop")


@mistake("shape_game")
def last_guess_also_loses():
    """A right order on the last guess gets the loss message. "No guesses left" does not mean
    "lost": test for the win first, and leave the function there."""
    play("last loses")


@mistake("shape_game")
def loss_keeps_the_order():
    """After a loss the player is never told the order. Print it in the loss message."""
    play("no secret")


DRAWN_ONCE = random.sample(SHAPES, len(SHAPES))


@mistake("shape_game")
def secret_drawn_once():
    """Every game has the same secret. Draw it inside the function, so that each call draws anew."""
    play("", secret=DRAWN_ONCE)


@mistake("possible_arrangements")
def candidate_used_as_the_guess(candidates, guess, marks):
    """The guess and the candidate have changed roles. Pretend that the candidate is the secret, and
    ask which marks the guess would then get."""
    return [candidate for candidate in candidates if check_guess(candidate, guess) == marks]


@mistake("possible_arrangements")
def only_the_first_fit(candidates, guess, marks):
    """It returns only the first candidate that fits, but several can. Look for a `return` or a
    `break` that ends the loop early."""
    return [candidate for candidate in candidates if check_guess(guess, candidate) == marks][:1]


@mistake("possible_arrangements")
def empties_the_candidates(candidates, guess, marks):
    """The answer is right, but the caller's list has lost items. `b = a` makes no copy: both names
    mean one list. Build a new one."""
    candidates[:] = [c for c in candidates if check_guess(guess, c) == marks]
    return candidates
