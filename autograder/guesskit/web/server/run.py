"""`guesskit serve`: start the course server and its workers, and run until Ctrl+C."""

import logging
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from guesskit._util.atomic import write_privately
from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.checking.workers import count_cores
from guesskit.course.model import Course
from guesskit.gradebook.people.roster import read_roster
from guesskit.instructor.folder import choose_course, open_folder
from guesskit.integrations.systems import LMSS
from guesskit.reports.exports.score_files import csv_bytes
from guesskit.sandbox.guards import insist_on_containment
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.jobs.credentials import CREDENTIALS_FILE
from guesskit.web.server.app import MOST_REQUEST_BYTES, create_app, open_site
from guesskit.web.server.grading import choose_queue, grading_in_background
from guesskit.web.server.hand_ins.standing import is_open
from guesskit.web.server.links import LINKS_FILE, write_links
from guesskit.web.server.lti.lti_sync import syncing_in_background
from guesskit.web.server.site import CourseSite
from guesskit.web.serving import listen, marker_links, serve_until_stopped

MARKERS_FILE = "markers.csv"


@dataclass(frozen=True)
class ServeOptions:
    """These are the options of `guesskit serve`."""

    course: Path | None = None
    roster: Path | None = None
    encoding: str | None = None
    markers: Sequence[str] = ()
    host: str = "127.0.0.1"
    port: int | None = None
    public_url: str | None = None
    browse: bool = True
    hide_names: bool = False
    new_links: bool = False
    workers: int | None = None
    queue: str | None = field(default=None, repr=False)
    prints_links: bool = False  # Print the markers' links even if the output is no terminal.


def serve(
    folder: Path, options: ServeOptions, prepare: Callable[[CourseSite], list[str]] = lambda _: []
) -> None:
    """Run the server. `prepare` is called before it takes requests, and returns lines to print."""
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    queue = choose_queue(options.queue)
    watcher = CourseWatcher(choose_course(folder, options.course).folder)
    insist_on_containment((str(watcher.folder), str(folder.resolve())))
    path = options.roster
    roster = read_roster(path, LMSS, encoding=options.encoding) if path else None
    with _lock_folder(folder):
        site = open_site(
            folder, watcher, roster, options.markers, options.hide_names, options.new_links
        )
        with open_folder(folder) as book:
            given = options.public_url
            public_url = book.meta("public_url", "") if given is None else given
            address = listen(folder, options.host, options.port, public_url, is_for_students=True)
            book.set_meta("public_url", public_url)
            book.set_meta("server_url", address.url)
            links = write_links(book)
        markers = marker_links(site.marking, address).items()
        write_privately(folder / MARKERS_FILE, csv_bytes([("marker", "link"), *markers]))
        # A server's output often goes to a log, so only a terminal gets the markers' links.
        prints_links = options.prints_links or sys.stdout.isatty()
        lines = [
            *(roster.notes if roster else ()),
            f"Serving {site.course.settings.title} at {address.url}",
            _say_what_is_open(site.course),
            *(f"{marker}: {link}" for marker, link in markers if prints_links),
            *prepare(site),
            f"Your link is in {folder / MARKERS_FILE}. Keep it private: it opens every grade.",
            f"The links of {count_of(len(links), 'student')} are in {folder / LINKS_FILE}.",
        ]
        if queue.url:
            lines.append(f"Other machines' workers need a copy of {folder / CREDENTIALS_FILE}.")
        app = create_app(site, address.port, [address.host], public_url)
        workers = count_cores() if options.workers is None else options.workers
        lms = app.config["LMS_SYNC"]
        with grading_in_background(site, workers, queue), syncing_in_background(lms):
            limits = {"max_request_body_size": MOST_REQUEST_BYTES, "connection_limit": 900}
            serve_until_stopped(
                app, site.marking, address, options.browse, lines, threads=16, **limits
            )


def _say_what_is_open(course: Course) -> str:
    if not (names := [one.name for one in course.assignments if is_open(course, one)]):
        return "No assignment is open to students yet."
    listed = join_names(names, code=True)
    return f"Students can see {listed}. To hide one until its week, set its `opens` in course.yaml."


def _lock_folder(folder: Path) -> AbstractContextManager[object]:
    """Make the folder and take its lock, so that no second server grades the same hand-ins."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # The reports in it have grades.
        return FileLock(folder / ".server.lock").acquire(timeout=0)
    except Timeout:
        raise GuesskitError(f"Another server is running for {folder}. Stop it first.") from None
    except OSError as error:
        raise GuesskitError(f"Cannot write to {folder} ({error.strerror}).") from None
