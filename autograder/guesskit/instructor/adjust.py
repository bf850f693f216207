"""Store a marker's change as one entry of the history, and update the scores that it affects."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.course.model import Course
from guesskit.gradebook import adjustments
from guesskit.gradebook.adjustments import Adjuster, Adjustment, SavedChange
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.outdated import refuse_outdated
from guesskit.gradebook.people import questions
from guesskit.gradebook.people.linking import link_people
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.scoring.decisions import Rubrics, collect_rubrics, find_superseded, in_force
from guesskit.gradebook.scoring.reported import record_scores
from guesskit.gradebook.scoring.scores import ProgramKey, Scorer
from guesskit.gradebook.storage.records import (
    NO_STAGE,
    THE_CLASS,
    AppAction,
    Decision,
    Person,
    rows_of,
)
from guesskit.gradebook.storage.store import Gradebook, now
from guesskit.gradebook.unseen import refuse_unseen
from guesskit.instructor.folder import load_graded_course, marker_name, open_folder, people_affected
from guesskit.reports.terminal.console import say
from guesskit.reports.terminal.history import change_lines
from guesskit.reports.totals import assignment_grades
from guesskit.sandbox.guards import require_containment

# A team usually gets these together.
_TEAM_MARKS = ("score", "comment", "late_days", "accept", "extra_attempts")


@dataclass
class DecisionRecorder:
    """Stores the changes that the marker `by` makes, for the reason `why`."""

    course: Course
    book: Gradebook
    people: Sequence[Person]
    by: str
    why: str = ""
    seen: int | None = None  # This is the key of the newest decision on the marker's page, if any.
    action: AppAction = ""

    def adjust(
        self, student: str, change: Adjustment, stages: Sequence[str] = (), team: bool = False
    ) -> SavedChange:
        """Apply a change to the named student or team, in each of the `stages` if any are given.

        With `team`, it also goes to everyone who shares the work that it is about.
        """
        adjustments.validate_adjustment(change)
        changes = [replace(change, stage=name) for name in stages] or [change]
        named = self.course.stages_named(one.stage for one in changes if one.stage)
        if change.exercise:
            named.append(self.course.exercise(change.exercise)[0])
        parts = {part for stage in named for part in self.course.handed_in_with(stage.name)}
        receivers = [p for name in change.give_to for p in find_people(name, self.people, parts)]
        about = find_people(student, self.people, parts)

        def make(adjuster: Adjuster) -> list[Decision]:
            return [d for one in changes for d in adjuster.decisions(one, receivers)]

        scorer = self._scorer([*about, *receivers])
        made = {person.key: make(Adjuster(scorer, person)) for person in about}
        if not team:
            notes = self.teammates_left_out(made)
            saved = self.decide(about, make, receivers)
            return replace(saved, totals=[*saved.totals, *notes])
        shared = self._teammates(made)

        def make_for_team(adjuster: Adjuster) -> list[Decision]:
            key = adjuster.scores.person.key
            return [d for d in make(adjuster) if key in made or d.stage in shared[key]]

        others = [person for person in self.people if person.key in shared]
        return self.decide([*about, *others], make_for_team, receivers)

    def teammates_left_out(self, made: Mapping[str, list[Decision]]) -> list[str]:
        """Return a note on any teammates whom the marks, which are by person's key, miss."""
        marks = {key: [d for d in own if d.kind in _TEAM_MARKS] for key, own in made.items()}
        shared = self._teammates(marks)
        if not (names := [person.label for person in self.people if person.key in shared]):
            return []
        return [
            f"This does not change {join_names(names, limit=10)}, who shared the work. "
            "To change a whole team, name one member and add --team."
        ]

    def _teammates(self, made: Mapping[str, list[Decision]]) -> dict[str, set[str]]:
        """Return the others who share work that these decisions are about, with its stages."""
        about = [person for person in self.people if person.key in made]
        teams = {team for person in about for team in person.team_names.items()}
        members = (person for person in self.people if teams & person.team_names.items())
        rows = rows_of([*about, *members])
        rows.update(row for receipt in self.book.receipts.of(rows) for row in receipt.rows)
        moves = (d for d in self.book.decisions().values() if d.kind == "move" and d.to)
        rows.update(row for move in moves for row in (move.row, move.to) if row)
        near = [person for person in self.people if not rows.isdisjoint(person.all_rows)]
        scores = {one.person.key: one for one in map(self._scorer(near).score, near)}
        work = {(d.stage, scores[k].team_work(d.stage)) for k, own in made.items() for d in own}
        shared = {
            key: {stage for stage, theirs in work if theirs and one.team_work(stage) == theirs}
            for key, one in scores.items()
        }
        return {key: stages for key, stages in shared.items() if stages and key not in made}

    def decide(
        self,
        about: Sequence[Person],
        make: Callable[[Adjuster], list[Decision]],
        receivers: Sequence[Person] = (),
    ) -> SavedChange:
        """Store the decisions that `make` returns for each person, as one change, and rescore.

        Other writers wait meanwhile. `receivers` are the people who are given work. Raise an error
        if the scores concerned are outdated.
        """
        distinct, replaced, scores = dict[str, Decision](), [], []
        with self.book.writing():
            scorer = self._scorer([*about, *receivers])
            for person in about:
                own = make(adjuster := Adjuster(scorer, person))
                earlier = list(adjuster.earlier.values())
                theirs = (new for new in own if new.row in person.all_rows)
                replaced += [old for new in theirs if (old := find_superseded(new, earlier))]
                distinct |= {repr(decision): decision for decision in own}
                scores.append(adjuster.scores)
            made = list(distinct.values())
            refuse_outdated(self.course, self.book, scores, {decision.stage for decision in made})
            stored = self._store(made)
        return self._rescore(stored, made, about, replaced)

    def decide_for_the_class(self, make: Callable[[Rubrics], list[Decision]]) -> SavedChange:
        """Store the changes to the class's rubrics that `make` returns."""
        with self.book.writing():
            earlier = list(in_force(self.book.decisions([])).values())
            stored = self._store(made := make(collect_rubrics(earlier)))
        replaced = [old for new in made if (old := find_superseded(new, earlier))]
        return self._rescore(stored, made, [], replaced)

    def say_nobody_is_late(self, names: Sequence[str] = ()) -> SavedChange:
        """Count as on time all the work so far that has no time, for these stages or assignments.

        Work that has a time, or that the LMS marks as late, stays as late as it is.
        """
        course = self.course
        with self.book.writing():
            scorer = self._scorer(self.people)
            students = list(map(scorer.score, self.people))
            waiting = Counter(s.stage for one in students for s in one.stages if s.lacks_a_time)
            assignments = [a.name for a in course.assignments if waiting.keys() & set(a.stages)]
            if len(assignments) > 1 and not names:
                listed = ", ".join(assignments)
                raise GuesskitError(f"Say which assignment this is about, with --stage: {listed}.")
            named = course.stages_named(names or assignments)
            parts = dict.fromkeys(p for stage in named for p in course.handed_in_with(stage.name))
            details = {"until": max(scorer.records.hand_ins, default=0)}
            made = [Decision(THE_CLASS, p, "nobody_late", details) for p in parts if waiting[p]]
            refuse_outdated(course, self.book, students, parts)
            stored = self._store(made)
        lines = [
            f"{d.stage}: the work of {count_of(waiting[d.stage], 'student')} counts as on time."
            for d in made
        ]
        return replace(self._rescore(stored, made, [], []), results=[], totals=lines)

    def identify(self, person: Person, same_as: Person | None) -> SavedChange:
        """Store that two people are one or, with None, that a person is none of those offered."""
        with self.book.writing():
            refuse_outdated(self.course, self.book, [], ())
            stored = self._store(made := questions.answer(person, same_as, self.people))
        saved = self._rescore(stored, made, [], [])
        return replace(saved, stages=saved.stages | {r.stage for r in saved.results if r.stage})

    def undo(self, number: int) -> SavedChange:
        """Undo every decision in one entry of the history."""
        with self.book.writing():
            if not (decisions := self.book.decisions(numbers=[number])):
                raise GuesskitError(f"There is no change {number}. `guesskit history` lists them.")
            self._refuse_to_undo(number, decisions)
            refuse_outdated(self.course, self.book, [], ())
            stored = self._store(made := adjustments.undo_decisions(decisions))
        return self._rescore(stored, made, [], [])

    def _refuse_to_undo(self, number: int, decisions: dict[int, Decision]) -> None:
        if any(decision.kind == "request" for decision in decisions.values()):
            raise GuesskitError(
                f"Change {number} is a student's regrade request, so it cannot be undone."
            )
        people = people_affected(self.book, self.people, decisions.values())
        moved = {c for d in decisions.values() if d.to for c in d.details.get("contents", ())}
        live = in_force(self.book.decisions(rows_of(people)), with_undoings=True)
        # In the app, a marker may undo their own change after a colleague has undone it too.
        is_undone = not live.keys() & decisions.keys() and self.action not in ("undo", "redo")
        for other in live.values():
            if is_undone and other.details.get("of") in decisions:
                raise GuesskitError(f"Change {number} is already undone, by change {other.number}.")
            if other.number > number and moved.intersection(other.details.get("contents", ())):
                raise GuesskitError(f"That work was moved again. Undo change {other.number} first.")

    def _store(self, made: list[Decision]) -> tuple[int | None, set[ProgramKey]]:
        """Store the decisions. Return their number, and the programs that must now be graded."""
        if self.seen is not None and self.book.decisions_after(self.seen):
            people = people_affected(self.book, self.people, made)
            refuse_unseen(made, self.book.decisions(rows_of(people)), self.seen, people)
        made = [replace(decision, action=self.action) for decision in made]
        before = self._programs_that_count(made)
        number = self.book.put_decisions(made, self.by, self.why, now()) if made else None
        if any(d.kind in ("identity", "undo") and d.stage == NO_STAGE for d in made):
            self.people = link_people(self.book)
        ungraded = {
            (stage, key)
            for stage, key in self._programs_that_count(made) - before
            if self.book.blobs.grading_fingerprint(stage, key)
            != fingerprint(self.course, self.course.stage(stage))
        }
        if ungraded:
            require_containment()  # If this fails, the transaction stores nothing.
        return number, ungraded

    def _programs_that_count(self, made: list[Decision]) -> set[ProgramKey]:
        """Return the programs that count for the people whose work the decisions may change."""
        if not any(decision.kind in ("attempt", "move", "identity", "undo") for decision in made):
            return set()
        people = people_affected(self.book, self.people, made)
        return set(self._scorer(people).counting_programs(people))

    def _rescore(
        self,
        stored: tuple[int | None, set[ProgramKey]],
        made: list[Decision],
        about: Sequence[Person],
        replaced: list[Decision],
    ) -> SavedChange:
        """Grade any program that has begun to count, and record the affected people's scores."""
        number, ungraded = stored
        book, stages = self.book, {decision.stage for decision in made}
        people = {p.key: p for p in (*about, *people_affected(book, self.people, made))}.values()
        if ungraded:
            from guesskit.instructor.result_cache import ResultCache

            with closing(ResultCache(self.course, book)) as cache:
                cache.grade(ungraded)
                cache.draw(ungraded)
        with book.writing():
            students = list(map(self._scorer(people).score, people))
            stages |= {
                change.new.stage for change in record_scores(book, students, rows_of(people))
            }
        results = [score.result for student in students for score in student.stages]
        totals = [
            f"{student.person.label}, {grade.name}: {grade.verdict}"
            for student in students
            for part, grade in assignment_grades(self.course, student).items()
            if part in stages
        ]
        return SavedChange(number, results, replaced, stages, totals)

    def _scorer(self, people: Iterable[Person]) -> Scorer:
        """Return a scorer that has read only these people's records."""
        return Scorer(self.course, self.book.records(rows_of(people)), self.people, self.book.blobs)

    def announce(self, change: SavedChange, with_reports: bool) -> None:
        """Print what a change did and then, if `with_reports` is set, write the reports."""
        say(change_lines(change, self.book.folder, with_reports))
        if with_reports:
            from guesskit.instructor.reporting import write_reports

            write_reports(self.course, self.book)


@contextmanager
def open_recorder(
    out: Path, course_folder: Path | None = None, by: str | None = None, why: str = ""
) -> Iterator[DecisionRecorder]:
    with open_folder(out) as book:
        course = load_graded_course(book, course_folder)
        yield DecisionRecorder(course, book, book.people(), marker_name(by), why)
