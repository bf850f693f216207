"""`guesskit audit`: measure a course's checks on solutions whose right grade is known."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import indent
from typing import TYPE_CHECKING, Literal

from guesskit._util import parsing
from guesskit.authoring.audit.mutants import mutants_of
from guesskit.checking.workers import run_in_parallel
from guesskit.course import source
from guesskit.course.data_files import reference_modules, starter_files
from guesskit.course.lessons.starters import starter_code
from guesskit.course.lessons.summary import layout_of
from guesskit.course.mistakes import load_mistakes
from guesskit.course.model import BY_HAND, NAMED, Course, Stage
from guesskit.course.reference import whole_reference
from guesskit.course.source import bound_by
from guesskit.course.yaml_file import YamlFile
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.reports.plain_text import exercise_text
from guesskit.results.records import ExerciseResult

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader

Kind = Literal["starter", "reference", "alternative", "mistake", "mutant"]
_LABELS: dict[Kind, str] = {
    "starter": "Starters score 0",
    "reference": "The reference passes",
    "alternative": "Other right solutions pass",
    "mistake": "Known mistakes fail and are named",
    "mutant": "Mutants are caught",
}
Excuse = tuple[str, str, str]  # an exercise, a rule, and the rule that it builds on
EQUIVALENT_FILE = "equivalent.yaml"


@dataclass(frozen=True)
class Trial:
    kind: Kind
    stage: str
    name: str
    exercise: str
    source: str
    excuse: str = ""  # why a mutant is no wrong solution


@dataclass
class Audit:
    tried: dict[Kind, int] = field(default_factory=dict)  # counted by exercise
    faults: list[tuple[Trial, str]] = field(default_factory=list)
    equivalent: list[Trial] = field(default_factory=list)
    excuses: dict[Excuse, str] = field(default_factory=dict)  # each with a mistake that shows it


@dataclass(frozen=True)
class Finding:
    fault: str
    shown: Sequence[Excuse] = ()
    declared: Sequence[Excuse] = ()


def trials_of(course: Course, stages: list[Stage]) -> list[Trial]:
    trials = (trial for stage in stages for trial in _trials(course, stage))
    return [trial for trial in trials if not course.exercise(trial.exercise)[1].dropped]


def run_audit(
    course: Course, trials: list[Trial], workers: int | None, advance: Callable[[], None]
) -> Audit:
    audit = Audit()
    stages = [s for s in course.graded_stages if any(trial.stage == s.name for trial in trials)]
    declared: list[tuple[Trial, Excuse]] = []
    tried = run_in_parallel(
        course, _find, trials, workers, lambda _, why: Finding(why), stages=stages
    )
    for trial, found in tried:
        fault, declared = found.fault, declared + [(trial, one) for one in found.declared]
        audit.excuses |= {one: min(trial.name, audit.excuses.get(one, "~")) for one in found.shown}
        audit.tried[trial.kind] = audit.tried.get(trial.kind, 0) + 1
        if fault == _SURVIVED and trial.excuse:
            audit.equivalent.append(trial)
        elif fault:
            audit.faults.append((trial, fault))
        advance()
    with_mistakes = {trial.exercise for trial in trials if trial.kind == "mistake"}
    for trial, (exercise, rule, cause) in declared:
        if (exercise, rule, cause) not in audit.excuses and exercise in with_mistakes:
            fault = f"No known mistake shows that “{rule}” builds on “{cause}” Add one."
            audit.faults.append((trial, fault))
    order = {trial: position for position, trial in enumerate(trials)}
    audit.faults.sort(key=lambda fault: order[fault[0]])
    audit.equivalent.sort(key=order.__getitem__)
    return audit


def summary(audit: Audit) -> str:
    lines = []
    for trial in audit.equivalent:
        lines += [f"Equivalent, in {trial.stage}: {trial.name}", f"    {trial.excuse}"]
    for (exercise, rule, cause), mistake in sorted(audit.excuses.items()):
        lines += [f"Excused, in {exercise}: {rule}", f"    by {mistake}, which loses: {cause}"]
    for trial, fault in audit.faults:
        heading = f"FAULT: {trial.kind} of {trial.exercise}: {trial.name}"
        lines += ["", heading, indent(fault, "    ")]
    lines += ["", f"{'tried':>40} {'faults':>7}"]
    for kind, label in _LABELS.items():
        faults = sum(trial.kind == kind for trial, _ in audit.faults)
        lines.append(f"{label:34}{audit.tried.get(kind, 0):6} {faults:7}")
    lines.append(f"{len(audit.equivalent)} of the mutants are recorded as equivalent.")
    return "\n".join(lines).lstrip("\n")


def _trials(course: Course, stage: Stage) -> Iterator[Trial]:
    reference = whole_reference(course, stage)
    graded = [e for e in stage.exercises if e.kind not in BY_HAND and not e.dropped]
    for exercise in graded:
        # The other exercises are solved, so that a starter cannot earn points through them.
        name, others = exercise.name, _without(reference, exercise.name) * (exercise.kind in NAMED)
        starter = f"{others}\n{starter_code(course, stage, name)}"
        yield Trial("starter", stage.name, name, name, starter)
        yield Trial("reference", stage.name, name, name, reference)
    for path in sorted(course.stage_file(stage, "alternatives").glob("*.py")):
        source.parse(path)
        text = source.read_text(path)
        written = read_program([Cell(0, text)]).answered
        for exercise in graded:
            if exercise.name in written or exercise.kind == "program":
                yield Trial("alternative", stage.name, path.name, exercise.name, text)
    for mistake in load_mistakes(course, stage):
        yield Trial("mistake", stage.name, mistake.name, mistake.exercise, mistake.source)
    excuses = _excuses(course, stage)
    for mutant in mutants_of(course, stage):
        excuse = excuses.get(mutant.name, "")
        yield Trial("mutant", stage.name, mutant.name, mutant.exercise, mutant.source, excuse)


def _without(reference: str, name: str) -> str:
    tree = parsing.parse(reference)
    return ast.unparse(ast.Module([n for n in tree.body if name not in bound_by(n)], []))


def _excuses(course: Course, stage: Stage) -> dict[str, str]:
    """equivalent.yaml holds reasons, each with the list of mutants that it applies to."""
    path = course.stage_file(stage, EQUIVALENT_FILE)
    if not path.exists():
        return {}
    file = YamlFile(path)
    excuses: dict[str, str] = {}
    for index, entry in enumerate(file.data if isinstance(file.data, list) else [None]):
        match entry:
            case {"reason": str(reason), "mutants": list(names)} if reason.strip():
                excuses |= dict.fromkeys(map(str, names), " ".join(reason.split()))
            case _:
                raise file.error([index], "expected a list, each with `reason:` and `mutants:`.")
    return excuses


_SURVIVED = f"It passes every check. Add a check, or give the reason in {EQUIVALENT_FILE}."


def _find(grader: "Grader", trial: Trial) -> Finding:
    """Where a rule builds on another, a known mistake must also cost just one rule."""
    stage, exercise = grader.course.exercise(trial.exercise)
    rules = grader.rules(exercise)
    titles = {rule.name: rule.title for rule in rules}
    declared = [(exercise.name, r.title, titles[c]) for r in rules for c in r.after if c in titles]
    if trial.kind != "mistake":
        return Finding(_try(grader, trial), (), declared * (trial.kind == "reference"))
    result = grader.grade_source(stage, exercise, trial.source)
    public = grader.public().grade_source(stage, exercise, trial.source)
    fault = _misnamed(trial, result, "in grading") or _misnamed(trial, public, "by check()")
    lost = [rule for rule in result.rules if rule.status != "passed"]
    is_playable = all(rule.status == "failed" for rule in lost) and result.rules[:1] != lost[:1]
    if declared and is_playable and lost[1:]:
        fault = fault or f"One bug costs it {len(lost)} rules.\n{exercise_text(result)}"
    return Finding(
        fault, [(exercise.name, r.title, r.excused_by) for r in result.rules if r.excused_by]
    )


def _try(grader: "Grader", trial: Trial) -> str:
    """What is wrong with how this trial is graded, if anything."""
    from guesskit.checking.reference.answers import reference_cells

    course = grader.course
    stage, exercise = course.exercise(trial.exercise)
    if trial.kind == "mutant":
        return _SURVIVED * grader.passes(stage, exercise, trial.source)
    if exercise.kind == "cell" and trial.kind == "starter":
        [result] = grade_untouched(grader, stage, [exercise.name])
    elif exercise.kind == "cell":
        cells = reference_cells(course, stage)
        [result] = grader.grade(stage, cells, [exercise.name], reference_modules(course, stage))
    else:
        result = grader.grade_source(stage, exercise, trial.source)
    if trial.kind == "starter":
        return f"It scores {result.score:g}, not 0." * bool(result.score)
    if not result.is_done or result.notes:
        return f"It should get full marks by itself.\n{exercise_text(result)}"
    return ""


def grade_untouched(
    grader: "Grader", stage: Stage, only: list[str] | None = None
) -> list[ExerciseResult]:
    """Grade a notebook with test cells, and its modules, as students first get them."""
    course, starters = grader.course, starter_files(grader.course, stage)
    cells = [Cell(n, c.text, c.is_code) for n, c in enumerate(layout_of(course, stage), 1)]
    files = {name: starters[name].read_bytes() for name in stage.modules if name in starters}
    return grader.grade(stage, cells, only, files)


def _misnamed(trial: Trial, result: ExerciseResult, where: str) -> str:
    if result.is_done:
        return f"It loses no points {where}."
    if result.mistake != trial.name:
        found = result.mistake or "nothing: another mistake behaves alike, or it gives no symptom"
        return f"It is diagnosed {where} as {found}.\n{exercise_text(result)}"
    return ""
