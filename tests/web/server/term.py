"""A term in which a made-up class hands in on the course server, in downloads, or in both ways.

It has the course of `weeks`, where work of level n earns 2n of 10 points. `week3` and `week4` are
the parts of the assignment `pair`, and `week5` also has the written answer `why`, for 5 points.
"""

import json
from datetime import UTC, datetime
from itertools import product
from unittest.mock import patch

import pytest

from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.instructor import result_cache
from guesskit.instructor.adjust import open_recorder
from guesskit.instructor.closing import close
from guesskit.instructor.folder import open_folder
from guesskit.web.server.hand_ins import hand_in
from guesskit.web.server.released import free_days_left, released_grades
from guesskit.web.server.site import Visitor
from instructor import weeks
from instructor.conftest import preload_workers
from instructor.desk import Desk
from web.server.school import School

NAMES = "Ana Sample", "Bo Example", "Cy Madeup", "Di Specimen", "Ed Dummy", "Flo Fictief"
LAST, BEST = weeks.LATE, weeks.LATE + "attempts: {counts: best}\n"
# A person must decide this program's score, because it depends on what somebody types.
HELD = "level = int(input())\n" + weeks.work(1, "level")
_PAIR = "assignments: [{name: pair, stages: [week3, week4], teams: TEAMS}]\n"
_ESSAY = '\nWhy is that so?\n\n{{ starter("why") }}\n\nThat is the end of the week.\n'


def roster(names=NAMES, groups=(), domain="example.edu"):
    """Return a class list. A student's username is their first name in lower case."""
    rows = [
        [key := name.split()[0].lower(), name, f"{key}@{domain}", dict(groups).get(key, "")]
        for name in names
    ]
    return weeks.table(["username", "name", "email", "group"], *rows)


def frozen_at(time):
    """Return a context in which the server receives every hand-in at this time, which is in UTC."""

    class Frozen(datetime):
        @classmethod
        def now(cls, tz=None):
            return time.replace(tzinfo=UTC)

    return patch.object(hand_in, "datetime", Frozen)


class Term(Desk):
    def __init__(self, folder, settings=LAST, class_list=None, teams=False):
        self.folder, self.out, self.teams, self.school = folder, folder / "out", teams, None
        self.set_course(settings)
        self.school = School(folder, class_list or roster(), course=self.course.folder)
        self.school.site.hand_in_rate.most = 1000

    def set_course(self, settings=LAST, **options):
        settings += _PAIR.replace("TEAMS", str(self.teams))
        super().set_course(settings, weeks=5, dues={4: weeks.due(3)}, **options)
        folder, old = self.course.folder, "{name: lab_5, points: 10}"
        text = (folder / "course.yaml").read_text()
        new = f"{old}, {{name: why, points: 5, kind: written}}"
        (folder / "course.yaml").write_text(text.replace(old, new))
        with (folder / "assignments/week5/lesson.md").open("a") as lesson:
            lesson.write(_ESSAY)
        self.course = load_course(folder)
        if self.school:
            self.school.site.watcher.refresh()

    def send(self, student, files, assignment, time, status=200):
        with frozen_at(time):
            return self.school.students[student].hand_in(files, assignment, status)

    def hand_in(self, student, level, days_late=0, week=1, **options):
        """Hand in a week's work, or the parts of `pair` if `level` has their levels by week."""
        levels = level if isinstance(level, dict) else {week: level}
        files = {f"week{w}.py": weeks.work(w, n) for w, n in levels.items()}
        week = min(levels)
        time = weeks.handed_in(3 if week == 4 else week, days_late)
        return self.send(student, files, f"week{week}", time, **options)

    def essay(self, level, answer):
        """Return the files for `week5`. Without an answer, its place is left as it was."""
        book = json.loads(notebook_json(self.course, self.course.stage("week5")))
        texts = ["".join(cell["source"]) for cell in book["cells"]]
        place = next(n for n, text in enumerate(texts) if "Why is that so?" in text) + 1
        book["cells"][place]["source"] = answer or texts[place]
        code = [c for c, text in zip(book["cells"], texts, strict=True) if "def " in text]
        code[0]["source"], code[1]["source"] = weeks.work(5, level).split("\n\n\n")
        return {"week5.ipynb": json.dumps(book)}

    def run_workers(self):
        """Grade what is waiting as the server does, but for the results that students see."""
        with patch.object(self.school, "workers", self.school.workers[1:]):
            self.school.work()

    def points(self, week=1):
        """Return a week's scores by first name. A held one is given as its reasons' codes."""
        return {name.split()[0].lower(): score for name, score in self.scores(week).items()}

    def release(self, name="week1"):
        with open_recorder(self.out) as recorder:
            close(recorder, [name])

    def released(self, name="week1"):
        """Return the released grades by first name. One that is not final is given as its state."""
        with open_folder(self.out) as book:
            people, assignment = book.people(), self.course.assignment(name)
            found = released_grades(book, self.course, people, assignment)
            for person in people:
                alone = released_grades(book, self.course, people, assignment, [person])
                assert [(g.state, g.score, g.comment) for g in alone.values()] == [
                    (g.state, g.score, g.comment) for key, g in found.items() if key == person.key
                ]
        names = {person.key: (person.name or person.key).split()[0].lower() for person in people}
        return {
            names[key]: grade.score if grade.state == "final" else grade.state
            for key, grade in found.items()
            if grade.state != "no_work"
        }

    def free_days(self, student):
        site = self.school.site
        with open_folder(self.out) as book:
            class_list = site.class_list(book)
            person = next(p for p in class_list.people if p.key == student)
            return free_days_left(Visitor(site, book, site.course, class_list, person))


@pytest.fixture(scope="session")
def graded_once(tmp_path_factory):
    """Really grade the usual programs. Return a `grade_jobs` that reuses their results."""
    grade_jobs = weeks.remembering_grade_jobs()
    with pytest.MonkeyPatch.context() as patcher:
        preload_workers(patcher)
        patcher.setattr(result_cache, "grade_jobs", grade_jobs)
        term = Term(tmp_path_factory.mktemp("term"))
        files = {f"{w}-{n}.py": weeks.work(w, n) for w, n in product((1, 2, 3, 4), range(1, 6))}
        term.grade(files | {"held.py": HELD}, workers=1)
        term.school.close()
    return grade_jobs


@pytest.fixture
def open_term(graded_once, tmp_path_factory, monkeypatch):
    preload_workers(monkeypatch)
    monkeypatch.setattr(result_cache, "grade_jobs", graded_once)
    opened = []

    def open_one(*arguments, **options):
        opened.append(Term(tmp_path_factory.mktemp("term"), *arguments, **options))
        return opened[-1]

    yield open_one
    for term in opened:
        term.school.close()
