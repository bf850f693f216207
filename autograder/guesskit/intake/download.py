"""Open the folder, zip or file given to `guesskit grade`, and tell whose each file in it is."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course
from guesskit.intake.files import File, Unreadable, clean_path, file_on_disk, list_folder, list_zip
from guesskit.intake.layouts import PLAIN, DownloadLayout, Upload, plain_uploads
from guesskit.intake.readers import read_work
from guesskit.intake.stages import is_lesson_name

_PAPERWORK = {".csv", ".tsv", ".xls", ".xlsx"}  # An instructor keeps these beside the submissions.
_WORK_SUFFIXES = {".ipynb", ".py", ".zip"}
_SMALLEST_CLASS = 3  # A zip that no LMS has named needs this many students to be a class.

Skip = Callable[[Path], bool]  # It says which paths are not part of the download.
Sorted = tuple[str, list[Upload]]  # a layout's name, and the uploads that it finds


@dataclass(frozen=True)
class SortedDownload:
    system: str  # its layout's name, or PLAIN
    uploads: dict[str, list[Upload]]  # by student


@contextmanager
def open_download(
    course: Course, path: Path, layouts: Sequence[DownloadLayout], skip: Skip = lambda _: False
) -> Iterator[SortedDownload]:
    """Yield the uploads at `path` by student, as the first of the `layouts` that fits names them.

    Their files can be read until the block ends. A download with no files is refused.
    """
    with ExitStack() as stack:
        system, uploads = _Sorter(course, layouts, stack).sort_path(path, skip)
        by_student: dict[str, list[Upload]] = {}
        for upload in sorted(uploads, key=lambda upload: (upload.student, upload.file.path)):
            by_student.setdefault(upload.student, []).append(upload)
        if not by_student:
            raise GuesskitError(f"{path} holds no submissions.")
        yield SortedDownload(system, by_student)


@dataclass(frozen=True)
class _Sorter:
    """Finds each file's student, using the LMS layouts and the names of the course's files."""

    course: Course
    layouts: Sequence[DownloadLayout]
    open_zips: ExitStack

    def sort_path(self, path: Path, skip: Skip) -> Sorted:
        """Sort one file, one zip, or a folder, in which some zips may hold a whole class."""
        if not path.exists():
            raise GuesskitError(f"{path} does not exist. Give a file, a folder or a zip.")
        if not path.is_dir():
            if path.suffix.lower() == ".zip" or (not path.suffix and zipfile.is_zipfile(path)):
                return self._sort_files(path, self._open_zip(path, self.open_zips))
            return self._sort_files(path, [file_on_disk(path, path.name)])
        files = [file for file in list_folder(path, skip) if not self._is_paperwork(file)]
        zips = [file for file in files if file.suffix == ".zip" and "/" not in file.path]
        classes = {}
        if not self._layout_by_names(zips):  # If an LMS has named the zips, each is a student's.
            for zipped in (path / file.path for file in zips):
                with suppress(GuesskitError), ExitStack() as trial:
                    inside = [] if zipped.is_symlink() else self._open_zip(zipped, trial)
                    if self._is_a_class(zipped, inside, files):
                        self.open_zips.push(trial.pop_all())
                        classes[zipped] = inside
        rest = [file for file in files if path / file.path not in classes]
        return self._sort_class_zips(classes, rest) if classes else self._sort_files(path, files)

    def _is_a_class(self, path: Path, files: list[File], folder: list[File]) -> bool:
        """Return whether a zip holds a whole class. `folder` lists the files around the zip."""
        around = len({file.path.partition("/")[0] for file in folder if file.suffix != ".zip"})
        is_alone = sum(file.suffix == ".zip" for file in folder) == 1
        system, uploads = self._sort_files(path, files)
        if system != PLAIN:  # A student's own files may fit an LMS's names by chance.
            return len({upload.student for upload in uploads}) > 1 or around < _SMALLEST_CLASS
        owners = {u.student for u in uploads if u.file.suffix == ".ipynb"}
        named = any(is_lesson_name(self.course, owner) for owner in owners)
        return is_alone and not named and len(owners) >= max(_SMALLEST_CLASS, around + 1)

    def _sort_class_zips(self, zips: dict[Path, list[File]], files: list[File]) -> Sorted:
        """Sort a class that came as one or more zips, with any late `files` put next to them."""
        parts = {path: self._sort_files(path, inside) for path, inside in zips.items()}
        system, *others = {system for system, _ in parts.values()}
        if others:
            names = ", ".join(path.name for path in zips)
            raise GuesskitError(f"{names} are from different systems. Grade one after the other.")
        uploads = [
            replace(upload, assignment=f"{path.name}/{upload.assignment}".rstrip("/"))
            for path, (_, own) in parts.items()
            for upload in own
        ]
        layout = next((one for one in self.layouts if one.name == system and not one.folder), None)
        named = list(layout.uploads(files)) if layout else []
        rest = self._strays(layout, named, files) if layout else plain_uploads(files)
        return system, [*uploads, *named, *(replace(u, stray=system != PLAIN) for u in rest)]

    def _open_zip(self, path: Path, stack: ExitStack) -> list[File]:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise GuesskitError(f"{path} is damaged or cut off. Download it again.") from None
        except OSError as error:
            raise GuesskitError(f"{path} cannot be read ({error.strerror}).") from None
        return [file for file in list_zip(archive) if not self._is_paperwork(file)]

    def _is_paperwork(self, file: File) -> bool:
        """Return whether it is a spreadsheet or README at the top, with no LMS's id in its name."""
        is_readme = file.name.lower() in ("readme", "readme.md", "readme.txt")
        if "/" in file.path or not (is_readme or file.suffix in _PAPERWORK):
            return False
        return not any(any(layout.uploads([file])) for layout in self.layouts if not layout.folder)

    def _sort_files(self, path: Path, files: list[File]) -> Sorted:
        """Find the layout that the files follow, and give each file its student."""

        def read_as(layout: DownloadLayout, files: list[File]) -> Sorted:
            uploads = list(layout.uploads(files))
            return layout.name, uploads + self._strays(layout, uploads, files)

        if named := self._layout_by_names(files):
            return read_as(named, files)
        for layout in self.layouts:
            if layout.folder and (inside := _files_below(layout.folder, files)):
                return read_as(layout, inside)
        if not path.is_dir():
            files = self._unwrap(files)
        for layout in self.layouts:
            if layout.folder and (path.resolve().name == layout.folder or layout.looks_like(files)):
                return read_as(layout, files)
        if numbered := _numbered_copies(files):
            return PLAIN, [
                replace(u, ownerless=u.file in numbered or is_lesson_name(self.course, u.file.path))
                for u in plain_uploads(files)
            ]
        if self._is_one_student(files):
            owner = clean_path(path.resolve().name if path.is_dir() else path.stem)
            return PLAIN, [Upload(file, owner, "", file.name) for file in files]
        return PLAIN, list(plain_uploads(files))

    def _is_one_student(self, files: list[File]) -> bool:
        """Return whether the files are only lessons, and modules and data that those mention."""
        lessons = [f for f in files if "/" not in f.path and is_lesson_name(self.course, f.path)]
        tops = {PurePosixPath(f.path.partition("/")[0]) for f in files if f not in lessons}
        if not lessons or not tops:
            return bool(lessons)
        try:
            cells = [cell for file in lessons for cell in read_work(file.name, file.read()).cells]
        except Unreadable:
            return False
        code = "\n".join(cell.source for cell in cells if cell.is_code)
        uses = r"""(?:import |from |%run |["'])"""
        return all(
            top.suffix != ".ipynb" and re.search(rf"{uses}{re.escape(top.stem)}\b", code)
            for top in tops
        )

    def _layout_by_names(self, files: list[File]) -> DownloadLayout | None:
        """Return the LMS layout that the files' names follow, or None.

        A layout is rejected if more students have stray files than have files that match it.
        """
        for layout in self.layouts:
            if not layout.folder and (uploads := list(layout.uploads(files))):
                strays = {upload.student for upload in self._strays(layout, uploads, files)}
                if len(strays) <= len({upload.student for upload in uploads}):
                    return layout
        return None

    def _strays(
        self, layout: DownloadLayout, uploads: list[Upload], files: list[File]
    ) -> list[Upload]:
        """Return the files that the layout does not name, each owned by its own folder or name."""
        claimed = {upload.file.path for upload in uploads}
        rest = [f for f in files if f.path not in claimed and not layout.is_extra(f)]
        tops = {path.partition("/")[0] if "/" in path else "" for path in claimed}
        wrapper = f"{tops.pop()}/" if len(tops) == 1 else "/"
        inside = [replace(file, path=file.path.removeprefix(wrapper)) for file in rest]
        return [
            replace(upload, file=file, stray=True)
            for file, upload in zip(rest, plain_uploads(inside), strict=True)
            if not self._is_paperwork(upload.file)
        ]

    def _unwrap(self, files: list[File]) -> list[File]:
        """Remove any folders that wrap the whole class from the paths, but not a student's own."""
        while files and len({file.path.partition("/")[:2] for file in files}) == 1:
            inside = [replace(file, path=file.path.partition("/")[2]) for file in files]
            inside = [file for file in inside if file.path and not self._is_paperwork(file)]
            names = {file.path.partition("/")[0] for file in inside}
            one_file = len(names) == 1 and "/" not in inside[0].path
            if not names or one_file or all(is_lesson_name(self.course, name) for name in names):
                break
            files = inside
        return files


def _numbered_copies(files: list[File]) -> set[File]:
    """Return files such as `a.py` and `a (1).py`, which a browser numbered to keep them apart."""
    alike = defaultdict(set)
    for file in files:
        if "/" not in file.path and file.suffix in _WORK_SUFFIXES:
            alike[re.sub(r" ?\(\d+\)(?=(\.\w+)?$)", "", file.path)].add(file)
    return {file for same in alike.values() if len(same) > 1 for file in same}


def _files_below(folder: str, files: list[File]) -> list[File]:
    """Return the files in `folder`, if it is at the top or inside the only folder there."""
    tops = {file.path.partition("/")[0] for file in files}
    for prefix in [f"{folder}/", *(f"{top}/{folder}/" for top in tops if len(tops) == 1)]:
        inside = [file for file in files if file.path.startswith(prefix)]
        if any("/" in file.path.removeprefix(prefix) for file in inside):
            return [replace(file, path=file.path.removeprefix(prefix)) for file in inside]
    return []
