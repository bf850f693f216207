import random

SECRET = None
COUNT = 0


def pick():
    global SECRET
    SECRET = "".join(str(x) for x in random.sample(range(10), 4))
    if SECRET[0] == "0":
        pick()


def next_guess():
    global COUNT
    g = input("Make a guess: ").strip()
    if not g.isdigit() or len(g) != 4 or int(g) < 1000 or max(g.count(c) for c in g) > 1:
        print("Doesn't count, that's not a code.")
        return next_guess()
    COUNT += 1
    hits = [c for i, c in enumerate(g) if SECRET[i] == c]
    others = [c for c in g if c in SECRET and c not in hits]
    print("Score: " + "+" * len(hits) + "-" * len(others))
    if g == SECRET:
        print("Hooray, {} guesses!".format(COUNT))
    elif COUNT >= 10:
        print("Ten is the limit. My code was {}".format(SECRET))
    else:
        next_guess()


def begin():
    while input("Are you ready? (yes/no) ").strip().lower() in ("n", "no"):
        print("OK I'll wait")
    pick()
    next_guess()


begin()
