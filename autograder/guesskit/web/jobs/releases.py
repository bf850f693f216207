"""Build each assignment's release once, for students to download and for the public runs.

Both come from the same files, so a public run has only what the student's own pack holds.
"""

import shutil
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from guesskit._util.errors import GuesskitError
from guesskit.course import data_files
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.model import Assignment, Course, Stage
from guesskit.web.jobs.course_versions import CourseVersion, CourseWatcher

_KEPT = 2  # So many earlier builds are kept, since a download or a worker may still be using one.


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


def released_stages(course: Course, assignment: Assignment) -> list[Stage]:
    """Return an assignment's parts, with the lessons that have no exercises and lead up to it."""
    owners, owner = {}, course.assignments[-1]
    for stage in reversed(course.settings.stages):
        own = course.assignment_of(stage)
        owners[stage.name] = owner = own if own in course.assignments else owner
    return [stage for stage in course.settings.stages if owners[stage.name] == assignment]


def find_release(version: CourseVersion, assignment: str, cache: Path) -> BuiltRelease:
    """Return an assignment's release. Build it first, in another process, unless `cache` has it."""
    release = release_place(version, assignment, cache)
    if not release.bundle.exists():
        builder = start_building(version, [assignment], cache)
        cause = builder.communicate()[1].strip()
        if not release.bundle.exists():
            raise GuesskitError(cause or "The course was changed while its lessons were built.")
    return release


def start_building(
    version: CourseVersion, assignments: Iterable[str], cache: Path
) -> "subprocess.Popen[str]":
    """Start a process that builds these assignments' releases. It prints any error to stderr."""
    command = [sys.executable, "-P", "-m", __name__, version.course.folder, cache, *assignments]
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        list(map(str, command)), stdin=quiet, stdout=quiet, stderr=subprocess.PIPE, text=True
    )


def release_place(version: CourseVersion, assignment: str, cache: Path) -> BuiltRelease:
    """Return where an assignment's release is kept, whether or not it has been built."""
    return BuiltRelease(cache / assignment / version.release_digest)


def _build(watcher: CourseWatcher, name: str, cache: Path) -> None:
    from guesskit.authoring.publish.release import build_release, write_bundle

    course, place = watcher.version.course, release_place(watcher.version, name, cache)
    with FileLock(cache / f"{name}.lock"):
        if place.bundle.exists():
            return
        stages = released_stages(course, course.assignment(name))
        release = build_release(course, [stage.name for stage in stages])
        built = sorted((cache / name).glob("*"), key=lambda path: path.stat().st_mtime)
        for old in [*built[:-_KEPT], place.folder]:
            shutil.rmtree(old, ignore_errors=True)
        data_files.write(release.files, place.files)
        draft = write_bundle(release, place.folder / "draft.zip")
        if not watcher.refresh():
            draft.replace(place.bundle)


def _main(course: str, cache: str, *names: str) -> None:
    try:
        watcher = CourseWatcher(Path(course))
        for name in names:
            _build(watcher, name, Path(cache))
    except GuesskitError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    _main(*sys.argv[1:])
