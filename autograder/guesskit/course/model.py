"""The records that course.yaml is read into.

They are plain dataclasses, so that a notebook can use them where pydantic cannot be installed.
`course.load` has pydantic check a file against them; the field metadata is for pydantic.
"""

from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from guesskit.course.deadlines import Moment, ZoneName
from guesskit.errors import GuesskitError

COURSE_FORMAT = 1
IDENTIFIER = r"^[A-Za-z_][A-Za-z0-9_]*$"


def about(description: str, **constraints: object) -> dict[str, object]:
    return {"description": description, **constraints}


class Strict:
    """A record in which an unknown key is an error."""

    __pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # noqa: RUF012


@dataclass(frozen=True)
class Limits(Strict):
    call_seconds: float = field(
        default=2, metadata=about("Processor time for one call, or one game.", gt=0)
    )
    rule_seconds: float = field(
        default=30, metadata=about("Processor time for one batch of calls together.", gt=0)
    )
    memory_mb: int = field(default=1024, metadata=about("Memory for student code.", ge=128))
    output_kb: int = field(default=1000, metadata=about("Printed text in one call.", gt=0))


@dataclass(frozen=True)
class Exercise(Strict):
    name: str = field(metadata=about("The function that students write.", pattern=IDENTIFIER))
    points: float = field(metadata=about("Shared among its rules by their weights.", gt=0))
    uses: list[str] = field(
        default_factory=list,
        metadata=about("Earlier exercises that it may call. A bug in one costs points only there."),
    )
    or_globals: list[str | None] = field(
        default_factory=list,
        metadata=about("For each argument, a global variable that may stand in for it, or null."),
    )
    call_seconds: float | None = field(
        default=None, metadata=about("Replaces limits.call_seconds for this exercise.", gt=0)
    )


@dataclass(frozen=True)
class Stage(Strict):
    name: str = field(metadata=about("Its folder in assignments/.", pattern=IDENTIFIER))
    title: str = field(metadata=about("Its name in reports."))
    notebook: str = field(
        metadata=about("The file that `build` writes.", pattern=r"^\w[\w .-]*\.ipynb$")
    )
    rules: dict[str, Any] = field(
        default_factory=dict, metadata=about("The values that its given.py declares.")
    )
    exercises: list[Exercise] = field(
        default_factory=list, metadata=about("In lesson order. A stage with none is ungraded.")
    )
    due: Moment | None = field(
        default=None, metadata=about("Its deadline: 2026-09-24 23:59, or a date for its very end.")
    )

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises)

    @property
    def exercise_names(self) -> list[str]:
        return [exercise.name for exercise in self.exercises]


@dataclass(frozen=True)
class LatePolicy(Strict):
    percent_per_day: float = field(
        metadata=about("Of the earned score, for each 24 hours begun.", ge=0, le=100)
    )
    grace_minutes: int = field(
        default=0, metadata=about("Work this soon after the deadline is on time.", ge=0)
    )
    zero_after_days: int | None = field(
        default=None, metadata=about("Work that is more days late than this scores 0.", ge=0)
    )


@dataclass(frozen=True)
class Extension(Strict):
    student: str = field(metadata=about("An id, username or email address; a number in quotes."))
    stage: str = field(metadata=about("The stage whose deadline moves."))
    due: Moment = field(metadata=about("This student's deadline."))


@dataclass(frozen=True)
class Settings(Strict):
    format: int = field(metadata=about("The version of this file's format."))
    title: str = field(metadata=about("The course's name."))
    stages: list[Stage] = field(metadata=about("One for each notebook.", min_length=1))
    seed: int = field(default=0, metadata=about("Draws the hidden checks' cases. Keep it secret."))
    limits: Limits = field(default_factory=Limits, metadata=about("Limits on student code."))
    timezone: ZoneName | None = field(
        default=None, metadata=about("Such as Europe/Paris. For every time that has no offset.")
    )
    late: LatePolicy | None = field(default=None, metadata=about("What lateness costs."))
    extensions: list[Extension] = field(
        default_factory=list, metadata=about("Later deadlines for single students.")
    )


@dataclass(frozen=True)
class Course:
    """A course's source, or the student pack built from it. Both keep a folder for each stage."""

    settings: Settings
    folder: Path
    is_pack: bool = False

    @property
    def graded_stages(self) -> list[Stage]:
        return [stage for stage in self.settings.stages if stage.exercises]

    def stage_file(self, stage: Stage, name: str) -> Path:
        return self.folder / ("" if self.is_pack else "assignments") / stage.name / name

    def reference_file(self, stage: Stage) -> Path:
        return self.folder / "reference_solution" / f"{stage.name}.py"

    def stage(self, name: str) -> Stage:
        for stage in self.settings.stages:
            if stage.name == name:
                return stage
        raise GuesskitError(unknown("stage", name, [s.name for s in self.graded_stages]))

    def exercise(self, name: str) -> tuple[Stage, Exercise]:
        known = {e.name: (stage, e) for stage in self.graded_stages for e in stage.exercises}
        if name not in known:
            raise GuesskitError(unknown("exercise", name, list(known)))
        return known[name]

    def limits_for(self, exercise: Exercise) -> Limits:
        limits = self.settings.limits
        return replace(limits, call_seconds=exercise.call_seconds or limits.call_seconds)


def unknown(kind: str, name: str, known: list[str]) -> str:
    """Say that a name is unknown, and what was probably meant."""
    if close := get_close_matches(name, known, n=1):
        return f"There is no {kind} `{name}`. Did you mean `{close[0]}`?"
    return f"There is no {kind} `{name}`. Choose from: {', '.join(known) or '(none)'}."
