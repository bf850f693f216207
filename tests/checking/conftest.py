from dataclasses import replace

import pytest


@pytest.fixture(scope="session")
def impatient(course):
    """The course with short limits, for tests of code that never ends."""
    limits = replace(course.settings.limits, call_seconds=0.3, memory_mb=300)
    return replace(course, settings=replace(course.settings, limits=limits))
