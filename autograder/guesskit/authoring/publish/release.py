"""`guesskit release`: the students' bundle, for all stages or some. Solutions only on request."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import (
    BuiltFiles,
    as_bytes,
    lesson_page,
    released_files,
    solution_files,
)
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.wheel import build_wheel, imported_up_to, students_package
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

Keep the folder {pack} beside your notebooks: check() and hint() read it.

If you already have a folder from an earlier part of this course, you can work on there. Run the
first command above, and then, in your own folder:

    python -m guesskit update --course PATH-TO-THIS-FOLDER

It adds the new notebooks and keeps your answers. Do not skip the first command: each part of the
course brings its own .whl file, which serves that part and all the earlier ones.
"""


@dataclass(frozen=True)
class Release:
    """What students may have of a course."""

    title: str
    name: str  # for files and folders
    stages: list[Stage]
    files: BuiltFiles  # the notebooks and their pack
    packages: list[str]
    imported: set[str]  # the names in guesskit that its lessons and the earlier ones import

    def wheel(self, folder: Path) -> Path:
        """Write guesskit with this release as its default course, but without the large data."""
        small = {n: content for n, content in self.files.items() if not isinstance(content, Path)}
        files = {f"{NOTEBOOKS}/{name}": as_bytes(content) for name, content in small.items()}
        return build_wheel(folder, files, students_package(self.imported))

    def refuse_large_data(self, place: str) -> None:
        if large := [name for name, content in self.files.items() if isinstance(content, Path)]:
            raise GuesskitError(
                f"{place} cannot carry data as large as {large[0]}. Hand its stage out as a zip, "
                "with plain `guesskit release`, and name the other stages here with --stage."
            )


def release_of(course: Course, stage_names: Sequence[str] = (), solutions: bool = False) -> Release:
    """The named stages, or all. It is built afresh: notebooks/ may be stale, and has solutions."""
    stages = course.stages_named(stage_names) or course.settings.stages
    files = released_files(course, stages) | (solution_files(course, stages) if solutions else {})
    words = re.findall(r"\w+", course.settings.title.lower())[:6] or ["course"]
    if stages != course.settings.stages:
        words += [stage.name for stage in stages]
    name, imported = "-".join(words)[:80], imported_up_to(course, stages[-1], files)
    return Release(course.settings.title, name, stages, files, course.settings.packages, imported)


def write_bundle(release: Release, path: Path) -> Path:
    first = release.stages[0].notebook or lesson_page(release.stages[0])
    packages = "".join(f' "{package}"' for package in release.packages)
    with tempfile.TemporaryDirectory() as folder:
        wheel = release.wheel(Path(folder))
        readme = _README.format(
            title=release.title, wheel=wheel.name, first=first, pack=PACK_FOLDER, packages=packages
        )
        files = {**release.files, wheel.name: wheel, "README.txt": readme}
        return write_zip(path, {f"{release.name}/{name}": data for name, data in files.items()})
