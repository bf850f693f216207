"""Find a repair for each failing exercise of a graded hand-in. A repair never changes a score.

The search sees only the statements that an exercise needs. They run in a sandboxed process of
their own, because edits hold parts of right solutions. The repair that is reported has passed every
rule in a new process, as Python that runs after those statements.
"""

import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.link import Link
from guesskit.checking.backends.connection import ProcessLost
from guesskit.checking.grade import Grader
from guesskit.checking.varied_calls import agreed_calls, author_calls, varied_calls
from guesskit.course.model import REPAIRABLE, Exercise, Stage
from guesskit.course.reference import whole_reference
from guesskit.course.source import read_text
from guesskit.feedback.repair.borrowing import align
from guesskit.feedback.repair.draft import Draft, Line, text_of
from guesskit.feedback.repair.probes import Call, can_be_probed
from guesskit.feedback.repair.report import describe_repair, source_of
from guesskit.feedback.repair.search import find_repairs
from guesskit.feedback.repair.solutions import Solutions, solution_text
from guesskit.feedback.repair.student_code import StudentCode, statements_for
from guesskit.feedback.repair.trials import Trials
from guesskit.program.cells import Cell, Files
from guesskit.program.readings import Reading
from guesskit.results.records import ExerciseResult, Repair

_BUDGET_SECONDS = 1.0  # The search for one repair does about this much work.
_LONGEST_SECONDS = 30  # The estimate misses work inside libraries, so the clock is a last resort.
_NEAREST = 16
_MOST_LINES = 600
_MOST_PROOFS = 3


def may_repair(exercise: Exercise, result: ExerciseResult) -> bool:
    """Return whether an exercise is code that fails. A choice, a number or a variable is not."""
    return exercise.kind in REPAIRABLE and not result.is_done


def add_repairs(
    grader: Grader,
    stage: Stage,
    cells: Sequence[Cell],
    files: Files,
    results: Sequence[ExerciseResult],
    solutions: Mapping[str, Sequence[str]],
) -> list[ExerciseResult]:
    """Return the results, with the repair of each failing exercise for which one is found.

    `solutions` has the class's passing work for each exercise, as `solution_text` gives it.
    """
    by_name = {result.name: result for result in results}
    failing = [e for e in stage.exercises if e.name in by_name and may_repair(e, by_name[e.name])]
    if failing:
        grader.end_other_assignments(stage)
        hand_in = _HandIn(grader, stage, cells, files, by_name)
        for exercise in failing:
            passing = tuple(solutions.get(exercise.name, ()))
            with suppress(ProcessLost, RecursionError):
                repair = hand_in.repair(exercise, _repairer(grader, exercise.name, passing))
                by_name[exercise.name] = replace(by_name[exercise.name], repair=repair)
    return [by_name[result.name] for result in results]


class _HandIn:
    """This picks the code to repair for each exercise of one hand-in."""

    def __init__(
        self,
        grader: Grader,
        stage: Stage,
        cells: Sequence[Cell],
        files: Files,
        results: Mapping[str, ExerciseResult],
    ) -> None:
        """Read the hand-in. The caller must add each repair to `results` before the next."""
        self._grader, self._stage, self._cells, self._files = grader, stage, cells, files
        self._results, self._code = results, grader.prepare_hand_in(stage, cells, files)

    def repair(self, exercise: Exercise, repairer: "_Repairer") -> Repair | None:
        reading = self._reading_for(exercise)
        program, is_program = reading.program, exercise.kind == "program" or bool(reading.game)
        statements = statements_for(reading, exercise)
        names = {exercise.name}.union(*(s.binds | s.reads for s in statements))
        if any(part.names & names or exercise.kind == "program" for _, part in program.broken):
            return None  # The message about the syntax error already names its line.
        others = _exercise_names(self._grader) - {exercise.name}
        lesson = set(program.statements) - set(self._code.own) - reading.game
        given = [s for s in statements if s in lesson and not s.blank]
        given += [s for s in statements if s.kind != "action" and s.binds & others]
        code = StudentCode(program, statements, given, self._right_helpers(exercise, names))
        is_blank = self._results[exercise.name].status == "missing"
        found = repairer.search(code, self._files, is_program, is_blank)
        return found and describe_repair(code, found.draft, found.is_rewrite, is_program)

    def _reading_for(self, exercise: Exercise) -> Reading:
        """Return the way of running the hand-in that the exercise's grade comes from."""
        grader, stage, name = self._grader, self._stage, exercise.name
        is_game = name == grader.facts(stage).game and exercise.kind == "function"
        if is_game and self._results[name].rules and not self._defines_game(name):
            return grader.choose_readings(stage, self._cells, self._files, [name])[name]
        return self._code.reading

    def _defines_game(self, name: str) -> bool:
        """Return whether the hand-in has a function of this name that needs no arguments."""
        statements = self._code.reading.program.graph.statements
        nodes = [s.node for s in statements if name in s.functions and not s.blank]
        arguments = getattr(nodes[-1], "args", None) if nodes else None
        return bool(arguments and len(arguments.args) <= len(arguments.defaults))

    def _right_helpers(self, exercise: Exercise, names: Collection[str]) -> list[str]:
        """Return a right version of each other exercise that this one uses, and that may be wrong.

        That is the helper's own repair, or else the reference's. So one bug is reported only once.
        """
        texts = []
        for stage in self._grader.course.graded_stages:
            for helper in stage.of_kind("function", "class"):
                result = self._results.get(helper.name)
                is_used = helper.name in exercise.uses or (helper.name in names and result)
                if helper == exercise or not is_used or (result and result.is_done):
                    continue
                if result and result.repair and not result.repair.is_rewrite:
                    texts.append(result.repair.source)
                else:
                    texts += _course_solutions(self._grader, helper.name)[:1]
        return texts


class _Found(NamedTuple):
    draft: Draft
    is_rewrite: bool


class _Repairer:
    """This repairs one exercise for a whole class, and keeps what those searches share."""

    def __init__(self, grader: Grader, name: str, passing: Sequence[str]) -> None:
        self._grader, (self._stage, self._exercise) = grader, grader.course.exercise(name)
        own = _course_solutions(grader, name)
        self._solutions = Solutions([*own, *passing], _exercise_names(grader))
        self._extra = self._extra_calls([*own[1:], *passing])
        self._found: dict[object, _Found | None] = {}  # Students often have the same code.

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
    ) -> _Found | None:
        """Return the best repair that is proven to pass the rules."""
        key = code.draft, code.fixed, is_program, is_blank, hash(tuple(files.items()))
        if key not in self._found and len(code.draft) <= _MOST_LINES:
            found = self._candidates(code, files, is_program, is_blank)[:_MOST_PROOFS]
            proven = (one for one in found if self._is_proven(code, one.draft, files, is_program))
            self._found[key] = next(proven, None)
        return self._found.get(key)

    def _candidates(
        self, code: StudentCode, files: Files, is_program: bool, is_blank: bool
    ) -> list[_Found]:
        solutions = self._solutions.nearest(code.draft, code.fixed, 0 if is_blank else _NEAREST)
        if is_program and self._exercise.kind != "program":  # A solution only defines the game.
            solutions = [(*draft, Line(0, f"{self._exercise.name}()")) for draft in solutions]
        if is_blank:
            return [_Found(align(code.draft, code.fixed, s, is_program), True) for s in solutions]
        deadline = time.monotonic() + _LONGEST_SECONDS
        with self._link(text_of(code.draft), files, is_program) as link:
            trials = Trials(self._grader, link, code, is_program, _BUDGET_SECONDS, deadline)
            candidates = find_repairs(trials, solutions, self._extra)
        return [_Found(candidate.draft, candidate.is_rewrite) for candidate in candidates]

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


_repairer = lru_cache(maxsize=64)(_Repairer)


@lru_cache(maxsize=256)
def _course_solutions(grader: Grader, name: str) -> list[str]:
    """Return the reference's solution of an exercise, and then each alternative's."""
    course, (stage, exercise) = grader.course, grader.course.exercise(name)
    if course.is_pack:
        return []
    paths = sorted(course.stage_file(stage, "alternatives").glob("*.py"))
    texts = [whole_reference(course, stage), *map(read_text, paths)]
    return [solution_text(course, stage, [Cell(0, text)], {}, exercise) for text in texts]


def _exercise_names(grader: Grader) -> set[str]:
    return {name for stage in grader.course.graded_stages for name in stage.exercise_names}
