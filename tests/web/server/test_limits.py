"""The server takes a hand-in only within the course's limits, and dates it by its receipt."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest

from commands import run_here
from course_kit import notebook
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.instructor.adjust import open_recorder
from guesskit.instructor.closing import run_close
from guesskit.instructor.folder import open_folder
from guesskit.web.jobs.messages import PACK_KINDS
from guesskit.web.server.hand_ins.hand_in import accept
from guesskit.web.server.refusals import MOST_BYTES, MOST_FILES, Refusal
from guesskit.web.server.site import Visitor
from instructor.weeks import due, handed_in, saved, work
from web.server.school import BUGGY, RIGHT, SLY, sums_notebook
from web.server.term import LAST, frozen_at, roster

pytestmark = pytest.mark.slow

SECOND, MINUTE = timedelta(seconds=1), timedelta(minutes=1)
STARTER = "def warm_1():\n    ...\n\n\ndef lab_1():\n    ...\n"


def test_the_limit_holds_until_the_instructor_grants_another_attempt(open_term):
    term = open_term(LAST + "attempts: {limit: 2}\n")
    term.hand_in("ana", 1)
    assert "You have 0 attempts left." in term.hand_in("ana", 2)["lines"]
    assert term.hand_in("ana", 2)["receipt"] == 2  # A repeated send gets its receipt again.
    assert "allows 2 attempts" in term.hand_in("ana", 3, status=409)["error"]
    term.hand_in("ana", 3, week=2)
    term.regrade()
    for _ in range(2):  # The number is the total of extra attempts, so saying it again adds none.
        run_here("adjust", "out", "ana", "--stage=week1", "--extra-attempts=1", cwd=term.folder)
    term.hand_in("ana", 3)
    assert "allows 3 attempts" in term.hand_in("ana", 4, status=409)["error"]
    term.regrade()
    assert term.points() == {"ana": 6}
    assert "1 extra attempt" in term.history("ana")
    term.set_course()
    with pytest.raises(GuesskitError, match="no limit on attempts"):
        term.adjust("ana", stage="week1", extra_attempts=1)


@pytest.mark.parametrize(("levels", "refused"), [([1, 2, 3, 4], 3), ([5, 5, 5, 5], 0)])
def test_requests_at_the_same_moment_use_one_attempt(open_term, levels, refused):
    term = open_term(LAST + "attempts: {limit: 1}\n", roster(groups={"ana": "A", "bo": "A"}), True)
    site = term.school.site

    def send(student, level):
        with open_folder(term.out) as book:
            class_list = site.class_list(book)
            person = next(person for person in class_list.people if person.key == student)
            visitor = Visitor(site, book, site.course, class_list, person)
            try:
                return accept(visitor, "pair", [("week3.py", work(3, level).encode())]).number
            except Refusal as refusal:
                return refusal.status

    with frozen_at(handed_in(3)), ThreadPoolExecutor(4) as threads:
        replies = sorted(threads.map(send, ["ana", "bo"] * 2, levels))
    assert replies == [1] * (4 - refused) + [409] * refused


def test_a_team_shares_its_attempts(open_term):
    groups = {"ana": "A", "bo": "A"}
    term = open_term(LAST + "attempts: {limit: 1}\n", roster(groups=groups), teams=True)
    term.hand_in("ana", {3: 1})
    term.hand_in("bo", {3: 2}, status=409)
    term.hand_in("bo", 2)  # `week1` is not for teams.
    term.hand_in("ana", 2)
    term.regrade()
    term.adjust("bo", stage="pair", extra_attempts=1)
    assert "for one of your team" in term.hand_in("bo", {3: 2}, status=409)["error"]
    options = "--stage=pair", "--extra-attempts=1", "--team"
    run_here("adjust", "out", "bo", *options, cwd=term.folder)
    term.hand_in("bo", {3: 2})
    term.regrade()
    assert term.points(3) == {"ana": 4, "bo": 4}


def test_the_next_attempt_waits_for_its_time(open_term):
    term, first = open_term(LAST + "attempts: {minutes_between: 10}\n"), handed_in(1) + SECOND
    term.send("ana", {"week1.py": work(1, 1)}, "week1", first)
    second = {"week1.py": work(1, 2)}
    refusal = term.send("ana", second, "week1", first + 10 * MINUTE - SECOND, status=409)
    assert "allowed from 2026-09-17 22:10 UTC" in refusal["error"]
    term.send("ana", second, "week1", first + 10 * MINUTE)  # The refusal did not restart the wait.


def test_a_file_without_answers_uses_no_attempt_and_gets_no_results(open_school):
    school = open_school(attempts={"limit": 1, "minutes_between": 60})
    student = school.students["s1"]
    starter = "def total(prices):\n    ...\n"
    sly = f"{starter}\nexec({RIGHT!r})\n"  # It passes, but its answer is out of the reader's sight.
    for files in [{"cat.png": b"\x89PNG"}, sums_notebook(starter, "pass"), {"sums.py": sly}]:
        number = student.hand_in(files, "sums")["receipt"]
        refusal = student.hand_in(sums_notebook(BUGGY), "sums", status=409)
        assert "still being checked" in refusal["error"]
        school.work(PACK_KINDS)
        reply = student.attempt(number)
        assert reply["notes"] and not reply["stages"]
    student.hand_in(sums_notebook(SLY), "sums")
    school.work(PACK_KINDS)
    assert "still being" not in student.hand_in(sums_notebook(), "sums", status=409)["error"]


def test_a_wrong_file_neither_replaces_real_work_nor_holds_it(open_term):
    term, cut_off = open_term(), notebook(work(1, 5))[:20]
    later = {
        "ana": [{"week1.py": STARTER}],
        "bo": [{"cat.png": b"\x89PNG"}, {"other.py": "print(1)\n"}],
        "cy": [{"week1.py": work(2, 5)}],
        "di": [{"week1.ipynb": cut_off}, {"week1.py": STARTER}],  # Work may be lost with this one.
    }
    for student, own in later.items():
        term.hand_in(student, 4)
        for files in own:
            term.send(student, files, "week1", handed_in(1, 2))
    term.send("ed", {"cat.png": b"\x89PNG"}, "week1", handed_in(1))
    assert "empty" in term.send("flo", {"week1.py": ""}, "week1", handed_in(1), 400)["error"]
    term.regrade()
    term.release()
    assert term.released() == {"ana": 8, "bo": 8, "cy": 8, "di": "held", "ed": "held"}


def test_a_module_that_comes_without_its_program_is_not_taken_for_a_wrong_file(open_term):
    term = open_term()
    course = term.course.folder / "course.yaml"
    course.write_text(
        course.read_text().replace("week1.ipynb", "week1.ipynb\n    modules: [aid.py]")
    )
    saved(term.course.folder / "reference_solution/week1/aid.py", "LEVEL = 5\n")
    term.course = load_course(term.course.folder)
    term.school.site.watcher.refresh()
    files = {"week1.py": "import aid\n" + work(1, "aid.LEVEL"), "aid.py": "LEVEL = 1\n"}
    term.send("ana", files, "week1", handed_in(1))
    term.send("ana", {"aid.py": "LEVEL = 5\n"}, "week1", handed_in(1))
    term.regrade()
    term.release()
    assert term.released() == {"ana": "held"}


def test_lateness_goes_by_the_time_of_the_receipt(open_term):
    settings = "late: {percent_per_day: 10, grace_minutes: 5}\n"
    term = open_term(
        settings + "extensions: [{student: cy, stage: week1, due: 2026-09-19 12:00}]\n"
    )
    end, again = due(1) + 5 * MINUTE, {"renamed.py": work(1, 5)}
    for student, files, time in [
        ("ana", 2, end),  # These come in the last second of the grace period.
        ("ana", 3, end + SECOND / 2),
        ("ana", 5, end),
        ("bo", 5, end + SECOND),
        ("cy", 5, datetime(2026, 9, 20, 12)),
        ("di", 5, due(1)),
        ("di", again, handed_in(1, 2)),  # The same work again is no later.
        ("ed", 5, due(1)),
        ("ed", 2, due(1)),
        ("ed", 5, handed_in(1, 2)),  # It is later if other work came between.
        ("flo", 2, handed_in(1, 1)),
        ("flo", 5, due(1)),  # The server's clock was put back.
    ]:
        term.send(student, again if files is again else {"week1.py": work(1, files)}, "week1", time)
    term.regrade()  # This is months after the deadline.
    assert term.points() == {"ana": 10, "bo": 9, "cy": 9, "di": 10, "ed": 8, "flo": 9}


def test_work_that_can_earn_nothing_does_not_replace_work_that_can(open_term):
    term = open_term("late: {percent_per_day: 10, zero_after_days: 2}\n")
    term.hand_in("ana", 3)
    term.grade({f"Lab_bo_attempt_{handed_in(1):%Y-%m-%d-%H-%M-%S}_w.py": work(1, 3)})
    for student in ("ana", "bo"):
        assert "too late" in term.hand_in(student, 5, days_late=3, status=409)["error"]
    term.hand_in("cy", 5, days_late=3)  # The instructor may yet waive the penalty.


def test_after_the_release_only_a_running_extension_allows_a_hand_in(open_term):
    settings = "late: {percent_per_day: 10, grace_minutes: 5}\n"
    term = open_term(
        settings + "extensions: [{student: bo, stage: week1, due: 2026-09-19 12:00}]\n"
    )
    term.hand_in("ana", 3)
    term.regrade()
    assert "hidden cases" not in " ".join(_close(term, reopens=True))  # Time closes nothing.
    assert "can no longer hand in" in " ".join(_close(term))
    assert "released" in term.hand_in("ana", 5, status=409)["error"]
    assert term.hand_in("ana", 3)["receipt"] == 1
    end = datetime(2026, 9, 19, 12, 5)
    term.send("bo", {"week1.py": work(1, 4)}, "week1", end)
    term.send("bo", {"week1.py": work(1, 5)}, "week1", end + SECOND, status=409)
    _close(term, reopens=True)
    term.hand_in("ana", 5)


def _close(term, reopens=False):
    with open_recorder(term.out) as recorder:
        return list(run_close(recorder, ["week1"], reopens))


@pytest.mark.parametrize("opens", ["2026-09-20", "2026-09-20 00:00"])
def test_an_assignment_opens_at_the_start_of_its_day(open_school, opens):
    student = open_school(sums={"opens": opens}).students["s1"]
    midnight = datetime(2026, 9, 19, 22)  # The course is in Paris.
    with frozen_at(midnight - SECOND):
        assert "Sums" not in student.hand_in(sums_notebook(), "sums", status=404)["error"]
        assert "not open yet" in student.hand_in(sums_notebook(), status=409)["error"]
    with frozen_at(midnight):
        student.hand_in(sums_notebook())


def test_too_much_or_too_often_is_refused_and_stores_nothing(school):
    student = school.students["s1"]
    student.hand_in({"sums.py": b"#" * (MOST_BYTES + 1)}, "sums", status=413)
    student.hand_in({f"{n}.txt": "1" for n in range(MOST_FILES + 1)}, "sums", status=413)
    for _ in range(10):
        assert student.hand_in(sums_notebook())["receipt"] == 1
    assert "Wait" in student.hand_in(sums_notebook(BUGGY), status=429)["error"]
    assert school.students["s2"].hand_in(sums_notebook())["receipt"] == 2


def test_odd_names_are_cleaned_or_refused(open_term):
    term = open_term()
    names = {
        "ana": "../../week1.py",
        "bo": "C:\\Users\\Bo\\lab one (1).py",
        "cy": "Screen 9.26\u202fPM \u0639\u200c.py",
        "di": "=cmd|' <b>.PY",
    }
    for student, name in names.items():
        files = {name: work(1, 5), "__MACOSX/._x": "1", ".ipynb_checkpoints/w.py": work(1, 1)}
        (path,) = term.send(student, files, "week1", handed_in(1))["files"]
        assert ".." not in path and "\\" not in path
    for files in [{"a\n.py": "1"}, {"a\0.py": "1"}, {"a" * 300: "1"}, {"a": "1", "./a": "2"}]:
        term.send("ed", files, "week1", handed_in(1), status=400)
    term.regrade()
    assert term.points() == dict.fromkeys(names, 10)


def test_a_student_who_sends_the_starter_is_told_that_it_used_no_attempt(open_school):
    school = open_school(sums={"attempts": {"limit": 3}})
    student = school.students["s1"]
    student.hand_in(sums_notebook("def total(prices):\n    ...\n", "cheapest = ...\n"), "sums")
    school.work(PACK_KINDS)
    last_note = student.attempt(1)["notes"][-1]
    assert last_note == "These files do not use up an attempt. You have 3 attempts left."
