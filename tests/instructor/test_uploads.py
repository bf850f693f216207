"""A second upload changes only what it means to, and files that would be skipped are refused."""

import json
import os
import zipfile
from datetime import timedelta

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.reports.terminal.summaries import export_lines
from instructor.made_up import code_cell, dump, entry_name, filled_in, gradebook, people
from instructor.weeks import canvas_book, due, handed_in, moodle_file, saved, table, work, worksheet

pytestmark = pytest.mark.slow

NAMES = ["Ann Sample", "Bo Example", "Cy Fictief"]
MOODLE_FILES = {moodle_file(name, n): work(1, 5) for n, name in enumerate(NAMES, start=1)}


def sheet(*times, statuses=("Submitted for grading",) * 3):
    rows = zip(NAMES, times or [handed_in(1)] * 3, statuses, strict=True)
    return worksheet(
        [{"id": n, "name": who, "time": t, "status": s} for n, (who, t, s) in enumerate(rows, 1)]
    )


def new_cells(filled):
    return {key: row.new for key, row in filled.rows.items()}


@pytest.mark.parametrize("system", ["Canvas", "Blackboard", "D2L"])
def test_an_upload_has_only_the_rows_that_change(desk, system):
    desk.set_course("")
    everyone, kind = people(4), system.lower()
    desk.grade({entry_name("plain", who, "a.py"): work(1, 5) for who in everyone[:3]})
    encoding = "utf-16" if system == "Blackboard" else "utf-8"

    def upload(*cells):
        """Return the upload's cells, for a gradebook in which the students have these grades."""
        lines = gradebook(kind, everyone, 10).decode(encoding).splitlines()
        for place, cell in enumerate(cells, start=len(lines) - len(everyone)):
            line = lines[place]
            lines[place] = {
                "Canvas": line + cell,
                "Blackboard": f'{line[:-1]}{cell}"',
                "D2L": f"{line[:-2]}{cell},#",
            }[system]
        filled = desk.export(system, "\n".join(lines).encode(encoding), column="Games")
        assert filled.data.decode(encoding).count("_s") == filled.written
        return list(filled_in(kind, filled.data, everyone).values()), len(filled.changed_there)

    assert upload("", "10.00", "3", "7") == (["10", "", "10", ""], 0)
    assert upload("", "10.00", "3", "7") == (["10", "", "10", ""], 0)  # It was not uploaded.
    assert upload("9", "10.00", "10", "7") == (["", "", "", ""], 1)  # A teacher gave the 9.
    desk.adjust(everyone[0].username, score=8)
    assert upload("9", "10.00", "10", "7") == (["8", "", "", ""], 0)


def test_an_old_gradebook_cannot_show_that_a_grade_is_there_already(desk):
    desk.grade({"sampleann_900_1_a.py": work(1, 5)})
    book = saved(desk.folder / "b.csv", canvas_book([(NAMES[0], 900, 1)]).replace("A,", "A,10"))
    change = desk.adjust("900", score=7)
    assert new_cells(export_grades("Canvas", desk.out, book)[1]) == {"900": "7"}
    desk.undo(change)
    assert new_cells(export_grades("Canvas", desk.out, book)[1]) == {"900": "10"}


def test_a_worksheet_that_is_used_twice_is_refused_if_moodle_would_skip_a_change(desk):
    desk.grade(MOODLE_FILES, sheet())
    path = desk.folder / "r.csv"
    first = export_grades("Moodle", desk.out, path)[0].read_bytes()
    upload, _ = export_grades("Moodle", desk.out, path)
    assert upload.read_bytes() == first
    desk.adjust(NAMES[1], score=7)
    with pytest.raises(GuesskitError, match=r"other results for Bo Example \(2\)\. .*Download it"):
        export_grades("Moodle", desk.out, path)
    assert upload.read_bytes() == first
    assert export_grades("Moodle", desk.out, path, not_uploaded=True)[1].rows["2"].new == "7"
    desk.adjust(NAMES[1], score=6)
    os.utime(path)  # This is a copy, or else a new download that shows that nothing was uploaded.
    filled = export_grades("Moodle", desk.out, path)[1]
    assert filled.rows["2"].new == "6" and "other results for Bo Example (2)." in filled.notes[0]


def test_an_upload_is_refused_as_a_worksheet_and_the_steps_are_in_order(desk):
    desk.grade(MOODLE_FILES, sheet())
    filled = desk.export("Moodle", sheet().replace("(grade)", "(grade),Feedback comments"))
    with pytest.raises(GuesskitError, match="guesskit wrote this file"):
        desk.export("Moodle", filled.data)
    *_, second, third = export_lines(filled, desk.out, "Moodle")
    assert second.startswith("  2. Give this file to `Upload grading worksheet`")
    assert third == "  3. Only then upload the feedback zip."
    [returned] = export_feedback(desk.out)
    assert list(returned.lines())[-3].startswith("  1. Upload the grades first.")


@pytest.mark.parametrize("hours", [-9, -0.5, 5.75, 13])
def test_no_zone_of_the_teachers_profile_changes_a_penalty(desk, hours):
    offsets = [timedelta(minutes=-10), timedelta(minutes=20), timedelta(days=2, hours=10)]
    statuses = [f"Submitted for grading{late}" for late in ("", " - 20 mins late")]
    statuses.append("Submitted for grading - 2 days 10 hours late")
    times = [due(1) + offset + timedelta(hours=hours) for offset in offsets]
    desk.grade(MOODLE_FILES, sheet(*times, statuses=statuses))
    held = "lms_disagrees"
    scores = {True: [held, 9, 7], False: [10, held, 7]}[hours > 0]
    assert desk.scores() == dict(zip(NAMES, scores, strict=True))


def test_a_resubmission_shows_even_in_a_worksheet_from_another_zone(desk):
    times = [handed_in(1) - timedelta(hours=n) for n in range(4)]
    rows = [{"id": n, "name": name} for n, name in enumerate([*NAMES, "Di Made"], start=1)]
    files = {moodle_file(row["name"], row["id"]): work(1, 5) for row in rows}
    desk.grade(files, worksheet([r | {"time": t} for r, t in zip(rows, times, strict=True)]))
    times[3] += timedelta(hours=1)
    west = [r | {"time": t - timedelta(hours=8)} for r, t in zip(rows, times, strict=True)]
    filled = desk.export("Moodle", worksheet(west))
    assert new_cells(filled) == dict.fromkeys("123", "10") and "later hand-in" in filled.held[0]


def test_a_translated_worksheet_has_its_statuses_read_and_its_grade_time_made_readable(desk):
    header = ["ID", "Vollständiger Name", "E-Mail-Adresse", "Status", "Bewertung", "Bestwertung"]
    header += ["Bewertung kann geändert werden", "Zuletzt geändert (Abgabe)"]
    header += ["Zuletzt geändert (Bewertung)", "Feedback als Kommentar"]
    sent, graded = "Zur Bewertung abgegeben", "Montag, 21. September 2026, 10:05"
    rows = [
        (f"{sent} - 1 Tag 2 Stunden zu spät", "Samstag, 19. September 2026, 02:30", graded),
        (f"{sent} - 1 Tag 2 Stunden zu spät", "Freitag, 18. September 2026, 20:30", "-"),
        ("Erneut geöffnet - 3 Tage zu spät", graded, "-"),
    ]
    text = table(
        header,
        *(
            [
                f"Teilnehmer/in{n}",
                NAMES[n - 1],
                f"{n}@example.edu",
                status,
                "",
                "10,00",
                "Ja",
                *t,
                "",
            ]
            for n, (status, *t) in enumerate(rows, start=1)
        ),
    )
    desk.grade(MOODLE_FILES, text)
    filled = desk.export("Moodle", text)
    assert new_cells(filled) == {"1": "8"} and desk.scores()[NAMES[1]] == "lms_disagrees"
    assert filled.reopened == ["line 4, Cy Fictief (3)"]
    assert ",2026-09-21 10:05," in filled.data.decode()


def test_nothing_is_exported_while_no_time_is_known(desk):
    desk.grade(MOODLE_FILES)
    filled = desk.export("Moodle", sheet(), provisional=True)
    assert (filled.written, len(filled.held)) == (0, 3)
    with pytest.raises(GuesskitError, match="no time of hand-in"):
        export_feedback(desk.out)


@pytest.mark.parametrize("roster", [None, canvas_book([(NAMES[0], 900, 1), (NAMES[1], 901, 2)])])
def test_an_anonymous_canvas_download_gets_its_feedback_under_the_same_names(desk, roster):
    notebook = {
        "cells": [code_cell(work(1, 2))],
        "metadata": {},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    files = {"anon_Ab3xZ_11_a.py": work(1, 5), "LATE_anon_12345_12_b.ipynb": dump(notebook)}
    desk.grade(files, roster)
    desk.adjust("anon_12345", late_days=1)
    [returned] = export_feedback(desk.out)
    with zipfile.ZipFile(returned.path) as archive:
        assert sorted(archive.namelist()) == sorted(files)
        script, cells = (archive.read(name).decode() for name in files)
    assert "# Week 1: 10 of 10 points" in script and script.endswith(work(1, 5))
    assert "Week 1: 3.6 of 10 points\n" in json.loads(cells)["cells"][0]["source"]
