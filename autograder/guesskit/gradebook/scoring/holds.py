"""Hold a stage's draft score, the reasons to review it, and what people have decided."""

import json
import math
from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit.gradebook.scoring.decisions import RubricItem, Rubrics, StageDecisions, full_marks
from guesskit.gradebook.scoring.lateness import Lateness, Timing
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Attempt, Contenders
from guesskit.gradebook.storage.records import WHOLE, Person
from guesskit.intake.layouts import is_later
from guesskit.results.reasons import describe_doubt, open_doubts, reason
from guesskit.results.records import Doubt, ExerciseResult, ManualChange

_FOR_SHOW = {"cause", "file", "copies", "people"}  # facts that may change while the reason stays
_WHOSE = ("whose", "ownerless")  # a score does not answer these
_LASTING = ("stray_copy", "not_run", "over_maximum", *_WHOSE)


@dataclass(frozen=True)
class Settled:
    exercises: list[ExerciseResult]
    doubts: list[Doubt]  # that still hold, and are about no one exercise
    remarks: list[Doubt]
    sentences: list[str]  # of all that is left
    is_held: bool
    keys: list[str]  # of every reason, for a person to accept


@dataclass
class Draft:
    """A stage's score before lateness is charged, which depends on the student's other stages."""

    person: Person
    stage: str
    changes: StageDecisions
    bases: list[str]
    attempt: Attempt | None = None
    automatic: list[ExerciseResult] = field(default_factory=list)
    exercises: list[ExerciseResult] = field(default_factory=list)  # with the manual marks
    graded_under: tuple[str | None, ...] = ()
    timing: Timing = field(default_factory=Timing)
    days: int = 0
    holding: list[Doubt] = field(default_factory=list)  # why the score cannot be final
    remarks: list[Doubt] = field(default_factory=list)  # why to look at it all the same
    notes: list[str] = field(default_factory=list)

    def weigh(
        self, attempt: Attempt, standing: Contenders, unread: list[Submission], is_set_apart: bool
    ) -> None:
        """Add doubts and remarks about an attempt, beyond its check results and its lateness."""
        person, changes, holding, remarks = self.person, self.changes, self.holding, self.remarks
        copy, submission = attempt.copy, attempt.submission
        if changes.attempt and standing.contents - {*changes.attempt.facts["among"]}:
            holding.append(Doubt("newer_attempt", {"among": sorted(standing.contents)}))
        if _has_sent_more(person, attempt, changes):
            holding.append(Doubt("given_before"))
        is_full = all(result.status == "passed" or result.by_hand for result in self.automatic)
        if copy.damaged:
            damage = Doubt("damaged", {"cause": " ".join(copy.notes)})
            (remarks if is_full else holding).append(damage)
        if copy.other_rules and not copy.blank and not is_full:
            holding.append(Doubt("other_rules", {"settings": copy.other_rules}))
        if copy.other_stages:
            holding.append(Doubt("two_stages", {"stages": copy.other_stages}))
        if attempt.unclear_parts:
            holding.append(Doubt("unclear_import", {"files": list(attempt.unclear_parts)}))
        holding += submission.entry.doubts
        later = (f for f in unread if f.stage == self.stage and f.number != submission.number)
        if any(not is_later(submission.stamp, file.stamp) for file in later):
            holding.append(Doubt("later_unread"))
        if is_set_apart and not copy.blank:
            holding.append(Doubt("came_with", {"stage": submission.came_with}))
        if submission.row in person.guessed:
            team = person.team_names.get(submission.listing.assignment or "", "")
            holding.append(Doubt("team_guess", {"team": team}))
        for stage in dict.fromkeys(stray.came_with for stray in standing.strays):
            remarks.append(Doubt("stray_copy", {"stage": stage}))
        remarks += [Doubt("blank")] if copy.blank and not submission.came_with else []
        self.weigh_sender(submission)

    def weigh_sender(self, submission: Submission) -> None:
        if (doubt := self.person.doubt) and not submission.given:
            (self.holding if doubt.code in _WHOSE else self.remarks).append(doubt)
        if submission.row in self.person.renamed:
            self.remarks.append(Doubt("other_name", {"name": submission.sender.name}))

    def settled(self) -> Settled:
        """Return the reasons that are left after what people have decided."""
        exercises, bases = self.exercises, set(self.bases)
        accepted, is_outdated = self.changes.accepted(bases), self.changes.is_outdated(bases)
        is_scored = WHOLE in self.changes.scores and not is_outdated

        def stays(doubt: Doubt, exercise: str = "") -> bool:
            if is_scored and doubt.code not in _LASTING:
                return False
            if doubt.code in ("unmarked", "not_run", "over_maximum"):  # accepting is not marking
                return True
            return not {_key(doubt, exercise), f"{doubt.code} {exercise}"} & accepted

        own = [(doubt, result.name) for result in exercises for doubt in open_doubts(result)]
        keys = [_key(*pair) for pair in own] + [_key(d) for d in self.holding + self.remarks]
        own = [pair for pair in own if stays(*pair)]
        doubts = list(filter(stays, self.holding)) + [Doubt("changed")] * is_outdated
        remarks = list(filter(stays, self.remarks))
        said = [*(describe_doubt(*pair) for pair in own), *map(reason, doubts + remarks)]
        if not (is_held := bool(own or doubts)):
            exercises = [replace(e, needs_review=False) if e.needs_review else e for e in exercises]
        return Settled(exercises, doubts, remarks, list(dict.fromkeys(said)), is_held, keys)

    def lateness(self) -> Lateness:
        """Return the stage's late days, and whether their number could still change.

        The number is unsure if the hand-in time is in doubt, or if the days were set by hand
        for other work.
        """
        doubt = Doubt("changed") if self.changes.late_days else self.timing.question
        return Lateness(self.days, math.inf if doubt and doubt in self.settled().doubts else 0)


def _has_sent_more(person: Person, attempt: Attempt, changes: StageDecisions) -> bool:
    """Whether this came after their work was given to another, whose it may be as well."""
    gifts = [d.facts for d in changes.moves if d.to and d.to not in person.all_rows]
    is_given = attempt.submission.given or any(
        attempt.copy.content in gift["contents"] for gift in gifts
    )
    return not is_given and any(attempt.submission.number > max(g["hand_ins"]) for g in gifts)


def as_marked(result: ExerciseResult, changes: StageDecisions, rubrics: Rubrics) -> ExerciseResult:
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
    changes: StageDecisions, rubrics: Rubrics, before: dict[str, float], after: list[ExerciseResult]
) -> list[ManualChange]:
    found = []
    itemised = {r.name: (r.score, own) for r in after if (own := _applied(changes, rubrics, r))}
    for name in sorted({*changes.scores, *changes.comments, *itemised}):
        score, applied = itemised.get(name, (changes.score(name), []))
        items = [(item.text, item.points) for item in applied]
        automatic = None if score is None else before.get(name)
        found.append(ManualChange(name or None, score, changes.comment(name), automatic, items))
    return found


def _applied(changes: StageDecisions, rubrics: Rubrics, result: ExerciseResult) -> list[RubricItem]:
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
