"""The public run gives a part the other part that it imports, as grading does."""

import pytest

from guesskit.web.jobs.messages import PACK_KINDS
from web.server.school import COUNT, SETTINGS

pytestmark = pytest.mark.slow

TWICE = "import lists\n\n\ndef twice(words):\n    return 2 * lists.count(words)\n"
FILES = {
    "reference_solution/pairs.py": TWICE,
    "assignments/pairs/lesson.md": "# Pairs\n\nWrite `twice` in pairs.py.\n",
    "assignments/pairs/checks.py": '''\
from guesskit.checks import exercise


@exercise("twice")
def test_words(student):
    """It counts each word twice."""
    assert student.twice(["tea", "jam"]) == 4
''',
}
PAIRS = {
    "name": "pairs",
    "title": "Pairs",
    "file": "pairs.py",
    "exercises": [{"name": "twice", "points": 3}],
}


def test_a_part_that_was_renamed_or_came_earlier_is_imported(open_school):
    both = {"name": "both", "title": "Both", "stages": ["lists", "pairs"]}
    school = open_school(files=FILES, stages=[*SETTINGS["stages"], PAIRS], assignments=[both])
    one, two, three = school.students.values()

    def passes(student, number):
        return {stage["stage"]: stage["passes"] for stage in student.attempt(number)["stages"]}

    one.hand_in({"lists (1).py": COUNT, "pairs.py": TWICE, "README.txt": "Begin here."}, "both")
    two.hand_in({"lists.py": "def count(words):\n    return 7\n"}, "both")
    two.hand_in({"lists.py": COUNT}, "both")
    two.hand_in({"pairs.py": TWICE}, "both")  # The earlier ones have no public result yet.
    three.hand_in({"pairs.py": TWICE}, "both")
    school.work(PACK_KINDS)
    assert passes(one, 1) == {"lists": True, "pairs": True} and not one.attempt(1)["notes"]
    assert (passes(two, 4), passes(three, 5)) == ({"pairs": True}, {"pairs": False})

    two.hand_in({"pairs.py": TWICE.replace("2 *", "3 *")}, "both")
    school.work(PACK_KINDS)
    (shown,) = two.attempt(6)["stages"]
    assert "returned  6" in shown["text"] and "Line 5" in shown["text"]
