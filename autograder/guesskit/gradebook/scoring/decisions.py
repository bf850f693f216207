"""Work out which manual changes are in force, and apply them to an exercise's result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace

from guesskit.gradebook.storage.records import THE_CLASS, WHOLE, Decision
from guesskit.results.records import ExerciseResult, ManualChange


def in_force(decisions: dict[int, Decision], with_undoings: bool = False) -> dict[int, Decision]:
    """Return the decisions that are not undone, oldest first. An undo can itself be undone.

    The undo decisions themselves are left out, unless `with_undoings` is set.
    """
    undone: set[int] = set()
    for key in sorted(decisions, reverse=True):
        if decisions[key].kind == "undo" and key not in undone:
            undone.add(decisions[key].details["of"])
    return {
        key: d
        for key, d in sorted(decisions.items())
        if key not in undone and (with_undoings or d.kind != "undo")
    }


def original_of(decision: Decision, decisions: dict[int, Decision]) -> Decision:
    """Return the decision that an undo takes back or restores. Any other is returned as it is."""
    while decision.kind == "undo":
        decision = decisions[decision.details["of"]]
    return decision


def closing_decisions(decisions: dict[int, Decision]) -> dict[int, Decision]:
    """Return the decisions in force that close a stage, so that feedback shows its hidden cases."""
    own = {key: d for key, d in decisions.items() if d.row == THE_CLASS}
    return {key: d for key, d in in_force(own).items() if d.kind == "close"}


def stages_closed_by_hand(decisions: dict[int, Decision]) -> set[str]:
    """Return the stages whose assignments the instructor has closed."""
    return {decision.stage for decision in closing_decisions(decisions).values()}


def find_superseded(new: Decision, earlier: list[Decision]) -> Decision | None:
    """Return the earlier decision that a new one takes the place of."""
    kinds = "score", "comment", "late_days", "attempt", "extra_attempts", "item", "similarity"
    if new.kind not in kinds:
        return None
    return next((old for old in reversed(earlier) if _subject(old) == _subject(new)), None)


def _subject(decision: Decision) -> tuple[object, ...]:
    return decision.stage, decision.kind, *map(decision.details.get, ("exercise", "item", "other"))


@dataclass(frozen=True)
class RubricItem:
    """A remark with points, which a marker can apply to any answer to one exercise."""

    item: str  # an id that stays the same when its text or points change
    exercise: str
    text: str
    points: float  # They are added to the exercise's score.


Rubrics = dict[str, RubricItem]  # by id, in the order in which the items were made


def collect_rubrics(in_force: Iterable[Decision]) -> Rubrics:
    """Return the rubric items that these decisions about the whole class define."""
    found: Rubrics = {}
    for decision in (decision for decision in in_force if decision.kind == "item"):
        details = dict(decision.details)
        if details.pop("removed", False):
            found.pop(details["item"], None)
        else:
            found[details["item"]] = RubricItem(**details)
    return found


def full_marks(exercise: str, points: float) -> RubricItem:
    """Return the item that makes a rubric count down from full marks, and not up from 0."""
    return RubricItem(f"from full {exercise}", exercise, "Full marks to begin with", points)


def rubric_decision(stage: str, item: RubricItem, removed: bool = False) -> Decision:
    """Return the decision that adds, changes or removes a rubric's item."""
    return Decision(THE_CLASS, stage, "item", asdict(item) | ({"removed": True} if removed else {}))


@dataclass
class StageDecisions:
    """The decisions in force about one person's work for one stage."""

    scores: dict[str, Decision] = field(default_factory=dict)  # by exercise, or WHOLE
    comments: dict[str, str] = field(default_factory=dict)  # by exercise, or WHOLE
    late_days: Decision | None = None
    attempt: Decision | None = None
    excused: bool = False
    extra_attempts: int = 0
    accepts: list[Decision] = field(default_factory=list)
    moves: list[Decision] = field(default_factory=list)
    items: dict[str, Decision] = field(default_factory=dict)  # the applied rubric items, by id
    lines: list[Decision] = field(default_factory=list)

    def add(self, decision: Decision) -> None:
        """Take in a decision that is later than all those added before."""
        details, name = decision.details, decision.details.get("exercise", WHOLE)
        match decision.kind:
            case "score":  # A typed score replaces the rubric items that were applied before it.
                self.scores[name] = decision
                self.items = {i: d for i, d in self.items.items() if d.details["exercise"] != name}
            case "rubric" if details["on"]:
                self.items[details["item"]] = decision
            case "rubric":
                self.items.pop(details["item"], None)
            case "line":
                self.lines.append(decision)
            case "comment" if details["text"]:
                self.comments[name] = details["text"]
            case "comment":
                self.comments.pop(name, None)
            case "late_days":
                self.late_days = decision
            case "attempt":
                self.attempt = decision
            case "extra_attempts":
                self.extra_attempts = details["count"]
            case "excuse":
                self.excused = True
            case "accept":
                self.accepts.append(decision)
            case "move":
                self.moves.append(decision)

    def score(self, name: str) -> float | None:
        return self.scores[name].details["score"] if name in self.scores else None

    def accepted_reasons(self, work_digest: str) -> set[str]:
        """Return the keys of the reasons that a person has accepted for the work as it is now."""
        return {
            r
            for d in self.accepts
            if d.work_digest == work_digest
            for r in d.details.get("reasons", ())
        }

    def files_set_aside(self) -> set[str]:
        """Return the files that could not be graded, and that a person says need not be."""
        return {file for decision in self.accepts for file in decision.details.get("files", ())}

    def is_outdated(self, work_digest: str) -> bool:
        """Return whether a mark was given for other work, and nobody has confirmed it since."""
        confirming = (*self.accepts, self.scores.get(WHOLE))
        numbers = [d.number for d in confirming if d and d.work_digest == work_digest]
        confirmed = max(numbers, default=0)
        marks = (*self.scores.values(), *self.items.values(), self.late_days)
        return any(d and d.work_digest != work_digest and d.number > confirmed for d in marks)

    def apply(self, result: ExerciseResult, rubrics: Rubrics) -> ExerciseResult:
        """Return an exercise's result with its manual score and rubric items applied.

        On an exercise that the checks grade, rubric items change the score but leave it held.
        """
        typed, items = self.score(result.name), self._applied_items(result, rubrics)
        if typed is None and not items:
            return result
        score = result.score if typed is None else typed
        if items:
            score = round(min(max(score + sum(i.points for i in items), 0), result.max_score), 2)
        if result.by_hand:
            result = replace(result, status="passed" if score >= result.max_score else "failed")
        is_held = result.needs_review and typed is None and not result.by_hand
        return replace(result, score=score, needs_review=is_held)

    def manual_changes(
        self, rubrics: Rubrics, automatic: dict[str, float], marked: list[ExerciseResult]
    ) -> list[ManualChange]:
        """Describe the manual scores and comments for the reports.

        `automatic` has the checks' scores by exercise, and `marked` the results after marking.
        """
        found = []
        itemised = {
            r.name: (r.score, own) for r in marked if (own := self._applied_items(r, rubrics))
        }
        for name in sorted({*self.scores, *self.comments, *itemised}):
            score, applied = itemised.get(name, (self.score(name), []))
            items = [(item.text, item.points) for item in applied]
            before = None if score is None else automatic.get(name)
            found.append(
                ManualChange(name or None, score, self.comments.get(name, ""), before, items)
            )
        return found

    def _applied_items(self, result: ExerciseResult, rubrics: Rubrics) -> list[RubricItem]:
        if not self.items:
            return []
        own = [i for i in rubrics.values() if i.exercise == result.name and i.item in self.items]
        start = full_marks(result.name, result.max_score)
        counts_down = own and start.item in rubrics and result.name not in self.scores
        return [start, *own] if counts_down else own


def decisions_by_stage(decisions: Iterable[Decision]) -> defaultdict[str, StageDecisions]:
    found = defaultdict[str, StageDecisions](StageDecisions)
    for decision in decisions:
        found[decision.stage].add(decision)
    return found
