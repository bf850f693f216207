"""Read the folder that `nbgrader collect` fills, and name feedback files as nbgrader does."""

from collections.abc import Iterator
from datetime import UTC
from pathlib import PurePosixPath

from guesskit.course.model import Stage
from guesskit.gradebook.lms import FeedbackFormat
from guesskit.intake.files import File
from guesskit.intake.layouts import DownloadLayout, Upload, first_lines
from guesskit.intake.times import read_time


def _uploads(files: list[File]) -> Iterator[Upload]:
    """Yield an upload for each `{student}/{assignment}/...`, dated by the timestamp.txt there."""
    stamps = {file.path: file for file in files if _is_timestamp(file.path)}
    for file in files:
        parts = file.path.split("/")
        if len(parts) > 1 and file.path not in stamps:
            stamp = stamps.get("/".join([*parts[:2], "timestamp.txt"]))
            text = first_lines(stamp).strip() if stamp else ""
            if (time := read_time(text)) and not time.tzinfo:
                time = time.replace(tzinfo=UTC)  # nbgrader's default time zone is UTC.
            yield Upload(
                file,
                parts[0],
                original=file.name,
                time=time,
                assignment=parts[1] if parts[2:] else "",
                unclear_time="" if time else text,
            )


def _most_have_timestamps(files: list[File]) -> bool:
    students = {file.path.partition("/")[0] for file in files}
    stamped = {file.path.partition("/")[0] for file in files if _is_timestamp(file.path)}
    return len(stamped) > len(students) / 2


def _is_timestamp(path: str) -> bool:
    return path.split("/")[2:] == ["timestamp.txt"]


def _feedback_path(path: str, stage: Stage) -> str:
    """Return the path that `nbgrader generate_feedback` would use for this notebook."""
    folders = path.split("/")
    student, assignment = folders[0], folders[1] if folders[2:] else stage.name
    return f"feedback/{student}/{assignment}/{PurePosixPath(path).stem}.html"


FEEDBACK = FeedbackFormat(
    "Unpack it in nbgrader's course, and run `release_feedback`.",
    _feedback_path,
    for_each_part=True,
)
SUBMITTED = DownloadLayout(
    "nbgrader",
    _uploads,
    is_extra=lambda file: _is_timestamp(file.path),
    folder="submitted",
    looks_like=_most_have_timestamps,
)
