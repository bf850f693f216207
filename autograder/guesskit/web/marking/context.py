"""Give one request what it has to work with, and make its page.

Where names are hidden, they and the ids are masked in all of a page: in files' names and code too.
"""

import html
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import jinja2
from flask import abort, current_app, g, request
from markupsafe import Markup

from guesskit.course.lessons.cells import without_pictures
from guesskit.course.model import Course
from guesskit.gradebook.storage.records import Decision, Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.adjust import DecisionRecorder
from guesskit.instructor.folder import open_folder
from guesskit.reports import wording
from guesskit.reports.html import fragments
from guesskit.reports.html.templating import environment
from guesskit.reports.terminal import history
from guesskit.results.records import ExerciseResult, ManualChange
from guesskit.web.marking.access import Marker, Presence
from guesskit.web.marking.issues import TOPICS
from guesskit.web.marking.snapshot import (
    ClassSnapshot,
    Follower,
    StudentView,
    question_address,
    work_address,
)
from guesskit.web.marking.work_view import Lesson, lesson_of

_TAG = re.compile(r"(<[^>]*>)")
_WORD = re.compile(r"[^\W_]+")
_SHORTEST_PART, _SHORTEST_ID = 3, 4  # shorter ones are too often something else
_MASK = "▒▒▒"
_OURS = frozenset({"student", "mark", "next", "score", "page"})  # the app's own words


@dataclass
class Site:
    """What lasts while the server runs."""

    folder: Path
    course_folder: Path | None
    team: list[Marker]
    follower: Follower
    hides_names: bool = False  # until a marker says otherwise
    presence: Presence = field(default_factory=Presence)
    downloads: dict[tuple[str, str], bytes] = field(default_factory=dict)  # by marker and name
    _lessons: dict[str, tuple[Course, Lesson]] = field(default_factory=dict)
    _names: tuple[object, frozenset[str]] = None, frozenset()

    def names(self, people: list[Person]) -> frozenset[str]:
        if self._names[0] is not people:
            self._names = people, name_words(people)
        return self._names[1]

    def lesson(self, course: Course, stage: str) -> Lesson:
        if stage not in self._lessons or self._lessons[stage][0] is not course:
            self._lessons[stage] = course, lesson_of(course, stage)
        return self._lessons[stage][1]


@dataclass
class RequestContext:
    site: Site
    book: Gradebook
    room: ClassSnapshot
    marker: Marker
    hides_names: bool

    def seat(self, seat_id: str) -> StudentView:
        return self.room.seats.get(seat_id) or abort(404)

    def name(self, seat: StudentView) -> str:
        return f"Student {seat.id[:6]}" if self.hides_names else seat.person.label

    def decider(self, why: str = "") -> DecisionRecorder:
        return DecisionRecorder(
            self.room.course, self.book, self.room.people, self.marker.name, why
        )

    def refresh(self) -> None:
        self.room = self.site.follower.current(self.book)

    def said(self, decision: Decision) -> str:
        rows = decision.row, decision.to, decision.facts.get("other")
        seats = {row: self.room.by_row[row] for row in rows if row in self.room.by_row}
        return history.describe_decision(
            decision, {r: self.name(self.seat(s)) for r, s in seats.items()}
        )

    def last_change(self) -> Decision | None:
        """This marker's newest, that is not undone."""
        mine = (d for d in reversed(self.room.in_force.values()) if d.by == self.marker.name)
        return next(mine, None)

    def hidden(self, page: str, seats: Sequence[StudentView]) -> str:
        if not self.hides_names:
            return page
        people = [seat.person for seat in seats]
        rows = [row for person in people for row in person.all_rows]
        works = {hand_in.work for hand_in in self.book.hand_ins(rows).values()}
        entries = (entry for own in self.book.readings(works).values() for entry in own)
        paths = [copy.file for entry in entries for copy in (*entry.earlier, *entry.candidates)]
        submissions = (
            s.attempt.submission for seat in seats for s in seat.card.stages if s.attempt
        )
        paths += [copy.file for submission in submissions for copy in submission.copies]
        return anonymize(page, self.site.names(self.room.people), people, paths)

    def page(self, template: str, shown: Sequence[StudentView] = (), **context: Any) -> str:
        """`shown` are the students whose names may stand in its text."""
        page = _templates().get_template(template).render(visit=self, room=self.room, **context)
        return self.hidden(page, shown) if shown else page


def visit() -> RequestContext:
    if "visit" not in g:
        site: Site = current_app.config["SITE"]
        g.open = ExitStack()
        book = g.open.enter_context(open_folder(site.folder))
        choice = request.cookies.get("guesskit-names")
        hides = choice == "hidden" if choice else site.hides_names
        g.visit = RequestContext(site, book, site.follower.current(book), g.marker, hides)
    found: RequestContext = g.visit
    return found


@cache
def _templates() -> jinja2.Environment:
    jinja = environment().overlay(loader=jinja2.PackageLoader("guesskit.web.marking"))
    addresses = {"work": work_address, "question": question_address}
    jinja.globals = {**jinja.globals, "to": addresses, "card": _card, "TOPICS": TOPICS}
    jinja.filters = {**jinja.filters, "merged": dict, "without_pictures": without_pictures}
    return jinja


def _card(result: ExerciseResult, change: ManualChange | None) -> Markup:
    remarks, verdict = [], wording.points(result.score, result.max_score)
    if change:
        remarks = [*(wording.rubric_item(*item) for item in change.items), change.comment]
        verdict += ", by hand" * (change.score is not None)
    if result.by_hand and result.needs_review:
        verdict = "not marked"
    remarks = [remark for remark in remarks if remark]
    return Markup(fragments.card(result, verdict=verdict, remarks=remarks, graded=True))


def name_words(people: Iterable[Person], shortest: int = _SHORTEST_PART) -> frozenset[str]:
    words = (word for person in people for word in _WORD.findall(_plain(person.name)))
    return frozenset(word for word in words if len(word) >= shortest and not word.isdecimal())


def anonymize(page: str, everyones: frozenset[str], own: list[Person], paths: Iterable[str]) -> str:
    """`page` is our own HTML, in which every < of a user's is escaped.

    A classmate's name is known by its capital letter. The `own` students' ids are hidden too.
    """
    exact = {*paths, *chain(*(person.team_names.values() for person in own))}
    for person in own:
        ids = [person.key, *person.ids.values(), *chain(*person.aliases.values())]
        ids += [text.partition("@")[0] for text in ids]
        exact |= {person.name, *(text for text in ids if len(text) >= _SHORTEST_ID)}
    choices = [re.escape(html.escape(text)) for text in sorted(exact, key=len)[::-1] if text]
    pattern = re.compile(rf"(?i)(?<![^\W_])(?<!&)(?:{'|'.join(choices) or '(?!)'})(?![^\W_])")
    theirs = name_words(own, shortest=2)

    def word(match: re.Match[str]) -> str:
        plain = _plain(match[0])
        is_name = plain in theirs or plain in everyones
        return _MASK if is_name and not match[0][0].islower() and plain not in _OURS else match[0]

    parts = _TAG.split(page)
    parts[::2] = [_WORD.sub(word, pattern.sub(_MASK, text)) for text in parts[::2]]
    return "".join(parts)


def _plain(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
