"""Find the course, or the student pack, that applies in a folder."""

import re
from importlib.util import find_spec
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course

COURSE_FILE = "course.yaml"
NOTEBOOKS = "notebooks"
PACK_FOLDER = "course_pack"
PACK_FILE = "pack.json"
DEFAULT_COURSE = "default_course"


def bundled_folder() -> Path:
    """The default course: at the root of a source checkout, or inside the installed package."""
    package = Path(__file__).resolve().parents[1]
    checkout = package.parents[1]
    if package.parent.name == "autograder" and (checkout / COURSE_FILE).is_file():
        return checkout
    return package / DEFAULT_COURSE


def course_folder(chosen: Path | None = None) -> Path:
    """The chosen folder, else the nearest that holds a course.yaml, else the default course."""
    if chosen is not None:
        folder = chosen.parent if chosen.name == COURSE_FILE else chosen
        if not (folder / COURSE_FILE).is_file():
            raise GuesskitError(f"{folder} holds no {COURSE_FILE}. Give the course's own folder.")
        return folder
    return nearest_course() or bundled_folder()


def nearest_course() -> Path | None:
    return next((f for f in _upwards(Path.cwd()) if (f / COURSE_FILE).is_file()), None)


def pack_folder(*starts: Path) -> Path:
    """The student pack nearest to the first start that has one, else the default course's."""
    for start in starts:
        for folder in _upwards(start):
            for pack in (folder / PACK_FOLDER, folder / NOTEBOOKS / PACK_FOLDER):
                if (pack / PACK_FILE).is_file():
                    return pack
    return bundled_folder() / NOTEBOOKS / PACK_FOLDER


def _upwards(start: Path) -> list[Path]:
    start = start.resolve()
    return [start, *start.parents]


def require_packages(course: Course) -> None:
    if missing := [wanted for wanted in course.settings.packages if not is_installed(wanted)]:
        names = " ".join(f'"{wanted}"' for wanted in missing)
        raise GuesskitError(
            f"This course needs {', '.join(missing)}, which this Python does not have. "
            f"Run: python -m pip install {names}"
        )


def name_of(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def is_installed(requirement: str) -> bool:
    from importlib import metadata

    from packaging.requirements import Requirement

    wanted = Requirement(requirement)
    try:
        return wanted.specifier.contains(metadata.version(wanted.name), prereleases=True)
    except metadata.PackageNotFoundError:  # it may be named as it is imported
        return wanted.name.isidentifier() and find_spec(wanted.name) is not None
