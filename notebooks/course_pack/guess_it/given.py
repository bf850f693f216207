"""What `guesskit.given.guess_it` holds. The declared rules come from course.yaml."""

CODE_LENGTH: int
MAX_GUESSES: int

if CODE_LENGTH not in (3, 4):
    raise ValueError("`code_length` must be 3 or 4: longer codes are too slow for the lessons")
if not 4 <= MAX_GUESSES <= 30:
    raise ValueError("`max_guesses` must be from 4 to 30")
