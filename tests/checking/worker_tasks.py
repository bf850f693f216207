"""Tasks for test_workers.py, in a module of their own so that a worker can import them."""

import os
import time

from guesskit._util.errors import GuesskitError


def obey(grader, job):
    if job == "die":
        os._exit(1)
    if job == "raise":
        raise ValueError("odd file")
    if job == "bad course":
        raise GuesskitError("The course is at fault.")
    if job == "hang":
        time.sleep(300)
    return job.upper()


def identify(data, grader, job):
    return os.getpid()


class CountsItsCopies:
    copies = 0

    def __reduce__(self):
        self.copies += 1
        return CountsItsCopies, ()
