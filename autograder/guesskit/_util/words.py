"""Put lists and numbers into the words of a message."""

from collections.abc import Iterable


def join_names(
    names: Iterable[str], conjunction: str = "and", *, code: bool = False, limit: int | None = None
) -> str:
    """Join names as in "a, b and c".

    With `code`, each name is put in backticks. Names past the `limit` are only counted, as in
    "a, b and 3 more".
    """
    items = [f"`{name}`" if code else name for name in names]
    if limit is not None and len(items) > limit:
        items[limit:] = [f"{len(items) - limit:,} more"]
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}"


def count_of(amount: float, noun: str) -> str:
    """Return an amount with its noun, as in "1 point", "2.5 points" or "1,200 guesses"."""
    figure = f"{amount:,}" if isinstance(amount, int) else format_number(amount)
    if amount == 1:
        return f"{figure} {noun}"
    return f"{figure} {noun}es" if noun.endswith("s") else f"{figure} {noun}s"


def format_number(value: float) -> str:
    """Round a number to two decimals, and write it without trailing zeros."""
    return f"{value:z.2f}".rstrip("0").rstrip(".")
