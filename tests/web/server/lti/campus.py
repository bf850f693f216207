"""A course server and an LMS, with the steps that their users take, without a browser."""

import time

from bs4 import BeautifulSoup

from guesskit.instructor.folder import open_folder
from web.server.lti.stand_in import teacher
from web.server.school import Student

ELSEWHERE = {"Origin": "http://lms.example.edu"}


def words(response):
    return " ".join(BeautifulSoup(response.text, "html.parser").text.split())


class Campus:
    """`now` is the clock of the outbox, which only a test moves."""

    def __init__(self, school, lms):
        self.school, self.lms, self.now = school, lms, time.time()

    def page(self, query=""):
        return self.school.marker.open(f"/lms{query}")

    def register(self, details, status=200):
        marker = self.page()
        self.lms.tool_key = marker.page.find(id="public-key").text
        return marker.send(marker.page.select_one("#add form"), details, status)

    def connect(self):
        self.register(self.lms.registration())
        self.approve(self.launch(teacher()))
        return self

    def approve(self, refusal):
        link = BeautifulSoup(refusal.text, "html.parser").a["href"]
        return self.school.marker.open(link).press("Approve this course")

    def begin(self, client_id="tool"):
        """Return a new browser that has been to the login, and where that has sent it."""
        browser = self.school.app.test_client()
        asked = {"iss": self.lms.url, "login_hint": "hint", "client_id": client_id}
        response = browser.post("/lti/login", data=asked, headers=ELSEWHERE)
        assert response.status_code == 303, response.text
        return browser, response.location

    def launch(self, member, *arguments, client_id="tool", **options):
        self.browser, redirect = self.begin(client_id)
        form = self.lms.answer(redirect, member, *arguments, **options)
        return self.browser.post("/lti/launch", data=form, headers=ELSEWHERE)

    def sign_in(self, member, *arguments, **options):
        """Launch, and return a client that hands in with the link that the student was given."""
        response = self.launch(member, *arguments, **options)
        assert response.status_code == 303, response.text
        return Student(self.school.app, f"={self.browser.get_cookie('guesskit-student-80').value}")

    def sync(self, after=0):
        """Let some seconds pass, and then do all that the server's thread would."""
        self.now += after
        sync = self.school.app.config["LMS_SYNC"]
        sync.clock = lambda: self.now
        with open_folder(self.school.out) as book:
            for _ in range(1000):
                if not sync.run_once(book):
                    return self
        raise AssertionError("The outbox never comes to rest.")

    def people(self):
        with open_folder(self.school.out) as book:
            return {person.key: person for person in book.people()}

    def dump(self):
        """Return all that the gradebook has, apart from the nonces that were spent."""
        with open_folder(self.school.out) as book:
            return [line for line in book.db.iterdump() if "lti_nonces" not in line]
