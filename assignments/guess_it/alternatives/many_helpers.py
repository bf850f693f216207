"""Many helpers: one small function a step, the codes in a set, a secret from `secrets`."""

import secrets
import string

from guesskit.given.guess_it import CODE_LENGTH, MAX_GUESSES


def only_digits(text):
    return all(character in string.digits for character in text)


def has_repeat(text):
    return any(text.count(character) > 1 for character in text)


def is_valid_code(code):
    tests = [len(code) == CODE_LENGTH, only_digits(code), not has_repeat(code), code[:1] != "0"]
    return all(tests)


def longer(starts):
    return {start + digit for start in starts for digit in string.digits if digit not in start}


def all_codes():
    codes = set("123456789")
    for _ in range(CODE_LENGTH - 1):
        codes = longer(codes)
    return sorted(codes, key=lambda code: code[::-1])


def in_place(guess, secret):
    return len([i for i in range(len(guess)) if guess[i] == secret[i]])


def in_common(guess, secret):
    return sum(min(guess.count(item), secret.count(item)) for item in set(guess))


def score_guess(guess, secret):
    return in_place(guess, secret), in_common(guess, secret) - in_place(guess, secret)


def format_score(plus, minus):
    return f"{'+' * plus}{'-' * minus}"


def ask_for_code():
    text = input("Which code shall we try? ").strip()
    while not is_valid_code(text):
        text = input("That is no code. Which code shall we try? ").strip()
    return text


def show_score(guess, secret):
    signs = format_score(*score_guess(guess, secret))
    print(f"You tried {guess}. Score: {signs}")


def say_win(count):
    print(f"Well done, that took you {count} {'guess' if count == 1 else 'guesses'}.")


def say_loss(secret):
    print(f"All {MAX_GUESSES} guesses are gone. I was thinking of {secret}.")


def guess_it_game():
    secret = secrets.choice(all_codes())
    for count in range(1, MAX_GUESSES + 1):
        guess = ask_for_code()
        show_score(guess, secret)
        if guess == secret:
            say_win(count)
            break
    else:
        say_loss(secret)


def score_pegs(guess, secret):
    black = in_place(guess, secret)
    return [black, in_common(guess, secret) - black]


def both_ways(one, other, black, white):
    return [[one, other, (black, white)], [other, one, (black, white)]]


def score_pegs_examples():
    return (
        both_ways("rrrr", "grby", 1, 0)
        + both_ways("rrgb", "yoro", 0, 1)
        + both_ways("rrgg", "ggrr", 0, 4)
        + both_ways("ggyg", "ygbr", 1, 1)
        + both_ways("bbrr", "rbbb", 1, 2)
        + both_ways("rrrb", "brrr", 2, 2)
        + both_ways("rrgb", "yyrr", 0, 2)
        + both_ways("rrgb", "rrgy", 3, 0)
        + both_ways("rgbr", "yyyr", 1, 0)
    )
