"""Play student code as a game: type a plan's entries, and keep what it prints between them.

The game may be a function, the statements of a program, or a whole program with a command line.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from guesskit.runtime.calls import accepts, wrong_signature
from guesskit.runtime.environment import run_if_coroutine
from guesskit.runtime.execution import run_code
from guesskit.runtime.problems import problem_from
from guesskit.runtime.protocol import (
    GameRecord,
    InputQuestion,
    Plan,
    Play,
    PlayProgram,
    PlayReply,
    Problem,
)
from guesskit.runtime.scope import GlobalsSnapshot, StudentScope, visible_variables

if TYPE_CHECKING:
    from guesskit.runtime.runner import Runner

# A side question is a prompt that is no part of the game. It is a pattern with its answer.
SideQuestion = tuple[str, str]

_NO_ENTRY = (
    r"(?!.*(?:\btype\b|score|\bor\b|\(\s*press|enter (?:a|your|the)\b|guess\W+(?:and|then)))"
)
SIDE_QUESTIONS: list[SideQuestion] = [
    (rf"(?i)^{_NO_ENTRY}.*\b(?:press|hit|tap)\b.{{0,12}}\b(?:enter|return|any key)\b", ""),
    (r"(?i)\bready\b.*\by(?:es)?\s*/\s*no?\b", "y"),
    (r"(?i)play again|another (?:game|round)|\by(?:es)?\s*(?:/|or)\s*no?\b", "n"),
]
ASKS_NAME: SideQuestion = (r"(?i)\b(?:nick|user|sur)?name\b", "Robin")
_MAX_SIDE_QUESTIONS = 40


def play_game(runner: "Runner", request: Play) -> PlayReply:
    """Play a game once for each of the request's plans."""
    if request.steps is not None:
        return _play_statements(runner, request)
    if (function := runner.find_function(request.name)) is None:
        return PlayReply([GameRecord([""], problem=Problem("absent", name=request.name))])
    if not accepts(function, 0):
        return PlayReply([GameRecord([""], problem=wrong_signature(function, 0))])
    before, start = GlobalsSnapshot(runner.scope, request.names), None

    def prepare(plan: Plan) -> None:
        nonlocal start
        # Restoring `before` here would bring back the real `sleep` of `from time import sleep`.
        start = start or GlobalsSnapshot(runner.scope, request.names)
        if not plan.follows:
            start.restore()

    try:
        return _play_all(runner, request, lambda game: function(), prepare)
    finally:
        before.restore()


def _play_statements(runner: "Runner", request: Play) -> PlayReply:
    """Play a game that is written as a program's top-level statements."""
    namespace = runner.scope.namespace
    runner.before_first_game = start = runner.before_first_game or dict(namespace)

    def prepare(plan: Plan) -> None:
        if request.afresh:
            namespace.clear()
            namespace.update(start)
            runner.scope.forget_modules()
            runner.restore_folder()
            runner.lending.install()

    def run(game: GameRecord) -> None:
        # An error in the game's own statements ends the game. Any other statement fails alone.
        runner.env.stdout.write(runner.load_output)
        first: Exception | None = None
        for step in request.steps or ():
            runner.watchdog.start_call(request.limits.call_seconds if step.asks else step.seconds)
            try:
                runner.run_statement(step.code)
            except SystemExit:
                if step.asks or game.keys:
                    raise
            except Exception as error:
                if step.asks or (step.in_game and game.keys):
                    raise first if first and isinstance(error, NameError) else error from None
                first = first or (error if step.in_game else None)

    return _play_all(runner, request, run, prepare)


def play_program(runner: "Runner", request: PlayProgram) -> PlayReply:
    """Run the whole program as a terminal would: stderr shows among the output."""

    def run(game: GameRecord) -> None:
        with redirect_stderr(sys.stdout):
            try:
                for step in request.steps or ():
                    run_code(step.code, runner.scope.namespace)
                game.status = 0
            except SystemExit as end:
                is_number = end.code is None or isinstance(end.code, int)
                game.status = int(end.code or 0) % 256 if is_number else 1
                if not is_number:
                    print(end.code)

    with _as_main(runner.scope, request.argv):
        return _play_all(runner, request, run, lambda plan: None)


@contextmanager
def _as_main(scope: StudentScope, argv: list[str]) -> Iterator[None]:
    """Temporarily replace `__main__` and `sys.argv`, and unload the student's modules."""
    main, loaded = ModuleType("__main__"), {name: sys.modules[name] for name in scope.modules()}
    main.__file__ = str(Path(argv[0]).absolute())
    usual = scope.namespace, sys.modules["__main__"], sys.argv
    if "get_ipython" in scope.namespace:
        vars(main)["get_ipython"] = scope.namespace["get_ipython"]
    scope.forget_modules()
    scope.namespace, sys.modules["__main__"], sys.argv = vars(main), main, argv
    try:
        yield
    finally:
        vars(main).clear()  # A file that the program left open is closed now, as it is on exit.
        scope.forget_modules()
        scope.namespace, sys.modules["__main__"], sys.argv = usual
        sys.modules.update(loaded)


def _play_all(
    runner: "Runner",
    request: Play,
    run: Callable[[GameRecord], object],
    prepare: Callable[[Plan], None],
) -> PlayReply:
    """Call `prepare` and then `run` for each plan, until a game has to be stopped."""
    games = []
    with runner.running(request.limits, is_game=not isinstance(request, PlayProgram)):
        for plan in request.plans:
            prepare(plan)
            if runner.tracer:
                runner.tracer.restart()
            games.append(_play_once(runner, request, plan, run))
            if games[-1].ending == "stopped":
                break
    return PlayReply(games)


def _play_once(
    runner: "Runner", request: Play, plan: Plan, run: Callable[[GameRecord], object]
) -> GameRecord:
    env, watchdog, game = runner.env, runner.watchdog, GameRecord()
    env.keyboard = _keyboard_for(runner, request, plan, game)
    env.clear(request.limits.output_kb * 1000)
    env.seeder.start(plan.seed, plan.steer)
    watchdog.start_call(request.limits.call_seconds)
    problem = None
    try:
        run_if_coroutine(run(game))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        problem = watchdog.release()
        if problem is None and not isinstance(error, SystemExit):
            problem = problem_from(error, runner.scope)
            problem = None if game.typed and _is_starters_raise(problem) else problem
    problem, game.draws = watchdog.release() or problem, env.seeder.draws
    if len(game.printed) == len(game.typed):
        game.printed.append(env.stdout.take())
    kind = problem.kind if problem else "finished"
    game.problem = None if kind == "asking" else problem
    game.ending = kind if kind in ("finished", "asking", "error") else "stopped"
    return game


def _keyboard_for(
    runner: "Runner", request: Play, plan: Plan, game: GameRecord
) -> Callable[[str], str]:
    """Return a stand-in for `input()` that types the plan's entries, and records each turn."""
    stdout, waiting = runner.env.stdout, list(plan.entries)
    side_questions = tuple(map(tuple, request.side_questions))
    answered = 0  # This many pieces of the output belong to side questions that were answered.

    def keyboard(prompt: str) -> str:
        nonlocal answered
        question = prompt if prompt.strip(" >:") else "".join(stdout.pieces[answered:][-4:])
        question = question.rstrip().rpartition("\n")[2][-300:]
        stdout.write(prompt)
        has_room = len(game.keys) - len(game.typed) < _MAX_SIDE_QUESTIONS
        may_be_aside = has_room and not (waiting and plan.literal)
        if may_be_aside and (answer := _side_answer(question, side_questions)) is not None:
            stdout.write(f"{answer}\n")
            answered = len(stdout.pieces)
            game.keys.append(answer)
            return answer
        if plan.ends_input and not waiting:
            raise EOFError("EOF when reading a line")
        game.printed.append(stdout.take())
        game.prompts.append(prompt)
        answered = 0
        entry = waiting.pop(0) if waiting else None
        if entry is None and plan.interactive:
            entry = runner.ask(InputQuestion(prompt, game.printed[-1]))
        if entry is None:
            frames = runner.watchdog.student_frames()
            game.variables = visible_variables(runner.scope, frames, request.names)
            runner.watchdog.stop("asking")
        game.typed.append(entry)
        game.keys.append(entry)
        return entry

    return keyboard


@lru_cache(maxsize=200)
def _side_answer(question: str, known: tuple[SideQuestion, ...]) -> str | None:
    return next((answer for pattern, answer in known if re.search(pattern, question)), None)


def _is_starters_raise(problem: Problem) -> bool:
    """Tell whether a game ended in the `raise NotImplementedError` that its starter came with."""
    functions = [name for _, _, name in problem.stack if name != "<module>"]
    return problem.type == "NotImplementedError" and len(functions) <= 1
