"""Run the step checks of a function that is only partly built, and say why a step fails."""

import inspect
from collections.abc import Callable
from contextlib import closing
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

from guesskit.checking.api.link import Link
from guesskit.checking.api.student_code import StudentCode
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.backends.kernel import history
from guesskit.checking.failure import Failure
from guesskit.checking.grade import open_grader
from guesskit.checking.reference.answers import Behaviour, RecordedReference
from guesskit.checking.score import symptom_digest
from guesskit.checking.strategies.loading import run_public_checks
from guesskit.course import source
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.step_checks import STEPS_FILE
from guesskit.course.model import Course, Exercise, Stage
from guesskit.feedback.reruns import add_traces
from guesskit.reports.notebook import StepReport
from guesskit.results.records import Evidence, ExerciseResult


class Steps:
    """Runs one function's steps, and notes the outcome of each rule that a step calls."""

    def __init__(self, pack: Course, stage: Stage, name: str) -> None:
        with given_modules(pack):
            steps = source.run_into(ModuleType("steps"), pack.stage_file(stage, STEPS_FILE))
            checks = run_public_checks(pack.stage_file(stage, "checks.py"))
        self._pack, self._steps = pack, steps.STEPS[name]
        rules = {n: self._noting(n, f) for n, f in vars(checks).items() if n.startswith("test_")}
        self._checks, self._noting_checks = checks, SimpleNamespace(**vars(checks) | rules)
        given = vars(load_given(pack, stage))
        docstrings = (inspect.getdoc(step) or "" for step in self._steps)
        self.titles = [" ".join(text.split()).format_map(given) for text in docstrings]
        self.behaviour: Behaviour = {}  # A rule that has passed has an empty digest.
        self._failures: list[Failure] = []

    def run(self, link: Link, last: int) -> tuple[int, Failure | None]:
        """Run the steps up to number `last`. Return how many pass, and how the next one fails."""
        self.behaviour, self._failures = {}, []
        with given_modules(self._pack):
            for passed, step in enumerate(self._steps[:last]):
                failure = _run_step(step, self._noting_checks, link)
                if failure := next(iter(self._failures), failure):
                    return passed, failure
        return last, None

    def as_checks(self, last: int | None) -> list[Callable[[Link], Failure | None]]:
        """Return a function for each step up to `last`, which runs it and returns its failure."""
        return [partial(_run_step, step, self._checks) for step in self._steps[:last]]

    def _noting(self, name: str, rule: Callable[..., object]) -> Callable[..., None]:
        """Wrap a rule so that its step goes on after a failure, to tell known mistakes apart."""

        def run(*arguments: object, **named: object) -> None:
            try:
                rule(*arguments, **named)
                self.behaviour.setdefault(name, "")
            except AssertionError as error:
                self._failures.append(failure := _as_failure(error))
                self.behaviour[name] = symptom_digest(failure)
                if failure.status == "timeout":
                    raise

        return run


def _run_step(step: Callable[..., object], checks: object, link: Link) -> Failure | None:
    link.begin(step.__name__, hidden=False)
    try:
        step(StudentCode(link), checks)
    except AssertionError as error:
        return _as_failure(error)
    finally:
        link.end()
    return None


def _as_failure(error: AssertionError) -> Failure:
    return error if isinstance(error, Failure) else Failure(Evidence(reason=str(error)))


def exercise_or_helper(stage: Stage, name: str) -> Exercise:
    """Return the exercise with this name. A helper that only has steps is one without points."""
    return next((e for e in stage.exercises if e.name == name), Exercise(name, 0))


def try_steps(
    pack: Course, stage: Stage, name: str, last: int, namespace: dict[str, Any]
) -> StepReport:
    """Run a function's step checks up to number `last`, and stop at the first that fails."""
    exercise, steps = exercise_or_helper(stage, name), Steps(pack, stage, name)
    reference, ran = RecordedReference(pack, stage), history(namespace)
    names = ran.graph.involved(name) if name in ran.graph.bound else None
    connection = KernelConnection(namespace, ran, reference, names)
    shown, explanation = None, ""
    with closing(Link(connection, stage, exercise, pack.limits_for(exercise), reference)) as link:
        passed, failure = steps.run(link, last)
        if failure:
            shown = failed_result(link, failure).evidence
            explanation = _known_mistake(pack, link, reference, steps.behaviour, failure)
    is_exercise = name in stage.exercise_names
    return StepReport(name, steps.titles, passed, shown, is_exercise, explanation=explanation)


def failed_result(link: Link, failure: Failure) -> ExerciseResult:
    """Return a step's failure as a result, in which the failing case has its trace."""
    result = ExerciseResult(link.exercise.name, failure.status, 0, 0, evidence=failure.evidence)
    return add_traces(result, link)


def _known_mistake(
    pack: Course, link: Link, reference: RecordedReference, seen: Behaviour, failure: Failure
) -> str:
    """Return the explanation of the one known mistake that behaves like the code, or else "".

    A half-built game breaks the rules of its later steps, so only the rules that its steps have
    called are compared. If they do not single out a mistake, every rule has to agree.
    """
    exercise, behaviours = link.exercise, reference.behaviours
    known = [mistake for mistake in reference.mistakes if mistake.exercise == exercise.name]
    for name, digest in seen.items():
        known = [mistake for mistake in known if behaviours[mistake.name].get(name, "") == digest]
    if known and not (len(known) == 1 and any(seen.values())) and failure.status != "timeout":
        with open_grader(pack, stages=[link.stage], public_only=True, lazy=True) as grader:
            grader.reference_answers(link.stage)  # This tells it which tests are skipped.
            for rule in (*grader.rules(exercise), *grader.checks.further(exercise)):
                if known and rule.name not in seen:
                    digest = symptom_digest(grader.checks.run(rule, link))
                    known = [m for m in known if behaviours[m.name].get(rule.name, "") == digest]
            grader.checks.end_fixtures()
    elif not any(seen.values()):
        return ""
    return known[0].explanation if len(known) == 1 else ""


def exercises_used(stage: Stage, name: str, namespace: dict[str, Any]) -> list[str]:
    """Return the stage's other exercises on which the student's function `name` depends."""
    involved = history(namespace).graph.involved(name)
    return [other for other in stage.exercise_names if other in involved and other != name]
