"""Try a half-built function on its steps, in the student's kernel, up to the first that fails."""

import inspect
from collections.abc import Iterator
from contextlib import closing
from types import ModuleType
from typing import Any

from guesskit.checking.api.link import Link
from guesskit.checking.api.student import StudentCode
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.backends.kernel import history
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import RecordedReference
from guesskit.course import source
from guesskit.course.given import given_modules, load_given
from guesskit.course.lessons.step_checks import STEPS_FILE
from guesskit.course.model import Course, Exercise, Stage
from guesskit.reports.notebook.outputs import StepReport
from guesskit.results.records import Evidence


def try_steps(
    pack: Course, stage: Stage, name: str, last: int, namespace: dict[str, Any]
) -> StepReport:
    with given_modules(pack), closing(_link(pack, stage, name, namespace)) as link:
        steps = source.run_into(ModuleType("steps"), pack.stage_file(stage, STEPS_FILE)).STEPS[name]
        checks = source.run_into(ModuleType("checks"), pack.stage_file(stage, "checks.py"))
        outcomes = list(_outcomes(steps[:last], link, checks))
    rules = vars(load_given(pack, stage))
    titles = [" ".join((inspect.getdoc(step) or "").split()).format_map(rules) for step in steps]
    is_exercise = name in stage.exercise_names
    return StepReport(name, titles, outcomes.count(None), outcomes[-1], is_exercise)


def exercises_used(stage: Stage, name: str, namespace: dict[str, Any]) -> list[str]:
    involved = history(namespace).graph.involved(name)
    return [other for other in stage.exercise_names if other in involved and other != name]


def _outcomes(steps: list[Any], link: Link, checks: ModuleType) -> Iterator[Evidence | None]:
    for step in steps:
        link.begin(step.__name__, hidden=False)
        try:
            step(StudentCode(link), checks)
        except AssertionError as error:
            yield error.evidence if isinstance(error, Failure) else Evidence(reason=str(error))
            return
        finally:
            link.end()
        yield None


def _link(pack: Course, stage: Stage, name: str, namespace: dict[str, Any]) -> Link:
    exercise = next((e for e in stage.exercises if e.name == name), Exercise(name, 0))
    reference_answers, ran = RecordedReference(pack, stage), history(namespace)
    names = ran.graph.involved(name) if name in ran.graph.bound else None
    line = KernelConnection(namespace, lambda: ran, reference_answers, names)
    return Link(line, stage, exercise, pack.limits_for(exercise), reference_answers)
