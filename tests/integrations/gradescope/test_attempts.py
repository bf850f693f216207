"""The autograder obeys the course's `attempts`, from the earlier submissions in its metadata."""

import json
from datetime import datetime, timedelta

import pytest

from commands import run
from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import write
from guesskit.course.load import load_course
from guesskit.integrations.gradescope.attempts import AttemptHistory
from guesskit.integrations.gradescope.autograder import export
from guesskit.integrations.gradescope.results import not_graded, results_json
from guesskit.results.records import ExerciseResult, RuleResult, SubmissionResult
from web.server.school import CHOICE, RIGHT, write_course

START = datetime.fromisoformat("2026-09-24T10:00:00.250000-07:00")


class Gradescope:
    """This keeps one student's submissions as the documentation of Gradescope describes them."""

    def __init__(self, folder, **attempts):
        self.folder, self.previous = folder, []
        self.set_course(**attempts)

    def set_course(self, files=(), **attempts):
        write_course(self.folder / "course", files, attempts=attempts)
        self.course = load_course(self.folder / "course")
        self.stages = [self.course.stage("sums")]

    def submit(self, minutes, grade):
        """Write the metadata, and keep the results that `grade` returns for its path."""
        time, path = START + timedelta(minutes=minutes), self.folder / "submission_metadata.json"
        metadata = {"id": 1, "created_at": time.isoformat(), "previous_submissions": self.previous}
        path.write_text(json.dumps(metadata))
        page = json.loads(json.dumps(grade(path)))
        assert page["score"] == pytest.approx(sum(test["score"] for test in page["tests"]))
        own = {"submission_time": time.isoformat(), "score": str(page["score"]), "results": page}
        self.previous.append(own | {"autograder_error": False})
        return page

    def send(self, minutes, public=None, hidden=0, is_held=False):
        """Submit work that earns these points of 5 each, or else a wrong file."""

        def grade():
            if public is None:
                return not_graded("Hand in your work on sums.ipynb.")
            rules = [
                RuleResult(name, "passed" if n == 5 else "failed", n, 5, hidden=name == "b")
                for name, n in {"a": public, "b": hidden}.items()
            ]
            total = ExerciseResult("total", "failed", public + hidden, 10, rules=rules)
            result = SubmissionResult("s", "sums", "sums.ipynb", [total], provisional=is_held)
            return results_json(self.stages, [result], "after_published")

        def results(path):
            return AttemptHistory.read(path, self.course, self.stages, "after_published").results(
                grade
            )

        return self.submit(minutes, results)


def seen(page):
    """Return what a student sees. Gradescope shows no total while any test is hidden."""
    assert any(test["visibility"] != "visible" for test in page["tests"])
    return page["output"], [test for test in page["tests"] if test["visibility"] == "visible"]


def test_an_attempt_too_soon_or_over_the_limit_keeps_the_score_and_is_not_counted(tmp_path):
    site = Gradescope(tmp_path, limit=2, minutes_between=10)
    assert site.send(0)["score"] == 0
    first = site.send(1, 2, 3)
    assert "1 attempt left" in first["output"]
    soon = site.send(10, 5, 5)
    assert "NOT GRADED" in soon["output"] and "from 2026-09-24 19:12 CEST" in soon["output"]
    wrong = site.send(11)
    assert "Hand in your work" in wrong["output"]
    assert [(page["score"], seen(page)[1]) for page in (soon, wrong)] == [(5, seen(first)[1])] * 2
    assert site.send(12, 1, 1)["score"] == 2
    for minutes in (60, 120):
        over = site.send(minutes, 5, 5)
        assert "allows 2 attempts" in over["output"]
        assert (over["score"], over["extra_data"]["final"], len(over["tests"])) == (2, True, 3)
    assert site.send(12, 4, 4)["score"] == 8  # The instructor runs the autograder on it again.


def test_the_best_counts_and_a_student_cannot_tell_which_that_is(tmp_path):
    views = []
    for hidden, scores in [(5, [7, 7, 7]), (0, [2, 4, 4])]:
        site = Gradescope(tmp_path, limit=2, counts="best")
        pages = [site.send(0, 2, hidden), site.send(1, 4, 0), site.send(2, 5, 5)]
        assert [page["score"] for page in pages] == scores
        assert all(page["extra_data"]["final"] for page in pages)
        views.append(list(map(seen, pages)))
    assert views[0] == views[1]


@pytest.mark.parametrize("why", ["held", "unfinished", "other checks"])
def test_an_attempt_that_may_be_better_makes_the_score_not_final(tmp_path, why):
    site = Gradescope(tmp_path, counts="best")
    site.send(0, 1, 1, is_held=why == "held")
    if why == "unfinished":
        site.previous[0] |= {"score": None, "results": None}
    if why == "other checks":
        site.set_course({"reference_solution/sums.py": f"{CHOICE}{RIGHT}"}, counts="best")
    page = site.send(1, 4, 4)
    assert (page["score"], page["extra_data"]["final"]) == (8, False)
    assert page["tests"][-1]["tags"] == ["needs-review"]
    assert site.send(2, 5, 5)["extra_data"]["final"]


def test_unfinished_submissions_count_and_failures_of_the_grader_do_not(tmp_path):
    site = Gradescope(tmp_path, limit=1)
    site.submit(0, lambda _: not_graded("The grader stopped before it had finished."))
    site.send(1, 1, 1)
    site.previous[1] |= {"autograder_error": True, "results": None}
    assert site.send(2, 2, 2)["score"] == 4
    site.previous[2]["results"] = {}
    page = site.send(3, 5, 5)
    assert "allows 1 attempt" in page["output"] and not page["extra_data"]["final"]


def test_one_upload_cannot_have_two_rules(tmp_path):
    write_course(tmp_path, sums={"attempts": {"limit": 3}})
    course = load_course(tmp_path)
    with pytest.raises(GuesskitError, match="different `attempts`"):
        export(course, tmp_path / "a.zip", course.graded_stages, "hidden", False)


@pytest.mark.slow
def test_the_autograder_obeys_the_limit(tmp_path):
    site = Gradescope(tmp_path, limit=1)
    settings = {"format": 1, "stages": ["sums"], "hidden": "hidden", "leaderboard": False}
    write({"settings.json": json.dumps(settings)}, tmp_path / "source")
    site.course.folder.rename(tmp_path / "source/course")
    (tmp_path / "results").mkdir()

    def grade(_):
        run("guesskit.integrations.gradescope.autograder", tmp_path, cwd=tmp_path)
        return json.loads((tmp_path / "results/results.json").read_bytes())

    found = []
    for minutes, code in enumerate(["def total(prices):\n    ...\n", RIGHT, RIGHT + CHOICE]):
        write({"sums.py": code}, tmp_path / "submission")
        page = site.submit(minutes, grade)
        found.append((page["score"], page["output"].startswith("NOT GRADED")))
    assert found == [(0, True), (8, False), (8, True)]
