"""Known mistakes in the solver. A submission that behaves like one gets its docstring."""

import random
from collections import Counter

from guesskit.checks import mistake
from guesskit.given.solver import CODE_LENGTH, all_codes, parse_score, score_guess
from reference_solution.solver import expected_remaining, filter_candidates


@mistake("filter_candidates")
def only_pluses_compared(candidates, guess, score):
    """A candidate stays if its pluses match, whatever its minuses are. Compare the whole score."""
    return [code for code in candidates if score_guess(guess, code)[0] == score[0]]


@mistake("filter_candidates")
def keeps_what_is_ruled_out(candidates, guess, score):
    """It keeps exactly the codes that the score rules out. Keep those that would have given it."""
    return [code for code in candidates if score_guess(guess, code) != score]


@mistake("filter_candidates")
def skips_while_removing(candidates, guess, score):
    """The code after a ruled-out one stays, whether it fits or not. That happens when a loop
    removes from the list that it is going through. Build a new list of what you keep."""
    for code in candidates:
        if score_guess(guess, code) != score:
            candidates.remove(code)
    return candidates


@mistake("filter_candidates")
def filters_all_codes(candidates, guess, score):
    """It returns codes that are not in `candidates`, so those that earlier scores ruled out come
    back. Go through `candidates`, not every code."""
    return [code for code in all_codes() if score_guess(guess, code) == score]


def sizes(guess, candidates):
    return Counter(score_guess(guess, code) for code in candidates)


@mistake("partition")
def count_stays_at_one(guess, candidates):
    """Every count is 1. When a score comes again, add to the count that it already has."""
    return dict.fromkeys(sizes(guess, candidates), 1)


@mistake("partition")
def first_code_not_counted(guess, candidates):
    """Every count is one too low. The code that brings a new score counts too."""
    return {score: size - 1 for score, size in sizes(guess, candidates).items()}


@mistake("partition")
def lists_in_place_of_counts(guess, candidates):
    """The values are lists of codes. The table needs only how many there are."""
    return {s: filter_candidates(candidates, guess, s) for s in sizes(guess, candidates)}


@mistake("partition")
def new_score_crashes(guess, candidates):
    """Every call stops with a `KeyError`: a key is read that the dictionary does not have. Most
    often that is the count of a score that comes for the first time, which has to start from 0."""
    counts = {}
    for code in candidates:
        counts[score_guess(guess, code)] += 1
    return counts


@mistake("random_guess")
def always_the_same_candidate(candidates):
    """It returns the same candidate every time. Each call should draw anew, with no fixed seed."""
    return candidates[0]


@mistake("random_guess")
def index_past_the_end(candidates):
    """It can stop with an `IndexError`, so an index can lie outside the list. If you use
    `randint(a, b)`, it includes b, and the last index is the length minus 1."""
    return candidates[random.randint(0, len(candidates))]


@mistake("random_guess")
def guess_in_a_list(candidates):
    """It returns a list, and the caller needs one code by itself. If you use `random.sample` or
    `random.choices`, they give a list even of one item."""
    return random.sample(candidates, 1)


@mistake("random_guess")
def returns_the_index(candidates):
    """It returns a number, probably the index that was drawn. Return the code at that index."""
    return random.randrange(len(candidates))


def squares(guess, candidates):
    return sum(size * size for size in sizes(guess, candidates).values())


@mistake("expected_remaining", exposed_by="classes of different sizes")
def plain_mean_of_sizes(guess, candidates):
    """This is the plain average of the class sizes. But the secret is more likely to be in a big
    class: each size counts as often as it has candidates."""
    return len(candidates) / len(sizes(guess, candidates))


@mistake("expected_remaining", exposed_by="a class of two or more, beside another class")
def divides_by_the_classes(guess, candidates):
    """The sum is divided by the number of classes. The average is over the possible secrets, so
    divide by the number of candidates."""
    return squares(guess, candidates) / len(sizes(guess, candidates))


@mistake("expected_remaining", exposed_by="more than one candidate")
def sum_not_divided(guess, candidates):
    """This is the total over all secrets. An average divides it by how many there are."""
    return squares(guess, candidates)


@mistake("expected_remaining", exposed_by="an answer that is no whole number")
def fraction_cut_off(guess, candidates):
    """The fraction is cut off, so close guesses look equal. `//` and `int()` round down."""
    return squares(guess, candidates) // len(candidates)


@mistake("expected_remaining", exposed_by="one class that is larger than another")
def largest_class(guess, candidates):
    """This is the largest class: the worst that can happen. The exercise asks for the average."""
    return max(sizes(guess, candidates).values())


@mistake("expected_remaining", exposed_by="a class of two or more")
def sizes_not_squared(guess, candidates):
    """The answer is always 1. That happens when the sizes are only added up, since together they
    are the number of candidates. Each of a class's secrets leaves the whole class, so its size
    counts size times."""
    return sum(sizes(guess, candidates).values()) / len(candidates)


@mistake("expected_remaining")
def caret_for_a_power(guess, candidates):
    """The answers are those that `size ^ 2` gives. In Python `^` is no power, but another operation
    altogether. A power is written `**`."""
    return sum(size ^ 2 for size in sizes(guess, candidates).values()) / len(candidates)


@mistake("expected_remaining")
def answer_rounded(guess, candidates):
    """The answer is rounded, so close guesses look equal. Round only when you print."""
    return round(squares(guess, candidates) / len(candidates), 2)


@mistake("best_guess")
def worst_guess(candidates, codes):
    """It picks the code that leaves the most. Fewer remaining is better."""
    return max(codes, key=lambda code: expected_remaining(code, candidates))


@mistake("best_guess")
def only_candidates_tried(candidates, codes):
    """It chooses among the candidates. Try each of `codes`: one that cannot be the secret may split
    the candidates better."""
    return min(candidates, key=lambda code: expected_remaining(code, candidates))


@mistake("best_guess")
def always_the_first_code(candidates, codes):
    """It returns the first code, whatever the others leave. Print the value that you work out for
    each code. If all are equal, check the arguments of `expected_remaining`: the code, then the
    candidates. If they differ, look at your comparison and its starting value. If there is only
    one, the loop ends too early."""
    return codes[0]


@mistake("best_guess")
def best_so_far_not_updated(candidates, codes):
    """It returns the last code, whatever the others leave. Check that a better code's value is
    remembered along with it, and that you return the remembered code, not the loop's variable."""
    return codes[-1]


@mistake("best_guess")
def compared_with_the_first_only(candidates, codes):
    """It returns the last code that beats the first one, which need not be the best. When a code is
    better, remember its value too, so that later codes have to beat that."""
    first = expected_remaining(codes[0], candidates)
    return [codes[0], *(c for c in codes if expected_remaining(c, candidates) < first)][-1]


@mistake("best_guess")
def returns_the_value(candidates, codes):
    """It returns a number, such as how many remain. The caller needs the code to guess."""
    return min(expected_remaining(code, candidates) for code in codes)


def wrong_turns(history, secret):
    return [i for i, (guess, score) in enumerate(history) if score_guess(guess, secret) != score]


@mistake("find_mistakes")
def turns_counted_from_one(history, secret):
    """Every index is one too high. The first turn has index 0."""
    return [index + 1 for index in wrong_turns(history, secret)]


@mistake("find_mistakes")
def only_first_wrong_turn(history, secret):
    """It lists only the first wrong turn, but a person can slip twice. Look for a `return` or a
    `break` that ends the loop early."""
    return wrong_turns(history, secret)[:1]


@mistake("find_mistakes")
def lists_the_right_turns(history, secret):
    """It lists the turns that were scored rightly. Look for those whose score differs."""
    return [i for i in range(len(history)) if i not in wrong_turns(history, secret)]


@mistake("find_mistakes")
def index_of_an_equal_turn(history, secret):
    """When two turns are equal, both get the first one's index. If you use `.index()`, it finds
    only the first, so count the turns as you go."""
    return [history.index(history[index]) for index in wrong_turns(history, secret)]


def play(flaw):
    """A right game, but for one flaw."""
    candidates = all_codes()
    while candidates or flaw == "empty":
        guess = random.choice(candidates)
        print("Guess:", guess)
        score = parse_score(input("Score: "))
        while score is None and flaw != "no score":
            score = parse_score(input("Score: "))
        if score == (CODE_LENGTH, 0):
            print("Found it!")
            return
        remaining = filter_candidates(candidates, guess, score)
        candidates = candidates if flaw == "not kept" else remaining
        if flaw == "stops at one" and len(candidates) == 1:
            print("It must be", candidates[0])
            return
    if flaw != "silent":
        print("No code fits.")


@mistake("solver_game")
def guesses_from_an_empty_list():
    """When no code fits, the game stops with an `IndexError`, as it does on choosing from an empty
    list. Test for that after filtering, say `no code`, and end."""
    play("empty")


@mistake("solver_game")
def stops_at_one_candidate():
    """The game ends when one candidate is left. That is no win yet: the player may have slipped,
    so it must still be guessed and scored."""
    play("stops at one")


@mistake("solver_game")
def ends_without_a_word():
    """When no code fits, the game ends without saying so. The player needs to know that they have
    slipped."""
    play("silent")


@mistake("solver_game")
def scores_rule_nothing_out():
    """The guesses do not close in on the code. Each score has to shrink the list that the next
    guess comes from. Check that you keep the new list that `filter_candidates` returns, and that
    you guess from it."""
    play("not kept")


@mistake("solver_game")
def slip_taken_as_a_score():
    """An entry that is no score ends the game. `parse_score` gives `None` for it: ask again."""
    play("no score")


@mistake("choose_guess")
def never_guesses_the_last_code(candidates):
    """It keeps making a guess that rules nothing out and cannot win. Look at what it does when few
    codes are left. With just one, every guess leaves one, so a tie must go to a code that can be
    the secret."""
    return candidates[0] if len(candidates) > 1 else "9870"[:CODE_LENGTH]
