"""Plain `pytest assignments/`: each rule is a test of the reference, or of `--submission=FILE`.

Installing guesskit brings this to pytest. A course's conftest.py may also import all of it.
"""

from guesskit.checking.plugin import pytest_pyfunc_call, reference, rng, student
from guesskit.pytest_entry import (
    pytest_addoption,
    pytest_collect_file,
    pytest_configure,
    pytest_pycollect_makemodule,
)

__all__ = [
    "pytest_addoption",
    "pytest_collect_file",
    "pytest_configure",
    "pytest_pycollect_makemodule",
    "pytest_pyfunc_call",
    "reference",
    "rng",
    "student",
]
