"""Choose the files that go beside a program when it runs: its modules, and what it may read."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from guesskit.intake import limits
from guesskit.intake.files import File, in_folder, is_clutter, on_disk
from guesskit.intake.work import Unreadable
from guesskit.program.cells import Cell, Files
from guesskit.program.program import read_program

_READS_FILES = re.compile(
    r"\b(?:open|Path|listdir|scandir|walk|glob|load\w*|read_\w+|genfromtxt|import_module)\("
)
_PROGRAMS = (".py", ".ipynb")


def files_beside(cells: Sequence[Cell], others: Mapping[str, File]) -> tuple[Files, set[str]]:
    """Of the other files in its folder, those that it may use, and those that it surely does."""
    if not others:
        return {}, set()
    modules = read_program(cells, _Unread(others)).modules
    code = "\n".join(cell.source for cell in (*cells, *modules.values()) if cell.is_code)
    named = {path for path in others if re.search(_as_a_path(path), code)}
    parts = modules.keys() & others.keys() | {p for p in named if not p.endswith(".py")}
    rest = [path for path in others if not path.endswith(_PROGRAMS) and _READS_FILES.search(code)]
    files, room = dict[str, bytes](), limits.BESIDE_BYTES
    for path in dict.fromkeys([*sorted(parts), *sorted(named), *sorted(rest)]):
        with suppress(Unreadable):
            if len(files) < limits.BESIDE_FILES and len(data := others[path].read()) <= room:
                files[path], room = data, room - len(data)
    return files, parts


def neighbours(file: Path) -> dict[str, File]:
    """The other files in a file's folder, and below it."""
    found: list[File] = []
    with suppress(OSError):
        paths = [p for p in sorted(file.parent.iterdir()) if p != file and not is_clutter(p.name)]
        found += [on_disk(path, path.name) for path in paths if path.is_file()]
        folders = [p for p in paths if p.is_dir() and not p.name.startswith(".")]
        below = (f for p in folders for f in in_folder(p, lambda _: False, f"{p.name}/"))
        found += islice(below, limits.FILES)
    return {other.path: other for other in found}


def _as_a_path(path: str) -> str:
    """Its name in quotes, or after `%run`. In a comment, it is only spoken of."""
    return rf"""(?:["'/\\]|%run .*?){re.escape(PurePosixPath(path).name)}(?![\w.])"""


class _Unread(Mapping[str, bytes]):
    """Files that are read only if they are asked for."""

    def __init__(self, files: Mapping[str, File]) -> None:
        self._files = files

    def __getitem__(self, path: str) -> bytes:
        try:
            return self._files[path].read()[: limits.CODE_CHARACTERS]
        except Unreadable:
            return b""

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)
