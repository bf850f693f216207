import sqlite3
from contextlib import closing

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.storage.database import GRADEBOOK_FILE, VERSION
from guesskit.gradebook.storage.records import Listing, Student
from guesskit.instructor.folder import open_folder


def test_a_full_disk_loses_only_what_was_not_committed(tmp_path):
    with pytest.raises(GuesskitError, match="disk is full"), open_folder(tmp_path, True) as book:
        book.set_meta("kept", 1)
        book.db.execute("PRAGMA max_page_count = 1")  # SQLite's own way to run out of room
        book.set_meta("kept", "x" * 100_000)
    with open_folder(tmp_path) as book:
        assert book.meta("kept") == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (f"user_version = {VERSION + 1}", "Upgrade guesskit"),
        ("application_id = 0", "not guesskit's"),
    ],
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


def test_a_file_name_that_is_not_unicode_is_stored_and_read_back(tmp_path):
    name = b"caf\xe9".decode(errors="surrogateescape")
    student = Student(name, name, {name: name})
    with open_folder(tmp_path, create=True) as book:
        [row] = book.put_rows(book.put_listing(Listing(name, None)), [(student, None)])
        assert (book.listed()[row].student, book.listings()[1].path) == (student, name)
