"""What `guesskit history`, `adjust` and `undo` print: why a student has the grade they have."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from guesskit._util.words import count_of, format_number, join_names
from guesskit.gradebook.adjustments import SavedChange
from guesskit.gradebook.scoring.decisions import in_force
from guesskit.gradebook.scoring.scores import StudentScores
from guesskit.gradebook.scoring.term_total import Total
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.records import Decision, ReportedScore
from guesskit.reports import wording
from guesskit.reports.terminal.summaries import late_days_line
from guesskit.reports.totals import AssignmentGrade
from guesskit.reports.wording import is_final, points, readable_time
from guesskit.results.reasons import format_note
from guesskit.results.records import SubmissionResult

SIMILARITY_VERDICTS = {"innocent": "No concern", "follow_up": "To follow up", "copied": "Copied"}
_NO_TIME = "before the history was kept"


@dataclass(frozen=True)
class History:
    """Holds all that the gradebook knows about one student, for the given `stages`."""

    scores: StudentScores
    stages: list[str]
    attempts: dict[str, list[Attempt]]
    kept: set[tuple[str, str]]  # This has the stage and content of each attempt still theirs.
    decisions: dict[int, Decision]  # Decisions that were undone are here too.
    reported: list[ReportedScore]
    labels: dict[int, str]  # This names the people whom the decisions mention, by row.
    total: Total | None
    assignments: dict[str, AssignmentGrade]  # Each part's stage maps to its assignment's grade.


def history_lines(history: History) -> Iterator[str]:
    person = history.scores.person
    yield person.label
    ids = [f"{kind} {value}" for kind, value in person.ids.items()]
    for stage, aliases in person.aliases.items():
        ids += [f"{alias} in {stage}" for alias in aliases if stage and alias != person.key]
    if ids:
        yield f"  Known as: {', '.join(ids)}"
    for stage in history.stages:
        yield from ["", *_stage_lines(history, stage)]
    grades = (history.assignments[s] for s in history.stages if s in history.assignments)
    for grade in {grade.name: grade for grade in grades}.values():
        yield from ["", f"{grade.name}, with all its parts: {grade.verdict}"]
        yield from (f"  {remark}" for remark in grade.remarks)
    if (total := history.total) and total.score is not None:
        dropped = f", without {', '.join(total.dropped)}" if total.dropped else ""
        held = ", and not final" if total.why_held else ""
        yield from ["", f"Term: {format_number(total.score)}%{dropped}{held}"]


def _stage_lines(history: History, stage: str) -> Iterator[str]:
    own = [one for one in history.scores.stages if one.stage == stage]
    verdict = wording.standing(own[0].result) if own else "no work"
    if stage in history.scores.excused:
        verdict = "excused"
    has_work = stage or own or history.attempts.get(stage)
    yield f"{stage or 'Files of no known stage'}: {verdict}" if has_work else "Who is who:"
    yield from (f"  {line}" for one in own for line in _score_lines(one.result))
    if team := history.scores.person.team_names.get(stage):
        yield f"  Team: {team}"
    counting = {one.content for one in own if one.result.stage}
    for attempt in history.attempts.get(stage, []):
        state = " (counts)" if attempt.copy.content in counting else ""
        if (stage, attempt.copy.content) not in history.kept:
            state = " (taken out)"
        yield f"  Attempt {attempt.number}{state}: {attempt_line(attempt)}"
    yield from (f"  {line}" for _, line in events(history, stage))


def _score_lines(result: SubmissionResult) -> Iterator[str]:
    """Yield what a score is made of: each exercise, the late penalty, and any notes."""
    for exercise in result.exercises:
        cause = ", not written" if exercise.status == "missing" else ""
        if wording.manual_change(result, exercise.name).score is not None:
            cause = ", set by hand"
        elif exercise.mistake:
            cause = f", like the mistake {exercise.mistake}"
        yield f"{exercise.name}: {points(exercise.score, exercise.max_score)}{cause}"
    if result.late_days:
        free = f", {result.free_days} free" if result.free_days else ""
        cost = count_of(result.late_penalty, "point")
        yield f"{count_of(result.late_days, 'day')} late{free}: {cost} off"
    if change := wording.whole_score_change(result):
        was = change.automatic
        yield "Set by hand" if was is None else f"Set by hand, instead of {format_number(was)}"
    yield from dict.fromkeys([*result.notes, *wording.reasons_to_look(result)])


def attempt_line(attempt: Attempt) -> str:
    """Describe an attempt: its file, where it came from and when, and anything odd about it."""
    submission, copy = attempt.submission, attempt.copy
    time = submission.time_of(copy)
    parts = [
        f"{copy.file}, from {submission.listing.name}",
        f"handed in {readable_time(time)}" if time else "",
        "marked late" if copy.marked_late else "",
        "an untouched starter" if copy.blank else "",
        f"with {submission.came_with}" if submission.came_with else "",
        "" if submission.entry.stage else "could not be graded",
    ]
    return ", ".join(filter(None, parts))


def events(history: History, stage: str) -> list[tuple[int | None, str]]:
    """Return a line for each manual change and each reported score of a stage, oldest first.

    A change's line comes with its number.
    """
    live = in_force(history.decisions, with_undoings=True)
    own = [(key, d) for key, d in history.decisions.items() if d.stage == stage]

    def describe(key: int, decision: Decision) -> str:
        return describe_decision(decision, history.labels) + ("" if key in live else " (undone)")

    found: list[tuple[str, int | None, str]] = []
    for number, change in {decision.number: decision for _, decision in own}.items():
        what = "; ".join(dict.fromkeys(describe(key, d) for key, d in own if d.number == number))
        whys = dict.fromkeys(d.why for _, d in own if d.number == number and d.why)
        author = _author(replace(change, why=" ".join(whys)))  # A sheet has a reason for each line.
        found.append((change.at, number, f"Change {number}, {what} ({author})"))
    for score in (score for score in history.reported if score.stage == stage):
        state = points(score.score or 0, score.max_score) if score.final_points else score.state
        when = f"on {readable_time(score.at)}" if score.at else _NO_TIME
        found.append((score.at, None, f"Reported {when}: {state}"))
    found.sort(key=lambda event: (event[0], event[1] or inf))
    return [(number, line) for _, number, line in found]


def _author(decision: Decision) -> str:
    """Return who made a decision, when and why, as far as those details were recorded."""
    who = f"{decision.by or 'somebody'}, {readable_time(decision.at)}" if decision.at else _NO_TIME
    return f"{who}: {decision.why}" if decision.why else who


def describe_decision(decision: Decision, labels: dict[int, str]) -> str:
    """Say in a few words what a decision does. `labels` names the people in it, by row."""
    details = decision.details
    of = f" for {details['exercise']}" if "exercise" in details else ""
    match decision.kind:
        case "score":
            return f"score {format_number(details['score'])}{of}"
        case "comment":
            return f'comment "{details["text"]}"{of}' if details["text"] else f"comment removed{of}"
        case "late_days":
            return f"{count_of(details['days'], 'day')} late"
        case "extra_attempts":
            return count_of(details["count"], "extra attempt")
        case "nobody_late":
            return "work without a time is on time"
        case "accept":
            is_for_files = details.get("files") and not details.get("reasons")
            return "unread file set aside" if is_for_files else "accepted"
        case "attempt":
            return f"chose {details['file']}"
        case "item":
            what = "removed" if details.get("removed") else "set to"
            item = wording.rubric_item(details["text"], details["points"])
            return f"rubric item {what} {item}{of}"
        case "rubric":
            return f'{"applied" if details["on"] else "took back"} "{details["text"]}"{of}'
        case "line":
            return f'comment "{details["text"]}" on {details["place"]}'
        case "similarity":
            row = details["other"]
            other = labels.get(row, "a student") if row else "the reference"
            return f"similarity to {other}: {SIMILARITY_VERDICTS[details['verdict']].lower()}"
        case "request":
            return f'regrade request "{details["text"]}"{of}'
        case "answer":
            return f'answer "{details["text"]}" to the regrade request{of}'
        case "close":
            return "closed the assignment"
        case "identity":
            one, other = (
                labels.get(r or 0, "any other student") for r in (decision.row, decision.to)
            )
            if details["same"]:
                return f"joined two records of {one}" if one == other else f"{one} is {other}"
            return f"{one} {'may be' if details['same'] is None else 'is not'} {other}"
        case "excuse":
            return "excused"
        case "move" if decision.to is None:
            return f"withdrew {join_names(details['files'], limit=5)}"
        case "move":
            sender, receiver = (labels.get(r or 0, "a team") for r in (decision.row, decision.to))
            return f"gave {join_names(details['files'], limit=5)} from {sender} to {receiver}"
    return f"undid change {details['number']}"


def change_lines(stored: SavedChange, out: Path, writes_reports: bool) -> Iterator[str]:
    """Report a change that `adjust` or `undo` stored: the new scores, and how to undo it."""
    for result in stored.results:
        if result.stage not in stored.stages and is_final(result):
            continue
        verdict = wording.standing(result)
        if result.late_penalty and not result.excused:
            verdict += f", after {format_number(result.late_penalty)} off"
        yield f"{wording.submission_label(result)}: {verdict}"
        yield from (f"  {reason}" for reason in wording.reasons_to_look(result))
        if (note := format_note("score_without_penalty")) in result.notes:
            yield f"  {note}"
    if any(map(wording.waits_for_late_days, stored.results)):
        yield late_days_line(out)
    yield from dict.fromkeys(stored.totals)
    for old in stored.replaced:
        yield f"This replaces change {old.number}: {describe_decision(old, {})} ({_author(old)})."
    if stored.number is None:
        yield "There was nothing to change."
        return
    yield f"Saved as change {stored.number}. To undo it: guesskit undo {out} {stored.number}"
    if not writes_reports:
        yield f"The reports are not rewritten until you run: guesskit report {out}"
