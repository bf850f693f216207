"""What `guesskit.given.shapes` holds. The declared rules come from course.yaml."""

SHAPE_NAMES: list[str]
MAX_GUESSES: int
MAX_WARNINGS: int

SHAPES = [name[:1] for name in SHAPE_NAMES]

if not all(name.isascii() and name.isalpha() and name.islower() for name in SHAPE_NAMES):
    raise ValueError("each of `shape_names` must be one word in lower case")
if len(set(SHAPES)) != len(SHAPES) or not 4 <= len(SHAPES) <= 6:
    raise ValueError("`shape_names` must be 4 to 6 names that start with different letters")
if not 3 <= MAX_GUESSES <= 15 or not 1 <= MAX_WARNINGS <= 10:
    raise ValueError("`max_guesses` must be from 3 to 15, and `max_warnings` from 1 to 10")
