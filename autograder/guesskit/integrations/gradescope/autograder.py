"""Build Gradescope's autograder zip, and grade one submission when Gradescope runs it.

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
from functools import partial
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.authoring.publish.archives import write_zip
from guesskit.authoring.publish.wheel import build_wheel
from guesskit.checking.grade import open_grader
from guesskit.checking.leaderboard import load_leaderboards
from guesskit.checking.score import hold
from guesskit.course.data_files import source_paths
from guesskit.course.load import load_course
from guesskit.course.model import Attempts, Course, Stage
from guesskit.feedback.explain import may_lack_memory
from guesskit.instructor.grade_class import grade
from guesskit.integrations.gradescope.attempts import AttemptHistory, rules_for
from guesskit.integrations.gradescope.repairs import find_repairs
from guesskit.integrations.gradescope.results import leaderboard_json, not_graded, results_json
from guesskit.reports.exports.score_files import write_report
from guesskit.results.records import Doubt, ExerciseResult, SubmissionResult
from guesskit.sandbox.guards import allow_uncontained, missing_guard_names

_COURSE_FOLDER, _SETTINGS_FILE, _STUDENT = "course", "settings.json", "submission"
_SCRIPTS = ("setup.sh", "run_autograder")
_DEFAULT_MB, _GRADER_MB, _MIN_MB = 768, 320, 64
_MEMORY_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_SECONDS = 540  # run_autograder has the same default.
_UNLIMITED = 2**50


def export(
    course: Course, out: Path, stages: Sequence[Stage], hidden: str, leaderboard: bool
) -> None:
    """Write the autograder zip. `hidden` is Gradescope's visibility for the hidden checks."""
    if out.suffix.lower() != ".zip":
        raise GuesskitError(f"Gradescope takes a zip, so end the name in .zip: {out}.zip")
    rules_for(course, stages)
    if leaderboard:
        load_leaderboards(course, stages)  # A bad one should fail now, and not during grading.
    names = [stage.name for stage in stages]
    settings = {"format": 1, "stages": names, "hidden": hidden, "leaderboard": leaderboard}
    stopped = not_graded("The grader stopped before it had finished. Tell your instructor.")
    # Reading the scripts as text removes Windows line endings, which bash refuses.
    scripts = Path(__file__).with_name("scripts")
    contents = {name: (scripts / name).read_text(encoding="utf-8").encode() for name in _SCRIPTS}
    contents[_SETTINGS_FILE] = json.dumps(settings, indent=1).encode()
    contents["requirements.txt"] = "".join(f"{p}\n" for p in course.settings.packages).encode()
    contents["not_graded.json"] = json.dumps(stopped, indent=1).encode()
    source = {f"{_COURSE_FOLDER}/{name}": path for name, path in source_paths(course).items()}
    with tempfile.TemporaryDirectory() as folder:
        wheel = build_wheel(Path(folder), {})
        write_zip(out, {**contents, **source, wheel.name: wheel}, programs=_SCRIPTS)


def main(root: Path, is_trial: bool) -> None:
    """Grade the submission under `root`. In a trial, check the reference solution instead."""
    start = time.monotonic()
    settings = json.loads((root / "source" / _SETTINGS_FILE).read_bytes())
    course = load_course(root / "source" / _COURSE_FOLDER)
    # Gradescope handles deadlines, so the course's own are removed.
    undated = [replace(stage, due=None) for stage in course.settings.stages]
    course = course.with_settings(stages=undated, late=None, extensions=[])
    stages = [course.stage(name) for name in settings["stages"]]
    if is_trial:
        _verify_reference(course, stages)
    else:
        deadline = start + float(os.environ.get("AUTOGRADER_SECONDS") or _SECONDS)
        grade_it = partial(
            _grade_submission, course, stages, settings, root / "submission", deadline
        )
        metadata = root / "submission_metadata.json"  # A trial on one's own machine has none.
        if rules_for(course, stages) != Attempts() and metadata.exists():
            page = AttemptHistory.read(metadata, course, stages, settings["hidden"]).results(
                grade_it
            )
        else:
            page = grade_it()
        page["execution_time"] = round(time.monotonic() - start)
        write_report(root / "results" / "results.json", [json.dumps(page, indent=1).encode()])


def _verify_reference(course: Course, stages: list[Stage]) -> None:
    """Exit with a message unless the reference passes here, and is out of students' reach."""
    if os.geteuid() == 0 and "read" in missing_guard_names(str(course.folder)):
        sys.exit(
            "Student code could read the solutions here: there is no Landlock, and it cannot be run"
            f" as another user. Use a Python that every user may read, unlike {sys.base_prefix}."
        )
    try:
        with open_grader(_fit_to_container(course), stages=stages) as grader:
            grader.verify(*stages)
    except GuesskitError as error:
        sys.exit(f"The reference solution fails on this machine.\n{error}")


def _grade_submission(
    course: Course, stages: list[Stage], settings: dict[str, Any], submission: Path, deadline: float
) -> dict[str, Any]:
    """Grade the files as `guesskit grade` would a class of one, and return Gradescope's JSON."""
    if not any(path.is_file() for path in submission.rglob("*")):
        return not_graded("The submission holds no file.")
    limited, names, ranks = _fit_to_container(course), settings["stages"], settings["leaderboard"]
    with tempfile.TemporaryDirectory() as folder:
        work, out = Path(folder, "class"), Path(folder, "out")
        shutil.copytree(submission, work / _STUDENT, symlinks=True)
        run = grade(limited, work, out, stages=names, workers=1, leaderboard=ranks, plots=False)
        report = run.report
        if rules_for(course, stages) != Attempts() and _is_untouched(report.results):
            return not_graded(
                "The files have no answers yet. Save your work, and hand it in again."
            )
        # run_autograder discards the scores at the deadline, so the search must end well before.
        seconds = (deadline - time.monotonic()) / 2
        repaired = find_repairs(limited, out, settings["hidden"] != "visible", seconds)
    for sentence in report.missing_guards:
        print(f"Warning: {sentence}")
    memory, results = (limited.settings.limits.memory_mb, course.settings.limits.memory_mb), []
    for result in report.results:
        exercises = [repaired.results.get(e.name, e) for e in result.exercises]
        exercises = [_hold_if_short_of_memory(exercise, *memory) for exercise in exercises]
        file = result.file.removeprefix(f"{_STUDENT}/")
        results.append(replace(result, file=file, exercises=exercises))
    page = results_json(stages, results, settings["hidden"], repaired.public)
    boards = [board for board in report.leaderboards if board.stage in names]
    return leaderboard_json(page, boards) if ranks else page


def _is_untouched(results: Sequence[SubmissionResult]) -> bool:
    """Return whether only starters were handed in. They use no attempt, and so get no results."""
    graded = [result for result in results if result.stage]
    return bool(graded) and all(Doubt("blank") in result.remarks for result in graded)


def _fit_to_container(course: Course) -> Course:
    """Return the course with a memory limit that leaves room in the container for the grader."""
    limits = course.settings.limits
    allowed = min(limits.memory_mb, max(_container_mb() - _GRADER_MB, _MIN_MB))
    return course.with_settings(limits=replace(limits, memory_mb=allowed))


def _container_mb() -> int:
    if stated := os.environ.get("AUTOGRADER_MEMORY_MB"):
        if not stated.isdecimal():
            raise GuesskitError(f"AUTOGRADER_MEMORY_MB must be a whole number, not {stated!r}.")
        return int(stated)
    for path in _MEMORY_FILES:
        with suppress(OSError, ValueError):  # The file may say "max".
            if (size := int(Path(path).read_bytes())) < _UNLIMITED:
                return size // 2**20
    return _DEFAULT_MB


def _hold_if_short_of_memory(result: ExerciseResult, given: int, promised: int) -> ExerciseResult:
    """Hold a result that ran out of memory, if it was given less than the course promises."""
    cases = [result.evidence, *(rule.evidence for rule in result.rules)]
    messages = [*result.notes, *(case.reason for case in cases if case)]
    if result.is_done or given >= promised or not any(map(may_lack_memory, messages)):
        return result
    return hold(result, [Doubt("less_memory", {"given": given, "most": promised})])


if __name__ == "__main__":
    # The container may lack every guard, but it holds only one student's work and is discarded.
    with allow_uncontained():
        main(Path(sys.argv[1]), is_trial="--trial" in sys.argv[2:])
