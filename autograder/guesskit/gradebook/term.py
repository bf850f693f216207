"""The term so far: who is missing which stage, and each person's total."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from guesskit.course.model import Course
from guesskit.gradebook.records import NO_STAGE, Download, Listing
from guesskit.gradebook.students import Person

_A_CLASS = 10  # students


@dataclass(frozen=True)
class Grade:
    """One result, as totals and exports need it."""

    stage: str  # for a file that could not be graded, the one that it is meant for
    score: float | None  # None: nothing is known
    max_score: float | None = None  # None for a file that could not be graded
    waiting: str = ""  # why it is not final; empty if it is
    remark: str = ""  # why a final score is still worth a look
    free_days: int = 0
    excused: bool = False
    awaited: bool = False  # the LMS has work for it, which no download had
    feedback: tuple[str, ...] = ()  # lines for the student; the first begins with the stage's title


Grades = Mapping[str, Sequence[Grade]]  # by person


@dataclass(frozen=True)
class Rule:
    """How stages add up. Without weights, as points."""

    points: dict[str, float]
    weights: dict[str, float] | None = None
    drop: int = 0

    @property
    def out_of(self) -> float:
        return 100 if self.weights is not None else sum(self.points.values())


@dataclass(frozen=True)
class Total:
    score: float | None  # so far; None if no stage counts
    waiting: str = ""
    missing: list[str] = field(default_factory=list)  # these count 0
    dropped: list[str] = field(default_factory=list)


def assigned(course: Course, downloads: Collection[Download], grades: Grades) -> list[str]:
    """The stages that a class has done, and not just a student or two ahead of the rest."""
    counts = Counter(s for own in grades.values() for s in {g.stage for g in own} if s != NO_STAGE)
    enough = min(max(counts.values(), default=1) / 4, _A_CLASS)
    common = {stage for d in downloads for stage in d.own if counts[stage] >= enough}
    common.update(common_stages(counts))
    return [stage.name for stage in course.graded_stages if stage.name in common]


def common_stages(counts: Mapping[str, int]) -> list[str]:
    return [stage for stage, count in counts.items() if 2 * count > max(counts.values())]


def term_rule(course: Course, points: dict[str, float]) -> Rule:
    chosen = map(course.stage, points)
    weights = {s.name: s.points if s.weight is None else s.weight for s in chosen}
    return Rule(points, weights, course.settings.term.drop_lowest)


def total(grades: Sequence[Grade], rule: Rule) -> Total:
    excused = {grade.stage for grade in grades if grade.excused}
    stages = [stage for stage in rule.points if stage not in excused]
    scores = {
        g.stage: g.score or 0 for g in grades if g.max_score is not None and g.stage in stages
    }

    def may_change(grade: Grade) -> bool:
        """A file that could not be graded can add nothing to full marks."""
        meant = stages if grade.stage == NO_STAGE else {grade.stage}.intersection(stages)
        is_open = (grade.max_score is not None or scores.get(s, -1) < rule.points[s] for s in meant)
        return any(is_open)

    waiting = " ".join(g.waiting for g in grades if g.waiting and may_change(g))
    missing = [stage for stage in stages if all(grade.stage != stage for grade in grades)]
    weights = rule.weights or rule.points
    most = rule.points | {g.stage: g.max_score for g in grades if g.max_score}
    shares = {s: scores.get(s, 0) / most[s] for s in stages if most[s] and weights[s]}
    if rule.weights is None and not (excused & rule.points.keys()):
        return Total(round(sum(scores.values()), 2), waiting, missing)
    lowest = sorted(shares, key=lambda stage: (shares[stage], -weights[stage]))
    dropped = lowest[: min(rule.drop, len(lowest) - 1)]
    kept = lowest[len(dropped) :]
    if not kept:
        return Total(None, waiting, missing)
    share = sum(weights[s] * shares[s] for s in kept) / sum(weights[s] for s in kept)
    return Total(round(share * rule.out_of, 2), waiting, missing, dropped)


def unplaced(
    people: Sequence[Person], grades: Grades, stages: Collection[str], placed: Collection[str]
) -> dict[str, list[Person]]:
    """For each person, the others whose work for these stages may really be theirs.

    Work of somebody who is not among the `placed`, and has no id that shows them to be a stranger,
    may be that of anybody who lacks the stage.
    """
    kinds = {kind for person in people if person.key in placed for kind in person.ids}
    found, loose = defaultdict(list), defaultdict(list)
    for person in people:
        own = {grade.stage for grade in grades.get(person.key, ())}.intersection(stages)
        for other in person.may_be if own else ():
            found[other].append(person)
        if person.key not in placed and not person.may_be and not kinds & person.ids.keys():
            for stage in own:
                loose[stage].append(person)
    for person in people if loose else ():
        own = {grade.stage for grade in grades.get(person.key, ())}
        if person.key in placed and own:
            found[person.key] += [p for stage in loose.keys() - own for p in loose[stage][:1]]
    return {key: others for key, others in found.items() if others}


def missing(
    people: Sequence[Person], grades: Grades, stages: Sequence[str], listings: dict[int, Listing]
) -> dict[str, list[str]]:
    """By person. A stage's class is its own rosters; else the last one; else all who have work."""
    rosters = {number: one for number, one in listings.items() if one.is_roster}
    classes = {
        stage: {n for n, one in rosters.items() if one.assignment == stage} or {*[*rosters][-1:]}
        for stage in stages
    }
    found = {p.key: {g.stage for g in grades.get(p.key, ()) if not g.awaited} for p in people}
    maybe: dict[str, set[str]] = defaultdict(set)
    for person in people:
        for other in person.may_be:
            maybe[other] |= found[person.key]
    lacking = {
        person.key: [
            stage
            for stage in stages
            if not {stage, NO_STAGE} & (found[person.key] | maybe[person.key])
            and (
                classes[stage] & {*person.rosters}
                if rosters
                else found[person.key] and not person.doubt
            )
        ]
        for person in people
    }
    return {key: own for key, own in lacking.items() if own}
