"""Run the search for one exercise in a sandbox, and prove what it finds.

The search has a process of its own, because edits hold parts of right solutions. The repair that is
reported has passed every rule in a new process, as Python that runs after the student's statements.
"""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property, lru_cache
from typing import NamedTuple

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.checking.api.link import Link
from guesskit.checking.grade import Grader
from guesskit.checking.varied_calls import agreed_calls, author_calls, varied_calls
from guesskit.course.model import Exercise
from guesskit.course.reference import whole_reference
from guesskit.course.source import read_text
from guesskit.feedback.repair.borrowing import align
from guesskit.feedback.repair.draft import ADDED, Draft, Edit, Line, apply, edits_between, text_of
from guesskit.feedback.repair.probes import Call, can_be_probed
from guesskit.feedback.repair.report import source_of
from guesskit.feedback.repair.search import find_repairs
from guesskit.feedback.repair.solutions import Solutions, solution_text
from guesskit.feedback.repair.student_code import StudentCode
from guesskit.feedback.repair.trials import Trials
from guesskit.program.cells import Cell, Files
from guesskit.program.readings import Reading
from guesskit.results.records import ExerciseResult

# The search for one repair does about this much work, and half of it if a known mistake is named.
BUDGET_SECONDS = 1.0
LONGEST_SECONDS = 30  # The estimate misses work inside libraries, so the clock is a last resort.
NEAREST = 16  # A search borrows from this many of the most similar solutions.
MOST_LINES = 600  # Longer code gets no repair.
_MOST_PROOFS = 3  # At most this many of a search's results are tried in a new process.
_THOROUGH = 100  # Rules with this many calls leave an edit little room to fit them by chance.


class Found(NamedTuple):
    """This is the repaired code."""

    draft: Draft
    is_rewrite: bool


class _Edits(NamedTuple):
    """This is a repair, kept for other students. `origins` lists the lines that were editable."""

    origins: list[int]
    edits: list[Edit]
    is_rewrite: bool

    def made_in(self, code: StudentCode) -> Found:
        """Make the same edits in other code, which differs only in the lines that are fixed."""
        origins, edits = dict(zip(self.origins, code.places, strict=True)), []
        for start, end, lines, *_ in self.edits:
            follows = start == end and start - 1 in origins
            place = origins[start - 1] + 1 if follows else origins.get(start, 0)
            moved = [line._replace(origin=origins.get(line.origin, ADDED)) for line in lines]
            edits.append(Edit(place, place + end - start, moved))
        return Found(apply(code.draft, sorted(edits, key=lambda edit: edit.start)), self.is_rewrite)


class Repairer:
    """This repairs one exercise for a whole class, and keeps what those searches share."""

    def __init__(self, grader: Grader, name: str, passing: Sequence[str]) -> None:
        """Prepare to repair the exercise `name`. `passing` has the class's right solutions."""
        self._grader, (self._stage, self._exercise) = grader, grader.course.exercise(name)
        own = course_solutions(grader, name)
        self._solutions = Solutions([*own, *passing], grader.course.exercise_names)
        self._voters = [*own[1:], *passing]
        self._mistakes = grader.reference_answers(self._stage).mistakes
        self._key = name, grader.public_only, digest(repr(passing))
        self._proofs: dict[object, bool] = {}

    @cached_property
    def _extra(self) -> list[Call]:
        """Return calls that a repair should answer as the reference does, though it need not."""
        grader, stage, exercise = self._grader, self._stage, self._exercise
        if exercise.kind != "function":
            return []
        # A rule that judges an answer by itself may accept others than the reference's.
        groups = varied_calls(grader, stage, exercise).groups
        is_guess = any(group.matcher.is_guess for group in groups)
        sets = author_calls(grader, stage, exercise) if is_guess else []
        if sum(len(group.cases) for group in groups) < _THOROUGH:
            sets = [*sets, *agreed_calls(grader, stage, exercise, self._voters)]
        return [
            Call(exercise.name, case, answer, calls.matcher, is_extra=True)
            for calls in sets
            for case, answer in zip(calls.cases, calls.answers, strict=True)
            if can_be_probed(case, answer)
        ]

    def search(
        self,
        code: StudentCode,
        files: Files,
        is_program: bool,
        result: ExerciseResult,
        helpers: Sequence[Exercise] = (),
    ) -> Found | None:
        """Return the best repair that is proven to pass the rules, and those of the `helpers`.

        Students often have the same editable lines, so an earlier repair of those is tried first.
        """

        def is_proven(found: Found) -> bool:
            source = source_of(code, found.draft, is_program)
            text = source if is_program else f"{text_of(code.draft)}\n{source}"
            return self.passes(text, files, is_program, helpers)

        if len(code.draft) > MOST_LINES:
            return None
        is_named = any(one.name == result.mistake for one in self._mistakes)
        budget = 0 if result.status == "missing" else BUDGET_SECONDS / (2 if is_named else 1)
        lines = tuple(code.draft[origin][:2] for origin in code.places)
        key, learnt = (self._key, lines, is_program, budget), self._grader.learnt
        known: _Edits | None = learnt.get(key)
        if known and is_proven(moved := known.made_in(code)):
            return moved
        if (key, code.draft) in learnt:  # A search may fail because of the fixed lines.
            return None
        candidates = self._candidates(code, files, is_program, budget)[:_MOST_PROOFS]
        found = next(filter(is_proven, candidates), None)
        if found:
            edits = edits_between(code.draft, found.draft)
            learnt[key] = _Edits([*code.places], edits, found.is_rewrite)
        else:
            learnt[key, code.draft] = None
        return found

    def passes(
        self, text: str, files: Files, is_program: bool, helpers: Sequence[Exercise] = ()
    ) -> bool:
        """Return whether a program passes the exercise's rules, and those of the `helpers`."""
        key = text, hash(tuple(files.items())), *(helper.name for helper in helpers)
        if key not in self._proofs:
            runs = [(self._exercise, is_program), *((helper, False) for helper in helpers)]
            self._proofs[key] = all(self._passes(text, files, *run) for run in runs)
        return self._proofs[key]

    def _candidates(
        self, code: StudentCode, files: Files, is_program: bool, budget: float
    ) -> list[Found]:
        """Search within a `budget` of work. If it is 0, return the reference's solution untried."""
        solutions = self._solutions.nearest(code.draft, code.fixed, NEAREST if budget else 0)
        if is_program and self._exercise.kind != "program":  # A solution only defines the game.
            solutions = [(*draft, Line(0, f"{self._exercise.name}()")) for draft in solutions]
        if not budget:
            return [Found(align(code.draft, code.fixed, s, is_program), True) for s in solutions]
        deadline = time.monotonic() + LONGEST_SECONDS
        with self._link(text_of(code.draft), files, self._exercise, is_program) as link:
            trials = Trials(self._grader, link, code, is_program, budget, deadline)
            candidates = find_repairs(trials, solutions, self._extra)
        return [Found(candidate.draft, candidate.is_rewrite) for candidate in candidates]

    def _passes(self, text: str, files: Files, exercise: Exercise, is_program: bool) -> bool:
        grader = self._grader
        with suppress(GuesskitError), self._link(text, files, exercise, is_program) as link:
            return not any(grader.checks.run(rule, link) for rule in grader.rules(exercise))
        return False

    def _link(
        self, text: str, files: Files, exercise: Exercise, is_program: bool
    ) -> AbstractContextManager[Link]:
        code = self._grader.prepare_solution(self._stage, text, files)
        program, reading = code.reading.program, code.reading
        if is_program and exercise.kind != "program":
            reading = Reading(program, "game", game=frozenset(program.statements))
        return self._grader.link(self._stage, code, exercise, reading)


@lru_cache(maxsize=256)
def course_solutions(grader: Grader, name: str) -> list[str]:
    """Return the reference's solution of an exercise, and then each alternative's."""
    course, (stage, exercise) = grader.course, grader.course.exercise(name)
    if course.is_pack:
        return []
    paths = sorted(course.stage_file(stage, "alternatives").glob("*.py"))
    texts = [whole_reference(course, stage), *map(read_text, paths)]
    return [solution_text(course, stage, [Cell(0, text)], {}, exercise) for text in texts]
