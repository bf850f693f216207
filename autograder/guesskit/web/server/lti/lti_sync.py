"""Synchronise the gradebook with the LMS, in a background thread.

The thread fetches the class list and the columns, puts released final scores in the outbox, and
sends them.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from guesskit._util.errors import GuesskitError
from guesskit._util.words import format_number
from guesskit.course.model import Assignment, Course
from guesskit.gradebook.scoring.decisions import stages_closed_by_hand
from guesskit.gradebook.scoring.reported import compare_scores, reported_scores
from guesskit.gradebook.storage.records import Person, rows_of
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.instructor.folder import open_folder, people_affected
from guesskit.integrations.lti.launch import TAG
from guesskit.integrations.lti.members import enrolled_rows, link_class, store_class_list
from guesskit.integrations.lti.outbox import Outbox, wait_after
from guesskit.integrations.lti.services import LmsServices, Score, ServiceError
from guesskit.integrations.lti.settings import (
    Column,
    LmsCourse,
    Service,
    Settings,
    changing_settings,
    read_settings,
)
from guesskit.web.server.links import write_links
from guesskit.web.server.released import ReleasedGrade, released_grades
from guesskit.web.server.site import CourseSite
from guesskit.web.serving import in_background

FETCH_SECONDS = 3600  # how often the class list and the columns are fetched
_LOOK_SECONDS = 1  # how often to look for changed scores
_EXTENSION_SECONDS = 60  # how often to look for extensions that have ended
_NO_SCORE = {
    "no_work": "They handed in nothing.",
    "excused": "They are excused.",
    "held": "Their score is held.",
}


@dataclass
class _Backoff:
    """This says when something may next be tried, and why its last try failed."""

    next_try: float = 0
    failures: int = 0
    problem: str = ""


class LmsSync:
    """This does the synchronising. Only the background thread may call `run_once`.

    A request may read the problems, and may call `run_soon`.
    """

    def __init__(self, site: CourseSite, clock: Callable[[], float] = time.time) -> None:
        self.site, self.clock, self.wake_up = site, clock, threading.Event()
        self.fetching, self.sending = _Backoff(), _Backoff()
        self.fault = ""  # why the last round failed, unless the LMS was the cause
        self.is_fetch_wanted = False
        self._quiet_until = 0.0  # The LMS has asked for no requests before this time.
        self._services, self._updater = LmsServices(), _OutboxUpdater(site)
        self._released: set[str] = set()
        self._unread: set[str] = set()  # the columns whose new scores have not been read back

    @property
    def is_fetching(self) -> bool:
        return self.is_fetch_wanted or not self.fetching.next_try

    def run_soon(self, fetch: bool = False) -> None:
        """Try again now, unless the LMS has asked us to wait. With `fetch`, read its lists too."""
        self.is_fetch_wanted |= fetch
        self.sending.next_try = 0
        self.wake_up.set()

    def run_once(self, book: Gradebook) -> bool:
        """Do what is due, but send at most one score. Return whether there may be more to do."""
        self._services.settings = settings = read_settings(book)
        if not settings.course:
            self.is_fetch_wanted = False
            return False
        released = _released_assignments(book, self.site.course)
        # After a release, the columns and the class list are fetched again before any score is
        # sent.
        self.is_fetch_wanted |= bool(released - self._released)
        self._released, may_call = released, self.clock() >= self._quiet_until
        if may_call and (self.is_fetch_wanted or self.clock() >= self.fetching.next_try):
            self._fetch(book, settings.course)
            return True
        if link_class(book):
            write_links(book)
        # The outbox is updated before each score is sent, so no score is sent that is no longer
        # final.
        self._updater.update(book, settings, released, self.clock())
        if not may_call or self.clock() < self.sending.next_try:
            return False
        try:
            return self._send(Outbox(book), settings)
        except ServiceError as error:
            self._note_failure(self.sending, [error])
            return False

    def _send(self, outbox: Outbox, settings: Settings) -> bool:
        """Send the next score or, after the last one, read a column back."""
        if (due := outbox.next_due(self.clock())) and (column := settings.column(due.url)):
            self._unread.add(due.url)
            outbox.send(due, column, self._services, self.clock)
        elif not self._unread:
            self.sending.problem = ""
            return False
        elif column := settings.column(self._unread.pop()):
            outbox.read_back(column, self._services)
        self.sending = _Backoff()
        return True

    def _fetch(self, book: Gradebook, course: LmsCourse) -> None:
        """Fetch the class list and the columns. If one of them fails, the others still count."""
        self.is_fetch_wanted, errors = False, list[GuesskitError]()
        self.fetching.next_try = 0  # This shows that a fetch is under way.

        def attempt(step: Callable[[Gradebook, Service], None], service: Service | None) -> None:
            try:
                if service and not any(getattr(error, "wait", 0) for error in errors):
                    step(book, service)
            except GuesskitError as error:
                errors.append(error)

        attempt(self._fetch_members, course.members)
        attempt(self._find_columns, course.columns)
        for column in read_settings(book).columns:
            attempt(self._read_column, column.service)
        if errors:
            self._note_failure(self.fetching, errors)
        else:
            self.fetching = _Backoff(self.clock() + FETCH_SECONDS)
        self._updater.forget()

    def _fetch_members(self, book: Gradebook, service: Service) -> None:
        members = self._services.members(service)
        with self._if_still_approved(book) as settings:
            assert settings.course
            store_class_list(book, settings.course.issuer, members)
            book.set_meta("lti_fetched", now())

    def _find_columns(self, book: Gradebook, service: Service) -> None:
        """Find the columns that were made by picking an assignment, even if nobody has launched."""
        listed = self._services.columns(service)
        with self._if_still_approved(book) as settings:
            for one in (one for one in listed if one.get("tag") == TAG and one.get("resourceId")):
                url, name = str(one.get("id")), str(one["resourceId"])
                # A teacher may copy a link and edit its parameter, which leaves the old name in the
                # list. So the list overrules a launch only when the list itself has changed.
                known = settings.column(url)
                if not known or known.listed_for not in ("", name):
                    own = Service(url, service.client_id, service.scopes)
                    known = settings.assign_column(own, name)
                known.listed_for = name

    def _read_column(self, book: Gradebook, service: Service) -> None:
        try:
            found = self._services.column(service)
        except ServiceError as error:
            if error.status not in (404, 410):
                raise
            found = None
        with self._if_still_approved(book) as settings:
            if column := settings.column(service.url):
                column.label, column.maximum = found or (column.label, column.maximum)
                column.is_gone = not found
        self._unread.add(service.url)

    @contextmanager
    def _if_still_approved(self, book: Gradebook) -> Iterator[Settings]:
        with changing_settings(book) as settings:
            if not (settings.course and settings.course.is_same(self._services.settings.course)):
                raise GuesskitError("The course was disconnected.")
            yield settings

    def _note_failure(self, backoff: _Backoff, errors: Sequence[GuesskitError]) -> None:
        asked = max(getattr(error, "wait", 0) for error in errors)
        self._quiet_until = max(self._quiet_until, self.clock() + asked)
        backoff.failures += 1
        backoff.next_try = self.clock() + wait_after(backoff.failures, asked)
        backoff.problem = " ".join(dict.fromkeys(map(str, errors)))


class _OutboxUpdater:
    """This records in the outbox which score each student should have in each column.

    Scoring a class is slow, so it scores only the students whom a change concerns.
    """

    def __init__(self, site: CourseSite) -> None:
        self._site = site
        self._class_inputs: object = None  # If these inputs change, everybody is scored again.
        self._decision = self._receipt = 0  # the last decision and receipts' version that were seen
        self._extended: set[str] = set()  # These people wait for the end of an extension.
        self._next_extension_check = 0.0

    def forget(self) -> None:
        """Make the next update score the whole class."""
        self._class_inputs = None

    def update(self, book: Gradebook, settings: Settings, released: set[str], at: float) -> None:
        """Update the entries of the students whose scores may have changed since the last call."""
        version, outbox = self._site.watcher.version, Outbox(book)
        course_and_runs = version.release_digest, book.generation(), book.meta("unfinished")
        class_inputs = course_and_runs, version.course.settings, released, settings
        decisions = book.decisions_after(self._decision)
        receipt = book.receipts.version()
        people, only = self._site.class_list(book).people, None
        if class_inputs == self._class_inputs:
            keys = {person.key for person in people_affected(book, people, [*decisions.values()])}
            rows = {row for one in book.receipts.after(self._receipt) for row in one.rows}
            keys |= {person.key for person in people if rows.intersection(person.all_rows)}
            if at >= self._next_extension_check:
                keys, self._next_extension_check = keys | self._extended, at + _EXTENSION_SECONDS
            # A score may be held for the work of somebody who may be the same person.
            keys |= {key for person in people if person.key in keys for key in person.may_be}
            only = [person for person in people if keys & {person.key, *person.may_be}]
        else:
            outbox.keep_only([one.service.url for one in settings.columns if not one.is_gone])
        self._class_inputs = None  # If an error stops this round, the next one does everything.
        if only != []:
            self._extended -= {person.key for person in only or people}
            for column in (one for one in settings.columns if not one.is_gone):
                self._update_column(book, settings, version.course, column, released, only)
        self._class_inputs, self._receipt = class_inputs, receipt
        self._decision = max(decisions, default=self._decision)

    def _update_column(
        self,
        book: Gradebook,
        settings: Settings,
        course: Course,
        column: Column,
        released: set[str],
        only: list[Person] | None,
    ) -> None:
        assert settings.course
        url, outbox, class_list = column.service.url, Outbox(book), self._site.class_list(book)
        assignment = course.find_assignment(column.assignment)
        why_not, grades = why_column_unusable(settings, course, column), {}
        if assignment and assignment.name in released and not why_not:
            grades = released_grades(book, course, class_list.people, assignment, only)
        else:
            why_not = why_not or "The grades are not released."
        rows = enrolled_rows(book, settings.course.issuer)
        wanted = {person.key for person in only or class_list.people}
        known, is_new_work = outbox.users(url), {}
        with book.writing():
            for user, row in rows.items():
                person = class_list.person_of.get(row)
                if person and person.key in wanted and (user in known or not why_not):
                    if not (grade := grades.get(person.key)) and not why_not:
                        self._extended.add(person.key)
                    with outbox.changing(url, user) as entry:
                        entry.row, old = row, entry.last
                        entry.want(*((None, why_not) if why_not else _score_for(grade)))
                        if (new := entry.wanted) and new != old:
                            is_new_work[person.key] = not old or old.submitted != new.submitted
            for user in known - rows.keys():
                with outbox.changing(url, user) as entry:
                    entry.want(None, "They are no longer in the LMS's course.")
                    entry.is_dismissed = True
            if assignment and is_new_work:
                _record_as_reported(
                    book, assignment, [(grades[key], new) for key, new in is_new_work.items()]
                )


def why_column_unusable(settings: Settings, course: Course, column: Column) -> str:
    """Return why a column can get no scores, or "" if it can."""
    if column.is_gone:
        return "The LMS no longer has this column."
    if not course.find_assignment(column.assignment):
        return f"The course has no assignment called {column.assignment}."
    if settings.column_for(column.assignment) is not column:
        return "Another column gets this assignment's scores."
    if column.maximum == 0:
        return "The column is out of 0 points, which would turn every score into 0."
    return ""


def _score_for(grade: ReleasedGrade | None) -> tuple[Score | None, str]:
    """Return the score to send, or else why there is none."""
    if not grade:
        return None, "Their extension is still running."
    if grade.score is None:
        return None, f"{_NO_SCORE[grade.state]} {grade.reason}".strip()
    if not grade.out_of:
        return None, "The assignment has no points."
    score, submitted = format_number(grade.score), grade.submitted and grade.submitted.isoformat()
    # Every score has a comment, because Moodle would clear the old one without it.
    comment = "\n".join(grade.comment) or f"{score} of {format_number(grade.out_of)} points"
    return Score(float(score), grade.out_of, comment, submitted or ""), ""


def _record_as_reported(
    book: Gradebook, assignment: Assignment, grades: list[tuple[ReleasedGrade, bool]]
) -> None:
    """Record the scores that go to the LMS as reported, so that `regrade` lists changes to them.

    Each grade comes with a flag that says whether it is for new work. If it is not, a final score
    that is already recorded is kept, so that the command which changed it can still list the
    change.
    """
    rows = rows_of(grade.scores.person for grade, _ in grades)
    reported = book.reported(rows)
    for grade, is_new_work in grades:
        person = grade.scores.person
        last = {one.stage: one for one in reported_scores(person, reported)}
        kept = {stage for stage, one in last.items() if one.final_points and not is_new_work}
        scores, _ = compare_scores(book, [grade.scores], person.all_rows)
        book.put_reported(one for one in scores if one.stage in set(assignment.stages) - kept)


def _released_assignments(book: Gradebook, course: Course) -> set[str]:
    closed = stages_closed_by_hand(book.decisions([]))
    return {one.name for one in course.assignments if closed.issuperset(course.graded_parts(one))}


def syncing_in_background(sync: LmsSync) -> AbstractContextManager[None]:
    """Run `sync` until the block ends. An unfinished call is repeated at the next start."""

    def run(stop: threading.Event) -> None:
        while not stop.is_set():
            sync.wake_up.clear()
            try:
                with open_folder(sync.site.folder) as book:
                    while sync.run_once(book) and not stop.is_set():
                        pass
                sync.fault = ""
            except Exception as error:  # The disk may be full, for example.
                if (fault := f"Nothing goes to the LMS for now: {error}") != sync.fault:
                    logging.error(fault)
                sync.fault = fault
            sync.wake_up.wait(_LOOK_SECONDS * (10 if sync.fault else 1))

    return in_background(run, sync.wake_up, seconds_to_stop=1)
