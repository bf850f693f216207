"""A small course, and a made-up class in which one student's work repairs another's."""

from course_kit import make_course, notebook
from instructor import weeks
from instructor.made_up import Person, entry_name, gradebook

REFERENCE = '''
import math


def total(numbers):
    """Add."""
    return sum(numbers)


def factorial(n):
    """Multiply."""
    return math.factorial(n)
'''
# The worker that runs `test_total` dies if the course's folder has a neighbour named `die`.
CHECKS = '''
import os

@exercise("total")
def test_total(student):
    """It adds up the numbers."""
    if os.path.exists({die!r}):
        os._exit(1)
    assert [student.total(own) for own in ([], [5], [1, 2, 4])] == [0, 5, 7]

@exercise("factorial")
def test_small(student):
    """It multiplies."""
    assert [student.factorial(n) for n in (0, 1, 3, 5)] == [1, 1, 6, 120]

@hidden
@exercise("factorial")
def test_negative(student):
    """It refuses a negative number."""
    with pytest.raises(ValueError):
        student.factorial(-1)
'''
TOTAL = """def total(numbers):
    found = 0
    for i in range(len(numbers)):
        found += numbers[i]
    return found
"""
SHORT = TOTAL.replace("len(numbers)", "len(numbers) - 1")
UNGUARDED = """def factorial(n):
    product = 1
    for k in range(1, n + 1):
        product *= k
    return product
"""
# Only this guard can mend UNGUARDED without a rewrite. It has each marker, and its author's id.
MARKERS = ["zq_name", "zq string", "7391842", "zq said", "zq note"]
GUARD = """    if n < 0:
        raise ValueError("zq string by 7001", (zq_name := 7391842), print("zq said"))  # zq note
"""
GUARDED = UNGUARDED.replace("    product = 1\n", f"{GUARD}    product = 1\n")
PLAIN_FACTORIAL = "import math\n\ndef factorial(n):\n    return math.factorial(n)\n"
JUNK = "def total(numbers):\n    numbers.open()\n    numbers.read()\n    numbers.close()\n"

EVERYONE = [Person(7001 + n, f"Sample{letter}", "Madeup") for n, letter in enumerate("abcdef")]
DONOR, BORROWER, SHORT_1, SHORT_2, FAR_OFF, BLANK = EVERYONE
WORK = {
    DONOR: [TOTAL, GUARDED],
    BORROWER: [TOTAL, UNGUARDED],
    SHORT_1: [SHORT, PLAIN_FACTORIAL],
    SHORT_2: [PLAIN_FACTORIAL, "\n" + SHORT.replace("found", "so_far").replace("numbers", "xs")],
    FAR_OFF: [JUNK, PLAIN_FACTORIAL],
    BLANK: [PLAIN_FACTORIAL],
}


def write_course(folder):
    checks = CHECKS.format(die=str(folder / "die"))
    return make_course(folder / "course", {"total": 4, "factorial": 6}, REFERENCE, checks)


def write_class(folder, system="canvas", everyone=EVERYONE):
    """Return the download, and the system's gradebook."""
    files = {entry_name(system, who, "one.ipynb"): notebook(*WORK[who]) for who in everyone}
    book = weeks.saved(
        folder / f"{system}.csv", gradebook(system, everyone, maximum=10, quiz=False)
    )
    return weeks.saved(folder / f"{system}.zip", files), book
