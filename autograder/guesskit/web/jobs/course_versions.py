"""Notice when the instructor edits the course, so that a server or a worker need not restart."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import files_in
from guesskit.course.load import load_course
from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course
from guesskit.course.pack import settings_json
from guesskit.gradebook.fingerprint import digest_files, fingerprint


@dataclass(frozen=True)
class CourseVersion:
    """This is a course as it was at one moment."""

    course: Course
    fingerprints: dict[str, str]  # by graded stage
    release_digest: str  # of all that students' lessons and packs are built from

    @property
    def digest(self) -> str:
        """Return a digest of all that grades depend on. A deadline is not part of it."""
        return digest(repr(self.fingerprints))


class CourseWatcher:
    """`version` is the last state of the course that could be loaded.

    If the files cannot be loaded as they are now, `error` says why.
    """

    def __init__(self, folder: Path) -> None:
        self.folder, self.error = folder, ""
        self._stamps = self._read_stamps()
        self.version = self._load()

    def refresh(self) -> bool:
        """Load the course again if any of its files has changed, and return whether one has."""
        if (stamps := self._read_stamps()) == self._stamps:
            return False
        self._stamps = stamps
        try:
            self.version, self.error = self._load(), ""
        except (GuesskitError, OSError) as error:  # An editor may be in the middle of a save.
            self.error = str(error)
        return True

    def _load(self) -> CourseVersion:
        course = load_course(self.folder)
        fingerprints = {stage.name: fingerprint(course, stage) for stage in course.graded_stages}
        files = digest_files(self.folder, self._stamps.keys() - {self.folder / COURSE_FILE})
        release = digest(repr([fingerprints, settings_json(course), files]))
        return CourseVersion(course, fingerprints, release)

    def _read_stamps(self) -> dict[Path, tuple[int, int]]:
        folders = (self.folder / name for name in ("assignments", "reference_solution"))
        paths = [self.folder / COURSE_FILE, *self.folder.glob("*.py"), *self.folder.glob("*/*.py")]
        stamps = {}
        for path in [*paths, *(path for one in folders for path in files_in(one).values())]:
            with suppress(OSError):
                status = path.stat()
                stamps[path] = status.st_size, status.st_ctime_ns
        return stamps
