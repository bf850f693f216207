"""Find a repair for each failing exercise of a graded hand-in. A repair never changes a score.

This module picks the code to repair: the statements that the exercise needs. `repairer.py` runs the
search on them, `search.py` decides which edits to try, and `report.py` describes the result.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from guesskit.checking.backends.connection import ProcessLost
from guesskit.checking.grade import Grader
from guesskit.course.model import REPAIRABLE, Exercise, Stage
from guesskit.feedback.repair.draft import text_of
from guesskit.feedback.repair.notebook_tests import TestCellRepairer
from guesskit.feedback.repair.repairer import Repairer, course_solutions
from guesskit.feedback.repair.report import describe_repair
from guesskit.feedback.repair.student_code import StudentCode, statements_for, statements_of_others
from guesskit.feedback.repair.variables import with_private_names
from guesskit.program.cells import Cell, Files
from guesskit.program.readings import Reading
from guesskit.results.records import ExerciseResult, Repair

_repairer = lru_cache(maxsize=64)(Repairer)
_test_cell_repairer = lru_cache(maxsize=64)(TestCellRepairer)


def may_repair(exercise: Exercise, result: ExerciseResult) -> bool:
    """Return whether an exercise is code that fails. A choice, a number or a variable is not."""
    return exercise.kind in (*REPAIRABLE, "cell") and not result.is_done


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
                if exercise.kind == "cell":
                    repairer = _test_cell_repairer(grader, exercise.name, passing)
                    repair = repairer.repair(cells, files, by_name)
                else:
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
        """Read the hand-in. Add each repair to `results` before asking for the next repair."""
        self._grader, self._stage, self._cells, self._files = grader, stage, cells, files
        self._results, self._code = results, grader.prepare_hand_in(stage, cells, files)

    def repair(self, exercise: Exercise, repairer: Repairer) -> Repair | None:
        """Return the repair of one exercise, or of a helper that makes it fail, if one is found."""
        reading = self._reading_for(exercise)
        program, is_program = reading.program, exercise.kind == "program" or bool(reading.game)
        statements = statements_for(reading, exercise)
        names = {exercise.name, *reading.involved(exercise.name)}
        if any(part.names & names or exercise.kind == "program" for _, part in program.broken):
            return None  # The message about the syntax error already names its line.
        lesson = set(program.statements) - set(self._code.own) - reading.game
        given = [s for s in statements if s in lesson and not s.blank]
        passing, right = self._helpers(exercise, names)
        result, files = self._results[exercise.name], self._files

        def code_of(editable: Collection[str], helpers: Mapping[str, str]) -> StudentCode:
            fixed = self._grader.course.exercise_names.difference(editable)
            others = statements_of_others(reading, editable, fixed)
            return StudentCode(program, statements, [*given, *others], helpers)

        # A helper that passes its own rules may still be wrong on the calls that this one makes.
        references = self._references(passing)
        is_in_a_helper = (
            bool(references)
            and result.status in ("failed", "error")
            and repairer.passes(text_of(code_of((), references | right).draft), files, is_program)
        )
        suspects = passing if is_in_a_helper else []
        code = code_of([e.name for e in suspects or [exercise]], right)
        found = repairer.search(code, files, is_program, result, suspects)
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

    def _helpers(
        self, exercise: Exercise, names: Collection[str]
    ) -> tuple[list[Exercise], dict[str, str]]:
        """Return the helper exercises that may be edited, and code to replace each of the others.

        A helper may be edited if it passes and is among `names`. Any other is replaced by its own
        repair, or else by the reference's solution, so that one bug is marked only once.
        """
        passing, texts = list[Exercise](), dict[str, str]()
        for stage in self._grader.course.graded_stages:
            for helper in stage.of_kind("function", "class", "variable"):
                result = self._results.get(helper.name)
                is_used = helper.name in exercise.uses or (helper.name in names and result)
                if helper == exercise or not is_used:
                    continue
                if result and result.is_done and self._results[exercise.name].status != "missing":
                    if helper.name in names and helper.kind in REPAIRABLE:
                        passing.append(helper)
                elif result and result.repair and not result.repair.is_rewrite:
                    texts[helper.name] = result.repair.source
                else:
                    texts |= self._references([helper])
        return passing, texts

    def _references(self, helpers: Sequence[Exercise]) -> dict[str, str]:
        """Return the reference's solution of each helper that has one, by the helper's name."""
        solutions = {helper.name: course_solutions(self._grader, helper.name) for helper in helpers}
        return {
            name: with_private_names(texts[0], self._grader.course.exercise_names)
            for name, texts in solutions.items()
            if texts and texts[0]
        }
