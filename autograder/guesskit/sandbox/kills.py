"""Count the processes that something else has killed while this one was using them.

An administrator may kill any process, and so may the kernel when memory runs out. To the checks
that looks as if the code had crashed, so a result that was found meanwhile cannot be trusted.
"""

_count = 0
STATUSES = (-9, -15)  # These are the exit statuses after SIGKILL and SIGTERM.


def note_kill() -> None:
    global _count
    _count += 1


def count_kills() -> int:
    """Return how many kills this process has noticed since it began."""
    return _count
