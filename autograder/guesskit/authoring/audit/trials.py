"""Grade solutions whose right grade is known, and report where the checks give another."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import indent

from guesskit._util import parsing
from guesskit.authoring.audit.mutants import make_mutants
from guesskit.checking.grade import Grader
from guesskit.checking.reference.answers import reference_cells
from guesskit.checking.workers import run_in_parallel
from guesskit.course import source
from guesskit.course.data_files import reference_modules, starter_files
from guesskit.course.lessons.starters import starter_code
from guesskit.course.lessons.summary import layout_of
from guesskit.course.mistakes import load_mistakes
from guesskit.course.model import BY_HAND, NAMED, Course, Stage
from guesskit.course.reference import whole_reference
from guesskit.course.yaml_file import YamlFile
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.reports.plain_text import exercise_text
from guesskit.reports.terminal.summaries import progress_bar
from guesskit.results.records import ExerciseResult

_KINDS = {  # Each kind of trial has its line in the summary.
    "starter": "Starters score 0",
    "reference": "The reference passes",
    "alternative": "Other right solutions pass",
    "mistake": "Known mistakes fail and are named",
    "mutant": "Mutants are caught",
}
_SURVIVED = "It passes every check. Add a check, or give the reason in equivalent.yaml."

# This names an exercise, a rule, and the rule that it builds on, whose failure excuses it.
Excuse = tuple[str, str, str]


@dataclass(frozen=True)
class Trial:
    """Holds one solution to grade for one exercise. Its kind says what grade it should get."""

    kind: str
    name: str
    exercise: str
    source: str
    why_equivalent: str = ""  # equivalent.yaml gives this reason why a mutant is a right solution.


@dataclass(frozen=True)
class Finding:
    """The outcome of one trial."""

    fault: str  # This is empty if the trial was graded as it should be.
    used: Sequence[Excuse] = ()  # Grading a known mistake applied these excuses.
    declared: Sequence[Excuse] = ()  # The exercise's rules declare these with `after`.


@dataclass
class Audit:
    tried: Counter[str]  # This counts the trials of each kind.
    excuses: dict[Excuse, str] = field(default_factory=dict)  # Each has a mistake that needs it.
    faults: list[tuple[Trial, str]] = field(default_factory=list)
    equivalent: list[Trial] = field(default_factory=list)


def list_trials(course: Course, stages: list[Stage]) -> list[Trial]:
    trials = (trial for stage in stages for trial in _trials(course, stage))
    return [trial for trial in trials if not course.exercise(trial.exercise)[1].dropped]


def _trials(course: Course, stage: Stage) -> Iterator[Trial]:
    reference = whole_reference(course, stage)
    graded = [exercise for exercise in stage.exercises if exercise.kind not in BY_HAND]
    for exercise in graded:
        # The other exercises are solved, so that a starter cannot earn points through them.
        name, body = exercise.name, parsing.parse(reference).body if exercise.kind in NAMED else []
        others = ast.unparse(ast.Module([n for n in body if name not in source.bound_by(n)], []))
        yield Trial("starter", name, name, f"{others}\n{starter_code(course, stage, name)}")
        yield Trial("reference", name, name, reference)
    for path in sorted(course.stage_file(stage, "alternatives").glob("*.py")):
        source.parse(path)  # This reports a syntax error at its line.
        text = source.read_text(path)
        written = read_program([Cell(0, text)]).answered
        for exercise in graded:
            if exercise.name in written or exercise.kind == "program":
                yield Trial("alternative", path.name, exercise.name, text)
    for mistake in load_mistakes(course, stage):
        yield Trial("mistake", mistake.name, mistake.exercise, mistake.source)
    reasons = _equivalent_mutants(course, stage)
    for title, name, text in make_mutants(course, stage):
        yield Trial("mutant", title, name, text, reasons.get(title, ""))


def _equivalent_mutants(course: Course, stage: Stage) -> dict[str, str]:
    """Return the reason that a stage's equivalent.yaml gives for each mutant that it lists."""
    if not (path := course.stage_file(stage, "equivalent.yaml")).exists():
        return {}
    file, reasons = YamlFile(path), dict[str, str]()
    for index, entry in enumerate(file.data if isinstance(file.data, list) else [None]):
        match entry:
            case {"reason": str(reason), "mutants": list(names)} if reason.strip():
                reasons |= dict.fromkeys(map(str, names), " ".join(reason.split()))
            case _:
                raise file.error([index], "expected a list, each with `reason:` and `mutants:`.")
    return reasons


def run_audit(course: Course, trials: list[Trial], workers: int | None) -> Audit:
    """Grade the trials in parallel, with a progress bar, and collect what is wrong."""
    exercises, findings = {trial.exercise for trial in trials}, {}
    stages = [stage for stage in course.graded_stages if exercises & {*stage.exercise_names}]
    done = run_in_parallel(course, _judge, trials, workers, lambda _, why: Finding(why), (), stages)
    with progress_bar() as show:
        for trial, finding in done:
            findings[trial] = finding
            show("Auditing", len(findings), len(trials))
    audit = Audit(Counter(trial.kind for trial in trials))
    for trial in sorted(trials, key=lambda trial: trial.name, reverse=True):
        audit.excuses |= dict.fromkeys(findings[trial].used, trial.name)
    with_mistakes = {trial.exercise for trial in trials if trial.kind == "mistake"}
    for trial in trials:
        if findings[trial].fault == _SURVIVED and trial.why_equivalent:
            audit.equivalent.append(trial)
        elif findings[trial].fault:
            audit.faults.append((trial, findings[trial].fault))
        for exercise, rule, cause in findings[trial].declared:
            if (exercise, rule, cause) not in audit.excuses and exercise in with_mistakes:
                fault = f"No known mistake shows that “{rule}” builds on “{cause}” Add one."
                audit.faults.append((trial, fault))
    return audit


def _judge(grader: Grader, trial: Trial) -> Finding:
    """Grade one trial in a worker process, and return what is wrong with its grade, if anything."""
    course, name = grader.course, trial.exercise
    stage, exercise = course.exercise(name)
    if trial.kind == "mutant":
        return Finding(_SURVIVED if grader.passes(stage, exercise, trial.source) else "")
    if exercise.kind != "cell" or trial.kind == "mistake":
        result = grader.grade_source(stage, exercise, trial.source)
    elif trial.kind == "starter":
        [result] = grade_untouched(grader, stage, [name])
    else:
        cells = reference_cells(course, stage)
        [result] = grader.grade(stage, cells, [name], reference_modules(course, stage))
    if trial.kind == "starter":
        return Finding(f"It scores {result.score:g}, not 0." if result.score else "")
    rules = grader.rules(exercise)
    titles = {rule.name: rule.title for rule in rules}
    declared = [(name, r.title, titles[c]) for r in rules for c in r.after if c in titles]
    if trial.kind != "mistake":
        is_full = result.is_done and not result.notes
        fault = "" if is_full else f"It should get full marks by itself.\n{exercise_text(result)}"
        return Finding(fault, declared=declared if trial.kind == "reference" else ())
    public = grader.public().grade_source(stage, exercise, trial.source)
    fault = _misnamed(trial, result, "in grading") or _misnamed(trial, public, "by check()")
    # Where rules build on each other, a mistake that leaves the game playable may cost only one.
    lost = [rule for rule in result.rules if rule.status != "passed"]
    is_playable = all(rule.status == "failed" for rule in lost) and result.rules[:1] != lost[:1]
    if declared and is_playable and len(lost) > 1:
        fault = fault or f"One bug costs it {len(lost)} rules.\n{exercise_text(result)}"
    return Finding(fault, [(name, r.title, r.excused_by) for r in result.rules if r.excused_by])


def _misnamed(trial: Trial, result: ExerciseResult, where: str) -> str:
    """Describe the fault if a known mistake loses no points, or is not recognised as itself."""
    if result.is_done:
        return f"It loses no points {where}."
    if result.mistake != trial.name:
        found = result.mistake or "nothing: another mistake behaves alike, or it gives no symptom"
        return f"It is diagnosed {where} as {found}.\n{exercise_text(result)}"
    return ""


def grade_untouched(
    grader: Grader, stage: Stage, only: list[str] | None = None
) -> list[ExerciseResult]:
    """Grade a notebook with test cells, and its modules, as students first get them."""
    course, starters = grader.course, starter_files(grader.course, stage)
    cells = [Cell(n, c.text, c.is_code) for n, c in enumerate(layout_of(course, stage), 1)]
    files = {name: starters[name].read_bytes() for name in stage.modules if name in starters}
    return grader.grade(stage, cells, only, files)


def format_audit(audit: Audit) -> str:
    """Return the text that `guesskit audit` prints."""
    lines = []
    for trial in audit.equivalent:
        lines += [f"Equivalent, in {trial.exercise}: {trial.name}", f"    {trial.why_equivalent}"]
    for (exercise, rule, cause), mistake in sorted(audit.excuses.items()):
        lines += [f"Excused, in {exercise}: {rule}", f"    by {mistake}, which loses: {cause}"]
    for trial, fault in audit.faults:
        heading = f"FAULT: {trial.kind} of {trial.exercise}: {trial.name}"
        lines += ["", heading, indent(fault, "    ")]
    lines += ["", f"{'tried':>40} {'faults':>7}"]
    for kind, label in _KINDS.items():
        faults = sum(trial.kind == kind for trial, _ in audit.faults)
        lines.append(f"{label:34}{audit.tried[kind]:6} {faults:7}")
    lines.append(f"{len(audit.equivalent)} of the mutants are recorded as equivalent.")
    return "\n".join(lines).lstrip("\n")
