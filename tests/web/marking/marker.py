"""Markers who read the app's pages and send its forms, without a browser."""

from bs4 import BeautifulSoup

from guesskit.instructor.history import history
from guesskit.instructor.reporting import rewrite_reports
from guesskit.web.marking.app import create_app, open_site
from guesskit.web.marking.snapshot import anonymous_id

ORIGIN = {"Origin": "http://localhost"}


class Office:
    def __init__(self, folder, markers=("A", "B")):
        self.folder, self.out, self.course = folder, folder / "out", folder / "course"
        self.start(markers)

    def start(self, markers=(), **options):
        self.site = open_site(self.out, self.course, markers, **options)
        self.app = create_app(self.site, 80, (), "https://marks.example.edu")
        self.markers = [Marker(self.app, one.token) for one in self.site.team]
        self.a, self.b = self.markers[0], self.markers[-1]

    def results(self):
        """As the reports have them."""
        return {result.student: result for result in rewrite_reports(self.out, self.course).results}

    def held(self, student):
        result = self.results()[str(student)]
        return [doubt.code for doubt in result.doubts]

    def score(self, student):
        return self.results()[str(student)].score

    def history(self, student):
        return "\n".join(history(self.out, str(student), course_folder=self.course))


class Marker:
    def __init__(self, app, token):
        self.client = app.test_client()
        self.open(f"/?token={token}")

    def open(self, address):
        response = self.client.get(address, follow_redirects=True)
        assert response.status_code == 200, response.text
        self.address, self.page = (
            response.request.full_path,
            BeautifulSoup(response.text, "html.parser"),
        )
        return self

    def work(self, student, stage="sums", query=""):
        return self.open(f"/work/{anonymous_id(str(student))}/{stage}{query}")

    def question(self, exercise, student, alone=False):
        return self.open(f"/question/{exercise}/{anonymous_id(str(student))}" + "?alone=1" * alone)

    def follow(self, words):
        return self.open(next(a for a in self.page("a") if words in a.text)["href"])

    def text(self, selector="main"):
        return " ".join(" ".join(one.text for one in self.page.select(selector)).split())

    def press(self, key, status=200, **typed):
        """A button by its key, or else its words. If it opens a form, that is filled in."""
        found = self.page.select_one(f'[data-key="{key}"]') or next(
            one
            for one in self.page(["button", "a"])
            if key in (one.text.strip(), one.get("aria-label"))
        )
        if found.name == "a":
            return self.open(found["href"])
        if found.has_attr("data-place"):
            return self.send(
                self.page.select_one("#line form"), typed | {"place": found["data-place"]}, status
            )
        if found.has_attr("data-opens"):
            return self.send(self.page.find(id=found["data-opens"]).form, typed, status)
        form = (
            self.page.find(id=found["form"])
            if found.has_attr("form")
            else found.find_parent("form")
        )
        typed |= {found["name"]: found.get("value", "")} if found.has_attr("name") else {}
        return self.send(form, typed, status)

    def send(self, form, typed, status=200):
        fields = {
            i["name"]: i.get("value", "") for i in form("input") if i.get("type") != "checkbox"
        }
        for select in form("select"):
            chosen = select.find(selected=True) or select.option
            fields[select["name"]] = chosen.get("value", chosen.text)
        page = self.page.find(id="page")
        who = {"marker": page["data-marker"], "seen": form.get("data-seen", page["data-seen"])}
        self.sent = form["action"], fields | who | typed
        return self.post(*self.sent, status)

    def anyway(self):
        """Press the button that a refused undo offers."""
        address, fields = self.sent
        return self.post(address, fields | {"seen": self.reply["seen"]})

    def post(self, address, fields, status=200):
        headers = ORIGIN | {"Referer": self.address}
        response = self.client.post(address, data=fields, headers=headers)
        assert response.status_code == status, response.text
        self.reply = reply = response.json
        lines = [reply.get("error", ""), *reply.get("say", ()), *reply.get("warn", ())]
        self.told = " ".join(lines)
        return self.open(reply.get("go") or self.address)

    def add_items(self, *items):
        for points, text in items:
            self.press("i", points=points, text=text)
        return self
