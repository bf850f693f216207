import random
import sys


def score_guess(guess, secret):
    plus = 0
    minus = 0
    for i in range(4):
        for j in range(4):
            if guess[i] == secret[j]:
                if i == j:
                    plus += 1
                else:
                    minus += 1
    return plus, minus


def format_score(plus, minus):
    s = ""
    for _ in range(plus):
        s += "+"
    for _ in range(minus):
        s += "-"
    return s


def legal(s):
    return len(s) == 4 and s.isdigit() and len(set(s)) == 4


def guess_it_game():
    secret = str(random.randrange(1023, 9877))
    while not legal(secret):
        secret = str(random.randrange(1023, 9877))
    number = 1
    while number <= 10:
        guess = input("Guess? ")
        if not legal(guess):
            print("Illegal code")
            continue
        a, b = score_guess(guess, secret)
        print("Score:", format_score(a, b))
        if a == 4:
            print("Done in", number, "guesses.")
            sys.exit(0)
        number += 1
    print("Failed. Secret code:", secret)
    sys.exit(0)


print(score_guess("1234", "1325"))  # should be (1, 2)
guess_it_game()
