"""Save what a marker does to a student's work."""

from flask import Blueprint, abort, request

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.gradebook.adjustments import Adjuster, Adjustment, undo_decisions
from guesskit.gradebook.regrade_requests import answer_decisions
from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.storage.records import Decision, Person
from guesskit.reports.student_work import number_cell, with_modules
from guesskit.reports.wording import points, standing
from guesskit.web.marking import forms, issues
from guesskit.web.marking.context import context
from guesskit.web.marking.forms import Reply, StalePageError, number, typed_text, whole_number
from guesskit.web.marking.snapshot import StudentView

routes = Blueprint("marks", __name__)
ITEM_IS_GONE = "That item was taken out of the rubric while you had this page open."


@routes.post("/mark")
def mark() -> Reply:
    """Store one mark for a student, their team or their group of answers."""
    stage, action = request.form["stage"], request.form["action"]
    students = [context.student(one) for one in request.form["students"].split()] or abort(400)
    shown = students[0]
    form, item = MarkForm(shown), context.snapshot.hand_in(shown, stage)
    if action in ("line", "unline"):
        students = context.snapshot.with_teammates(shown, stage)
    elif action == "excuse" or form.receivers:
        students = [shown]
    saved = forms.recorder().decide([s.person for s in students], form.decisions, form.receivers)
    context.refresh()
    said = "Nothing changed: that was already saved."
    if saved.number is not None:
        who = count_of(len(students), "student") if students[1:] else context.name(shown)
        scores = dict.fromkeys(_score_now(context.student(s.id), stage) for s in students)
        said = f"Saved for {who}: {join_names(scores, limit=5)}."
    go = shown.work_url(stage) if action in ("attempt", "give", "withdraw") else None
    if "work" in request.form and item.topic and stage not in context.student(shown.id).issues:
        following = item.next_in(context.snapshot.queue)
        go = following.url if following else "/"
    return forms.saved_reply(saved, said, students) | {"go": go}


@routes.post("/here")
def report_presence() -> Reply:
    """Note what a tab has open. Answer with who else has it open, and what they have changed."""
    stage, students = request.form["stage"], forms.students_in_form()
    subjects = [f"{student.id} {stage}" for student in students]
    others = context.site.presence.enter(context.marker.name, request.form["tab"], subjects)
    return {"others": others, "warn": forms.others_changes(students, stage) if students else []}


def _score_now(student: StudentView, stage: str) -> str:
    if "answer" in request.form and (answer := student.answer(stage, request.form["exercise"])):
        result = answer.result
        return "not marked" if result.needs_review else points(result.score, result.max_score)
    if graded := student.graded(stage):
        return standing(graded.result)
    return "excused" if stage in student.scores.excused else "no score"


class MarkForm:
    """Turns the form that was sent to /mark into decisions, for one student at a time."""

    def __init__(self, shown: StudentView) -> None:
        self.shown, self.fields = shown, request.form
        self.stage, self.action = self.fields["stage"], self.fields["action"]
        self.exercise = self.fields.get("exercise") or None
        self.attempt = whole_number(self.fields["attempt"]) if self.fields.get("attempt") else None
        # A marker can choose all the parts of an assignment, unless they name one attempt.
        self.scope = (not self.attempt and self.fields.get("assignment")) or self.stage or None
        self.receivers = self._receivers()
        self._attempt_content = ""
        self._group_marks: set[str] = set()

    def _receivers(self) -> list[Person]:
        """Return the people to whom the form gives the work, if it gives it away."""
        snapshot, receivers = context.snapshot, []
        if self.action == "give":
            parts = snapshot.course.handed_in_with(self.stage) if self.stage else []
            for name in filter(None, map(str.strip, self.fields["to"].split(";"))):
                receivers += forms.people_named(name, parts)
            if not receivers:
                raise GuesskitError("Type the name or id of the student whose work it is.")
        elif self.action == "resolve" and (chosen := self._resolution(self.shown.scores)):
            owner = chosen[1].owner
            receivers = [snapshot.student(owner).person] if owner else []
        return receivers

    def decisions(self, adjuster: Adjuster) -> list[Decision]:
        """Return the decisions for one student. Refuse work that the marker has not seen."""
        self._refuse_unseen_work(adjuster)
        stage, exercise, fields = self.stage, self.exercise, self.fields
        match self.action:
            case "resolve":
                return self._resolve(adjuster)
            case "line":
                return self._add_line_comment(adjuster)
            case "unline":
                place, text = fields["place"], typed_text("text")
                return undo_decisions(self._earlier(adjuster, "line", place=place, text=text))
            case "reply":
                return self._answer_request(adjuster)
            case "rubric":
                return self._toggle_item(adjuster)
            case "attempt" | "withdraw":
                return self._choose_or_withdraw(adjuster)
            case "score" if "remove" in fields:
                return undo_decisions(self._earlier(adjuster, "score", exercise=exercise))
            case "score":
                change = Adjustment(stage or fields["for_stage"], exercise, number(fields["score"]))
            case "comment":
                change = Adjustment(stage or None, exercise, comment=typed_text("text"))
            case "clear":
                change = Adjustment(stage, fields["exercise"], undo=True)
            case "late":
                change = Adjustment(stage, late_days=whole_number(fields["days"]))
            case "give":
                change = Adjustment(self.scope, attempt=self.attempt, give_to=("",))
            case "excuse":
                change = Adjustment(self.scope, excuse=True)
            case _:
                abort(400)
        return adjuster.decisions(change, self.receivers)

    def _is_shown(self, adjuster: Adjuster) -> bool:
        return adjuster.scores.person.key == self.shown.person.key

    def _refuse_unseen_work(self, adjuster: Adjuster) -> None:
        if "answer" in self.fields:
            graded = adjuster.scores.graded(self.stage)
            answer = issues.answer_of(graded, self.exercise or "")
            is_as_seen = (
                answer is not None
                and self.fields["answer"] in (answer.kind, answer.kind_before_repair)
                and str(answer.automatic) in self.fields["automatic"].split()
            )
            if answer and self.action not in ("line", "unline"):
                self._group_marks.add(answer.marks)
            if len(self._group_marks) > 1:
                raise StalePageError("Somebody has left this group since you opened it.")
        elif self._is_shown(adjuster):
            is_as_seen = issues.work_version(adjuster.scores, self.stage) == self.fields["work"]
        else:
            shared = self.shown.scores.team_work(self.stage)
            if adjuster.scores.team_work(self.stage) != shared:
                raise StalePageError("A teammate’s work has changed since you opened this page.")
            return
        if not is_as_seen:
            raise StalePageError(
                "This work or its result has changed since you opened it. Here it is again."
            )

    def _resolution(self, scores: StudentScores) -> tuple[issues.Issue, issues.Resolution] | None:
        """Return the issue and the resolution that the marker chose, or None if it is settled."""
        for issue in issues.find_issues(scores, self.stage):
            if issue.id == self.fields["issue"]:
                choices = dict(enumerate(issues.resolutions_of(issue, scores, self.stage)))
                return issue, choices.get(whole_number(self.fields["resolution"])) or abort(400)
        return None

    def _resolve(self, adjuster: Adjuster) -> list[Decision]:
        if not (chosen := self._resolution(adjuster.scores)):
            if self._is_shown(adjuster):
                raise StalePageError("This was settled while you had it open. Here it is again.")
            return []
        issue, resolution = chosen
        if resolution.owner:
            return adjuster.decisions(Adjustment(self.scope, give_to=("",)), self.receivers)
        if resolution.adjustment:
            return adjuster.decisions(resolution.adjustment, [])
        # Only this issue is accepted. Any other reason to hold the score is still to be asked.
        name = issue.exercise.name if issue.exercise else ""
        prefixes = tuple(f"{doubt.code} {name} " for doubt in issue.doubts)
        graded = adjuster.scores.graded(self.stage)
        reasons = [key for key in graded.reasons if key.startswith(prefixes)] if graded else []
        unread = adjuster.scores.unread(self.stage) if issue.topic == "unread" else []
        files = [file.content for file in unread]
        return [adjuster.about(self.stage, "accept", {"reasons": reasons, "files": files})]

    def _earlier(self, adjuster: Adjuster, kind: str, **details: object) -> dict[int, Decision]:
        """Return this stage's decisions in force that are of one kind and have these details."""
        return {
            key: d
            for key, d in adjuster.earlier.items()
            if (d.kind, d.stage) == (kind, self.stage)
            and all(d.details.get(name) == value for name, value in details.items())
        }

    def _add_line_comment(self, adjuster: Adjuster) -> list[Decision]:
        graded, place = adjuster.scores.graded(self.stage), self.fields["place"]
        program = graded.program if graded else None
        cells = with_modules(*context.book.blobs.program(program)) if program else []
        lines = (line for cell in cells if cell.is_code for line in number_cell(cell, ()).lines)
        if not (line := next((line for line in lines if line.place == place), None)):
            raise GuesskitError("You can comment only on a line of the attempt that counts.")
        if not (text := typed_text("text")):
            raise GuesskitError("The comment is empty.")
        details = {"place": place, "code": line.text.strip(), "text": text}
        is_there = self._earlier(adjuster, "line", **details)
        return [] if is_there else [adjuster.about(self.stage, "line", details)]

    def _answer_request(self, adjuster: Adjuster) -> list[Decision]:
        """Answer a regrade request, and set its exercise's score if the marker has changed that."""
        wanted = whole_number(self.fields["request"])
        asked = next((one for one in self.shown.requests if one.number == wanted), None)
        if not asked or asked.stage != self.stage:
            abort(400)
        if not (text := typed_text("text")):
            raise GuesskitError("Write an answer for the student, even if the score stays.")
        decisions = answer_decisions([*context.snapshot.changes[wanted].decisions.values()], text)
        score, shown = self.fields.get("score", "").strip(), self.fields.get("shown_score")
        if score and (not shown or number(score) != number(shown)):
            change = Adjustment(self.stage, asked.exercise, number(score))
            decisions += adjuster.decisions(change, [])
        return decisions

    def _toggle_item(self, adjuster: Adjuster) -> list[Decision]:
        name, _, state = self.fields["item"].rpartition(" ")
        if not (item := adjuster.rubrics.get(name)) or item.exercise != self.exercise:
            raise StalePageError(ITEM_IS_GONE)
        details = {"item": name, "exercise": item.exercise, "text": item.text, "on": state == "on"}
        return [adjuster.about(self.stage, "rubric", details)]

    def _choose_or_withdraw(self, adjuster: Adjuster) -> list[Decision]:
        """Count or withdraw an attempt. The shown student must come before their teammates."""
        attempt = self.attempt
        numbers = {one.copy.content: one.number for one in adjuster.attempts(self.stage)}
        if self._is_shown(adjuster):
            self._attempt_content = next((c for c, n in numbers.items() if n == attempt), "")
        elif attempt is not None and not (attempt := numbers.get(self._attempt_content)):
            return []  # A teammate may have the attempt under another number, or not at all.
        change = Adjustment(self.scope, attempt=attempt, withdraw=self.action == "withdraw")
        return adjuster.decisions(change, [])
