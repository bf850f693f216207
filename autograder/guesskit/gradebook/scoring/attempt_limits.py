"""Apply the limits on attempts, for both the course server and the Gradescope autograder.

A hand-in that is refused, or that has no work in it, is not an attempt.
"""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from guesskit._util.words import count_of
from guesskit.course.model import Attempts


def attempts_left(rules: Attempts, used: int, extra: int = 0) -> int | None:
    """Return how many attempts are left, with `extra` granted ones, or None without a limit."""
    return max(0, rules.limit + extra - used) if rules.limit else None


def why_refused(
    rules: Attempts,
    earlier: Sequence[datetime],
    now: datetime,
    in_words: Callable[[datetime], str],
    extra: int = 0,
) -> str:
    """Return why no attempt is allowed `now`, or else "". `earlier` has the attempts' times."""
    if rules.limit and not attempts_left(rules, len(earlier), extra):
        return f"It allows {count_of(rules.limit + extra, 'attempt')}, and none is left."
    if earlier and rules.minutes_between:
        allowed = max(earlier) + timedelta(minutes=rules.minutes_between)
        if allowed > now:  # The message shows no seconds, so the time is rounded up.
            shown = allowed + timedelta(minutes=1, microseconds=-1)
            return f"The next attempt is allowed from {in_words(shown)}."
    return ""
