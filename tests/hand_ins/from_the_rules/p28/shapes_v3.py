import os
import random

state = {"guesses": 5, "warnings": 3, "attempts": 0}


def new_secret():
    bag = ["c", "t", "s", "r", "p"]
    out = []
    while bag:
        out.append(bag.pop(random.randrange(len(bag))))
    return out


def whats_the_matter(g):
    if any(x not in "ctsrp" for x in g):
        return "unknown shape"
    if len(g) != 5:
        return "too many or too few"
    if len(set(g)) < 5:
        return "a shape is missing"


def run_game():
    os.system("clear")
    username = input("Username: ")
    print("#" * 30)
    print("SHAPE SORTER - player " + username)
    print("#" * 30)
    code = new_secret()
    while state["guesses"] > 0:
        g = [x for x in input("==> ").lower() if x not in " ,"]
        err = whats_the_matter(g)
        if err:
            print("Oops:", err)
            if state["warnings"] > 0:
                state["warnings"] -= 1
            else:
                state["guesses"] -= 1
                state["attempts"] += 1
            continue
        state["guesses"] -= 1
        state["attempts"] += 1
        table = {0: "correct", 1: "adjacent"}
        print("Result:", [table.get(abs(code.index(g[i]) - i), "wrong") for i in range(5)])
        if g == code:
            print("You got", ",".join(code), "after", state["attempts"], "attempts")
            return
    print("You are out of guesses, " + username + ". The end.")


run_game()
