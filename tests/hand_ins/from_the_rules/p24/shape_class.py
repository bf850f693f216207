import random
import re


class Player:
    def __init__(self, name):
        self.name = name
        self.guesses = 5
        self.warnings = 3

    def punish(self):
        self.warnings -= 1
        if self.warnings <= 0:
            self.guesses -= 1
            print("Invalid. That costs a guess.")
        else:
            print("Invalid. That costs a warning.")


class Board:
    def __init__(self):
        self.row = "".join(random.sample("CTSRP", k=5))

    def judge(self, attempt):
        for place, shape in enumerate(attempt):
            off = abs(self.row.find(shape) - place)
            yield "Correct" if off == 0 else "Adjacent" if off == 1 else "Wrong"


class App:
    def start(self):
        p = Player(input("Player name: "))
        board = Board()
        print(f"--- {p.name} vs. the shapes ---")
        while p.guesses > 0:
            attempt = re.sub(r"[\s,]", "", input("Guess: ")).upper()
            if sorted(attempt) != sorted("CTSRP"):
                p.punish()
                continue
            p.guesses -= 1
            print(" | ".join(board.judge(attempt)))
            if attempt == board.row:
                print(f"{board.row} it is! Won in {5 - p.guesses} attempts.")
                return
        print(f"Lost. The row was {board.row}.")


if __name__ == "__main__":
    App().start()
