"""Turn what an instructor asks of `guesskit adjust` or the marking app into decisions."""

from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.scoring.decisions import decisions_by_stage
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Attempt, list_attempts
from guesskit.gradebook.storage.database import non_default_fields
from guesskit.gradebook.storage.records import (
    NO_STAGE,
    WHOLE,
    Decision,
    DecisionKind,
    Person,
    downloaded_stages,
)
from guesskit.results.records import SubmissionResult


@dataclass(frozen=True)
class Adjustment:
    """What an instructor asks for. Each field is an option of `guesskit adjust`."""

    stage: str | None = None  # or an assignment
    exercise: str | None = None
    score: float | None = None
    comment: str | None = None
    late_days: int | None = None
    accept: bool = False  # The work has been looked at, and its score stands.
    undo: bool = False
    attempt: int | None = None  # the attempt to count, to withdraw or to give away
    withdraw: bool = False
    give_to: tuple[str, ...] = ()
    excuse: bool = False
    extra_attempts: int | None = None  # how many attempts are allowed beyond the course's limit

    @property
    def options(self) -> set[str]:
        """Return the names of the options that were given."""
        return set(non_default_fields(self))

    @property
    def moves_work(self) -> bool:
        return self.withdraw or bool(self.give_to)


@dataclass(frozen=True)
class SavedChange:
    """A change that was saved, with what followed from it."""

    number: int | None  # in the history; None if there was nothing to store
    results: list[SubmissionResult]  # the new results of those whom it is about
    replaced: list[Decision]  # the earlier decisions that it supersedes
    stages: set[str]  # the stages that it is about, or whose scores it changed
    totals: list[str]  # a line with the grade of each assignment that those stages belong to


def validate_adjustment(adjustment: Adjustment) -> None:
    """Raise an error if an adjustment asks for nothing, or for things that do not go together."""
    asked = adjustment.options - {"stage", "exercise"}
    if not asked:
        raise GuesskitError(
            "Give --score, --comment, --late-days, --accept, --attempt, --excuse, --give-to, "
            "--withdraw, --extra-attempts or --undo."
        )
    if adjustment.undo and asked != {"undo"}:
        raise GuesskitError("--undo goes with --stage or --exercise only.")
    if "extra_attempts" in asked and adjustment.options - {"stage", "extra_attempts"}:
        raise GuesskitError("--extra-attempts goes with --stage only.")
    if adjustment.excuse and adjustment.exercise:
        raise GuesskitError("--excuse is for a whole stage. Give the exercise a --score instead.")
    rest = adjustment.options - {"stage", "attempt"}
    changes_work = adjustment.moves_work or "attempt" in asked
    if changes_work and rest not in (set(), {"withdraw"}, {"give_to"}):
        raise GuesskitError(
            "--attempt, --give-to and --withdraw change which work counts. Give one of them with "
            "--stage only, and mark the work with a second command."
        )


class Adjuster:
    """Makes the decisions that carry out an adjustment for one person. It stores nothing."""

    def __init__(self, scorer: Scorer, person: Person) -> None:
        self._scorer, self._person = scorer, person
        self._course, self._records = scorer.course, scorer.records
        self.scores = scorer.score(person)
        self._submissions = scorer.submissions.of(person)
        self.earlier = scorer.submissions.decisions(person)
        self.rubrics = scorer.submissions.rubrics

    def decisions(self, adjustment: Adjustment, receivers: list[Person]) -> list[Decision]:
        """Return the decisions for an adjustment. `receivers` are the people of `--give-to`."""
        if adjustment.options == {"undo"}:
            return undo_decisions(self.earlier)
        stages = self._stages_meant(adjustment)
        if adjustment.extra_attempts is not None:
            return self._grant_attempts(stages[0], adjustment.extra_attempts)
        if adjustment.late_days is None:
            return self._for_parts(stages, adjustment, receivers)
        decisions, rest = [], replace(adjustment, late_days=None)
        if rest.options - {"stage", "exercise"}:
            decisions = self._for_parts(stages, rest, receivers)
        # An assignment has one late penalty, so every part gets the days. A missing part gets them
        # too, so that a person looks again if that part arrives.
        parts = self._course.handed_in_with(stages[0])
        if not (decisions or any(map(self.scores.graded, parts))):
            raise self._no_graded_work(stages[0])
        details: dict[str, Any] = {"days": adjustment.late_days}
        if (deadline := self._scorer.deadlines_of(self._person).get(parts[0])) and deadline.due:
            # The deadline is stored, so that the score can be held for review if it changes later.
            details["due"] = deadline.due.isoformat()
        return decisions + [self.about(part, "late_days", details) for part in parts]

    def _grant_attempts(self, stage: str, count: int) -> list[Decision]:
        """Return the decisions that raise this person's limit for a stage's assignment."""
        course = self._course
        if not course.attempts_for(assignment := course.assignment(stage)).limit:
            raise GuesskitError(f"`{assignment.name}` has no limit on attempts in course.yaml.")
        parts = course.graded_parts(assignment)
        return [Decision(self._row(p), p, "extra_attempts", {"count": count}) for p in parts]

    def _for_parts(
        self, parts: list[str], adjustment: Adjustment, receivers: list[Person]
    ) -> list[Decision]:
        """Return the decisions that carry out, on each part, what was asked for the assignment."""
        if len(parts) == 1:
            return self._for_stage(parts[0], adjustment, receivers)
        if adjustment.attempt is not None:
            raise GuesskitError(
                f"Each part numbers its own attempts. Give --stage one of: {', '.join(parts)}."
            )
        has_work = [part for part in parts if any(s.stage == part for s in self.scores.stages)]
        if adjustment.moves_work:
            parts = [part for part in parts if self._submissions_for(part)] or parts
        # The comment goes on one part only: the part that has one already, if any does.
        commented = (d for d in self.earlier.values() if d.kind == "comment")
        before = [d.stage for d in commented if d.stage in has_work and "exercise" not in d.details]
        first, scores = [*before, *has_work, *parts][0], self._share_score(parts, adjustment.score)
        decisions = []
        for part in parts:
            own = replace(
                adjustment,
                score=scores.get(part),
                comment=adjustment.comment if part == first else None,
                accept=adjustment.accept and part in (has_work or parts),
            )
            if own.options - {"stage"}:
                decisions += self._for_stage(part, own, receivers)
        return decisions

    def _share_score(self, parts: list[str], score: float | None) -> dict[str, float]:
        """Share an assignment's score among its parts by their points, so that they add up."""
        if score is None:
            return {}
        stages = list(map(self._course.stage, parts))
        points = [stage.points for stage in stages]
        if score > sum(points):  # It includes extra credit.
            points = [sum(exercise.points for exercise in stage.exercises) for stage in stages]
        _refuse_out_of_range(self._course.assignment_of(stages[0]).name, score, sum(points))
        ends = [round(score * end / (sum(points) or 1), 2) for end in accumulate(points, initial=0)]
        return {part: round(b - a, 2) for part, (a, b) in zip(parts, pairwise(ends), strict=True)}

    def _for_stage(
        self, stage: str, adjustment: Adjustment, receivers: list[Person]
    ) -> list[Decision]:
        own = {key: d for key, d in self.earlier.items() if d.stage == stage}
        if adjustment.undo:
            name = adjustment.exercise
            own = {key: d for key, d in own.items() if name in (None, d.details.get("exercise"))}
            return undo_decisions(own)
        if adjustment.moves_work:
            return self._move(stage, adjustment.attempt, receivers, own)
        if adjustment.attempt is not None:
            return self._choose(stage, self._attempt(stage, adjustment.attempt))
        return self._mark(stage, adjustment)

    def about(self, stage: str, kind: DecisionKind, details: dict[str, Any]) -> Decision:
        """Return a decision about this person's work for a stage, as that work is now."""
        graded = self.scores.graded(stage)
        work_digest = graded.work_digest if graded else self._scorer.digest_work(stage, [])
        return Decision(self._row(stage), stage, kind, details, work_digest=work_digest)

    def _stages_meant(self, adjustment: Adjustment) -> list[str]:
        """Return the stage that an adjustment is about, or the parts of its assignment."""
        course = self._course
        named = course.stages_named([adjustment.stage]) if adjustment.stage else []
        if adjustment.exercise:
            stage, _ = course.exercise(adjustment.exercise)
            if named and stage not in named:
                raise GuesskitError(
                    f"`{adjustment.exercise}` belongs to `{stage.name}`, not `{adjustment.stage}`."
                )
            return [stage.name]
        if named:
            return [stage.name for stage in named if stage.exercises] or [named[0].name]
        # Without --stage, take the first of these choices that lies within one assignment.
        own = {score.stage for score in self.scores.stages}
        everyones = downloaded_stages(self._records.downloads.values())
        choices = [own, set() if own - {NO_STAGE} else everyones]
        if adjustment.options == {"accept"}:
            held = {score.stage for score in self.scores.stages if score.result.provisional}
            choices.append(held or {s.stage for s in self.scores.stages if s.result.review})
            choices.append(own - {NO_STAGE})
        is_comment = adjustment.options == {"comment"}
        if (adjustment.moves_work and NO_STAGE in own) or (is_comment and own == {NO_STAGE}):
            return [NO_STAGE]
        for stages in filter(None, choices):
            parts = course.handed_in_with(min(stages))
            if NO_STAGE not in stages and stages <= set(parts):
                return parts
        if adjustment.accept and adjustment.score is None and own <= {NO_STAGE}:
            raise GuesskitError(f"{self._person.label} has no score to accept. Give a --score.")
        theirs = [one for one in course.assignments if own.intersection(one.stages)]
        names = ", ".join(one.name for one in (theirs if len(theirs) > 1 else course.assignments))
        label = self._person.label
        raise GuesskitError(f"Say which stage of {label} this is about, with --stage: {names}.")

    def _mark(self, stage: str, adjustment: Adjustment) -> list[Decision]:
        """Return the decisions that score, comment on, excuse or accept one stage."""
        exercise, graded = adjustment.exercise or WHOLE, self.scores.graded(stage)
        asked, about = adjustment.options - {"stage"}, self.about(stage, "accept", {})
        unread = self.scores.unread(stage, NO_STAGE)
        comment = {"text": adjustment.comment}
        if unread and asked == {"comment"} and not graded:
            return [replace(about, stage=NO_STAGE, kind="comment", details=comment)]
        scores_stage = adjustment.score is not None and not exercise
        if adjustment.accept and not (graded or scores_stage):
            label = self._person.label
            raise GuesskitError(f"{label} has no score to accept for `{stage}`. Give a --score.")
        needs_work = exercise or not (graded or scores_stage or asked == {"excuse"})
        if needs_work and not (graded and graded.program):
            raise self._no_graded_work(stage)
        decisions, name = [], {"exercise": exercise} if exercise else {}
        if adjustment.score is not None:
            score = self._checked_score(stage, exercise, adjustment.score)
            decisions.append(replace(about, kind="score", details=name | {"score": score}))
        if adjustment.comment is not None:
            decisions.append(replace(about, kind="comment", details={**name, **comment}))
        if adjustment.excuse:
            decisions.append(replace(about, kind="excuse"))
        # A file of no known stage is set aside too, unless it may be for another of their stages.
        others = {score.stage for score in self.scores.stages} - {stage, NO_STAGE}
        aside = [file.content for file in unread if file.stage == stage or not (graded and others)]
        if adjustment.accept or (scores_stage and aside):
            reasons = graded.reasons if graded and adjustment.accept else []
            decisions.append(replace(about, details={"reasons": reasons, "files": aside}))
        return decisions

    def _no_graded_work(self, stage: str) -> GuesskitError:
        label = self._person.label
        return GuesskitError(f"{label} has no graded work for `{stage}`. Give the stage a --score.")

    def _checked_score(self, stage: str, exercise: str, score: float) -> float:
        exercises = self._course.stage(stage).exercises
        most = sum(one.points for one in exercises if exercise in (one.name, WHOLE))
        _refuse_out_of_range(exercise or stage, score, most)
        if exercise and WHOLE in decisions_by_stage(self.earlier.values())[stage].scores:
            raise GuesskitError(f"All of `{stage}` has a manual score. Change it, or --undo.")
        return round(score, 2)

    def _attempt(self, stage: str, number: int) -> Attempt:
        found = {attempt.number: attempt for attempt in self.attempts(stage)}
        if number not in found:
            message = f"{self._person.label} has no attempt {number} at `{stage}`."
            raise GuesskitError(f"{message} `guesskit history` lists them.")
        return found[number]

    def attempts(self, stage: str) -> list[Attempt]:
        """Return the attempts that are this person's now, numbered as in `guesskit history`."""
        ever = list_attempts(self._scorer.submissions.ever(self._person, stage))
        numbers = {attempt.copy.content: attempt.number for attempt in ever}
        own = list_attempts(self._submissions_for(stage))
        return [replace(attempt, number=numbers[attempt.copy.content]) for attempt in own]

    def _choose(self, stage: str, attempt: Attempt) -> list[Decision]:
        if not attempt.submission.entry.stage:
            raise GuesskitError(f"{attempt.copy.file} could not be graded. Give a --score for it.")
        among = sorted({other.copy.content for other in self.attempts(stage)})
        details = {"content": attempt.copy.content, "file": attempt.copy.file, "among": among}
        return [Decision(self._row(stage), stage, "attempt", details)]

    def _move(
        self, stage: str, number: int | None, receivers: list[Person], own: dict[int, Decision]
    ) -> list[Decision]:
        """Return the decisions that give work to the receivers, or withdraw it if there are none.

        `number` picks one attempt, and `own` are the person's decisions about the stage. If all the
        work goes, its marks are undone here, and copied to each receiver who has no work yet.
        """
        chosen = self.attempts(stage) if number is None else [self._attempt(stage, number)]
        if receivers:  # Work that was just given to them stays, so that two files can be swapped.
            chosen = [attempt for attempt in chosen if not attempt.submission.reassigned] or chosen
        if not chosen:
            raise GuesskitError(f"{self._person.label} has no work for `{stage}`.")
        contents = sorted(attempt.copy.content for attempt in chosen)
        hand_ins = {
            a.number
            for a in self._submissions_for(stage)
            for c in a.copies
            if c.content in contents
        }
        files = [attempt.copy.file for attempt in chosen]
        details = {"contents": contents, "hand_ins": sorted(hand_ins), "files": files}
        move = Decision(self._row(stage), stage, "move", details)
        others = [person for person in receivers if person.key != self._person.key]
        personal = "move", "excuse", "extra_attempts"
        marks = {key: d for key, d in own.items() if d.kind not in personal}
        marks = marks if len(chosen) == len(list_attempts(self._submissions_for(stage))) else {}
        decisions = []
        for person in others:
            decisions.append(replace(move, to=person.rows[0]))
            if all(submission.stage != stage for submission in self._scorer.submissions.of(person)):
                decisions += self._copy_marks(stage, list(marks.values()), person)
        if len(others) < len(receivers):  # The sender is one of the receivers.
            return [*decisions, replace(move, to=move.row)]
        return (decisions or [move]) + undo_decisions(marks)

    def _copy_marks(self, stage: str, marks: list[Decision], receiver: Person) -> list[Decision]:
        """Return copies of the sender's manual marks, for the student who is given the work.

        Raise an error if a mark is held because a regrade now gives more points than it does. Its
        copy would count as a new mark, and so be final although nobody has looked at it again.
        """
        graded = self.scores.graded(stage)
        if marks and graded and any(d.code == "mark_overtaken" for d in graded.result.doubts):
            raise GuesskitError(
                f"The checks now give {self._person.label} more than a mark that was set by hand. "
                "Keep or change that mark first, because it goes with the work."
            )
        return [replace(mark, row=receiver.rows[0]) for mark in marks]

    def _submissions_for(self, stage: str) -> list[Submission]:
        return [submission for submission in self._submissions if submission.stage == stage]

    def _row(self, stage: str) -> int:
        """Return the row to store a decision under.

        That is the row that sent the work, unless a team shares it, or else the person's own row
        on a roster.
        """
        records, person = self._records, self._person
        parts = self._course.handed_in_with(stage)
        shared = person.team_names.keys() & {
            a.listing.assignment for a in self._submissions_for(stage)
        }
        sent = [a.row for a in self._submissions_for(stage) if a.row in person.rows and not shared]
        listings = {row: records.listings[records.listed[row].listing] for row in person.rows}
        listed = sorted(
            person.rows,
            key=lambda r: (not listings[r].is_roster, listings[r].assignment not in parts),
        )
        return (sent or listed)[0]


def _refuse_out_of_range(name: str, score: float, most: float) -> None:
    if not 0 <= score <= most:
        raise GuesskitError(f"A score for `{name}` is from 0 to {most:g}.")


def undo_decisions(decisions: dict[int, Decision]) -> list[Decision]:
    """Return the decisions that undo these ones."""
    return [
        Decision(d.row, d.stage, "undo", {"of": key, "number": d.number}, d.to)
        for key, d in decisions.items()
    ]
