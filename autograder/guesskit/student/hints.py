"""Give hints one at a time: count those that have been shown, and say what follows the last."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.starters import load_solution
from guesskit.course.lessons.step_checks import step_counts
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import Course
from guesskit.course.pack import HINTS_FILE, read_json, read_versioned
from guesskit.reports import wording
from guesskit.reports.notebook import outputs
from guesskit.student.folder import say
from guesskit.student.puzzles import puzzle_from

_IN_MEMORY = "_guesskit_hints_shown"
_FILE = "hints_shown.json"
_FORMAT = 1


def hints_for(course: Course, name: str) -> list[str]:
    for stage in course.graded_stages:
        if name in step_counts(course, stage) and name not in stage.exercise_names:
            games = [e for e in stage.exercise_names if e in step_counts(course, stage)]
            others = "".join(f" Try those of `{game}`." for game in games[:1])
            raise GuesskitError(f"`{name}` is a helper, and has no hints of its own.{others}")
    stage = course.exercise(name)[0]
    if course.is_pack:
        found = read_json(course.stage_file(stage, HINTS_FILE))
    else:
        from guesskit.course.lessons.render import load_hints

        found = load_hints(course, stage)
    if not found.get(name):
        raise GuesskitError(f"This course has no hints for `{name}`.")
    return list(found[name])


def one_more(name: str, most: int, namespace: dict[str, Any]) -> int:
    """How many hints to show now. A script forgets all at its end, so its count is in a file."""
    script = namespace.get("__file__")
    path = Path(script).parent / PACK_FOLDER / _FILE if script else None
    return _counted(name, most, namespace.setdefault(_IN_MEMORY, {}), path)


def after_the_last(pack: Course, name: str) -> str:
    """What a student who is still stuck can do, if the pack has solutions."""
    if not (found := load_solution(pack, name)):
        return ""
    if not puzzle_from(found.code):
        return f'To see a solution:\n    from guesskit import solution\n    solution("{name}")'
    return (
        "Still stuck? Put a solution's shuffled lines in order:\n"
        f'    from guesskit import puzzle, solution\n    puzzle("{name}")\n'
        f'To see it whole after that: solution("{name}", anyway=True)'
    )


def print_next_hint(course: Course, name: str, folder: Path) -> None:
    """`guesskit hint`. It shares its count with the scripts beside the pack."""
    name = name.strip().removesuffix("()")
    steps = hints_for(course, name)
    packs = [place / PACK_FOLDER for place in (folder, *folder.resolve().parents)]
    if not (pack := next(filter(Path.is_dir, packs), None)):
        raise GuesskitError("Run this in your lessons' folder. `guesskit start` makes one.")
    shown = _counted(name, len(steps), {}, pack / _FILE)
    text = outputs.hint_output(name, steps[:shown], len(steps)).text
    text = text.replace(wording.hint_call(name), f"guesskit hint {name}")
    say(text.replace(f'`check("{name}")`', "`guesskit check`"))
    if shown == len(steps) and (more := after_the_last(course, name)):
        say(f"\n{more}\nThose lines are Python: run them in your lesson.")


def _counted(name: str, most: int, shown: dict[str, int], path: Path | None) -> int:
    if path:
        with suppress(GuesskitError):
            shown |= read_versioned(path, _FORMAT, shown=dict)["shown"]
    shown[name] = min(shown.get(name, 0) + 1, most)
    if path:
        with suppress(OSError):
            path.parent.mkdir(exist_ok=True)
            path.write_text(json.dumps({"format": _FORMAT, "shown": shown}), encoding="utf-8")
    return shown[name]
