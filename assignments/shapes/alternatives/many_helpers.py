"""Many helpers: one small function a step, numpy's generator, and shapes printed by name."""

from numpy.random import default_rng

from guesskit.given.shapes import MAX_GUESSES, MAX_WARNINGS, SHAPE_NAMES, SHAPES


def random_arrangement():
    return [SHAPES[i] for i in default_rng().permutation(len(SHAPES))]


def find_position(shape, arrangement):
    return arrangement.index(shape)


def tidy(text):
    return "".join(text.replace(",", " ").split()).lower()


def all_known(letters):
    return set(letters) <= set(SHAPES)


def right_length(letters):
    return len(letters) == len(SHAPES)


def no_repeats(letters):
    return len(set(letters)) == len(letters)


def parse_guess(text):
    letters = list(tidy(text))
    if all_known(letters) and right_length(letters) and no_repeats(letters):
        return letters
    return None


def mark_for(distance):
    if distance > 1:
        return "wrong"
    if distance == 1:
        return "adjacent"
    return "correct"


def check_guess(player_guess, secret_arrangement):
    marks = []
    for shape in player_guess:
        here = find_position(shape, player_guess)
        there = find_position(shape, secret_arrangement)
        marks.append(mark_for(abs(here - there)))
    return marks


def moved(row, start, end):
    copy = list(row)
    copy.insert(end, copy.pop(start))
    return copy


def example(start, end):
    secret = SHAPES[::-1]
    marks = ["correct"] * len(SHAPES)
    for place in range(min(start, end), max(start, end) + 1):
        marks[place] = "adjacent"
    marks[end] = ["correct", "adjacent", "wrong"][min(abs(start - end), 2)]
    return [moved(secret, start, end), secret, marks]


def check_guess_examples():
    last = len(SHAPES) - 1
    places = sorted({0, 1, last - 1, last})
    examples = [example(start, end) for start in places for end in places if start != end]
    return examples + [example(0, 0), example(0, 2), example(2, 0)]


def apply_penalty(warnings_remaining, guesses_remaining):
    if warnings_remaining >= 1:
        return warnings_remaining - 1, guesses_remaining
    return warnings_remaining, guesses_remaining - 1


def name_of(letter):
    return SHAPE_NAMES[SHAPES.index(letter)].capitalize()


def in_words(row):
    return " - ".join(name_of(letter) for letter in row)


def greet():
    name = input("What should I call you? ")
    print(f"Good luck, {name}.")
    print("The shapes are:", in_words(SHAPES))


def show_marks(guess, marks):
    print("Marks:")
    for place, (letter, mark) in enumerate(zip(guess, marks), start=1):
        print(f"{place}. {name_of(letter)}: {mark}")


def shape_game():
    greet()
    secret = random_arrangement()
    warnings = MAX_WARNINGS
    attempts = 0
    while attempts < MAX_GUESSES:
        guess = parse_guess(input("First letters, in order: "))
        if guess is None:
            warnings, left = apply_penalty(warnings, MAX_GUESSES - attempts)
            attempts = MAX_GUESSES - left
            print(f"Use each shape once. You have {warnings} warnings and {left} guesses.")
            continue
        attempts += 1
        show_marks(guess, check_guess(guess, secret))
        if guess == secret:
            print(f"That is it: {in_words(secret)}")
            print(f"You took {attempts} attempt(s).")
            return
    print(f"No guesses left. I had {in_words(secret)}")


def fits(candidate, guess, marks):
    return all(a == b for a, b in zip(check_guess(guess, candidate), marks))


def possible_arrangements(candidates, guess, marks):
    return sorted(list(row) for row in candidates if fits(row, guess, marks))
