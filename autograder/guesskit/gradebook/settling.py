"""Which reasons to look at a score are left, after what people have decided."""

import json
from dataclasses import dataclass, field, replace

from guesskit.gradebook.arrivals import Arrival
from guesskit.gradebook.decisions import Changes
from guesskit.gradebook.entries import digest
from guesskit.gradebook.records import WHOLE
from guesskit.gradebook.rubrics import Item, Rubrics, full_marks
from guesskit.gradebook.students import Person
from guesskit.results.doubts import doubts_of, sentence
from guesskit.results.reasons import reason
from guesskit.results.records import Doubt, ExerciseResult, ManualChange

_FOR_SHOW = {"cause", "file", "copies", "people"}  # facts that may change while the reason stays
_WHOSE = ("whose", "ownerless")  # a score does not answer these
_LASTING = ("stray_copy", "not_run", "over_maximum", *_WHOSE)


@dataclass
class Reasons:
    holding: list[Doubt] = field(default_factory=list)  # why the score cannot be final
    remarks: list[Doubt] = field(default_factory=list)  # why to look at it all the same

    def about_the_sender(self, person: Person, arrival: Arrival) -> None:
        if person.doubt and not arrival.given:
            (self.holding if person.doubt.code in _WHOSE else self.remarks).append(person.doubt)
        if arrival.row in person.renamed:
            self.remarks.append(Doubt("other_name", {"name": arrival.sender.name}))


@dataclass(frozen=True)
class Settled:
    exercises: list[ExerciseResult]
    doubts: list[Doubt]  # that still hold, and are about no one exercise
    remarks: list[Doubt]
    sentences: list[str]  # of all that is left
    is_held: bool
    keys: list[str]  # of every reason, for a person to accept


def as_decided(
    reasons: Reasons, exercises: list[ExerciseResult], changes: Changes, bases: set[str]
) -> Settled:
    accepted, whole = changes.accepted(bases), changes.scores.get(WHOLE)
    is_outdated = changes.is_outdated(bases)
    is_scored = bool(whole) and not is_outdated

    def stays(doubt: Doubt, exercise: str = "") -> bool:
        if is_scored and doubt.code not in _LASTING:
            return False
        if doubt.code in ("unmarked", "not_run", "over_maximum"):  # accepting is not marking
            return True
        return not {_key(doubt, exercise), f"{doubt.code} {exercise}"} & accepted

    own = [(doubt, result.name) for result in exercises for doubt in doubts_of(result)]
    keys = [_key(*pair) for pair in own] + [_key(d) for d in reasons.holding + reasons.remarks]
    own = [pair for pair in own if stays(*pair)]
    doubts = list(filter(stays, reasons.holding)) + [Doubt("changed")] * is_outdated
    said = [sentence(*pair) for pair in own]
    remarks = list(filter(stays, reasons.remarks))
    said += map(reason, doubts + remarks)
    if not (own or doubts):
        exercises = [replace(e, needs_review=False) if e.needs_review else e for e in exercises]
    return Settled(exercises, doubts, remarks, list(dict.fromkeys(said)), bool(own or doubts), keys)


def as_marked(result: ExerciseResult, changes: Changes, rubrics: Rubrics) -> ExerciseResult:
    """A rubric marks an answer. On checked code it moves the score, and settles no doubt."""
    typed, items = changes.score(result.name), _applied(changes, rubrics, result)
    if typed is None and not items:
        return result
    score = result.score if typed is None else typed
    if items:
        score = round(min(max(score + sum(i.points for i in items), 0), result.max_score), 2)
    if result.by_hand:
        result = replace(result, status="passed" if score >= result.max_score else "failed")
    is_open = result.needs_review and typed is None and not result.by_hand
    return replace(result, score=score, needs_review=is_open)


def manual_changes(
    changes: Changes, rubrics: Rubrics, before: dict[str, float], after: list[ExerciseResult]
) -> list[ManualChange]:
    found = []
    itemised = {r.name: (r.score, own) for r in after if (own := _applied(changes, rubrics, r))}
    for name in sorted({*changes.scores, *changes.comments, *itemised}):
        score, applied = itemised.get(name, (changes.score(name), []))
        items = [(item.text, item.points) for item in applied]
        automatic = None if score is None else before.get(name)
        found.append(ManualChange(name or None, score, changes.comment(name), automatic, items))
    return found


def _applied(changes: Changes, rubrics: Rubrics, result: ExerciseResult) -> list[Item]:
    if not changes.items:
        return []
    own = [i for i in rubrics.values() if i.exercise == result.name and i.item in changes.items]
    start = full_marks(result.name, result.max_score)
    is_from_full = own and start.item in rubrics and result.name not in changes.scores
    return [start, *own] if is_from_full else own


def _key(doubt: Doubt, exercise: str = "") -> str:
    """Without the digest it stands for any facts, as in a gradebook from version 1."""
    facts = {name: value for name, value in doubt.facts.items() if name not in _FOR_SHOW}
    return f"{doubt.code} {exercise} {digest(json.dumps(facts, sort_keys=True))[:12]}"
