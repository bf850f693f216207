"""Until grades are released, no reply to a student depends on anything that is hidden.

The same students hand in the same files at the same times to two servers. The second one's course
has other hidden rules, another seed and other keys, and its marker has been at work. Every route
under /student and /api is asked, so a new one is compared by itself.
"""

import base64
import re
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import product

import pytest

from commands import adjust
from guesskit.gradebook.adjustments import Adjustment
from guesskit.web.jobs.messages import PACK_KINDS
from guesskit.web.server.hand_ins import hand_in
from guesskit.web.server.rates import RateLimit
from web.marking.marker import ORIGIN
from web.server.reader import Reader, release, uploads
from web.server.routes import addresses, audience
from web.server.school import BUGGY, FILES, RIGHT, SETTINGS, SLY, School, sums_notebook

pytestmark = pytest.mark.slow

SUMS = "/student/assignments/sums"
CHECKS = FILES["assignments/sums/checks.py"]
ANOTHER_RULE = '''

@exercise("total")
@hidden
def test_drawn(student, rng):
    """It takes any refund as a price."""
    student.total.agrees([([-rng.randrange(1, 99)],) for _ in range(3)])
'''
FIRST, SECOND = 'cheapest = "b"\nspent = 42\n', 'cheapest = "c"\nspent = 1234.5\n'


def course(code, keys, checks, seed):
    stage = SETTINGS["stages"][0] | {"due": "2020-03-02 12:00"}
    stage["exercises"] = [*stage["exercises"], {"name": "spent", "points": 2, "kind": "number"}]
    lesson = FILES["assignments/sums/lesson.md"] + '\n```python\n{{ starter("spent") }}\n```\n'
    files = {
        "reference_solution/sums.py": f"{code}\n\n{keys}",
        "assignments/sums/checks.py": checks,
        "assignments/sums/lesson.md": lesson,
    }
    # Every deadline is long past, so only the release keeps the hidden cases back.
    late = {"percent_per_day": 10, "free_days": 3}
    attempts = {"counts": "best", "limit": 3}
    return {"stages": [stage], "files": files, "seed": seed, "late": late, "attempts": attempts}


COURSES = [
    course(RIGHT, FIRST, CHECKS, 1),
    course(SLY, SECOND, CHECKS.replace("4759", "13243").replace("off", "on") + ANOTHER_RULE, 2),
]


@pytest.fixture
def clock(monkeypatch):
    """Hand-ins are received at `clock.time`, so that both servers give equal receipts."""

    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return cls.time

    monkeypatch.setattr(hand_in, "datetime", Clock)
    return Clock


class Server:
    """This keeps every reply that the students s1 and s3 get."""

    def __init__(self, school):
        self.school, self.replies, self.files = school, {}, {}
        school.site.hand_in_rate = RateLimit(100, 60)
        self.readers = {key: Reader(school, key) for key in ("s1", "s3")}
        for key, reader in self.readers.items():
            reader.client.environ_base["HTTP_AUTHORIZATION"] = f"Bearer {reader.token}"
            self.keep(key, "signing in", reader.response)

    def keep(self, student, what, response):
        headers = re.sub("Expires=[^;]*", "", str(response.headers))
        reply = f"{response.status}\n{headers}".encode() + response.data
        self.replies[student, what] = reply.replace(self.readers[student].token.encode(), b"TOKEN")

    def post(self, student, address):
        """Send the student's latest files, and a regrade request, to a route that takes either."""
        files, client = self.files[student], self.readers[student].client
        encoded = {path: base64.b64encode(text.encode()).decode() for path, text in files.items()}
        form = {"student": student, "files": uploads(files), "exercise": "sums/total", "text": "?"}
        body = {"json": {"files": encoded}} if address.startswith("/api") else {"data": form}
        self.keep(student, f"POST {address}", client.post(address, headers=ORIGIN, **body))

    def look(self):
        """Ask every student's route, and return the replies since the last look."""
        rules = [r for r in self.school.app.url_map.iter_rules() if audience(r) in ("pages", "api")]
        for rule, (student, reader) in product(rules, self.readers.items()):
            for address in addresses(rule, number=[1, 2, 3, 4]):
                if "GET" in rule.methods:
                    self.keep(student, address, reader.download(address))
                if "POST" in rule.methods:
                    self.post(student, address)
        replies, self.replies = self.replies, {}
        return replies

    def hand_in(self, clock):
        for student, day, address, code, keys in [
            ("s1", 1, SUMS, RIGHT, FIRST),
            ("s1", 4, "/api/hand-ins", SLY, SECOND),
            ("s3", 4, "/api/hand-ins", BUGGY, FIRST),
        ]:
            clock.time, self.files[student] = (
                datetime(2020, 3, day, tzinfo=UTC),
                sums_notebook(code, keys),
            )
            self.post(student, address)
            self.replies[student, day] = self.replies[student, f"POST {address}"]


def test_no_reply_depends_on_what_is_hidden_until_the_release(tmp_path_factory, releases, clock):
    def differences():
        first, second = (server.look() for server in servers)
        assert first.keys() == second.keys() and len(first) > 40
        return {key for key in first if first[key] != second[key]}, first

    def both(action):
        for server in servers:
            action(server)
        return differences()

    with ExitStack() as stack:
        servers = []
        for settings in COURSES:
            school = School(tmp_path_factory.mktemp("hidden"), releases=releases, **settings)
            stack.callback(school.close)
            servers.append(Server(school))
        assert both(lambda server: server.hand_in(clock))[0] == set()
        assert both(lambda server: server.school.work(PACK_KINDS))[0] == set()
        # One class is graded and marked, while the other's scores are all still held.
        school.work()
        mark = Adjustment(exercise="total", score=7, comment="It is nearly right.")
        adjust(school.out, "s3", mark, reports=False)
        adjust(school.out, "s1", Adjustment(stage="sums", comment="Well done."), reports=False)
        assert differences()[0] == set()
        servers[0].school.work()
        changed, replies = differences()
        assert changed == set()
        assert b"<mark>" in replies["s3", "/student/receipts/3"]
        assert b"README.txt" in replies["s1", f"{SUMS}/lessons.zip"]
        assert b"_guesskit_setup" in replies["s1", f"{SUMS}/colab/sums"]

        changed, _ = both(lambda server: release(server.school))
        assert changed >= {(key, page) for key in ("s1", "s3") for page in ("/student", SUMS)}
        pages = [[r.open("/student") for r in server.readers.values()] for server in servers]
        scores = [[page.text(".score").split()[0] for page in own] for own in pages]
        assert scores == [["12", "4"], ["12", "7"]]
        # For s1, the attempt that was on time is the best in one course, and the late in the other.
        assert "3 free late days" in pages[0][0].text() and "1 free late day" in pages[1][0].text()
