"""Open what an instructor points `grade` at, tell its layout, and sort its files by student."""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course
from guesskit.intake.files import File, Unreadable, clean_path, file_on_disk, list_folder, list_zip
from guesskit.intake.layouts import PLAIN, DownloadLayout, Upload, plain_uploads
from guesskit.intake.readers import read_work

# What an instructor keeps beside the submissions.
_PAPERWORK = {".csv", ".tsv", ".xls", ".xlsx"}
_WORK = {".ipynb", ".py", ".zip"}
_SMALLEST_CLASS = 3  # in a zip that no LMS has named

Skip = Callable[[Path], bool]
Sorted = tuple[str, list[Upload]]  # with the name of their layout


@dataclass(frozen=True)
class SortedDownload:
    system: str  # its layout's name, or PLAIN
    uploads: dict[str, list[Upload]]  # by student


@contextmanager
def open_download(
    course: Course, path: Path, layouts: Sequence[DownloadLayout], skip: Skip = lambda _: False
) -> Iterator[SortedDownload]:
    """The files in a folder, a zip or one file. They can be read while this is open."""
    with ExitStack() as stack:
        system, uploads = _Sorter(course, layouts).uploads(path, skip, stack)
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

    def uploads(self, path: Path, skip: Skip, stack: ExitStack) -> Sorted:
        files, zips = self._list(path, skip, stack)
        return self._beside(files, zips) if zips else self._sort_out(path, files)

    def _list(
        self, path: Path, skip: Skip, stack: ExitStack
    ) -> tuple[list[File], dict[Path, list[File]]]:
        """The files, and apart from them what each zip of a whole class holds."""
        if not path.exists():
            raise GuesskitError(f"{path} does not exist. Give a file, a folder or a zip.")
        if not path.is_dir():
            if path.suffix.lower() == ".zip" or (not path.suffix and zipfile.is_zipfile(path)):
                return self._open(path, stack), {}
            return [file_on_disk(path, path.name)], {}
        files = [file for file in list_folder(path, skip) if not self._is_paperwork(file)]
        zips = [file for file in files if file.suffix == ".zip" and "/" not in file.path]
        if self._by_names(zips):  # students' own zips, in an unpacked download
            return files, {}
        classes = {}
        for file in zips:
            zipped = path / file.path
            with suppress(GuesskitError), ExitStack() as trial:
                inside = [] if zipped.is_symlink() else self._open(zipped, trial)
                if self._is_a_class(zipped, inside, files):
                    stack.push(trial.pop_all())
                    classes[zipped] = inside
        return [file for file in files if path / file.path not in classes], classes

    def _is_a_class(self, path: Path, files: list[File], folder: list[File]) -> bool:
        """Whether a zip in a folder is no one student's."""
        around = len({file.path.partition("/")[0] for file in folder if file.suffix != ".zip"})
        is_alone = sum(file.suffix == ".zip" for file in folder) == 1
        system, uploads = self._sort_out(path, files)
        if system != PLAIN:  # a student's own files may fit an LMS's names by chance
            return len({upload.student for upload in uploads}) > 1 or around < _SMALLEST_CLASS
        owners = {u.student for u in uploads if u.file.suffix == ".ipynb"}
        named = any(self._names_stage(owner) for owner in owners)
        return is_alone and not named and len(owners) >= max(_SMALLEST_CLASS, around + 1)

    def _beside(self, files: list[File], zips: dict[Path, list[File]]) -> Sorted:
        """A class that came as one zip or several, and any late files that were put next to it."""
        parts = {path: self._sort_out(path, inside) for path, inside in zips.items()}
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

    def _open(self, path: Path, stack: ExitStack) -> list[File]:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise GuesskitError(f"{path} is damaged or cut off. Download it again.") from None
        except OSError as error:
            raise GuesskitError(f"{path} cannot be read ({error.strerror}).") from None
        return [file for file in list_zip(archive) if not self._is_paperwork(file)]

    def _is_paperwork(self, file: File) -> bool:
        """A roster, a gradebook or a README at the top. An LMS would have put an id in its name."""
        is_readme = file.name.lower() in ("readme", "readme.md", "readme.txt")
        if "/" in file.path or not (is_readme or file.suffix in _PAPERWORK):
            return False
        return not any(any(layout.uploads([file])) for layout in self.layouts if not layout.folder)

    def _sort_out(self, path: Path, files: list[File]) -> Sorted:
        def read_as(layout: DownloadLayout, files: list[File]) -> Sorted:
            uploads = list(layout.uploads(files))
            return layout.name, uploads + self._strays(layout, uploads, files)

        if named := self._by_names(files):
            return read_as(named, files)
        for layout in self.layouts:
            if layout.folder and (inside := _below(layout.folder, files)):
                return read_as(layout, inside)
        if not path.is_dir():
            files = self._unwrapped(files)
        for layout in self.layouts:
            if layout.folder and (path.resolve().name == layout.folder or layout.looks_like(files)):
                return read_as(layout, files)
        if numbered := _numbered(files):
            return PLAIN, [
                replace(u, ownerless=u.file in numbered or self._names_stage(u.file.path))
                for u in plain_uploads(files)
            ]
        if self._is_one_students(files):
            # One student's own folder, zip or notebook.
            owner = clean_path(path.resolve().name if path.is_dir() else path.stem)
            return PLAIN, [Upload(file, owner, "", file.name) for file in files]
        return PLAIN, list(plain_uploads(files))

    def _is_one_students(self, files: list[File]) -> bool:
        """Whether there are only lessons, and the modules and data that they speak of."""
        lessons = [f for f in files if "/" not in f.path and self._names_stage(f.path)]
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

    def _by_names(self, files: list[File]) -> DownloadLayout | None:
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
        claimed = {upload.file.path for upload in uploads}
        rest = [f for f in files if f.path not in claimed and not layout.is_extra(f)]
        tops = Counter(path.rpartition("/")[0] and path.partition("/")[0] for path in claimed)
        wrapper = f"{next(iter(tops))}/" if len(tops) == 1 else "/"
        inside = [replace(file, path=file.path.removeprefix(wrapper)) for file in rest]
        return [
            replace(upload, file=file, stray=True)
            for file, upload in zip(rest, plain_uploads(inside), strict=True)
            if not self._is_paperwork(upload.file)
        ]

    def _unwrapped(self, files: list[File]) -> list[File]:
        """A zip's files without the folder round the whole class. One student's folder stays."""
        while files and len({file.path.partition("/")[:2] for file in files}) == 1:
            inside = [replace(file, path=file.path.partition("/")[2]) for file in files]
            inside = [file for file in inside if file.path and not self._is_paperwork(file)]
            names = {file.path.partition("/")[0] for file in inside}
            one_file = len(names) == 1 and "/" not in inside[0].path
            if not names or one_file or all(self._names_stage(name) for name in names):
                break
            files = inside
        return files

    def _names_stage(self, name: str) -> bool:
        stem = re.sub(r"( ?\(\d+\)|-Copy\d+)$", "", PurePosixPath(name).stem)
        return any(
            stem in (s.name, PurePosixPath(s.hand_in).stem) for s in self.course.settings.stages
        )


def _numbered(files: list[File]) -> set[File]:
    """Work at the top that had one name, as when many students' files land in one folder."""
    alike = defaultdict(set)
    for file in files:
        if "/" not in file.path and file.suffix in _WORK:
            alike[re.sub(r" ?\(\d+\)(?=(\.\w+)?$)", "", file.path)].add(file)
    return {file for same in alike.values() if len(same) > 1 for file in same}


def _below(folder: str, files: list[File]) -> list[File]:
    """The files in a folder of this name, at the top or inside the only folder there."""
    tops = {file.path.partition("/")[0] for file in files}
    for prefix in [f"{folder}/", *(f"{top}/{folder}/" for top in tops if len(tops) == 1)]:
        inside = [file for file in files if file.path.startswith(prefix)]
        if any("/" in file.path.removeprefix(prefix) for file in inside):
            return [replace(file, path=file.path.removeprefix(prefix)) for file in inside]
    return []
