"""What a student calls in a notebook. All of it reads only the student pack."""

import builtins
import inspect
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit._util.prompts import hide_abandoned_prompt
from guesskit.course.lessons.predictions import load_prediction
from guesskit.course.lessons.starters import load_solution
from guesskit.course.lessons.step_checks import step_counts
from guesskit.course.locate import pack_folder
from guesskit.course.model import NAMED, Course, Stage, unknown_name
from guesskit.course.pack import HINTS_FILE, load_pack, read_json
from guesskit.feedback.missing import close_name, with_kernel_advice
from guesskit.reports.notebook import outputs
from guesskit.reports.terminal.console import encodable
from guesskit.results.records import ExerciseResult
from guesskit.student import hints
from guesskit.student.predictions import as_quotation, as_text, reply_to
from guesskit.student.puzzles import puzzle_from

Exercise = str | Callable[..., object]  # its name, or the student's function itself


def check(*exercises: Exercise, step: int | None = None) -> None:
    """Check one exercise, as in `check("get_hint")`. With no name, check the whole notebook.

    With `step`, check a game that is built only as far as that step.
    """
    if nbgrader_step():
        return
    namespace, pack = _callers_namespace(), nearest_pack()
    if step is not None and not exercises:
        raise GuesskitError("Give the game's name first, in quotes, and then its step.")
    if not exercises:
        _require_exercises(pack)
        stage = _stage_of(pack, namespace)
        results = run_checks(pack, stage, namespace)
        has_hints = bool(read_json(pack.stage_file(stage, HINTS_FILE)))
        show(*outputs.stage_output(stage.title, results, hints=has_hints))
        if _has_cells():
            _advise_on_handing_in(stage, namespace)
    for name in map(_name_of, exercises):
        if step is not None or _is_a_helper(pack, name):
            _check_steps(pack, name, step, namespace)
            continue
        stage = _stage_with(pack, name, namespace)
        [result] = run_checks(pack, stage, namespace, [name])
        result = with_kernel_advice(result, stage) if _has_cells() else result
        has_hints = name in read_json(pack.stage_file(stage, HINTS_FILE))
        show(*outputs.exercise_output(result, hints=has_hints))
    if not callable(namespace.get("hint", hint)):
        print(
            "A variable called hint has replaced hint(). To get it back: from guesskit import hint"
        )


def hint(exercise: Exercise = "") -> None:
    """Show a hint for an exercise. Run it again for the next, stronger one."""
    name, pack = _name_of(exercise), nearest_pack()
    if not _is_a_helper(pack, name):
        _stage_with(pack, name, _callers_namespace())
    namespace = _callers_namespace()
    folder = Path(namespace["__file__"]).parent if namespace.get("__file__") else None
    steps, total = hints.next_hints(
        pack, name, namespace.setdefault("_guesskit_hints_shown", {}), folder
    )
    show(*outputs.hint_output(name, steps, total))
    if len(steps) == total and (more := hints.advice_after_last_hint(pack, name)):
        print(more)


def predict(name: str = "", *answer: object) -> None:
    """Say what you expect, as in `predict("third_run", "5")`, and then see the answer."""
    if nbgrader_step():
        return
    typed = " ".join(str(part) for part in answer if part is not ...)
    reply = reply_to(load_prediction(nearest_pack(), str(name)), typed)
    _display(as_text(reply), {"text/markdown": as_quotation(reply)})


def puzzle(exercise: Exercise = "", *order: object) -> None:
    """Show a solution's lines, shuffled. Give their numbers, as in "3 1 2", to try an order."""
    from guesskit.student.puzzles import view_of

    if nbgrader_step():
        return
    name, pack = _name_of(exercise), nearest_pack()
    stage = _stage_with(pack, name, _callers_namespace())
    if not (found := load_solution(pack, name)):
        print(f'This course has no puzzles to show. If you are stuck, try hint("{name}").')
    elif not (lines := puzzle_from(found.code)):
        print(f'This solution is too short for a puzzle. If you are stuck, try hint("{name}").')
    else:
        numbers = lines.read_order(" ".join(map(str, order)))
        view = view_of(
            pack, name, lines, numbers, lambda own: run_checks(pack, stage, own, [name])[0]
        )
        show(*outputs.puzzle_output(view))


def solution(exercise: Exercise = "", *, anyway: bool = False) -> None:
    """Show a solution, and why it is written so, once yours passes or you say `anyway=True`."""

    name, pack = _name_of(exercise), nearest_pack()
    if not (found := load_solution(pack, name)):
        print(f'This course has no solutions to show. If you are stuck, try hint("{name}").')
        return
    [result] = run_checks(pack, pack.exercise(name)[0], _callers_namespace(), [name])
    if (passed := result.status == "passed") or anyway:
        show(*outputs.solution_output(name, found, passed))
    else:
        shuffled = f'For its lines, shuffled: from guesskit import puzzle; puzzle("{name}")\n'
        print(
            f"Your {name} does not pass yet, and you will learn more if you get there yourself.\n"
            f'For a nudge:             hint("{name}")\n'
            f"{shuffled if puzzle_from(found.code) else ''}"
            f'To see the solution now: solution("{name}", anyway=True)'
        )


def ready(*exercises: str) -> bool:
    """Whether these exercises pass. If not, say which to finish before running this cell."""
    if nbgrader_step():
        return False
    namespace, pack = _callers_namespace(), nearest_pack()
    stages = {pack.exercise(name)[0].name for name in exercises}
    results = [r for s in stages for r in run_checks(pack, pack.stage(s), namespace, exercises)]
    waiting = [result.name for result in results if not result.is_done]
    if waiting:
        print(f"This cell needs {' and '.join(waiting)}. Come back when check() passes for that.")
    return not waiting


def play_my(game: Exercise = "") -> None:
    """Play your own game. The stop button ends it."""
    if nbgrader_step():
        return
    name, namespace = _name_of(game), _callers_namespace()
    if not _is_written(name, namespace):
        print(f"{name} is not written yet. When it is, run its cell, and then this one to play.")
        return
    try:
        namespace[name]()
    except KeyboardInterrupt as stop:
        print("\nGame stopped.")
        hide_abandoned_prompt(stop)
    except (EOFError, NotImplementedError) as error:
        if type(error) is NotImplementedError:  # a kernel without a keyboard raises a subclass
            raise
        print("\nNobody can type here, so the game has stopped.")


def replay(
    game: str = "", entries: Sequence[str] | None = None, *, seed: int = 0, steer: str | None = None
) -> None:
    """Play a check's dialogue again, with the same secret. Your own tracing prints show too."""
    from guesskit.feedback.replay import replay_text

    if entries is None:
        raise GuesskitError("Copy the whole replay(...) call that a game's failed check shows.")
    pack = nearest_pack()
    print(replay_text(pack, game, _callers_namespace(), entries, seed, steer))


def step_through(function: Exercise = "", /, *arguments: Any, **named: Any) -> None:
    """Go through a call line by line, as in `step_through(get_hint, 40, 10, 50)`.

    A game is played first. The stop button ends it, and shows the steps so far.
    """
    from guesskit.checking.api.values import show_call
    from guesskit.student.step_through import record

    if nbgrader_step():
        return
    found = _callers_namespace().get(function) if isinstance(function, str) else function
    if not inspect.isfunction(found):
        raise GuesskitError(
            "Give your function without calling it, and then its arguments, as in "
            "step_through(get_hint, 40, 10, 50)."
        )
    call, (trace, ending) = show_call(found.__name__, arguments), record(found, arguments, named)
    if trace:
        show(*outputs.trace_output(call, trace))
    if ending:
        print(ending)


def nbgrader_step() -> str:
    """`autograde` or `validate` while nbgrader runs the notebook. Only graded cells work then."""
    return os.environ.get("NBGRADER_EXECUTION", "")


def run_checks(
    pack: Course, stage: Stage, namespace: dict[str, Any], only: Sequence[str] | None = None
) -> list[ExerciseResult]:
    from guesskit.checking.backends.kernel import Saved
    from guesskit.checking.grade import open_grader

    def saved() -> Saved | None:
        from guesskit.student.saved_notebook import saved_work

        return saved_work(stage, namespace) if _has_cells() else None

    with open_grader(pack, stages=[stage], public_only=True, lazy=True) as grader:
        return grader.grade_namespace(stage, namespace, only, saved)


def nearest_pack() -> Course:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return load_pack(pack_folder(*([Path(script).parent] if script else []), Path.cwd()))


def _callers_namespace() -> dict[str, Any]:
    return sys._getframe(2).f_globals


def _name_of(exercise: Exercise) -> str:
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
    """The exercise's stage. For any other name, only this lesson's exercises are suggested."""
    _require_exercises(pack)
    if any(name in stage.exercise_names for stage in pack.graded_stages):
        return pack.exercise(name)[0]
    own = [s for s in pack.graded_stages if namespace.keys() & set(s.exercise_names)]
    names = [exercise for stage in own or pack.graded_stages for exercise in stage.exercise_names]
    if name.isidentifier() and callable(namespace.get(name)) and not close_name(name, names):
        raise GuesskitError(
            f"`{name}` is no exercise, so it has no check and no hints. Try it by calling it. "
            f"The exercises are: {', '.join(names)}."
        )
    if own and not name.isidentifier():
        raise GuesskitError(f"Give just the exercise's name, in quotes: {', '.join(names)}.")
    raise GuesskitError(unknown_name("exercise", name, names))


def _is_a_helper(pack: Course, name: str) -> bool:
    """Whether it has steps to check, and is no exercise."""
    stages = pack.graded_stages
    is_exercise = any(name in stage.exercise_names for stage in stages)
    return not is_exercise and any(name in step_counts(pack, stage) for stage in stages)


def _check_steps(pack: Course, name: str, step: int | None, namespace: dict[str, Any]) -> None:
    from guesskit.student.notebook_checks import exercises_used, try_steps

    stage = next((s for s in pack.graded_stages if name in step_counts(pack, s)), None)
    if stage is None:
        _stage_with(pack, name, namespace)
        raise GuesskitError(f'`{name}` has no steps. Check it whole: check("{name}")')
    count = step_counts(pack, stage)[name]
    if step is not None and str(step) not in map(str, range(1, count + 1)):
        raise GuesskitError(f"`{name}` has steps 1 to {count}. Give one of them, as in step=1.")
    if not _is_written(name, namespace):
        print(f"{name} is not written yet. When you have begun it, run its cell, then this one.")
        return
    report = try_steps(pack, stage, name, int(step or count), namespace)
    if report.failure and (used := exercises_used(stage, name, namespace)):
        results = run_checks(pack, stage, namespace, used)
        report = replace(report, unfinished=[r.name for r in results if not r.is_done])
    show(*outputs.step_check_output(report))


def _is_written(name: str, namespace: dict[str, Any]) -> bool:
    from guesskit.runtime.runner import Runner

    return Runner(namespace).describe(name).state == "written"


def _stage_of(pack: Course, namespace: dict[str, Any]) -> Stage:
    """Return the notebook's stage. Its code decides as in grading, unless its lesson is known."""
    from guesskit.checking.backends.kernel import history
    from guesskit.checking.reference.recording import recorded_facts
    from guesskit.course.lessons.summary import needs_layout
    from guesskit.intake.readers import Work
    from guesskit.intake.stages import choose_stages_by_grading, read_clues
    from guesskit.student.saved_notebook import own_stage, stage_on_the_page

    is_unclear = len(pack.graded_stages) > 1 or needs_layout(pack.graded_stages[0])
    if is_unclear and (shown := stage_on_the_page(pack)):
        return shown
    live = [
        name
        for name, value in namespace.items()
        if not (callable(value) and str(getattr(value, "__module__", "")).startswith("guesskit"))
    ]

    def defined(stage: Stage) -> int:
        return sum(exercise.name in live for exercise in stage.of_kind(*NAMED))

    # Lessons share cells, such as an import, so one that ran counts for less than an answer.
    own = own_stage(pack, namespace) if _has_cells() else None
    if own and defined(own) == max(map(defined, pack.graded_stages)):
        return own
    # The history outlasts `%reset`, so it may hold an earlier lesson whose definitions are gone.
    ran = history(namespace)
    definitions = (s for s in ran.statements if s.kind == "definition")
    gone = {ran.cell_of(s).number for s in definitions if namespace.keys().isdisjoint(s.binds)}
    cells = [cell for cell in ran.cells if cell.number not in gone]
    clues = read_clues(pack, Work(cells), live=live)
    facts = {stage.name: recorded_facts(pack, stage) for stage in pack.graded_stages}
    if found := choose_stages_by_grading(
        clues, facts, lambda stage: run_checks(pack, stage, namespace)
    ):
        return found[0].stage
    raise GuesskitError("There is nothing to check yet. Run the cells above, then this one.")


def _advise_on_handing_in(stage: Stage, namespace: dict[str, Any]) -> None:
    from guesskit.reports.notebook.colab_menus import DOWNLOAD
    from guesskit.student.saved_notebook import in_colab, unsaved

    if found := unsaved(stage, namespace):
        title, advice = f"The saved {found.file} differs from what ran", found.advice()
        show(*outputs.warning_output(title, advice))
    if in_colab():
        print(f"To hand in, choose {DOWNLOAD}, and give in that file.")


def _has_cells() -> bool:
    shell = getattr(builtins, "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or bool(shell and sys.platform == "emscripten")


def show(text: str, html: str) -> None:
    """Show a result in a notebook's cell, or else print its plain form."""
    _display(text, {"text/html": html})


def _display(text: str, rich: dict[str, str]) -> None:
    if _has_cells():
        from IPython.display import display

        display({"text/plain": text, **rich}, raw=True)  # type: ignore[no-untyped-call]
    else:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print(encodable(text, encoding))
