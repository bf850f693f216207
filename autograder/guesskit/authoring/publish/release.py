"""Choose what students get of a course, and write it as the zip of `guesskit release`."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import BuiltFiles, lesson_page, released_files
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.wheel import build_wheel, imported_up_to, students_package
from guesskit.course.data_files import as_bytes
from guesskit.course.locate import NOTEBOOKS, PACK_FOLDER
from guesskit.course.model import Course, Stage

_README = """\
{title}

You need Python 3.11 or later. Unzip this folder, open a terminal in it, and run:

    python -m pip install {wheel}{packages}
    python -m guesskit start .

(On a Mac or Linux, write python3. If pip refuses because the environment is "externally
managed", first run `python3 -m venv .venv` and `. .venv/bin/activate`.)

JupyterLab opens. Begin with {first}. Next time you need only the second command.
In a terminal, `python -m guesskit check FILE` checks your work.
If you were given a personal link, `python -m guesskit submit FILE` hands it in.

Keep the folder {pack} beside your notebooks: check() and hint() read it.

If you already have a folder from an earlier part of this course, you can work on there. Run the
pip command above, and then, in your own folder:

    python -m guesskit update --course PATH-TO-THIS-FOLDER

It adds the new notebooks and keeps your answers. Do not skip the pip command: each part of the
course needs its own .whl file, which also works for all the earlier parts.
"""


@dataclass(frozen=True)
class Release:
    """Holds the part of a course that is handed out to students."""

    title: str
    name: str  # This is the title in a form that suits files and folders.
    stages: list[Stage]
    files: BuiltFiles
    packages: list[str]
    imported: set[str]  # Its lessons and the earlier ones import these names from guesskit.

    def write_wheel(self, folder: Path) -> Path:
        """Write a wheel of guesskit whose default course is this release, less its large data."""
        small = {n: content for n, content in self.files.items() if not isinstance(content, Path)}
        files = {f"{NOTEBOOKS}/{name}": as_bytes(content) for name, content in small.items()}
        return build_wheel(folder, files, students_package(self.imported))

    def refuse_large_data(self, place: str) -> None:
        if large := [name for name, content in self.files.items() if isinstance(content, Path)]:
            raise GuesskitError(
                f"{place} cannot carry data as large as {large[0]}. Hand its stage out as a zip, "
                "with plain `guesskit release`, and name the other stages here with --stage."
            )


def build_release(
    course: Course, stage_names: Sequence[str] = (), solutions: bool = False
) -> Release:
    """Build a release of the named stages, or of all. It ignores notebooks/, which may be stale."""
    stages = course.stages_named(stage_names) or course.settings.stages
    files = released_files(course, stages, solutions)
    words = re.findall(r"\w+", course.settings.title.lower())[:6] or ["course"]
    if stages != course.settings.stages:
        words += [stage.name for stage in stages]
    name, imported = "-".join(words)[:80], imported_up_to(course, stages[-1], files)
    return Release(course.settings.title, name, stages, files, course.settings.packages, imported)


def write_bundle(release: Release, path: Path) -> Path:
    """Write the zip that students get: the release's files, a wheel of guesskit and a README."""
    first = release.stages[0].notebook or lesson_page(release.stages[0])
    packages = "".join(f' "{package}"' for package in release.packages)
    with tempfile.TemporaryDirectory() as folder:
        wheel = release.write_wheel(Path(folder))
        readme = _README.format(
            title=release.title, wheel=wheel.name, first=first, pack=PACK_FOLDER, packages=packages
        )
        files = {**release.files, wheel.name: wheel, "README.txt": readme}
        return write_zip(path, {f"{release.name}/{name}": data for name, data in files.items()})
