"""Describe one assignment to a student: its rules, their attempts, and their released grade.

Only `grade`, `feedback` and `requests` read scores or marks, and they are empty before release.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from guesskit._util.words import count_of, format_number
from guesskit.course.data_files import hand_in_files
from guesskit.course.model import Assignment, Attempts, Stage
from guesskit.gradebook.regrade_requests import RegradeRequest
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.records import Person
from guesskit.instructor.reporting import FeedbackBuilder
from guesskit.reports.html.pages import StageFeedback
from guesskit.web.jobs.releases import stages_in_release
from guesskit.web.server.hand_ins.attempts import AttemptView, view_attempts
from guesskit.web.server.hand_ins.standing import Standing, has_downloaded_work, standing_of
from guesskit.web.server.released import ReleasedGrade, released_grades
from guesskit.web.server.site import Visitor
from guesskit.web.server.students import regrades


@dataclass
class AssignmentView:
    """This is one student's view of an assignment. The scorer must have that student's records."""

    visitor: Visitor
    scorer: Scorer
    assignment: Assignment
    now: datetime

    @cached_property
    def standing(self) -> Standing:
        book, person = self.visitor.book, self.visitor.person
        return standing_of(book, self.scorer, person, self.assignment, self.now)

    @cached_property
    def attempts(self) -> list[AttemptView]:
        return view_attempts(self.visitor, self.scorer, self.standing)

    @property
    def has_handed_in(self) -> bool:
        return any(attempt.has_work for attempt in reversed(self.attempts))

    @property
    def rules(self) -> Attempts:
        return self.visitor.course.attempts_for(self.assignment)

    @property
    def parts(self) -> list[Stage]:
        course = self.visitor.course
        return list(map(course.stage, course.graded_parts(self.assignment)))

    @property
    def lessons(self) -> list[Stage]:
        return stages_in_release(self.visitor.course, self.assignment)

    @property
    def files(self) -> list[str]:
        """Return the names of the files that the student should hand in."""
        return [*dict.fromkeys(name for part in self.parts for name in hand_in_files(part))]

    @cached_property
    def teammates(self) -> list[Person]:
        return [person for person, _ in self.visitor.team(self.assignment)[1:]]

    @property
    def days_late(self) -> int:
        """Return how many days late a hand-in would be now."""
        return self.scorer.deadlines.days_past(self.standing.deadline, self.now)

    @cached_property
    def has_other_work(self) -> bool:
        """Return whether the student has work in a download that is for this assignment."""
        return has_downloaded_work(self.scorer, self.visitor.person, self.assignment.stages)

    @property
    def late_policy(self) -> str:
        """Say what lateness costs."""
        policy, sentences = self.scorer.deadlines.policy, []
        if self.standing.deadline.lms_deducts:
            return "Your course’s LMS takes points off for lateness, by its own rule."
        if not self.scorer.deadlines.lateness_costs:
            return "Late work is marked as late, but loses no points."
        if policy.percent_per_day and policy.zero_after_days != 0:
            percent = format_number(policy.percent_per_day)
            sentences.append(f"Each day late, or part of a day, takes {percent}% off your score.")
        if (days := policy.zero_after_days) is not None:
            work = f"Work that is more than {count_of(days, 'day')} late" if days else "Late work"
            besides = ", not counting free days," if policy.free_days else ""
            sentences.append(f"{work}{besides} scores 0.")
        if policy.grace_minutes:
            grace = count_of(policy.grace_minutes, "minute")
            sentences.append(f"Work within {grace} of the deadline is on time.")
        return " ".join(sentences)

    @cached_property
    def late_warning(self) -> str:
        """Warn if a hand-in now would cost points by replacing work that is less late."""
        own, costs = self.visitor, self.scorer.deadlines.lateness_costs
        if self.standing.refusal or self.rules.counts == "best" or not costs:
            return ""
        if warning := self._late_warning_for(self.scorer, own.person, self.standing):
            return warning
        for person in self.teammates:  # A teammate may not have this student's extension.
            scorer = own.new_scorer(person)
            standing = standing_of(own.book, scorer, person, self.assignment, self.now)
            if self._late_warning_for(scorer, person, standing):
                return (
                    "A hand-in now is late for one of your team, and replaces their earlier work. "
                    "Their grade may go down, even if the new work is better."
                )
        return ""

    def _late_warning_for(self, scorer: Scorer, person: Person, standing: Standing) -> str:
        if not (days := self.scorer.deadlines.days_past(standing.deadline, self.now)):
            return ""
        earlier = reversed(view_attempts(self.visitor, scorer, standing))
        last = next((attempt for attempt in earlier if attempt.has_work), None)
        if last and last.days_late < days:
            was = f"{count_of(last.days_late, 'day')} late" if last.days_late else "on time"
            replaced = f"attempt {last.number}, which was {was}"
        elif not last and has_downloaded_work(scorer, person, self.assignment.stages):
            replaced = "the work that you handed in elsewhere"
        else:
            return ""
        return (
            f"A hand-in now is {count_of(days, 'day')} late, and replaces {replaced}. "
            "Your grade may go down, even if the new work is better."
        )

    @cached_property
    def grade(self) -> ReleasedGrade | None:
        if not self.standing.is_released:
            return None
        own, people = self.visitor, self.visitor.class_list.people
        grades = released_grades(own.book, own.course, people, self.assignment, [own.person])
        return grades.get(own.person.key)

    @cached_property
    def feedback(self) -> list[StageFeedback]:
        """Return the feedback that an export would send. A held grade gets none."""
        if not self.grade or self.grade.state != "final":
            return []
        builder = FeedbackBuilder(self.visitor.course, self.visitor.book.blobs)
        built = builder.build(self.grade.scores)
        views = [view for score, view in built if score.stage in self.assignment.stages]
        return [view for view in views if view.result.stage] or views

    @cached_property
    def requests(self) -> list[RegradeRequest]:
        return regrades.requests_of(self.visitor, self.assignment) if self.grade else []
