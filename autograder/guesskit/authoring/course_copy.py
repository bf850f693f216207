"""The part of a course's source that another system needs in order to grade with it."""

from guesskit.course.locate import COURSE_FILE
from guesskit.course.model import Course
from guesskit.errors import error_at


def source_files(course: Course) -> dict[str, bytes]:
    """Contents by relative path. These are secret: solutions, hidden checks and the seed."""
    paths = [course.folder / COURSE_FILE, course.folder / "conftest.py"]
    for folder in ("assignments", "reference_solution"):
        paths += sorted((course.folder / folder).rglob("*"))
    files = {}
    for path in paths:
        name = path.relative_to(course.folder)
        if path.is_file() and not any(p.startswith((".", "__pycache__")) for p in name.parts):
            try:
                files[name.as_posix()] = path.read_bytes()
            except OSError as error:
                raise error_at(path, None, f"cannot be read ({error.strerror}).") from None
    return files
