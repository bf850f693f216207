import shutil

import pytest

from guesskit.instructor.grade_class import grade
from web.marking import essay_class
from web.marking.marker import Office


@pytest.fixture(scope="session")
def graded(tmp_path_factory):
    """Copies a folder with `course`, `class.zip`, `sheet.csv` and `out`."""
    made = {}

    def copy(size, folder):
        if size not in made:
            made[size] = first = tmp_path_factory.mktemp("essays")
            course = essay_class.write_course(first / "course")
            download, sheet = essay_class.write_class(course, first, size)
            grade(course, download, first / "out", roster=sheet, made_up=True)
        return shutil.copytree(made[size], folder / "marking")

    return copy


@pytest.fixture
def office(graded, tmp_path):
    """A class of 50, in which students 10 to 50 have the five troubles."""
    return Office(graded(50, tmp_path))
