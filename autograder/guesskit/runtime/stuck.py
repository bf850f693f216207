"""End this process when it is stuck in one built-in call, such as sum(range(10**12)).

Python cannot interrupt that. So a timer outside Python is set, and each tick of the watchdog puts
it off again.
"""

import faulthandler
import signal
import time
from collections.abc import Callable

_GRACE_SECONDS = 1.0
_WALL_FACTOR = 5  # Windows's timer runs by the clock, and a busy machine must fail nobody


def timer(seconds: float, line: int) -> Callable[[], None]:
    """Set it, and return what puts it off. `line` leads to the checking process."""
    last = -_GRACE_SECONDS

    def put_off() -> None:
        nonlocal last
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds + _GRACE_SECONDS)
        elif time.monotonic() - last > _GRACE_SECONDS:  # each starts a thread
            wait, last = _WALL_FACTOR * (seconds + _GRACE_SECONDS), time.monotonic()
            faulthandler.dump_traceback_later(wait, file=line, exit=True)

    put_off()
    return put_off


def rest() -> None:
    """Between requests. A timer of processor time rests by itself."""
    if not hasattr(signal, "setitimer"):
        faulthandler.cancel_dump_traceback_later()
