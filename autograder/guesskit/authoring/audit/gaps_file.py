"""Write and read gaps.json, in which `guesskit audit --class` lists the holes in the checks."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import TypeAdapter

from guesskit._util.atomic import write_atomically
from guesskit._util.digests import digest
from guesskit._util.errors import error_at
from guesskit.gradebook.scoring.scores import StudentScores

GAPS_FILE = "gaps.json"
_FORMAT = 1


@dataclass(frozen=True)
class Gap:
    """A gap is a call that no rule makes, and that some passing submissions answer wrongly."""

    exercise: str
    call: str  # such as: search(1, [1, 1])
    students: list[str]  # They pass today, and would lose points if a rule made this call.
    stage: str = ""
    expected: str = ""  # the reference's answer
    answers: dict[str, str] = field(default_factory=dict)  # by student, such as: returned 1
    code: str = ""  # the statements to add to a test
    where: str = ""  # that test, with its file and line
    points: float = 0  # what that test's rule is worth
    caution: str = ""  # a sentence on why the lesson may not allow this call


@dataclass(frozen=True)
class GapReport:
    """This is all that an audit of a class has found."""

    gaps: list[Gap]
    # On these calls nearly the whole class agrees, against the reference.
    disputes: list[Gap] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # These say what was not tried, and why.
    stages: dict[str, str] = field(default_factory=dict)  # Each has its `graded_digest`.
    compared: dict[str, int] = field(
        default_factory=dict
    )  # Each exercise has its count of students.

    def outdated_stages(self, students: Iterable[StudentScores]) -> list[str]:
        """Return the audited stages that have since got other work, or been graded otherwise."""
        students = list(students)
        return [name for name, old in self.stages.items() if old != graded_digest(students, name)]


def graded_digest(students: Iterable[StudentScores], stage: str) -> str:
    """Return a digest of who has which program for a stage, and of what it was graded with."""
    scores = ((student.person.key, student.graded(stage)) for student in students)
    rows = [[key, one.program, *one.fingerprints] for key, one in scores if one and one.program]
    return digest(json.dumps(sorted(rows, key=lambda row: str(row[0]))))


def write_gaps(folder: Path, report: GapReport) -> None:
    text = json.dumps({"format": _FORMAT, **asdict(report)}, indent=1)
    try:
        write_atomically(folder / GAPS_FILE, [text.encode(), b"\n"])
    except OSError as error:
        raise error_at(
            folder / GAPS_FILE, None, f"it cannot be written ({error.strerror})."
        ) from None


def read_gaps(folder: Path) -> GapReport | None:
    """Return what the last audit of this output folder found, or None if there has been none."""
    path, again = folder / GAPS_FILE, "Run `guesskit audit --class` again."
    try:
        data = json.loads(path.read_bytes())
        if isinstance(data["format"], int) and data["format"] > _FORMAT:
            raise error_at(path, None, f"a newer guesskit wrote this file. {again}")
        return TypeAdapter(GapReport).validate_python(data)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise error_at(path, None, f"this file cannot be read ({error.strerror}).") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise error_at(path, None, f"this is no list of holes in the checks. {again}") from None
