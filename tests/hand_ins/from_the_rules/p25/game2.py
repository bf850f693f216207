import random
import time
from itertools import permutations

ALL = [list(p) for p in permutations("ctsrp")]


def find_position(shape, arrangement):
    return arrangement.index(shape)


def check_guess(player_guess, secret_arrangement):
    res = []
    n = 0
    for shape in player_guess:
        gap = find_position(shape, secret_arrangement) - n
        if gap == 0:
            res += ["correct"]
        elif gap in (1, -1):
            res += ["adjacent"]
        else:
            res += ["wrong"]
        n += 1
    return res


def possible_arrangements(candidates, guess, marks):
    return [c for c in candidates if check_guess(guess, c) == list(marks)]


def round_of_shapes(name, max_guesses, max_warnings):
    secret = random.choice(ALL)
    count = 0
    while count < max_guesses:
        guess = list(input(name + ", your guess: ").lower().replace(",", "").replace(" ", ""))
        if guess not in ALL:
            print("Use c, t, s, r and p once each.")
            if max_warnings == 0:
                count += 1
            else:
                max_warnings -= 1
            continue
        count += 1
        time.sleep(0.5)
        print("Marks: " + ", ".join(check_guess(guess, secret)))
        if guess == secret:
            print("You cracked it:", *secret)
            print("It took", count, "attempts")
            return 1
    print("No more guesses. Solution:", *secret)
    return 0


user = input("Your name: ")
print("Welcome " + user)
print("correct = right spot, adjacent = next to it, wrong = further away")
wins = 0
while True:
    wins += round_of_shapes(user, 5, 3)
    if input("Play again? (y/n): ").lower() != "y":
        break
print("Thanks for playing. Games won:", wins)
