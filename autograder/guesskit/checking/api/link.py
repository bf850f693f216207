"""Link the checks to one exercise of one hand-in: send their requests, and keep their state."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PurePath, PurePosixPath
from typing import Any, NoReturn, TypeVar

from guesskit.checking.api.cases import Cases
from guesskit.checking.api.remote import RemoteCode
from guesskit.checking.api.rule_calls import Matcher, RuleCalls
from guesskit.checking.backends.connection import Connection, ProcessLost
from guesskit.checking.failure import Failure
from guesskit.checking.reference.answers import ReferenceAnswers
from guesskit.course.data_files import TemporaryFolder
from guesskit.course.model import Exercise, Limits, Stage
from guesskit.feedback import explain
from guesskit.results.records import Evidence
from guesskit.runtime import protocol
from guesskit.runtime.protocol import Action, CallBatch, Definition, Play, Problem, R, Request
from guesskit.runtime.workdir import write_files

T = TypeVar("T")

# In grading, a call is stopped only at this many times its limit. If it ends between the two, the
# machine's speed may be the cause, so a person decides.
TIMEOUT_FACTOR = 3
# Where no grade is at stake, the rules after a hang wait only this share of the limit.
_PATIENCE_AFTER_TIMEOUT = 1 / 8
NOTHING = object()


class SharedTmpDir(TemporaryFolder):
    """This keeps a check's `tmp_path` in step with the folder in which student code runs."""

    def __init__(self) -> None:
        super().__init__({})
        self.written: dict[str, bytes] = {}  # Student code has written these files.

    def files(self) -> dict[str, bytes]:
        paths = (path for path in sorted(self.path.rglob("*")) if path.is_file())
        return {path.relative_to(self.path).as_posix(): path.read_bytes() for path in paths}

    def update(self, sent: Mapping[str, bytes], changes: Mapping[str, str | None]) -> None:
        """Apply student code's changes to the files that were sent, but none outside the folder."""
        written = {n: text.encode("latin-1") for n, text in changes.items() if text is not None}
        kept = {name: data for name, data in sent.items() if name not in changes}
        wanted = {name: data for name, data in (kept | written).items() if _stays_inside(name)}
        present, self.written = self.files(), self.written | written
        for name in present.keys() - wanted.keys():
            (self.path / name).unlink()
        write_files(str(self.path), {n: d for n, d in wanted.items() if present.get(n) != d})


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    return not (path.is_absolute() or ".." in path.parts or set(name) & set("\\:\0"))


@dataclass
class TestState:
    """This holds what lasts for one run of one test function."""

    name: str = ""
    hidden: bool = False
    last_call: Evidence = field(default_factory=Evidence)  # A failing `assert` shows this call.
    last_value: object = NOTHING  # This is the last call's value, if it was a single call.
    earlier_calls: list[str] = field(default_factory=list)  # These made or used an object.
    calls: int = 0
    fatal: Failure | None = None  # This failure loses the rule, whatever the check catches.
    undo: list[Callable[[], object]] = field(default_factory=list)
    tmp_dir: SharedTmpDir | None = None

    def show(self, call: Evidence, value: object = NOTHING) -> None:
        """Remember a call and its value, for the message of any `assert` that fails next."""
        self.last_call, self.last_value = call, value


def rerun_key(evidence: Evidence) -> object:
    """Return the key in `Link.reruns` of the call or game that some evidence shows."""
    return evidence.call, *((line.text, line.typed) for line in evidence.transcript)


class Link:
    """A link joins one exercise's checks to one hand-in, and holds what their fixtures share."""

    def __init__(
        self,
        connection: Connection,
        stage: Stage,
        exercise: Exercise,
        limits: Limits,
        reference_answers: ReferenceAnswers,
        timeout_factor: float = 1,
    ) -> None:
        self.connection, self.reference_answers = connection, reference_answers
        self.stage, self.exercise = stage, exercise
        self.remote, self.test = RemoteCode(self), TestState()
        self.lists_iterators = True  # An iterator may act as a list, as in `evens(3) == [0, 2]`.
        self.saw_iterator = False
        self.keeps_full_limit = timeout_factor > 1  # A hang does not shorten later limits.
        self.is_verifying = False  # The checks run on the reference, for its author to see.
        self.asked_for: set[str] = set()  # The checks have looked up these names.
        self.played: set[str] = set()  # The checks have played these functions as games.
        self.lost_processes = 0
        self.doubts_if_failed: list[str] = []  # These doubts hold the score if any point is lost.
        # The student is told these, whether or not a point is lost. Each says if it is hidden.
        self.notes: dict[str, bool] = {}
        self.has_run_hidden = False  # The student's process may remember a hidden case.
        self.reruns: dict[object, Callable[[], object]] = {}  # Each reruns a case that was shown.
        # While this is a list, each request is traced, and its trace is added.
        self.traces: list[protocol.RecordedTrace | None] | None = None
        self._or_globals = {e.name: e.or_globals for e in stage.exercises if e.or_globals}
        self._course_limits = limits
        self._limits = protocol.RunLimits(**vars(limits), timeout_factor=timeout_factor)
        self._remembered: dict[object, Any] = {}
        self._has_changed = self._must_reset = self._has_reread = False
        self._student = self  # A link to the reference has the student's link here.

    @cached_property
    def reference(self) -> "Link":
        """Return a link to the same exercise of the reference solution."""
        exercise, answers = self.exercise, self.reference_answers
        connection = answers.connect(exercise, lambda: f"{exercise.name} {self.test.name}")
        link = Link(connection, self.stage, exercise, self._course_limits, answers, TIMEOUT_FACTOR)
        link.begin(self.test.name, self.test.hidden)
        link._student = self
        return link

    @property
    def tmp_dir(self) -> SharedTmpDir | None:
        """Return the check's `tmp_path`. The reference can read it, but not write to it."""
        return self._student.test.tmp_dir

    def to_student_path(self, value: Any) -> Any:
        """Convert a path to the one at which student code finds the file, and leave other values.

        A file of the course's is first copied to the shared folder.
        """
        if not isinstance(value, str | PurePath):
            return value
        test, path = self._student.test, str(value)
        if path.startswith(self.reference_answers.course_folder) and Path(path).is_file():
            if not test.tmp_dir:
                test.tmp_dir = SharedTmpDir()
                test.undo.append(test.tmp_dir.close)
            path = str(shutil.copyfile(path, test.tmp_dir.path / Path(path).name))
        if not (test.tmp_dir and path.startswith(str(test.tmp_dir.path))):
            return value
        inside = Path(path).relative_to(test.tmp_dir.path)
        return inside.as_posix() if isinstance(value, str) else inside

    def begin(self, name: str, hidden: bool) -> None:
        """Start a test, with no calls made so far."""
        self.test = TestState(name, hidden)
        self.has_run_hidden |= hidden
        if "reference" in vars(self):
            self.reference.begin(name, hidden)

    def end(self) -> None:
        """End a test, and undo all that its calls have changed."""
        while self.test.undo:
            self.test.undo.pop()()
        self._must_reset, self._has_reread = self._has_changed, False
        if "reference" in vars(self):
            self.reference.end()

    def restart(self) -> None:
        """Go on in a new process, and forget the work that earlier rules have shared."""
        self.connection.close()
        self._remembered.clear()
        self.has_run_hidden = False

    def close(self) -> None:
        self.connection.close()
        if "reference" in vars(self):
            self.reference.close()

    def describe(self) -> Definition:
        """Return whether the student has written the exercise, and whether it needs arguments."""
        with suppress(Failure), self.reading_reply(Evidence()):
            return self.connection.describe(self.exercise, self._limits)
        return Definition("written")  # Each rule will meet the same trouble, and report it.

    def send(
        self,
        request: Request[R],
        shown: Evidence,
        answer: protocol.Answerer | None = None,
        fatal: bool = True,
    ) -> R:
        """Send a request and return its reply. If no reply comes, fail the rule.

        The failure shows the call or game in `shown`, and with `fatal` the check cannot catch it.
        `answer` is called for each question that the child asks before it replies.
        """
        if self.test.fatal:
            raise self.test.fatal
        request.limits, request.or_globals = self._limits, self._or_globals
        request.trace, tmp_dir = self.traces is not None, self.tmp_dir
        if self._must_reset:
            request.reset, self._must_reset, self._has_changed = True, False, False
        if tmp_dir and request.files is None:
            request.files = tmp_dir.files()
        if self.test.hidden and (tmp_dir or not self._has_reread):
            request.hidden_files = self.reference_answers.hidden
        new_files = [*(request.files or ()), *request.hidden_files]
        if new_files and not (self._has_reread or isinstance(request, protocol.PlayProgram)):
            request.reread, self._has_reread = sorted(new_files), True
        if type(request) in (Action, CallBatch) or new_files or request.files is not None:
            self._has_changed = True
        if self.is_verifying and self.exercise.uses and type(request) in (Action, CallBatch, Play):
            made = self.reference_answers.requests.setdefault(self.exercise.name, [])
            made.append(protocol.pack(request))
        with self.reading_reply(shown, fatal):
            reply = self.connection.request(request, answer)
            if self.traces is not None:
                self.traces.append(reply.trace)
            if self.is_verifying and type(request) is Action and not (tmp_dir or request.can_type):
                by_test = self.reference_answers.actions.setdefault(self.exercise.name, {})
                by_test.setdefault(self.test.name, []).append((request, reply))
            if tmp_dir and reply.files is not None and self._student is self:
                tmp_dir.update(request.files or {}, reply.files)
        return reply

    @contextmanager
    def reading_reply(self, shown: Evidence, fatal: bool = False) -> Iterator[None]:
        """Fail the rule if the process is lost, or if student code has tampered with a reply."""
        try:
            yield
            return
        except ProcessLost as lost:
            self.lost_processes += 1
            failure = self.failure(lost.problem, shown)
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            failure = self.failure(Problem("garbled"), shown)
        if fatal:
            self.stop(failure)
        raise failure

    def failure(self, problem: Problem, shown: Evidence) -> Failure:
        """Return the failure for a problem in the call or game in `shown`.

        After a time-out, later calls get less time, unless `keeps_full_limit` is set.
        """
        with self.reading_reply(shown):
            limits = vars(self._course_limits)
            failure = explain.failure_from(problem, shown, self.connection.place, limits)
        if failure.status == "timeout" and not self.keeps_full_limit:
            self.shorten_time_limit()
        return failure

    def stop(self, failure: Failure) -> NoReturn:
        """Fail the rule in a way that its check cannot catch."""
        self.test.fatal = self.test.fatal or failure
        raise failure

    def shorten_time_limit(self) -> None:
        """Stop all further calls early, to save time. No score may depend on those calls."""
        seconds = self._course_limits.call_seconds * _PATIENCE_AFTER_TIMEOUT
        self._limits = replace(self._limits, call_seconds=seconds, timeout_factor=1)

    def set_time_limit(self, seconds: float | None) -> None:
        """Stop further calls where grading would, or after `seconds` if that is sooner."""
        usual = self._course_limits.call_seconds * TIMEOUT_FACTOR
        seconds = usual if seconds is None else min(seconds, usual)
        self._limits = replace(self._limits, call_seconds=seconds, timeout_factor=1)
        self.keeps_full_limit = True

    def allow_rerun(self, shown: Evidence, again: Callable[[], object]) -> None:
        """Remember how to repeat a case, so that it can be traced later, unless it needs files."""
        if not self.tmp_dir:
            self.reruns[rerun_key(shown)] = again

    def note_calls(self, name: str, cases: Cases, matcher: Matcher | None = None) -> None:
        """Record a test's calls of the exercise on the reference, so that they can be varied.

        Without a `matcher`, the test judges the answers by itself. Calls that need a test's own
        files are left out.
        """
        if self.is_verifying and name == self.exercise.name and not self.tmp_dir:
            matcher = matcher or Matcher(is_guess=True)
            calls = RuleCalls(self.test.name, cases.items, matcher, cases.draw_more)
            self.reference_answers.calls.setdefault(name, []).append(calls)

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Do work that several rules share only once. If it fails, each of them fails."""
        if key not in self._remembered:
            try:
                self._remembered[key] = make()
            except Failure as failure:
                self._remembered[key] = failure
        if isinstance(self._remembered[key], Failure):
            raise self._remembered[key].with_traceback(None)
        return self._remembered[key]  # type: ignore[no-any-return]
