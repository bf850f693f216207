"""Notice when the instructor edits the course, and tell how two machines' versions differ."""

import os
import platform
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from guesskit._util.digests import digest
from guesskit._util.words import join_names
from guesskit.course.data_files import files_in
from guesskit.course.lessons.summary import code_cells
from guesskit.course.load import load_course
from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course
from guesskit.course.pack import settings_json
from guesskit.gradebook.fingerprint import digest_files, fingerprint, shared_files, stage_files

_NAMED_DIFFERENCES = 8
_PACKAGE = "the package "


@dataclass(frozen=True)
class CourseVersion:
    """This is a course as it was at one moment."""

    course: Course
    fingerprints: dict[str, str]  # by graded stage
    release_digest: str  # the digest of all that students' lessons and packs are built from
    # This has the version or digest of each thing that must be equal on a worker and its server.
    description: dict[str, str]

    @cached_property
    def digest(self) -> str:
        """Return a digest of all that grades depend on. A deadline is not part of it."""
        return digest(repr(self.fingerprints))

    @cached_property
    def identity(self) -> str:
        """Return a digest that is equal on two machines if they may grade for each other."""
        return digest(repr(sorted(self.description.items())))


class CourseWatcher:
    """This watches a course's files, and loads the course again when they change.

    `version` is the last state of the course that could be loaded. If the files cannot be loaded as
    they are now, `error` says why.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.error = folder, ""
        self._stamps = self._read_stamps()
        self.version = self._load()
        # It refuses an edit by raising an error.
        self.check: Callable[[Course], None] = lambda _: None

    def refresh(self) -> bool:
        """Load the course again if any of its files has changed, and return whether one has."""
        if (stamps := self._read_stamps()) == self._stamps:
            return False
        self._stamps = stamps
        try:
            self.check((version := self._load()).course)
            self.version, self.error = version, ""
        except Exception as error:  # An editor may be in the middle of a save.
            self.error = str(error) or repr(error)
        return True

    def _load(self) -> CourseVersion:
        course = load_course(self.folder)
        fingerprints = {stage.name: fingerprint(course, stage) for stage in course.graded_stages}
        own = self._stamps.keys() - {self.folder / COURSE_FILE, *_package_folders()}
        release = digest(
            repr([fingerprints, settings_json(course), digest_files(self.folder, own)])
        )
        return CourseVersion(course, fingerprints, release, _describe(course, fingerprints))

    def _read_stamps(self) -> dict[Path, tuple[int, int]]:
        """Return the size and time of each file of the course, and of each folder of packages."""
        paths = [self.folder / COURSE_FILE, *self.folder.glob("*.py"), *self.folder.glob("*/*.py")]
        packages = [path.parent for path in paths if path.name == "__init__.py"]
        paths += [path for one in packages if one != self.folder for path in one.glob("*/**/*.py")]
        for name in ("assignments", "reference_solution"):
            paths += files_in(self.folder / name).values()
        stamps = {}
        for path in [*paths, *_package_folders()]:
            with suppress(OSError):
                status = path.stat()
                stamps[path] = status.st_size, status.st_ctime_ns
        return stamps


def name_differences(worker: Mapping[str, str], server: Mapping[str, str]) -> str:
    """Say what differs between a worker's and a server's `CourseVersion.description`."""

    def describe(name: str) -> str:
        if name not in worker or name not in server:
            return f"{name} (only on the {'worker' if name in worker else 'server'})"
        if name == "Python" or name.startswith(_PACKAGE):
            return f"{name} ({worker[name]} on the worker, {server[name]} on the server)"
        return name

    names = [name for name in {**server, **worker} if worker.get(name) != server.get(name)]
    return join_names(list(map(describe, names)), limit=_NAMED_DIFFERENCES)


def start_module(name: str, *arguments: object, **options: Any) -> "subprocess.Popen[Any]":
    """Run a module in a new Python that has the same packages. The `options` are for `Popen`."""
    extra = [str(path) for path in map(Path, sys.path) if path not in _package_folders()]
    extra = [os.path.realpath(path) for path in extra if any(Path(path).glob("*.*-info"))]
    paths = filter(None, [os.environ.get("PYTHONPATH"), *extra])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(paths)}
    command = [sys.executable, "-P", "-m", name, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, **options)


def _describe(course: Course, fingerprints: Mapping[str, str]) -> dict[str, str]:
    stages = course.graded_stages
    found = {"Python": platform.python_version()}
    for stage in stages:
        found["guesskit's own code"] = fingerprints[stage.name].split()[1]
    for path in sorted(
        {*shared_files(course), *(p for s in stages for p in stage_files(course, s))}
    ):
        name = path.relative_to(course.folder).as_posix()
        found[f"the file {name}"] = digest_files(course.folder, [path])
    for stage in stages:
        parts = [fingerprints[stage.name].split()[0], code_cells(course, stage)]
        found[f"the stage `{stage.name}`"] = digest(repr(parts))
    for path in sorted(path for folder in sys.path for path in Path(folder).glob("*.*-info")):
        name, _, version = path.stem.partition("-")
        found.setdefault(_PACKAGE + name.lower(), version)
    return found


def _package_folders() -> list[Path]:
    return [Path(folder) for folder in sys.path if folder.endswith("-packages")]
