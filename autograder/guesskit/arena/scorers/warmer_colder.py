"""Score a guess at warmer or colder."""

EXERCISES = {"warmth": ["get_hint"]}


def warmth(guess: int, previous: int, secret: int) -> str:
    """Return the hint that says whether a guess is closer to the secret than the previous one."""
    gain = abs(previous - secret) - abs(guess - secret)
    return "Same Distance" if gain == 0 else "Warmer" if gain > 0 else "Colder"
