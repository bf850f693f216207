"""Find what a course needs on this machine: its folder, its student pack and its packages."""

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
    """Return the default course's folder, in a source checkout or in the installed package."""
    package = Path(__file__).resolve().parents[1]
    checkout = package.parents[1]
    if package.parent.name == "autograder" and (checkout / COURSE_FILE).is_file():
        return checkout
    return package / DEFAULT_COURSE


def course_folder(chosen: Path | None = None) -> Path:
    """Return the folder of the chosen course, else of the nearest one, else of the default one."""
    if chosen is None:
        return nearest_course() or bundled_folder()
    folder = chosen.parent if chosen.name == COURSE_FILE else chosen
    if not (folder / COURSE_FILE).is_file():
        raise GuesskitError(f"{folder} holds no {COURSE_FILE}. Give the course's own folder.")
    return folder


def nearest_course() -> Path | None:
    """Return the working folder or its nearest parent that holds a course.yaml."""
    return next((f for f in upwards_from(Path.cwd()) if (f / COURSE_FILE).is_file()), None)


def pack_folder(*starts: Path) -> Path:
    """Search upwards from each start for a student pack. Fall back on the default course's."""
    for start in starts:
        for folder in upwards_from(start):
            for place in (folder, folder / NOTEBOOKS):
                if has_pack(place):
                    return place / PACK_FOLDER
    return bundled_folder() / NOTEBOOKS / PACK_FOLDER


def has_pack(folder: Path) -> bool:
    return (folder / PACK_FOLDER / PACK_FILE).is_file()


def upwards_from(start: Path) -> list[Path]:
    return [start.resolve(), *start.resolve().parents]


def require_packages(course: Course) -> None:
    """Raise an error if a package that course.yaml lists is not installed."""
    if missing := [wanted for wanted in course.settings.packages if not is_installed(wanted)]:
        names = " ".join(f'"{wanted}"' for wanted in missing)
        raise GuesskitError(
            f"This course needs {', '.join(missing)}, which this Python does not have. "
            f"Run: python -m pip install {names}"
        )


def package_names(requirements: list[str]) -> list[str]:
    """Return the requirements without their versions: `pandas` for `pandas>=2`."""
    return [re.split(r"[^\w.-]", requirement)[0] for requirement in requirements]


def is_installed(requirement: str) -> bool:
    from importlib import metadata

    from packaging.requirements import Requirement

    wanted = Requirement(requirement)
    try:
        return wanted.specifier.contains(metadata.version(wanted.name), prereleases=True)
    except metadata.PackageNotFoundError:  # The course may give the name that it imports.
        return wanted.name.isidentifier() and find_spec(wanted.name) is not None
