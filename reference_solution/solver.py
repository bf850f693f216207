"""A solver for Guess-It: every score rules codes out, and a good guess rules out the most."""

import random

from guesskit.given.solver import CODE_LENGTH, all_codes, parse_score, score_guess


def filter_candidates(candidates, guess, score):
    """Return a new list of the candidates that, as the secret, would have given this score."""
    return [code for code in candidates if score_guess(guess, code) == score]


def partition(guess, candidates):
    """Return a dictionary from each score to how many candidates would give it."""
    counts = {}
    for code in candidates:
        score = score_guess(guess, code)
        counts[score] = counts.get(score, 0) + 1
    return counts


def random_guess(candidates):
    """Return one of the candidates, chosen at random."""
    return random.choice(candidates)


def expected_remaining(guess, candidates):
    """Return how many candidates are left after this guess, on average over the secrets."""
    total = 0
    for size in partition(guess, candidates).values():
        total += size * size
    return total / len(candidates)


def expected_remaining_examples():
    """Return a list of examples, each one [guess, candidates, expected_remaining]."""
    guess = "1234"[:CODE_LENGTH]
    no_match = ["5678"[:CODE_LENGTH], "6789"[:CODE_LENGTH], "9876"[:CODE_LENGTH]]
    return [
        [guess, [guess] + no_match, (1 * 1 + 3 * 3) / 4],  # classes of unequal size
        [guess, no_match, 3],  # the guess tells us nothing
    ]


def best_guess(candidates, codes):
    """Return one of the codes, remaining or not, with the least expected_remaining."""
    best_code = codes[0]
    least = expected_remaining(best_code, candidates)
    for code in codes:
        remaining = expected_remaining(code, candidates)
        if remaining < least:
            best_code = code
            least = remaining
    return best_code


def find_mistakes(history, secret):
    """Return a list of the indexes of the (guess, score) turns whose score is wrong."""
    mistakes = []
    for index, (guess, score) in enumerate(history):
        if score_guess(guess, secret) != score:
            mistakes.append(index)
    return mistakes


def ask_for_score():
    """Keep asking until the player types a score, and return it as a pair."""
    while True:
        score = parse_score(input("Your score: "))
        if score is not None:
            return score
        print("Please type signs such as +--, or two numbers such as 1 2.")


def solver_game():
    """Find the player's code: print each guess, and read its score with input()."""
    candidates = all_codes()
    print("Think of a code, and score my guesses.")

    while len(candidates) > 0:
        guess = random_guess(candidates)
        print("Guess:", guess)
        score = ask_for_score()
        if score == (CODE_LENGTH, 0):
            print("I found your code!")
            return
        candidates = filter_candidates(candidates, guess, score)

    print("No code fits those scores. One of them must be a slip.")


def choose_guess(candidates):
    """Return the code to guess next, by a strategy of your own."""
    # Looking ahead at every candidate is slow while many are left, so try a spread of them.
    step = len(candidates) // 50 + 1
    return best_guess(candidates, candidates[::step])


if __name__ == "__main__":
    solver_game()
