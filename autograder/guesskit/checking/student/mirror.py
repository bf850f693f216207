"""A check's `tmp_path`. Its files lie in student code's folder, whose own files come back to it."""

from collections.abc import Mapping
from pathlib import Path, PurePath, PurePosixPath
from typing import Any

from guesskit.course.data_files import TemporaryFolder
from guesskit.runtime.folder import write_files


class Mirror(TemporaryFolder):
    def __init__(self) -> None:
        super().__init__({})
        self.written: dict[str, bytes] = {}  # by student code

    def files(self) -> dict[str, bytes]:
        paths = (path for path in sorted(self.path.rglob("*")) if path.is_file())
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in paths}

    def take(self, sent: Mapping[str, bytes], changes: Mapping[str, Any]) -> None:
        """Student code may have written the names, so none may lead out of the folder."""
        written = {
            name: text.encode("latin-1") for name, text in changes.items() if text is not None
        }
        wanted = {
            n: data for n, data in {**sent, **written}.items() if n in written or n not in changes
        }
        wanted = {name: data for name, data in wanted.items() if _stays_inside(name)}
        present, self.written = self.files(), self.written | written
        for name in present.keys() - wanted.keys():
            (self.path / name).unlink()
        write_files(str(self.path), {n: d for n, d in wanted.items() if present.get(n) != d})

    def local(self, value: Any) -> Any:
        """A path in this folder, as student code finds it. Any other value stays as it is."""
        if isinstance(value, str | PurePath) and str(value).startswith(str(self.path)):
            inside = Path(value).relative_to(self.path)
            return inside.as_posix() if isinstance(value, str) else inside
        return value


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not (path.is_absolute() or ".." in path.parts or set(name) & set("\\:\0"))
