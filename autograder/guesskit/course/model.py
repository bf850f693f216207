"""Define the records that describe a course: its settings, stages, exercises and deadlines.

They are plain dataclasses, so that a notebook can use them where pydantic cannot be installed.
`course.load` has pydantic check course.yaml against them, and course.schema.json is made from them.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import MISSING, dataclass, field, replace
from datetime import datetime
from difflib import get_close_matches
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Literal, TypeVar, dataclass_transform

from guesskit._util.errors import GuesskitError

T = TypeVar("T")

COURSE_FORMAT = 1
IDENTIFIER = r"^[A-Za-z_][A-Za-z0-9_]*$"
_NOTEBOOK, _PYTHON_FILE = (rf"^(\w[\w .-]*/)?\w[\w .-]*\.{suffix}$" for suffix in ("ipynb", "py"))

Kind = Literal[
    "function", "class", "variable", "program", "choice", "number", "written", "manual", "cell"
]
BY_HAND = ("written", "manual")  # A person marks exercises of these kinds.
QUESTIONS = ("choice", "number")
REPAIRABLE = ("function", "class", "program")  # Only these kinds are code that may get a repair.
NAMED = ("function", "class", "variable", *QUESTIONS)  # The student defines the exercise's name.

# A stage that is a part of an assignment may not set these keys, because the assignment does. Each
# value is the key's name in error messages.
ASSIGNMENT_KEYS = {
    "weight": "weight",
    "opens": "opening time",
    "teams": "rule for teams",
    "attempts": "rule for attempts",
}

# Code that earns this share of a game's points counts as that game, whatever it is called.
MIN_GAME_SHARE = 0.5


def setting(about: str, *, default: Any = MISSING, factory: Any = MISSING, **limits: object) -> Any:
    """Declare a key of course.yaml, with its description and pydantic's limits on its value."""
    metadata = {"description": about, **limits}
    return field(default=default, default_factory=factory, metadata=metadata)


@dataclass_transform(frozen_default=True, field_specifiers=(setting,))
def yaml_record(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass for which pydantic refuses unknown keys."""
    cls.__pydantic_config__ = {"extra": "forbid", "allow_inf_nan": False}  # type: ignore[attr-defined]
    return dataclass(frozen=True)(cls)


def read_moment(text: str) -> datetime:
    """Parse a deadline, which may have a UTC offset. A date alone means the end of that day."""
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


@dataclass(frozen=True)
class _CheckedBy:
    """Has pydantic call `check` on a string, without this module having to import pydantic."""

    check: Callable[[str], object]  # It raises ValueError to refuse the string.

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        def validate(text: str) -> str:
            self.check(text)
            return text

        return core_schema.no_info_after_validator_function(validate, handler(source))


Moment = Annotated[str, _CheckedBy(read_moment)]
ZoneName = Annotated[str, _CheckedBy(_check_zone)]


@yaml_record
class Limits:
    call_seconds: float = setting("Processor time for one call, or one game.", default=2, gt=0)
    rule_seconds: float = setting("Processor time for one batch of calls.", default=30, gt=0)
    memory_mb: int = setting("The memory that student code may use.", default=1024, ge=128)
    output_kb: int = setting("How much text one call may print.", default=1000, gt=0)


@yaml_record
class Exercise:
    name: str = setting("The name that students define.", pattern=IDENTIFIER)
    points: float = setting("Its rules share these points. With 0, it is only practice.", ge=0)
    kind: Kind = setting("Leave it out for a function, class or variable.", default="function")
    uses: list[str] = setting(
        "Earlier exercises that it may call. A bug in one costs points only there.", factory=list
    )
    or_globals: list[str | None] = setting(
        "For each argument, a global variable that may stand in for it, or null.", factory=list
    )
    call_seconds: float | None = setting("Replaces limits.call_seconds.", default=None, gt=0)
    choices: list[str] = setting("The options of a multiple-choice question.", factory=list)
    tolerance: float = setting("How far off a numeric answer may be.", default=0, ge=0)
    extra: bool = setting("Its points count, but not in the maximum.", default=False)
    dropped: bool = setting("It stays in the lesson, but is not graded.", default=False)
    nbgrader_id: str = setting("The id of the nbgrader cell that it came from.", default="")


@yaml_record
class Attempts:
    """These settings apply to hand-ins on the course server and on Gradescope."""

    limit: int | None = setting("How often a student may hand in.", default=None, ge=1)
    minutes_between: float = setting("The least time between two hand-ins.", default=0, ge=0)
    counts: Literal["last", "best"] = setting("Which attempt gives the grade.", default="last")


_OPENS = "The course server hides it until this time."
_TEAMS = "On the course server, one member's hand-in counts for their group on the roster."
_OWN_ATTEMPTS = "This replaces the course's `attempts`."


@yaml_record
class Stage:
    name: str = setting("The name of its folder in assignments/.", pattern=IDENTIFIER)
    title: str = setting("Its name in reports.")
    notebook: str = setting("The notebook that students get.", default="", pattern=_NOTEBOOK)
    file: str = setting("A Python file that students write.", default="", pattern=_PYTHON_FILE)
    modules: list[str] = setting("Other Python files that students hand in with it.", factory=list)
    rules: dict[str, Any] = setting("The values that its given.py declares.", factory=dict)
    exercises: list[Exercise] = setting("Its exercises, in the lesson's order.", factory=list)
    due: Moment | None = setting("Its deadline: 2026-09-24 23:59, or just a date.", default=None)
    weight: float | None = setting("Its weight in the term, if not its points.", default=None, ge=0)
    opens: Moment | None = setting(_OPENS, default=None)
    teams: bool = setting(_TEAMS, default=False)
    attempts: Attempts | None = setting(_OWN_ATTEMPTS, default=None)

    @property
    def points(self) -> float:
        return sum(exercise.points for exercise in self.exercises if not exercise.extra)

    @property
    def exercise_names(self) -> list[str]:
        return [exercise.name for exercise in self.exercises]

    @property
    def hand_in(self) -> str:
        """Return the path of the main file that students hand in for this stage."""
        return self.notebook or self.file

    @property
    def hand_in_name(self) -> str:
        """Return the name of the main file, without its folder."""
        return PurePosixPath(self.hand_in).name

    @property
    def module(self) -> str:
        """Return the name of the stage's `file`, without its folder."""
        return PurePosixPath(self.file).name

    def student_path(self, name: str) -> str:
        """Return the path, in a student's folder, of a file that lies next to the lesson."""
        return PurePosixPath(self.hand_in).parent.joinpath(name).as_posix()

    def of_kind(self, *kinds: str) -> list[Exercise]:
        return [exercise for exercise in self.exercises if exercise.kind in kinds]


@yaml_record
class Assignment:
    """An assignment is one or more stages that are handed in together and get one grade."""

    name: str = setting("Its name in commands and exports.", pattern=IDENTIFIER)
    stages: list[str] = setting("The names of its parts.", min_length=1)
    title: str = setting("Its name in reports, if not its `name`.", default="")
    due: Moment | None = setting("The deadline of all its parts.", default=None)
    weight: float | None = setting("Its weight in the term, if not its points.", default=None, ge=0)
    opens: Moment | None = setting(_OPENS, default=None)
    teams: bool = setting(_TEAMS, default=False)
    attempts: Attempts | None = setting(_OWN_ATTEMPTS, default=None)


@yaml_record
class LatePolicy:
    percent_per_day: float = setting("How much each late day takes off the score.", ge=0, le=100)
    grace_minutes: int = setting("Work this soon after the deadline is on time.", default=0, ge=0)
    zero_after_days: int | None = setting("Work later than this scores 0.", default=None, ge=0)
    free_days: int = setting("Each student's free late days for the whole term.", default=0, ge=0)


@yaml_record
class Term:
    drop_lowest: int = setting("How many of a student's lowest grades to drop.", default=0, ge=0)


@yaml_record
class Extension:
    student: str = setting("An id, username or email address. Put a number in quotes.")
    due: Moment = setting("This student's deadline.")
    stage: str = setting("The stage or assignment whose deadline moves.", default="")
    assignment: str = setting("It can be given in place of `stage`.", default="")


@yaml_record
class Settings:
    format: int = setting("The version of this file's format.")
    title: str = setting("The course's name.")
    stages: list[Stage] = setting("There is one stage for each lesson.", min_length=1)
    assignments: list[Assignment] = setting("Stages that are handed in together.", factory=list)
    packages: list[str] = setting("What the course imports, as pip names them.", factory=list)
    seed: int = setting("The seed for the hidden checks' cases. Keep it secret.", default=0)
    limits: Limits = setting("The limits on student code.", factory=Limits)
    timezone: ZoneName | None = setting("The deadlines' zone, such as Europe/Paris.", default=None)
    late: LatePolicy | None = setting("What lateness costs.", default=None)
    extensions: list[Extension] = setting("Later deadlines for single students.", factory=list)
    term: Term = setting("How the assignments add up to the term's total.", factory=Term)
    attempts: Attempts = setting("How often work may be handed in.", factory=Attempts)


@dataclass(frozen=True)
class Course:
    """Represents a course's source folder, or the student pack that was built from it."""

    settings: Settings
    folder: Path
    is_pack: bool = False

    @property
    def exercise_names(self) -> set[str]:
        """Return the names of the exercises in all graded stages."""
        return {name for stage in self.graded_stages for name in stage.exercise_names}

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
        if listed := next((a for a in self.settings.assignments if stage.name in a.stages), None):
            return listed
        own = {key: getattr(stage, key) for key in ("title", "due", *ASSIGNMENT_KEYS)}
        return Assignment(stage.name, [stage.name], **own)

    def assignment(self, name: str) -> Assignment:
        """Return the graded assignment that has this name, or that has a part with this name."""
        for assignment in self.assignments:
            if name == assignment.name or name in assignment.stages:
                return assignment
        raise GuesskitError(unknown_name("assignment", name, [a.name for a in self.assignments]))

    def find_assignment(self, name: str) -> Assignment | None:
        """Return the graded assignment that has exactly this name, or None if there is none."""
        return next((one for one in self.assignments if one.name == name), None)

    def attempts_for(self, assignment: Assignment) -> Attempts:
        return assignment.attempts or self.settings.attempts

    def graded_parts(self, assignment: Assignment) -> list[str]:
        """Return the names of an assignment's parts that have exercises, in the course's order."""
        return [stage.name for stage in self.parts_of(assignment) if stage.exercises]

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
        """Return the path of a stage's reference solution: a notebook if it has test cells."""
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

    def helpers_of(self, exercise: Exercise) -> list[Exercise]:
        """Return the exercises that one `uses`, with those that they use, in the course's order."""
        used, every = set(exercise.uses), [e for s in self.graded_stages for e in s.exercises]
        for other in reversed(every):
            if other.name in used:
                used.update(other.uses)
        return [other for other in every if other.name in used]

    def limits_for(self, exercise: Exercise) -> Limits:
        limits = self.settings.limits
        return replace(limits, call_seconds=exercise.call_seconds or limits.call_seconds)


@dataclass(frozen=True)
class StageFacts:
    """Holds the facts that are learnt by running a stage's checks on its reference solution.

    A student pack stores these facts, because a pack has no reference solution to run.
    """

    game: str | None = None  # This is the exercise that the checks play, if they play just one.
    game_rules: list[str] = field(default_factory=list)  # These are the titles of the game's rules.
    names: list[str] = field(default_factory=list)  # The checks look these up in student code.
    # In these exercises the reference gives an iterator, so a student's may be used as a list.
    with_iterators: list[str] = field(default_factory=list)

    def main_exercise(self, stage: Stage) -> str | None:
        """Return the name of the stage's first program exercise that is not dropped, or its game.

        A file that defines none of the stage's names may still be an answer to that exercise.
        """
        programs = [exercise.name for exercise in stage.of_kind("program") if not exercise.dropped]
        return programs[0] if programs else self.game


def unknown_name(kind: str, name: str, known: list[str]) -> str:
    """Return a message that says that a name is unknown, and what was probably meant."""
    if close := get_close_matches(name, known, n=1):
        return f"There is no {kind} `{name}`. Did you mean `{close[0]}`?"
    return f"There is no {kind} `{name}`. Choose from: {', '.join(known) or '(none)'}."
