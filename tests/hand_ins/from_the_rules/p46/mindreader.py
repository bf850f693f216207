from collections import Counter


def score(a, b):
    plus = sum(x == y for x, y in zip(a, b))
    return plus, len(set(a) & set(b)) - plus


def partition(guess, candidates):
    return dict(Counter(score(guess, c) for c in candidates))


def expected_remaining(guess, candidates):
    return sum(n * n for n in partition(guess, candidates).values()) / len(candidates)


def best_guess(candidates, codes):
    return min(codes, key=lambda g: expected_remaining(g, candidates))


class MindReader:
    def __init__(self, opening):
        self.opening = opening
        self.pool = [s for s in map(str, range(1000, 10000)) if len(set(s)) == 4]

    def number(self, question):
        while True:
            text = input(question).strip()
            if text in ("0", "1", "2", "3", "4"):
                return int(text)
            print("Type a number from 0 to 4.")

    def run(self):
        guess = self.opening
        rounds = 1
        while True:
            print(f"Guess: {guess}")
            plus = self.number("How many pluses? ")
            if plus == 4:
                print(f"I read your mind in {rounds} rounds.")
                return
            minus = self.number("How many minuses? ")
            self.pool = [c for c in self.pool if score(guess, c) == (plus, minus)]
            if not self.pool:
                print("Your scores are inconsistent: no code fits them all.")
                return
            guess = best_guess(self.pool, self.pool[:20])  # all of them is too slow
            rounds += 1


MindReader("1234").run()
