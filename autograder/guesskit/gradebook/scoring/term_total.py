"""Add up a person's grades for an assignment or the term, and find who is missing which stage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from guesskit.course.model import Course
from guesskit.gradebook.storage.records import (
    NO_STAGE,
    Listing,
    Person,
    StoredDownload,
    downloaded_stages,
)
from guesskit.results.reasons import format_note


@dataclass(frozen=True)
class Grade:
    """One stage's result, reduced to what totals and exports need."""

    stage: str  # for a file that could not be graded, the stage that it is meant for
    score: float | None  # None if nothing is known
    max_score: float | None = None  # None for a file that could not be graded
    why_held: str = ""  # empty if it is final
    remark: str = ""  # why a final score is still worth a look
    free_days: int = 0  # the free late days that it used, and no other stage did
    excused: bool = False
    awaited: bool = False  # The LMS has work for it, which no download had.
    is_untimed: bool = False  # It is held because no time of hand-in is known.
    is_absent: bool = False  # There is no work, but it cannot count 0, for the reason `why_held`.
    due_at: datetime | None = None  # the student's deadline, if it has not passed yet
    is_due: bool = True  # Until a stage is due for the student, the term's total leaves it out.
    why_term_held: str = ""  # why the term's total is held, though the grade itself may be final
    feedback: tuple[str, ...] = ()  # lines for the student; the first begins with the stage's title


Grades = Mapping[str, Sequence[Grade]]  # by a person's key


@dataclass(frozen=True)
class TotalFormula:
    """How stages add up: as a sum of points or, with weights, as the mean of their assignments."""

    points: dict[str, float]  # by stage
    weights: dict[str, float] | None = None  # by assignment
    drop: int = 0  # how many of the lowest assignments are left out
    part_of: dict[str, str] = field(default_factory=dict)  # each stage's assignment
    # This is the term's total so far, and not a total of stages that the instructor chose.
    is_term: bool = False

    @property
    def out_of(self) -> float:
        return 100 if self.weights is not None else sum(self.points.values())

    @cached_property
    def assignments(self) -> dict[str, "TotalFormula"]:
        """Return, for each assignment, the formula that adds up the points of its parts."""
        points: dict[str, dict[str, float]] = defaultdict(dict)
        for stage, most in self.points.items():
            points[self.part_of.get(stage, stage)][stage] = most
        return {name: TotalFormula(own, part_of=self.part_of) for name, own in points.items()}


@dataclass(frozen=True)
class Total:
    """The sum or mean of a person's grades for an assignment or the term."""

    score: float | None  # so far; None if no stage counts
    why_held: str = ""  # empty if it is final
    missing: list[str] = field(default_factory=list)  # stages that count 0
    dropped: list[str] = field(default_factory=list)  # assignments
    is_untimed: bool = False  # It has work with no time, so it is not even exported as provisional.


def assigned_stages(
    course: Course, downloads: Collection[StoredDownload], grades: Grades
) -> list[str]:
    """Return the stages of the term so far: those that are due for anybody, or have a download."""
    names = [stage.name for stage in course.graded_stages]
    found = downloaded_stages(downloads)
    for own in filter(None, grades.values()):
        found.update(set(names).difference(grade.stage for grade in own if not grade.is_due))
    return [name for name in names if name in found]


def common_stages(counts: Mapping[str, int]) -> list[str]:
    """Return the stages that more than half as many students have as the commonest stage."""
    return [stage for stage, count in counts.items() if 2 * count > max(counts.values())]


def sum_formula(course: Course, stages: Iterable[str]) -> TotalFormula:
    """Return the formula that adds up the points of these stages."""
    points = {name: course.stage(name).points for name in stages}
    part_of = {stage: one.name for one in course.assignments for stage in one.stages}
    return TotalFormula(points, part_of=part_of)


def term_formula(course: Course, formula: TotalFormula, chosen: bool = False) -> TotalFormula:
    """Return a copy of `formula` with the course's weights and its number of grades to drop.

    If the instructor has `chosen` the stages, they count whether or not they are due.
    """
    given = {one.name: one.weight for one in course.assignments if one.weight is not None}
    weights = {name: given.get(name, own.out_of) for name, own in formula.assignments.items()}
    return replace(
        formula, weights=weights, drop=course.settings.term.drop_lowest, is_term=not chosen
    )


def compute_total(grades: Sequence[Grade], formula: TotalFormula) -> Total:
    """Add up one person's grades. A missing stage counts 0, and an excused one is left out.

    The term's total also leaves out the stages that are not due yet.
    """
    not_due = {grade.stage for grade in grades if formula.is_term and not grade.is_due}
    left_out = not_due.union(grade.stage for grade in grades if grade.excused)
    points = {stage: most for stage, most in formula.points.items() if stage not in left_out}
    parts = {n: [s for s in own.points if s in points] for n, own in formula.assignments.items()}
    graded = [grade for grade in grades if grade.max_score is not None and grade.stage in points]
    scores = {grade.stage: grade.score or 0 for grade in graded}

    def may_change(grade: Grade) -> bool:
        """Return whether a grade could affect the total of the stages.

        A file that could not be graded may be any part, but can add nothing to full marks.
        """
        if grade.max_score is not None or grade.is_absent:
            return grade.stage in points
        assignment = formula.part_of.get(grade.stage, grade.stage)
        meant = parts.get(assignment, []) if grade.stage else points
        return any(scores.get(stage, -1) < points[stage] for stage in meant)

    held = [grade for grade in grades if grade.why_held and may_change(grade)]
    reasons = [grade.why_held for grade in held]
    reasons += [g.why_term_held for g in grades if formula.weights and g.stage in points]
    if not points and not_due.intersection(formula.points):
        reasons.append(format_note("nothing_due"))
    why_held = " ".join(dict.fromkeys(filter(None, reasons)))
    missing = [stage for stage in points if all(grade.stage != stage for grade in grades)]
    total = Total(None, why_held, missing, is_untimed=any(grade.is_untimed for grade in held))
    if formula.weights is None and points == formula.points:
        return replace(total, score=round(sum(scores.values()), 2))
    weights = formula.weights or {name: sum(points[s] for s in own) for name, own in parts.items()}
    if formula.is_term:  # A held total shows the mean of what is known.
        absent = {grade.stage for grade in grades if grade.is_absent}
        parts = {name: [s for s in own if s not in absent] for name, own in parts.items()}
    most = points | {grade.stage: grade.max_score for grade in graded if grade.max_score}
    shares = {
        name: sum(scores.get(stage, 0) for stage in own) / out_of
        for name, own in parts.items()
        if (out_of := sum(most[stage] for stage in own)) and weights[name]
    }
    lowest = sorted(shares, key=lambda name: (shares[name], -weights[name]))
    dropped = lowest[: min(formula.drop, len(lowest) - 1)]
    kept = lowest[len(dropped) :]
    if not kept:
        return total
    share = sum(weights[name] * shares[name] for name in kept) / sum(weights[n] for n in kept)
    missing = [stage for stage in missing if formula.part_of.get(stage, stage) not in dropped]
    return replace(total, score=round(share * formula.out_of, 2), missing=missing, dropped=dropped)


def find_unplaced_work(
    people: Sequence[Person], grades: Grades, stages: Collection[str], placed: Collection[str]
) -> dict[str, list[Person]]:
    """Return, by person, the others whose work for these stages may really be that person's.

    `placed` are the keys of those on the roster. Work by anybody else, unless an id or an answer
    shows them to be a stranger, may belong to any student who lacks that stage.
    """
    grades = {key: [g for g in own if not g.is_absent] for key, own in grades.items()}
    kinds = {kind for person in people if person.key in placed for kind in person.ids}
    found, unclaimed = defaultdict(list), dict[str, Person]()
    askers = defaultdict(list)  # who may be each person
    for person in people:
        for other in person.may_be:
            askers[other].append(person.key)
    for person in people:
        own = {grade.stage for grade in grades.get(person.key, ())}.intersection(stages)
        for other in (*person.may_be, *askers[person.key]) if own else ():
            found[other].append(person)
        is_stranger = person.is_distinct or kinds & person.ids.keys()
        if not (person.key in placed or person.may_be or askers[person.key] or is_stranger):
            unclaimed = dict.fromkeys(own, person) | unclaimed
    for person in people if unclaimed else ():
        own = {grade.stage for grade in grades.get(person.key, ())}
        if person.key in placed and own:
            found[person.key] += [unclaimed[stage] for stage in unclaimed.keys() - own]
    return {key: others for key, others in found.items() if others}


def missing_stages(
    course: Course,
    people: Sequence[Person],
    grades: Grades,
    stages: Sequence[str],
    listings: dict[int, Listing],
) -> dict[str, list[str]]:
    """Return, by person, the stages that they should have handed in and did not.

    A stage is expected of those on its own rosters, or else on the last roster. Without any
    roster, it is expected of all who have handed something in.
    """
    rosters = {number: one for number, one in listings.items() if one.is_roster}
    expected_of = {}
    for stage in stages:
        own = {n for n, one in rosters.items() if one.assignment in course.handed_in_with(stage)}
        expected_of[stage] = own or set(list(rosters)[-1:])
    found = {p.key: {g.stage for g in grades.get(p.key, ()) if not g.awaited} for p in people}
    maybe: dict[str, set[str]] = defaultdict(set)
    for person in people:
        for other in person.may_be:
            maybe[other] |= found[person.key]
    lacking = {}
    for person in people:
        theirs = [stage for stage in stages if expected_of[stage].intersection(person.rosters)]
        has_work = any(not grade.is_absent for grade in grades.get(person.key, ()))
        if not rosters and has_work and not person.doubt:
            theirs = list(stages)
        done = found[person.key] | maybe[person.key]
        if missing := [stage for stage in theirs if not {stage, NO_STAGE} & done]:
            lacking[person.key] = missing
    return lacking
