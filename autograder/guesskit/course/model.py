"""The records that course.yaml is read into.

They are plain dataclasses, so that a notebook can use them where pydantic cannot be installed.
`course.load` has pydantic check a file against them; the field metadata is for pydantic.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal

from guesskit._util.errors import GuesskitError


def read_moment(text: str) -> datetime:
    """A date and time, perhaps with an offset. A date alone means the end of that day."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        text += " 23:59:59.999999"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("should be a time such as 2026-09-24 23:59") from None


def _check_zone(name: str) -> None:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("should be a time zone such as America/New_York") from None


class _Passes:
    """Marks a text that must pass a check, which raises ValueError."""

    def __init__(self, check: Callable[[str], object]) -> None:
        self._check = check

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self._checked, handler(source))

    def _checked(self, text: str) -> str:
        self._check(text)
        return text


Moment = Annotated[str, _Passes(read_moment)]
ZoneName = Annotated[str, _Passes(_check_zone)]


COURSE_FORMAT = 1
IDENTIFIER = r"^[A-Za-z_][A-Za-z0-9_]*$"
_IN_A_FOLDER = r"^(\w[\w .-]*/)?\w[\w .-]*"

Kind = Literal[
    "function", "class", "variable", "program", "choice", "number", "written", "manual", "cell"
]
BY_HAND = ("written", "manual")
QUESTIONS = ("choice", "number")
NAMED = ("function", "class", "variable", *QUESTIONS)  # the student binds the exercise's name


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
    name: str = field(metadata=about("The name that students define.", pattern=IDENTIFIER))
    points: float = field(metadata=about("Shared among its rules by weight. 0: practice.", ge=0))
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
    kind: Kind = field(
        default="function",
        metadata=about("Of a function, a class or a variable, the reference solution says it."),
    )
    choices: list[str] = field(
        default_factory=list, metadata=about("For multiple choice. The reference has the key.")
    )
    tolerance: float = field(
        default=0, metadata=about("How far a numeric answer may be from the reference's.", ge=0)
    )
    extra: bool = field(default=False, metadata=about("Its points count, but not in the maximum."))
    dropped: bool = field(default=False, metadata=about("It stays in the lesson, ungraded."))


@dataclass(frozen=True)
class Stage(Strict):
    name: str = field(metadata=about("Its folder in assignments/.", pattern=IDENTIFIER))
    title: str = field(metadata=about("Its name in reports."))
    notebook: str = field(
        default="",
        metadata=about("The notebook that students get.", pattern=rf"{_IN_A_FOLDER}\.ipynb$"),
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
    file: str = field(
        default="",
        metadata=about("A module or program that students write.", pattern=rf"{_IN_A_FOLDER}\.py$"),
    )
    weight: float | None = field(
        default=None, metadata=about("In the term's total. Default: its points.", ge=0)
    )
    modules: list[str] = field(
        default_factory=list,
        metadata=about("Other Python files that students write or edit, and hand in with it."),
    )

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises if not exercise.extra)

    @property
    def hand_in(self) -> str:
        return self.notebook or self.file

    @property
    def module(self) -> str:
        """The name of its `file`, without a folder."""
        return PurePosixPath(self.file).name

    def student_path(self, name: str) -> str:
        """The path, in a student's folder, of a file that lies beside its lesson."""
        return PurePosixPath(self.hand_in).parent.joinpath(name).as_posix()

    def of_kind(self, *kinds: str) -> list[Exercise]:
        return [exercise for exercise in self.exercises if exercise.kind in kinds]

    @property
    def exercise_names(self) -> list[str]:
        return [exercise.name for exercise in self.exercises]


@dataclass(frozen=True)
class Assignment(Strict):
    """One or more stages that are handed in together, with one deadline and one grade."""

    name: str = field(metadata=about("Its name in commands and exports.", pattern=IDENTIFIER))
    stages: list[str] = field(metadata=about("The names of its parts.", min_length=1))
    title: str = field(default="", metadata=about("Its name in reports. Default: its `name`."))
    due: Moment | None = field(default=None, metadata=about("The deadline of all its parts."))
    weight: float | None = field(
        default=None, metadata=about("In the term's total. Default: its points.", ge=0)
    )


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
    free_days: int = field(
        default=0,
        metadata=about("Late days that cost nothing, for each student over the term.", ge=0),
    )


@dataclass(frozen=True)
class Term(Strict):
    drop_lowest: int = field(
        default=0, metadata=about("How many of a student's lowest grades leave the total.", ge=0)
    )


@dataclass(frozen=True)
class Extension(Strict):
    student: str = field(metadata=about("An id, username or email address; a number in quotes."))
    due: Moment = field(metadata=about("This student's deadline."))
    stage: str = field(default="", metadata=about("The stage or assignment whose deadline moves."))
    assignment: str = field(default="", metadata=about("It can be given in place of `stage`."))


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
    packages: list[str] = field(
        default_factory=list, metadata=about("What the course imports, by pip's names for them.")
    )
    term: Term = field(default_factory=Term, metadata=about("How the stages add up."))
    assignments: list[Assignment] = field(
        default_factory=list, metadata=about("Groups of stages that are handed in together.")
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

    @property
    def assignments(self) -> list[Assignment]:
        """Return the graded assignments, in the order of their first stages."""
        found = map(self.assignment_of, self.graded_stages)
        return list({assignment.name: assignment for assignment in found}.values())

    def with_settings(self, **changes: Any) -> "Course":
        return replace(self, settings=replace(self.settings, **changes))

    def assignment_of(self, stage: Stage) -> Assignment:
        """Return the assignment that lists a stage, or else a new one made of that stage alone."""
        listed = (a for a in self.settings.assignments if stage.name in a.stages)
        return next(
            listed, Assignment(stage.name, [stage.name], stage.title, stage.due, stage.weight)
        )

    def parts_of(self, assignment: Assignment) -> list[Stage]:
        return [stage for stage in self.settings.stages if stage.name in assignment.stages]

    def handed_in_with(self, stage: str) -> list[str]:
        """Return the names of the graded parts of a stage's assignment, its own among them."""
        listed = next((a.stages for a in self.settings.assignments if stage in a.stages), [])
        return [part.name for part in self.graded_stages if part.name in listed] or [stage]

    def stages_named(self, names: Iterable[str]) -> list[Stage]:
        """Return the stages that `--stage` options name. An assignment stands for all its parts."""
        meanings = {stage.name: [stage.name] for stage in self.settings.stages}
        meanings |= {assignment.name: assignment.stages for assignment in self.settings.assignments}
        wanted: set[str] = set()
        for name in names:
            if name not in meanings:
                raise GuesskitError(unknown_name("stage or assignment", name, list(meanings)))
            wanted.update(meanings[name])
        return [stage for stage in self.settings.stages if stage.name in wanted]

    def stage_file(self, stage: Stage, name: str) -> Path:
        return self.folder / ("" if self.is_pack else "assignments") / stage.name / name

    def reference_file(self, stage: Stage) -> Path:
        """A stage with test cells has a solved notebook."""
        path = self.folder / "reference_solution" / f"{stage.name}.py"
        return path.with_suffix(".ipynb") if stage.of_kind("cell") else path

    def lesson_file(self, stage: Stage) -> Path:
        notebook = self.stage_file(stage, "lesson.ipynb")
        return notebook if notebook.is_file() else self.stage_file(stage, "lesson.md")

    def stage(self, name: str) -> Stage:
        for stage in self.settings.stages:
            if stage.name == name:
                return stage
        raise GuesskitError(unknown_name("stage", name, [s.name for s in self.graded_stages]))

    def exercise(self, name: str) -> tuple[Stage, Exercise]:
        known = {e.name: (stage, e) for stage in self.graded_stages for e in stage.exercises}
        if name not in known:
            raise GuesskitError(unknown_name("exercise", name, list(known)))
        return known[name]

    def limits_for(self, exercise: Exercise) -> Limits:
        limits = self.settings.limits
        return replace(limits, call_seconds=exercise.call_seconds or limits.call_seconds)


def unknown_name(kind: str, name: str, known: list[str]) -> str:
    """Say that a name is unknown, and what was probably meant."""
    if close := get_close_matches(name, known, n=1):
        return f"There is no {kind} `{name}`. Did you mean `{close[0]}`?"
    return f"There is no {kind} `{name}`. Choose from: {', '.join(known) or '(none)'}."


# Code that earns this share of a game's points is that game, whatever it is called.
MIN_GAME_SHARE = 0.5


@dataclass(frozen=True)
class StageFacts:
    """Holds the facts learnt by running a stage's checks on its reference solution.

    A student pack stores these facts, because a pack has no reference solution to run.
    """

    game: str | None = None  # the exercise that the checks play, if they play exactly one
    game_rules: list[str] = field(default_factory=list)  # the titles of that exercise's rules
    names: list[str] = field(default_factory=list)  # what the checks look up in student code
    # The exercises in which the reference gives an iterator. Only there may one act as a list.
    with_iterators: list[str] = field(default_factory=list)

    def main_exercise(self, stage: Stage) -> str | None:
        """Return the name of the stage's first program exercise that is not dropped, or its game.

        A file that defines none of the stage's names may still be an answer to that exercise.
        """
        programs = [exercise.name for exercise in stage.of_kind("program") if not exercise.dropped]
        return programs[0] if programs else self.game
