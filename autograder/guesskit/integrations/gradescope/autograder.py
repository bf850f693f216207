"""Grade one submission inside Gradescope, within the memory that its container has.

Only the instructor sees what this module prints.
"""

import json
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.wheel import build_wheel
from guesskit.checking.grade import with_grader
from guesskit.checking.leaderboard import load_leaderboards
from guesskit.checking.score import hold
from guesskit.course.data_files import source_paths
from guesskit.course.load import load_course
from guesskit.course.model import Course, Stage
from guesskit.feedback.explain import may_lack_memory
from guesskit.instructor.grade_class import grade
from guesskit.integrations.gradescope.results import leaderboard_json, not_graded, results_json
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.score_files import write_report
from guesskit.results.records import Doubt, ExerciseResult
from guesskit.sandbox.guards import allow_uncontained, missing_guard_names

_DEFAULT_MB, _GRADERS_MB, _FEWEST_MB = 768, 320, 64
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_UNLIMITED = 2**50

COURSE_FOLDER = "course"
SETTINGS_FILE = "settings.json"
_STUDENT = "submission"


def _container_mb() -> int:
    if stated := os.environ.get("AUTOGRADER_MEMORY_MB"):
        if not stated.isdecimal():
            raise GuesskitError(f"AUTOGRADER_MEMORY_MB must be a whole number, not {stated!r}.")
        return int(stated)
    for path in _LIMITS:
        with suppress(OSError, ValueError):  # it may say "max"
            if (size := int(Path(path).read_bytes())) < _UNLIMITED:
                return size // 2**20
    return _DEFAULT_MB


def _fitted(course: Course) -> Course:
    limits = course.settings.limits
    most = min(limits.memory_mb, max(_container_mb() - _GRADERS_MB, _FEWEST_MB))
    return course.with_settings(limits=replace(limits, memory_mb=most))


def _held_if_cramped(result: ExerciseResult, given_mb: int, course_mb: int) -> ExerciseResult:
    """Hold a result that might have earned more with the course's own limit on memory."""
    cases = [result.evidence, *(rule.evidence for rule in result.rules)]
    said = [*result.notes, *(case.reason for case in cases if case)]
    if result.is_done or given_mb >= course_mb or not any(map(may_lack_memory, said)):
        return result
    return hold(result, [Doubt("less_memory", {"given": given_mb, "most": course_mb})])


# The container holds one student's work and is then thrown away. It may lack every guard.
@allow_uncontained()
def run(root: Path) -> None:
    start = time.monotonic()
    course, settings = _installed(root)
    results = _results(course, settings, root / "submission")
    results["execution_time"] = round(time.monotonic() - start)
    write_report(root / "results" / "results.json", [json.dumps(results, indent=1).encode()])


@allow_uncontained()
def trial(root: Path) -> None:
    """The reference must pass every check here."""
    course, settings = _installed(root)
    stages = [course.stage(name) for name in settings["stages"]]
    if os.geteuid() == 0 and "read" in missing_guard_names(str(course.folder)):
        sys.exit(
            "Student code could read the solutions here: there is no Landlock, and it cannot be run"
            f" as another user. Use a Python that every user may read, unlike {sys.base_prefix}."
        )
    try:
        with_grader(_fitted(course), lambda grader: grader.verify(*stages), stages=stages)
    except GuesskitError as error:
        sys.exit(f"The reference solution fails on this machine.\n{error}")


def _installed(root: Path) -> tuple[Course, dict[str, Any]]:
    settings = json.loads((root / "source" / SETTINGS_FILE).read_bytes())
    course = load_course(root / "source" / COURSE_FOLDER)
    # Deadlines are Gradescope's business.
    stages = [replace(stage, due=None) for stage in course.settings.stages]
    return course.with_settings(stages=stages, late=None, extensions=[]), settings


def _results(course: Course, settings: dict[str, Any], submission: Path) -> dict[str, Any]:
    stages = [course.stage(name) for name in settings["stages"]]
    if not any(path.is_file() for path in submission.rglob("*")):
        return not_graded("The submission holds no file.")
    limited = _fitted(course)
    report = _graded(limited, submission, settings["stages"], settings["leaderboard"])
    for sentence in report.missing_guards:
        print(f"Warning: {sentence}")
    memory = limited.settings.limits.memory_mb, course.settings.limits.memory_mb
    results = [
        replace(
            r,
            file=r.file.removeprefix(f"{_STUDENT}/"),
            exercises=[_held_if_cramped(exercise, *memory) for exercise in r.exercises],
        )
        for r in report.results
    ]
    page = results_json(stages, results, settings["hidden"])
    boards = [board for board in report.leaderboards if board.stage in settings["stages"]]
    return leaderboard_json(page, boards) if settings["leaderboard"] else page


def _graded(course: Course, submission: Path, stages: list[str], leaderboard: bool) -> ClassReport:
    """Grade as `guesskit grade` would a class of one, so files are found and repaired alike."""
    with tempfile.TemporaryDirectory() as name:
        work, out = Path(name) / "class", Path(name) / "out"
        shutil.copytree(submission, work / _STUDENT, symlinks=True)
        return grade(course, work, out, stages=stages, workers=1, leaderboard=leaderboard).report


if __name__ == "__main__":
    (trial if "--trial" in sys.argv[2:] else run)(Path(sys.argv[1]))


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
