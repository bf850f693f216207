"""Leave students' copies of the course's own data out of a hand-in. Grading puts the data back."""

import io
import zipfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from guesskit.course.data_files import given_files
from guesskit.course.model import Course
from guesskit.intake import limits
from guesskit.intake.files import File, Unreadable, list_zip, open_zip, unreadable_file
from guesskit.intake.layouts import Upload

ONLY_GIVEN = "Only files that the course gave were handed in."
# Less data than this stays in a hand-in, because the student may use it in another stage too.
_FEW_BYTES, _FEW_FILES = limits.MB, 100


class GivenData:
    """The data files of every stage that gives its students a lot of data."""

    def __init__(self, course: Course) -> None:
        self._files: dict[str, list[tuple[str, Path]]] = defaultdict(list)  # by file name
        self._most_bytes = 0
        for stage in course.graded_stages:
            files = given_files(course, stage)
            size = sum(path.stat().st_size for path in files.values())
            if size > _FEW_BYTES or len(files) > _FEW_FILES:
                self._most_bytes = max(self._most_bytes, size)
                for name, path in files.items():
                    self._files[path.name].append((name, path))

    def includes(self, file: File, path: str) -> bool:
        """Return whether the student's file at this path is a copy of given data."""
        given = self._files.get(path.rpartition("/")[2], [])
        if not given or path.endswith(".py"):
            return False
        if (
            file.size > limits.COMPANION_BYTES
        ):  # Even a changed one could not be put beside a program.
            return True
        with suppress(Unreadable):
            return any(
                f"/{path}".endswith(f"/{name}")
                and file.size == ours.stat().st_size
                and file.load() == ours.read_bytes()
                for name, ours in given
            )
        return False

    def removed_from(self, uploads: list[Upload]) -> list[Upload]:
        """Return the uploads without the given data. A zip that holds some is packed anew."""
        own = [upload for upload in uploads if not self.includes(upload.file, upload.own_path)]
        if not own:
            return [replace(uploads[0], file=unreadable_file(uploads[0].file.path, ONLY_GIVEN))]
        return [replace(upload, file=self._repack(upload.file)) for upload in own]

    def _repack(self, file: File, depth: int = 1) -> File:
        is_small = file.size <= limits.FILE_BYTES + self._most_bytes
        if not (self._files and file.suffix == ".zip" and is_small and depth <= limits.NESTING):
            return file
        with suppress(Unreadable):  # Reading the hand-in will give the cause.
            inside = [one for one in list_zip(open_zip(file.load())) if not one.path.endswith("/")]
            own = [self._repack(f, depth + 1) for f in inside if not self.includes(f, f.path)]
            if own != inside and sum(one.size for one in own) <= limits.UNPACKED_BYTES:
                return _write_zip(file.path, own)
        return file


def _write_zip(path: str, files: list[File]) -> File:
    """Pack files into a zip with fixed dates, so the same files always give the same bytes."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            archive.writestr(zipfile.ZipInfo(file.path), file.load(), zipfile.ZIP_DEFLATED)
    return File(path, buffer.getvalue, buffer.tell())
