"""A link is how the checks reach one exercise of one hand-in."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NoReturn, TypeVar

from guesskit.checking.api.cases import Batch
from guesskit.checking.backends.connection import Connection, ProcessLost
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import ReferenceAnswers
from guesskit.course.data_files import TemporaryFolder
from guesskit.course.model import Exercise, Limits, Stage
from guesskit.feedback import explain
from guesskit.results.records import Evidence
from guesskit.runtime.folder import write_files
from guesskit.runtime.problems import Problem

T = TypeVar("T")

# In grading, a call is stopped only at this many times its limit. If it ends between the two, the
# machine's speed may be the cause, so a person decides.
GRACE = 3
# Where no grade is at stake, the rules after a hang wait only this share of the limit.
_PATIENCE_AFTER_TIMEOUT = 1 / 8
NOTHING = object()


class SharedTmpDir(TemporaryFolder):
    """Keeps a check's `tmp_path` in step with the folder in which student code runs."""

    def __init__(self) -> None:
        super().__init__({})
        self.written: dict[str, bytes] = {}  # by student code

    def files(self) -> dict[str, bytes]:
        paths = (path for path in sorted(self.path.rglob("*")) if path.is_file())
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in paths}

    def take(self, sent: Mapping[str, bytes], changes: Mapping[str, Any]) -> None:
        """Student code may have written the names, so none may lead out of the folder."""
        written = {n: text.encode("latin-1") for n, text in changes.items() if text is not None}
        kept = {name: data for name, data in sent.items() if name not in changes}
        wanted = {name: data for name, data in (kept | written).items() if _stays_inside(name)}
        present, self.written = self.files(), self.written | written
        for name in present.keys() - wanted.keys():
            (self.path / name).unlink()
        write_files(str(self.path), {n: d for n, d in wanted.items() if present.get(n) != d})

    def local(self, value: Any) -> Any:
        """A path in this folder, as student code finds it. Any other value stays as it is."""
        if isinstance(value, str | PurePath) and str(value).startswith(str(self.path)):
            inside = Path(value).relative_to(self.path)
            return inside.as_posix() if isinstance(value, str) else inside
        return value


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not (path.is_absolute() or ".." in path.parts or set(name) & set("\\:\0"))


@dataclass
class TestState:
    """What belongs to one run of one test."""

    name: str = ""
    hidden: bool = False
    last_call: Evidence = field(default_factory=Evidence)  # to show when a plain `assert` fails
    last_value: object = NOTHING  # what that call gave, if it was a single one
    story: list[str] = field(default_factory=list)  # the calls so far that made or used an object
    calls: int = 0
    fatal: Failure | None = None  # the rule is lost, whatever the check catches
    undo: list[Callable[[], object]] = field(default_factory=list)
    tmp_dir: SharedTmpDir | None = None

    def show(self, call: Evidence, value: object = NOTHING) -> None:
        """Have a failing `assert` from now on show this call."""
        self.last_call, self.last_value = call, value


def rerun_key(evidence: Evidence) -> object:
    return evidence.call, *((line.text, line.typed) for line in evidence.transcript)


class Link:
    def __init__(
        self,
        connection: Connection,
        stage: Stage,
        exercise: Exercise,
        limits: Limits,
        reference_answers: ReferenceAnswers,
        grace: float = 1,
    ) -> None:
        self.connection, self.reference_answers = connection, reference_answers
        self.stage, self.exercise = stage, exercise
        self.lists_iterators = True  # an iterator may act as a list, as in `evens(5) == [0, 2, 4]`
        self.saw_iterator = False
        self.is_patient = grace > 1  # after a hang, it still gives each call its whole time
        self.test = TestState()
        self.shows_hidden = False  # to the author, of the reference
        self.asked_for: set[str] = set()  # the names that its checks have looked up
        self.played: set[str] = set()  # the functions that its checks have played as games
        self.processes = 0  # how many have been lost, each with its objects
        self.guesses: list[str] = []  # codes of doubts that hold the score if any point is lost
        self.batches: list[Callable[[], Batch]] = []  # of the exercise's own calls
        self.reruns: dict[object, Callable[[], object]] = {}  # how to make a shown case again
        self.traces: list[Any] | None = None  # while steps are recorded
        self._or_globals = {e.name: e.or_globals for e in stage.exercises if e.or_globals}
        self._course_limits = limits
        self._limits = self._stated_limits = asdict(limits) | {"grace": grace}
        self._remembered: dict[object, Any] = {}
        self._has_changed = self._must_reset = self._has_reread = False
        self._student: Link | None = None  # if this one leads to the reference

    @cached_property
    def reference(self) -> "Link":
        """Return a link to the same exercise of the reference solution."""
        name = self.exercise.name
        connection = self.reference_answers.connect(
            self.exercise, lambda: f"{name} {self.test.name}"
        )
        link = Link(
            connection,
            self.stage,
            self.exercise,
            self._course_limits,
            self.reference_answers,
            GRACE,
        )
        link.begin(self.test.name, self.test.hidden)
        link._student = self
        return link

    @property
    def tmp_dir(self) -> SharedTmpDir | None:
        """The check's `tmp_path`. The reference reads it too, but its files never come there."""
        return (self._student or self).test.tmp_dir

    def local(self, value: Any) -> Any:
        """Convert a path argument to the path at which student code finds the file.

        A course file is first copied to the mirrored folder. Other values are returned unchanged.
        """
        if not isinstance(value, str | PurePath):
            return value
        own = self._student or self
        if (
            str(value).startswith(str(self.reference_answers.course_folder))
            and Path(value).is_file()
        ):
            if not own.test.tmp_dir:
                own.test.tmp_dir = SharedTmpDir()
                own.test.undo.append(own.test.tmp_dir.close)
            copy = shutil.copyfile(value, own.test.tmp_dir.path / Path(value).name)
            value = str(copy) if isinstance(value, str) else copy
        return own.test.tmp_dir.local(value) if own.test.tmp_dir else value

    def begin(self, name: str, hidden: bool) -> None:
        self.test = TestState(name, hidden)
        if "reference" in vars(self):
            self.reference.begin(name, hidden)

    def end(self) -> None:
        """Nothing that a test's calls have changed outlasts it."""
        while self.test.undo:
            self.test.undo.pop()()
        self.forget_changes()
        if "reference" in vars(self):
            self.reference.end()

    def forget_changes(self) -> None:
        self._must_reset, self._has_reread = self._has_changed, False

    def close(self) -> None:
        self.connection.close()
        if "reference" in vars(self):
            self.reference.close()

    def request(self, answer: Any = None, **message: Any) -> dict[str, Any]:
        if self.test.fatal:
            raise self.test.fatal
        message |= {"limits": self._limits, "or_globals": self._or_globals}
        if self._must_reset:
            message["reset"], self._must_reset, self._has_changed = True, False, False
        if tmp_dir := self.tmp_dir:
            message.setdefault("files", tmp_dir.files())
        if self.test.hidden and self.reference_answers.hidden and (tmp_dir or not self._has_reread):
            message["hidden_files"] = self.reference_answers.hidden
        laid = [*message.get("files", ()), *message.get("hidden_files", ())]
        if laid and message["op"] != "program" and not self._has_reread:
            message["reread"], self._has_reread = sorted(laid), True
        self._has_changed |= message["op"] in ("use", "call") or bool(laid) or "files" in message
        if self.traces is not None:
            message["trace"] = True
        if self.shows_hidden and self.exercise.uses and message["op"] in ("use", "call", "play"):
            self.reference_answers.requests.setdefault(self.exercise.name, []).append(message)
        reply = self.connection.request(message, answer)
        if self.traces is not None:
            self.traces.append(reply.get("trace"))
        if tmp_dir and "files" in reply and not self._student:
            tmp_dir.take(message["files"], reply["files"])
        return reply

    def hurry(self) -> None:
        """From now on, wait only briefly for a call. No score may depend on what follows."""
        seconds = self._stated_limits["call_seconds"] * _PATIENCE_AFTER_TIMEOUT
        self._limits = {**self._stated_limits, "call_seconds": seconds, "grace": 1}

    def failure(self, problem: Problem, shown: Evidence) -> Failure:
        with self.reading_reply(shown):
            locate, stated = self.connection.place, self._stated_limits
            failure = explain.failure_from(problem, shown, locate, stated)
        if failure.status == "timeout" and not self.is_patient:
            self.hurry()
        return failure

    def stop(self, failure: Failure) -> NoReturn:
        """Fail the rule in a way that its check cannot catch."""
        self.test.fatal = self.test.fatal or failure
        raise failure

    @contextmanager
    def reading_reply(self, shown: Evidence, fatal: bool = False) -> Iterator[None]:
        """Student code shares a process with what replies, so a reply may be anything, or none."""
        try:
            yield
            return
        except ProcessLost as lost:
            self.processes += 1
            failure = self.failure(lost.problem, shown)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            failure = self.failure({"kind": "garbled", "stack": []}, shown)
        if fatal:
            self.stop(failure)
        raise failure

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Work that several rules share. A failure in it is shared too."""
        if key not in self._remembered:
            try:
                self._remembered[key] = make()
            except Failure as failure:
                self._remembered[key] = failure
        if isinstance(self._remembered[key], Failure):
            raise self._remembered[key].with_traceback(None)
        return self._remembered[key]  # type: ignore[no-any-return]
