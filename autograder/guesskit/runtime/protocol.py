"""List every message between the checking process and a process that runs student code.

The checking process sends a request, and the child sends one reply. Before it replies, the child
may ask questions, and the answer to a question may begin with further requests.

Messages to the child are marshalled. Messages from the child are JSON, and student code may have
written them, so `read_message` checks every field against its type. In a notebook's own kernel the
same records are passed to a `Runner` directly.
"""

import json
import marshal
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, is_dataclass
from functools import cache, cached_property, lru_cache
from types import CodeType, UnionType
from typing import Any, Generic, TypeVar, get_args, get_origin, get_type_hints

Encoded = Any  # An encoded value is JSON data, as `encoding.encode` returns it.


@dataclass(frozen=True)
class RunLimits:
    """These limits apply to student code. The defaults are for code that runs outside a course."""

    call_seconds: float = 5
    rule_seconds: float = 60
    memory_mb: int = 1024
    output_kb: int = 100
    timeout_factor: float = 1  # Code is stopped only at this many times a time limit.


@dataclass
class CodeStep:
    """A step is one top-level statement of the student's program, compiled and ready to run."""

    code: CodeType
    seconds: float = 0  # The statement may run for this long.
    binds: Sequence[str] = ()
    may_crash: bool = True  # Only such a step is announced with `StepStarted`.
    cell: str | None = None  # The first statement of a notebook cell carries the cell's text.
    ends_cell: bool = False
    asks: bool = False  # The statement may call `input()`.
    in_game: bool = False


class RepeatedSteps(list[CodeStep]):
    """These steps are sent with many requests, so each side packs or unpacks them only once."""

    @cached_property
    def packed(self) -> bytes:
        return marshal.dumps(_flatten(list(self)))


@dataclass(frozen=True)
class Plan:
    """A plan says what a check will type into one game, and how the game's random draws fall."""

    entries: Sequence[str]
    seed: int = 0
    steer: str | None = None  # "low" or "high" forces the first draws to that extreme.
    follows: bool = False  # The global variables stay as the previous game left them.
    interactive: bool = False  # After the entries, the check is asked for more.
    literal: bool = False  # The entries are typed at any prompt, even at a side question.
    ends_input: bool = False  # After the entries, `input()` raises EOFError.


@dataclass
class LentHelper:
    """A lent helper is a function or variable of the reference that replaces the student's."""

    name: str
    stage: str
    is_variable: bool = False
    value: Encoded = None  # Only a lent variable has a value.
    or_globals: Sequence[str | None] = ()
    is_pure: bool = False  # The same arguments always give the same answer.
    answers: dict[bytes, bytes] = field(default_factory=dict)  # Calls and results are marshalled.


@dataclass
class Problem:
    """A problem says why student code did not finish. `feedback/explain.py` words each kind."""

    kind: str
    # The student's own frames, innermost first, are each a file, a line and a function.
    stack: list[tuple[str, int, str]] = field(default_factory=list)
    name: str = ""  # This name is undefined, or its function is still blank.
    seconds: float = 0  # The kind "budget" says how much time the whole hand-in had.
    # The kind "signature" has the function's parameters, and the arguments that did not fit.
    takes: list[str] = field(default_factory=list)
    given: int = 0
    named: list[str] = field(default_factory=list)
    # The kinds "error" and "memory" describe an exception.
    type: str = ""
    message: str = ""
    lacks: str = ""  # This file or package was not found.
    guard: bool = False  # A guard of the sandbox may have caused the exception.
    values: dict[str, str] = field(default_factory=dict)  # The failing frame had these values.
    overwritten: list[str] = field(default_factory=list)  # Variables hide these built-ins.
    known: list[str] = field(default_factory=list)  # These names exist, unlike `name`.
    # An exception from a call has these fields too, so that the check can raise it again.
    error_class: Any = None
    object: Encoded = None
    text: str = ""
    args: Encoded = None
    from_callback: int | None = None


@dataclass
class RecordedFunction:
    """This says where a traced function's source is. `first` and `last` are line numbers."""

    file: str
    name: str
    first: int
    last: int


@dataclass
class RecordedStep:
    """This is a `results.records.TraceStep` with all its variables, not just the changed ones."""

    function: int
    call: int
    line: int
    variables: dict[str, str]
    output: int
    skipped: bool
    returns: str | None = None
    raises: str | None = None


@dataclass
class RecordedTrace:
    """This is what the tracer saw. `feedback/reruns.py` adds the source, and makes a `Trace`."""

    functions: list[RecordedFunction]
    steps: list[RecordedStep]
    output: list[list[str]]  # Each item is printed text, then any typed line.


@dataclass(frozen=True)
class ProbeSettings:
    """These settings tell the cheat detector how it may examine one test cell's values."""

    decoys: list[Sequence[object]]  # Each group is shaped like one of the test's literals.
    may_keep: bool  # The test would not notice that an object is kept alive.
    may_follow: bool  # The test is not timed, so following its calls cannot fail it.


@dataclass
class Watch:
    """This tells the cheat detector which code is the instructor's, and whether to watch a cell."""

    cells: list[str]  # The instructor's cells have these file names.
    modules: list[str]
    probes: ProbeSettings | None  # Only the test cell that is being scored has them.


@dataclass
class Findings:
    """This is what the cheat detector saw in one test cell."""

    signs: list[tuple[str, str]]  # Each sign of cheating is a code and a detail.
    tools: list[tuple[str, str, str]]  # Each function that was used has a name, author and digest.
    has_probed: bool = False  # A probe ran student code, which may have affected later tests.


# Replies


@dataclass(kw_only=True)
class Reply:
    """Every reply of a child has these fields."""

    took: float = math.inf  # The child says that it used this much processor time.
    overran: bool = False  # A call passed its time limit, though it may not have been stopped.
    refused: bool = False  # The sandbox refused something that student code tried.
    holds: bool = False  # The child keeps objects to which the check has handles.
    files: dict[str, str | None] | None = None  # See `workdir.changed_files`.
    trace: RecordedTrace | None = None


@dataclass
class Definition:
    """A definition's state is "written", "blank", "absent", or "overwritten" by another value."""

    state: str
    needs_arguments: bool = False


@dataclass
class LoadReply(Reply):
    """This reply says what came of running the student's program from the top."""

    problems: list[tuple[int, Problem]]  # Each problem comes with the index of its step.
    missed: list[str]  # Each step may have looked for a file or a package, and gone on without it.
    definitions: dict[str, Definition]
    settled: int  # This many steps ran before the first random draw or `input()`.
    settled_seconds: float


@dataclass
class Outcome:
    """An outcome is what one call returned and printed. In a reply, `value` is still encoded."""

    value: Encoded = None
    printed: str = ""
    problem: Problem | None = None


@dataclass
class ActionReply(Reply, Outcome):
    """This reply is an action's outcome, with the arguments that the action changed."""

    changed: dict[str, Encoded] = field(default_factory=dict)  # The keys are positions.
    is_argument: int | None = None  # The call returned its own argument at this position.


@dataclass
class BatchReply(Reply):
    """This reply lists each distinct outcome of a batch once, and which of them each case got."""

    outcomes: list[Outcome]
    index: list[int]
    shared: bool = False  # Two calls in a row returned the very same list.
    # The arguments that the calls changed are listed by case, and then by position.
    changed: dict[str, dict[str, Encoded]] = field(default_factory=dict)


@dataclass
class GameRecord:
    """This records one game as it was played. A check sees it as a `Dialogue`."""

    printed: list[str] = field(default_factory=list)
    prompts: list[str] = field(default_factory=list)
    typed: list[str] = field(default_factory=list)
    keys: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    draws: list[int] = field(default_factory=list)
    ending: str = "stopped"
    problem: Problem | None = None
    status: int | None = None  # A whole program ended with this exit status.


@dataclass
class PlayReply(Reply):
    games: list[GameRecord]  # A game that had to be stopped is the last.


@dataclass
class CellReply(Reply):
    problem: Problem | None = None
    result: str | None = None  # This is the `repr` of a test cell's value.
    errors: str = ""  # The cell wrote this to stderr.
    findings: Findings | None = None
    figures: list[str] = field(default_factory=list)  # Each is a PNG file, in base64.


@dataclass
class RehearsalReply(Reply):
    answers: dict[str, dict[str, str]]  # Each helper's calls and results are Latin-1 text.


@dataclass
class HelperMessage(Reply):
    """This carries a call or its result between student code and a lent helper, either way."""

    stage: str
    action: str = ""  # The action is empty in a result.
    value: Encoded = None
    parts: list[Encoded] = field(default_factory=list)  # `value` refers to these mutable parts.
    changed: list[tuple[int, Encoded]] = field(default_factory=list)  # Earlier parts have changed.
    printed: str = ""
    random_state: list[Any] | None = None  # Only an impure helper sends it, along with `files`.
    raises: list[tuple[str, str]] | None = None  # An exception has these modules and classes.
    stopped: str = ""  # The code was stopped with this kind of problem.
    inexact: bool = False  # Something may have behaved otherwise than in one process.


@dataclass
class TrialAnswer:
    """This is the result of one call or one replayed check, on edited code of a student's."""

    value: Encoded = None  # A replay has some digests, as `trials.py` makes them.
    printed: str = ""
    fault: str = ""  # This names the error, or says why the code was stopped.


@dataclass
class TrialMeasure:
    """This says how much one call or one replay did, and which lines it ran."""

    steps: int
    seconds: float
    lines: list[int]
    last_lines: list[int]  # These lines ran after the last `input()`.
    is_stopped: bool


@dataclass
class TrialReply(Reply):
    """This reply lists each distinct answer once, and has a row of their indexes for each version.

    A row ends early if its version does not load, or had to be stopped too often.
    """

    answers: list[TrialAnswer]
    rows: list[list[int]]
    steps: int = 0  # All versions together made this many rounds of loops, and returns.
    measured: list[TrialMeasure] = field(default_factory=list)  # Each answer of each row has one.


# Requests

R = TypeVar("R", bound=Reply)


@dataclass(kw_only=True)
class Request(Generic[R]):
    """Every request has these fields. `Link.send` and the connection fill them in."""

    limits: RunLimits = field(default=RunLimits())
    names: Sequence[str] = ()  # The exercise may use these globals, so they are restored.
    or_globals: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    reset: bool = False  # A new rule begins, so the last one's changes are undone first.
    can_type: bool = False  # The check answers `input()`.
    trace: bool = False
    files: dict[str, bytes] | None = None  # These files replace the folder's data files.
    hidden_files: dict[str, bytes] = field(default_factory=dict)
    reread: Sequence[str] = ()  # These files have been added since the program was loaded.
    rerun: Sequence[CodeStep] = ()  # These statements read the added files, so they run again.


@dataclass
class Load(Request[LoadReply]):
    """Set up the sandbox and run the program from the top. This is a child's first request."""

    steps: list[CodeStep]
    exercises: dict[str, str]  # Each exercise that is a global name is listed with its kind.
    given_name: str
    given_code: CodeType
    total_seconds: float  # All the steps together have this long.
    starters: Sequence[str] = ()  # These functions and classes count as unwritten while blank.
    given_files: dict[str, bytes] = field(default_factory=dict)
    own_files: dict[str, bytes] = field(default_factory=dict)
    linked_files: dict[str, str] = field(default_factory=dict)
    libraries: Sequence[str] = ()  # These modules are imported before student code runs.
    lent: Sequence[LentHelper] = ()
    is_script: bool = False
    measure: bool = False  # The reply must say how many steps precede the first draw or `input()`.
    forks: bool = False  # The child will be asked for copies of itself.


@dataclass
class Action(Request[ActionReply]):
    """Do one thing in student code: look up a name, call, get an attribute or use an operator."""

    action: str
    arguments: list[Encoded]
    named: dict[str, Encoded] = field(default_factory=dict)
    seed: int = 0


@dataclass
class CallBatch(Request[BatchReply]):
    """Call one of the student's functions once for each case."""

    name: str
    cases: bytes  # `encoding.unpack_cases` reads the cases.
    count: int  # The first case has this many positional arguments.
    # With `keywords`, the arguments are encoded, and each case ends in its keywords' values.
    keywords: list[list[str]] | None = None
    seed: int = 0
    one_seed: bool = False  # The batch is seeded once, instead of each call.
    watch: bool = False  # The reply must list the arguments that changed.
    printed: bool = False  # The reply must have all that each call printed.


@dataclass
class Play(Request[PlayReply]):
    """Play one game for each plan: call the function `name`, or run `steps` if there are any."""

    plans: list[Plan]
    name: str = ""
    side_questions: Sequence[tuple[str, str]] = ()
    steps: list[CodeStep] | None = None
    afresh: bool = False  # Each game starts from the namespace that the first one found.


@dataclass
class PlayProgram(Play):
    """Run the whole program as `__main__`, with a command line."""

    argv: list[str] = field(default_factory=list)


@dataclass
class RunCell(Request[CellReply]):
    """Run one notebook cell up to its first error. The last piece of code gives its value."""

    code: list[CodeType]
    file: str = "<none>"
    text: str = ""
    is_test: bool = False
    hides_text: bool = False  # Student code must not find the cell's text in `In` while it runs.
    watch: Watch | None = None
    keeps_figures: bool = False  # The reply must have the figures that the cell shows.


@dataclass
class ServeHelper(Request[HelperMessage]):
    """Carry out a call between student code and a lent helper, in either direction."""

    message: HelperMessage
    helpers: Sequence[str] = ()  # Student code may call only these functions of the reference.


@dataclass
class Rehearse(Request[RehearsalReply]):
    """Make the checks' requests of the reference, and note what its helpers answer."""

    helpers: Sequence[str]
    requests: list[bytes]  # Each request is packed as `pack` does it.


@dataclass
class UseVersion(Request[TrialReply]):
    """Run all later requests on another version of the student's code, in the search for a repair.

    A version is a list of top-level statements. They are run now, unless they are a whole program.
    """

    versions: list[list[str]]
    is_program: bool
    most_steps: int  # A call is stopped after this many rounds of loops, and returns.


@dataclass
class TryVersions(Request[TrialReply]):
    """Make the same calls of many versions of the code, or replay the same requests on each."""

    versions: list[list[str]]
    is_program: bool
    most_steps: int
    seconds: float  # This is the time limit of one call.
    # A call has a function's name, its marshalled arguments and keywords, a seed, and whether the
    # arguments must stay as they are.
    calls: Sequence[tuple[str, bytes, int, bool]] = ()
    replays: Sequence[Sequence[bytes]] = ()  # Each request is packed as `pack` does it.
    measures: bool = False  # The reply must have `measured`.


# What a child may send before its reply


@dataclass
class Started:
    """This says that the sandbox is set up, or why not. Every later message is untrusted."""

    error: str = ""


@dataclass
class StepStarted:
    """This says which step of a `Load` runs next, so that it can be blamed if the child dies."""

    index: int


@dataclass
class InputQuestion:
    """Student code has called `input()`. The answer is the entry, or None if there is none."""

    prompt: str
    printed: str = ""


@dataclass
class CallbackQuestion:
    """Student code has called a function that the check passed to it."""

    number: int
    arguments: list[Encoded]
    named: Encoded


@dataclass
class CallbackAnswer:
    """This says what the check's function returned or raised."""

    value: Encoded = None
    raises: str = ""  # This is the nearest built-in class of the function's exception.
    message: str = ""
    error_number: int = 0  # If the exception is not caught, `Problem.from_callback` has this.


Question = InputQuestion | CallbackQuestion | HelperMessage
Answerer = Callable[[Any], Any]  # An answerer takes a `Question`, and returns the answer.

_RECORDS: dict[str, Any] = {name: kind for name, kind in globals().items() if is_dataclass(kind)}
_RECORD_TYPES = frozenset(_RECORDS.values())
_JSON_SCALARS: set[type] = {str, int, float, bool, type(None)}
_to_json = json.JSONEncoder(separators=(",", ":"), default=vars, check_circular=False).encode


class Garbled(ValueError):
    """A child sent bytes that are not a well-formed message of the expected kind."""


def pack(message: Any, as_key: bool = False) -> bytes:
    """Marshal a request or an answer. With `as_key`, equal messages always give equal bytes."""
    data = _flatten(message) if type(message) in _RECORD_TYPES else message
    return marshal.dumps(data, 2 if as_key else marshal.version)


def unpack(packed: bytes) -> Any:
    """Rebuild what `pack` was given. Never use this on bytes from a child."""
    data = marshal.loads(packed)
    return _rebuild(data) if type(data) is tuple else data


def _flatten(value: Any) -> Any:
    """Turn a record into its class's name, its fields, and the names of those that hold records."""
    if (kind := type(value)) not in _RECORD_TYPES:
        return value.packed if kind is RepeatedSteps else list(map(_flatten, value))
    fields = vars(value)
    nested = {
        name: _flatten(fields[name]) for name in _nested_fields(value.__class__) if fields[name]
    }
    return kind.__name__, fields | nested, list(nested)


@cache
def _nested_fields(kind: Any) -> list[str]:
    """Return the fields of a record's class that may hold a record, or a list of records."""

    def holds_records(hint: Any) -> bool:
        return hint in _RECORD_TYPES or any(map(holds_records, get_args(hint)))

    return [name for name, hint in get_type_hints(kind).items() if holds_records(hint)]


def _rebuild(flat: Any) -> Any:
    if type(flat) is list:
        return list(map(_rebuild, flat))
    if type(flat) is bytes:
        return _unpack_steps(flat)
    kind, fields, nested = flat
    for name in nested:
        fields[name] = _rebuild(fields[name])
    record = object.__new__(_RECORDS[kind])  # Every field is there, so `__init__` has no work.
    vars(record).update(fields)
    return record


@lru_cache(maxsize=1)
def _unpack_steps(packed: bytes) -> Any:
    return _rebuild(marshal.loads(packed))


def write_message(record: object) -> bytes:
    """Turn a child's reply or question into JSON."""
    return _to_json([type(record).__name__, record]).encode()


def read_message(text: bytes) -> Any:
    """Read a child's reply or question. Raise `Garbled` unless every field has its type."""
    try:
        kind, fields = json.loads(text.decode())
        return reader_for(_RECORDS[kind])(fields)
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
        raise Garbled from None


def reply_type(request: Request[R]) -> type[R]:
    """Return the class of a request's reply, which is the `R` of the `Request[R]` it extends."""
    return request.__orig_bases__[0].__args__[0]  # type: ignore[attr-defined,no-any-return]


@cache
def reader_for(hint: Any) -> Callable[[Any], Any]:
    """Return a function that checks JSON data against a type, and builds the records in it."""
    if hint in _RECORD_TYPES:
        hints = get_type_hints(hint)
        plain = {name: _plain_types(part) for name, part in hints.items()}
        fields = {name: reader_for(part) for name, part in hints.items()}
        return lambda data: hint(
            **{n: part if type(part) in plain[n] else fields[n](part) for n, part in data.items()}
        )
    origin, parts = get_origin(hint) or hint, get_args(hint)
    readers = list(map(reader_for, parts))
    own_types, item_types = _plain_types(hint), _plain_types(parts[-1]) if parts else set()

    def read(data: Any) -> Any:
        kind = type(data)
        if kind is list and origin is list:
            return data if item_types.issuperset(map(type, data)) else list(map(readers[0], data))
        if kind is dict and origin is dict:
            is_plain = item_types.issuperset(map(type, data.values()))
            return data if is_plain else {key: readers[1](part) for key, part in data.items()}
        if kind is list and origin is tuple:
            return tuple(reader(part) for reader, part in zip(readers, data, strict=True))
        if kind in own_types:
            return data
        if origin is UnionType:  # Every union here is `X | None`.
            return readers[0](data)
        if kind is int and origin is float:
            return float(data)
        raise TypeError(hint)

    return read


def _plain_types(hint: Any) -> set[type]:
    """Return the types of the JSON values that fit a hint without a look inside them."""
    if hint is Any:
        return {*_JSON_SCALARS, list, dict}
    return _JSON_SCALARS.intersection(get_args(hint) if type(hint) is UnionType else [hint])
