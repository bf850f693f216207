"""Make the lessons for Colab from a release that is built. The server runs this as a process.

No check is run again, so a Colab lesson has the same pack as the zip and the public runs.
"""

import sys
import zipfile
from pathlib import Path

from filelock import FileLock

from guesskit._util.errors import GuesskitError
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.colab import colab_notebooks
from guesskit.authoring.publish.release import Release
from guesskit.course.load import load_course
from guesskit.course.locate import PACK_FOLDER
from guesskit.course.pack import LARGE_FILES
from guesskit.web.jobs.releases import stages_in_release


def write_colab_lessons(course_folder: Path, assignment: str, bundle: Path, out: Path) -> None:
    """Write a zip that has a notebook for each stage of the release in `bundle`."""
    course = load_course(course_folder)
    stages = stages_in_release(course, course.assignment(assignment))
    with zipfile.ZipFile(bundle) as archive:
        names = {name.partition("/")[2]: name for name in archive.namelist()}
        for stage in stages:
            if f"{PACK_FOLDER}/{stage.name}/{LARGE_FILES}" in names:
                raise GuesskitError(f"The data of `{stage.name}` is too large for a Colab lesson.")
        release = Release("", "", stages, {p: archive.read(names[p]) for p in names}, [], set())
    with FileLock(out.with_suffix(".lock")):  # A build from before a restart may still be running.
        if not out.exists():
            write_zip(out, colab_notebooks(course, release))


if __name__ == "__main__":
    try:
        write_colab_lessons(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), Path(sys.argv[4]))
    except GuesskitError as error:
        sys.exit(str(error))
