"""Keep the class as the gradebook has it now, with what is left to mark and where its page is.

Only those whom a new decision concerns are read again. What is left comes in order: hand-ins in the
queue, and groups of answers to a question.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from guesskit._util.digests import digest
from guesskit.course.model import BY_HAND, Course, Exercise
from guesskit.gradebook.scoring.decisions import Rubrics, in_force, rubrics
from guesskit.gradebook.scoring.scores import Scorer, StageScore, StudentScores
from guesskit.gradebook.storage.records import NO_STAGE, THE_CLASS, Decision, Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import load_graded_course, people_affected
from guesskit.web.marking.access import Marker, owner
from guesskit.web.marking.issues import TOPICS, Answer, Step, answer_of, graded_of, steps_of

Order = tuple[int | str, ...]
_UNKNOWN = "-"  # stands for no stage in an address


def seat_id(key: str) -> str:
    """What stands for a student in an address, and where names are hidden."""
    return digest(key)[:12]


class StudentView:
    """One student. What is worked out from their card is kept for as long as the card is."""

    def __init__(self, card: StudentScores) -> None:
        self.card, self.person, self.id = card, card.person, seat_id(card.person.key)
        stages = dict.fromkeys(scored.stage for scored in card.stages if scored.result.review)
        self.steps: dict[str, list[Step]] = {s: own for s in stages if (own := steps_of(card, s))}
        self.is_unrun = any(d.code == "not_run" for s in card.stages for d in s.result.doubts)
        self._answers: dict[str, Answer | None] = {}

    def graded(self, stage: str) -> StageScore | None:
        return graded_of(self.card, stage)

    def answer(self, stage: str, exercise: str) -> Answer | None:
        if exercise not in self._answers:
            self._answers[exercise] = answer_of(self.graded(stage), exercise)
        return self._answers[exercise]


@dataclass(frozen=True)
class Task:
    order: Order
    seat: StudentView
    stage: str
    topic: str
    owner: str


@dataclass(frozen=True)
class Group:
    """Holds the students whose answers to a question are alike and have the same marks so far."""

    order: Order
    seats: list[StudentView]
    answer: Answer
    owner: str


T = TypeVar("T", Task, Group)


def next_in_share(place: T, among: Sequence[T]) -> T | None:
    """Return the next item that belongs to the same marker as `place`, wrapping at the end."""
    share = [one for one in among if one.owner == place.owner and one.order != place.order]
    return next((one for one in share if one.order > place.order), next(iter(share), None))


def previous_in_share(place: T, among: Sequence[T]) -> T | None:
    share = (one for one in reversed(among) if one.owner == place.owner)
    return next((one for one in share if one.order < place.order), None)


@dataclass(frozen=True)
class ClassSnapshot:
    course: Course
    people: list[Person]
    seats: dict[str, StudentView]  # by id
    by_row: dict[int, str]  # a seat's id, for each row that names one person
    decisions: dict[int, Decision]
    stages: list[str]  # that have work, in the course's order
    generation: object

    @property
    def last(self) -> int:
        """The key of the newest decision."""
        return next(reversed(self.decisions), 0)

    @cached_property
    def in_force(self) -> dict[int, Decision]:
        return in_force(self.decisions)

    @cached_property
    def rubrics(self) -> Rubrics:
        return rubrics(d for d in self.in_force.values() if d.row == THE_CLASS)

    def title(self, stage: str) -> str:
        titles = (s.title for s in self.course.graded_stages if s.name == stage)
        return next(titles, stage or "Files of no known stage")

    def seat(self, key: str) -> StudentView:
        return self.seats[seat_id(key)]

    def since(self, key: int) -> Iterator[Decision]:
        """Newest first."""
        for number, decision in reversed(self.decisions.items()):
            if number <= key:
                return
            yield decision

    def with_teammates(self, seat: StudentView, stage: str) -> list[StudentView]:
        """Those who are known to have handed in this work together."""
        if not (seat.person.teams or seat.person.team_names) or not (mine := _shared(seat, stage)):
            return [seat]
        others = (other for other in self.seats.values() if other is not seat)
        return [seat, *(other for other in others if _shared(other, stage) == mine)]

    def task_of(self, team: Sequence[Marker], seat: StudentView, stage: str) -> Task:
        topic = seat.steps[stage][0].topic if stage in seat.steps else ""
        place = self.stages.index(stage) if stage in self.stages else len(self.stages)
        order = place, [*TOPICS].index(topic) if topic else -1, seat.id
        attempts = (s.attempt for s in seat.card.stages if s.stage == stage and s.attempt)
        hand_in = next((str(a.submission.number) for a in attempts), seat.id)  # a team's is one
        return Task(order, seat, stage, topic, owner(team, hand_in))

    def tasks(self, team: Sequence[Marker]) -> list[Task]:
        seats = self.seats.values()
        waiting = ((seat, stage) for stage in self.stages for seat in seats if stage in seat.steps)
        found = (self.task_of(team, seat, stage) for seat, stage in waiting)
        return sorted(found, key=lambda task: task.order)

    def groups(self, team: Sequence[Marker], stage: str, exercise: str) -> list[Group]:
        """Return the groups of answers to a question, the commonest first."""
        kinds: dict[str, dict[str, list[tuple[StudentView, Answer]]]] = defaultdict(dict)
        for seat in self.seats.values():
            if answer := seat.answer(stage, exercise):
                kinds[answer.kind].setdefault(answer.marks, []).append((seat, answer))
        found = []
        for kind, parts in kinds.items():
            size, whose = sum(map(len, parts.values())), owner(team, kind)
            for members in parts.values():
                first, answer = members[0]
                seats = [seat for seat, _ in members]
                found.append(Group((-size, kind, first.id), seats, answer, whose))
        return sorted(found, key=lambda group: group.order)

    def by_hand(self, stage: str) -> list[Exercise]:
        return [e for e in self.exercises(stage) if e.kind in BY_HAND]

    def exercises(self, stage: str) -> list[Exercise]:
        stages = (s for s in self.course.graded_stages if s.name == stage)
        return [exercise for s in stages for exercise in s.exercises if not exercise.dropped]


def _shared(seat: StudentView, stage: str) -> tuple[int, str] | None:
    scored = next((one for one in seat.card.stages if one.stage == stage), None)
    if not (scored and scored.attempt) or scored.attempt.submission.row in seat.person.guessed:
        return None
    return scored.attempt.submission.number, scored.basis or scored.content


class Follower:
    """Keeps up with every writer: this app, `adjust`, and a run of the grader."""

    def __init__(self, course_folder: Path | None, only: Collection[str] = ()) -> None:
        """With `only`, the class has just those stages to mark."""
        self._only = only
        self._course_folder, self._lock = course_folder, threading.Lock()
        self._room: ClassSnapshot | None = None

    def current(self, book: Gradebook) -> ClassSnapshot:
        with self._lock:
            room, generation = self._room, book.generation()
            if room is None or room.generation != generation:
                room = _read(book, load_graded_course(book, self._course_folder), generation)
            else:
                room = _updated(book, room)
            if self._only and not set(room.stages) <= set(self._only):
                room = replace(room, stages=[stage for stage in room.stages if stage in self._only])
            self._room = room
            return room


def _read(book: Gradebook, course: Course, generation: object) -> ClassSnapshot:
    people, records = book.people(), book.records()
    seats = _seats(Scorer(course, records, people, book.blobs), people)
    by_row = {row: seat.id for seat in seats.values() for row in seat.person.rows}
    stages = _stages(course, seats.values(), [])
    return ClassSnapshot(course, people, seats, by_row, records.decisions, stages, generation)


def _updated(book: Gradebook, room: ClassSnapshot) -> ClassSnapshot:
    new = book.decisions_after(room.last)
    people = [seat.person for seat in room.seats.values() if seat.is_unrun]
    people += people_affected(book, room.people, new.values()) if new else []
    if not (new or people):
        return room
    records = book.records({row for person in people for row in person.all_rows})
    seats = _seats(Scorer(room.course, records, room.people, book.blobs), people)
    stages = _stages(room.course, seats.values(), room.stages)
    return replace(room, seats=room.seats | seats, decisions=room.decisions | new, stages=stages)


def _seats(scorer: Scorer, people: list[Person]) -> dict[str, StudentView]:
    return {seat.id: seat for seat in (StudentView(scorer.score(person)) for person in people)}


def _stages(course: Course, seats: Iterable[StudentView], known: list[str]) -> list[str]:
    found = {*known, *(scored.stage for seat in seats for scored in seat.card.stages)}
    return [s for s in (*(s.name for s in course.graded_stages), NO_STAGE) if s in found]


def stage_from(part: str) -> str:
    return NO_STAGE if part == _UNKNOWN else part


def work_address(seat: StudentView, stage: str) -> str:
    """Return the URL path of a student's work on a stage, without their name or student id."""
    return f"/work/{seat.id}/{stage or _UNKNOWN}"


def question_address(exercise: str, seat: StudentView | None = None, alone: bool = False) -> str:
    return f"/question/{exercise}" + (f"/{seat.id}" if seat else "") + "?alone=1" * alone
