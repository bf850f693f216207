"""The page that shows what `guesskit audit --class` has found."""

import pytest

from guesskit.authoring.audit.gaps_file import Gap, GapReport, graded_digest, write_gaps
from guesskit.instructor.folder import open_folder
from web.marking.essay_class import HOSTILE, name

pytestmark = pytest.mark.slow


def write_audit(office, **changes):
    """Write an audit of the class as it is, with one hole and one dispute."""
    with open_folder(office.out) as book:
        scores = [student.scores for student in office.site.snapshot(book).students.values()]
    answers = {"4": f"printed {name(4)}", "5": f"returned {HOSTILE}"}
    code, where = "assert student.total([0.5]) == 0.5", "checks.py, line 5"
    gap = Gap("total", "total([0.5])", ["4", "5", "gone"], "sums", "0.5", answers, code, where, 3)
    found = {"disputes": [Gap("total", "total('')", [], expected="0")], "notes": ["A note."]}
    stages = {"sums": graded_digest(scores, "sums")}
    write_gaps(office.out, GapReport(**{"gaps": [gap], "stages": stages, **found, **changes}))


def test_a_hole_is_shown_with_its_case_and_its_students_and_changes_no_grade(office):
    before = office.results()
    write_audit(office)
    page = office.a.open("/").follow("1 hole in the checks")
    hole = page.text(".hole")
    assert "assert student.total([0.5]) == 0.5" in hole and "checks.py, line 5" in hole
    assert "2 students would lose up to 3 points" in hole and name(4) in hole
    assert HOSTILE in hole and not page.page.select("main script, main img, main .notice")
    assert "the reference may be wrong" in page.text(".dispute") and "A note." in page.text()
    assert f"Marks here go to {name(5)}" in page.follow(name(5)).text()
    assert office.results() == before
    office.start(hide_names=True)
    assert "Madeup" not in office.a.open("/holes").text()


def test_a_missing_stale_empty_or_broken_audit_gets_a_sentence(office):
    assert "has not been audited" in office.a.open("/holes").text("main .notice")
    write_audit(office, gaps=[])
    assert "found no holes" in office.a.open("/holes").text()
    write_audit(office)
    office.a.work(4).press("w").open("/holes")
    assert "changed since the audit of Adding up" in office.a.text("main .notice")
    for text, said in [("[1", "no list of holes"), ('{"format": 2}', "a newer guesskit")]:
        (office.out / "gaps.json").write_text(text)
        assert said in office.a.open("/").open("/holes").text("main .notice")


def test_the_page_runs_the_audit(office):
    office.a.open("/holes").press("Look for holes")
    assert office.site.audit.result(timeout=300) == ""
    assert "has not been audited" not in office.a.open("/holes").text()
    assert (office.out / "gaps.json").is_file() and "Look for holes again" in office.a.text()
