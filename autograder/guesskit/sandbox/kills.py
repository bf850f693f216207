"""Count this process's children that were killed from outside.

An administrator may kill any process, and so may the kernel when memory runs out. To the checks,
that looks like a crash of the student's code. So a result cannot be trusted if the count rose while
it was computed.
"""

_count = 0
STATUSES = (-9, -15)  # These are the exit statuses after SIGKILL and SIGTERM.


def note_kill() -> None:
    global _count
    _count += 1


def count_kills() -> int:
    """Return how many kills this process has noticed since it began."""
    return _count
