"""For commands that a test runs in a terminal."""

import signal


def hear_ctrl_c():
    """A job that was started in the background ignores it, and its children would too."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
