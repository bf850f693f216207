"""Refuse a save that would overwrite a change which its author has not seen.

Each decision has a *subject*, which is a path such as (stage, "points", "exercise", name). Two
decisions about one person clash if the subject of one begins with the subject of the other.
"""

from collections.abc import Collection, Sequence

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.scoring.decisions import full_marks, in_force, original_of
from guesskit.gradebook.storage.records import THE_CLASS, Decision, Person


class UnseenChangeError(GuesskitError):
    """A save was refused, because of the `changes` that were made after its author last looked."""

    def __init__(self, changes: dict[int, Decision]) -> None:
        super().__init__("This has changed since you last saw it.")
        self.changes = changes


def refuse_unseen(
    made: Collection[Decision], stored: dict[int, Decision], seen: int, people: Sequence[Person]
) -> None:
    """Raise an error if a new decision clashes with one that was made or undone after `seen`.

    `seen` is the key of the newest decision that the author was shown. `stored` has all the
    decisions about the class and about `people`, who are those whom the new decisions affect.
    It does not matter who made a change, since one person may have two tabs and a terminal open.
    """
    before = in_force({key: decision for key, decision in stored.items() if key <= seen})
    changed = before.keys() ^ in_force(stored).keys()
    owners: dict[int | None, set[str]] = {THE_CLASS: {""}}
    for person in people:
        for row in person.all_rows:
            owners.setdefault(row, set()).add(person.key)

    def whose(decision: Decision) -> set[str]:
        return owners.get(decision.row, set()) | owners.get(decision.to, set())

    def clashes(new: Decision, old: Decision) -> bool:
        original = original_of(new, stored)
        if {original.kind, old.kind} == {"item", "rubric"}:
            return _clashes_over_item(new, original, old)
        one, other = _subject(original), _subject(old)
        return one[: len(other)] == other[: len(one)] and bool(whose(new) & whose(old))

    keys = {key for key in changed if any(clashes(new, stored[key]) for new in made)}
    for key, decision in stored.items() if keys else ():
        if decision.kind == "undo" and decision.details["of"] in keys:
            keys.add(key)
    if keys:
        raise UnseenChangeError({key: stored[key] for key in sorted(keys) if key > seen})


def _subject(decision: Decision) -> tuple[object, ...]:
    stage, details = decision.stage, decision.details
    match decision.kind:
        case "identity":  # It may bring the person other work and other marks, in any stage.
            return ()
        case "move" | "attempt":  # These change the work that every mark is for.
            return (stage,)
        case "score" | "rubric" if "exercise" in details:
            return stage, "points", "exercise", details["exercise"]
        case "score" | "excuse":
            return stage, "points"
        case "late_days" | "accept":
            return stage, "points", decision.kind
        case "similarity":
            return None, stage, details["other"]
    return stage, decision.kind, *map(details.get, ("exercise", "item", "place"))


def _clashes_over_item(new: Decision, original: Decision, old: Decision) -> bool:
    """Return whether `new` applies a rubric item that has changed, or removes one that is in use.

    Editing an item does not clash with somebody's applying it, because an edit is meant for every
    student who has the item. The item that makes a rubric count from full marks is in use wherever
    any item of that exercise is, and it changes what they all mean.
    """
    item, exercise = original.details["item"], original.details["exercise"]
    start = full_marks(exercise, 0).item
    if old.kind == "item":
        return bool(new.details.get("on")) and old.details["item"] in (item, start)
    if item == start:
        return bool(old.details["exercise"] == exercise)
    return old.details["item"] == item and (new.kind == "undo" or "removed" in new.details)
