"""`guesskit adjust --from`: store all the changes in a sheet as one change, or none of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.gradebook.adjustments import Adjuster, Adjustment, SavedChange, validate_adjustment
from guesskit.gradebook.change_sheet import ChangeLine, ChangeSheet, read_change_sheet
from guesskit.gradebook.people.names import find_people, find_students
from guesskit.gradebook.scoring.decisions import find_superseded
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.gradebook.storage.records import Decision, Person, rows_of
from guesskit.instructor.adjust import DecisionRecorder
from guesskit.instructor.folder import graded_assignments


def adjust_from_sheet(
    recorder: DecisionRecorder, path: Path, stages: Sequence[str] = (), encoding: str | None = None
) -> SavedChange:
    """Store the sheet's changes that are not in force yet, or raise an error naming each bad line.

    If `stages` has a stage or an assignment, it is used for each line that does not name its own.
    """
    course, book = recorder.course, recorder.book
    if len(stages) > 1:
        raise GuesskitError("With --from, give --stage once, or give the sheet a column `stage`.")
    course.stages_named(stages)
    most_points = max(sum(s.points for s in course.parts_of(a)) for a in course.assignments)
    sheet = read_change_sheet(path, most_points, encoding)
    with book.writing():
        graded = graded_assignments(course, book)
        default = stages[0] if stages else graded[0] if len(graded) == 1 else ""
        people, lines = dict[str, Person](), defaultdict[str, list[ChangeLine]](list)
        for line in sheet.lines:
            if not (line.stage or (line.exercise and not stages)):
                line = replace(line, stage=default)
            try:
                for person in _people_on(line, recorder):
                    people[person.key] = person
                    lines[person.key].append(line)
            except GuesskitError as error:
                sheet.problems[line.line].append(str(error))
        records = book.records(rows_of(people.values()))
        scorer = Scorer(course, records, recorder.people, book.blobs)
        made = {k: _decisions(Adjuster(scorer, people[k]), lines[k], sheet) for k in people}
        sheet.refuse_problems()
        notes = recorder.teammates_left_out(made)
        change = recorder.decide([*people.values()], lambda one: made[one.scores.person.key])
    return replace(change, totals=[*change.totals, *notes, *sheet.sheet.notes])


def _people_on(line: ChangeLine, recorder: DecisionRecorder) -> list[Person]:
    """Return the student, or the members of the team, that a line is about.

    If the line has several ids or names, they must all fit the same student.
    """
    course, people = recorder.course, recorder.people
    if not line.students:
        raise GuesskitError("It names no student.")
    if not (line.stage or line.exercise):
        raise GuesskitError("It names no stage, and several assignments are graded.")
    named = course.stages_named([line.stage]) if line.stage else [course.exercise(line.exercise)[0]]
    parts = {part for stage in named for part in course.handed_in_with(stage.name)}
    texts = line.students + ([line.name] if find_students(line.name, people, parts) else [])
    if len(texts) == 1:
        return find_people(texts[0], people, parts)
    fits = [find_students(t, people, parts) or find_people(t, people, parts) for t in texts]
    found = [person for person in fits[0] if all(person in others for others in fits)]
    if len(found) != 1:
        raise GuesskitError(f"{join_names(texts, code=True)} do not name one and the same student.")
    return found


def _decisions(adjuster: Adjuster, lines: list[ChangeLine], sheet: ChangeSheet) -> list[Decision]:
    """Return one person's new decisions, and note in the sheet what is wrong with their lines."""
    made: list[tuple[Decision, int]] = []  # Each decision has the number of its line.
    for line in _merged(lines):
        adjustment = Adjustment(line.stage or None, line.exercise or None, **line.values)
        try:
            validate_adjustment(adjustment)
            decisions = [replace(d, why=line.why) for d in adjuster.decisions(adjustment, [])]
        except GuesskitError as error:
            sheet.problems[line.line].append(str(error))
            continue
        for new in decisions:
            for number in (number for old, number in made if _contradict(old, new)):
                who = adjuster.scores.person.label
                sheet.problems[line.line].append(f"It contradicts line {number}, about {who}.")
            made.append((new, line.line))
    found, earlier = list[Decision](), list(adjuster.earlier.values())
    for new, number in made:
        if new.kind == "accept":
            new = replace(new, details=new.details | {"sheet": sheet.sheet.path.name})
        if _is_in_force(new, earlier + found):
            continue
        found.append(new)
        # A sheet that is run again must not take back a change that was made after its last run.
        later = find_superseded(new, earlier)
        if later and any(_is_in_force(new, [old]) for old in earlier):
            sheet.problems[number].append(
                f"This was stored for {adjuster.scores.person.label} before, and change "
                f"{later.number} has replaced it since. Remove it from the sheet, or set it again "
                "with `guesskit adjust`."
            )
    return found


def _merged(lines: list[ChangeLine]) -> list[ChangeLine]:
    """Merge the lines that set different fields for the same stage and exercise."""
    found: list[ChangeLine] = []
    for line in (line for line in lines if line.values):
        for index, old in enumerate(found):
            is_same_work = (old.stage, old.exercise) == (line.stage, line.exercise)
            if is_same_work and old.values.keys().isdisjoint(line.values):
                values = old.values | line.values
                why = " ".join(dict.fromkeys(filter(None, [old.why, line.why])))
                found[index] = replace(old, values=values, why=why)
                break
        else:
            found.append(line)
    return found


def _contradict(one: Decision, other: Decision) -> bool:
    """Return whether two decisions give one thing two values, or one makes the other void."""
    are_scores = one.kind == other.kind == "score" and one.stage == other.stage
    if are_scores and ("exercise" in one.details) != ("exercise" in other.details):
        return True
    return bool(find_superseded(other, [one])) and one.details != other.details


def _is_in_force(new: Decision, earlier: list[Decision]) -> bool:
    """Return whether a decision was made before, even if the work has changed since.

    Such a decision is not stored again. Otherwise, running an old sheet again would confirm a mark
    for new work that nobody has looked at.
    """
    same = [old for old in earlier if (old.kind, old.stage) == (new.kind, new.stage)]
    if new.kind == "accept":
        return any(old.details.get("sheet") == new.details["sheet"] for old in same)
    old = find_superseded(new, same)
    if old and new.kind == "late_days":  # Its deadline may have moved since.
        return bool(old.details["days"] == new.details["days"])
    return bool(same) if new.kind == "excuse" else bool(old and old.details == new.details)
