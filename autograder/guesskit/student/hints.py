"""Give hints one at a time: the line that has to change, its expression, then the author's own."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import write
from guesskit.course.lessons.starters import load_solution
from guesskit.course.lessons.step_checks import stage_with_steps, step_counts
from guesskit.course.locate import PACK_FOLDER, upwards_from
from guesskit.course.model import Course
from guesskit.course.pack import HINTS_FILE, read_json, versioned_json
from guesskit.reports import marked_code, notebook
from guesskit.results.records import ExerciseResult, load_exercise_result
from guesskit.student.puzzles import make_puzzle

_SHOWN_FILE = f"{PACK_FOLDER}/hints_shown.json"
_VARIABLE = "_guesskit_hints"


@dataclass
class KnownRepair:
    """The outcome of a search for a repair. It holds nothing of the fix."""

    code: str  # This is a digest of the code that was searched.
    result: ExerciseResult | None  # It has the repair's lines, if one was found.
    level: int = 0  # The hints have shown it in this much detail.


@dataclass
class HintState:
    """What the hints remember, each by the name of its exercise."""

    shown: dict[str, int] = field(default_factory=dict)  # how many of the author's hints
    repairs: dict[str, KnownRepair] = field(default_factory=dict)
    steps: dict[str, int] = field(default_factory=dict)  # The last check went up to this step.
    passed: dict[str, int] = field(
        default_factory=dict
    )  # It passed when the history was this long.


def state_in(namespace: dict[str, Any]) -> HintState:
    """Return the state that a notebook keeps among its variables."""
    return namespace.setdefault(_VARIABLE, HintState())  # type: ignore[no-any-return]


def load_state(folder: Path | None, state: HintState) -> HintState:
    """Add what is stored in a folder's pack. A script or a command has no other memory."""
    with suppress(GuesskitError, LookupError, TypeError, ValueError, AttributeError):
        data = read_json(folder / _SHOWN_FILE, shown=dict) if folder else {"shown": {}}
        state.shown |= data["shown"]
        for name, known in data.get("repairs", {}).items():
            result = known["result"] and load_exercise_result(known["result"])
            state.repairs[name] = KnownRepair(known["code"], result, known["level"])
    return state


def save_state(folder: Path | None, state: HintState) -> None:
    if folder:
        repairs = {name: asdict(known) for name, known in state.repairs.items()}
        with suppress(OSError):
            write({_SHOWN_FILE: versioned_json(shown=state.shown, repairs=repairs)}, folder)


def next_hint(
    course: Course, name: str, state: HintState, known: KnownRepair | None
) -> tuple[notebook.Output, str]:
    """Return the hints so far and one more, with any advice that follows the last.

    A `known` repair comes first: its line, with the author's first hint, and then its expression.
    """
    result = known.result if known else None
    levels = marked_code.levels(result) if result else 0
    try:
        hints = _hints_for(course, name)
    except GuesskitError as error:
        if not known:
            raise
        if not levels:  # check() has suggested this call, so it must not end in an error.
            return notebook.warning_output("No line to change was found", [str(error)]), ""
        hints = []
    shown = state.shown.get(name, 0)
    if known and known.level < levels:
        known.level, wanted = known.level + 1, max(shown, 1)
    else:
        wanted = shown + 1
    state.shown[name] = shown = min(wanted, len(hints))
    level = known.level if known else 0
    output = notebook.hint_output(name, hints[:shown], len(hints), result, level)
    is_last = shown >= len(hints) and level == levels and bool(hints)
    return output, advice_after_last_hint(course, name) if is_last else ""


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


def pack_holder(folder: Path) -> Path | None:
    """Return the lessons' folder that `folder` is in, which is the one that has the pack."""
    return next((place for place in upwards_from(folder) if (place / PACK_FOLDER).is_dir()), None)
