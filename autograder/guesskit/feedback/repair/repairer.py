"""Run the search for one exercise in a sandbox, and prove what it finds.

The search has a process of its own, because edits hold parts of right solutions. The repair that is
reported has passed every rule in a new process, as Python that runs after the student's statements.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from typing import NamedTuple

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.link import Link
from guesskit.checking.grade import Grader
from guesskit.checking.varied_calls import agreed_calls, author_calls, varied_calls
from guesskit.course.reference import whole_reference
from guesskit.course.source import read_text
from guesskit.feedback.repair.borrowing import align
from guesskit.feedback.repair.draft import Draft, Line, text_of
from guesskit.feedback.repair.probes import Call, can_be_probed
from guesskit.feedback.repair.report import source_of
from guesskit.feedback.repair.search import find_repairs
from guesskit.feedback.repair.solutions import Solutions, solution_text
from guesskit.feedback.repair.student_code import StudentCode
from guesskit.feedback.repair.trials import Trials
from guesskit.program.cells import Cell, Files
from guesskit.program.readings import Reading

BUDGET_SECONDS = 1.0  # The search for one repair does about this much work.
LONGEST_SECONDS = 30  # The estimate misses work inside libraries, so the clock is a last resort.
NEAREST = 16
MOST_LINES = 600
_MOST_PROOFS = 3


class Found(NamedTuple):
    """This is the repaired code."""

    draft: Draft
    is_rewrite: bool


class Repairer:
    """This repairs one exercise for a whole class, and keeps what those searches share."""

    def __init__(self, grader: Grader, name: str, passing: Sequence[str]) -> None:
        self._grader, (self._stage, self._exercise) = grader, grader.course.exercise(name)
        own = course_solutions(grader, name)
        self._solutions = Solutions([*own, *passing], exercise_names(grader))
        self._extra = self._extra_calls([*own[1:], *passing])
        self._found: dict[object, Found | None] = {}  # Students often have the same code.

    def _extra_calls(self, solutions: Sequence[str]) -> list[Call]:
        """Return calls that a repair should answer as the reference does, though it need not."""
        grader, stage, exercise = self._grader, self._stage, self._exercise
        if exercise.kind != "function":
            return []
        # A rule that judges an answer by itself may accept others than the reference's.
        groups = varied_calls(grader, stage, exercise).groups
        is_guess = any(group.matcher.is_guess for group in groups)
        sets = author_calls(grader, stage, exercise) if is_guess else []
        return [
            Call(exercise.name, case, answer, calls.matcher, is_extra=True)
            for calls in [*sets, *agreed_calls(grader, stage, exercise, solutions)]
            for case, answer in zip(calls.cases, calls.answers, strict=True)
            if can_be_probed(case, answer)
        ]

    def search(
        self, code: StudentCode, files: Files, is_program: bool, is_blank: bool
    ) -> Found | None:
        """Return the best repair that is proven to pass the rules."""
        key = code.draft, code.fixed, is_program, is_blank, hash(tuple(files.items()))
        if key not in self._found and len(code.draft) <= MOST_LINES:
            found = self._candidates(code, files, is_program, is_blank)[:_MOST_PROOFS]
            proven = (one for one in found if self._is_proven(code, one.draft, files, is_program))
            self._found[key] = next(proven, None)
        return self._found.get(key)

    def _candidates(
        self, code: StudentCode, files: Files, is_program: bool, is_blank: bool
    ) -> list[Found]:
        solutions = self._solutions.nearest(code.draft, code.fixed, 0 if is_blank else NEAREST)
        if is_program and self._exercise.kind != "program":  # A solution only defines the game.
            solutions = [(*draft, Line(0, f"{self._exercise.name}()")) for draft in solutions]
        if is_blank:
            return [Found(align(code.draft, code.fixed, s, is_program), True) for s in solutions]
        deadline = time.monotonic() + LONGEST_SECONDS
        with self._link(text_of(code.draft), files, is_program) as link:
            trials = Trials(self._grader, link, code, is_program, BUDGET_SECONDS, deadline)
            candidates = find_repairs(trials, solutions, self._extra)
        return [Found(candidate.draft, candidate.is_rewrite) for candidate in candidates]

    def _is_proven(self, code: StudentCode, draft: Draft, files: Files, is_program: bool) -> bool:
        source, grader = source_of(code, draft, is_program), self._grader
        text = source if is_program else f"{text_of(code.draft)}\n{source}"
        with suppress(GuesskitError), self._link(text, files, is_program) as link:
            return not any(grader.checks.run(rule, link) for rule in grader.rules(self._exercise))
        return False

    def _link(self, text: str, files: Files, is_program: bool) -> AbstractContextManager[Link]:
        code = self._grader.prepare_solution(self._stage, text, files)
        program, reading = code.reading.program, code.reading
        if is_program and self._exercise.kind != "program":
            reading = Reading(program, "game", game=frozenset(program.statements))
        return self._grader.link(self._stage, code, self._exercise, reading)


@lru_cache(maxsize=256)
def course_solutions(grader: Grader, name: str) -> list[str]:
    """Return the reference's solution of an exercise, and then each alternative's."""
    course, (stage, exercise) = grader.course, grader.course.exercise(name)
    if course.is_pack:
        return []
    paths = sorted(course.stage_file(stage, "alternatives").glob("*.py"))
    texts = [whole_reference(course, stage), *map(read_text, paths)]
    return [solution_text(course, stage, [Cell(0, text)], {}, exercise) for text in texts]


def exercise_names(grader: Grader) -> set[str]:
    return {name for stage in grader.course.graded_stages for name in stage.exercise_names}
