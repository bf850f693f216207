"""Tell which assignments a hand-in's files are for, as far as that shows without running them.

This runs while the student waits for a receipt, so it reads only a little code.
"""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from guesskit._util.parsing import parse
from guesskit._util.text import decode
from guesskit.course.model import Course, Stage
from guesskit.intake.copies import CopyFinder, ProgramFile
from guesskit.intake.files import File, Unreadable, list_zip, open_zip
from guesskit.intake.layouts import Upload
from guesskit.intake.limits import MB
from guesskit.intake.stages import stages_named_like
from guesskit.program.syntax import PARSE_ERRORS

_MOST_FILES, _MOST_CHARACTERS = 30, 100_000
# A notebook's JSON may have this many values. Each needs far more memory than its text.
_MOST_VALUES = 200_000
# A cell with magics or errors is parsed again and again, so a short one may take minutes. Its
# characters are counted once more for every so many of its lines.
_LINES_PER_COUNT = 20
_MOST_ZIPS, _MOST_ZIPPED_BYTES = 2, 5 * MB
_NOT_PYTHON = re.compile(rb"%PDF|PK|(\xef\xbb\xbf|\s)*+[<{]")
_ZIP_ENTRY = b"PK\x01\x02"
_CODE = (".ipynb", ".py")
_DATA = (".csv", ".tsv", ".png", ".jpg", ".jpeg", ".gif", ".svg")  # These never hold code.


@dataclass(frozen=True)
class PossibleStages:
    """This holds the stages that a hand-in may be for."""

    main: list[Stage]  # Each of these has a file of its own, not one that only repeats its code.
    # The files hold work for these stages and for no others. It is None if that is not certain.
    only: list[Stage] | None = None


def stages_by_name(course: Course, paths: Iterable[str]) -> list[Stage]:
    return [stage for path in paths for stage in stages_named_like(course.graded_stages, path)]


def find_possible_stages(
    course: Course, files: dict[str, bytes], expected: list[str]
) -> PossibleStages:
    """Read the files as the grader will. The `expected` stages win a tie."""
    files = _open_zips(files)
    code = {path: data for path, data in files.items() if path.lower().endswith(_CODE)}
    others = [path for path in files if not path.lower().endswith((*_CODE, *_DATA))]
    size = sum(_characters_to_analyse(*file) for file in code.items())
    if len(code) > _MOST_FILES or size > _MOST_CHARACTERS:
        return PossibleStages([])
    named = stages_by_name(course, others)
    has_notebook = any(path.lower().endswith(".ipynb") for path in code)
    # The scripts may be only helpers for work that is in another format.
    if code and others and not has_notebook:
        return PossibleStages([])
    if not code:
        return PossibleStages(named)
    uploads = [
        Upload(File(f"files/{path}", partial(bytes, data), len(data)), "files", "", path)
        for path, data in code.items()
    ]
    programs, unread = CopyFinder(course).read(uploads, expected)
    imported = {stage for file in programs for stage in file.work.parts.values()}
    shown = [_main_stages(course, file) for file in programs]
    shown += [stages_named_like(course.graded_stages, f.path) or None for f in unread]
    if None in shown:  # One file's stage is unknown, and the others may be only its helpers.
        return PossibleStages([])
    main = [stage for stages in shown for stage in stages or () if stage.name not in imported]
    if others or unread or any(file.clues.needs_facts for file in programs):
        return PossibleStages(main + named)
    found = [one for file in programs for one in file.clues.named]
    names = [name for one in found for name in (one.stage.name, *one.other_stages)]
    return PossibleStages(main, list(map(course.stage, names)))


def _main_stages(course: Course, file: ProgramFile) -> list[Stage] | None:
    """Return the stages that a file may be meant for, or None if only running it can tell."""
    called, found = stages_named_like(course.graded_stages, file.work.name), file.clues.named
    if file.clues.needs_facts:
        return called or None
    if not found or found[0].stage in called:
        return [one.stage for one in found[:1]]
    # A later stage's work may repeat an earlier one's functions, and have more of those.
    order = course.graded_stages.index
    later = [f.stage for f in found[1:] if f.written and order(f.stage) > order(found[0].stage)]
    return [found[0].stage, *map(course.stage, found[0].other_stages), *later]


def _open_zips(files: dict[str, bytes]) -> dict[str, bytes]:
    """Return the files with each small zip replaced by the files in it."""
    opened = dict(files)
    zips = [path for path in files if path.lower().endswith(".zip")][:_MOST_ZIPS]
    for path in (path for path in zips if files[path].count(_ZIP_ENTRY) <= 10 * _MOST_FILES):
        with suppress(Unreadable):
            inside = [f for f in list_zip(open_zip(files[path])) if not f.path.endswith("/")]
            if len(inside) <= _MOST_FILES and sum(f.size for f in inside) <= _MOST_ZIPPED_BYTES:
                opened |= {f"{path}/{file.path}": file.read() for file in inside}
                del opened[path]
    return opened


def _characters_to_analyse(path: str, data: bytes) -> float:
    """Return about how much code a file has, or infinity if only a worker should read it.

    A file is read by its content, and a PDF or a damaged notebook may take a minute.
    """
    if not path.lower().endswith(".ipynb"):
        return math.inf if _NOT_PYTHON.match(data) else _cost_of_code(decode(data))
    if data.count(b",") > _MOST_VALUES:
        return math.inf
    try:  # Most of a notebook may be its output, which costs nothing, and its text costs little.
        cells = [(c["cell_type"], "".join(c["source"])) for c in json.loads(data)["cells"]]
    except (ValueError, LookupError, TypeError, RecursionError):
        return math.inf
    if sum(len(text) for kind, text in cells if kind == "code") > _MOST_CHARACTERS:
        return math.inf
    costs = (_cost_of_code(text) if kind == "code" else len(text) / 20 for kind, text in cells)
    return 100 * len(cells) + sum(costs)


def _cost_of_code(text: str) -> float:
    """Return a cell's length, or a multiple of it if the cell is not plain, valid Python."""
    with suppress(*PARSE_ERRORS):
        if len(text) <= _MOST_CHARACTERS:
            parse(text)
            return len(text)
    return len(text) * (1 + len(text.splitlines()) / _LINES_PER_COUNT)
