"""Under the limit is in time, three times the limit fails, and between the two is held."""

import pytest

from course_kit import grade_all, make_course

pytestmark = pytest.mark.slow

LIMIT = 0.2
CHECKS = """
    @exercise("f")
    def test_one(student):
        "One."
        student.f.agrees([(1,)])

    @exercise("f")
    def test_two(student):
        "Two."
        assert student.f(2) == 2
"""


def taking(first, second):
    """A right answer that takes these multiples of the limit, by processor time."""
    return f"""
        import time
        def f(n):
            end = time.process_time() + {LIMIT} * [{first}, {second}][n - 1]
            while time.process_time() < end: pass
            return n
    """


# The multiples, the score, and whether it is held.
CASES = [
    (0.6, 0.6, 2, False),
    (1.5, 0, 2, True),
    (0, 2.5, 2, True),
    (4, 0, 1, False),
    (10**6, 0.6, 1, False),  # an endless loop takes no time from the next rule
]


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    folder, limits = tmp_path_factory.mktemp("timing"), {"call_seconds": LIMIT}
    course = make_course(folder, {"f": 2}, "def f(n):\n    return n", CHECKS, limits=limits)
    hand_ins = {case[:2]: taking(*case[:2]) for case in CASES}
    hand_ins["waits"] = (
        "import threading\ndef f(n): return n if n == 2 else threading.Event().wait()"
    )
    return grade_all(course, hand_ins)


@pytest.mark.parametrize(("first", "second", "score", "is_held"), CASES)
def test_processor_time_decides(graded, first, second, score, is_held):
    result = graded[first, second]["f"]
    assert result.score == score
    assert [doubt.code for doubt in result.doubts] == (["near_the_limit"] if is_held else [])


def test_code_that_only_the_clock_stops_is_held(graded):
    assert [doubt.code for doubt in graded["waits"]["f"].doubts] == ["stalled"]
