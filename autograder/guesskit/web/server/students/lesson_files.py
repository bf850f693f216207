"""Give students an assignment's lessons, and build those in the background if they are missing.

A build may take a minute. No request waits for one, so a class that asks all at once cannot use up
the server's threads.
"""

import logging
import subprocess
import threading
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path, PurePosixPath

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Assignment, Course, Stage
from guesskit.web.jobs.course_versions import CourseVersion, start_module
from guesskit.web.jobs.releases import find_or_build_release, locate_release
from guesskit.web.server.refusals import Refusal

_RETRY_SECONDS = 60  # A build that has failed is not tried again for this long.
_FAILED = "These lessons could not be prepared. Tell your instructor."
_COLAB_FAILED = (
    "This lesson could not be prepared for Colab. Use the zip of the lessons, or tell your "
    "instructor."
)


class LessonFiles:
    """This finds built lessons in `cache`. A method returns None while its file is being built."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache.absolute()
        self._lock, self._build_lock = threading.Lock(), threading.Lock()
        self._building: set[Path] = set()
        self._retry_at: dict[Path, float] = {}

    def bundle(self, version: CourseVersion, assignment: Assignment) -> Path | None:
        """Return the path of the zip that `guesskit release` would write."""
        path = locate_release(version, assignment.name, self._cache).bundle
        build = partial(find_or_build_release, version, assignment.name, self._cache)
        return path if self._is_built(path, build, _FAILED) else None

    def colab(self, version: CourseVersion, assignment: Assignment, stage: Stage) -> bytes | None:
        """Return a stage's notebook for Colab, which needs no other file."""
        path = locate_release(version, assignment.name, self._cache).folder / "colab.zip"

        def build() -> None:
            bundle = find_or_build_release(version, assignment.name, self._cache).bundle
            _build_for_colab(version.course, assignment, bundle, path)

        if not self._is_built(path, build, _COLAB_FAILED):
            return None
        with zipfile.ZipFile(path) as archive:
            return archive.read(str(colab_path(stage)))

    def _is_built(self, path: Path, build: Callable[[], object], failure: str) -> bool:
        """Return whether the file is there. If not, start its build, unless that is under way."""
        with self._lock:
            if path.exists():
                return True
            if time.monotonic() < self._retry_at.get(path, 0):
                raise Refusal(failure, 503, _RETRY_SECONDS)
            if path not in self._building:
                self._building.add(path)
                threading.Thread(target=self._build, args=[path, build], daemon=True).start()
        return False

    def _build(self, path: Path, build: Callable[[], object]) -> None:
        try:
            with self._build_lock:  # Builds run one at a time, so that grading keeps its cores.
                build()
        except (GuesskitError, OSError) as error:  # The cause may quote a hidden check.
            logging.error("A student asked for lessons that cannot be built. %s", error)
        finally:
            with self._lock:
                self._building.remove(path)
                if not path.exists():
                    self._retry_at[path] = time.monotonic() + _RETRY_SECONDS


def colab_path(stage: Stage) -> PurePosixPath:
    return PurePosixPath(stage.hand_in).with_suffix(".ipynb")


def _build_for_colab(course: Course, assignment: Assignment, bundle: Path, path: Path) -> None:
    """Build in another process, since drawing pictures and compressing would slow every page."""
    module = "guesskit.web.server.students.colab_lessons"
    arguments = assignment.name, bundle, path
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with start_module(module, course.folder, *arguments, **pipes, errors="replace") as builder:
        errors = builder.communicate()[1]
    if builder.returncode:
        raise GuesskitError(errors.strip())
