"""The parts of the migrations that the recorded gradebooks in tests/promises do not reach."""

import json
import sqlite3
import zipfile
from dataclasses import replace

import pytest

from guesskit.course.load import load_course
from guesskit.gradebook.fingerprint import matches_course
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.blobs import joined_key
from guesskit.gradebook.storage.migrations import to_version_3
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.gradebook.storage.records import Decision, HandInEntry, Listing, StoredCopy
from guesskit.instructor.folder import open_folder
from guesskit.program.cells import Cell
from instructor.made_up import write_folder
from promises.make_fixture import HERE

ESSAY = {
    "course.yaml": """format: 1
title: Essays
stages:
  - name: essay
    title: An essay
    notebook: essay.ipynb
    exercises: [{name: why, points: 3, kind: written}]
""",
    "assignments/essay/lesson.md": '# Why?\n\n{{ starter("why") }}\n',
    "reference_solution/essay.py": 'why = "Because."\n',
}
# Version 3 took these two digests of that course.
FIRST, SECOND = "2fcb6f44b2d18994bf8b1b7b0e4cc450", "716d75267b6df557b0f2dda155de8072"


def as_version_3(book):
    book.blobs.flush()
    book.db.execute("PRAGMA user_version = 3")


@pytest.mark.parametrize("old", [f"{FIRST} (3, 11) rest", f"{SECOND} release rest"])
def test_a_digest_is_converted_once_the_course_is_as_it_was(tmp_path, old):
    with open_folder(tmp_path, create=True) as book:
        book.blobs.put_grading("essay", "key", old, [])
        as_version_3(book)
    edited = ESSAY | {"course.yaml": ESSAY["course.yaml"].replace("points: 3", "points: 4")}
    for files in (edited, ESSAY):
        course = load_course(write_folder(tmp_path / "course", files))
        with open_folder(tmp_path) as book:
            migrate_digests(book, course)
            stored = book.blobs.grading_fingerprint("essay", "key")
        assert matches_course(stored, course, course.stage("essay")) == (files is ESSAY)


def test_each_program_gets_the_key_that_it_would_get_today(tmp_path):
    plain, full = "a" * 32, "b" * 32
    cells = [Cell(1, "Text", False, 0), Cell(2, "x = 1", True, 2, ("x",)), Cell(3, "x", True, 1)]
    rows = [[cell.number, cell.source, cell.count, cell.passes] for cell in cells]
    with open_folder(tmp_path, create=True) as book:
        programs = {plain: [[0, "y = 2"]], full: {"cells": rows, "files": {}, "text": [1]}}
        for key, data in programs.items():
            book.db.execute("INSERT INTO code VALUES (?, ?)", [key, json.dumps(data)])
        copies = [StoredCopy("a.py", plain), StoredCopy("b", "", program=full, former_keys=[plain])]
        book.blobs.put_entries("work", "", [HandInEntry("lab", copies)])
        book.blobs.put_grading("lab", joined_key(full, {"a.py": plain}), "", [])
        book.set_meta("measured lab", ["", {plain: 1.5}])
        as_version_3(book)
    with open_folder(tmp_path) as book:
        plain, full = (book.blobs.put_program(own, {}) for own in ([Cell(0, "y = 2")], cells))
        one, two = book.entries(["work"])["work"][0].latest
        assert (one.program, two.program, two.former_keys) == (plain, full, [plain])
        assert book.blobs.program(joined_key(full, {"a.py": plain})) == (cells, {"a.py": b"y = 2"})
        assert book.blobs.grading("lab", joined_key(full, {"a.py": plain})) == ("", [])
        assert book.meta("measured lab") == ["", {plain: 1.5}]
    copy = sqlite3.connect(tmp_path / "gradebook.v3.sqlite")
    assert {key for (key,) in copy.execute("SELECT digest FROM code")} == programs.keys()
    copy.close()


def test_the_fields_of_version_3_get_their_new_names(tmp_path):
    listing = {"place": "a.zip", "assignment": "lab", "stray": True, "marks_late": True}
    verdict = {"row": 1, "stage": "lab", "kind": "likeness", "facts": {"other": 2}, "basis": "b"}
    copy = {"file": "a.pdf", "code": "c"}
    entry = {"stage": None, "candidates": [copy], "earlier": [copy]}
    with open_folder(tmp_path, create=True) as book:
        book.db.execute("INSERT INTO listings (data) VALUES (?)", [json.dumps(listing)])
        book.db.execute("INSERT INTO decisions (data) VALUES (?)", [json.dumps(verdict)])
        book.db.execute("INSERT INTO readings VALUES ('work', NULL, ?)", [json.dumps([entry])])
        book.set_meta("moves", ["ann, lab: 9 becomes 10 (+1)"])
        as_version_3(book)
    with open_folder(tmp_path) as book:
        copies = [StoredCopy("a.pdf", "c")]
        assert book.listings()[1] == Listing("a.zip", "lab", unrecognised=True, marks_all_late=True)
        assert book.decisions()[1] == Decision(1, "lab", "similarity", {"other": 2}, None, "b")
        assert book.entries(["work"]) == {"work": [HandInEntry(None, copies, copies)]}
        assert book.meta("score_changes") == ["ann, lab: 9 becomes 10 (+1)"]


@pytest.mark.parametrize("was_shared", [False, True])
def test_free_days_are_spent_as_they_were_before(tmp_path, was_shared):
    with open_folder(tmp_path, create=True) as book:
        if was_shared:
            book.set_meta("shares_free_days", True)
        as_version_3(book)
    with open_folder(tmp_path) as book:
        assert book.records().separate_free_days != was_shared


def test_a_mark_from_version_1_stays_when_its_files_arrive_but_not_when_they_change(tmp_path):
    with zipfile.ZipFile(HERE / "releases/1a29f66/small-term.zip") as archive:
        archive.extractall(tmp_path)
    course = load_course(tmp_path / "course")
    with open_folder(tmp_path / "results") as book:
        [person] = [person for person in book.people() if person.key == "tuple_by_hand"]
        [(work, [entry])] = book.records(person.rows).entries.items()

        def result_with(files):
            copies = [replace(entry.latest[0], files=files)]
            book.blobs.put_entries(work, "", [replace(entry, latest=copies)])
            book.blobs.flush()
            if files:
                book.db.execute("UPDATE works SET data = ?", ['{"files": [{}]}'])
            migrate_digests(book, course)
            [score] = Scorer(course, book.records(), [person], book.blobs).score(person).stages
            return score.result.score, [doubt.code for doubt in score.result.doubts]

        assert result_with("") == result_with("a helper") == (9, [])
        assert result_with("another helper") == (9, ["changed"])


@pytest.mark.parametrize(
    ("sentence", "code", "exercise"),
    [
        ("The checks could not decide `f`.", "undecided", "f"),
        ("`f` would earn 2 of 4 points with the other definition of `g`.", "defined_twice", "f"),
        ("The code from cell 3 (`x`) was taken as `f`, and loses points.", "unsure_wording", "f"),
        ("The LMS marks it as late, but gives no time.", "marked_late", None),
        ("The file is cut off.", "damaged", None),
    ],
)
def test_a_sentence_from_version_2_is_known_by_its_old_words(sentence, code, exercise):
    doubt = to_version_3._doubt(sentence)
    assert (doubt.code, doubt.facts.get("exercise")) == (code, exercise)
