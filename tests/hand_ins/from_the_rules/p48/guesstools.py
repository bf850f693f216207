# copied from my homework 3


def every_code():
    return [str(x) for x in range(1000, 10000) if len(set(str(x))) == 4]


def marks(guess, code):
    plus, minus = 0, 0
    for g, c in zip(guess, code):
        plus += g == c
        minus += g != c and g in code
    return plus, minus
