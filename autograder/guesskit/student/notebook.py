"""Define the functions that a student calls in a notebook. They read only the student pack.

The grader is imported late, so that a hint or a prediction does not wait for pytest to load.
"""

import builtins
import inspect
import os
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from traceback import walk_stack
from typing import TYPE_CHECKING, Any

from guesskit._util.errors import GuesskitError
from guesskit._util.play_button import player_has_asked
from guesskit._util.prompts import hide_abandoned_prompt
from guesskit._util.words import join_names
from guesskit.checking.backends.cell_log import start_log
from guesskit.course.lessons.predictions import load_prediction, reply_to
from guesskit.course.lessons.starters import load_solution
from guesskit.course.lessons.step_checks import stage_with_steps, step_counts
from guesskit.course.model import NAMED, REPAIRABLE, Course, Stage, unknown_name
from guesskit.course.pack import HINTS_FILE, nearest_pack, read_json
from guesskit.feedback.missing import add_kernel_advice, error_result, find_misspelling
from guesskit.reports import notebook
from guesskit.reports.markup import printable
from guesskit.reports.terminal.console import encodable
from guesskit.reports.wording import DOWNLOAD, WITH_A_LINK
from guesskit.results.records import ExerciseResult
from guesskit.runtime.watchdog import clock
from guesskit.student.hints import load_state, next_hint, save_state, state_in
from guesskit.student.puzzles import judge_order, make_puzzle

if TYPE_CHECKING:
    from guesskit.checking.backends.kernel import Saved
    from guesskit.student.scratch.code import ScratchCode

NameOrFunction = str | Callable[..., object]

_BOLD = re.compile(r"(?<![\w*])\*\*(\S.*?)\*\*")

start_log()


def check(*exercises: NameOrFunction, step: int | None = None) -> None:
    """Check one exercise, as in `check("get_hint")`. With no name, check the whole notebook.

    With `step`, check a game that is built only as far as that step.
    """
    if nbgrader_step():
        return
    namespace, pack = _callers_namespace(), nearest_pack()
    if step is not None and not exercises:
        raise GuesskitError("Give the game's name first, in quotes, and then its step.")
    if not exercises:
        _check_notebook(pack, namespace)
    for name in map(_name_of, exercises):
        is_exercise = any(name in stage.exercise_names for stage in pack.graded_stages)
        if step is not None or (not is_exercise and stage_with_steps(pack, name)):
            _check_steps(pack, name, step, namespace)
            continue
        stage = _stage_with(pack, name, namespace)
        if _warn_of_unrun_cell(name, namespace):
            continue
        [result] = run_checks(pack, stage, namespace, [name])
        [result] = _with_known_repairs(pack, stage, namespace, [result])
        result = add_kernel_advice(result, stage) if has_cells() else result
        has_hints = name in read_json(pack.stage_file(stage, HINTS_FILE))
        has_hints |= _has_code_to_repair(stage, [result])
        show(*notebook.exercise_output(result, hints=has_hints))
    if not callable(namespace.get("hint", hint)):
        print("Your variable `hint` has replaced hint(). To get it back: from guesskit import hint")


def _check_notebook(pack: Course, namespace: dict[str, Any]) -> None:
    from guesskit.student.saved_notebook import in_colab, notebook_stage, unsaved_warning
    from guesskit.student.unrun_cells import unrun_warning

    _require_exercises(pack)
    grade = partial(run_checks, pack, namespace=namespace)
    stage = notebook_stage(pack, namespace, has_cells(), grade)
    names = [exercise.name for exercise in stage.exercises if not exercise.dropped]
    if has_cells() and (warning := unrun_warning(stage, names, namespace)):
        show(*warning)
        return
    results = _with_known_repairs(pack, stage, namespace, grade(stage))
    has_hints = bool(read_json(pack.stage_file(stage, HINTS_FILE)))
    has_hints |= _has_code_to_repair(stage, results)
    show(*notebook.stage_output(stage.title, results, hints=has_hints))
    if has_cells() and (warning := unsaved_warning(stage, namespace)):
        show(*warning)
    if has_cells() and in_colab():
        print(f"To hand in, choose {DOWNLOAD}, and give in that file.\n{WITH_A_LINK}")


def _with_known_repairs(
    pack: Course, stage: Stage, namespace: dict[str, Any], results: list[ExerciseResult]
) -> list[ExerciseResult]:
    """Note the results for hint(), and add each repair that it has found for the same code."""
    state = state_in(namespace)
    for result in results:
        state.steps.pop(result.name, None)
        state.passed[result.name] = len(namespace.get("_ih", ())) if result.is_done else 0
    if not state.repairs:
        return results
    from guesskit.student.repairs import add_known_repair

    code = _scratch_code(pack, stage, namespace)
    return [add_known_repair(code, result, state) for result in results]


def _has_code_to_repair(stage: Stage, results: Sequence[ExerciseResult]) -> bool:
    failing = {result.name for result in results if result.rules and not result.is_done}
    return any(exercise.name in failing for exercise in stage.of_kind(*REPAIRABLE))


def _scratch_code(pack: Course, stage: Stage, namespace: dict[str, Any]) -> "ScratchCode":
    from guesskit.student.scratch.code import ScratchCode

    return ScratchCode(pack, stage, namespace, partial(_saved_work, stage, namespace))


def _saved_work(stage: Stage, namespace: dict[str, Any]) -> "Saved | None":
    from guesskit.student.saved_notebook import saved_work

    return saved_work(stage, namespace) if has_cells() else None


def hint(exercise: NameOrFunction = "") -> None:
    """Show a hint for an exercise. Run it again for the next, stronger one.

    If a small change would make your code pass, the first hints show where.
    """
    started = clock()
    from guesskit.student.repairs import seek_in_kernel

    name, namespace, pack = _name_of(exercise), _callers_namespace(), nearest_pack()
    stage = stage_with_steps(pack, name) or _stage_with(pack, name, namespace)
    if _warn_of_unrun_cell(name, namespace):
        return
    folder = Path(namespace["__file__"]).parent if namespace.get("__file__") else None
    state = load_state(folder, state_in(namespace))
    known, note = seek_in_kernel(_scratch_code(pack, stage, namespace), name, state, started)
    if note:
        print(note)
    output, advice = next_hint(pack, name, state, known)
    save_state(folder, state)
    show(*output)
    if advice:
        print(advice)


def predict(name: str = "", *answer: object) -> None:
    """Say what you expect, as in `predict("third_run", "5")`, and then see the answer."""
    if nbgrader_step():
        return
    typed = " ".join(str(part) for part in answer if part is not ...)
    reply = printable(reply_to(load_prediction(nearest_pack(), str(name)), typed))
    # As a quotation, the reply stands out from the lesson's own text.
    quotation = "\n".join(f"> {line}" for line in reply.split("\n"))
    _display(_BOLD.sub(r"\1", reply), {"text/markdown": quotation})


def puzzle(exercise: NameOrFunction = "", *order: object) -> None:
    """Show a solution's lines, shuffled. Give their numbers, as in "3 1 2", to try an order."""
    if nbgrader_step():
        return
    name, pack = _name_of(exercise), nearest_pack()
    stage = _stage_with(pack, name, _callers_namespace())
    if not (found := load_solution(pack, name)):
        print(f'This course has no puzzles to show. If you are stuck, try hint("{name}").')
    elif not (lines := make_puzzle(found.code)):
        print(f'This solution is too short for a puzzle. If you are stuck, try hint("{name}").')
    else:
        numbers = lines.read_order(" ".join(map(str, order)))
        grade = partial(run_checks, pack, stage, only=[name])
        show(*notebook.puzzle_output(judge_order(pack, name, lines, numbers, grade)))


def solution(exercise: NameOrFunction = "", *, anyway: bool = False) -> None:
    """Show a solution, and why it is written so, once yours passes or you say `anyway=True`."""
    name, pack = _name_of(exercise), nearest_pack()
    if not (found := load_solution(pack, name)):
        print(f'This course has no solutions to show. If you are stuck, try hint("{name}").')
        return
    [result] = run_checks(pack, pack.exercise(name)[0], _callers_namespace(), [name])
    if (passed := result.status == "passed") or anyway:
        show(*notebook.solution_output(name, found, passed))
    else:
        shuffled = f'For its lines, shuffled: from guesskit import puzzle; puzzle("{name}")\n'
        print(
            f"Your {name} does not pass yet, and you will learn more if you get there yourself.\n"
            f'For a nudge:             hint("{name}")\n'
            f"{shuffled if make_puzzle(found.code) else ''}"
            f'To see the solution now: solution("{name}", anyway=True)'
        )


def ready(*exercises: str) -> bool:
    """Return whether these exercises pass. If they do not, say which to finish first."""
    if nbgrader_step():
        return False
    namespace, pack = _callers_namespace(), nearest_pack()
    stages = {pack.exercise(name)[0].name for name in exercises}
    results = [r for s in stages for r in run_checks(pack, pack.stage(s), namespace, exercises)]
    waiting = [result.name for result in results if not result.is_done]
    if waiting:
        print(f"This cell needs {join_names(waiting)}. Come back when check() passes for that.")
    return not waiting


def play_my(game: NameOrFunction = "") -> None:
    """Play your own game. In a notebook, it starts when you press Play or run the cell again."""
    if nbgrader_step():
        return
    name, namespace = _name_of(game), _callers_namespace()
    if _warn_of_unrun_cell(name, namespace):
        return
    if not _is_written(name, namespace):
        print(f"{name} is not written yet. When it is, run its cell, and then this one to play.")
        return
    if not player_has_asked(name):
        return
    try:
        namespace[name]()
    except KeyboardInterrupt as stop:
        print("\nGame stopped.")
        hide_abandoned_prompt(stop)
    except (EOFError, NotImplementedError) as error:
        if type(error) is NotImplementedError:  # A kernel with no keyboard raises a subclass.
            raise
        print("\nNobody can type here, so the game has stopped.")


def replay(
    game: str = "", entries: Sequence[str] | None = None, *, seed: int = 0, steer: str | None = None
) -> None:
    """Play a failed check's game again, with your own prints showing. Copy the call from there."""
    from guesskit.feedback.reruns import replay_text

    if entries is None:
        raise GuesskitError("Copy the whole replay(...) call that a game's failed check shows.")
    if not _warn_of_unrun_cell(game, namespace := _callers_namespace()):
        print(replay_text(nearest_pack(), game, namespace, entries, seed, steer))


def step_through(function: NameOrFunction = "", /, *arguments: Any, **named: Any) -> None:
    """Go through a call line by line, as in `step_through(get_hint, 40, 10, 50)`.

    If the function asks for input, you type it first. The stop button shows the steps so far.
    """
    from guesskit.checking.api.values import show_call
    from guesskit.student.debugging import record_call

    if nbgrader_step():
        return
    namespace = _callers_namespace()
    found = namespace.get(function) if isinstance(function, str) else function
    name = function if isinstance(function, str) else getattr(function, "__qualname__", "")
    if _warn_of_unrun_cell(name.partition(".")[0], namespace):
        return
    if not inspect.isfunction(found):
        raise GuesskitError(
            "Give your function without calling it, and then its arguments, as in "
            "step_through(get_hint, 40, 10, 50)."
        )
    call = show_call(found.__name__, arguments)  # The function may change its arguments.
    trace, ending = record_call(found, arguments, named)
    if trace:
        known = state_in(namespace).repairs.get(found.__qualname__.partition(".")[0])
        repair = known.result.repair if known and known.result else None
        show(*notebook.trace_output(call, trace, repair))
    if ending:
        print(ending)


def submit(*files: str | os.PathLike[str], assignment: str = "") -> None:
    """Hand this work in to your course's server. It always asks first, and never shows your link.

    It sends the saved file, the files that it uses, and the assignment's other parts. Name `files`
    only if they are not found. Name the `assignment` if the files do not show which it is.
    """
    namespace = _callers_namespace()
    # A check that runs the student's code, or a part that imports another, hands nothing in.
    callers = (frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe(1)))
    is_checked = any(str(name).startswith("guesskit.") for name in callers)
    if nbgrader_step() or is_checked or namespace.get("__name__") != "__main__":
        return
    from guesskit.student.submit.running_work import submit_from

    submit_from(namespace, list(map(str, files)), str(assignment))


def nbgrader_step() -> str:
    """Return "autograde" or "validate" while nbgrader is running the notebook, or else nothing."""
    return os.environ.get("NBGRADER_EXECUTION", "")


def run_checks(
    pack: Course, stage: Stage, namespace: dict[str, Any], only: Sequence[str] | None = None
) -> list[ExerciseResult]:
    """Run a stage's public checks on what a notebook has defined, or only the named exercises."""
    from guesskit.checking.grade import open_grader
    from guesskit.student.unrun_cells import failed_cell

    saved = partial(_saved_work, stage, namespace)
    wanted = [e for e in stage.exercises if (not e.dropped if only is None else e.name in only)]
    results = {
        e.name: replace(error_result(e, cell.evidence()), extra=e.extra)
        for e in wanted
        if e.kind in NAMED and (cell := failed_cell(e.name, namespace, stage))
    }
    others = [e.name for e in wanted if e.name not in results]
    with open_grader(pack, stages=[stage], public_only=True, lazy=True) as grader:
        results |= {r.name: r for r in grader.grade_namespace(stage, namespace, others, saved)}
    return [results[exercise.name] for exercise in wanted]


def _warn_of_unrun_cell(name: str, namespace: dict[str, Any]) -> bool:
    """Show a warning, and return True, if a cell that `name` needs has failed or has not run."""
    from guesskit.student.unrun_cells import failed_cell, unrun_warning

    if not has_cells():
        return False
    stage = None
    with suppress(GuesskitError):  # `step_through` and `play_my` also work without a pack.
        pack = nearest_pack()
        own = (stage for stage in pack.graded_stages if name in stage.exercise_names)
        stage = next(own, None) or stage_with_steps(pack, name)
    if cell := failed_cell(name, namespace, stage):
        show(*cell.output(name))
    elif stage and (warning := unrun_warning(stage, [name], namespace)):
        show(*warning)
    else:
        return False
    return True


def _callers_namespace() -> dict[str, Any]:
    """Return the global variables of the student's code that called this function's caller."""
    return sys._getframe(2).f_globals


def _name_of(exercise: NameOrFunction) -> str:
    name = exercise if isinstance(exercise, str) else getattr(exercise, "__name__", None)
    if not name or not isinstance(name, str):
        _require_exercises(pack := nearest_pack())
        example = pack.graded_stages[0].exercises[0].name
        raise GuesskitError(f'Give just the exercise\'s name, in quotes, such as "{example}".')
    return name.strip().removesuffix("()")


def _require_exercises(pack: Course) -> None:
    if not pack.graded_stages:
        raise GuesskitError("This lesson has no exercises, so it has no checks and no hints.")


def _stage_with(pack: Course, name: str, namespace: dict[str, Any]) -> Stage:
    """Return an exercise's stage. Refuse an unknown name, and suggest this lesson's exercises."""
    _require_exercises(pack)
    if any(name in stage.exercise_names for stage in pack.graded_stages):
        return pack.exercise(name)[0]
    own = [s for s in pack.graded_stages if namespace.keys() & set(s.exercise_names)]
    names = [exercise for stage in own or pack.graded_stages for exercise in stage.exercise_names]
    if name.isidentifier() and callable(namespace.get(name)) and not find_misspelling(name, names):
        raise GuesskitError(
            f"`{name}` is no exercise, so it has no check and no hints. To test it, call it. "
            f"The exercises are: {', '.join(names)}."
        )
    if own and not name.isidentifier():
        raise GuesskitError(f"Give just the exercise's name, in quotes: {', '.join(names)}.")
    raise GuesskitError(unknown_name("exercise", name, names))


def _check_steps(pack: Course, name: str, step: int | None, namespace: dict[str, Any]) -> None:
    """Run a function's step checks, up to `step` if that is given, and show the result."""
    from guesskit.student.step_checks import exercises_used, try_steps

    if not (stage := stage_with_steps(pack, name)):
        _stage_with(pack, name, namespace)
        raise GuesskitError(f'`{name}` has no steps. Check it whole: check("{name}")')
    count = step_counts(pack, stage)[name]
    if step is not None and str(step) not in map(str, range(1, count + 1)):
        raise GuesskitError(f"`{name}` has steps 1 to {count}. Give one of them, as in step=1.")
    if _warn_of_unrun_cell(name, namespace):
        return
    if not _is_written(name, namespace):
        print(f"{name} is not written yet. When you have begun it, run its cell, then this one.")
        return
    state_in(namespace).steps[name] = int(step or count)
    report = try_steps(pack, stage, name, int(step or count), namespace)
    if report.failure and (used := exercises_used(stage, name, namespace)):
        results = run_checks(pack, stage, namespace, used)
        if unfinished := [r.name for r in results if not r.is_done]:  # They may be the cause.
            report = replace(report, unfinished=unfinished, explanation="")
    show(*notebook.step_check_output(report))


def _is_written(name: str, namespace: dict[str, Any]) -> bool:
    from guesskit.runtime.runner import Runner

    return Runner(namespace).describe(name).state == "written"


def has_cells() -> bool:
    """Tell whether this is a notebook's kernel, on a server or in the browser."""
    shell = getattr(builtins, "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or bool(shell and sys.platform == "emscripten")


def show(text: str, html: str) -> None:
    """Show a result in a notebook's cell, or else print its plain form."""
    _display(text, {"text/html": html})


def _display(text: str, rich: dict[str, str]) -> None:
    if has_cells():
        from IPython.display import display

        display({"text/plain": text, **rich}, raw=True)  # type: ignore[no-untyped-call]
    else:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print(encodable(text, encoding))
