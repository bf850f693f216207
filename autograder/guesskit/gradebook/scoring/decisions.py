"""What stands of the decisions about one student. A later one supersedes an earlier one."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from guesskit.gradebook.storage.records import THE_CLASS, WHOLE, Decision


@dataclass
class StageDecisions:
    """Those about one stage."""

    scores: dict[str, Decision] = field(default_factory=dict)  # by exercise; WHOLE for the stage
    comments: dict[str, Decision] = field(default_factory=dict)
    late_days: Decision | None = None
    attempt: Decision | None = None
    excused: bool = False
    accepts: list[Decision] = field(default_factory=list)
    moves: list[Decision] = field(default_factory=list)
    items: dict[str, Decision] = field(default_factory=dict)  # those applied, by their ids
    lines: list[Decision] = field(default_factory=list)

    def score(self, name: str) -> float | None:
        return self.scores[name].facts["score"] if name in self.scores else None

    def comment(self, name: str) -> str:
        return self.comments[name].facts["text"] if name in self.comments else ""

    def accepted(self, bases: set[str]) -> set[str]:
        """The reasons that were settled for the work as it is now."""
        return {r for d in self.accepts if d.basis in bases for r in d.facts.get("reasons", ())}

    def set_aside(self) -> set[str]:
        """The files that could not be graded, and need not be."""
        return {file for decision in self.accepts for file in decision.facts.get("files", ())}

    def is_outdated(self, bases: set[str]) -> bool:
        """Whether a decision was about other work, and nobody has looked since."""
        whole = self.scores.get(WHOLE)
        looks = [d.number for d in (*self.accepts, whole) if d and d.basis in bases]
        made = (*self.scores.values(), *self.items.values(), self.late_days)
        return any(d and d.basis not in bases and d.number > max(looks, default=0) for d in made)


def in_force(decisions: dict[int, Decision], with_undoings: bool = False) -> dict[int, Decision]:
    """Without those that are undone. An undoing can itself be undone."""
    undone: set[int] = set()
    for key in sorted(decisions, reverse=True):
        if decisions[key].kind == "undo" and key not in undone:
            undone.add(decisions[key].facts["of"])
    return {
        key: d
        for key, d in sorted(decisions.items())
        if key not in undone and (with_undoings or d.kind != "undo")
    }


def by_stage(decisions: Iterable[Decision]) -> dict[str, StageDecisions]:
    found: dict[str, StageDecisions] = {}
    for decision in decisions:
        changes = found.setdefault(decision.stage, StageDecisions())
        name = decision.facts.get("exercise", WHOLE)
        match decision.kind:
            case "score":  # what is typed is what counts, until another item is applied
                changes.scores[name] = decision
                changes.items = {
                    i: d for i, d in changes.items.items() if d.facts["exercise"] != name
                }
            case "rubric" if decision.facts["on"]:
                changes.items[decision.facts["item"]] = decision
            case "rubric":
                changes.items.pop(decision.facts["item"], None)
            case "line":
                changes.lines.append(decision)
            case "comment" if decision.facts["text"]:
                changes.comments[name] = decision
            case "comment":
                changes.comments.pop(name, None)
            case "late_days":
                changes.late_days = decision
            case "attempt":
                changes.attempt = decision
            case "excuse":
                changes.excused = True
            case "accept":
                changes.accepts.append(decision)
            case "move":
                changes.moves.append(decision)
    return found


def find_superseded(new: Decision, earlier: list[Decision]) -> Decision | None:
    """The decision that this one takes the place of."""
    if new.kind not in ("score", "comment", "late_days", "attempt", "item", "likeness"):
        return None
    return next((old for old in reversed(earlier) if _subject(old) == _subject(new)), None)


def _subject(decision: Decision) -> tuple[object, ...]:
    return decision.stage, decision.kind, *map(decision.facts.get, ("exercise", "item", "other"))


@dataclass(frozen=True)
class RubricItem:
    item: str  # its id, which outlasts a change of its words or points
    exercise: str
    text: str
    points: float  # added to the score that there is without it


Rubrics = dict[str, RubricItem]  # by id, in the order in which they were made


def rubrics(in_force: Iterable[Decision]) -> Rubrics:
    found: Rubrics = {}
    for decision in (decision for decision in in_force if decision.kind == "item"):
        facts = dict(decision.facts)
        if facts.pop("removed", False):
            found.pop(facts["item"], None)
        else:
            found[facts["item"]] = RubricItem(**facts)
    return found


def full_marks(exercise: str, points: float) -> RubricItem:
    """Where a rubric has this, its other items count from there, and not from 0."""
    return RubricItem(f"from full {exercise}", exercise, "Full marks to begin with", points)


def rubric_decision(stage: str, item: RubricItem, removed: bool = False) -> Decision:
    return Decision(THE_CLASS, stage, "item", asdict(item) | ({"removed": True} if removed else {}))
