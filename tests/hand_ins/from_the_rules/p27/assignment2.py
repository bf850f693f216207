import random

FULL = ["circle", "triangle", "square", "rectangle", "pentagon"]


def finish(message, lineup):
    print(message)
    print("The line-up: " + " ".join(lineup))
    raise SystemExit


def go(name, lineup, attempts=0, warnings=3):
    if attempts == 5:
        finish("That's all your guesses, " + name + ".", lineup)
    typed = input("First letters, in order: ").lower()
    typed = typed.translate(str.maketrans("", "", " ,"))
    firsts = [word[0] for word in lineup]
    if sorted(typed) != sorted(firsts):
        print("Each of the five shapes exactly once, please.")
        if warnings:
            go(name, lineup, attempts, warnings - 1)
        else:
            go(name, lineup, attempts + 1, 0)
    for spot, ch in enumerate(typed):
        if firsts[spot] == ch:
            print(spot + 1, "CORRECT")
        elif ch in firsts[max(spot - 1, 0):spot + 2]:
            print(spot + 1, "ADJACENT")
        else:
            print(spot + 1, "WRONG")
    if list(typed) == firsts:
        finish("Brilliant, " + name + "! Attempts taken: " + str(attempts + 1), lineup)
    go(name, lineup, attempts + 1, warnings)


def main():
    name = input("What should I call you? ")
    print("Hello " + name + ". The shapes are c, t, s, r, p.")
    go(name, sorted(FULL, key=lambda x: random.random()))


main()
