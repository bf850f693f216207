"""The leaderboard of the class page."""

import pytest

from commands import adjust
from guesskit._util.errors import GuesskitError
from guesskit.checking.leaderboard import load_leaderboards
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.grade_class import grade
from guesskit.reports.class_report import rank_students


@pytest.mark.slow
def test_the_open_challenge_is_ranked_on_request_and_changes_no_grade(course, tmp_path):
    work, out = tmp_path / "class", tmp_path / "out"
    work.mkdir()
    bodies = {"first": "return candidates[0]", "stuck": "return '<b>'", "unwritten": "..."}
    for student, body in bodies.items():
        code = f"def choose_guess(candidates):\n    {body}\n"
        (work / f"{student}.py").write_text(code, encoding="utf-8")

    def class_page():
        return (out / "index.html").read_text(encoding="utf-8")

    plain = grade(course, work, out, workers=1).report
    assert "Leaderboard" not in class_page()
    report = grade(course, work, out, workers=1, leaderboard=True).report
    assert report.results == plain.results
    [board] = report.leaderboards
    assert board.places == [(1, "first", round(24813 / 4536, 4))]
    why = dict(board.unranked)
    assert "which is not a code" in why["stuck"]
    assert "not written" in why["unwritten"]
    adjust(out, "first", Adjustment(None, None, None, "Good.", None, False, False))
    assert f"<b>{board.places[0][2]}</b>" in class_page()
    assert "&lt;b&gt;" in class_page()


def test_equal_numbers_share_a_place():
    measured = {"a": 5.2, "b": 5.1, "c": 5.20001, "d": 6.0, "e": "why"}
    assert [p[:2] for p in rank_students("s", "t", True, measured).places] == [
        (1, "b"), (2, "a"), (2, "c"), (4, "d")
    ]  # fmt: skip
    assert rank_students("s", "t", False, measured).places[0] == (1, "d", 6)


def test_a_missing_or_bad_leaderboard_is_named(course_copy):
    course = load_course(course_copy)
    stage = course.stage("shapes")
    with pytest.raises(GuesskitError, match="None is in: shapes"):
        load_leaderboards(course, [stage])
    course.stage_file(stage, "leaderboard.py").write_text("TITLE = 'x'", encoding="utf-8")
    with pytest.raises(GuesskitError, match=r"leaderboard\.py: it must define"):
        load_leaderboards(course, [stage])
