"""One folder takes both pulls and downloads, and exports files from either."""

import zipfile

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.instructor.export_feedback import export_feedback
from instructor.weeks import canvas_book, handed_in, work
from integrations.online.canvas_week import ANA, BO, LAB, NAMES

pytestmark = pytest.mark.slow

# The stand-in numbers its files from 9001, in the order in which they are handed in.
DOWNLOAD = {"sampleana_101_9001_work.py": work(1, 5), "examplebo_LATE_102_9002_work.py": work(1, 4)}


def test_pulled_work_has_its_grades_exported_but_no_feedback_under_a_students_file_name(week):
    week.enrol(ANA)
    week.canvas.hand_in(LAB, ANA, handed_in(1), {"lab_102_7_work.py": work(1, 5)})  # Bo is 102.
    week.hand_in(BO, 4, days_late=1)
    week.pull()
    book = canvas_book([(NAMES[student], student, student + 500) for student in (ANA, BO)])
    assert week.uploaded("Canvas", book) == ["10", "7.2"]
    with pytest.raises(GuesskitError, match="was pulled, so `guesskit push` sends its feedback"):
        export_feedback(week.out)


def test_a_download_after_a_pull_keeps_the_true_times_and_brings_newer_work(week):
    week.hand_in(ANA, 5)
    week.hand_in(BO, 4, days_late=1)
    week.pull()
    week.grade(DOWNLOAD)
    assert week.points() == {"Ana": 10, "Bo": 7.2}
    with zipfile.ZipFile(export_feedback(week.out)[0].path) as archive:
        assert sorted(archive.namelist()) == sorted(DOWNLOAD)
    week.hand_in(ANA, 3, days_late=2)
    week.grade({"sampleana_LATE_101_9003_work-1.py": work(1, 3)})
    assert week.points() == {"Ana": "marked_late", "Bo": 7.2}
    week.pull()
    week.grade(DOWNLOAD)
    assert week.points() == {"Ana": 4.8, "Bo": 7.2}


def test_a_pull_after_a_download_gives_the_times_and_keeps_the_marks(week):
    week.hand_in(ANA, 5)
    week.hand_in(BO, 4, days_late=1)
    week.grade(DOWNLOAD)
    week.adjust(str(ANA), exercise="lab_1", score=9)
    week.pull()
    week.push()
    assert week.canvas.scores(LAB) == {ANA: 9, BO: 7.2}
