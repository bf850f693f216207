"""Global state: flags and counters at module level, a rejection loop, and quit() at the end."""

from random import randint, seed

from guesskit.given.guess_it import *

secret_code = ""
guesses_left = 0


def is_valid_code(code):
    if len(code) != CODE_LENGTH:
        return False
    if code[0] == "0":
        return False
    for i in range(len(code)):
        if code[i] < "0" or code[i] > "9":
            return False
        for j in range(i + 1, len(code)):
            if code[i] == code[j]:
                return False
    return True


def all_codes():
    codes = []
    number = 0
    while number < 10**CODE_LENGTH:
        if is_valid_code(str(number)):
            codes.append(str(number))
        number = number + 1
    return codes


def score_guess(guess, secret):
    plus = 0
    minus = 0
    for i in range(CODE_LENGTH):
        for j in range(CODE_LENGTH):
            if guess[i] == secret[j]:
                if i == j:
                    plus = plus + 1
                else:
                    minus = minus + 1
    return (plus, minus)


def format_score(plus, minus):
    text = ""
    for i in range(plus):
        text = text + "+"
    for i in range(minus):
        text = text + "-"
    return text


def new_game():
    global secret_code, guesses_left
    seed()
    guesses_left = MAX_GUESSES
    secret_code = str(randint(1, 9))
    while len(secret_code) < CODE_LENGTH:
        digit = str(randint(0, 9))
        if digit not in secret_code:
            secret_code = secret_code + digit


def guess_it_game():
    global guesses_left
    new_game()
    print("I have a", CODE_LENGTH, "digit code")
    won = False
    while guesses_left > 0 and not won:
        print("Guesses left:", guesses_left)
        print("Enter your guess")
        guess = input().strip()
        if is_valid_code(guess):
            guesses_left = guesses_left - 1
            plus, minus = score_guess(guess, secret_code)
            print("Score: " + format_score(plus, minus))
            if plus == CODE_LENGTH:
                won = True
        else:
            print("Incorrect input")
    if won:
        print("Correct! It was", secret_code, "and you used", MAX_GUESSES - guesses_left, "guesses")
    else:
        print("Game over! It was", secret_code)
    quit()


def score_pegs(guess, secret):
    black = 0
    white = 0
    guess_used = [False] * len(guess)
    secret_used = [False] * len(secret)
    for i in range(len(guess)):
        if guess[i] == secret[i]:
            black = black + 1
            guess_used[i] = True
            secret_used[i] = True
    for i in range(len(guess)):
        for j in range(len(secret)):
            if not guess_used[i] and not secret_used[j] and guess[i] == secret[j]:
                white = white + 1
                guess_used[i] = True
                secret_used[j] = True
    return (black, white)


def score_pegs_examples():
    examples = []
    examples.append(["RRRR", "GRBY", [1, 0]])
    examples.append(["GRBY", "RRRR", [1, 0]])
    examples.append(["RRGB", "YORO", [0, 1]])
    examples.append(["YORO", "RRGB", [0, 1]])
    examples.append(["RRGG", "GGRR", [0, 4]])
    examples.append(["RRGG", "RGRG", [2, 2]])
    examples.append(["RGBY", "GBYR", [0, 4]])
    examples.append(["RRGB", "RRGB", [4, 0]])
    examples.append(["GGYG", "YGBR", [1, 1]])
    examples.append(["BBRR", "RBBB", [1, 2]])
    examples.append(["RRBY", "ROOR", [1, 1]])
    examples.append(["RRRR", "GGGG", [0, 0]])
    examples.append(["RGGR", "BBBR", [1, 0]])
    return examples
