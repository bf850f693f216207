"""From each system's download to its upload."""

import csv
import re
from datetime import timedelta

import pytest

from commands import adjust
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.grade_class import grade
from instructor.big_class import write_class
from instructor.made_up import ON_TIME, Person, entry_name, filled_in, gradebook, people, zipped

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

NAMES = {"moodle": "Moodle", "blackboard": "Blackboard", "d2l": "D2L", "nbgrader": "Canvas"}
POLICY = """
timezone: America/New_York
late: {percent_per_day: 10}
extensions:
  - {student: %s, stage: warmer_colder, due: 2026-10-01}
"""


def test_a_canvas_class_of_500(course, guesskit, tmp_path):
    expected = write_class(course, tmp_path, 500, distinct=0.1)
    book, out = tmp_path / "gradebook.csv", tmp_path / "out"
    guesskit("grade", tmp_path / "submissions.zip", "--out", out, "--roster", book)
    said = guesskit("export", "canvas", out, book, "--column", "Games")

    cells = filled_in("canvas", (out / "canvas-upload.csv").read_bytes(), list(expected))
    assert cells == {p: "" if isinstance(e, str) else f"{e:g}" for p, e in expected.items()}
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        statuses = sorted((row["student"], row["status"]) for row in csv.DictReader(file))
    wanted = [(str(p.number), e if isinstance(e, str) else "graded") for p, e in expected.items()]
    assert statuses == wanted
    assert all(f"({person.number})" in said for person, cell in cells.items() if not cell)


def with_deadline(folder, extended):
    path, line = folder / "course.yaml", "    notebook: 01_warmer_colder.ipynb\n"
    text = path.read_text(encoding="utf-8").replace(line, f"{line}    due: 2026-09-24 23:59\n")
    path.write_text(text + POLICY % extended, encoding="utf-8")
    return load_course(folder)


@pytest.mark.parametrize("system", NAMES)
def test_a_small_class_with_a_deadline(course_copy, notebooks, tmp_path, system):
    punctual, late, excused, unreadable, _absent = everyone = people(5)
    stranger, work = Person(9, "Zed", "Stranger"), notebooks.file(["get_hint"])
    two_days_late = ON_TIME + timedelta(days=1, hours=12)
    uploads = [
        (punctual, work, ON_TIME),
        (late, work, two_days_late),
        (excused, work, two_days_late),
        (unreadable, b"", ON_TIME),
        (stranger, work, ON_TIME),
    ]
    if system in ("blackboard", "d2l"):  # which keep earlier attempts
        uploads.append((punctual, notebooks.file(), ON_TIME - timedelta(hours=12)))
    files = {entry_name(system, who, "a.ipynb", time): data for who, data, time in uploads}
    if system == "nbgrader":
        files |= {entry_name(system, who, "timestamp.txt"): f"{t} UTC" for who, _, t in uploads}
    target = NAMES[system].lower()
    rows = gradebook(target, everyone).split(b"\n")
    if system == "moodle":  # whose times are in its worksheet
        rows[2:4] = [row.replace(b"Thursday, 24", b"Saturday, 26") for row in rows[2:4]]
        rows[5] = re.sub(b'Submitted for grading(.*)"Thursday.*"', rb"No submission\1-", rows[5])
    book, out = tmp_path / "book.csv", tmp_path / "out"
    book.write_bytes(b"\n".join(rows))
    (tmp_path / "class.zip").write_bytes(zipped(files))
    course = with_deadline(course_copy, excused.username + "@example.edu" * (system == "moodle"))

    report = grade(course, tmp_path / "class.zip", out, roster=book).report
    path, filled = export_grades(
        NAMES[system], out, book, column=None if system == "moodle" else "Games"
    )

    cells = filled_in(target, path.read_bytes(), everyone)
    assert list(cells.values()) == ["4", "3.2", "4", "", ""]
    counts = map(len, (report.missing, report.unmatched, filled.unmatched, filled.held))
    assert list(counts) == [1, 1, 1, 1]
    again = grade(course, tmp_path / "class.zip", out)  # the roster is remembered
    assert again.report.results == report.results and again.graded == 0


def test_canvas_lateness_waits_for_a_person(course_copy, notebooks, tmp_path):
    everyone, out, book = people(2), tmp_path / "out", tmp_path / "book.csv"
    names = [entry_name("canvas", p, "a.ipynb", late=p.number == 1002) for p in everyone]
    (tmp_path / "a.zip").write_bytes(zipped(dict.fromkeys(names, notebooks.file(["get_hint"]))))
    book.write_bytes(gradebook("canvas", everyone))

    def exported():
        data = export_grades("Canvas", out, book, column="Games")[1].data
        return list(filled_in("canvas", data, everyone).values())

    report = grade(with_deadline(course_copy, "nobody"), tmp_path / "a.zip", out).report
    assert report.results[1].review == ["The LMS marks it as late, but gives no time."]
    assert exported() == ["4", ""]
    adjust(out, "1002", Adjustment(late_days=1))
    assert exported() == ["4", "3.6"]


def test_a_folder_has_no_times_and_says_so(course_copy, notebooks, tmp_path):
    (tmp_path / "ana.ipynb").write_bytes(notebooks.file(["get_hint"]))  # after the deadline
    report = grade(with_deadline(course_copy, "x"), tmp_path / "ana.ipynb", tmp_path / "o").report
    assert (report.results[0].score, report.results[0].late_days) == (4, 0)
    assert any("no time of hand-in is not exported" in note for note in report.notes)


def test_d2l_namesakes_are_settled_by_a_roster_with_their_ids(course, notebooks, tmp_path):
    twins, out, book = [Person(n, "Ana", "Sample") for n in (1, 2)], tmp_path / "o", tmp_path / "b"
    works = notebooks.file(["get_hint"]), notebooks.file(["narrow"])
    files = {entry_name("d2l", who, "a.ipynb"): w for who, w in zip(twins, works, strict=True)}
    (tmp_path / "a.zip").write_bytes(zipped(files))
    book.write_bytes(gradebook("d2l", twins))
    assert not grade(course, tmp_path / "a.zip", out, roster=book).report.missing
    _, filled = export_grades("D2L", out, book)
    assert (filled.written, len(filled.unmatched)) == (0, 2)

    (tmp_path / "ids.csv").write_text("ID,Username,Name\n2,u2_s,Ana Sample\n1,u1_s,Ana Sample\n")
    grade(course, tmp_path / "a.zip", out, roster=tmp_path / "ids.csv")
    assert list(filled_in("d2l", export_grades("D2L", out, book)[1].data, twins).values()) == [
        "4",
        "3",
    ]
