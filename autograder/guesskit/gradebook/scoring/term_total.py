"""The term so far: who is missing which stage, and each person's total."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from guesskit.course.model import Course
from guesskit.gradebook.storage.records import NO_STAGE, Listing, Person, StoredDownload

_A_CLASS = 10  # students


@dataclass(frozen=True)
class Grade:
    """One result, as totals and exports need it."""

    stage: str  # for a file that could not be graded, the one that it is meant for
    score: float | None  # None: nothing is known
    max_score: float | None = None  # None for a file that could not be graded
    waiting: str = ""  # why it is not final; empty if it is
    remark: str = ""  # why a final score is still worth a look
    free_days: int = 0  # that it used, and no other stage did
    excused: bool = False
    awaited: bool = False  # the LMS has work for it, which no download had
    feedback: tuple[str, ...] = ()  # lines for the student; the first begins with the stage's title


Grades = Mapping[str, Sequence[Grade]]  # by person


@dataclass(frozen=True)
class TotalFormula:
    """How stages add up: as points, or with weights as the mean of their assignments."""

    points: dict[str, float]  # by stage
    weights: dict[str, float] | None = None  # by assignment
    drop: int = 0
    part_of: dict[str, str] = field(default_factory=dict)  # each stage's assignment

    @property
    def out_of(self) -> float:
        return 100 if self.weights is not None else sum(self.points.values())

    @cached_property
    def assignments(self) -> dict[str, "TotalFormula"]:
        """Return, for each assignment, the rule that adds up the points of its parts."""
        points: dict[str, dict[str, float]] = defaultdict(dict)
        for stage, most in self.points.items():
            points[self.part_of.get(stage, stage)][stage] = most
        return {name: TotalFormula(own, part_of=self.part_of) for name, own in points.items()}


@dataclass(frozen=True)
class Total:
    score: float | None  # so far; None if no stage counts
    waiting: str = ""
    missing: list[str] = field(default_factory=list)  # stages that count 0
    dropped: list[str] = field(default_factory=list)  # assignments


def assigned_stages(
    course: Course, downloads: Collection[StoredDownload], grades: Grades
) -> list[str]:
    """The stages that a class has done, and not just a student or two ahead of the rest."""
    counts = Counter(s for own in grades.values() for s in {g.stage for g in own} if s != NO_STAGE)
    enough = min(max(counts.values(), default=1) / 4, _A_CLASS)
    common = {stage for d in downloads for stage in d.own if counts[stage] >= enough}
    common.update(common_stages(counts))
    names = (stage.name for stage in course.graded_stages)
    return [name for name in names if common.intersection(course.handed_in_with(name))]


def common_stages(counts: Mapping[str, int]) -> list[str]:
    return [stage for stage, count in counts.items() if 2 * count > max(counts.values())]


def sum_formula(course: Course, stages: Iterable[str]) -> TotalFormula:
    points = {name: course.stage(name).points for name in stages}
    return TotalFormula(
        points, part_of={s: one.name for one in course.assignments for s in one.stages}
    )


def term_formula(course: Course, rule: TotalFormula) -> TotalFormula:
    """Return a copy of `rule` with the course's weights and its number of grades to drop."""
    given = {one.name: one.weight for one in course.assignments if one.weight is not None}
    weights = {name: given.get(name, own.out_of) for name, own in rule.assignments.items()}
    return replace(rule, weights=weights, drop=course.settings.term.drop_lowest)


def compute_total(grades: Sequence[Grade], rule: TotalFormula) -> Total:
    excused = {grade.stage for grade in grades if grade.excused}
    stages = [stage for stage in rule.points if stage not in excused]
    parts = {n: [s for s in own.points if s not in excused] for n, own in rule.assignments.items()}
    scores = {
        g.stage: g.score or 0 for g in grades if g.max_score is not None and g.stage in stages
    }

    def may_change(grade: Grade) -> bool:
        """Return whether a grade could affect the total of the stages.

        A file that could not be graded may be any part, but can add nothing to full marks.
        """
        if grade.max_score is not None:
            return grade.stage in stages
        meant = parts.get(rule.part_of.get(grade.stage, grade.stage), []) if grade.stage else stages
        return any(scores.get(stage, -1) < rule.points[stage] for stage in meant)

    waiting = " ".join(dict.fromkeys(g.waiting for g in grades if g.waiting and may_change(g)))
    missing = [stage for stage in stages if all(grade.stage != stage for grade in grades)]
    if rule.weights is None and not (excused & rule.points.keys()):
        return Total(round(sum(scores.values()), 2), waiting, missing)
    weights = rule.weights or {n: sum(rule.points[s] for s in own) for n, own in parts.items()}
    most = rule.points | {g.stage: g.max_score for g in grades if g.max_score}
    shares = {
        name: sum(scores.get(stage, 0) for stage in own) / out_of
        for name, own in parts.items()
        if (out_of := sum(most[stage] for stage in own)) and weights[name]
    }
    lowest = sorted(shares, key=lambda name: (shares[name], -weights[name]))
    dropped = lowest[: min(rule.drop, len(lowest) - 1)]
    kept = lowest[len(dropped) :]
    if not kept:
        return Total(None, waiting, missing)
    share = sum(weights[name] * shares[name] for name in kept) / sum(weights[n] for n in kept)
    missing = [stage for stage in missing if rule.part_of.get(stage, stage) not in dropped]
    return Total(round(share * rule.out_of, 2), waiting, missing, dropped)


def find_unplaced_work(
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


def missing_stages(
    course: Course,
    people: Sequence[Person],
    grades: Grades,
    stages: Sequence[str],
    listings: dict[int, Listing],
) -> dict[str, list[str]]:
    """By person. A stage's class is its own rosters; else the last one; else all who have work."""
    rosters = {number: one for number, one in listings.items() if one.is_roster}
    classes = {
        stage: {n for n, one in rosters.items() if one.assignment in course.handed_in_with(stage)}
        or {*[*rosters][-1:]}
        for stage in stages
    }
    found = {p.key: {g.stage for g in grades.get(p.key, ()) if not g.awaited} for p in people}
    maybe: dict[str, set[str]] = defaultdict(set)
    for person in people:
        for other in person.may_be:
            maybe[other] |= found[person.key]
    lacking = {}
    for person in people:
        stages_done = found[person.key] | maybe[person.key]
        has_work = found[person.key] and not person.doubt
        theirs = [s for s in stages if (classes[s] & {*person.rosters} if rosters else has_work)]
        if own := [stage for stage in theirs if not {stage, NO_STAGE} & stages_done]:
            lacking[person.key] = own
    return lacking
