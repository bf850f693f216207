"""A stage's files/, which lie in the working folder whenever its code runs."""

import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path

from guesskit.course.model import Course, Stage
from guesskit.errors import error_at

FILES = "files"
MOST_BYTES = 16 * 2**20  # half of what student code may keep on disk


def data_files(course: Course, stage: Stage) -> dict[str, bytes]:
    """By path. The file that students are asked to write is theirs, so it is not among them."""
    folder, files = course.stage_file(stage, FILES), {}
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in name.parts):
            try:
                files[name.as_posix()] = path.read_bytes()
            except OSError as error:
                raise error_at(path, None, f"cannot be read ({error.strerror}).") from None
    files.pop(stage.module, None)
    if sum(map(len, files.values())) > MOST_BYTES:
        message = f"these files come to more than {MOST_BYTES >> 20} MB. Give a smaller sample."
        raise error_at(folder, None, message)
    return files


class TemporaryFolder:
    """A copy of some files, among which code may write what it likes."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="guesskit-", ignore_cleanup_errors=True)
        self.path = Path(self._folder.name).resolve()
        for name, data in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_bytes(data)

    def close(self) -> None:
        self._folder.cleanup()


@contextmanager
def working_in(folder: Path) -> Iterator[None]:
    """Files are opened there, and modules are imported from there."""
    before = set(sys.modules)
    sys.path.append(str(folder))
    try:
        with chdir(folder):
            yield
    finally:
        sys.path.remove(str(folder))
        for name in sys.modules.keys() - before:  # another stage may have one of the same name
            if str(getattr(sys.modules[name], "__file__", "")).startswith(str(folder)):
                del sys.modules[name]
