def score_guess(guess, secret):
    plus = minus = 0
    for i, digit in enumerate(guess):
        if secret[i] == digit:
            plus += 1
        elif digit in secret:
            minus += 1
    return (plus, minus)


def format_score(plus, minus):
    return plus * "+" + minus * "-"


if __name__ == "__main__":
    print(score_guess("1234", "4321"))
