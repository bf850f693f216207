"""Define the tasks that workers run in the search for repairs.

One task reads the code of passing work, and the other looks for repairs of failing work.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from guesskit.checking.grade import Grader
from guesskit.checking.workers import Job
from guesskit.feedback.repair.find import add_repairs
from guesskit.feedback.repair.solutions import solution_in
from guesskit.feedback.smaller_cases import show_smaller_cases
from guesskit.program.readings import Reading
from guesskit.program.selection import read_for_stage
from guesskit.results.records import ExerciseResult

Solutions = Mapping[str, Sequence[str]]  # the texts of the class's passing work, by exercise


@dataclass(frozen=True)
class GradedJob(Job):
    """One hand-in for one stage, with its results."""

    results: list[ExerciseResult] = field(default_factory=list)


def read_solutions(grader: Grader, job: GradedJob) -> dict[str, str]:
    """Return the text of the student's code for each of the job's results, by exercise."""
    course = grader.course
    reading = Reading(read_for_stage(course, course.stage(job.stage), job.cells, job.files))
    return {one.name: solution_in(reading, course.exercise(one.name)[1]) for one in job.results}


def seek_repairs(solutions: Solutions, grader: Grader, job: GradedJob) -> list[ExerciseResult]:
    """Return the job's results with their repairs, and with smaller failing cases to show.

    Nothing else is taken from the search, so it cannot change a score or a hold.
    """
    stage = grader.course.stage(job.stage)
    found = add_repairs(grader, stage, job.cells, job.files, job.results, solutions)
    found = show_smaller_cases(grader, stage, job.cells, job.files, found, solutions)
    return [_with_feedback(old, new) for old, new in zip(job.results, found, strict=True)]


def _with_feedback(graded: ExerciseResult, found: ExerciseResult) -> ExerciseResult:
    pairs = zip(graded.rules, found.rules, strict=True)
    rules = [replace(old, evidence=new.evidence) for old, new in pairs]
    return replace(graded, repair=found.repair, evidence=found.evidence, rules=rules)
