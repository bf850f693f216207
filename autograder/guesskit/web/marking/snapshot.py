"""Keep the class in memory as the gradebook has it now, and list what is left to mark.

After a decision or a new hand-in, only the students whom it affects are scored again.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import TypeVar

from guesskit._util.digests import digest
from guesskit.course.model import Course, Exercise
from guesskit.gradebook.people.questions import Question, open_questions
from guesskit.gradebook.regrade_requests import RegradeRequest, read_requests
from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines
from guesskit.gradebook.scoring.decisions import Rubrics, collect_rubrics, in_force, original_of
from guesskit.gradebook.scoring.scores import Scorer, StageScore, StudentScores
from guesskit.gradebook.storage.receipts import Receipt
from guesskit.gradebook.storage.records import NO_STAGE, THE_CLASS, Decision, Person, rows_of
from guesskit.gradebook.storage.store import Gradebook, Records
from guesskit.instructor.folder import people_affected
from guesskit.web.jobs.messages import GRADE, READ
from guesskit.web.marking.access import Marker, assign_marker
from guesskit.web.marking.anonymize import name_words
from guesskit.web.marking.changes import Change, group_changes
from guesskit.web.marking.issues import TOPICS, Answer, Issue, answer_of, find_issues
from guesskit.web.marking.work_view import LessonText, read_lesson

NO_STAGE_IN_URL = "-"
T = TypeVar("T")


def anonymous_id(key: str) -> str:
    """Return the id that stands for a student in URLs, and on pages where names are hidden."""
    return digest(key, 12)


class StudentView:
    """Holds one student's scores, and what a marker is asked about them."""

    def __init__(
        self,
        scores: StudentScores,
        deadlines: dict[str, Deadline],
        receipts: list[Receipt],
        requests: list[RegradeRequest],
        being_graded: Collection[str],
    ) -> None:
        """Find the student's issues, except in the stages that are still `being_graded`."""
        self.scores, self.person, self.id = scores, scores.person, anonymous_id(scores.person.key)
        self.deadlines, self.receipts, self.requests = deadlines, receipts, requests
        waiting = [one for one in scores.stages if one.stage in being_graded]
        if all(one.is_graded for one in waiting):  # `guesskit regrade` has done the worker's job.
            being_graded = ()
        self.being_graded = being_graded
        own = [one for one in scores.stages if one.stage not in being_graded]
        # Another process may grade these stages unnoticed, so they are scored at each update.
        self.not_run = {one.stage for one in own if one.awaits_run}
        # A team's request is in the queue once, as the work of the member who sent it.
        self.open_requests = [r for r in requests if not r.answer and r.sender in self.person.rows]
        stages = {one.stage for one in own if one.result.review}
        self.issues = {stage: found for stage in stages if (found := find_issues(scores, stage))}
        for stage in {request.stage for request in self.open_requests}:
            asked = [*self.issues.get(stage, ()), Issue("request", [])]
            self.issues[stage] = sorted(asked, key=lambda issue: issue.position)
        self._answers: dict[str, Answer | None] = {}

    def graded(self, stage: str) -> StageScore | None:
        return self.scores.graded(stage)

    def answer(self, stage: str, exercise: str) -> Answer | None:
        if exercise not in self._answers:
            self._answers[exercise] = answer_of(self.graded(stage), exercise)
        return self._answers[exercise]

    def work_url(self, stage: str) -> str:
        return f"/work/{self.id}/{stage or NO_STAGE_IN_URL}"

    def question_url(self, exercise: str, scope: str = "") -> str:
        """Return the URL of the page that marks this student's group of similar answers.

        If `scope` is "team" or "alone", the page marks only their team or only the student.
        """
        return f"/question/{exercise}/{self.id}{f'?{scope}=1' if scope else ''}"


@dataclass(frozen=True)
class QueueItem:
    """Stands for one page of marking: a hand-in with issues, or a group of similar answers."""

    order: tuple[int | str, ...]
    owner: str  # The page is in the share of the marker with this name.
    url: str
    students: list[StudentView]

    def next_in(self, items: Sequence["QueueItem"]) -> "QueueItem | None":
        """Return the same marker's next item. After their last comes their first."""
        share = [one for one in items if one.owner == self.owner and one.order != self.order]
        return next((one for one in share if one.order > self.order), next(iter(share), None))

    def previous_in(self, items: Sequence["QueueItem"]) -> "QueueItem | None":
        share = (one for one in reversed(items) if one.owner == self.owner)
        return next((one for one in share if one.order < self.order), None)


@dataclass(frozen=True)
class HandInItem(QueueItem):
    """The page on which a marker settles one student's issues for one stage."""

    stage: str
    topic: str  # This is the topic of the hand-in's first issue, or "" if it has none.


@dataclass(frozen=True)
class AnswerGroup(QueueItem):
    """Holds the students whose answers to a question are alike and have the same marks so far."""

    answer: Answer


@dataclass(frozen=True)
class ClassSnapshot:
    """Holds every student's scores at one moment. It never changes, so threads can share it."""

    course: Course
    team: list[Marker]
    only_stages: Collection[str]  # If this is not empty, the other stages are not shown.
    generation: object  # This changes when the gradebook changes by more than a decision.
    people: list[Person]
    id_of_row: dict[int, str]
    name_words: frozenset[str]
    lesson: Callable[[str], LessonText]
    students: dict[str, StudentView] = field(default_factory=dict)  # The key is the anonymous id.
    decisions: dict[int, Decision] = field(default_factory=dict)
    receipts: dict[int, Receipt] = field(default_factory=dict)  # by number
    receipts_version: int = 0  # See `ReceiptStore`.

    def updated(self, book: Gradebook) -> "ClassSnapshot":
        """Return the class with the decisions and gradings that were stored since this snapshot."""
        new = book.decisions_after(self.last_decision)
        version, changed = book.receipts.version(), book.receipts.after(self.receipts_version)
        rows, decisions = {row for one in changed for row in one.rows}, self.decisions | new
        people = [
            student.person
            for student in self.students.values()
            if student.not_run or not rows.isdisjoint(student.person.rows)
        ]
        if any(original_of(decision, decisions).kind == "close" for decision in new.values()):
            people = self.people  # A part that is missing may now count 0.
        elif new:
            people += people_affected(book, self.people, new.values())
        if not (new or people):
            return self
        receipts = self.receipts | {receipt.number: receipt for receipt in changed}
        updated = replace(self, decisions=decisions, receipts=receipts, receipts_version=version)
        return _rescore(updated, book, book.records(rows_of(people)), people)

    @property
    def last_decision(self) -> int:
        return next(reversed(self.decisions), 0)

    @cached_property
    def in_force(self) -> dict[int, Decision]:
        return in_force(self.decisions)

    @cached_property
    def changes(self) -> dict[int, Change]:
        return group_changes(self.decisions)

    @cached_property
    def _not_undone(self) -> dict[int, Decision]:
        return in_force(self.decisions, with_undoings=True)

    def is_undone(self, change: Change) -> bool:
        return not any(key in self._not_undone for key in change.decisions)

    def original(self, decision: Decision) -> Decision:
        return original_of(decision, self.decisions)

    def students_of(self, change: Change) -> list[StudentView]:
        """Return the students whom a change names."""
        rows = (row for d in change.decisions.values() for row in (d.row, d.to) if row)
        ids = dict.fromkeys(self.id_of_row[row] for row in rows if row in self.id_of_row)
        return [self.students[one] for one in ids]

    @cached_property
    def rubrics(self) -> Rubrics:
        return collect_rubrics(d for d in self.in_force.values() if d.row == THE_CLASS)

    @cached_property
    def deadlines(self) -> Deadlines:
        """Return the course's deadlines, without any student's extension."""
        return Deadlines(self.course, [])

    @cached_property
    def stages(self) -> list[str]:
        """Return the stages that have work or a request to show, in the course's order."""
        with_work = {one.stage for s in self.students.values() for one in s.scores.stages}
        with_work |= {one.stage for s in self.students.values() for one in s.requests}
        names = [*(stage.name for stage in self.course.graded_stages), NO_STAGE]
        return [name for name in names if name in with_work and name in (self.only_stages or names)]

    @cached_property
    def untimed(self) -> Counter[str]:
        """Count, by assignment, the students whose work has no time although lateness costs."""
        course, shown = self.course, set(self.stages) - {NO_STAGE}
        work = ((s.id, one) for s in self.students.values() for one in s.scores.stages)
        stages = {(who, one.stage) for who, one in work if one.stage in shown and one.lacks_a_time}
        pairs = {(who, course.assignment_of(course.stage(stage)).name) for who, stage in stages}
        return Counter(name for _, name in pairs)

    @cached_property
    def questions(self) -> dict[str, Question]:
        """Return the open questions about who is who, by the id of the student in question."""
        return {anonymous_id(one.person.key): one for one in open_questions(self.people)}

    def guessed_teammates(self, stage: str) -> list[StudentView]:
        """Return the students who were given a teammate's work on an unconfirmed guess."""
        issues = ((s, issue) for s in self.students.values() for issue in s.issues.get(stage, ()))
        return [s for s, issue in issues if any(d.code == "team_guess" for d in issue.doubts)]

    def title(self, stage: str) -> str:
        return self.course.stage(stage).title if stage else "Files of no known stage"

    def exercises(self, stage: str) -> list[Exercise]:
        return [e for e in self.course.stage(stage).exercises if not e.dropped] if stage else []

    def student(self, key: str) -> StudentView:
        return self.students[anonymous_id(key)]

    def with_teammates(self, student: StudentView, stage: str) -> list[StudentView]:
        """Return a student, followed by those who handed in the same work or were given it."""
        if not (work := student.scores.team_work(stage)):
            return [student]
        others = (other for other in self.students.values() if other is not student)
        return [student, *(other for other in others if other.scores.team_work(stage) == work)]

    def hand_in(self, student: StudentView, stage: str) -> HandInItem:
        """Return a hand-in's place in the queue. A team's members go to the same marker."""
        topic = student.issues[stage][0].topic if stage in student.issues else ""
        position = self.stages.index(stage) if stage in self.stages else len(self.stages)
        order = position, [*TOPICS].index(topic) if topic else -1, student.id
        attempts = (s.attempt for s in student.scores.stages if s.stage == stage and s.attempt)
        work = next((attempt.origin for attempt in attempts), student.id)
        owner = assign_marker(self.team, work)
        return HandInItem(order, owner, student.work_url(stage), [student], stage, topic)

    @cached_property
    def queue(self) -> list[HandInItem]:
        """Return the hand-ins that have issues, by stage and then by topic."""
        waiting = ((s, stage) for s in self.students.values() for stage in s.issues)
        items = (self.hand_in(student, stage) for student, stage in waiting if stage in self.stages)
        return sorted(items, key=lambda item: item.order)

    def groups(self, stage: str, exercise: str) -> list[AnswerGroup]:
        """Return the groups of answers to a question, the commonest first."""
        by_kind: dict[str, dict[str, tuple[Answer, list[StudentView]]]] = defaultdict(dict)
        for student in self.students.values():
            if answer := student.answer(stage, exercise):
                by_kind[answer.kind].setdefault(answer.marks, (answer, []))[1].append(student)
        groups = []
        for kind, by_marks in by_kind.items():
            size = sum(len(students) for _, students in by_marks.values())
            owner = assign_marker(self.team, kind)
            for answer, students in by_marks.values():
                order, url = (-size, kind, students[0].id), students[0].question_url(exercise)
                groups.append(AnswerGroup(order, owner, url, students, answer))
        return sorted(groups, key=lambda group: group.order)


def read_snapshot(
    book: Gradebook, course: Course, team: list[Marker], only: Collection[str]
) -> ClassSnapshot:
    """Read and score the whole class."""
    # These come first, so that a change meanwhile is not missed.
    generation, version = book.generation(), book.receipts.version()
    receipts = {receipt.number: receipt for receipt in book.receipts.after()}
    people, records = book.people(), book.records()
    ids = {row: anonymous_id(person.key) for person in people for row in person.rows}
    words, lesson = name_words(people), cache(partial(read_lesson, course))
    empty = ClassSnapshot(course, team, only, generation, people, ids, words, lesson)
    empty = replace(empty, decisions=records.decisions, receipts=receipts, receipts_version=version)
    return _rescore(empty, book, records, people)


def _rescore(
    snapshot: ClassSnapshot, book: Gradebook, records: Records, people: list[Person]
) -> ClassSnapshot:
    """Score some people again. The `records` must have been read after the snapshot's receipts."""
    course = snapshot.course
    scorer = Scorer(course, records, snapshot.people, book.blobs)
    receipts, decisions = defaultdict[int, set[int]](set), defaultdict[int, set[int]](set)
    for number, receipt in snapshot.receipts.items():
        for row in receipt.rows:
            receipts[row].add(number)
    for key, decision in records.decisions.items():
        decisions[decision.row].add(key)
    # The records may include work that arrived after the receipts were read. It is not graded yet.
    waiting = [one for one in snapshot.receipts.values() if {READ, GRADE}.intersection(one.waiting)]
    newer = book.receipts.after(snapshot.receipts_version)
    parts = {assignment.name: assignment.stages for assignment in course.assignments}
    being_graded = defaultdict[int, set[str]](set)
    for receipt in (*waiting, *(one for one in newer if one.number not in snapshot.receipts)):
        for row in receipt.rows:
            being_graded[row].update(parts.get(receipt.assignment, ()))

    def view(person: Person) -> StudentView:
        def own(by_row: Mapping[int, set[T]]) -> set[T]:
            return set[T]().union(*(by_row.get(row, ()) for row in person.rows))

        return StudentView(
            scorer.score(person),
            scorer.deadlines_of(person),
            [snapshot.receipts[number] for number in sorted(own(receipts))],
            read_requests({key: records.decisions[key] for key in own(decisions)}),
            own(being_graded),
        )

    fresh = {student.id: student for student in map(view, people)}
    return replace(snapshot, students=snapshot.students | fresh)
