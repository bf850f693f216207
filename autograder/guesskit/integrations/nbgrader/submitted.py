"""Read the folder that `nbgrader collect` fills, and name feedback files as nbgrader does."""

import secrets
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import PurePosixPath

from guesskit.course.model import Stage
from guesskit.gradebook.lms import FeedbackFormat
from guesskit.intake.files import File
from guesskit.intake.layouts import DownloadLayout, Upload, first_lines
from guesskit.intake.times import read_time

_SECRET_FILE = "submission_secret.txt"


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


def _beside_feedback(time: str | None, secret: bytes | None) -> dict[str, bytes]:
    """Return the two files that `nbgrader release_feedback` reads in each student's folder.

    It names the released page after the secret that `nbgrader submit` made. It stops for the whole
    class if a secret is missing, so work that came another way gets one that nobody can guess.
    """
    moment = datetime.fromisoformat(time) if time else None
    stamp = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC" if moment else ""
    secret = secret or secrets.token_hex(64).encode()
    return {"timestamp.txt": stamp.encode(), _SECRET_FILE: secret}


FEEDBACK = FeedbackFormat(
    "Unpack it in nbgrader's course, and run `release_feedback`.",
    _feedback_path,
    for_each_part=True,
    beside=_beside_feedback,
    needs=_SECRET_FILE,
)
SUBMITTED = DownloadLayout(
    "nbgrader",
    _uploads,
    is_extra=lambda file: _is_timestamp(file.path),
    folder="submitted",
    looks_like=_most_have_timestamps,
)
