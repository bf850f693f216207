import csv
import random
from pathlib import Path


def load_shapes():
    with open(Path(__file__).parent / "shapes.csv", newline="") as f:
        return {row["letter"]: row["name"] for row in csv.DictReader(f)}


def shape_game():
    shapes = load_shapes()
    name = input("Please enter your name: ").strip()
    print(f"Good day, {name}.")
    input("Press Enter to begin. ")
    secret = list(shapes.keys())
    random.shuffle(secret)
    reveal = " / ".join(shapes[k] for k in secret)
    warnings_remaining = 3
    for attempt in range(1, 6):
        while True:
            line = input(f"Guess #{attempt}: ")
            guess = list("".join(line.lower().split()).replace(",", ""))
            valid = sorted(guess) == sorted(shapes)
            if valid or warnings_remaining == 0:
                break
            warnings_remaining -= 1
            print("That is not a valid guess. This is a warning.")
        if not valid:
            print("That is not a valid guess. You forfeit this attempt.")
            continue
        print("Marks:", end=" ")
        for k in guess:
            distance = abs(guess.index(k) - secret.index(k))
            if distance > 1:
                print("wrong", end=" ")
            elif distance == 1:
                print("adjacent", end=" ")
            else:
                print("correct", end=" ")
        print()
        if guess == secret:
            print(f"Congratulations, {name}. Arrangement: {reveal}. Attempts: {attempt}.")
            return
    print(f"You have lost. Arrangement: {reveal}.")


if __name__ == "__main__":
    shape_game()
