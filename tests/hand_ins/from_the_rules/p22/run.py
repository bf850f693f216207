from shapegame.logic import random_arrangement, parse_guess, check_guess, apply_penalty
from shapegame import display


def main():
    name = input("Name please: ")
    display.welcome(name)
    secret = random_arrangement()
    warnings, guesses = 3, 5
    while guesses:
        guess = parse_guess(input("Arrangement> "))
        if guess is None:
            warnings, guesses = apply_penalty(warnings, guesses)
            print(f"Not valid ({warnings} warnings and {guesses} guesses left)")
            continue
        guesses -= 1
        display.marks(check_guess(guess, secret))
        if guess == secret:
            print(f"Nice one {name}! Attempts: {5 - guesses}")
            break
    else:
        print(f"Unlucky {name}.")
    print("The arrangement was", "-".join(secret).upper())


if __name__ == "__main__":
    main()
