"""A question's rubric. Its items are decisions about the whole class, so each has a history."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from guesskit.gradebook.records import THE_CLASS, Decision


@dataclass(frozen=True)
class Item:
    item: str  # its id, which outlasts a change of its words or points
    exercise: str
    text: str
    points: float  # added to the score that there is without it


Rubrics = dict[str, Item]  # by id, in the order in which they were made


def rubrics(in_force: Iterable[Decision]) -> Rubrics:
    found: Rubrics = {}
    for decision in (decision for decision in in_force if decision.kind == "item"):
        facts = dict(decision.facts)
        if facts.pop("removed", False):
            found.pop(facts["item"], None)
        else:
            found[facts["item"]] = Item(**facts)
    return found


def full_marks(exercise: str, points: float) -> Item:
    """Where a rubric has this, its other items count from there, and not from 0."""
    return Item(f"from full {exercise}", exercise, "Full marks to begin with", points)


def setting(stage: str, item: Item, removed: bool = False) -> Decision:
    return Decision(THE_CLASS, stage, "item", asdict(item) | ({"removed": True} if removed else {}))
