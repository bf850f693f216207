"""A real `guesskit serve`, in a process of its own, on a free port of this machine."""

import base64
import csv
import signal
import subprocess
import sys
import time

import requests

from web.server.school import ROSTER, write_course


def wait_for(look, seconds=90):
    """Return the first true value that `look` gives. The limit only keeps a test from hanging."""
    end = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < end, "It never happened."
        time.sleep(0.05)
    return found


class RunningServer:
    """Use it in a `with` block. `links` has each student's link, and `log` all that was printed."""

    popen_options = {}  # noqa: RUF012

    def __init__(self, folder, *options, roster=ROSTER, course=None, **settings):
        self.out, self.course, self.log = (
            folder / "out",
            course or folder / "course",
            folder / "log",
        )
        if not course:
            write_course(self.course, **settings)
        (folder / "roster.csv").write_text(roster)
        self.options = ["--course", self.course, *options]
        self.options += ["--roster", folder / "roster.csv"] if roster else []
        if "--workers" not in options:
            self.options += ["--workers", "1"]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [sys.executable, "-m", "guesskit", "serve", self.out, "--no-open", *self.options]
        with self.log.open("a") as log:
            starts = self.log.read_text().count("Ctrl+C")
            self.process = subprocess.Popen(command, stdout=log, stderr=log, **self.popen_options)

        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return self.log.read_text().count("Ctrl+C") > starts

        wait_for(is_ready)
        self.links, markers = (self._read_links(name) for name in ("links.csv", "markers.csv"))
        self.marker_link = next(iter(markers.values()))
        self.url = self.marker_link.partition("/?")[0]

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def call(self, student, path, body=None):
        headers = {"Authorization": f"Bearer {self.links[student].rpartition('=')[2]}"}
        method = "GET" if body is None else "POST"
        response = requests.request(method, self.url + path, json=body, headers=headers, timeout=60)
        assert response.ok, response.text
        return response.json()

    def hand_in(self, student, files):
        encoded = {path: base64.b64encode(text.encode()).decode() for path, text in files.items()}
        return self.call(student, "/api/hand-ins", {"files": encoded})

    def result(self, student, number):
        """Wait until a hand-in has its public result and its marked lines, and return it."""

        def finished():
            attempt = self.call(student, f"/api/hand-ins/{number}")
            return attempt["state"] == "done" and attempt

        return wait_for(finished)

    def _read_links(self, name):
        return dict([*csv.reader((self.out / name).read_text("utf-8-sig").splitlines())][1:])
