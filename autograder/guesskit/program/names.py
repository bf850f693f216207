"""The one analysis of names."""


def spelling(name: str) -> str:
    """The same for `check_guess`, `checkGuess` and `CheckGuess`."""
    return name.replace("_", "").lower()
