"""The student's own modules: those that a program imports or runs, beside it or from a cell."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from posixpath import normpath

from guesskit._util.text import decode
from guesskit.program.cells import Cell, Files
from guesskit.program.statements import Statement, read_cell
from guesskit.program.syntax import magic_of


def own_modules(statements: list[Statement], files: Files) -> dict[str, Cell]:
    """Each module that these statements reach, directly or through another, by its path."""
    texts = dict(written_modules(statements))
    paths = {*texts, *(path for path in files if path.endswith(".py"))}
    found: dict[str, Cell] = {}
    waiting = list(statements) if paths else []
    while waiting:
        for path in sorted(started_by(waiting.pop(), paths, in_functions=True) - found.keys()):
            found[path] = Cell(0, texts[path] if path in texts else decode(files[path]), file=path)
            waiting += read_cell(found[path].source)[0]
    return found


def started_by(statement: Statement, paths: Iterable[str], in_functions: bool = False) -> set[str]:
    """Those of the paths that it imports or runs. Any folder may be on `sys.path`."""
    scopes = statement.scopes if in_functions else [statement.names]
    wanted = {run_by(statement)}
    for dotted in (name for scope in scopes for name in scope.imports):
        parts = dotted.split(".")
        for stem in ("/".join(parts[:end]) for end in range(1, len(parts) + 1)):
            wanted |= {f"{stem}.py", f"{stem}/__init__.py"}
    return {path for path in paths if any(f"/{path}".endswith(f"/{end}") for end in wanted if end)}


def run_by(statement: Statement) -> str:
    """The file that it gives to `%run`, if it does."""
    name, line, _ = magic_of(statement.node)
    path = _file_in(line) if name == "run" else ""
    return path if not path or path.endswith((".py", ".ipynb")) else f"{path}.py"


def written_modules(statements: Iterable[Statement]) -> Iterator[tuple[str, str]]:
    """The path and the last text of each module that a `%%writefile` cell makes."""
    texts: dict[str, str] = {}
    for statement in statements:
        name, line, cell = magic_of(statement.node)
        if name in ("writefile", "file") and (path := _file_in(line)).endswith(".py"):
            appends = bool({"-a", "--append"} & set(line.split()))
            texts[path] = texts.get(path, "") * appends + cell
    return iter(texts.items())


def _file_in(line: str) -> str:
    with suppress(ValueError):
        return next((normpath(word) for word in shlex.split(line) if word[:1] != "-"), "")
    return ""
