"""The live page tells a marker where the class stands, and what a release would do."""

from datetime import UTC, datetime, timedelta

import pytest

from commands import run_here
from guesskit.gradebook.storage.receipts import PublicResult, PublicStage
from guesskit.instructor.folder import open_folder
from guesskit.results.records import ExerciseResult
from guesskit.web.jobs.messages import PACK_KINDS
from guesskit.web.marking.snapshot import anonymous_id
from guesskit.web.server.released import released_grades
from guesskit.web.server.staff.progress import PublicSummaries
from web.server.school import BUGGY, COUNT, FILES, RIGHT, ROSTER, SLY, sums_notebook

pytestmark = pytest.mark.slow

PAGES = ["/", "/students", "/teach", "/holes", "/similar", "/history", "/finish", "/links"]
PAGES += ["/live", "/live/sums", "/live/sums?show=stuck", "/live/sums/release"]


def day(offset):
    return f"{datetime.now(UTC) + timedelta(days=offset):%Y-%m-%d %H:%M}"


def counts(marker, name="sums"):
    tiles = marker.open("/live").page.select(f"#assignment-{name} .counts li")
    found = {tile["id"].removeprefix(f"{name}-"): int(tile.b.text) for tile in tiles}
    return {group: count for group, count in found.items() if count}


def outcomes(marker, name="sums"):
    rows = marker.open(f"/live/{name}/release").page.select("#outcomes tbody tr")
    return {row.th.text: int(row.b.text) for row in rows if row.b.text != "0"}


def open_every_page(marker):
    for address in PAGES:
        marker.open(address)
    return marker.work("s1")


def test_it_shows_who_is_stuck_and_keeps_waiting_work_out_of_the_queue(open_school):
    late = {"percent_per_day": 10}
    school = open_school(sums={"due": day(-0.5)}, late=late, timezone="UTC")
    marker, (one, two, _) = school.marker, school.students.values()
    assert marker.address.startswith("/live") and "No hand-ins yet" in marker.text()
    assert "There is no work here" in open_every_page(marker).text()

    for code in (RIGHT, BUGGY, f"{BUGGY}# again\n"):
        one.hand_in(sums_notebook(code))
    two.hand_in(sums_notebook(BUGGY))
    assert counts(marker) == {"handed-in": 2, "missing": 1, "late": 2, "waiting": 2}
    assert "in 4 attempts" in marker.text() and "Made-up Three" in marker.text(".names")
    assert open_every_page(marker).text("#total") == "Being graded"
    assert "Nothing is left to mark" in marker.open("/").text()

    school.work(PACK_KINDS)
    assert counts(marker)["stuck"] == 1
    assert marker.text(".stuck tbody") == (
        "total fails “It adds up prices.”1 Made-up One (s1) 2 attempts, 1 minute"
    )
    assert "Nothing is left to mark" in marker.open("/").text()
    school.work()
    assert counts(marker) == {"handed-in": 2, "missing": 1, "late": 2, "stuck": 1}
    assert "Made-up Two" not in marker.open("/live/sums?show=stuck").text()

    receipts = open_every_page(marker).text("#receipts li")
    assert "Receipt 1" in receipts and "attempt 3 (counts)" in receipts
    assert one.attempt(1)["digest"] in receipts
    marker.press("t", attempt="1")
    assert marker.text("#total") == "9 of 10 points"
    assert "attempt 1 (counts)" in marker.text("#receipts")
    for button in ("Download grades.csv", "Download the feedback zip"):
        assert marker.open("/finish").press(button).reply["download"]

    marker.client.set_cookie("guesskit-names", "hidden")
    for address in (*PAGES, f"/links/{anonymous_id('s1')}"):
        assert "Made-up" not in str(marker.open(address).page)


def test_the_release_does_what_its_page_says(open_school, capsys):
    """One student lacks a part, which is held before the release and counts 0 after it."""
    school = open_school(
        roster=ROSTER + "s4,Made-up Four,s4@example.edu,Blue\n",
        assignments=[{"name": "both", "stages": ["sums", "lists"], "due": day(-2)}],
        extensions=[{"student": "s4", "stage": "both", "due": day(2)}],
    )
    marker, (one, two, _, four) = school.marker, school.students.values()
    one.hand_in(sums_notebook(SLY))
    school.work()
    two.hand_in(sums_notebook() | {"lists.py": COUNT})
    promised = {"Final": 1, "Held": 1, "Not handed in": 1, "On an extension": 1}
    assert outcomes(marker, "both") == promised
    assert "It is being graded" in marker.text("li")
    assert "Its grades are not released" in marker.open("/finish").text("#closing")

    marker.follow("Release grades").press("Release grades")
    assert marker.address.startswith("/live?") and "Its grades are released" in marker.text()
    with open_folder(school.out) as book:
        course = school.site.course
        grades = released_grades(book, course, book.people(), course.assignment("both"))
    states = {key: grade.state for key, grade in grades.items()}
    assert states == {"s1": "final", "s2": "held", "s3": "no_work"}
    assert "6 of 15 points" in marker.work("s1").text()
    one.hand_in(sums_notebook(), status=409)
    four.hand_in(sums_notebook())

    marker.open("/live").follow("Undo the release").press("Undo the release")
    assert "LMS keeps" in marker.told
    one.hand_in(sums_notebook())
    run_here("close", school.out, cwd=school.out)
    printed = capsys.readouterr().out
    assert "can no longer hand in" in printed and "Held: 2 students" in printed


def test_trouble_is_shown_with_a_button_that_regrades(school):
    marker, (one, two, _) = school.marker, school.students.values()
    one.hand_in(sums_notebook(SLY))
    school.work()
    two.hand_in(sums_notebook())
    with open_folder(school.out) as book:
        book.receipts.set_waiting(2, [])  # The server has given up.
    assert counts(marker)["not-run"] == 1
    assert "could not be run" in marker.text("#regrade")
    assert "Regrade now" in marker.open("/").follow("could not be run").text(".panel")

    checks = "assignments/sums/checks.py"
    school.edit_course(files={checks: FILES[checks].replace("-4242]) == 4759", "1]) == 9002")})
    assert "points of Sums have changed" in marker.open("/live").text("#regrade")
    assert outcomes(marker) == {"Held": 2, "Not handed in": 1}
    marker.open("/live").press("Regrade now")
    assert school.site.marking.regrade.result() == ""
    assert counts(marker) == {"handed-in": 2, "missing": 1} and not marker.text("#regrade")
    assert [result.score for result in school.results().values()] == [10, 10]

    (school.course / "course.yaml").write_text("stages: [")
    school.site.watcher.refresh(), school.site.marking.forget_class(), school.dispatch()
    assert "course.yaml" in marker.open("/live").text("#problem")


def test_an_opening_date_is_shown_as_the_start_of_that_day(school):
    school.edit_course(sums={"opens": "2999-01-01"})
    assert "It opens 2999-01-01 00:00" in school.marker.open("/live").text("#not-begun")


def test_work_that_comes_while_the_class_is_read_is_no_issue(school):
    with open_folder(school.out) as book:
        read_records = book.records

        def hand_in_first(*rows):
            school.students["s1"].hand_in(sums_notebook())
            return read_records(*rows)

        book.records = hand_in_first
        snapshot = school.site.marking.snapshot(book)
    assert snapshot.stages == ["sums"] and snapshot.queue == []


def test_a_wrong_helper_is_one_cause_and_not_several(course, tmp_path):
    names = "find_position", "check_guess", "parse_guess"
    results = [ExerciseResult(name, "failed", 0, 1) for name in names]
    with open_folder(tmp_path, create=True) as book:
        book.receipts.put_public(1, PublicResult([PublicStage("shapes", "a.ipynb", results)]))
        summary = PublicSummaries().get(course, book.receipts, 1)
    assert [*summary.failures] == ["find_position", "parse_guess"]
