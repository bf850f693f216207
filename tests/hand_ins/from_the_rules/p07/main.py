import random
from helpers import get_hint, is_valid_guess, read_int


def start_game(lowest, highest, max_tries):
    answer = random.randint(lowest, highest)
    tried = []
    print(f"Guess my number, {lowest} to {highest}")
    while len(tried) != max_tries:
        n = read_int("Number? ")
        if is_valid_guess(n, tried) == False:
            print("Pick a new number inside the range")
            continue
        if n == answer:
            print(f"Yes! You won after {len(tried) + 1} guesses")
            return
        if tried:
            print("Hint:", get_hint(n, tried[-1], answer))
        tried.append(n)
    print("Sorry, the answer was", answer)


# start_game(1, 10, 3)   easy one for testing
start_game(1, 100, 7)
