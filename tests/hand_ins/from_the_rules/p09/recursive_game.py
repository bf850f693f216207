# we learned recursion in the other class so I tried it with no loops
import random


def turn(secret, past):
    if len(past) == 7:
        print("That was your last try. The secret:", secret)
        return
    try:
        g = int(input("Try a number: "))
    except ValueError:
        print("Huh?")
        return turn(secret, past)
    if not 0 < g < 101:
        print("Too far out, that one is free.")
        return turn(secret, past)
    if g in past:
        print("Been there, that one is free.")
        return turn(secret, past)
    if g == secret:
        print("Bingo! Tries taken:", len(past) + 1)
        return
    if past:
        d = abs(g - secret) - abs(past[-1] - secret)
        print("Same distance." if d == 0 else "Warmer." if d < 0 else "Colder.")
    turn(secret, past + [g])


turn(random.choice(range(1, 101)), [])
