"""Repair the functions and classes behind a failing test cell, in a course from nbgrader.

A test cell names no exercise's function, so its own code says which definitions it tests. Each of
its assertions is a check for the search. The proof is to grade the edited notebook.
"""

import ast
import re
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

from guesskit.checking.api.link import Link
from guesskit.checking.failure import Failure
from guesskit.checking.grade import Grader
from guesskit.course.lessons.summary import layout_of
from guesskit.feedback.repair.candidates import Candidate
from guesskit.feedback.repair.draft import text_of
from guesskit.feedback.repair.repairer import (
    BUDGET_SECONDS,
    LONGEST_SECONDS,
    MOST_LINES,
    NEAREST,
    course_solutions,
)
from guesskit.feedback.repair.report import describe_repair
from guesskit.feedback.repair.search import find_repairs
from guesskit.feedback.repair.solutions import Solutions
from guesskit.feedback.repair.student_code import StudentCode, statements_using
from guesskit.feedback.repair.trials import Check, Trials
from guesskit.program.alignment import LessonAlignment
from guesskit.program.cells import Cell, Files
from guesskit.program.program import Program, read_program
from guesskit.program.statements import Statement, read_cell
from guesskit.results.records import Evidence, ExerciseResult, Repair
from guesskit.runtime.protocol import RunCell

_ASSERTS = re.compile(r"\bassert|\braise\b|\.raises\(")


class TestCellRepairer:
    """This repairs what one test cell tests, for a whole class."""

    def __init__(self, grader: Grader, name: str, passing: Sequence[str]) -> None:
        self._grader, (self._stage, self._exercise) = grader, grader.course.exercise(name)
        self._texts = [*course_solutions(grader, name), *passing]
        self._layout = layout_of(grader.course, self._stage)
        self._solutions: dict[frozenset[str], Solutions] = {}
        self._found: dict[object, list[Candidate]] = {}

    @cached_property
    def _tests(self) -> dict[str, list[Statement]]:
        """Return the statements of each test cell that this grader runs, by its exercise."""
        grader, tests = self._grader, {}
        grader.facts(self._stage)  # The run on the reference notes the hidden tests' code.
        hidden = {} if grader.public_only else grader.reference_answers(self._stage).test_cells
        for cell in self._layout:
            if cell.role[0] == "test":
                tests[cell.role[1]] = read_cell(hidden.get(cell.role[1]) or cell.text)[0]
        return tests

    def repair(
        self, cells: Sequence[Cell], files: Files, results: Mapping[str, ExerciseResult]
    ) -> Repair | None:
        """Return a repair that passes this test cell, and the others that test the same code."""
        name = self._exercise.name
        program, own = self._read_up_to_test(cells, files)
        defined = set[str]().union(*(statement.binds for statement in own))
        tested = {other: _reads(test) & defined for other, test in self._tests.items()}
        if not tested.get(name) or any(part.names for _, part in program.broken):
            return None
        involved = program.graph.with_dependencies(tested[name])
        group = [
            other
            for other, names in tested.items()
            if other in results
            and (names == tested[name] or (names and names <= involved and results[other].is_done))
        ]
        reads = frozenset[str]().union(*(_reads(self._tests[other]) for other in group))
        statements = statements_using(program, program.graph.with_dependencies(reads))
        if any(statement.blank for statement in statements):
            return None
        code = StudentCode(program, statements, [s for s in statements if s not in own])
        key = code.draft, code.fixed, *group, hash(tuple(files.items()))
        if key not in self._found and len(code.draft) <= MOST_LINES:
            self._found[key] = self._search(code, files, group, frozenset(tested[name]))
        for found in self._found.get(key, [])[:1]:
            repair = describe_repair(code, found.draft, found.is_rewrite, is_program=False)
            last = max(place.cell.number for place in code.places.values())
            edited = [
                replace(cell, source=f"{cell.source}\n{repair.source}")
                if cell.number == last
                else cell
                for cell in cells
            ]
            if all(one.is_done for one in self._grader.grade(self._stage, edited, group, files)):
                return repair
        return None

    def _read_up_to_test(
        self, cells: Sequence[Cell], files: Files
    ) -> tuple[Program, list[Statement]]:
        """Return the program above the test cell, and the student's own definitions in it.

        Earlier tests are left out, except where they set a name that nothing else does.
        """
        steps = LessonAlignment(self._layout, cells).steps()
        ends = (n for n, step in enumerate(steps) if step.exercise == self._exercise.name)
        steps = steps[: next(ends, 0)]
        program = read_program([step.cell for step in steps], files)
        tests = {s for step in steps if step.exercise for s in read_cell(step.cell.source)[0]}
        bound = set[str]().union(*(s.binds for s in program.statements if s not in tests))
        kept = [s for s in program.statements if s not in tests or s.binds - bound]
        written = [step.cell for step in steps if not (step.is_given or step.is_unchanged)]
        own = [s for s in kept if s.kind == "definition" and program.cell_of(s) in written]
        return program.only(kept), own

    def _search(
        self, code: StudentCode, files: Files, group: Sequence[str], names: frozenset[str]
    ) -> list[Candidate]:
        if names not in self._solutions:
            self._solutions[names] = Solutions((_part_of(t, names) for t in self._texts), names)
        solutions = self._solutions[names].nearest(code.draft, code.fixed, NEAREST)
        grader, deadline = self._grader, time.monotonic() + LONGEST_SECONDS
        hidden = not grader.public_only
        checks = [check for name in group for check in _checks_of(self._tests[name], hidden)]
        loaded = grader.prepare_solution(self._stage, text_of(code.draft), files)
        function = replace(self._exercise, name=min(names), kind="function")
        with grader.link(self._stage, loaded, function) as link:
            trials = Trials(grader, link, code, False, BUDGET_SECONDS, deadline, checks)
            return find_repairs(trials, solutions) if checks else []


def _reads(statements: Collection[Statement]) -> set[str]:
    return set[str]().union(*(statement.reads for statement in statements))


def _part_of(solution: str, names: Collection[str]) -> str:
    """Return the statements of a whole notebook's solution that these definitions need."""
    program = read_program([Cell(0, solution)])
    if not program.graph.bound.issuperset(names):
        return ""
    statements = statements_using(program, program.graph.with_dependencies(names))
    return text_of(StudentCode(program, statements).draft)


def _checks_of(test: Sequence[Statement], hidden: bool) -> list[Check]:
    """Return a check for each statement that asserts something, with all that runs before it.

    An earlier assertion runs too if it has a method call, which may change an object.
    """
    checks, before = list[Check](), list[Statement]()
    for statement in test:
        is_assertion = statement.kind == "action" and _ASSERTS.search(statement.text)
        if is_assertion or statement is test[-1]:
            checks.append(partial(_run, [*before, statement], hidden))
        calls = (node.func for node in ast.walk(statement.node) if isinstance(node, ast.Call))
        if not is_assertion or statement.binds or any(isinstance(f, ast.Attribute) for f in calls):
            before.append(statement)
    return checks


def _run(statements: Sequence[Statement], hidden: bool, link: Link) -> Failure | None:
    link.begin("test cell", hidden)
    try:
        request = RunCell([statement.code for statement in statements])
        problem = link.send(request, Evidence()).problem
        return link.failure(problem, Evidence()) if problem else None
    except Failure as failure:
        return failure
    finally:
        link.end()
