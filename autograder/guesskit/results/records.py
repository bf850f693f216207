"""The records that grading produces. Every report is a view of them, and their text is plain text.

The gradebook and results.json store them under these field names, so do not rename a field.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

# "answered" means that the answer has the right form, and that its worth is not known here.
Status = Literal["passed", "failed", "missing", "error", "timeout", "answered"]
Points = int | float  # With both types, a stored 0 is read back as 0 and not as 0.0.


@dataclass(frozen=True)
class TracedFunction:
    """The source of a function that ran in a trace."""

    name: str
    place: str  # where its first line is, such as: cell 12, line 3
    first: int  # that line's number
    lines: list[str]


@dataclass(frozen=True)
class TraceStep:
    """A line that is about to run, or one that has just returned or raised."""

    function: int  # an index into `Trace.functions`
    call: int  # All the steps of one call have the same number.
    line: int
    changed: dict[str, str]  # the variables that have changed since the call's last step
    output: int  # how many entries of `Trace.output` have appeared so far
    skipped: bool = False  # Some steps before this one are left out.
    returns: str | None = None
    raises: str | None = None


@dataclass(frozen=True)
class Trace:
    """One run of a student's code, line by line."""

    functions: list[TracedFunction]
    steps: list[TraceStep]
    output: list[list[str]]  # Each entry has what was printed, and perhaps what was then typed.

    @property
    def start(self) -> int:
        """Return the step to show first: the final error, or else a game's last input."""
        if self.steps[-1].raises:
            return min(i for i in range(len(self.steps)) if all(s.raises for s in self.steps[i:]))
        inputs = [index for index, entry in enumerate(self.output) if len(entry) > 1]
        after = (i for i, step in enumerate(self.steps) if inputs and step.output > inputs[-1])
        return next(after, 0)

    def code(self, step: TraceStep) -> str:
        """Return the text of a step's line."""
        function = self.functions[step.function]
        return "".join(function.lines[step.line - function.first :][:1]).strip()


@dataclass(frozen=True)
class TranscriptLine:
    """One line of a game's transcript."""

    text: str  # what the game printed
    typed: str | None = None  # what the player typed at the end of that line
    wrong: bool = False  # The line is part of the first turn that goes wrong.


@dataclass(frozen=True)
class Evidence:
    """The smallest case that breaks a rule."""

    call: str = ""  # such as: get_hint(3, 1, 2)
    rows: list[tuple[str, str]] = field(default_factory=list)  # such as: ("expected", '"Warmer"')
    transcript: list[TranscriptLine] = field(default_factory=list)
    reason: str = ""  # what is wrong, in a sentence or two
    place: str = ""  # such as: cell 12, line 3
    code: str = ""  # the student's own line at that place
    replay: str = ""  # a call that plays the transcript again in a notebook
    trace: Trace | None = field(default=None, compare=False, repr=False)  # the run, line by line
    # A case is hidden if its rule is, unless this says otherwise. For example, what the code did
    # after a hidden test may reveal that test.
    is_hidden: bool | None = field(default=None, compare=False)


@dataclass(frozen=True)
class RuleResult:
    """The points that one rule of an exercise has earned."""

    title: str
    status: Status
    score: Points
    max_score: Points
    hidden: bool = False
    evidence: Evidence | None = None
    excused_by: str = ""  # It counts as passed, because it only repeats this rule's failure.


@dataclass(frozen=True)
class Doubt:
    """A reason to hold a score for a person. `reasons.REASONS` has the words for each `code`.

    Only in `SubmissionResult.remarks` is one shown without holding the score.
    """

    code: str  # which reason it is, such as: over_budget
    facts: dict[str, Any] = field(default_factory=dict)  # the values that fill in its sentence
    place: str = ""  # where in the student's code, such as: cell 12, line 3
    line: str = ""  # the student's own line at that place


@dataclass(frozen=True)
class CodeExcerpt:
    """One of the student's definitions, as they wrote it."""

    place: str  # where its first line is, such as: cell 12, line 3
    first: int  # that line's number
    lines: list[str]


@dataclass(frozen=True)
class RepairedLine:
    """A line of the student's that a repair changes. Nothing here comes from other code."""

    cell: int | None  # It is None in a script or a module.
    line: int  # For an added line, this is the line before it.
    text: str  # the whole line, with its indentation
    place: str  # such as: cell 12, line 3
    action: Literal["change", "add", "delete", "move"] = "change"
    remark: str = ""  # a true clause about the line, such as: the loop stops one item too early
    columns: tuple[int, int] | None = None  # the slice of `text` that has to change, if a part does
    excerpt: int = 0  # an index into `Repair.code`


@dataclass(frozen=True)
class Repair:
    """The smallest change found that makes an exercise pass its rules. It never changes a score.

    A student may see `lines` and `code`, unless the repair is a rewrite. The other fields hold the
    fix, which may come from another student's work, so only the instructor may see them.
    """

    lines: list[RepairedLine]
    code: list[CodeExcerpt]
    is_rewrite: bool = False  # It keeps less than half of the student's statements.
    source: str = ""  # the repaired definitions, as Python that can be run after the submission
    diff: str = ""  # the change as a unified diff, without file names
    summary: str = ""  # the change in a few words, such as: `x < seq[i]` becomes `x <= seq[i]`
    key: str = ""  # Repairs that differ only in the names of variables have the same key.


@dataclass(frozen=True)
class ExerciseResult:
    """The score and the feedback for one exercise of one hand-in."""

    name: str
    status: Status
    score: Points
    max_score: Points
    mistake: str | None = None  # the name of the known mistake that it behaves like, or a pattern
    explanation: str = ""  # that mistake's explanation
    notes: list[str] = field(default_factory=list)  # such as which helper is the cause
    evidence: Evidence | None = None  # the one case to show first
    rules: list[RuleResult] = field(default_factory=list)
    needs_review: bool = False  # The score is held until a person has looked at it.
    doubts: list[Doubt] = field(default_factory=list)  # why it is held
    extra: bool = False  # Its points are extra credit, and are not part of the maximum.
    by_hand: bool = False  # A person marks it.
    answer: str = ""  # the written answer for that person to read
    skipped: list[str] = field(default_factory=list)  # checks that count for nobody
    style: list[str] = field(default_factory=list)  # remarks, which never cost points
    repair: Repair | None = None  # It is sought after grading, and only if the exercise fails.
    hidden_notes: list[str] = field(default_factory=list)  # the `notes` that a hidden test added

    @property
    def share(self) -> float:
        """Return the share of its points earned, or of its rules passed if it has no points."""
        if self.max_score:
            return self.score / self.max_score
        return sum(rule.status == "passed" for rule in self.rules) / max(len(self.rules), 1)

    @property
    def is_done(self) -> bool:
        """Return whether nothing is left for the student to do."""
        return self.status in ("passed", "answered")


@dataclass(frozen=True)
class ManualChange:
    """A score or a comment from the instructor."""

    exercise: str | None  # It is None for a change to the whole submission.
    score: float | None = None  # It is None if there is only a comment.
    comment: str = ""
    automatic: float | None = None  # the score that it replaces, if there was one
    items: list[tuple[str, float]] = field(default_factory=list)  # rubric items and their points


@dataclass(frozen=True)
class LineComment:
    """A marker's comment on one line of a student's code."""

    place: str  # such as: cell 12, line 3
    code: str  # the text of that line
    text: str


@dataclass(frozen=True)
class SubmissionResult:
    """One student's result for one stage, with lateness and manual changes applied."""

    student: str  # unique in the class: the LMS's id for the student, or a folder's name
    stage: str | None  # It is None if nothing could be graded, and `notes` says why.
    file: str
    exercises: list[ExerciseResult] = field(default_factory=list)  # with any manual scores
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)  # why it is held, in words
    name: str = ""  # It is only for display: two students may have the same name.
    provisional: bool = False  # The score is held for a person, and is not exported.
    submitted: str | None = None  # the LMS's time of the attempt, in ISO 8601
    late_days: int = 0
    late_penalty: float = 0  # points, already taken off `score`
    manual: list[ManualChange] = field(default_factory=list)
    points: float = 0  # the stage's maximum, for work that has no `exercises`
    doubts: list[Doubt] = field(default_factory=list)  # those about the whole submission
    remarks: list[Doubt] = field(default_factory=list)  # These do not hold the score.
    free_days: int = 0  # how many of the `late_days` cost nothing
    excused: bool = False  # It is left out of every total.
    meant_for: str | None = None  # the likely stage, if `stage` is None
    due: str | None = None  # this student's deadline, in ISO 8601
    lines: list[LineComment] = field(default_factory=list)
    untimed: bool = False  # Lateness costs points, but no time is known, so it is not exported.
    lms_deducts: bool = False  # The LMS takes its own late penalty off this score.

    @property
    def score(self) -> float:
        """Return the score that counts. It has no meaning if `stage` is None."""
        for change in self.manual:
            if change.exercise is None and change.score is not None:
                return change.score
        return round(sum(exercise.score for exercise in self.exercises) - self.late_penalty, 2)

    @property
    def max_score(self) -> float:
        return maximum(self.exercises) or self.points


def maximum(results: Iterable[ExerciseResult]) -> float:
    """Return the points that these exercises are worth, without extra credit."""
    return round(sum(result.max_score for result in results if not result.extra), 2)


def load_exercise_result(data: dict[str, Any]) -> ExerciseResult:
    """Rebuild an exercise's result from its JSON form."""
    return _result_adapter().validate_python(data)  # type: ignore[no-any-return]


@cache
def _result_adapter() -> Any:
    from pydantic import TypeAdapter  # `check()` uses this module, and must run without pydantic.

    return TypeAdapter(ExerciseResult)
