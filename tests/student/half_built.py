"""Each game as a student might have it after each step but the last, which is the reference."""

_WARMER_LOOP = """
def number_guessing_game():
    secret = random.randint(LOWEST, HIGHEST)
    print("psst:", secret)
    tried = []
    while len(tried) < MAX_ATTEMPTS:
        tried.append(ask_for_guess(tried))
        if tried[-1] == secret:
            print("Yes!", {won})
            return
        print("No.")
    {lost}
"""
_SHAPES_LOOP = """
def shape_game():
    print("Hi", input("Who are you? "))
    row, left = random_arrangement(), MAX_GUESSES
    while left > 0:
        guess = parse_guess(input("? "))
        left -= 1
        print("Marks:", check_guess(guess, row))
        if guess == row:
            {won}
            return
        print("TRACE", row, guess, left)
    {lost}
"""
_GUESS_IT_LOOP = """
def guess_it_game():
    code = random.choice(all_codes())
    print(code)
    for used in range(1, MAX_GUESSES + 1):
        guess = input()
        print("Score:", format_score(*score_guess(guess, code)))
        if guess == code:
            {won}
            return
    {lost}
"""
_SOLVER_LOOP = """
def solver_game():
    left = all_codes()
    while True:
        guess = random_guess(left)
        print("Guess:", guess)
        score = {score}
        if score == (4, 0):
            return
        left = filter_candidates(left, guess, score)
"""

HALF_BUILT = {
    "number_guessing_game": [
        """
def number_guessing_game():
    secret = random.randint(LOWEST, HIGHEST)
    guess = ask_for_guess([])
    print(guess, "is right" if guess == secret else "is wrong")
""",
        _WARMER_LOOP.format(won="''", lost=""),
        _WARMER_LOOP.format(won="len(tried)", lost="print('It was', secret)"),
    ],
    "shape_game": [
        "def shape_game():\n    print('Hi', input('Who are you? '))",
        """
def shape_game():
    print("Hi", input("Who are you? "))
    row = random_arrangement()
    print("Marks:", " ".join(check_guess(parse_guess(input("? ")), row)))
""",
        _SHAPES_LOOP.format(won="", lost=""),
        _SHAPES_LOOP.format(won="print(row, MAX_GUESSES - left)", lost="print('It was', row)"),
    ],
    "guess_it_game": [
        """
def guess_it_game():
    code = random.choice(all_codes())
    print("Score:", format_score(*score_guess(input("Go on: "), code)))
""",
        _GUESS_IT_LOOP.format(won="", lost=""),
        _GUESS_IT_LOOP.format(won="print('Won in', used)", lost="print('It was', code)"),
    ],
    "solver_game": [
        "def solver_game():\n    print('Guess:', random_guess(all_codes()))\n    input('Well? ')",
        _SOLVER_LOOP.format(score="parse_score(input())"),
        _SOLVER_LOOP.format(score="ask_for_score()"),
    ],
}
