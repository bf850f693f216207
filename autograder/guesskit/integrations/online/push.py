"""`guesskit push`: work out which grades may go to the LMS, show them, and send them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from guesskit._util.words import count_of, format_number, join_names
from guesskit.course.model import Course
from guesskit.gradebook.outdated import refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.instructor.closing import withheld_notes
from guesskit.instructor.export_grades import grades_to_export
from guesskit.instructor.reporting import FeedbackBuilder
from guesskit.instructor.result_cache import Progress
from guesskit.integrations.online.assignments import MatchedAssignment
from guesskit.integrations.online.client import (
    LmsClient,
    LmsError,
    LmsGrade,
    LmsStudent,
    LmsSubmission,
    Refused,
    TokenRefused,
)
from guesskit.integrations.online.memory import EXCUSED, Memory, submission_stamp
from guesskit.integrations.online.sending import GradeSender, PlannedChange, WantedGrade, score_of
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.final_grades import FinalGrade, choose_grades, scale_factor
from guesskit.reports.exports.lms_comment import comment_text
from guesskit.reports.html.pages import feedback_page
from guesskit.reports.terminal.summaries import section

# These are the titles under which students are left out. Each is completed with the LMS's name.
_HELD = "Held until you settle them with `guesskit review`"
_NEWER = "Changed in {} since the last pull, so run `guesskit pull`"
_NO_WORK = "No work from them"
_CANNOT = "Not to be changed in {}"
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
    remarks: list[str] = field(default_factory=list)  # on grades that are sent all the same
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
        yield from section("Among those, worth a look", self.remarks)
        for title, lines in self.left_out.items():
            yield from section(f"Left out. {title.format(self.match.system)}", lines)


class PushPlanner:
    """Compares the gradebook with the LMS. It only reads from the LMS."""

    def __init__(self, course: Course, memory: Memory, client: LmsClient) -> None:
        book = memory.book
        refuse_unfinished(book)
        self._course, self._memory, self._client = course, memory, client
        self._people, records = book.people(), book.records()
        self._scorer = Scorer(course, records, self._people, book.blobs)
        self._scores = [self._scorer.score(person) for person in self._people]
        self._feedback = FeedbackBuilder(course, book.blobs)
        self._students = {student.id: student for student in client.students()}
        by_id = {
            pair: scores
            for scores in self._scores
            for row in scores.person.rows
            if records.listings[records.listed[row].listing].system == client.system
            for pair in records.listed[row].student.ids.items()
        }
        own_ids = {key: next(iter(one.ids.items())) for key, one in self._students.items()}
        self._scores_of = {key: by_id[pair] for key, pair in own_ids.items() if pair in by_id}

    def plan(self, match: MatchedAssignment) -> AssignmentPlan:
        """Return what would change in an assignment that has been pulled."""
        course, book, theirs = self._course, self._memory.book, match.theirs
        plan = AssignmentPlan(match, GradeSender(self._memory, self._client, theirs))
        if theirs.cannot_push:
            return replace(
                plan, heading=f"{theirs.name}: nothing can be sent. {theirs.cannot_push}"
            )
        records = self._scorer.records
        grades, formula = grades_to_export(course, book, records, self._people, match.stages)
        placed = {scores.person.key for scores in self._scores_of.values()}
        finals = choose_grades(self._people, grades, formula, placed)
        most = theirs.max_points
        factor = scale_factor(theirs.name, most, formula, self._memory.scales(theirs.id))
        plan.notes += _scale_notes(match, formula.out_of, factor)

        # The grades are read first, so that one of the two shows any work that comes meanwhile.
        present = plan.sender.read(self._students)
        submissions = [one for one in self._client.submissions(theirs) if one.student in present]
        pulled, wanted = self._memory.pulled(theirs.id), {}
        for one in submissions:
            student, scores = self._students[one.student], self._scores_of.get(one.student)
            final = finals[scores.person.key] if scores else FinalGrade("no_work")
            is_pulled = pulled and pulled.stamps.get(one.student) == submission_stamp(theirs, one)
            if not is_pulled and (one.attempts or final.state != "no_work"):
                _leave_out(plan, _NEWER, student, present[one.student])
            elif obstacle := self._obstacle(match, one, final, factor):
                _leave_out(plan, obstacle[0], student, present[one.student], obstacle[1])
            elif scores:
                wanted[one.student] = self._wanted(match, one, scores, final, factor, present)
        for one in submissions:
            if one.student in wanted:
                self._add(
                    plan, one, wanted, present, finals[self._scores_of[one.student].person.key]
                )
        plan.left_out[_NOT_ENROLLED] += [
            person.label
            for person in self._people
            if person.key not in placed and finals[person.key].state in ("ready", "held")
        ]
        plan.notes += withheld_notes(self._scorer, self._scores, book.folder, match.stages)
        counts = f"{len(plan.changes):,} to change, {plan.unchanged:,} already right"
        plan.heading = f"{theirs.name}{f', out of {most:g}' if most else ''}: {counts}."
        plan.changes.sort(
            key=lambda one: not one.change.excuse
        )  # A team's grade then passes them by.
        return plan

    def _obstacle(
        self, match: MatchedAssignment, one: LmsSubmission, final: FinalGrade, factor: float
    ) -> tuple[str, str] | None:
        """Return the title and the reason under which a student is left out, if they are."""
        theirs, system = match.theirs, match.system
        if one.is_excused and EXCUSED not in self._memory.sent(theirs.id, one.student).scores:
            return _CANNOT, "They are excused there."
        if final.state == "held":
            return _HELD, final.reason
        if final.state == "no_work" and one.is_owner_unknown and one.attempts:
            return _HELD, "They are in no team, and nothing shows whose the shared work is."
        if final.state == "no_work":
            return _NO_WORK, ""
        if final.state == "excused":
            message = f"They are excused here. Exclude this grade in {system}'s gradebook yourself."
            return None if self._client.can_excuse else (_CANNOT, message)
        if not one.attempts and self._counts_pulled_work(match, one.student):
            return _CANNOT, "The work that was graded is no longer there."
        if theirs.max_points and round(final.score * factor - theirs.max_points, 2) > 0:
            return _CANNOT, f"{format_number(final.score * factor)} is above the maximum."
        return None

    def _counts_pulled_work(self, match: MatchedAssignment, student: str) -> bool:
        scores = (s for s in self._scores_of[student].stages if s.stage in match.stages)
        sent = (score.attempt.submission for score in scores if score.attempt)
        return any(one.listing.path == match.listing_path and not one.reassigned for one in sent)

    def _wanted(
        self,
        match: MatchedAssignment,
        one: LmsSubmission,
        scores: StudentScores,
        final: FinalGrade,
        factor: float,
        present: dict[str, LmsGrade],
    ) -> WantedGrade:
        theirs, course, label = match.theirs, self._course, _label(self._students[one.student])
        score, lines = format_number(final.score * factor), list(final.comment)
        teammates = tuple((n, _label(self._students[n])) for n in one.graded_with if n in present)
        if final.state == "excused":
            score, teammates = EXCUSED, ()
            if not present[one.student].comment:  # Otherwise our comment would show an old score.
                return WantedGrade(one.student, label, score)
            lines = [f"{match.ours.title or match.ours.name}: Excused"]
        elif factor != 1:
            lines.append(f"In {match.system} that is {score} of {theirs.max_points:g}.")
        comment, page = comment_text(lines) if theirs.takes_comment else None, None
        if theirs.takes_file:
            views = [view for s, view in self._feedback.build(scores) if s.stage in match.stages]
            views = [view for view in views if view.result.stage] or views
            page = feedback_page(
                ClassReport(course.settings.title, course.graded_stages, []), views
            )
        return WantedGrade(one.student, label, score, comment, page, teammates)

    def _add(
        self,
        plan: AssignmentPlan,
        one: LmsSubmission,
        wanted: dict[str, WantedGrade],
        present: dict[str, LmsGrade],
        final: FinalGrade,
    ) -> None:
        """Add a student's change to the plan, if they need one and it can be made."""
        own, grade, student = wanted[one.student], present[one.student], self._students[one.student]
        scores = {n: wanted[n].score if n in wanted else "" for n, _ in own.teammates}
        differing = [
            label
            for n, label in own.teammates
            if scores[n] not in (own.score, EXCUSED) and not present[n].is_excused
        ]
        if not (planned := plan.sender.compare(own, present)):
            plan.unchanged += 1
        elif grade.locked or one.is_reopened:
            why = grade.locked or "A new attempt is open, and has no work yet."
            _leave_out(plan, _CANNOT, student, grade, why)
        elif differing and planned.changes_score:
            why = (
                f"The same grade would go to {join_names(differing)}, whose own differs or is left "
                "out. Have the assignment's settings assign grades to each student individually."
            )
            _leave_out(plan, _CANNOT, student, grade, why)
        else:
            plan.changes.append(planned)
            missing = f"Nothing came for {join_names(final.missing)}." if final.missing else ""
            if remarks := f"{final.remarks} {missing}".strip():
                plan.remarks.append(f"{own.label}: {remarks}")


def _label(student: LmsStudent) -> str:
    return f"{student.name} ({student.id})"


def _leave_out(
    plan: AssignmentPlan, title: str, student: LmsStudent, present: LmsGrade, reason: str = ""
) -> None:
    score = score_of(present)
    stays = f"Their grade there stays {score}." if score not in ("", EXCUSED) else ""
    said = f"{reason} {stays}".strip()
    plan.left_out[title].append(f"{_label(student)}: {said}" if said else _label(student))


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
        yield from section("Not sent, or not as it should be", self.failed)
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
