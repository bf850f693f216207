"""From entries, gradings, deadlines and manual changes to the scores that count."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from guesskit.course.model import Course
from guesskit.gradebook.downloads import standing
from guesskit.gradebook.entries import UNREAD, WHOLE, Candidate, Changes, Entry, digest
from guesskit.gradebook.late import Deadlines
from guesskit.gradebook.lms import Lms
from guesskit.gradebook.store import Gradebook
from guesskit.intake.counting import Graded, best, disputed
from guesskit.results.doubts import sentence, sentences, skipped_notice
from guesskit.results.records import Doubt, ExerciseResult, ManualChange, SubmissionResult

_CHANGED = "The work or its points have changed since it was adjusted by hand."
_NO_TIME = "The time of hand-in is not known, so no late penalty was applied."
_SETTLE_LATENESS = (
    "Settle work that may be late with `guesskit adjust` and `--late-days N`. "
    "`--accept` takes nothing off."
)


@dataclass(frozen=True)
class Scored:
    result: SubmissionResult
    code: str | None  # the key of the copy that counts
    meant_for: str | None
    basis: str = ""  # what a manual change made now would be about
    reasons: list[str] = field(default_factory=list)  # for review, the settled ones too


class Scorer:
    def __init__(self, course: Course, book: Gradebook, systems: Sequence[Lms]) -> None:
        self._marking_late = {lms.name for lms in systems if lms.marks_all_late}
        self._book = book
        self._stages = {stage.name: stage for stage in course.graded_stages}
        self._students = book.students()
        self._changes = book.changes()
        self._entries = standing(book.entries())
        self._deadlines = Deadlines(course, list(self._students.values()))
        self._gradings: dict[tuple[str, str], list[ExerciseResult]] = {}
        self._timed = {e.source for e in self._entries if any(c.submitted for c in e.candidates)}
        self.notices = self._deadlines.notices

    def everyone(self, only: str | None = None) -> list[Scored]:
        by_student = defaultdict(list)
        for entry in self._entries:
            by_student[entry.student].append(entry)
        for (student, stage), changes in self._changes.items():
            if stage == UNREAD or any(entry.stage == stage for entry in by_student[student]):
                continue
            if WHOLE in changes.scores:  # for work on paper, or a file that could not be read
                by_student[student].append(Entry(student, stage, "", "", "", meant_for=stage))
            elif changes.scores or changes.comments:
                label = self._students[student].label
                self._notice(f"Manual changes for {label} are kept, but have no `{stage}` work.")
        students = sorted(student for student in by_student if only in (None, student))
        return [scored for s in students for scored in self._for_student(s, by_student[s])]

    def _for_student(self, student: str, entries: list[Entry]) -> list[Scored]:
        order = {name: place for place, name in enumerate(self._stages)}
        entries.sort(key=lambda entry: (order.get(entry.stage or "", len(order)), entry.file))
        graded = [self._graded(entry, entry.stage) for entry in entries if entry.stage]
        changes = self._changes.get((student, UNREAD), Changes())
        remarks = [ManualChange(None, comment=text) for text in changes.comments.values()]
        unread = []
        for entry in (entry for entry in entries if not entry.stage):
            reason = f"{entry.file} could not be graded. {' '.join(entry.notes)}"
            if graded and reason in changes.accepted:
                first = graded[0].result
                note = reason if first.file else f"Your instructor graded {entry.file} by hand."
                first = replace(first, notes=[*first.notes, note], manual=first.manual + remarks)
                graded[0] = replace(graded[0], result=first)
            else:
                result = SubmissionResult(
                    student,
                    None,
                    entry.file,
                    notes=entry.notes,
                    review=entry.notes + entry.review,
                    name=self._students[student].name,
                    provisional=True,
                    manual=remarks,
                )
                unread.append(Scored(result, None, entry.meant_for, reasons=[reason]))
            remarks = []
        return graded + unread

    def _graded(self, entry: Entry, stage: str) -> Scored:
        changes = self._changes.get((entry.student, stage), Changes())
        copy, automatic, doubts = self._best_copy(entry, stage)
        notes, review = [*copy.notes, *entry.notes], list(entry.review)
        if copy.damaged:
            (review if _is_full(automatic) else doubts).extend(copy.notes)
        if copy.other_rules and not copy.blank and not _is_full(automatic):
            doubts.append(copy.other_rules)
        exercises = [_with_score(result, changes.scores.get(result.name)) for result in automatic]
        other = [Doubt("two_stages", {"stages": copy.other_stages})] if copy.other_stages else []
        doubts += [*sentences(*exercises), *map(sentence, other), *entry.doubts]
        days = changes.late_days
        if days is None:
            days, question = self._days_late(entry, stage, copy, notes)
            (doubts if self._deadlines.lateness_costs else review).extend(question)
            if question and self._deadlines.lateness_costs and not changes.basis:
                self._notice(_SETTLE_LATENESS)
        earned = _total(exercises)
        penalty = self._deadlines.penalty(earned, days)

        basis, reasons = self._basis(entry, stage), doubts + review
        if changes.basis not in ("", basis, self._basis(entry, stage, version=1)):
            doubts += [_CHANGED] if changes.scores or changes.late_days is not None else []
        elif WHOLE in changes.scores:
            doubts, review = (
                [],
                [reason for reason in entry.review if reason not in changes.accepted],
            )
        else:
            unmarked = sentences(*(e for e in exercises if e.by_hand and e.status == "answered"))
            accepted = set(changes.accepted).difference(unmarked)  # accepting is not marking
            doubts = [reason for reason in doubts if reason not in accepted]
            review = [reason for reason in review if reason not in changes.accepted]
        if not doubts:
            exercises = [replace(e, needs_review=False) if e.needs_review else e for e in exercises]
        before = {result.name: result.score for result in automatic}
        before |= {WHOLE: round(earned - penalty, 2)} if automatic else {}
        result = SubmissionResult(
            entry.student,
            stage,
            copy.file,
            exercises,
            notes,
            doubts + review,
            name=self._students[entry.student].name,
            provisional=bool(doubts),
            submitted=copy.submitted,
            late_days=days,
            late_penalty=0 if WHOLE in changes.scores else penalty,
            manual=_manual(changes, before),
            points=self._stages[stage].points if stage in self._stages else 0,
            doubts=[doubt for doubt in other if sentence(doubt) in doubts],
        )
        return Scored(result, copy.key or None, stage, basis, reasons)

    def _best_copy(
        self, entry: Entry, stage: str
    ) -> tuple[Candidate, list[ExerciseResult], list[str]]:
        """The copy that stands until a person has chosen, its results, and what to ask."""
        if not entry.candidates:
            return Candidate("", ""), [], []
        graded = [
            Graded(copy, tuple(r.score for r in self._grading(stage, copy.key)), copy.damaged)
            for copy in entry.candidates
        ]
        copy = best(graded).copy
        results = self._grading(stage, copy.key)
        if scores := ", ".join(f"{g.copy.file} scores {g.total:g}" for g in disputed(graded)):
            doubt = f"Copies differ, and nothing shows which is the latest: {scores}."
            return copy, results, [doubt]
        others = ", ".join(other.file for other in entry.candidates if other is not copy)
        note = [f"Also handed in, and no better: {others}."] if others else []
        return replace(copy, notes=copy.notes + note), results, []

    def _days_late(
        self, entry: Entry, stage: str, copy: Candidate, notes: list[str]
    ) -> tuple[int, list[str]]:
        """The days, or 0 and what to ask a person."""
        due = self._deadlines.due(entry.student, stage)
        if extended := self._deadlines.has_extension(entry.student, stage):
            notes.append("An extension applies.")
        if copy.blank or not copy.code:
            return 0, []
        if due and copy.submitted:
            days = self._deadlines.days_late(datetime.fromisoformat(copy.submitted), due)
            zone = "Its time has no zone, so it may be late. Set `timezone` in course.yaml."
            return (0, [zone]) if days is None else (days, [])
        if copy.marked_late:
            gap = "the course sets no deadline" if copy.submitted else "gives no time"
            until = f" The student has until {self._deadlines.local(due)}." if due else ""
            return 0, [f"The LMS marks it as late, but {gap}.{until if extended else ''}"]
        if not due or entry.system in self._marking_late:
            return 0, []
        if entry.source in self._timed:
            return 0, ["It has no time of hand-in, so it may be late."]
        notes.append(_NO_TIME)
        self._notice(
            f"`{stage}` has a deadline, but the download has no times, so nobody was marked "
            "late. Give --roster a file with the times, such as Moodle's grading worksheet."
        )
        return 0, []

    def _grading(self, stage: str, code: str) -> list[ExerciseResult]:
        if (stage, code) not in self._gradings:
            self._gradings[stage, code] = self._book.grading(stage, code)
            for result in self._gradings[stage, code]:
                for test in result.skipped:
                    self._notice(skipped_notice(result.name, test))
        return self._gradings[stage, code]

    def _basis(self, entry: Entry, stage: str, version: int = 2) -> str:
        """A decision in a gradebook of version 1 was about the code alone."""
        exercises = self._stages[stage].exercises if stage in self._stages else []
        points = [(exercise.name, exercise.points) for exercise in exercises]
        if version == 1:
            return digest(repr([sorted(copy.code for copy in entry.candidates), points]))
        return digest(repr([version, sorted(entry.content), points]))

    def _notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


def _with_score(result: ExerciseResult, score: float | None) -> ExerciseResult:
    if score is None:
        return result
    if result.by_hand:
        result = replace(result, status="passed" if score >= result.max_score else "failed")
    return replace(result, score=score, needs_review=False)


def _manual(changes: Changes, before: dict[str, float]) -> list[ManualChange]:
    return [
        ManualChange(
            name or None,
            changes.scores.get(name),
            changes.comments.get(name, ""),
            before.get(name) if name in changes.scores else None,
        )
        for name in sorted({*changes.scores, *changes.comments})
    ]


def _total(results: list[ExerciseResult]) -> float:
    return round(sum(result.score for result in results), 2)


def _is_full(results: list[ExerciseResult]) -> bool:
    return all(result.status == "passed" or result.by_hand for result in results)
