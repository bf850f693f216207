import random

LETTERS = "ctsrp"


def random_arrangement():
    result = list(LETTERS)
    random.shuffle(result)
    return result


def parse_guess(text):
    letters = [c for c in text.lower() if c != "," and not c.isspace()]
    return letters if sorted(letters) == sorted(LETTERS) else None


def check_guess(player_guess, secret_arrangement):
    words = ["correct", "adjacent", "wrong", "wrong", "wrong"]
    return [words[abs(i - secret_arrangement.index(s))] for i, s in enumerate(player_guess)]


def apply_penalty(warnings_remaining, guesses_remaining):
    if warnings_remaining > 0:
        return warnings_remaining - 1, guesses_remaining
    return 0, guesses_remaining - 1
