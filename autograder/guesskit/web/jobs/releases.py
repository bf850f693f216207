"""Build each assignment's release once, for students to download and for the public runs.

A *release* here is the lessons and their pack, as `guesskit release` builds them. It has nothing to
do with releasing grades. Downloads and public runs use the same files, so a public run has only
what the student's own pack has.
"""

import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from filelock import FileLock

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.course import data_files
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import Assignment, Course, Stage
from guesskit.sandbox.kills import count_kills
from guesskit.web.jobs.course_versions import (
    CourseVersion,
    CourseWatcher,
    start_module,
)

_BUILDS_KEPT = 2  # A download or a worker may still be using an earlier build.
_TRIES = 3
_CHILD_KILLED = 75  # The builder exits with this status if one of its children was killed.


@dataclass(frozen=True)
class BuiltRelease:
    folder: Path

    @property
    def files(self) -> Path:
        """Return the folder that has the lessons, as a student gets them."""
        return self.folder / "files"

    @property
    def pack(self) -> Path:
        return self.files / PACK_FOLDER

    @property
    def bundle(self) -> Path:
        """Return the zip of `guesskit release`. It is written last, once all else is built."""
        return self.folder / "release.zip"

    @property
    def is_built(self) -> bool:
        return self.bundle.exists()


def stages_in_release(course: Course, assignment: Assignment) -> list[Stage]:
    """Return an assignment's parts, with the lessons that have no exercises and lead up to it."""
    owners, owner = {}, course.assignments[-1]
    for stage in reversed(course.settings.stages):
        own = course.assignment_of(stage)
        owners[stage.name] = owner = own if own in course.assignments else owner
    return [stage for stage in course.settings.stages if owners[stage.name] == assignment]


def find_or_build_release(version: CourseVersion, assignment: str, cache: Path) -> BuiltRelease:
    """Return an assignment's release. Build it first, in another process, unless `cache` has it."""
    release, cause = locate_release(version, assignment, cache), ""
    if release.is_built:
        return release
    with FileLock(cache / f"{assignment}.wanted"):  # However many ask at once, only one builds.
        for _ in range(_TRIES):
            with FileLock(cache / f"{assignment}.lock"):  # A build may be under way already.
                if release.is_built:
                    return release
            with _start_building(version, [assignment], cache, subprocess.PIPE) as builder:
                cause = builder.stderr.read().strip() if builder.stderr else ""
                if not _was_killed(builder.wait()):
                    break
    if release.is_built:
        return release
    changed = "The course or guesskit was changed while the lessons were built."
    raise GuesskitError(cause or f"{changed} If this lasts, start the server or the worker again.")


class BackgroundBuilder:
    """This builds the releases before any student needs them, and again after each edit."""

    def __init__(self, cache: Path) -> None:
        self._cache, self._wanted = cache, ("", set[str]())
        self._process: subprocess.Popen[str] | None = None
        self._errors: IO[str] | None = None  # the errors that the process prints
        self.problem = ""  # why the last build has failed, if it has

    def keep_building(self, watcher: CourseWatcher, names: list[str]) -> None:
        version, status = watcher.version, self._process.poll() if self._process else None

        def find_missing() -> list[str]:
            return [n for n in names if not locate_release(version, n, self._cache).is_built]

        if (wanted := (version.release_digest, set(names))) != self._wanted or _was_killed(status):
            self.close()
            self._wanted, self.problem = wanted, ""
            if missing := find_missing():
                self._errors = TemporaryFile("w+", errors="replace")  # noqa: SIM115
                self._process = _start_building(
                    version, missing, self._cache, self._errors.fileno()
                )
        elif status is not None and self._errors:
            self._errors.seek(0)
            if (cause := self._errors.read().strip()) and (missing := find_missing()):
                listed = join_names(missing, code=True)
                self.problem = f"The lessons and public checks of {listed} cannot be built. {cause}"
            self.close()
        elif self.problem and not find_missing():  # A student's request has built them since.
            self.problem = ""

    def close(self) -> None:
        if self._process:
            self._process.communicate()  # This closes its input, and so ends it.
            self._process = None
        if self._errors:
            self._errors.close()


def _start_building(
    version: CourseVersion,
    assignments: Iterable[str],
    cache: Path,
    errors: int = subprocess.DEVNULL,
) -> "subprocess.Popen[str]":
    """Start a process that builds these assignments' releases, and prints its errors to `errors`.

    It ends as soon as its standard input is closed, so it does not outlive this process.
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": errors}
    return start_module(__name__, version.course.folder, cache, *assignments, **pipes, text=True)


def _was_killed(status: int | None) -> bool:
    """Return whether a builder's exit status shows that it, or one of its children, was killed."""
    return status is not None and (status < 0 or status == _CHILD_KILLED)


def locate_release(version: CourseVersion, assignment: str, cache: Path) -> BuiltRelease:
    """Return where an assignment's release belongs, whether or not it has been built."""
    return BuiltRelease(cache / assignment / version.release_digest)


def _build(watcher: CourseWatcher, name: str, cache: Path) -> None:
    from guesskit.authoring.publish.release import build_release, write_bundle

    course, place = watcher.version.course, locate_release(watcher.version, name, cache)
    with FileLock(cache / f"{name}.lock"):
        if place.is_built:
            return
        stages = stages_in_release(course, course.assignment(name))
        release = build_release(course, [stage.name for stage in stages])
        built = sorted((cache / name).glob("*"), key=lambda path: path.stat().st_mtime)
        for old in [*built[:-_BUILDS_KEPT], place.folder]:
            # A partly deleted release must not count as built.
            BuiltRelease(old).bundle.unlink(missing_ok=True)
            shutil.rmtree(old, ignore_errors=True)
        data_files.write(release.files, place.files)
        draft = write_bundle(release, place.folder / "draft.zip")
        # After an edit or a kill, the answers that the pack has recorded may be wrong.
        if not (watcher.refresh() or count_kills()):
            draft.replace(place.bundle)


def _main(course: str, cache: str, *names: str) -> None:
    def end_with_parent() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=end_with_parent, daemon=True).start()
    for name in names:
        try:
            _build(CourseWatcher(Path(course)), name, Path(cache))
        except GuesskitError as error:  # The other assignments may be in order.
            print(error, file=sys.stderr)
        finally:
            if count_kills():
                sys.exit(_CHILD_KILLED)


if __name__ == "__main__":
    _main(*sys.argv[1:])
