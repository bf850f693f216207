"""Totals over a term of made-up students."""

import json
from datetime import datetime

import pytest

from guesskit.gradebook.scoring import due_stages
from guesskit.instructor import store_download
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.reporting import rewrite_reports
from instructor import weeks
from instructor.weeks import canvas_book, handed_in, moodle_file, table, work, worksheet

pytestmark = pytest.mark.slow

WEIGHTS = {1: 1, 2: 1, 3: 2, 4: 4}


def play(desk, students):
    """Grade a term. Each student has, for each week, a level, (level, days late) or None."""
    for week in range(1, len(next(iter(students.values()))) + 1):
        own = {name: found[week - 1] for name, found in students.items()}
        own = {name: one if isinstance(one, tuple) else (one, 0) for name, one in own.items()}
        times = ([n, handed_in(week, late) if level else ""] for n, (level, late) in own.items())
        files = {f"{name}.py": work(week, level) for name, (level, _) in own.items() if level}
        desk.grade(files, table(["ID", "Submitted"], *times))


def totals(desk):
    return {
        name: (row.total.why_held and "held") or row.total.score
        for name, row in desk.term().items()
    }


def test_weights_the_lowest_and_who_is_missing_what(desk):
    desk.set_course("term: {drop_lowest: 1}\n", weights=WEIGHTS)
    play(desk, {"ann": [5, 1, 5, 4], "bo": [None, 5, None, 5], "cy": [3, 3, 3, 3]})
    assert totals(desk) == {"ann": 88.57, "bo": 83.33, "cy": 60}
    assert [row.missing for row in desk.term().values()] == [[], ["week1", "week3"], []]
    desk.adjust("bo", stage="week1", excuse=True)
    assert (totals(desk)["bo"], desk.term()["bo"].missing) == (100, ["week3"])


def test_free_days_are_spent_in_the_order_of_the_deadlines(desk):
    desk.set_course("late: {percent_per_day: 10, free_days: 3}\n", weeks=3)
    play(desk, {"ann": [(5, 2), (5, 2), (5, 1)], "bo": [5, 5, (5, 1)]})
    assert [list(row.cells.values()) for row in desk.term().values()] == [[10, 9, 9], [10] * 3]
    desk.adjust("ann", stage="week1", late_days=0)
    assert list(desk.term()["ann"].cells.values()) == [10] * 3


def test_a_total_is_held_with_any_of_its_stages(desk):
    desk.set_course(weeks=2)
    book = canvas_book([["Ann Sample", 11, 1], ["Bo Example", 12, 2]], maximum=50)
    desk.grade({"sampleann_LATE_11_1_a.py": work(1, 5), "examplebo_12_2_a.py": work(1, 5)})
    desk.grade({"sampleann_11_3_a.py": work(2, 5), "examplebo_12_4_a.py": work(2, 3)})
    filled = desk.export("Canvas", book, week=None)
    assert weeks.cells(filled) == ["", "40"] and "Ann Sample" in filled.held[0]
    assert desk.uploaded("Canvas", book, week=None, provisional=True) == ["50", "40"]


def level(student, week):
    """Return the level of a student's work. One student in eleven hands nothing in."""
    return 0 if (student + 3 * week) % 11 == 0 else 1 + (student * week + student // 7) % 5


def name(student):
    """Return a student's name, which another student has too."""
    return f"Made Up{student // 2}"


def canvas_week(week):
    files = {f"up{n // 2}made_{1000 + n}_{week}{n}_a.py": n for n in range(300) if level(n, week)}
    return files, canvas_book([[name(n), 1000 + n, 1001 + n] for n in range(300)], maximum=100)


def moodle_week(week):
    numbers = {n: 1000 + (n + 50 * week) % 300 for n in range(300)}
    files = {moodle_file(name(n), numbers[n]): n for n in numbers if level(n, week)}
    rows = [
        {"id": numbers[n], "name": name(n), "email": f"s{n}@example.edu"}
        | ({"time": handed_in(week)} if level(n, week) else {"status": "No submission"})
        for n in numbers
    ]
    return files, worksheet(rows, maximum=100)


@pytest.mark.parametrize(("system", "week_of"), [("Canvas", canvas_week), ("Moodle", moodle_week)])
def test_four_stages_for_300_students_become_one_column(desk, system, week_of):
    desk.set_course(weeks.LATE + "term: {drop_lowest: 1}\n", weights=WEIGHTS)
    for week in (2, 1, 4, 3):
        files, roster = week_of(week)
        desk.grade({path: work(week, level(n, week)) for path, n in files.items()}, roster)

    def expected(student):
        kept = sorted(WEIGHTS, key=lambda week: (level(student, week), -WEIGHTS[week]))[1:]
        earned = sum(20 * level(student, week) * WEIGHTS[week] for week in kept)
        return earned / sum(WEIGHTS[week] for week in kept)

    column = desk.uploaded(system, week_of(5)[1], week=None)
    assert list(map(float, column)) == pytest.approx(list(map(expected, range(300))), abs=0.005)


def test_a_stage_that_is_due_and_has_no_download_holds_every_total(desk):
    desk.set_course(weeks=2)
    play(desk, dict.fromkeys("abcde", (5,)))
    desk.grade({"a.py": work(2, 1), "b.py": work(1, 5), "c.py": work(1, 5)})
    assert set(totals(desk).values()) == {"held"} and desk.term()["b"].missing == []
    [line] = rewrite_reports(desk.out).unsure_totals
    assert line.endswith("No download of `week2` has been graded yet.")
    desk.adjust("b", stage="week2", score=6)
    assert list(totals(desk).values()) == ["held", 80, "held", "held", "held"]
    desk.grade({"a.py": work(2, 1)}, table(["ID", "Submitted"], ["a", handed_in(2)]))
    assert list(totals(desk).values()) == [60, 80, 50, 50, 50]


def test_a_stage_counts_once_it_is_due_however_many_have_it(desk):
    desk.set_course("", weeks=3, dues={2: datetime(2999, 1, 1), 3: None})
    play(desk, {"a": [5, 1], "b": [4, 1], "c": [3, None]})
    assert totals(desk) == {"a": 100, "b": 80, "c": 60}
    assert [row.cells["week2"] for row in desk.term().values()] == [2, 2, "not due"]
    desk.grade({"a.py": work(3, 4)})
    assert totals(desk) == {"a": 90, "b": 40, "c": 30}
    assert "Term: 90%" in desk.history("a")


def test_an_open_extension_is_left_out_and_then_waits_for_a_new_download(desk, monkeypatch):
    extension = "extensions: [{student: '12', stage: week2, due: 2999-01-01 12:00}]\n"
    desk.set_course(weeks.LATE + extension, weeks=2)
    book = canvas_book([["Ann Sample", 11, 1], ["Bo Example", 12, 2]], maximum=100)
    desk.grade({"sampleann_11_1_a.py": work(1, 5), "examplebo_12_2_a.py": work(1, 5)})
    desk.grade(second := {"sampleann_11_3_a.py": work(2, 4)})

    def export(**options):
        path = weeks.saved(desk.folder / "book.csv", book)
        options |= {"column": "Lab", "not_uploaded": True}
        return export_grades("Canvas", desk.out, path, **options)[1]

    assert weeks.cells(export(total=True)) == ["90", "100"]
    for options in ({"total": True}, {"scale": True}):
        [held] = export(stages=["week1", "week2"], **options).held
        assert "`week2` is not due for this student until 2999-01-01 12:00 UTC" in held
    data = json.loads((desk.out / "results.json").read_bytes())
    assert (data["missing"], data["term_valid_until"]) == ([], "2999-01-01T12:00:00+00:00")
    assert "`week2` is not in the total until 2999" in (desk.out / "term.csv").read_text()

    for module in (due_stages, store_download):
        monkeypatch.setattr(module, "now", lambda: "2999-01-02T00:00:00+00:00")
    [held] = export(total=True).held
    assert "last downloaded before this student's deadline" in held
    desk.grade(second)
    assert weeks.cells(export(total=True)) == ["90", "50"]


def test_an_extension_in_the_worksheet_is_left_out_too(desk):
    desk.set_course(weeks=2)
    until = "No submission - Extension granted until: Tuesday, 1 January 2999, 5:00 PM"
    ann, bo = ({"name": name, "email": f"{name[0]}@example.edu"} for name in ("Ann A", "Bo B"))
    first = [ann | {"id": 1, "time": handed_in(1)}, bo | {"id": 2, "time": handed_in(1)}]
    second = [ann | {"id": 3, "time": handed_in(2)}, bo | {"id": 4, "status": until}]
    for week, rows in enumerate([first, second], start=1):
        sent = (row for row in rows if "time" in row)
        desk.grade({moodle_file(r["name"], r["id"]): work(week, 4) for r in sent}, worksheet(rows))
    assert totals(desk) == {"Ann A": 80, "Bo B": 80}
