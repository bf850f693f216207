"""The packages that a course names. Without one, nothing is graded."""

import re
from importlib.util import find_spec

from guesskit._util.errors import GuesskitError
from guesskit.course.model import Course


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
