# `pytest assignments/` runs the checks on the reference, or on --submission=FILE.
from guesskit.pytest_plugin import *  # noqa: F403
