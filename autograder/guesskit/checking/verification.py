"""Run a stage's checks on its reference. A check that it fails can give no right grade."""

from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.link import Link
from guesskit.checking.backends.cell_by_cell import in_notebook_order
from guesskit.checking.failure import Failure
from guesskit.checking.hooks import line_of
from guesskit.checking.reference.answers import reference_cells
from guesskit.course.data_files import lacks_a_solution, reference_modules
from guesskit.course.model import BY_HAND, Course, Stage, StageFacts

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader


def verify(grader: "Grader", *stages: Stage) -> None:
    """Run the stages' checks on their reference solutions, and raise the first fault found.

    Afterwards, a test that the reference skips counts for no student.
    """
    for stage in stages:
        with closing(faults(grader, stage)) as found:
            for _, fault in found:
                raise fault


def faults(
    grader: "Grader", stage: Stage, source: Course | None = None
) -> Generator[tuple[str, GuesskitError]]:
    """Run the checks on the reference solution, and yield each error with its exercise's name.

    A student pack has no reference solution, so for a pack pass the full course as `source`.
    """
    course, checks = source or grader.course, grader.checks
    cells, modules = reference_cells(course, stage), reference_modules(course, stage)
    subject = grader.subject(stage, cells, modules, forks=True, budget=False, has_lesson=False)
    has_hidden = any(t.hidden for name in stage.exercise_names for t in checks.tests.get(name, []))
    exercises = [e for e in stage.exercises if e.kind not in (*BY_HAND, "cell")]
    links: list[Link] = []
    grader.learnt.pop(stage.name, None)
    if not lacks_a_solution(course, stage):  # nbgrader keeps only the starter of a module
        exercises += in_notebook_order(stage, subject.places())
    for exercise in exercises:
        is_graded, path = not exercise.dropped, course.reference_file(stage)
        if not (is_graded or grader.public_only):
            continue
        with grader.linked(stage, subject, exercise) as (link, unwritten):
            link.shows_hidden = True
            links.append(link)
            if unwritten and is_graded:
                yield exercise.name, _fault(path, None, f"`{exercise.name}`", unwritten, [])
            for rule in [] if unwritten else [*grader.rules(exercise), *grader.further(exercise)]:
                if rule.built_in and (failure := checks.run(rule, link)) and is_graded:
                    if exercise.kind == "cell":
                        checks.skipped.add(f"{exercise.name} {rule.name}")
                    else:
                        yield exercise.name, _fault(path, None, f"`{exercise.name}`", failure, [])
                for test in rule.tests:
                    failure = checks.run_test(test, link)
                    # A visible test cell may build on a hidden one, which students do not have.
                    is_alone = exercise.kind == "cell" and grader.public_only and has_hidden
                    if failure and (failure.is_skip or is_alone or not is_graded):
                        checks.skipped.add(test.key)
                    elif failure:
                        name = f"`{test.key.partition(' ')[2]}`"
                        notes = subject.notes(exercise, link.connection)
                        fault = _fault(test.item.path, line_of(test.item), name, failure, notes)
                        yield exercise.name, fault
    grader.learnt[stage.name] = _facts(grader, stage, links)


def _facts(grader: "Grader", stage: Stage, links: list[Link]) -> StageFacts:
    played = {name for link in links for name in link.played}
    games = [exercise for exercise in stage.exercises if exercise.name in played]
    game = games[0] if len(games) == 1 else None
    return StageFacts(
        game.name if game else None,
        [rule.title for rule in grader.rules(game) if not rule.hidden] if game else [],
        sorted({name for link in links for name in link.asked_for}),
        [link.exercise.name for link in links if link.saw_iterator],
    )


def _fault(
    path: Path, line: int | None, name: str, failure: Failure, notes: list[str]
) -> GuesskitError:
    evidence = failure.evidence
    said = [f"| {part.text}{part.typed or ''}" for part in evidence.transcript[-8:]]
    place = f"In the reference, {evidence.place}: {evidence.code}" * bool(evidence.place)
    lines = [*str(failure).split("\n"), *said, place, *notes, failure.advice]
    details = "".join(f"\n    {line}" for line in lines if line)
    fix = "Mend the check or the reference. Nothing is graded until they agree."
    return error_at(path, line, f"the reference fails {name}. {fix}{details}")
