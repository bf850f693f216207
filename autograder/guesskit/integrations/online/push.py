"""`guesskit push`: work out which grades may go to the LMS, show them, and send them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import PurePath

from guesskit._util.words import count_of, format_number, join_names
from guesskit.course.model import Course
from guesskit.gradebook.outdated import refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.closing import withheld_notes
from guesskit.instructor.export_grades import grades_to_export
from guesskit.instructor.reporting import FeedbackBuilder
from guesskit.instructor.result_cache import Progress
from guesskit.integrations.online.assignments import MatchedAssignment
from guesskit.integrations.online.client import (
    LmsClient,
    LmsError,
    LmsGrade,
    LmsSubmission,
    Refused,
    TokenRefused,
)
from guesskit.integrations.online.memory import EXCUSED, Memory, PulledAssignment
from guesskit.integrations.online.sending import GradeSender, PlannedChange, WantedGrade, score_of
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.final_grades import FinalGrade, choose_grades, scale_factor
from guesskit.reports.exports.lms_comment import comment_text
from guesskit.reports.html.pages import feedback_page
from guesskit.reports.terminal.summaries import section
from guesskit.results.hidden_cases import has_hidden_case

# These are the titles under which students are left out. Each is completed with the LMS's name.
_HELD = "Held until you settle them with `guesskit review`"
_NEWER = "Changed in {} since the last pull, so run `guesskit pull`"
_UNRELEASED = "They can still hand in on the course server, until you run `guesskit close`"
_NO_WORK = "No work from them"
_CANNOT = "Their grades in {} cannot be changed from here"
_NOT_ENROLLED = "Work that belongs to none of the students in {}"


@dataclass
class AssignmentPlan:
    """What a push would change in one assignment, and whom it leaves out."""

    match: MatchedAssignment
    sender: GradeSender
    heading: str = ""
    changes: list[PlannedChange] = field(default_factory=list)
    unchanged: int = 0
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by title
    # These remarks are about grades that are sent, but that the instructor may want to check.
    remarks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        """Yield the plan as it is shown, without the changes that would overwrite something."""
        yield from ["", self.heading, *self.notes]
        hides_names = self.match.theirs.is_anonymous
        safe = [
            f"{'A student' if hides_names else one.wanted.label}: {one.describe()}"
            for one in self.changes
            if not one.conflicts
        ]
        yield from section("To send", sorted(safe))
        yield from section("Check these before you send them", self.remarks)
        for title, lines in self.left_out.items():
            yield from section(f"Left out. {title.format(self.match.system)}", lines)


class ClassScores:
    """The gradebook's scores, with the student in the LMS that each belongs to."""

    def __init__(self, course: Course, book: Gradebook, client: LmsClient) -> None:
        refuse_unfinished(book)
        self.course, self.book = course, book
        self.people, records = book.people(), book.records()
        self.scorer = Scorer(course, records, self.people, book.blobs)
        self.all = [self.scorer.score(person) for person in self.people]
        self.labels = {one.id: f"{one.name} ({one.id})" for one in client.students()}
        by_id = {
            pair: scores
            for scores in self.all
            for row in scores.person.rows
            if records.listings[records.listed[row].listing].system == client.system
            for pair in records.listed[row].student.ids.items()
        }
        own_ids = {one.id: next(iter(one.ids.items())) for one in client.students()}
        self.by_student = {
            student: by_id[pair] for student, pair in own_ids.items() if pair in by_id
        }
        self._feedback = FeedbackBuilder(course, book.blobs)

    def page(self, student: str, stages: Collection[str]) -> bytes:
        """Return a student's feedback page for these stages alone."""
        views = [v for s, v in self._feedback.build(self.by_student[student]) if s.stage in stages]
        report = ClassReport(self.course.settings.title, self.course.graded_stages, [])
        return feedback_page(report, [view for view in views if view.result.stage] or views)

    def shows_hidden_case(self, student: str, stages: Collection[str]) -> bool:
        closed = (s for s in self.by_student[student].stages if s.stage in stages and s.is_closed)
        return any(has_hidden_case(one) for score in closed for one in score.result.exercises)

    def can_hand_in(self, student: str, stages: Sequence[str]) -> bool:
        """Return whether the course server takes work for these stages from a student."""
        scorer, person = self.scorer, self.by_student[student].person
        is_served = scorer.due_stages.on_server.intersection(stages)
        return bool(is_served) and not scorer.is_released(person, stages, datetime.now(UTC))

    def sources(self, student: str, stages: Collection[str]) -> set[str]:
        """Return the paths of the downloads that a student's own work for these stages came in."""
        scores = (score for score in self.by_student[student].stages if score.stage in stages)
        sent = (score.attempt.submission for score in scores if score.attempt)
        return {one.listing.path for one in sent if not one.reassigned}


def plan_push(
    scores: ClassScores, memory: Memory, client: LmsClient, match: MatchedAssignment
) -> AssignmentPlan:
    """Return what would change in an assignment that has been pulled. Nothing is sent."""
    theirs = match.theirs
    plan = AssignmentPlan(match, GradeSender(memory, client, theirs))
    if theirs.cannot_push:
        plan.heading = f"{theirs.name}: nothing can be sent. {theirs.cannot_push}"
        return plan
    _Planner(plan, scores, memory, client).fill_in()
    out_of = f", out of {theirs.max_points:g}" if theirs.max_points else ""
    counts = f"{len(plan.changes):,} to change, {plan.unchanged:,} already right"
    plan.heading = f"{theirs.name}{out_of}: {counts}."
    plan.notes += withheld_notes(scores.scorer, scores.all, scores.book.folder, match.stages)
    # Excuses go first, because a grade for a whole team is not given to an excused member.
    plan.changes.sort(key=lambda one: not one.change.excuse)
    return plan


class _Planner:
    """This decides for each student in one assignment whether to change their grade."""

    def __init__(
        self, plan: AssignmentPlan, scores: ClassScores, memory: Memory, client: LmsClient
    ) -> None:
        self._plan, self._scores, self._memory, self._client = plan, scores, memory, client
        self._match, self._theirs = match, theirs = plan.match, plan.match.theirs
        people, records = scores.people, scores.scorer.records
        grades, formula = grades_to_export(
            scores.course, scores.book, records, people, match.stages
        )
        keys = {student: own.person.key for student, own in scores.by_student.items()}
        finals = choose_grades(people, grades, formula, placed := set(keys.values()))
        self._finals = {student: finals[key] for student, key in keys.items()}
        self._strangers = [
            person.label
            for person in people
            if person.key not in placed and finals[person.key].state in ("ready", "held")
        ]
        self._factor = scale_factor(
            theirs.name, theirs.max_points, formula, memory.scales(theirs.id)
        )
        plan.notes += _scale_notes(match, formula.out_of, self._factor)
        self._present: dict[str, LmsGrade] = {}
        # These students' work, deadline or excuse has changed in the LMS since the last pull.
        self._changed: set[str] = set()

    def fill_in(self) -> None:
        # The grades are read before the submissions. Work that arrives before the second read then
        # counts as changed, and work that arrives after it is noticed just before sending.
        self._present = present = self._plan.sender.read(self._scores.labels)
        listed = [one for one in self._client.submissions(self._theirs) if one.student in present]
        # Somebody who has left the course may still be in a team, and would get its grade.
        if others := {n for one in listed for n in one.graded_with} - self._scores.labels.keys():
            present |= self._plan.sender.read(others)
        memory, theirs, wanted = self._memory, self._theirs, {}
        stamps = (memory.pulled(theirs.id) or PulledAssignment()).stamps
        self._changed = {
            s.student for s in listed if stamps.get(s.student) != memory.stamp(theirs, s)
        }
        for one in listed:
            if obstacle := self._obstacle(one):
                self._leave_out(one, *obstacle)
            else:
                wanted[one.student] = self._wanted(one)
        for one in listed:
            if one.student in wanted:
                self._add(one, wanted)
        self._plan.left_out[_NOT_ENROLLED] += self._strangers

    def _obstacle(self, one: LmsSubmission) -> tuple[str, str] | None:
        """Return the heading and the reason for leaving a student out, or None to include them."""
        match, theirs = self._match, self._theirs
        final = self._finals.get(one.student, FinalGrade("no_work"))
        if one.student in self._changed and (one.attempts or final.state != "no_work"):
            return _NEWER, ""
        if self._memory.is_excused_by_others(theirs.id, one):
            return _CANNOT, "They are excused there."
        if final.state in ("ready", "held") and self._scores.can_hand_in(one.student, match.stages):
            return _UNRELEASED, ""
        if final.state == "held":
            return _HELD, final.reason
        if final.state == "no_work":
            shared = "They are in no team, and the work of such students was not given to them."
            return _NO_WORK, shared if one.is_owner_unknown and one.attempts else ""
        if final.state == "excused":
            advice = f"They are excused here. Exclude this grade in {match.system}'s gradebook."
            return None if self._client.can_excuse else (_CANNOT, advice)
        if not one.attempts and match.listing_path in self._scores.sources(
            one.student, match.stages
        ):
            return _CANNOT, "The work that was graded is no longer there."
        if self._changed and self._scores.shows_hidden_case(one.student, match.stages):
            return _NEWER, "Their feedback shows a hidden case, and a classmate may have more time."
        if theirs.max_points and round(final.score * self._factor - theirs.max_points, 2) > 0:
            return _CANNOT, f"{format_number(final.score * self._factor)} is above the maximum."
        return None

    def _wanted(self, one: LmsSubmission) -> WantedGrade:
        match, theirs, labels = self._match, self._theirs, self._scores.labels
        final, label = self._finals[one.student], labels[one.student]
        score, lines = format_number(final.score * self._factor), list(final.comment)
        reached = (n for n in one.graded_with if n in self._present)
        teammates = tuple((n, labels.get(n, f"user {n}")) for n in reached)
        if final.state == "excused":
            score, teammates = EXCUSED, ()
            if not self._present[one.student].comment:
                return WantedGrade(one.student, label, score)
            # This replaces our earlier comment, which states a score.
            lines = [f"{match.ours.title or match.ours.name}: Excused"]
        elif self._factor != 1:
            lines.append(f"In {match.system} that is {score} of {theirs.max_points:g}.")
        comment = comment_text(lines) if theirs.takes_comment else None
        page = self._scores.page(one.student, match.stages) if theirs.takes_file else None
        return WantedGrade(one.student, label, score, comment, page, teammates)

    def _add(self, one: LmsSubmission, wanted: dict[str, WantedGrade]) -> None:
        """Add a student's change to the plan, if they need one and it can be made."""
        plan, own, locked = self._plan, wanted[one.student], self._present[one.student].locked
        differing = [
            label
            for n, label in own.teammates
            if n in self._scores.labels and not self._present[n].is_excused
            if n not in wanted or wanted[n].score not in (own.score, EXCUSED)
        ]
        if not (planned := plan.sender.compare(own, self._present)):
            plan.unchanged += 1
        elif locked or one.is_reopened:
            self._leave_out(one, _CANNOT, locked or "A new attempt is open, and has no work yet.")
        elif differing and planned.changes_score:
            why = (
                f"The same grade would go to {join_names(differing)}, whose own differs or is left "
                "out. In the assignment's settings, assign grades to each student individually."
            )
            self._leave_out(one, _CANNOT, why)
        else:
            plan.changes.append(planned)
            if remarks := " ".join(self._remarks(one.student)):
                plan.remarks.append(f"{own.label}: {remarks}")

    def _remarks(self, student: str) -> Iterator[str]:
        final, match = self._finals[student], self._match
        if final.remarks:
            yield final.remarks
        if final.missing:
            yield f"Nothing came for {join_names(final.missing, code=True)}, which counts 0."
        for path in self._scores.sources(student, match.stages) - {match.listing_path}:
            yield f"The work that counts came from {PurePath(path).name}."

    def _leave_out(self, one: LmsSubmission, title: str, reason: str) -> None:
        label, score = self._scores.labels[one.student], score_of(self._present[one.student])
        stays = f"Their grade there stays {score}." if score not in ("", EXCUSED) else ""
        said = f"{reason} {stays}".strip()
        self._plan.left_out[title].append(f"{label}: {said}" if said else label)


def _scale_notes(match: MatchedAssignment, out_of: float, factor: float) -> Iterator[str]:
    if (most := match.theirs.max_points) and round(most - out_of, 2):
        ours = f"The work is out of {format_number(out_of)} here"
        if factor == 1:
            yield f"{ours}, and its points are sent as they are. To convert them, give --scale."
        else:
            yield f"{ours}, so scores are converted. To send plain points, give --no-scale."


@dataclass
class PushOutcome:
    """What became of the changes that were to be sent."""

    sent: int = 0
    failed: list[str] = field(default_factory=list)
    deductions: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: LmsError | None = None  # why the push stopped early, if it did

    def lines(self, system: str) -> Iterator[str]:
        yield f"Sent {count_of(self.sent, 'change')} to {system}, and read back what was sent."
        yield from dict.fromkeys(self.notes)
        yield from section(f"{system} has taken points off for lateness", self.deductions)
        yield from section("These were not sent, or did not arrive whole", self.failed)
        if self.failed or self.error:
            yield from ["", "Run `guesskit push` again to go on. It sends nothing twice."]


def send_changes(
    chosen: Sequence[tuple[AssignmentPlan, PlannedChange]], progress: Progress = lambda *_: None
) -> PushOutcome:
    """Send the changes in turn. Stop if the token is refused, or the site fails twice in a row."""
    outcome, failed_before = PushOutcome(), False
    for done, (plan, planned) in enumerate(chosen, start=1):
        who = f"{planned.wanted.label}, {plan.match.theirs.name}"
        try:
            grade = plan.sender.send(planned)
        except LmsError as error:
            is_fault = not isinstance(error, Refused)
            if isinstance(error, TokenRefused) or (is_fault and failed_before):
                return replace(outcome, error=error)
            outcome.failed.append(f"{who}: {error}")
            failed_before = is_fault
        else:
            outcome.sent, failed_before = outcome.sent + 1, False
            outcome.notes += filter(None, [plan.match.theirs.after_push])
            if grade.deducted and grade.score is not None:
                left = format_number(grade.score - grade.deducted)
                outcome.deductions.append(f"{who}: {planned.wanted.score} counts as {left}")
        progress("Sending", done, len(chosen))
    return outcome
