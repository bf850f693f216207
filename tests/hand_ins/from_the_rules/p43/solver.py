import random


def score_guess(guess, secret):
    plus = sum(1 for i in range(4) if guess[i] == secret[i])
    minus = sum(1 for d in guess if d in secret) - plus
    return plus, minus


def filter_candidates(candidates, guess, score):
    return [c for c in candidates if score_guess(guess, c) == tuple(score)]


def random_guess(candidates):
    return random.choice(list(candidates))


def main():
    candidates = [str(n) for n in range(1000, 10000) if len(set(str(n))) == 4]
    print("Think of a code. Score me with + and -, or just Enter for nothing.")
    turns = 0
    while candidates:
        guess = random_guess(candidates)
        turns += 1
        print("My guess:", guess)
        text = input("Score: ").strip()
        while text.strip("+-") != "" or len(text) > 4:
            text = input("Only + and - please. Score: ").strip()
        score = (text.count("+"), text.count("-"))
        if score == (4, 0):
            print("Found your code in", turns, "guesses!")
            return
        candidates = filter_candidates(candidates, guess, score)
    print("No code fits those scores. You made a mistake somewhere.")


if __name__ == "__main__":
    main()
