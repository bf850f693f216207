"""Hold the state that the server's requests share, and identify the student in each request."""

import logging
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from flask import current_app, g
from werkzeug.local import LocalProxy

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Assignment, Course
from guesskit.gradebook.people.names import letters_of
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.records import Person, rows_of
from guesskit.gradebook.storage.store import Gradebook
from guesskit.web.jobs.course_versions import CourseWatcher
from guesskit.web.marking.context import MarkingSite, open_book
from guesskit.web.server.links import row_of_token, write_links
from guesskit.web.server.rates import RateLimit

Team = list[tuple[Person, int]]  # each member, with their row on the roster that has their group

# A roster has these for students who are in no group. The second line has Moodle's names for them.
_NO_GROUP = (
    *("N/A", "None", "No group", "No team", "Unassigned", "Individual", "Solo", "TBA", "TBD"),
    *("Default group", "Standardgruppe", "Groupe par défaut", "Grupo por defecto", "Grupo padrão"),
)


def _names_a_group(text: str) -> bool:
    is_blank = not text.strip("-\u2013\u2014?. ")
    return not is_blank and letters_of(text) not in map(letters_of, _NO_GROUP)


class ClassList:
    """This holds who is who. It is read again only when that changes."""

    def __init__(self, book: Gradebook) -> None:
        self.version = book.meta("links")
        self.people = book.people()
        self.person_of = {row: person for person in self.people for row in person.rows}
        self._teams: dict[str, dict[str, Team]] = {}

    def team(self, book: Gradebook, person: Person, course: Course, one: Assignment) -> Team:
        """Return a student's group, with the student first. It is empty if they have none."""
        if one.teams and one.name not in self._teams:
            self._teams[one.name] = self._read_teams(book, course.graded_parts(one))
        team = self._teams[one.name].get(person.key) if one.teams else None
        return sorted(team or [], key=lambda pair: pair[0] is not person)

    def _read_teams(self, book: Gradebook, stages: list[str]) -> dict[str, Team]:
        """Group the class by each person's newest roster that has groups for these stages."""
        listings, listed = book.listings(), book.listed()
        with_groups = {row.listing for row in listed.values() if row.student.group}
        rosters = {n for n in with_groups if listings[n].is_roster}
        rosters = {n for n in rosters if listings[n].assignment in (None, *stages)}
        teams: dict[object, Team] = defaultdict(list)
        for person in self.people:
            row = next((row for row in person.rows if listed[row].listing in rosters), None)
            if row and _names_a_group((own := listed[row].student).group):
                teams[listed[row].listing, own.group.casefold(), own.group_id].append((person, row))
        return {person.key: team for team in teams.values() for person, _ in team}


@dataclass
class CourseSite:
    """This is the state of one running course server."""

    marking: MarkingSite
    watcher: CourseWatcher
    hand_in_rate: RateLimit = field(default_factory=lambda: RateLimit(12, 60))
    which_assignment_rate: RateLimit = field(default_factory=lambda: RateLimit(30, 60))
    # Each student may store 500 MB in a day, so that nobody can fill the disk.
    hand_in_volume: RateLimit = field(default_factory=lambda: RateLimit(5000, 86400))
    wake_up: threading.Event = field(default_factory=threading.Event)  # It is set by a hand-in.
    grading_problem: str = ""  # This tells the instructor why work is not being graded.
    _class_list: ClassList | None = None
    _linked: ClassList | None = None  # links.csv was last written for this class.

    @property
    def folder(self) -> Path:
        return self.marking.folder

    @property
    def course(self) -> Course:
        return self.watcher.version.course

    @property
    def releases(self) -> Path:
        """Return the folder in which the built lessons and packs are kept."""
        return self.folder / ".releases"

    def class_list(self, book: Gradebook) -> ClassList:
        known = self._class_list
        if not known or known.version != book.meta("links"):
            known = self._class_list = ClassList(book)
        return known

    def update_links_file(self, book: Gradebook) -> None:
        """Write links.csv again if the class has changed, so that a new student has a link."""
        if (class_list := self.class_list(book)) is not self._linked:
            try:
                write_links(book)
            except GuesskitError as error:  # A spreadsheet may have the file open. Grading goes on.
                logging.error(error)
            self._linked = class_list


@dataclass(frozen=True)
class Visitor:
    """This is the student who is asking. Their pages show only their own rows' work."""

    site: CourseSite
    book: Gradebook
    course: Course
    class_list: ClassList
    person: Person
    link_row: int | None = None  # the row that their link belongs to

    @property
    def row(self) -> int:
        """Return the row under which to store their work.

        Their link's row is used, so the work stays theirs if they were joined to somebody by
        mistake.
        """
        return self.link_row or self.person.rows[0]

    def team(self, assignment: Assignment) -> Team:
        """Return the people whom the student hands in for. The student comes first."""
        team = self.class_list.team(self.book, self.person, self.course, assignment)
        return team if team[1:] else [(self.person, self.row)]

    def new_scorer(self, *people: Person) -> Scorer:
        """Return a scorer that has only the records of these people, or by default this student."""
        records = self.book.records(rows_of(people or [self.person]))
        return Scorer(self.course, records, self.class_list.people, self.book.blobs)


def sign_in(token: str) -> bool:
    """Make the token's owner this request's `visitor`. Return False if the token is not valid."""
    book = open_book()
    class_list, row = site.class_list(book), row_of_token(book, token)
    if person := class_list.person_of.get(row or 0):
        g.visitor = Visitor(
            current_app.config["COURSE_SITE"], book, site.course, class_list, person, row
        )
    return bool(person)


def student_cookie() -> str:
    """Return the name of the cookie that has a student's token. Ports share a host's cookies."""
    return f"guesskit-student-{current_app.config['PORT']}"


# Like Flask's `request`, these names refer to the app and the request that are being served.
site = cast(CourseSite, LocalProxy(lambda: current_app.config["COURSE_SITE"]))
visitor = cast(Visitor, LocalProxy(lambda: g.visitor))
