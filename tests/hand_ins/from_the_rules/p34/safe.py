import random
import time


class Safe:
    def __init__(self):
        first = random.randint(1, 9)
        rest = random.sample([d for d in range(10) if d != first], 3)
        self.combo = [first] + rest

    def listen(self, digits):
        right = len([i for i in range(4) if digits[i] == self.combo[i]])
        near = len([d for d in digits if d in self.combo]) - right
        return right, near

    def __str__(self):
        return "".join(map(str, self.combo))


def heist():
    safe = Safe()
    made = 0
    while made < 10:
        s = input("Dial: ").strip()
        if not (s.isdigit() and len(s) == len(set(s)) == 4 and s[0] != "0"):
            print("The dial jams. Four different digits, first one not zero.")
            continue
        made += 1
        right, near = safe.listen([int(c) for c in s])
        time.sleep(0.2)
        print("Score:", ("+" * right + "-" * near) or "(nothing)")
        if right == 4:
            print("\033[1;32mThe safe opens! Guesses:", made, "\033[0m")
            return
    print("\033[1;31mAlarm! The combination was", safe, "\033[0m")


def menu():
    while True:
        pick = input("[P]lay, [H]elp or [Q]uit? ").strip().lower()
        if pick in ("p", "play"):
            heist()
        elif pick in ("h", "help"):
            print("A plus is a digit in its place. A minus is a digit somewhere else.")
        elif pick in ("q", "quit"):
            break


if __name__ == "__main__":
    menu()
