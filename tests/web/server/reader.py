"""A student who reads their pages and sends their forms, without a browser."""

import io
from datetime import UTC, datetime, timedelta

from bs4 import BeautifulSoup

from guesskit.instructor.adjust import open_recorder
from guesskit.instructor.closing import close, reopen
from guesskit.web.server.hand_ins.hand_in import accept
from guesskit.web.server.site import sign_in, visitor
from web.marking.marker import ORIGIN
from web.server.running import wait_for


class Reader:
    def __init__(self, school, student):
        self.client, self.token = school.app.test_client(), school.students[student].token
        self.open(f"/student?token={self.token}")

    def open(self, address, status=200):
        return self._read(self.client.get(address, follow_redirects=True), status)

    def text(self, selector="main"):
        return " ".join(" ".join(one.text for one in self.page.select(selector)).split())

    def address_of(self, words):
        return next(a for a in self.page("a") if words in a.text)["href"]

    def send(self, selector, status=200, **typed):
        form = self.page.select_one(selector)
        data = {field["name"]: field["value"] for field in form.select("[type=hidden]")} | typed
        address = form["action"].partition("#")[0]
        response = self.client.post(address, data=data, headers=ORIGIN, follow_redirects=True)
        return self._read(response, status)

    def hand_in(self, files, status=200, **typed):
        return self.send("#drop", status, files=uploads(files), **typed)

    def download(self, address):
        """Ask again while the file is being built, as a browser does."""

        def ask():
            response = self.client.get(address, buffered=True)
            return response.status_code != 202 and response

        return wait_for(ask)

    def _read(self, response, status):
        assert response.status_code == status, response.text
        self.response, self.page = response, BeautifulSoup(response.text, "html.parser")
        return self


def uploads(files):
    return [(io.BytesIO(text.encode()), name) for name, text in files.items()]


def hand_in_earlier(school, student, files):
    """Hand in two hours ago, and return a deadline that has passed since."""
    sent, now = [(name, text.encode()) for name, text in files.items()], datetime.now(UTC)
    with school.app.test_request_context():
        assert sign_in(school.students[student].token)
        accept(visitor, "sums", sent, now - timedelta(hours=2))
    return (now - timedelta(hours=1)).isoformat()


def release(school, name="sums", undo=False):
    with open_recorder(school.out) as recorder:
        (reopen if undo else close)(recorder, [name])
