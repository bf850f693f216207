"""Play terms at random, and compare each upload with a plain model of what it should hold.

Commands are interrupted or killed on the way. benchmarks/random_terms.py plays many more terms.
"""

import os
import shutil
import signal
import sqlite3
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from commands import adjust, undo
from guesskit._util.errors import GuesskitError
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import grade, regrade
from instructor import weeks
from instructor.weeks import cells, saved, table

pytestmark = pytest.mark.slow

NAMES = ["Ann Sample", "Bo Example", "Ann Sample", "Cy Fictief"]
CLASS, WEEKS, TEAM_WEEK = range(4), (1, 2, 3), 3
TEAMS = ["Red", "Blue", "Blue", "Red"]
DAY = timedelta(days=1)
people, any_week = st.sampled_from(CLASS), st.sampled_from(WEEKS)
STEPS = ["Reading", "Grading", "Writing reports"]
played = Counter()  # what has happened in all terms so far


@dataclass(frozen=True)
class Upload:
    serial: int
    sender: int
    code: str
    level: int
    days_late: int


class Interrupted(BaseException):
    """Stands for Ctrl-C."""


def kills(writes):
    """Draw the write at which a command is killed, or None if it is left to finish."""
    return st.none() | st.sampled_from(range(writes)) if hasattr(os, "fork") else st.none()


def run_and_kill(command, last_write):
    """Run a command in a child process, which gets SIGKILL at that write to the gradebook.

    Return whether it was killed. A command that makes fewer writes finishes.
    """
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, -signal.SIGKILL)
        played["kills"] += status != 0
        return status != 0
    connect, writes = sqlite3.connect, count()

    def trace(statement):
        if not statement.startswith(("SELECT", "BEGIN")) and next(writes) == last_write:
            os.kill(os.getpid(), signal.SIGKILL)

    def doomed(*arguments, **options):
        db = connect(*arguments, **options)
        db.execute("PRAGMA cache_size = 1")  # This puts half-made changes into the file.
        db.set_trace_callback(trace)
        return db

    try:
        sqlite3.connect = doomed
        command()
        os._exit(0)
    finally:
        os._exit(1)


def login(person):
    return f"user{person}"


def team_of(person, week):
    return [p for p in CLASS if p == person or (week == TEAM_WEEK and TEAMS[p] == TEAMS[person])]


def time_of(upload, week):
    return weeks.handed_in(week, upload.days_late) + timedelta(minutes=upload.serial)


class Moodle:
    """Each week gives the same participant ids to other people, and its teams have them too."""

    name, has_times = "Moodle", True

    def number(self, person, week):
        return 1 + (person + week) % 4

    def files(self, week, uploads):
        def folder(p):
            is_team = week == TEAM_WEEK
            return (TEAMS[p], len(TEAMS[p])) if is_team else (NAMES[p], self.number(p, week))

        return {weeks.moodle_file(*folder(u.sender)): u.code for u in uploads}

    def roster(self, week, uploads=()):
        times = {p: time_of(u, week) for u in uploads for p in team_of(u.sender, week)}
        rows = [
            {"id": self.number(p, week), "name": NAMES[p], "email": f"{login(p)}@example.edu"}
            | {"time": times.get(p)}
            | ({"group": TEAMS[p]} if week == TEAM_WEEK else {})
            for p in CLASS
        ]
        return weeks.worksheet(rows)

    book = roster

    def called(self, person):
        return f"{login(person)}@example.edu"


class Canvas:
    """Each student's number is the next one's Canvas id."""

    name, has_times, called = "Canvas", False, staticmethod(login)

    def files(self, week, uploads):
        def path(u):
            name = TEAMS[u.sender] if week == TEAM_WEEK else "".join(NAMES[u.sender].split()[::-1])
            late = "LATE_" if u.days_late else ""
            return f"{name.lower()}_{late}{610 + u.sender}_{u.serial}_a.py"

        last = {team_of(upload.sender, week)[0]: upload for upload in uploads}
        return {path(upload): upload.code for upload in last.values()}

    def roster(self, week, uploads):
        header = ["name", "canvas_user_id", "user_id", "login_id", "group_name"]
        group = TEAMS if week == TEAM_WEEK else [""] * 4
        return table(header, *([NAMES[p], 610 + p, 611 + p, login(p), group[p]] for p in CLASS))

    def book(self, week):
        book = weeks.canvas_book([[NAMES[p], 610 + p, 611 + p] for p in CLASS])
        return book.replace("Lab (42)", f"Lab {week} (4{week})")


class Blackboard:
    """A download has every attempt so far, and a team's work is under its sender's name."""

    name, has_times, called = "Blackboard", True, staticmethod(login)

    def files(self, week, uploads):
        return {
            f"Lab{week}_{login(u.sender)}_attempt_{time_of(u, week):%Y-%m-%d-%H-%M-%S}_a.py": u.code
            for u in uploads
        }

    def roster(self, week, uploads):
        return table(["Username", "Group"], *([login(p), TEAMS[p]] for p in CLASS))

    def book(self, week):
        header = ["Username", "Full name", f"Lab {week} [Total Pts: 10 Score] |7{week}"]
        return table(header, *([login(p), NAMES[p], ""] for p in CLASS))


class Term(RuleBasedStateMachine):
    def __init__(self, system):
        super().__init__()
        self.lms, self.folder = system(), Path(tempfile.mkdtemp())
        self.out, self.harder, self.extended = self.folder / "out", (), set()
        self.uploads = {week: [] for week in WEEKS}  # in the LMS
        self.seen = {week: set() for week in WEEKS}  # in a download that was graded
        self.decisions = []  # in force: a number, a person, a week, a score or None, and the work
        self.write_course()
        played["terms"] += 1

    def teardown(self):
        shutil.rmtree(self.folder)

    def write_course(self):
        extensions = [
            f"{{student: '{self.lms.called(p)}', stage: week{w}, due: '{weeks.due(w) + DAY}'}}"
            for p, w in sorted(self.extended)
        ]
        settings = f"{weeks.LATE}extensions: [{', '.join(extensions)}]\n"
        self.course = weeks.write_course(self.folder / "course", 3, settings, self.harder)

    # The model

    def work(self, person, week):
        """Return the person's graded uploads, oldest first, without any that are withdrawn."""
        gone = [d[4] for d in self.decisions if d[1:4] == (person, week, None)]
        own = (u for u in self.seen[week] if u.sender in team_of(person, week))
        gone = [upload for uploads in gone for upload in uploads]
        kept = (u for u in own if not any(g.code == u.code and g.serial >= u.serial for g in gone))
        return sorted(kept, key=lambda upload: upload.serial)

    def expected(self, person, week):
        own = self.work(person, week)
        last = own[-1].code if own else None
        for *_, score, about in [d for d in self.decisions if d[1:3] == (person, week)][-1:]:
            if score is not None:
                return str(score) if about == last else ""
        if not own:
            return ""
        while own[1:] and own[-2].code == last:  # the same code again is no later
            own.pop()
        days = max(0, own[-1].days_late - ((person, week) in self.extended))
        if own[-1].days_late and not self.lms.has_times:
            return ""
        return f"{2 * (own[-1].level - (week in self.harder)) * (1 - days / 10):g}"

    def expected_cells(self, week):
        return [self.expected(person, week) for person in CLASS]

    # What students do

    @initialize(data=st.data())
    def first_uploads(self, data):
        for week in WEEKS:
            for person in data.draw(st.lists(people, min_size=2, max_size=5)):
                self.hand_in(
                    person,
                    week,
                    data.draw(st.integers(2, 5)),
                    *data.draw(st.tuples(st.booleans(), st.booleans())),
                )
        self.download(1, 0, "submissions.zip", None)

    def hand_in(self, person, week, level, later, repeats):
        before = [u for u in self.uploads[week] if u.sender in team_of(person, week)]
        days = min(3, max((u.days_late for u in before), default=0) + later)
        code = weeks.work(week, level, repeats)
        self.uploads[week].append(Upload(len(self.uploads[week]) + 1, person, code, level, days))

    @rule(person=people, week=any_week, level=st.integers(2, 4), later=st.booleans())
    def resubmit(self, person, week, level, later):
        self.hand_in(person, week, level, later, repeats=False)
        self.download(week, 0, "submissions.zip", None)

    # What the instructor does

    @rule(
        week=any_week,
        age=st.integers(0, 3),
        name=st.sampled_from(["submissions.zip", "other/submissions.zip", "late.zip"]),
        stop=st.sampled_from(STEPS) | kills(45),
    )
    def download(self, week, age, name, stop):
        uploads = self.uploads[week][: max(1, len(self.uploads[week]) - age)]
        path = saved(self.folder / name, self.lms.files(week, uploads))
        roster = saved(self.folder / "roster.csv", self.lms.roster(week, uploads))
        options = {
            "roster": roster,
            "teams": week == TEAM_WEEK if self.lms.name == "Blackboard" else None,
        }

        before = self.expected_cells(week)
        last = {team_of(upload.sender, week)[0]: upload for upload in uploads}
        self.seen[week] |= set(uploads if self.lms.name == "Blackboard" else last.values())
        self.run(partial(grade, self.course, path, self.out, **options), stop, week, before)
        path.unlink()

    def run(self, command, stop, week, before):
        """Run a command that stops at a step or at a write, and then run it again.

        In between, an export must refuse, or have the week's grades from `before` or from after.
        """

        def progress(step, *_):
            if step == stop:
                raise Interrupted

        if isinstance(stop, int):
            if not run_and_kill(command, stop):
                return
        else:
            with suppress(Interrupted):
                command(progress=progress)
                return
            played["interruptions"] += 1
        with suppress(GuesskitError):
            assert self.exported(week) in (before, self.expected_cells(week)), week
        command()

    @rule(person=people, week=any_week, score=st.sampled_from([1, 7, None]), kill=kills(6))
    def score_or_withdraw(self, person, week, score, kill):
        if own := self.work(person, week):
            adjustment = Adjustment(f"week{week}", score=score, withdraw=score is None)
            command = partial(adjust, self.out, self.lms.called(person), adjustment, reports=False)
            number = self.last_change() + 1
            if kill is not None:
                run_and_kill(command, kill)
            if self.last_change() < number:
                command()
            about = own if score is None else own[-1].code
            self.decisions.append((number, person, week, score, about))

    def last_change(self):
        with open_folder(self.out) as book:
            return max((decision.number for decision in book.decisions().values()), default=0)

    @precondition(lambda self: self.decisions)
    @rule()
    def undo_the_last(self):
        undo(self.out, self.decisions.pop()[0], reports=False)

    @rule(person=people, week=any_week, kill=kills(15))
    def extend(self, person, week, kill):
        before = self.expected_cells(week)
        self.extended.add((person, week))
        self.write_course()
        self.run(partial(regrade, self.course, self.out), kill, week, before)

    @rule(kill=kills(45))
    def change_a_check(self, kill):
        self.harder = () if self.harder else (1,)
        self.write_course()
        if any(self.work(person, 1) for person in CLASS):
            with pytest.raises(GuesskitError, match="have changed"):
                self.exported(1)
        self.run(partial(regrade, self.course, self.out), kill, 1, self.expected_cells(1))

    def exported(self, week):
        book = saved(self.folder / "book.csv", self.lms.book(week))
        return cells(export_grades(self.lms.name, self.out, book, stages=[f"week{week}"])[1])

    @invariant()
    def each_upload_is_the_models(self):
        played["steps"] += 1
        for week in WEEKS:
            if any(self.work(person, week) for person in CLASS):
                assert self.exported(week) == self.expected_cells(week), week
                played["uploads checked"] += 1


SYSTEMS = [Moodle, Canvas, Blackboard]


def play_terms(system, terms, random_seed=None):
    options = settings(
        max_examples=terms,
        stateful_step_count=14,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
        deadline=None,
        database=None,
    )
    new_term = partial(Term, system)
    if random_seed is not None:
        new_term = seed(random_seed)(new_term)
    run_state_machine_as_test(new_term, settings=options)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("system", SYSTEMS)
def test_no_grade_goes_astray(graded_before, system):
    play_terms(system, 3)
