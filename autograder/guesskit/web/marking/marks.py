"""Save what a marker does to a student's work, or undo it.

Each route answers review.js with JSON: `say` has messages to show, `warn` has what other markers
did meanwhile, and `go` is the next page.
"""

import math
from collections.abc import Sequence
from itertools import takewhile

from flask import Blueprint, abort, request

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.gradebook.adjustments import Adjuster, Adjustment, undo_decisions
from guesskit.gradebook.people.names import find_people
from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.storage.records import THE_CLASS, Decision, Person, rows_of
from guesskit.reports.student_work import number_cell, with_modules
from guesskit.reports.wording import points, standing
from guesskit.web.marking import issues
from guesskit.web.marking.context import context
from guesskit.web.marking.snapshot import ClassSnapshot, StudentView

routes = Blueprint("marks", __name__)
Reply = dict[str, object]
ITEM_IS_GONE = "That item was taken out of the rubric while you had this page open."
_MOST_WARNINGS = 5


class StalePageError(GuesskitError):
    """The form came from a page that no longer shows what the gradebook holds."""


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
    saved = context.recorder().decide([s.person for s in students], form.decisions, form.receivers)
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
    warnings = others_changes(students, stage)
    return {"say": context.messages([said], students), "go": go, "warn": warnings}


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

    def _receivers(self) -> list[Person]:
        """Return the people to whom the form gives the work, if it gives it away."""
        snapshot, receivers = context.snapshot, []
        if self.action == "give":
            parts = snapshot.course.handed_in_with(self.stage) if self.stage else []
            for name in filter(None, map(str.strip, self.fields["to"].split(";"))):
                exact = [person for person in snapshot.people if person.label == name]
                receivers += exact or find_people(name, snapshot.people, parts)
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
            case "rubric":
                return self._toggle_item(adjuster)
            case "attempt" | "withdraw":
                return self._choose_or_withdraw(adjuster)
            case "score":
                change = Adjustment(stage or fields["for_stage"], exercise, number(fields["score"]))
            case "comment":
                change = Adjustment(stage or None, exercise, comment=self._comment(adjuster))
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
            is_as_seen = answer and self.fields["answer"] in (
                answer.kind,
                answer.kind_before_repair,
            )
        else:
            version = issues.work_version(adjuster.scores, self.stage)
            is_as_seen = version == self.fields["work"] or not self._is_shown(adjuster)
        if not is_as_seen:
            raise StalePageError("This work has changed since you opened it. Here it is again.")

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

    def _comment(self, adjuster: Adjuster) -> str:
        """Return the comment's text, below any comment that another marker wrote meanwhile."""
        text, seen = typed_text("text"), whole_number(self.fields["seen"])
        comments = self._earlier(adjuster, "comment", exercise=self.exercise)
        if (key := max(comments, default=0)) > seen and comments[key].by != context.marker.name:
            theirs = comments[key].details["text"]
            return text if theirs in text else f"{theirs}\n\n{text}".strip()
        return text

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


def number(text: str) -> float:
    """Parse a number that a marker typed, with a point or a comma as its decimal mark."""
    try:
        value = float(text.strip().replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise GuesskitError(f"`{text}` is not a number.")
    return value


def whole_number(text: str) -> int:
    if (value := number(text)) < 0 or value != int(value):
        raise GuesskitError(f"`{text}` is not a whole number of 0 or more.")
    return int(value)


def typed_text(field: str) -> str:
    """Return a field of the form, with plain newlines and no space around it."""
    return request.form[field].replace("\r\n", "\n").strip()


def students_in_form() -> list[StudentView]:
    """Return the students whom the form is about, less any who are no longer in the class."""
    known = context.snapshot.students
    return [known[one] for one in request.form.get("students", "").split() if one in known]


def others_changes(students: Sequence[StudentView], stage: str) -> list[str]:
    """Describe what other markers did to this work, or its rubric, since the page was made."""
    rows = rows_of(student.person for student in students)

    def is_about_this(decision: Decision) -> bool:
        if decision.row == THE_CLASS:
            return decision.details.get("exercise") == request.form.get("exercise")
        return decision.stage == stage and not rows.isdisjoint((decision.row, decision.to))

    decisions, seen = context.snapshot.decisions, whole_number(request.form["seen"])
    new = [decisions[key] for key in takewhile(lambda key: key > seen, reversed(decisions))]
    theirs = (d for d in reversed(new) if d.by != context.marker.name and is_about_this(d))
    lines = [f"{d.by} meanwhile: {context.describe(d)} (change {d.number})." for d in theirs]
    return context.messages(list(dict.fromkeys(lines))[-_MOST_WARNINGS:], students)


@routes.post("/here")
def report_presence() -> Reply:
    """Note what a tab has open. Answer with who else has it open, and what they have changed."""
    stage, students = request.form["stage"], students_in_form()
    subjects = [f"{student.id} {stage}" for student in students]
    others = context.site.presence.enter(context.marker.name, request.form["tab"], subjects)
    return {"others": others, "warn": others_changes(students, stage) if students else []}


@routes.post("/undo")
def undo() -> Reply:
    change, before = whole_number(request.form["number"]), context.snapshot
    decisions = list(context.book.decisions(numbers=[change]).values())
    for new_item in (decision for decision in decisions if decision.kind == "item"):
        _refuse_if_applied(new_item)
    context.recorder().undo(change)
    context.refresh()
    ids, last = context.snapshot.id_of_row, decisions[-1]
    affected = dict.fromkeys(ids[decision.row] for decision in decisions if decision.row in ids)
    students = list(map(context.student, affected))
    main = next((d for d in reversed(decisions) if d.kind != "undo"), None)
    said = f"Undid change {change}: {context.describe(main)}." if main else "That is restored."
    said += f" {describe_score_changes(before, last.stage)}"
    return {"say": context.messages([said], students), "go": _page_of(last, students)}


def _refuse_if_applied(item: Decision) -> None:
    """Refuse to undo the creation of a rubric item that someone has applied since."""
    made = (d for d in context.snapshot.in_force.values() if d.kind in ("item", "rubric"))
    same = (d for d in made if d.details["item"] == item.details["item"])
    others = [decision for decision in same if decision.number != item.number]
    if others and all(other.kind == "rubric" for other in others):
        by, text = others[0].by, item.details["text"]
        raise GuesskitError(f"{by} has applied “{text}”. To take it out, edit the item.")


def describe_score_changes(before: ClassSnapshot, stage: str) -> str:
    """Return a sentence that says how many of a stage's scores differ from those in `before`."""

    def score(student: StudentView | None) -> float | None:
        return graded.result.score if student and (graded := student.graded(stage)) else None

    pairs = ((before.students.get(s.id), s) for s in context.snapshot.students.values())
    changed = sum(old is not new and score(old) != score(new) for old, new in pairs)
    return f"That changed {count_of(changed, 'score')}."


def _page_of(decision: Decision, students: list[StudentView]) -> str | None:
    """Return the URL of the page on which a decision was made, or None to stay on this page."""
    if not students or decision.kind in ("similarity", "line"):
        return None
    answer = students[0].answer(decision.stage, decision.details.get("exercise", ""))
    if answer and (answer.result.by_hand or decision.kind == "rubric" or students[1:]):
        return students[0].question_url(answer.result.name)
    return students[0].work_url(decision.stage)
