"""Tell the stage of work that defines no exercise's name: a lesson's answers, a whole program."""

import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from guesskit.course.handout import digest, layout_of
from guesskit.course.lesson_cells import without_pictures
from guesskit.course.model import Course, Stage
from guesskit.course.played import FITS
from guesskit.program.cells import Cell
from guesskit.program.places import lesson_share

Play = Callable[[Sequence[Stage]], list[float]]  # the share of each stage's game that it earns

_OF_THE_LESSON = 0.4  # of its wording: a notebook that keeps this much is that lesson's
_LOOSELY = 0.6  # or this much with changes, if nothing else tells its stage
_NEARLY, _EQUALLY = 0.7, 0.95  # as much of another lesson


def by_lesson(
    course: Course, cells: Sequence[Cell], name: str, loosely: bool = False
) -> list[Stage]:
    """The stage whose lesson it is, then any that it may as well be. Its path only breaks ties."""
    layouts = [(stage, layout_of(course, stage)) for stage in course.graded_stages]
    shares = [(*lesson_share(layout, cells, loosely), s) for s, layout in layouts if layout]
    least = _LOOSELY if loosely else _OF_THE_LESSON
    found = [(share * size, stage) for share, size, stage in shares if share >= least]
    found.sort(key=lambda pair: -pair[0])
    near = [stage for fit, stage in found if fit >= _NEARLY * found[0][0]]
    named = [stage for stage in near if f"/{name}".endswith(f"/{stage.notebook}")]
    return named[:1] or [stage for fit, stage in found if fit >= _EQUALLY * found[0][0]]


def has_answers(course: Course, stage: Stage, cells: Sequence[Cell]) -> bool:
    given = {digest(cell.text) for cell in layout_of(course, stage)}
    texts = (without_pictures(cell.source) for cell in cells if cell.source.strip())
    return any(digest(text) not in given for text in texts)


def by_file_name(course: Course, name: str) -> Stage | None:
    """`Cash (1).py` and `ann_cash.py` are cash.py. `test_cash.py` is not."""
    own = _words(PurePosixPath(name).stem)
    stages = [
        stage for stage in _programs(course) if _words(PurePosixPath(stage.hand_in).stem) in own
    ]
    longest = max(stages, key=lambda stage: len(stage.hand_in), default=None)
    return None if " test " in own or " tests " in own else longest


def by_running(course: Course, play: Play) -> list[Stage]:
    """The stage whose program it is. Unless it passes there, others that it may be meant for."""
    stages = _programs(course)
    ranked = (
        sorted(zip(play(stages), stages, strict=True), key=lambda pair: -pair[0]) if stages else []
    )
    if not ranked or ranked[0][0] < FITS:
        return []
    return [stage for share, stage in ranked if share == 1 or ranked[0][0] < 1][:3]


def _programs(course: Course) -> list[Stage]:
    return [stage for stage in course.graded_stages if stage.of_kind("program")]


def _words(stem: str) -> str:
    return f" {' '.join(re.findall(r'[a-z]+|[0-9]+', stem.lower()))} "
