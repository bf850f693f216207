import random

from guesstools import every_code, marks


def solve(remaining, n):
    if not remaining:
        print("There is no code that fits all of those scores!")
        return
    attempt = remaining[random.randrange(len(remaining))]
    print(f"Try #{n}: {attempt}")
    told = input("Your score for it (e.g. +--, blank if none): ")
    told = (told.count("+"), told.count("-"))
    if told[0] == 4:
        print(f"So your code is {attempt}. I needed {n} tries.")
    else:
        solve([c for c in remaining if marks(attempt, c) == told], n + 1)


def start():
    name = input("What's your name? ")
    print(f"{name}, write down a code and don't show me.")
    again = True
    while again:
        solve(every_code(), 1)
        again = input("Play again? (y/n) ").strip().lower() == "y"


start()
