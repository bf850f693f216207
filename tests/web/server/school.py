"""A course server for a made-up class, with its workers in this process and without a socket."""

import base64
import json
from dataclasses import replace

import yaml

from course_kit import notebook
from guesskit.course.data_files import write
from guesskit.gradebook.people.roster import read_roster
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from guesskit.integrations.systems import LMSS
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.jobs.dispatcher import Dispatcher
from guesskit.web.jobs.messages import KINDS, WITH_COURSE, WITH_PACK
from guesskit.web.jobs.queue import JobQueue
from guesskit.web.jobs.worker import Worker
from guesskit.web.server.app import create_app, open_site
from guesskit.web.server.grading import dispatch_once, worker_settings
from guesskit.web.server.links import write_links
from web.marking.marker import Marker

ROSTER = """\
username,name,email,group
s1,Made-up One,s1@example.edu,Red
s2,Made-up Two,s2@example.edu,Red
s3,Made-up Three,s3@example.edu,Blue
"""
RIGHT = "def total(prices):\n    result = 0\n    for price in prices:\n        result += price\n    return result\n"  # noqa: E501
BUGGY = RIGHT.replace("result = 0", "result = 1")  # It fails both rules, because of line 2.
SLY = RIGHT.replace("+= price", "+= abs(price)")  # It fails only the hidden rule.
CHOICE = 'cheapest = "b"\n'
COUNT = "def count(words):\n    return len(words)\n"

SETTINGS = {
    "format": 1,
    "title": "Shopping",
    "timezone": "Europe/Paris",
    "stages": [
        {
            "name": "sums",
            "title": "Sums",
            "notebook": "sums.ipynb",
            "exercises": [
                {"name": "total", "points": 8},
                {"name": "cheapest", "points": 2, "kind": "choice", "choices": ["a", "b", "c"]},
            ],
        },
        {
            "name": "lists",
            "title": "Lists",
            "file": "lists.py",
            "exercises": [{"name": "count", "points": 5}],
        },
    ],
}
FILES = {
    "reference_solution/sums.py": f"{RIGHT}\n\n{CHOICE}",
    "reference_solution/lists.py": COUNT,
    "assignments/sums/lesson.md": """\
# Sums

Add up the prices.

```python
{{ starter("total") }}
```

Which shop is the cheapest?

```python
{{ starter("cheapest") }}
```
""",
    "assignments/lists/lesson.md": "# Lists\n\nWrite `count` in lists.py.\n",
    "assignments/sums/checks.py": '''\
from guesskit.checks import exercise, hidden


@exercise("total")
def test_prices(student):
    """It adds up prices."""
    for prices, expected in [([], 0), ([2], 2), ([2, 5, 4], 11)]:
        assert student.total(prices) == expected


@exercise("total")
@hidden
def test_refunds(student):
    """It takes refunds off."""
    assert student.total([9001, -4242]) == 4759
''',
    "assignments/lists/checks.py": '''\
from guesskit.checks import exercise


@exercise("count")
def test_words(student):
    """It counts words."""
    assert student.count(["tea", "jam"]) == 2
''',
}


def write_course(folder, files=(), sums=(), **settings):
    """Write a course of two assignments. `sums` has more keys for the first one's stage."""
    stages = [SETTINGS["stages"][0] | dict(sums), SETTINGS["stages"][1]]
    text = yaml.safe_dump(SETTINGS | {"stages": stages} | settings)
    write(FILES | dict(files) | {"course.yaml": text}, folder)


def sums_notebook(code=RIGHT, choice=CHOICE):
    return {"sums.ipynb": notebook(code, choice)}


class School:
    """`students` has a client for each id, and `marker` reads the marking pages."""

    def __init__(self, folder, roster=ROSTER, course=None, releases=None, **settings):
        """Serve the course in the folder `course`, or else the one that `write_course` writes.

        `releases` is a folder in which several schools share their built lessons and packs.
        """
        self.out, self.course = folder / "out", course or folder / "course"
        if releases:
            self.out.mkdir()
            (self.out / ".releases").symlink_to(releases)
        if not course:
            write_course(self.course, **settings)
        (folder / "roster.csv").write_text(roster)
        self.now, self.workers = 0, []
        self.start(read_roster(folder / "roster.csv", LMSS) if roster else None)

    def start(self, roster=None):
        """Start the server, or start it again as after a kill."""
        self.close()
        self.site = open_site(self.out, CourseWatcher(self.course), roster, ["Marker"])
        self.app = create_app(self.site, 80, (), "")
        with open_folder(self.out) as book:
            book.set_meta("server_url", "http://localhost")
            self.links = write_links(book)
        self.students = {key: Student(self.app, link) for key, link in self.links.items()}
        self.settings = worker_settings(self.site)
        self.queue = JobQueue(self.settings.queue)
        self.dispatcher = Dispatcher(self.queue, lambda: self.now)
        self.workers = [self.new_worker({lane: 1}) for lane in (WITH_PACK, WITH_COURSE)]

    def new_worker(self, lanes, say=print, **settings):
        settings = replace(self.settings, lanes=lanes, **settings)
        return Worker(settings, say, lambda: self.now)

    def close(self):
        for worker in self.workers:
            worker.close()

    @property
    def marker(self):
        return Marker(self.app, self.site.marking.team[0].token)

    def edit_course(self, **settings):
        """Write the course again with other settings, and let the server notice."""
        write_course(self.course, **settings)
        self.site.watcher.refresh()
        self.site.marking.forget_class()

    def dispatch(self):
        with open_folder(self.out) as book:
            dispatch_once(self.site, self.dispatcher, book)

    def work(self, kinds=KINDS):
        """Run jobs until none is left. With `PACK_KINDS`, run only those that students see."""
        workers = self.workers if kinds == KINDS else self.workers[:1]
        idle_rounds = 0
        while idle_rounds < 5:  # A greeting or a step with nothing to do takes a round.
            self.dispatch()
            for worker in workers:
                worker.run_once(0 if worker.is_idle else 0.02)
            idle_rounds = idle_rounds + 1 if all(worker.is_idle for worker in workers) else 0

    def results(self):
        """Return the instructor's results, by student and stage."""
        return {(r.student, r.stage): r for r in rewrite_reports(self.out).results}


class Student:
    def __init__(self, app, link):
        self.client, self.link, self.token = app.test_client(), link, link.rpartition("=")[2]
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def hand_in(self, files, assignment="", status=200):
        """Send files, which are texts or bytes by their paths, and return the reply."""
        data = {p: d.encode() if isinstance(d, str) else d for p, d in files.items()}
        encoded = {path: base64.b64encode(data).decode() for path, data in data.items()}
        body = json.dumps({"assignment": assignment, "files": encoded})
        response = self.client.post("/api/hand-ins", data=body, headers=self.headers)
        assert response.status_code == status, response.text
        return response.json

    def attempt(self, number, status=200):
        response = self.client.get(f"/api/hand-ins/{number}", headers=self.headers)
        assert response.status_code == status, response.text
        return response.json
