"""Look for the line that a student has to change, for `hint()` and `guesskit hint`.

A pack has no right solution to compare with, so only small edits are tried, against the public
checks. In a kernel they run in a scratch copy, and for a saved file they run in a sandbox.
"""

import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.checking.api.link import Link
from guesskit.checking.backends.in_process import place_in_kernel
from guesskit.checking.code_under_test import CodeUnderTest
from guesskit.checking.failure import Failure
from guesskit.checking.grade import Grader, open_grader
from guesskit.course.lessons.summary import lesson_digests
from guesskit.course.model import REPAIRABLE, Course, Exercise, Stage
from guesskit.feedback import missing
from guesskit.feedback.repair.report import describe_repair
from guesskit.feedback.repair.search import find_repairs
from guesskit.feedback.repair.student_code import StudentCode
from guesskit.feedback.repair.trials import Check, Trials
from guesskit.intake.readers import Work
from guesskit.program.readings import Reading
from guesskit.program.selection import student_statements
from guesskit.program.statements import Statement
from guesskit.reports import wording
from guesskit.results.records import ExerciseResult, Repair
from guesskit.results.repairs import visible_repair
from guesskit.student.hints import HintState, KnownRepair
from guesskit.student.scratch.code import ScratchCode, needed_part
from guesskit.student.scratch.history_slice import replaced_statements
from guesskit.student.scratch.side_effects import kernel_state_kept
from guesskit.student.step_checks import Steps, exercise_or_helper, failed_result

# The text is empty, or tells the student why no search was made.
Outcome = tuple[KnownRepair | None, str]

_SECONDS = 1.7  # A hint must appear within two seconds, and some of that time is needed to show it.
_BUDGET_SECONDS = 1.0  # The search ends by itself after about this much work.
# A call is stopped after this long, so that an endless loop leaves time for the search.
_CALL_SECONDS = 0.25
_MOST_LINES = 600


def seek_in_kernel(code: ScratchCode, name: str, state: HintState, started: float) -> Outcome:
    """Return what is known of a repair for a kernel's code. Search first, if the code is new.

    The time limit counts from `started`, on the watchdog's clock.
    """
    exercise, last_step = exercise_or_helper(code.stage, name), state.steps.get(name)
    if not (exercise.kind in REPAIRABLE and (reading := code.reading_for(exercise))):
        return None, ""
    key = _reading_digest(reading, last_step)
    if (known := state.repairs.get(name)) and known.code == key:
        return known, ""

    def has_passed(one: Exercise, part: Reading) -> bool:
        return code.is_as_it_was(part, one.name, state.passed.get(one.name, 0))

    if has_passed(exercise, reading):
        return None, ""
    code.deadline = started + _SECONDS
    with (
        open_grader(code.pack, stages=[code.stage], public_only=True, lazy=True) as grader,
        kernel_state_kept(Path.cwd()),
    ):
        search = _Search(grader, code.stage, code, code.is_late)
        helpers = [(e, code.reading_for(e)) for e in _exercises_used(code.stage, name, reading)]
        unsure = [(e, part) for e, part in helpers if not (part and has_passed(e, part))]
        if note := search.note_on_helpers(unsure):
            return None, note
        result = search.run(exercise, reading, last_step)
    if result and result.repair and reading.kind == "history" and not reading.program.is_script:
        result = replace(result, repair=_with_kernel_places(result.repair))
    # A search that ran out of time is made again, because the next is quicker and may get further.
    state.repairs[name] = KnownRepair(key if result or not code.is_late() else "late", result)
    return state.repairs[name], ""


def seek_in_file(course: Course, stage: Stage, name: str, work: Work, state: HintState) -> Outcome:
    """Return what is known of a repair for a saved file. Search first, if the file has changed."""
    exercise, key = exercise_or_helper(stage, name), file_digest(work)
    if exercise.kind not in REPAIRABLE:
        return None, ""
    if (known := state.repairs.get(name)) and known.code == key:
        return known, ""
    with open_grader(course, stages=[stage], public_only=True) as grader:
        code = grader.prepare_hand_in(stage, work.cells, work.files)
        whole = code.reading
        names = {name, *whole.involved(name)}
        for evidence in missing.syntax_errors(whole.program, names).values():
            return None, missing.as_note("First fix the syntax error in", evidence)
        if name == grader.facts(stage).game and name not in whole.program.written:
            whole = next(iter(code.possible_games()), whole)
        reading, search = needed_part(whole, exercise), _Search(grader, stage, code)
        used = _exercises_used(stage, name, reading)
        if note := search.note_on_helpers([(e, needed_part(code.reading, e)) for e in used]):
            return None, note
        result = search.run(exercise, reading, deadline=time.monotonic() + _SECONDS)
    state.repairs[name] = KnownRepair(key, result)
    return state.repairs[name], ""


def add_known_repair(
    code: ScratchCode | str, result: ExerciseResult, state: HintState
) -> ExerciseResult:
    """Add the repair that a hint has shown for this `code`, or for the file with this digest."""
    known = state.repairs.get(result.name)
    if not (known and known.result and result.rules) or result.is_done:
        return result
    if isinstance(code, ScratchCode):
        reading = code.reading_for(exercise_or_helper(code.stage, result.name))
        code = _reading_digest(reading, None) if reading else ""
    return replace(result, repair=known.result.repair) if code == known.code else result


def file_digest(work: Work) -> str:
    cells = [(cell.number, cell.source) for cell in work.cells if cell.is_code]
    return digest(repr((cells, sorted(work.files.items()))).encode(errors="replace"), 16)


def _reading_digest(reading: Reading, last_step: int | None) -> str:
    """Return a digest of the statements, which also changes if their places do."""
    program, is_saved = reading.program, reading.kind != "history"
    lines = [(s.text, s.line, is_saved and program.place_of(s)) for s in program.statements]
    return digest(repr((lines, last_step)).encode(errors="replace"), 16)


def _exercises_used(stage: Stage, name: str, reading: Reading) -> list[Exercise]:
    bound = {one for statement in reading.program.statements for one in statement.binds}
    kinds = "function", "class", "variable"
    return [e for e in stage.of_kind(*kinds) if e.name in bound - {name}]


class _Search:
    """This runs the public checks on a student's code, and then on small edits of it."""

    def __init__(
        self,
        grader: Grader,
        stage: Stage,
        code: CodeUnderTest,
        is_late: Callable[[], bool] = lambda: False,
    ) -> None:
        self._grader, self._stage, self._code, self._is_late = grader, stage, code, is_late
        grader.reference_answers(stage)  # This tells the grader which tests are skipped.
        grader.facts(stage)

    def note_on_helpers(self, helpers: Sequence[tuple[Exercise, Reading | None]]) -> str:
        """Return a note that tells the student to fix a failing helper first, if one fails."""
        for helper, reading in helpers:
            if reading:
                with self._grader.link(self._stage, self._code, helper, reading) as link:
                    state = link.describe().state
                    if state == "written" and not self._first_failure(link, self._rules(helper)):
                        continue
                if state == "absent" or self._is_late():
                    continue
            call = wording.hint_call(helper.name)
            return f"This uses `{helper.name}`, which does not pass yet. Start with `{call}`."
        return ""

    def run(
        self,
        exercise: Exercise,
        reading: Reading,
        last_step: int | None = None,
        deadline: float = math.inf,
    ) -> ExerciseResult | None:
        """Return the failing case with the lines of a repair, or None if no repair is found.

        With `last_step`, and for a helper, the code has to pass its steps instead of the rules.
        """
        grader, stage, program = self._grader, self._stage, reading.program
        checks = self._rules(exercise)
        if last_step or exercise not in stage.exercises:
            checks = Steps(grader.course, stage, exercise.name).as_checks(last_step)
        is_program = exercise.kind == "program" or bool(reading.game)
        code = StudentCode(program, program.statements, self._fixed(exercise, reading))
        if len(code.draft) > _MOST_LINES or not code.places:
            return None
        with suppress(RecursionError), grader.link(stage, self._code, exercise, reading) as link:
            is_written = link.describe().state == "written"
            if not (is_written and (failure := self._first_failure(link, checks))):
                return None
            link.set_time_limit(_CALL_SECONDS / 5)  # A trace keeps only a few rounds of a loop.
            result = failed_result(link, failure)
            grader.checks.end_fixtures()
            trials = Trials(grader, link, code, is_program, _BUDGET_SECONDS, deadline, checks)
            for found in find_repairs(trials)[:1]:
                repair = describe_repair(code, found.draft, found.is_rewrite, is_program)
                if visible := visible_repair(replace(result, repair=repair)):
                    return replace(result, repair=visible)
        return None

    def _rules(self, exercise: Exercise) -> list[Check]:
        return [partial(self._grader.checks.run, rule) for rule in self._grader.rules(exercise)]

    def _first_failure(self, link: Link, checks: Sequence[Check]) -> Failure | None:
        link.set_time_limit(_CALL_SECONDS)
        with suppress(GuesskitError):  # check() reports a fault of the pack.
            return next(filter(None, (check(link) for check in checks)), None)
        return None

    def _fixed(self, exercise: Exercise, reading: Reading) -> list[Statement]:
        """Return the statements that no edit may change: the lesson's, and other exercises."""
        course, program = self._grader.course, reading.program
        own = {*student_statements(program, lesson_digests(course, self._stage)), *reading.game}
        others = course.exercise_names - {exercise.name}
        fixed = [s for s in program.statements if s not in own or s.binds & others]
        fixed = [s for s in fixed if exercise.name not in s.binds]
        return fixed + (replaced_statements(program) if reading.kind == "history" else [])


def _with_kernel_places(repair: Repair) -> Repair:
    """Name each cell by what it defines, because a kernel does not know where its cells stand."""
    heads = [re.search(r"^(?:def|class) +(\w+)", "\n".join(c.lines), re.M) for c in repair.code]
    names = [head[1] if head else "<module>" for head in heads]
    code = [
        replace(excerpt, place=place_in_kernel(excerpt.first, name))
        for excerpt, name in zip(repair.code, names, strict=True)
    ]
    lines = [
        replace(line, cell=None, place=place_in_kernel(line.line, names[line.excerpt]))
        for line in repair.lines
    ]
    return replace(repair, lines=lines, code=code)
