"""Say why a person has their grade: the work, the score, and each decision, old or new."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from guesskit.gradebook.adjustments import SavedChange
from guesskit.gradebook.scoring.decisions import in_force
from guesskit.gradebook.scoring.scores import StageScore, StudentScores
from guesskit.gradebook.scoring.term_total import Total
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.records import NO_STAGE, Decision, ReportedScore
from guesskit.reports.terminal.console import say
from guesskit.reports.totals import AssignmentGrade
from guesskit.reports.wording import (
    count,
    is_final,
    number,
    points,
    readable_time,
    reasons_to_look,
    rubric_item,
    submission_label,
    whole_score_change,
)
from guesskit.results.reasons import some
from guesskit.results.records import SubmissionResult

SIMILARITY_VERDICTS = {
    "innocent": "No concern",
    "follow_up": "To follow up",
    "copied": "Copied",
}  # on a pair


@dataclass(frozen=True)
class History:
    card: StudentScores
    stages: list[str]
    attempts: dict[str, list[Attempt]]
    kept: set[tuple[str, str]]  # the stage and content of those that were not moved away
    decisions: dict[int, Decision]  # the undone ones too
    reported: list[ReportedScore]
    labels: dict[int, str]  # of the people in the decisions, by row
    total: Total | None
    assignments: dict[str, AssignmentGrade]  # those with several parts, by each part


def history_lines(history: History) -> Iterator[str]:
    person = history.card.person
    yield person.label
    ids = [f"{kind} {value}" for kind, value in person.ids.items()]
    for stage, aliases in person.aliases.items():
        ids += [f"{alias} in {stage}" for alias in aliases if stage and alias != person.key]
    yield from [f"  Known as: {', '.join(ids)}"] if ids else []
    for stage in history.stages:
        scored = [one for one in history.card.stages if one.stage == stage]
        yield ""
        yield f"{stage or 'Files of no known stage'}: {_verdict(history, stage, scored)}"
        yield from (f"  {line}" for one in scored for line in _why(one.result))
        if team := person.team_names.get(stage):
            yield f"  Team: {team}"
        counting = {one.content for one in scored if one.result.stage}
        for attempt in history.attempts.get(stage, []):
            mark = " (counts)" if attempt.copy.content in counting else ""
            mark = mark if (stage, attempt.copy.content) in history.kept else " (taken out)"
            yield f"  Attempt {attempt.number}{mark}: {attempt_line(attempt)}"
        yield from (f"  {line}" for line in event_lines(history, stage))
    own = (history.assignments[stage] for stage in history.stages if stage in history.assignments)
    for grade in {grade.name: grade for grade in own}.values():
        yield from ["", f"{grade.name}, with all its parts: {grade.verdict}"]
        yield from (f"  {remark}" for remark in grade.remarks)
    if (total := history.total) and total.score is not None:
        dropped = f", without {', '.join(total.dropped)}" if total.dropped else ""
        yield ""
        yield f"Term: {number(total.score)}%{dropped}{', and not final' * bool(total.waiting)}"


def signature(decision: Decision) -> str:
    """Return who made a decision, when and why, as far as those details were recorded."""
    who = "before the history"
    if decision.at:
        who = f"{decision.by or 'somebody'}, {readable_time(decision.at)}"
    return f"{who}: {decision.why}" if decision.why else who


def describe_decision(decision: Decision, labels: dict[int, str]) -> str:
    facts = decision.facts
    of = f" for {facts['exercise']}" if "exercise" in facts else ""
    match decision.kind:
        case "score":
            return f"score {number(facts['score'])}{of}"
        case "comment":
            return f'comment "{facts["text"]}"{of}' if facts["text"] else f"comment removed{of}"
        case "late_days":
            return f"{count(facts['days'], 'day')} late"
        case "accept":
            is_for_files = facts.get("files") and not facts.get("reasons")
            return "unread file set aside" if is_for_files else "accepted"
        case "attempt":
            return f"chose {facts['file']}"
        case "item":
            what = "removed" if facts.get("removed") else "set to"
            return f"rubric item {what} {rubric_item(facts['text'], facts['points'])}{of}"
        case "rubric":
            return f'{"applied" if facts["on"] else "took back"} "{facts["text"]}"{of}'
        case "line":
            return f'comment "{facts["text"]}" on {facts["place"]}'
        case "likeness":
            other = labels.get(facts["other"], "a student") if facts["other"] else "the reference"
            return f"likeness to {other}: {SIMILARITY_VERDICTS[facts['verdict']].lower()}"
        case "excuse":
            return "excused"
        case "move" if decision.to is None:
            return f"withdrew {some(facts['files'])}"
        case "move":
            sender = labels.get(decision.row or 0, "a team")
            receiver = labels.get(decision.to or 0, "a team")
            return f"gave {some(facts['files'])} from {sender} to {receiver}"
    return f"undid change {facts['number']}"


def _verdict(history: History, stage: str, scored: list[StageScore]) -> str:
    if stage in history.card.excused:
        return "excused"
    if not scored:
        return "no work" if stage != NO_STAGE else "none"
    result = scored[0].result
    if is_final(result):
        return points(result.score, result.max_score)
    so_far = f"{number(result.score)} so far, and " if result.stage else ""
    return f"{so_far}waits for a person"


def _why(result: SubmissionResult) -> Iterator[str]:
    by_hand = {change.exercise: change for change in result.manual if change.score is not None}
    for exercise in result.exercises:
        mistake = f", like the mistake {exercise.mistake}" if exercise.mistake else ""
        cause = ", set by hand" if exercise.name in by_hand else mistake
        cause = cause or ", not written" * (exercise.status == "missing")
        yield f"{exercise.name}: {points(exercise.score, exercise.max_score)}{cause}"
    if result.late_days:
        free = f", {result.free_days} free" if result.free_days else ""
        cost = count(result.late_penalty, "point")
        yield f"{count(result.late_days, 'day')} late{free}: {cost} off"
    if change := whole_score_change(result):
        instead = "" if change.automatic is None else f", in place of {number(change.automatic)}"
        yield f"Set by hand{instead}"
    yield from dict.fromkeys([*result.notes, *reasons_to_look(result)])


def attempt_line(attempt: Attempt) -> str:
    submission, copy = attempt.submission, attempt.copy
    parts = [f"{copy.file}, from {submission.listing.name}"]
    parts += [f"handed in {readable_time(time)}"] if (time := submission.time_of(copy)) else []
    parts += ["marked late"] if copy.marked_late else []
    parts += ["an untouched starter"] if copy.blank else []
    parts += [f"with {submission.came_with}"] if submission.came_with else []
    return ", ".join(parts if submission.entry.stage else [*parts, "could not be graded"])


def event_lines(history: History, stage: str) -> list[str]:
    live, changes = in_force(history.decisions, with_undoings=True), defaultdict(list)
    for key, decision in history.decisions.items():
        if decision.stage == stage:
            changes[decision.number].append((decision, key in live))
    found = []
    for own in changes.values():
        first = own[0][0]
        what = dict.fromkeys(
            describe_decision(d, history.labels) + " (undone)" * (not on) for d, on in own
        )
        line = f"Change {first.number}, {'; '.join(what)} ({signature(first)})"
        found.append((first.at, first.number, line))
    for score in (score for score in history.reported if score.stage == stage):
        state = points(score.score or 0, score.max_score) if score.state == "final" else score.state
        when = f" on {readable_time(score.at)}" if score.at else " before the history"
        found.append((score.at, 10**9, f"Reported{when}: {state}"))
    return [line for *_, line in sorted(found, key=lambda event: event[:2])]


def telling(out: Path, writes_reports: bool) -> Callable[[SavedChange], None]:
    """Return the callback that `adjust` and `undo` use to report a change once it is stored."""
    return lambda stored: say(_stored_lines(stored, out, writes_reports))


def _stored_lines(stored: SavedChange, out: Path, writes_reports: bool) -> Iterator[str]:
    for result in stored.results:
        if result.stage not in stored.stages and is_final(result):
            continue
        if result.excused:
            yield f"{submission_label(result)}: excused"
        elif is_final(result):
            late = f", after {number(result.late_penalty)} off" if result.late_penalty else ""
            yield f"{submission_label(result)}: {points(result.score, result.max_score)}{late}"
        else:
            yield f"{submission_label(result)}: no final score yet"
        yield from (f"  {reason}" for reason in reasons_to_look(result))
    yield from dict.fromkeys(stored.totals)
    for old in stored.replaced:
        yield f"This replaces change {old.number}: {describe_decision(old, {})} ({signature(old)})."
    if stored.number is None:
        yield "There was nothing to undo."
        return
    yield f"Saved as change {stored.number}. To undo it: guesskit undo {out} {stored.number}"
    if not writes_reports:
        yield f"The reports are not rewritten until you run: guesskit report {out}"
