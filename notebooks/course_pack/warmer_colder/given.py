"""What `guesskit.given.warmer_colder` holds. The declared rules come from course.yaml."""

LOWEST: int
HIGHEST: int
MAX_ATTEMPTS: int

if LOWEST < 0 or not 19 <= HIGHEST - LOWEST < 1000:
    raise ValueError("`lowest` must be 0 or more, and the range must hold 20 to 1000 numbers")
if not 4 <= MAX_ATTEMPTS <= (HIGHEST - LOWEST) // 2:
    raise ValueError("`max_attempts` must be at least 4, and at most half of the range")
