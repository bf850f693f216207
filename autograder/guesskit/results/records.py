"""The records of a grading. Every report is a view of them. All of their text is plain text."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class TracedFunction:
    name: str
    place: str  # of its first line
    first: int  # that line's number
    lines: list[str]


@dataclass(frozen=True)
class TraceStep:
    """A line that is about to run; or one that has returned, or raised."""

    function: int  # its place among the trace's
    call: int  # the same for all the steps of one call
    line: int
    changed: dict[str, str]  # the variables that differ from the call's last step
    output: int  # how many pieces there are so far
    skipped: bool = False  # steps before this one are left out
    returns: str | None = None
    raises: str | None = None


@dataclass(frozen=True)
class Trace:
    functions: list[TracedFunction]
    steps: list[TraceStep]
    output: list[list[str]]  # each piece: what was printed, and perhaps what was then typed

    @property
    def start(self) -> int:
        """The step to open at: an error that ends it, or else the last entry of a game."""
        if self.steps[-1].raises:
            return min(i for i in range(len(self.steps)) if all(s.raises for s in self.steps[i:]))
        entries = [place for place, piece in enumerate(self.output) if piece[1:]]
        after = (i for i, step in enumerate(self.steps) if entries and step.output > entries[-1])
        return next(after, 0)

    def code(self, step: TraceStep) -> str:
        function = self.functions[step.function]
        return "".join(function.lines[step.line - function.first :][:1]).strip()


def trace_from_dict(data: dict[str, Any]) -> Trace:
    functions = [TracedFunction(**function) for function in data["functions"]]
    return Trace(functions, [TraceStep(**step) for step in data["steps"]], data["output"])


# "answered": there is an answer of the right form, and its worth is not known here.
Status = Literal["passed", "failed", "missing", "error", "timeout", "answered"]


@dataclass(frozen=True)
class TranscriptLine:
    """One line of a game's transcript."""

    text: str  # what the game printed
    typed: str | None = None  # what the player typed at the end of that line
    wrong: bool = False  # part of the first turn that goes wrong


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
    trace: Trace | None = field(default=None, compare=False, repr=False)  # its run, step by step


@dataclass(frozen=True)
class RuleResult:
    title: str
    status: Status
    score: float
    max_score: float
    hidden: bool = False
    evidence: Evidence | None = None
    excused_by: str = ""  # the rule whose fault kept it from being tried. It counts as passed.


@dataclass(frozen=True)
class Doubt:
    """Why a score is not final. `doubts.py` and `reasons.py` list the codes, and make the words."""

    code: str
    facts: dict[str, Any] = field(default_factory=dict)
    place: str = ""  # such as: cell 12, line 3
    line: str = ""  # the student's own line at that place


@dataclass(frozen=True)
class ExerciseResult:
    name: str
    status: Status
    score: float
    max_score: float
    mistake: str | None = None  # the name of the known mistake that it behaves like, or a pattern
    explanation: str = ""  # that mistake's explanation
    notes: list[str] = field(default_factory=list)  # such as which helper is the cause
    evidence: Evidence | None = None  # the one case to show first
    rules: list[RuleResult] = field(default_factory=list)
    needs_review: bool = False  # the grader could not decide, so the score is not final
    doubts: list[Doubt] = field(default_factory=list)  # why not
    extra: bool = False  # its points are no part of the maximum
    by_hand: bool = False  # a person marks it
    answer: str = ""  # what that person reads
    skipped: list[str] = field(default_factory=list)  # checks that count for nobody
    style: list[str] = field(default_factory=list)  # remarks, which never cost points

    @property
    def share(self) -> float:
        """Of its points. For practice, of its rules."""
        if self.max_score:
            return self.score / self.max_score
        return sum(rule.status == "passed" for rule in self.rules) / max(len(self.rules), 1)

    @property
    def is_done(self) -> bool:
        """Whether nothing is left for the student to do."""
        return self.status in ("passed", "answered")


@dataclass(frozen=True)
class ManualChange:
    """A score or a comment from the instructor."""

    exercise: str | None  # None: about the whole submission
    score: float | None = None  # None: only a comment
    comment: str = ""
    automatic: float | None = None  # the score that it replaces, if there was one
    items: list[tuple[str, float]] = field(default_factory=list)  # a rubric's, with their points


@dataclass(frozen=True)
class LineComment:
    place: str  # such as: cell 12, line 3
    code: str  # what stood there
    text: str


@dataclass(frozen=True)
class SubmissionResult:
    student: str  # unique in the class: the LMS's id for the student, or a folder's name
    stage: str | None  # None: nothing could be graded, and `notes` says why
    file: str
    exercises: list[ExerciseResult] = field(default_factory=list)  # manual scores are in place
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)  # why a person should look at it
    name: str = ""  # for display, where known; two students may share one
    provisional: bool = False  # the score waits for a person, and is not exported
    submitted: str | None = None  # the LMS's time of the attempt, in ISO 8601
    late_days: int = 0
    late_penalty: float = 0  # points, already taken off `score`
    manual: list[ManualChange] = field(default_factory=list)
    points: float = 0  # the stage's points, for a manual score of work that has no `exercises`
    doubts: list[Doubt] = field(default_factory=list)  # those that are about no one exercise
    remarks: list[Doubt] = field(default_factory=list)  # worth a look, but they hold nothing
    free_days: int = 0  # of `late_days`, those that cost nothing
    excused: bool = False  # it is no part of any total
    meant_for: str | None = None  # where `stage` is None, the one that it is probably for
    due: str | None = None  # this student's deadline, in ISO 8601
    lines: list[LineComment] = field(default_factory=list)

    @property
    def score(self) -> float:
        """What counts. It means nothing where `stage` is None."""
        for change in self.manual:
            if change.exercise is None and change.score is not None:
                return change.score
        return round(sum(exercise.score for exercise in self.exercises) - self.late_penalty, 2)

    @property
    def max_score(self) -> float:
        return maximum(self.exercises) or self.points


def maximum(results: Iterable[ExerciseResult]) -> float:
    return round(sum(result.max_score for result in results if not result.extra), 2)


def exercise_from_dict(data: dict[str, Any]) -> ExerciseResult:
    """The inverse of `dataclasses.asdict`, after a trip through JSON."""
    rules = [RuleResult(**{**r, "evidence": _evidence(r["evidence"])}) for r in data["rules"]]
    doubts = [Doubt(**doubt) for doubt in data.get("doubts", [])]
    evidence = _evidence(data["evidence"])
    return ExerciseResult(**{**data, "evidence": evidence, "rules": rules, "doubts": doubts})


def _evidence(data: dict[str, Any] | None) -> Evidence | None:
    if data is None:
        return None
    rows = [(label, text) for label, text in data["rows"]]
    trace = trace_from_dict(data["trace"]) if data.get("trace") else None
    transcript = [TranscriptLine(**line) for line in data["transcript"]]
    return Evidence(**{**data, "rows": rows, "transcript": transcript, "trace": trace})
