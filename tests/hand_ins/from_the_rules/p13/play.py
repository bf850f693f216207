import json
import random

with open("settings.json") as f:
    settings = json.load(f)
with open("banner.txt") as f:
    print(f.read())


def guess_loop(cfg):
    goal = random.randint(cfg["min"], cfg["max"])
    done = []
    while len(done) < cfg["attempts"]:
        raw = input("Type a number and hit enter: ")
        try:
            val = int(raw)
        except ValueError:
            print(repr(raw), "is not a whole number")
            continue
        if val < cfg["min"] or val > cfg["max"]:
            print(val, "is out of range")
        elif val in done:
            print(val, "was already used")
        else:
            done.append(val)
            if val == goal:
                return "Victory in {} attempts.".format(len(done))
            if len(done) > 1:
                a, b = abs(done[-2] - goal), abs(val - goal)
                word = "same" if a == b else "closer" if b < a else "further"
                print(cfg["words"][word])
    return "Defeat. The number was {}.".format(goal)


print(guess_loop(settings))
