"""Give each request what it works with: the gradebook, the class, and the marker who is asking."""

import subprocess
import sys
import threading
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, cast

import jinja2
from flask import abort, current_app, g, request
from markupsafe import Markup
from werkzeug.local import LocalProxy

from guesskit._util.words import count_of, join_names
from guesskit.course.model import Course
from guesskit.gradebook.storage.migrations.to_version_4 import migrate_digests
from guesskit.gradebook.storage.records import Decision, rows_of
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.integrations.lti.outbox import Outbox
from guesskit.reports.html.templating import environment
from guesskit.reports.markup import inline
from guesskit.reports.terminal.history import SIMILARITY_VERDICTS, describe_decision
from guesskit.results.hidden_cases import has_hidden_case
from guesskit.results.records import Repair
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.marking.access import Marker, Presence
from guesskit.web.marking.anonymize import anonymize, is_named_in
from guesskit.web.marking.changes import Change, UndoStep, next_steps
from guesskit.web.marking.issues import TOPICS
from guesskit.web.marking.page_wording import without_flags
from guesskit.web.marking.prose import render_markdown
from guesskit.web.marking.snapshot import ClassSnapshot, StudentView, read_snapshot
from guesskit.web.marking.work_view import colour_code

_MOST_DESCRIBED = 50  # A change is described from this many of its decisions.
_REGRADES = ThreadPoolExecutor(max_workers=1)


@dataclass
class MarkingSite:
    """Holds what lasts for as long as the server runs."""

    folder: Path
    course_folder: Path | None
    team: list[Marker]
    stages: Collection[str]  # If this is not empty, only these stages are marked.
    hides_names: bool  # This is the default, which each marker can change.
    watcher: CourseWatcher | None = None  # On a course server, this has the course as it is now.
    presence: Presence = field(default_factory=Presence)
    # A file that is ready to download is kept under its marker's name and its own.
    downloads: dict[tuple[str, str], bytes] = field(default_factory=dict)
    # These are the last audit and regrade that a page started. Each gives its error message, if
    # any.
    audit: Future[str] | None = None
    regrade: Future[str] | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _snapshot: ClassSnapshot | None = None

    def run_command(self, *words: str) -> str:
        """Run a guesskit command on the folder, in another process. Return its error, if any."""
        course = ["--course", str(self.course_folder)] if self.course_folder else []
        command = [sys.executable, "-P", "-m", "guesskit", words[0], *course, *words[1:]]
        done = subprocess.run(
            [*command, str(self.folder.absolute())],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        return done.stderr.strip() or "It was stopped." if done.returncode else ""

    def start_regrade(self) -> None:
        """Begin `guesskit regrade`, unless it is running. It may take minutes."""
        if not self.regrade or self.regrade.done():
            self.regrade = _REGRADES.submit(self.run_command, "regrade")

    def forget_class(self) -> None:
        """Drop the snapshot, so that the next request reads the course and the class again."""
        with self._lock:
            self._snapshot = None

    def snapshot(self, book: Gradebook) -> ClassSnapshot:
        """Return the class as it is now, after any change by this app, `adjust` or `grade`."""
        with self._lock:
            if self._snapshot and self._snapshot.generation == book.generation():
                self._snapshot = self._snapshot.updated(book)
            else:
                self._snapshot = read_snapshot(book, self._course(book), self.team, self.stages)
            return self._snapshot

    def _course(self, book: Gradebook) -> Course:
        """Return the course. On a course server, that is the last version that could be loaded."""
        if not self.watcher:
            return load_graded_course(book, self.course_folder)
        migrate_digests(book, course := self.watcher.version.course)
        return course


@dataclass
class RequestContext:
    """Holds what one request works with, and renders its page with names hidden if need be."""

    site: MarkingSite
    book: Gradebook
    snapshot: ClassSnapshot
    marker: Marker
    hides_names: bool

    def student(self, student_id: str) -> StudentView:
        return self.snapshot.students.get(student_id) or abort(404)

    def name(self, student: StudentView) -> str:
        return f"Student {student.id[:6]}" if self.hides_names else student.person.label

    def names_by_row(self, rows: Collection[Any]) -> dict[int, str]:
        ids = self.snapshot.id_of_row
        return {row: self.name(self.student(ids[row])) for row in rows if row in ids}

    def named_in(self, repairs: Iterable[Repair | None]) -> list[StudentView]:
        """Return the students to mask in these repairs, whose new lines may be anybody's code."""
        text = "\n".join(f"{one.summary}\n{one.diff}" for one in repairs if one).lower()
        students = self.snapshot.students.values() if text and self.hides_names else ()
        return [student for student in students if is_named_in(text, student.person)]

    def describe(self, change: Change) -> str:
        """Say in a few words what a change did, and to whom."""
        decisions = [*change.decisions.values()]
        # If work was moved, the marks that were copied or undone along with it are not mentioned.
        decisions = [d for d in decisions if d.kind == "move"] or decisions
        if decisions[0].kind == "similarity":
            decisions = decisions[:1]
        what = [*dict.fromkeys(map(self._describe_decision, decisions[:_MOST_DESCRIBED]))]
        is_named = self.snapshot.original(decisions[0]).kind == "identity"
        students = [] if is_named else self.snapshot.students_of(change)
        who = count_of(len(students), "student") if students[3:] else ""
        who = who or join_names(map(self.name, students))
        return "; ".join(what[:3]) + ("; and more" if what[3:] else "") + (who and f", for {who}")

    def _describe_decision(self, decision: Decision) -> str:
        undoings = 0
        while decision.kind == "undo":
            decision, undoings = self.snapshot.decisions[decision.details["of"]], undoings + 1
        rows = decision.row, decision.to, decision.details.get("other")
        what = describe_decision(decision, self.names_by_row(rows))
        return f"{'removed' if undoings % 2 else 'restored'} [{what}]" if undoings else what

    def summary(self, change: Change) -> Markup:
        """Describe a change as HTML. If names are hidden, those of its students are masked."""
        [said] = self.messages([self.describe(change)], self.snapshot.students_of(change))
        return Markup(said)

    def local_time(self, iso: str) -> str:
        """Return a stored time as the pages show it, in the course's time zone."""
        return self.snapshot.deadlines.in_words(datetime.fromisoformat(iso))

    def has_page(self, path: str) -> bool:
        """Return whether the app has a route. The course server adds some to the marking app's."""
        return any(rule.rule == path for rule in current_app.url_map.iter_rules())

    def count_lms_problems(self) -> int:
        """Return how many scores have not reached the LMS, or are different there."""
        return Outbox(self.book).count_problems()

    def refresh(self) -> None:
        self.snapshot = self.site.snapshot(self.book)

    @property
    def steps(self) -> dict[str, UndoStep]:
        return next_steps(self.snapshot.changes, self.marker.name)

    def page(self, template: str, shown: Sequence[StudentView] = (), **values: Any) -> str:
        """Render a page. `shown` lists the students whose names may be in its text."""
        page = _templates().get_template(template)
        html = page.render(context=self, snapshot=self.snapshot, **values)
        return self._mask(html, shown) if shown else html

    def messages(self, lines: Sequence[str], shown: Sequence[StudentView] = ()) -> list[str]:
        """Render the sentences that review.js shows after a form is sent."""
        return [self._mask(inline(line), shown[:5]) for line in lines]

    def _mask(self, html: str, shown: Sequence[StudentView]) -> str:
        if not self.hides_names:
            return html
        people = [student.person for student in shown]
        manifests = {hand_in.manifest for hand_in in self.book.hand_ins(rows_of(people)).values()}
        entries = (entry for own in self.book.entries(manifests).values() for entry in own)
        copies = [copy for entry in entries for copy in (*entry.earlier, *entry.latest)]
        attempts = (s.attempt for student in shown for s in student.scores.stages if s.attempt)
        copies += [copy for attempt in attempts for copy in attempt.submission.copies]
        return anonymize(html, self.snapshot.name_words, people, [copy.file for copy in copies])


def open_book() -> Gradebook:
    """Open the gradebook when a request first needs it. `create_app` closes it afterwards."""
    if "book" not in g:
        g.resources = ExitStack()
        g.book = g.resources.enter_context(open_folder(current_app.config["SITE"].folder))
    return cast(Gradebook, g.book)


def _current_context() -> Any:
    if "context" not in g:
        site, book = current_app.config["SITE"], open_book()
        choice = request.cookies.get("guesskit-names")
        hides_names = choice == "hidden" if choice else site.hides_names
        g.context = RequestContext(site, book, site.snapshot(book), g.marker, hides_names)
    return g.context


# Like Flask's `request`, this name always refers to the request that is being served.
context = cast(RequestContext, LocalProxy(_current_context))


@cache
def _templates() -> jinja2.Environment:
    jinja = environment().overlay(loader=jinja2.PackageLoader("guesskit.web.marking"))
    jinja.globals = jinja.globals | {"TOPICS": TOPICS, "VERDICTS": SIMILARITY_VERDICTS}
    jinja.filters = jinja.filters | {
        "coloured": colour_code,
        "markdown": render_markdown,
        "merged": dict,
        "without_flags": without_flags,
    }
    jinja.tests = jinja.tests | {"with_hidden_case": has_hidden_case}
    return jinja
