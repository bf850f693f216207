"""What a student calls in a notebook. All of it reads only the student pack."""

import builtins
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from guesskit.checking.missing import close_name, with_kernel_advice
from guesskit.course.locate import pack_folder
from guesskit.course.model import QUESTIONS, Course, Stage, unknown
from guesskit.course.pack import HINTS_FILE, load_pack, read_json
from guesskit.course.played import game_of, main_exercise
from guesskit.course.solutions import load_solution
from guesskit.errors import GuesskitError
from guesskit.learning import hints
from guesskit.prompts import hide_abandoned_prompt
from guesskit.reports import fragments, plain
from guesskit.reports.terminal import encodable
from guesskit.results.records import ExerciseResult

Exercise = str | Callable[..., object]  # its name, or the student's function itself


def check(*exercises: Exercise) -> None:
    """Check one exercise, as in `check("get_hint")`. With no name, check the whole notebook."""
    if nbgrader_step():
        return
    namespace, pack = _callers_namespace(), nearest_pack()
    if not exercises:
        stage = _stage_of(pack, namespace)
        results = graded(pack, stage, namespace)
        views = plain.stage_text, fragments.stage_html
        has_hints = bool(read_json(pack.stage_file(stage, HINTS_FILE)))
        show(*(view(stage.title, results, hints=has_hints) for view in views))
        if _has_cells():
            _warn_if_unsaved(stage, namespace)
    for name in map(_name_of, exercises):
        stage = _stage_with(pack, name, namespace)
        [result] = graded(pack, stage, namespace, [name])
        result = with_kernel_advice(result, stage) if _has_cells() else result
        has_hints = name in read_json(pack.stage_file(stage, HINTS_FILE))
        show(
            *(
                view(result, hints=has_hints)
                for view in (plain.exercise_text, fragments.exercise_html)
            )
        )
    if not callable(namespace.get("hint", hint)):
        print(
            "A variable called hint has replaced hint(). To get it back: from guesskit import hint"
        )


def hint(exercise: Exercise = "") -> None:
    """Show a hint for an exercise. Run it again for the next, stronger one."""
    name, pack = _name_of(exercise), nearest_pack()
    stage = _stage_with(pack, name, _callers_namespace())
    steps = read_json(pack.stage_file(stage, HINTS_FILE)).get(name)
    if not steps:
        raise GuesskitError(f"This course has no hints for `{name}`.")
    shown = hints.one_more(name, len(steps), _callers_namespace())
    views = plain.hint_text, fragments.hint_html
    show(*(view(name, steps[:shown], len(steps)) for view in views))
    if shown == len(steps) and load_solution(pack, name):
        print(f'To see a solution:\n    from guesskit import solution\n    solution("{name}")')


def solution(exercise: Exercise = "", *, anyway: bool = False) -> None:
    """Show a solution, and why it is written so, once yours passes or you say `anyway=True`."""
    from guesskit.reports.solutions import solution_html, solution_text

    name, pack = _name_of(exercise), nearest_pack()
    if not (found := load_solution(pack, name)):
        print(f'This course has no solutions to show. If you are stuck, try hint("{name}").')
        return
    [result] = graded(pack, pack.exercise(name)[0], _callers_namespace(), [name])
    if (passed := result.status == "passed") or anyway:
        show(solution_text(name, found, passed), solution_html(name, found, passed))
    else:
        print(
            f"Your {name} does not pass yet, and you will learn more if you get there yourself.\n"
            f'For a nudge:             hint("{name}")\n'
            f'To see the solution now: solution("{name}", anyway=True)'
        )


def ready(*exercises: str) -> bool:
    """Whether these exercises pass. If not, say which to finish before running this cell."""
    if nbgrader_step():
        return False
    namespace, pack = _callers_namespace(), nearest_pack()
    stages = {pack.exercise(name)[0].name for name in exercises}
    results = [r for s in stages for r in graded(pack, pack.stage(s), namespace, exercises)]
    waiting = [result.name for result in results if not result.is_done]
    if waiting:
        print(f"This cell needs {' and '.join(waiting)}. Come back when check() passes for that.")
    return not waiting


def play_my(game: Exercise = "") -> None:
    """Play your own game. The stop button ends it."""
    from guesskit.runtime.runner import Runner

    if nbgrader_step():
        return
    name, namespace = _name_of(game), _callers_namespace()
    if Runner(namespace).handle({"op": "describe", "name": name})["state"] != "written":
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
    from guesskit.checking.replay import replay_text

    if entries is None:
        raise GuesskitError("Copy the whole replay(...) call that a game's failed check shows.")
    pack = nearest_pack()
    print(replay_text(pack, game, _callers_namespace(), entries, seed, steer))


def nbgrader_step() -> str:
    """`autograde` or `validate` while nbgrader runs the notebook. Only graded cells work then."""
    return os.environ.get("NBGRADER_EXECUTION", "")


def graded(
    pack: Course, stage: Stage, namespace: dict[str, Any], only: Sequence[str] | None = None
) -> list[ExerciseResult]:
    from guesskit.checking.grader import Grader
    from guesskit.checking.kernel import Saved
    from guesskit.checking.session import Checks, with_checks

    def saved() -> Saved | None:
        from guesskit.learning.saved import saved_work

        return saved_work(stage, namespace) if _has_cells() else None

    def work(checks: Checks) -> list[ExerciseResult]:
        return Grader(pack, checks, None, True).grade_namespace(stage, namespace, only, saved)

    return with_checks(pack, [stage], work)


def nearest_pack() -> Course:
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    return load_pack(pack_folder(*([Path(script).parent] if script else []), Path.cwd()))


def _callers_namespace() -> dict[str, Any]:
    return sys._getframe(2).f_globals


def _name_of(exercise: Exercise) -> str:
    name = exercise if isinstance(exercise, str) else getattr(exercise, "__name__", None)
    if not name or not isinstance(name, str):
        example = nearest_pack().graded_stages[0].exercises[0].name
        raise GuesskitError(f'Give just the exercise\'s name, in quotes, such as "{example}".')
    return name.strip().removesuffix("()")


def _stage_with(pack: Course, name: str, namespace: dict[str, Any]) -> Stage:
    """The exercise's stage. For any other name, only this lesson's exercises are suggested."""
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
    raise GuesskitError(unknown("exercise", name, names))


def _stage_of(pack: Course, namespace: dict[str, Any]) -> Stage:
    from guesskit.checking.kernel import history
    from guesskit.intake.stages import stages_in
    from guesskit.learning.saved import own_stage

    def defined(stage: Stage) -> int:
        functions = [namespace.get(name) for name in stage.exercise_names]
        modules = [str(getattr(f, "__module__", "guesskit")) for f in functions if callable(f)]
        variables = [e for e in stage.of_kind("variable", *QUESTIONS) if e.name in namespace]
        return sum(not module.startswith("guesskit") for module in modules) + len(variables)

    def play(stages: Sequence[Stage]) -> list[float]:
        games = [graded(pack, s, namespace, [main_exercise(pack, s) or ""])[0] for s in stages]
        return [game.share for game in games]

    stage = max(pack.graded_stages, key=defined)
    # Lessons share cells, such as an import, so one that ran counts for less than an answer.
    if _has_cells() and (own := own_stage(pack, namespace)) and defined(own) >= defined(stage):
        return own
    if not (defined(stage) > 1 and game_of(pack, stage) in namespace):
        for found in stages_in(pack, history(namespace).cells, play=play)[:1]:
            if game_of(pack, found.stage) in found.written:
                return found.stage
    if not defined(stage):
        raise GuesskitError("There is nothing to check yet. Run the cells above, then this one.")
    return stage


def _warn_if_unsaved(stage: Stage, namespace: dict[str, Any]) -> None:
    from guesskit.learning.saved import unsaved
    from guesskit.reports.warning import warning_html, warning_text

    if found := unsaved(stage, namespace):
        title, advice = f"The saved {found.file} differs from what ran", found.advice()
        show(warning_text(title, advice), warning_html(title, advice))


def _has_cells() -> bool:
    shell = getattr(builtins, "get_ipython", lambda: None)()
    return hasattr(shell, "kernel") or bool(shell and sys.platform == "emscripten")


def show(*views: str) -> None:
    """Show a result in a notebook's cell, or else print its plain form."""
    text, html = views
    if _has_cells():
        from IPython.display import display

        display({"text/plain": text, "text/html": html}, raw=True)  # type: ignore[no-untyped-call]
    else:
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print(encodable(text, encoding))
