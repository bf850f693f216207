"""A poor attempt at a game goes to that game's stage, and any other program to none."""

import pytest

from guesskit.checking.grade import open_grader
from guesskit.intake.readers import read_work
from guesskit.intake.stages import choose_stages_by_grading, read_clues

pytestmark = pytest.mark.slow

HOT_OR_COLD = """import random
skrite = random.randint(1, 10)
while int(input("Tip: ")) != skrite:
    print("Vedle")
"""
BULLS = """import random
def deal():
    "The player first asks, and the order of the marks uses no name."
    return "".join(random.sample("123456789", 4))
secret = deal()
for turn in range(int(input("Enter number of tries: "))):
    typed = input("Enter a number: ")
    bulls = sum(a == b for a, b in zip(typed, secret))
    print(bulls, "bulls,", len(set(typed) & set(secret)) - bulls, "cows")
    if bulls == 4:
        break
"""
NEW_SECRET_EACH_TURN = """import random
while True:
    guess = input("Try again: ")
    print(sum(guess[i] == str(random.randint(1000, 9999))[i] for i in range(4)), "digits fit")
"""
PYTHON_2 = """import random
number = random.randint(1, 100)
while int(raw_input("Guess: ")) != number:
    print "No"
"""
HANGMAN = """import random
word, letters = random.choice(["apple", "garden"]), ""
while set(word) - set(letters):
    letters += input("Guess a letter: ")
"""
QUIZ = """import random
for _ in range(5):
    a, b = random.randint(1, 10), random.randint(1, 10)
    print("Right" if int(input(f"What is {a} times {b}? ")) == a * b else "Wrong number")
"""
AREAS = """shape = input("Circle, triangle, square or rectangle? ")
print("Invalid shape" if shape != "square" else int(input("Side: ")) ** 2)
"""


@pytest.fixture(scope="module")
def grader(course):
    with open_grader(course) as opened:
        yield opened


@pytest.mark.parametrize(
    ("code", "stage"),
    [
        (HOT_OR_COLD, "warmer_colder"),
        (BULLS, "guess_it"),
        (NEW_SECRET_EACH_TURN, "guess_it"),
        (PYTHON_2, "warmer_colder"),
        (HANGMAN, None),
        (QUIZ, None),
        (AREAS, None),
    ],
    ids=["other words", "a setting", "no win", "no Python 3", "hangman", "quiz", "areas"],
)
def test_a_guessing_game_is_held_and_another_program_is_no_stages(course, grader, code, stage):
    work, results = read_work("mine.py", code.encode()), {}

    def grade(one):
        results[one.name] = grader.grade(one, work.cells)
        return results[one.name]

    facts = {one.name: grader.facts(one) for one in course.graded_stages}
    found = choose_stages_by_grading(read_clues(course, work), facts, grade)
    assert [one.stage.name for one in found] == ([stage] if stage else [])
    assert not stage or any(result.needs_review for result in results[stage])
