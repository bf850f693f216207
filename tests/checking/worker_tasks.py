"""A task for test_workers.py. It is in a module of its own, so that a worker can import it."""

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
