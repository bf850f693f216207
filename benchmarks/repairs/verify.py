"""Judge a program and measure a repair's size, with no code of guesskit's.

A program runs in a plain child process, with limits on time and memory but with no sandbox.
"""

import ast
import copy
import os
import resource
import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn

from valid_inputs import Call, valid_calls

from course import Question

CALL_SECONDS, TOTAL_SECONDS, MEMORY_BYTES = 0.5, 20, 4 << 30
PASSED = 42  # A program that exits by itself is unlikely to choose this status.


class Case(NamedTuple):
    function: str
    arguments: tuple
    answer: object


def given_cases(question: Question) -> list[Case]:
    """Return the question's own tests, with the answers that the data gives."""
    names: dict = {}
    exec(question.given, names)
    cases = []
    for text, answer in question.tests:
        call = ast.parse(text, mode="eval").body
        arguments = tuple(eval(ast.unparse(argument), names) for argument in call.args)
        cases.append(Case(call.func.id, arguments, ast.literal_eval(answer)))
    return cases


def other_cases(question: Question) -> list[Case]:
    """Return the generator's calls, with the reference's answers."""
    names: dict = {}
    exec(question.program(question.reference), names)

    def answer(call: Call) -> object:
        return names[call[0]](*copy.deepcopy(call[1]))

    return [Case(*call, answer(call)) for call in valid_calls(question.number)]


def passes(sources: Sequence[str], cases: Sequence[Case]) -> bool:
    """Run the sources in order, and return whether every case then gets its answer."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == PASSED
    try:
        limit_this_process()
        names = run_sources(sources)
        for function, arguments, answer in cases:
            signal.setitimer(signal.ITIMER_PROF, CALL_SECONDS)
            if names[function](*arguments) != answer:
                os._exit(1)
        os._exit(PASSED)
    finally:
        os._exit(1)


def limit_this_process() -> None:
    def interrupt(*_: object) -> NoReturn:
        raise KeyboardInterrupt

    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGPROF, interrupt)
    signal.alarm(TOTAL_SECONDS)


def run_sources(sources: Sequence[str]) -> dict:
    """Run each top-level statement. One may fail, such as a student's trial of the wrong code."""
    names = {"__name__": "submission"}
    for statement in (s for source in sources for s in statements(source)):
        with suppress(BaseException):
            signal.setitimer(signal.ITIMER_PROF, CALL_SECONDS)
            exec(compile(ast.Module([statement], []), "submission", "exec"), names)
    return names


def statements(source: str) -> list[ast.stmt]:
    """Return the top-level statements, or none if the source is not Python."""
    try:
        return ast.parse(source).body
    except SyntaxError:
        return []


def apply_repairs(program: str, repairs: Sequence[str]) -> str:
    """Return the program with each repaired definition in the place of the one that it replaces."""
    body = statements(program)
    for new in (statement for repair in repairs for statement in statements(repair)):
        places = [place for place, old in enumerate(body) if identity(old) == identity(new)]
        if places:
            body[places[-1]] = new
        else:
            body.append(new)
    return ast.unparse(ast.Module(body, []))


def identity(statement: ast.stmt) -> str:
    """Return the name that a statement defines, or else its whole text."""
    if isinstance(statement, ast.Assign):
        return ast.unparse(statement.targets[0])
    return getattr(statement, "name", None) or ast.unparse(statement)


def normal_lines(source: str) -> list[str]:
    """Return the lines of code without comments, blank lines or the student's own spacing."""
    return [line for line in ast.unparse(ast.Module(statements(source), [])).split("\n") if line]


def count_changed_lines(before: Sequence[str], after: Sequence[str]) -> int:
    """Return the edit distance in lines. A line that is only indented anew counts as changed."""
    row = list(range(len(after) + 1))
    for old in before:
        above, row = row, [row[0] + 1]
        for place, new in enumerate(after):
            row.append(min(above[place] + (old != new), above[place + 1] + 1, row[place] + 1))
    return row[-1]
