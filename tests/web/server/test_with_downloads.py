"""One term, and one assignment, can have work from the course server and from downloads."""

import random
import zipfile
from datetime import UTC, datetime, timedelta

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.adjustments import Adjustment
from guesskit.gradebook.people.linking import link_people
from guesskit.instructor.adjust import open_recorder
from guesskit.instructor.audit_class import audit_class
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import grade
from guesskit.instructor.reporting import rewrite_reports
from guesskit.instructor.store_download import add_roster
from guesskit.web.jobs.receipt_jobs import ReceiptJobs
from instructor import made_up, weeks
from instructor.weeks import handed_in, saved, work
from integrations.online.canvas_stand_in import Canvas
from integrations.online.canvas_week import ANA, BO, LAB, Week
from web.server.term import BEST, LAST, NAMES, roster

pytestmark = pytest.mark.slow

POLICY = "late: {percent_per_day: 15, grace_minutes: 10, free_days: 2, zero_after_days: 9}\n"
POLICY += "extensions: [{student: bo, stage: week1, due: 2026-09-19 12:00}]\n"


def blackboard(student, time, name):
    return f"Lab_{student}_attempt_{time:%Y-%m-%d-%H-%M-%S}_{name}"


def random_hand_ins(rng):
    """Return, by assignment, each hand-in's student, time and files, with the earliest first."""
    found = {}
    for name, parts in {"week1": [1], "week2": [2], "pair": [3, 4]}.items():
        due, found[name] = weeks.due(parts[0]), []
        for student in (name.split()[0].lower() for name in NAMES):
            edges = [0, 1, 600, 601, 86_400, 86_401, *rng.sample(range(-90_000, 400_000), 6)]
            for seconds in sorted(rng.sample(edges, rng.randint(0, 4))):
                sent = rng.sample(parts, rng.randint(1, len(parts)))
                files = {f"week{week}.py": work(week, rng.randint(3, 5)) for week in sent}
                found[name].append((student, due + timedelta(seconds=seconds), files))
    return found


def outcomes(out):
    results = rewrite_reports(out).results
    assert not [result for result in results if result.provisional]
    return {(r.student, r.stage): (r.score, r.late_days, r.free_days) for r in results}


@pytest.mark.parametrize("seed", range(2))
def test_the_server_and_a_download_give_the_same_scores(open_term, tmp_path, monkeypatch, seed):
    term, hand_ins = open_term(POLICY), random_hand_ins(random.Random(seed))
    for name, own in hand_ins.items():
        for student, time, files in own:
            term.send(student, files, name, time)
        download = {
            blackboard(s, t, path): text for s, t, files in own for path, text in files.items()
        }
        path, class_list = saved(tmp_path / f"{name}.zip", download), term.folder / "roster.csv"
        grade(term.course, path, tmp_path / "out", stages=[name], roster=class_list)
    if seed:
        term.regrade()
    else:  # The server's own workers grade this one. They seek no repairs, which change no score.
        monkeypatch.setattr(ReceiptJobs, "_without_extras", lambda *_: [])
        term.run_workers()
    assert outcomes(term.out) == outcomes(tmp_path / "out")
    assert len({days for _, days, _ in outcomes(term.out).values()}) > 2


def test_the_best_score_is_the_highest_that_the_last_attempt_ever_had(open_term):
    """Each of a student's first few attempts is also handed in by a stand-in who then stops."""
    sent = random_hand_ins(random.Random(0))["pair"]
    keys = {f"{student}{n}": student for n, (student, _, _) in enumerate(sent)}
    last, best = open_term(LAST, roster([f"{key} Madeup" for key in keys])), open_term(BEST)
    for n, (student, time, files) in enumerate(sent):
        best.send(student, files, "pair", time)
        for key in [key for key in [*keys][n:] if keys[key] == student]:
            last.send(key, files, "pair", time)
    for term in (last, best):
        term.regrade()
        term.release("pair")
    ever = sorted(last.released("pair").items(), key=lambda pair: pair[1])
    assert best.released("pair") == {keys[key]: score for key, score in ever}


def test_the_latest_work_counts_whichever_way_it_came(open_term):
    term, now = open_term(), datetime.now(UTC).replace(tzinfo=None)
    term.hand_in("ana", 5)
    term.hand_in("bo", 5, days_late=1)  # Canvas had the same work on time.
    term.hand_in("cy", 5)
    term.send("ed", {"week1.py": work(1, 5) + "done = True\n"}, "week1", handed_in(1, 1))
    term.regrade()
    levels = {"sampleana_101": 5, "examplebo_102": 5, "madeupcy_103": 2, "specimendi_104": 3}
    levels["dummyed_105"] = 5
    term.grade({f"{who}_9{who[-3:]}_work.py": work(1, n) for who, n in levels.items()})
    unclear = dict.fromkeys(["cy", "ed"], "copies_differ")
    assert term.points() == {"ana": 10, "bo": 10, "di": 6} | unclear

    term.set_course(LAST + "extensions: [{student: di, stage: week1, due: 2999-01-01}]\n")
    term.send("di", {"week1.py": work(1, 1)}, "week1", now + timedelta(minutes=1))
    term.regrade()
    assert term.points()["di"] == 2  # It came after the download was graded.
    term.set_course(BEST)
    term.regrade()
    assert term.points() == {"ana": 10, "bo": 10, "cy": 10, "di": 6, "ed": 10}
    (feedback,) = export_feedback(term.out)
    with zipfile.ZipFile(feedback.path) as archive:
        assert all(name.endswith("_work.py") for name in archive.namelist())
    assert "on the course server" in " ".join(feedback.by_hand)


def test_a_student_keeps_the_id_of_their_first_work(open_term):
    term = open_term()
    term.hand_in("ana", 5)
    term.regrade()
    term.grade({f"{who}_9_work.py": work(1, 5) for who in ("sampleana_101", "examplebo_102")})
    term.hand_in("bo", 4)
    with open_folder(term.out) as book:
        keys = {person.name: person.key for person in link_people(book)}
    assert (keys["Ana Sample"], keys["Bo Example"]) == ("ana", "102")


def test_free_days_and_the_total_span_both_ways(open_term):
    term = open_term(LAST.replace("10", "10, free_days: 2"))
    download = {blackboard("ana", handed_in(1, 1), "w.py"): work(1, 5)}
    term.grade(download | {blackboard("bo", handed_in(1), "w.py"): work(1, 5)})
    term.hand_in("ana", 5, days_late=2, week=2)
    term.regrade()
    assert (term.points(1)["ana"], term.points(2), term.free_days("ana")) == (10, {"ana": 9}, 0)
    assert term.term()["Bo Example"].cells["week2"] == "held"
    assert "download of" not in term.term()["Bo Example"].total.why_held
    # A download does not end handing in on the server, and neither does the time.
    term.grade({blackboard("cy", handed_in(2), "w.py"): work(2, 5)}, name="second.zip")
    assert term.term()["Bo Example"].cells["week2"] == "held"
    term.release("week2")
    assert term.term()["Bo Example"].cells["week2"] == "missing"


@pytest.mark.parametrize("system", ["Canvas", "Moodle", "Blackboard", "D2L"])
def test_an_export_finds_the_students_of_the_servers_roster(open_term, system):
    people = made_up.people(3)
    rows = [[p.username, f"{p.first} {p.last}", f"{p.username}@example.edu"] for p in people]
    term = open_term(LAST, weeks.table(["username", "name", "email"], *rows))
    term.hand_in(people[0].username, 5, days_late=1)
    term.regrade()
    term.hand_in(people[1].username, 4)  # It waits, and holds nobody else's grade.
    book = made_up.gradebook(system.lower(), people, 10, quiz=False)
    book = book.replace(b'"Thursday, 24 September 2026, 9:26 PM"', b"-")
    filled = term.export(system, book)
    assert [row.new for row in filled.rows.values()] == ["9"]
    assert (len(filled.held), len(filled.no_work), filled.unmatched) == (1, 1, [])
    assert "can still hand in" in " ".join(filled.notes)


def test_a_worksheet_that_shows_other_work_or_an_extension_holds_the_grade(open_term):
    term = open_term()
    for student in ("ana", "bo", "cy"):
        term.hand_in(student, 5, days_late=1)
    term.regrade()
    extended = f"No submission - Extension granted until: {weeks.moodle_time(handed_in(1, 3))}"
    rows = [{"time": handed_in(1, 2)}, {"status": extended}, {"status": "No submission"}]
    rows = [row | {"id": n, "name": NAMES[n]} for n, row in enumerate(rows)]
    filled = term.export("Moodle", weeks.worksheet(rows))
    assert weeks.cells(filled) == ["", "", "9"]
    assert "was in no download" in filled.held[0] and "`extensions`" in filled.held[1]


def test_a_push_waits_for_the_release_and_a_pull_keeps_the_first_time(open_term):
    class_list = "username,name\nana.sample,Ana Sample\nbo.example,Bo Example\n"
    term, canvas = open_term(LAST, class_list), Canvas()
    try:
        week = Week(term.folder, canvas)
        term.set_course()
        term.hand_in("ana.sample", 5)
        term.hand_in("bo.example", 4)
        term.regrade()
        week.enrol(ANA)
        week.hand_in(BO, 4, days_late=2)
        week.pull()
        assert "can still hand in on the course server" in week.push()
        assert not any(canvas.scores(LAB).values())
        term.release()
        week.push()
        assert canvas.scores(LAB) == {ANA: 10, BO: 8}
    finally:
        canvas.close()


def test_work_can_be_withdrawn_given_away_and_excused(open_term):
    term = open_term()
    for student in ("ana", "bo", "cy"):
        term.hand_in(student, 3)
        term.hand_in(student, 5)
    with pytest.raises(GuesskitError, match="has not been graded yet"):
        term.adjust("ana", withdraw=True)
    term.regrade()
    term.adjust("ana", withdraw=True)
    term.adjust("bo", attempt=2, give_to=("di",))
    term.adjust("cy", excuse=True)
    assert term.points() == {"bo": 6, "cy": 10, "di": 10}
    assert term.hand_in("ana", 5)["receipt"] == 7  # The same files are a new hand-in now.
    term.regrade()
    term.release()
    assert term.released() == {"ana": 10, "bo": 6, "cy": "excused", "di": 10}
    term.history("bo", files=term.folder / "files")
    assert (term.folder / "files/week1-1/receipt 3/week1.py").read_text() == work(1, 3)
    assert audit_class(term.out, workers=1).stages.keys() == {"week1"}


def test_work_stays_with_its_students_when_the_roster_changes(open_term):
    first = roster(NAMES[:4], {"ana": "Red", "bo": "red"})
    term = open_term(LAST, first, teams=True)

    def change_roster(text):
        add_roster(term.out, saved(term.folder / "roster.csv", text), None)

    term.hand_in("ana", {3: 5, 4: 5})
    term.hand_in("di", {3: 1, 4: 1})
    # Everybody's address changes, Di drops, Ed joins, and Ana is now in a team with Cy.
    change_roster(roster([*NAMES[:3], NAMES[4]], {"ana": "Red", "cy": "Red"}, "new.example.edu"))
    term.hand_in("cy", {3: 2, 4: 2})
    term.regrade()
    assert term.points(3) == {"ana": 4, "bo": 10, "cy": 4, "di": 2}
    change_roster(first)
    term.hand_in("bo", {3: 3, 4: 3})
    term.regrade()
    assert term.points(3) == {"ana": 6, "bo": 6, "cy": 4, "di": 2}
    assert not rewrite_reports(term.out).similar
    with open_recorder(term.out) as recorder:
        assert "does not change Bo" in recorder.adjust("ana", Adjustment(comment="Hm.")).totals[-1]
        recorder.adjust("ana", Adjustment(exercise="lab_3", score=9), team=True)
    assert term.points(3) == {"ana": 9, "bo": 9, "cy": 4, "di": 2}


def test_a_part_that_repeats_another_does_not_replace_it_unseen(open_term):
    term = open_term()
    term.hand_in("ana", {3: 5})
    term.send("ana", {"week4.py": work(4, 5, repeats=True)}, "pair", handed_in(3))
    term.regrade()
    assert (term.points(3), term.points(4)) == ({"ana": "copies_differ"}, {"ana": 10})


def test_an_outdated_score_is_held_and_a_new_hand_in_is_not_outdated(open_term):
    term = open_term()
    term.hand_in("ana", 3)
    term.hand_in("bo", 5, days_late=1)
    term.regrade()
    extension = "extensions: [{student: ana, stage: week1, due: 2999-01-01}]\n"
    term.set_course(LAST + extension)
    term.send("ana", {"week1.py": work(1, 5)}, "week1", datetime.now(UTC) + timedelta(seconds=1))
    assert term.points() == {"ana": "not_run", "bo": 9}
    assert term.released() == {}
    term.release()
    assert term.released() == {"bo": 9}  # Ana's extension still runs.
    term.set_course(LAST + extension, harder=[1])
    assert term.released() == {"bo": "held"}
