"""`guesskit export gradescope`: an autograder zip, which holds guesskit and the course."""

import json
import tempfile
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.wheel import build_wheel
from guesskit.checking.leaderboard import load_leaderboards
from guesskit.course.data_files import source_paths
from guesskit.course.model import Course, Stage
from guesskit.integrations.gradescope.results import not_graded
from guesskit.integrations.gradescope.run import COURSE_FOLDER, SETTINGS_FILE

_SCRIPTS = ("setup.sh", "run_autograder")
_GRADER_STOPPED = "The grader stopped before it had finished. Tell your instructor."


def export(
    course: Course, out: Path, stages: Sequence[Stage], hidden: str, leaderboard: bool
) -> None:
    if out.suffix.lower() != ".zip":
        raise GuesskitError(f"Gradescope takes a zip, so end the name in .zip: {out}.zip")
    if leaderboard:
        load_leaderboards(course, stages)  # a bad or missing one stops the export, not the grading
    names = [stage.name for stage in stages]
    settings = {"format": 1, "stages": names, "hidden": hidden, "leaderboard": leaderboard}
    scripts = files("guesskit.integrations.gradescope") / "scripts"
    # Read as text, because a checkout on Windows may have line ends that bash refuses.
    contents = {name: (scripts / name).read_text(encoding="utf-8").encode() for name in _SCRIPTS}
    contents[SETTINGS_FILE] = json.dumps(settings, indent=1).encode()
    contents["requirements.txt"] = "".join(f"{p}\n" for p in course.settings.packages).encode()
    contents["not_graded.json"] = json.dumps(not_graded(_GRADER_STOPPED), indent=1).encode()
    source = {f"{COURSE_FOLDER}/{name}": path for name, path in source_paths(course).items()}
    with tempfile.TemporaryDirectory() as folder:
        wheel = build_wheel(Path(folder), {})
        write_zip(out, {**contents, **source, wheel.name: wheel}, programs=_SCRIPTS)
