"""Give hints one at a time: count those that have been shown, and say what follows the last."""

from contextlib import suppress
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import write
from guesskit.course.lessons.starters import load_solution
from guesskit.course.lessons.step_checks import stage_with_steps, step_counts
from guesskit.course.locate import PACK_FOLDER, upwards_from
from guesskit.course.model import Course
from guesskit.course.pack import HINTS_FILE, read_json, versioned_json
from guesskit.reports import notebook, wording
from guesskit.reports.terminal.console import say
from guesskit.student.puzzles import make_puzzle

_SHOWN_FILE = f"{PACK_FOLDER}/hints_shown.json"


def next_hints(
    course: Course, name: str, shown: dict[str, int], folder: Path | None
) -> tuple[list[str], int]:
    """Return an exercise's hints up to the first one not yet shown, and how many it has in all.

    `shown` has the count for each exercise, and is updated. A script or a command forgets that at
    its end, so it passes a `folder` in whose pack the counts are kept.
    """
    hints = _hints_for(course, name)
    if folder:
        with suppress(GuesskitError):
            shown |= read_json(folder / _SHOWN_FILE, shown=dict)["shown"]
    shown[name] = min(shown.get(name, 0) + 1, len(hints))
    if folder:
        with suppress(OSError):
            write({_SHOWN_FILE: versioned_json(shown=shown)}, folder)
    return hints[: shown[name]], len(hints)


def _hints_for(course: Course, name: str) -> list[str]:
    if (stage := stage_with_steps(course, name)) and name not in stage.exercise_names:
        games = [e for e in stage.exercise_names if e in step_counts(course, stage)]
        advice = f" Try those of `{games[0]}`." if games else ""
        raise GuesskitError(f"`{name}` is a helper, and has no hints of its own.{advice}")
    stage = course.exercise(name)[0]
    if course.is_pack:
        found = read_json(course.stage_file(stage, HINTS_FILE))
    else:
        from guesskit.course.lessons.render import load_hints

        found = load_hints(course, stage)
    if not found.get(name):
        raise GuesskitError(f"This course has no hints for `{name}`.")
    return list(found[name])


def advice_after_last_hint(pack: Course, name: str) -> str:
    """Return what a student who is still stuck can do, or "" if the pack has no solutions."""
    if not (found := load_solution(pack, name)):
        return ""
    if not make_puzzle(found.code):
        return f'To see a solution:\n    from guesskit import solution\n    solution("{name}")'
    return (
        "Still stuck? Put a solution's shuffled lines in order:\n"
        f'    from guesskit import puzzle, solution\n    puzzle("{name}")\n'
        f'To see it whole after that: solution("{name}", anyway=True)'
    )


def print_next_hint(course: Course, name: str, folder: Path) -> None:
    """Print an exercise's hints so far and one more, for `guesskit hint`."""
    name = name.strip().removesuffix("()")
    top = next((place for place in upwards_from(folder) if (place / PACK_FOLDER).is_dir()), None)
    hints, total = next_hints(course, name, {}, top)
    if not top:
        raise GuesskitError("Run this in your lessons' folder. `guesskit start` makes one.")
    text = notebook.hint_output(name, hints, total).text
    text = text.replace(wording.hint_call(name), f"guesskit hint {name}")
    text = text.replace(f'`check("{name}")`', "`guesskit check`")
    if len(hints) == total and (advice := advice_after_last_hint(course, name)):
        text += f"\n\n{advice}\nThose lines are Python: run them in your lesson."
    say(text.expandtabs(4).split("\n"))
