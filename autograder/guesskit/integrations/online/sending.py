"""Send one assignment's grades to the LMS, without overwriting what others have entered there.

Before a value is sent, both it and the value that it replaces are recorded in the gradebook as
ours. If the push is interrupted, the next one finds one of the two in the LMS, and knows that it
may replace it.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from guesskit._util.digests import digest
from guesskit._util.words import format_number, join_names
from guesskit.integrations.online.client import (
    GradeChange,
    LmsAssignment,
    LmsClient,
    LmsGrade,
    Refused,
)
from guesskit.integrations.online.memory import EXCUSED, Memory, SentGrade


@dataclass(frozen=True)
class WantedGrade:
    """What the LMS should hold for one student."""

    student: str  # their id in the LMS
    label: str
    score: str  # a number, or `EXCUSED`
    comment: str | None = None  # Feedback that is None is not sent.
    file: bytes | None = None
    # The LMS gives the same score to these teammates. Each has an id and a label.
    teammates: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class PlannedChange:
    """How the LMS differs from what is wanted for one student."""

    wanted: WantedGrade
    present: LmsGrade
    change: GradeChange
    # Each sentence names something that another person entered, which the change would overwrite.
    conflicts: list[str]

    @property
    def changes_score(self) -> bool:
        return self.change.excuse or self.change.score is not None

    def describe(self) -> str:
        old, new = score_of(self.present), self.wanted.score
        if not self.changes_score:
            return f"{new} stays, and the feedback changes"
        return f"{old} becomes {new}" if old not in ("", new) else new


@dataclass(frozen=True)
class _Part:
    """This has the digests of a comment or a file.

    `wanted` is what the LMS should have, `there` is what it has, and `ours` lists what our last
    push may have left there.
    """

    name: str
    wanted: str
    there: str
    ours: list[str]


def score_of(grade: LmsGrade) -> str:
    """Return the LMS's score as text, which is empty if there is none."""
    return (
        EXCUSED if grade.is_excused else "" if grade.score is None else format_number(grade.score)
    )


def _comment_digest(text: str | None) -> str:
    return digest("".join(text.split()), 16) if text else ""


class GradeSender:
    """This compares and sends the grades of one assignment."""

    def __init__(self, memory: Memory, client: LmsClient, assignment: LmsAssignment) -> None:
        self._memory, self._client, self._assignment = memory, client, assignment

    def read(self, students: Collection[str]) -> dict[str, LmsGrade]:
        """Read students' grades from the LMS, and update the record of what we have sent there."""
        grades = {grade.student: grade for grade in self._client.grades(self._assignment, students)}
        for grade in grades.values():
            self._remember(grade.student, self._settled(grade))
        return grades

    def _settled(self, grade: LmsGrade) -> SentGrade:
        sent = self._sent(grade.student)

        def settle(ours: list[str], value: str | None) -> list[str]:
            # A new attempt may begin with no grade, though nobody has removed ours.
            ours = ours if grade.attempt == sent.attempt else sorted({*ours, ""})
            return [value] if value is not None and value in ours else ours

        seen, is_shown = sent.seen_file, not grade.is_feedback_hidden
        if grade.file is None:
            seen = "", ""
        elif grade.file.version != seen[0]:
            try:
                seen = grade.file.version, digest(self._client.download(grade.file))
            except Refused:
                seen = "", "unreadable"
        return SentGrade(
            grade.attempt,
            settle(sent.scores, score_of(grade)),
            settle(sent.comments, _comment_digest(grade.comment) if is_shown else None),
            settle(sent.files, seen[1] if is_shown else None),
            seen,
        )

    def compare(self, wanted: WantedGrade, grades: Mapping[str, LmsGrade]) -> PlannedChange | None:
        """Return what has to change for a student, or None if nothing does.

        `grades` must be freshly read, and must include those of the student's teammates.
        """
        present, change, conflicts = grades[wanted.student], GradeChange(), list[str]()
        # If new work earns the same score, sending that again takes it off the LMS's to-do list.
        is_stale = present.is_outdated and self._sent(wanted.student).scores == [wanted.score]
        if score_of(present) != wanted.score or is_stale:
            is_excuse = wanted.score == EXCUSED
            change = GradeChange(None if is_excuse else float(wanted.score), is_excuse)
            conflicts += self._score_conflicts(present, "their grade")
            for student, label in wanted.teammates:
                other = grades.get(student)
                if other and not other.is_excused and score_of(other) != wanted.score:
                    conflicts += self._score_conflicts(other, f"the grade of teammate {label}")
        # Saving a score replaces any feedback that the LMS hides, so ours must be sent again.
        is_lost = present.is_feedback_hidden and change != GradeChange()
        if is_lost or not self._has_feedback(wanted, present):
            change = replace(change, comment=wanted.comment, file=wanted.file)
            conflicts += self._feedback_conflicts(wanted, present)
        return (
            None if change == GradeChange() else PlannedChange(wanted, present, change, conflicts)
        )

    def _score_conflicts(self, present: LmsGrade, which: str) -> Iterator[str]:
        score = score_of(present)
        if score not in self._sent(present.student).scores and not present.is_automatic:
            what = f"set {which} to {score}" if score else f"removed {which}"
            yield f"Someone has {what}."

    def _feedback_parts(self, wanted: WantedGrade, present: LmsGrade) -> Iterator[_Part]:
        sent = self._sent(wanted.student)
        if wanted.comment:
            new, there = _comment_digest(wanted.comment), _comment_digest(present.comment)
            yield _Part("comment", new, there, sent.comments)
        if wanted.file:
            yield _Part("feedback file", digest(wanted.file), sent.seen_file[1], sent.files)

    def _has_feedback(self, wanted: WantedGrade, present: LmsGrade) -> bool:
        """Return whether this feedback is in the LMS, or got there and was then edited."""
        parts = self._feedback_parts(wanted, present)
        return all(part.there == part.wanted or part.ours == [part.wanted] for part in parts)

    def _feedback_conflicts(self, wanted: WantedGrade, present: LmsGrade) -> Iterator[str]:
        for part in () if present.is_feedback_hidden else self._feedback_parts(wanted, present):
            if part.there in (part.wanted, *part.ours):
                continue
            if part.there:
                yield f"The {part.name} there was edited, or was not pushed from this folder."
            else:
                yield f"Someone has removed guesskit's {part.name}."
        if present.at_risk:
            yield f"This would be lost: {join_names(present.at_risk)}."

    def send(self, planned: PlannedChange) -> LmsGrade:
        """Send a change, and return the grade as it is read back.

        Raise `Refused` if the LMS does not then have what was sent.

        The student's grade is read again first, because minutes may have passed since the plan was
        shown.
        """
        wanted, system = planned.wanted, self._client.system
        teammates = [student for student, _ in wanted.teammates] if planned.changes_score else []
        grades = {k: v for one in (wanted.student, *teammates) for k, v in self.read([one]).items()}
        present = grades.get(wanted.student)
        if not present or present.attempt != planned.present.attempt:
            raise Refused(f"Their work has just changed in {system}. Run `guesskit pull`.")
        if not (now := self.compare(wanted, grades)):
            return present
        if unseen := [text for text in now.conflicts if text not in planned.conflicts]:
            raise Refused(f"It has just changed in {system}. {' '.join(unseen)}")
        if present.locked:
            raise Refused(present.locked)
        with self._memory.book.writing():
            self._note_as_ours(now, grades)
        self._client.send(self._assignment, present, now.change)
        if present.is_feedback_hidden:  # It cannot be read back, so it is taken to have arrived.
            sent = self._sent(wanted.student)
            self._remember(
                wanted.student, replace(sent, comments=sent.comments[-1:], files=sent.files[-1:])
            )
        return self._read_back(now)

    def _note_as_ours(self, planned: PlannedChange, grades: Mapping[str, LmsGrade]) -> None:
        """Note the new values, and those that the user has agreed to replace, as ours."""
        wanted, change = planned.wanted, planned.change
        for student, grade in grades.items() if planned.changes_score else ():
            is_reached = student == wanted.student or not grade.is_excused
            if is_reached and score_of(grade) != wanted.score:
                scores = [score_of(grade), wanted.score]
                self._remember(student, replace(self._sent(student), scores=scores))
        sent = self._sent(wanted.student)
        if change.comment:  # The old comment may be removed before the new one is added.
            old = _comment_digest(planned.present.comment)
            sent = replace(sent, comments=[old, "", _comment_digest(change.comment)])
        if change.file:
            sent = replace(sent, files=[sent.seen_file[1], "", digest(change.file)])
        self._remember(wanted.student, sent)

    def _read_back(self, planned: PlannedChange) -> LmsGrade:
        wanted, system = planned.wanted, self._client.system
        grade = self.read([wanted.student]).get(wanted.student) or LmsGrade(wanted.student)
        if (score := score_of(grade)) != wanted.score:
            raise Refused(f"{system} was sent {wanted.score}, but now has {score or 'no grade'}.")
        if not self._has_feedback(wanted, grade):
            raise Refused(f"{system} has the grade, but not the feedback as it was sent.")
        return grade

    def _sent(self, student: str) -> SentGrade:
        return self._memory.sent(self._assignment.id, student)

    def _remember(self, student: str, sent: SentGrade) -> None:
        self._memory.set_sent(self._assignment.id, student, sent)
