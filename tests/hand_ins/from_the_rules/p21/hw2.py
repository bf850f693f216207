import random

NAMES = {"c": "circle", "t": "triangle", "s": "square", "r": "rectangle", "p": "pentagon"}


def mark(i, letter, answer):
    if answer[i] == letter:
        return "correct"
    if answer[i - 1] == letter or answer[(i + 1) % 5] == letter:
        return "adjacent"
    return "wrong"


def spell(letters):
    return ", ".join(NAMES[x] for x in letters)


def play():
    who = input("Who is playing? ")
    print("Good luck " + who + ". Letters are c t s r p.")
    answer = list(NAMES)
    random.shuffle(answer)
    used = 0
    strikes = 0
    while used < 5:
        letters = list("".join(input("Five letters: ").lower().replace(",", " ").split()))
        if len(letters) != 5 or set(letters) != set(NAMES):
            strikes += 1
            if strikes > 3:
                used += 1
                print("Bad guess, and it cost you a turn.")
            else:
                print("Bad guess. Warnings left:", 3 - strikes)
            continue
        used += 1
        for i, x in enumerate(letters):
            print("  " + NAMES[x] + ": " + mark(i, x, answer))
        if letters == answer:
            print("Solved in", used, "attempts:", spell(answer))
            return
    print("Out of guesses. It was", spell(answer))


if __name__ == "__main__":
    play()
