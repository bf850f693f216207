"""`guesskit close` lets an assignment's feedback show the cases of its hidden rules.

An assignment also closes by itself, once every student's deadline has passed and the late policy
gives no more points. A course with no late policy does not wait for late work.

On a course server, closing by hand also releases the grades. No deadline releases them.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.course.model import Course
from guesskit.gradebook.adjustments import SavedChange, undo_decisions
from guesskit.gradebook.outdated import deadlines_digest, penalties_are_outdated
from guesskit.gradebook.scoring.decisions import closing_decisions, stages_closed_by_hand
from guesskit.gradebook.scoring.reported import record_scores
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.storage.records import THE_CLASS, Decision
from guesskit.instructor.folder import graded_assignments
from guesskit.reports.wording import readable_time
from guesskit.results.hidden_cases import has_hidden_case

if TYPE_CHECKING:
    from guesskit.instructor.adjust import DecisionRecorder

NOT_TAKEN_BACK = "Students may have read their feedback, and the LMS keeps any scores that it got."


@dataclass(frozen=True)
class Closing:
    """This says whether a stage's assignment is closed, and why."""

    is_closed: bool
    is_closed_by_hand: bool  # The instructor has closed it, and can reopen it.
    time: datetime | None  # It closes by itself at this time.
    is_served: bool  # Students hand in on a course server, and see their grades there.

    @property
    def sentence(self) -> str:
        time = readable_time(self.time.isoformat()) if self.time else ""
        if self.is_served and self.is_closed_by_hand:
            return (
                "Its grades are released. Students see them, with the cases of hidden checks, and "
                "can no longer hand in. A student with an extension waits until it ends."
            )
        if self.is_served:
            shown = f" Feedback that you export has shown hidden cases since {time}."
            return (
                "Its grades are not released, so students see only what the public rules say, and "
                f"can hand in.{shown if self.is_closed else ''}"
            )
        if self.is_closed:
            how = "by hand" if self.is_closed_by_hand else f"since {time}"
            return f"It is closed {how}, so feedback shows the cases of hidden checks."
        until = f"{time}, when no more work can earn points" if time else "you close it"
        return f"Feedback withholds the cases of hidden checks until {until}."


def closings(scorer: Scorer) -> dict[str, Closing]:
    """Return the state of each graded stage. The scorer must have the whole class's records."""
    times = scorer.closing_times()
    return {
        stage: Closing(
            stage in scorer.closed_stages,
            stage in scorer.stages_closed_by_hand,
            time and scorer.deadlines.in_zone(time),
            scorer.records.is_served,
        )
        for stage, time in times.items()
    }


def close(recorder: "DecisionRecorder", names: Sequence[str]) -> SavedChange:
    """Close the assignments that have these stages. Closing one twice stores nothing."""
    wanted = _parts(recorder.course, names)

    def make(_: object) -> list[Decision]:
        closed = stages_closed_by_hand(recorder.book.decisions([]))
        return [Decision(THE_CLASS, stage, "close") for stage in wanted if stage not in closed]

    change = recorder.decide_for_the_class(make)
    _record_released_scores(recorder, wanted)
    return change


def _record_released_scores(recorder: "DecisionRecorder", stages: Collection[str]) -> None:
    """Record the scores that the course server now shows as reported, as `guesskit grade` does.

    If a later edit of course.yaml changes one of them, that score is then held until a `regrade`,
    which lists the change.
    """
    course, book, people = recorder.course, recorder.book, recorder.people
    if not book.receipts.version() or penalties_are_outdated(course, book):
        return
    with book.writing():
        scorer = Scorer(course, book.records(), people, book.blobs)
        if scorer.due_stages.on_server.intersection(stages):
            record_scores(book, map(scorer.score, people))
            book.set_meta("deadlines", deadlines_digest(course))


def reopen(recorder: "DecisionRecorder", names: Sequence[str]) -> SavedChange:
    """Undo the decisions that closed the assignments that have these stages."""
    wanted = _parts(recorder.course, names)

    def make(_: object) -> list[Decision]:
        closed = closing_decisions(recorder.book.decisions([]))
        return undo_decisions({key: d for key, d in closed.items() if d.stage in wanted})

    return recorder.decide_for_the_class(make)


def _parts(course: Course, names: Sequence[str]) -> list[str]:
    """Return every graded part of the assignments that `names` mean."""
    stages = [stage for stage in course.stages_named(names) if stage.exercises]
    if not stages:
        raise GuesskitError(f"There is nothing to grade in {join_names(names, code=True)}.")
    return list(dict.fromkeys(part for s in stages for part in course.handed_in_with(s.name)))


def assignments_meant(recorder: "DecisionRecorder", names: Sequence[str]) -> list[str]:
    """Return the names of the assignments that have these stages.

    If `names` is empty, exactly one assignment must have been graded, and that one is used.
    """
    course = recorder.course
    if not names:
        names = graded_assignments(course, recorder.book)
        if len(names) != 1:
            choices = ", ".join(names or (one.name for one in course.assignments))
            raise GuesskitError(f"Say which assignment you mean, with --stage: {choices}.")
    return list(dict.fromkeys(_assignment(course, part) for part in _parts(course, names)))


def run_close(recorder: "DecisionRecorder", names: Sequence[str], reopens: bool) -> Iterator[str]:
    """Close or reopen assignments, and yield the lines to print."""
    course, book = recorder.course, recorder.book
    change = (reopen if reopens else close)(recorder, names)
    states = closings(Scorer(course, book.records(), recorder.people, book.blobs))
    for name, stage in {_assignment(course, s): s for s in _parts(course, names)}.items():
        state = states[stage]
        yield f"{name}: {state.sentence}"
        if state.is_closed_by_hand and state.time and state.time > datetime.now(state.time.tzinfo):
            verb = "could otherwise" if state.is_served else "can still"
            yield f"  Work {verb} earn points until {readable_time(state.time.isoformat())}."
    if change.number is None:
        yield "Nothing was changed."
    else:
        number = change.number
        yield f"Saved as change {number}. To undo it: guesskit undo {book.folder} {number}"
        if not book.is_served:
            yield "Feedback that students already have does not change. Export or push it again."
        elif reopens:
            yield NOT_TAKEN_BACK


def withheld_notes(
    scorer: Scorer, students: Iterable[StudentScores], out: Path, stages: Collection[str] = ()
) -> Iterator[str]:
    """Yield a note for each open assignment whose feedback withholds a hidden case.

    The note says how many students that affects, and how to show them the case.

    If any `stages` are given, only those are looked at.
    """
    waiting: dict[str, tuple[str, set[str]]] = {}
    for student in students:
        for score in student.stages:
            is_wanted = not score.is_closed and (not stages or score.stage in stages)
            if is_wanted and any(map(has_hidden_case, score.result.exercises)):
                name = _assignment(scorer.course, score.stage)
                waiting.setdefault(name, (score.stage, set()))[1].add(student.person.key)
    states = closings(scorer) if waiting else {}
    for name, (stage, keys) in sorted(waiting.items()):
        if stage in states:
            action = "To release the grades" if states[stage].is_served else "To show them"
            yield (
                f"In `{name}`, a hidden check fails for {count_of(len(keys), 'student')}."
                f" {states[stage].sentence} {action} now, run"
                f" `guesskit close {out} --stage {name}`."
            )


def _assignment(course: Course, stage: str) -> str:
    return next((one.name for one in course.assignments if stage in one.stages), stage)
