import sqlite3
from contextlib import closing

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.instructor.folder import open_folder


def test_a_full_disk_loses_only_what_was_not_committed(tmp_path):
    with pytest.raises(GuesskitError, match="disk is full"), open_folder(tmp_path, True) as book:
        book.set_fact("kept", 1)
        book.db.execute("PRAGMA max_page_count = 1")  # SQLite's own way to run out of room
        book.set_fact("kept", "x" * 100_000)
    with open_folder(tmp_path) as book:
        assert book.fact("kept") == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [("user_version = 5", "Upgrade guesskit"), ("application_id = 0", "not guesskit's")],
)
def test_a_file_of_another_kind_or_version_is_left_alone(tmp_path, change, message):
    with open_folder(tmp_path, create=True):
        pass
    with closing(sqlite3.connect(tmp_path / GRADEBOOK_FILE)) as connection:
        connection.execute(f"PRAGMA {change}")
    before = (tmp_path / GRADEBOOK_FILE).read_bytes()
    with pytest.raises(GuesskitError, match=message), open_folder(tmp_path):
        pass
    assert (tmp_path / GRADEBOOK_FILE).read_bytes() == before


def test_a_damaged_or_missing_gradebook(tmp_path):
    with pytest.raises(GuesskitError, match="holds no grades"), open_folder(tmp_path):
        pass
    (tmp_path / GRADEBOOK_FILE).write_bytes(b"not a database" * 100)
    with pytest.raises(GuesskitError, match="damaged"), open_folder(tmp_path):
        pass


@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("assignments/shapes/checks.py", "\n", "\n\n", {"shapes"}),
        ("reference_solution/shapes.py", "\n", "\n\n", {"shapes"}),
        ("assignments/shapes/lesson.md", "\n", "\n\n", set()),
        ("course.yaml", "max_warnings: 3", "max_warnings: 2", {"shapes"}),
        ("course.yaml", "narrow, points: 3", "narrow, points: 4", {"warmer_colder"}),
        ("course.yaml", "seed: ", "timezone: UTC\nseed: ", set()),
        ("course.yaml", "seed: ", "seed: 1", {"warmer_colder", "shapes", "guess_it", "solver"}),
    ],
)
def test_a_change_to_the_course_touches_only_its_stages(
    course, course_copy, file, old, new, changed
):
    path = course_copy / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    edited = load_course(course_copy)
    pairs = zip(course.graded_stages, edited.graded_stages, strict=True)
    assert {a.name for a, b in pairs if fingerprint(course, a) != fingerprint(edited, b)} == changed
