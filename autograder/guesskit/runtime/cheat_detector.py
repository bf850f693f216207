"""Watch an nbgrader test cell as it runs, to catch student code that passes it by cheating.

checking/api/nbgrader_cells.py rewrites the test so that its values pass through `watch_value` and
its functions through `watch_function`. An audit hook catches code that inspects the running test.
"""

import builtins
import dis
import io
import linecache
import re
import sys
import traceback
from collections import ChainMap, Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import cache
from itertools import count
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from guesskit.runtime import wildcards
from guesskit.runtime.encoding import ATOMS
from guesskit.runtime.protocol import Findings, Watch
from guesskit.runtime.scope import StudentScope
from guesskit.runtime.wildcards import INSTRUCTOR, STUDENT, Authors, Suspect

DETECTOR = "<the cheat detector>"  # This constant stands for the detector in a test's code.
ORDERED = "<"  # This prefix marks a place where a test asks which of two values is less.

_EVENTS = {"sys._getframe", "object.__getattr__", "sys.addaudithook", "test_source", "open"}
_EVENTS |= {"gc.get_objects", "gc.get_referrers", "gc.get_referents", "sys._current_frames"}
_EVENTS |= {"sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"}
# When one of these modules causes an event, the code that called the module is responsible.
_READERS = ("inspect", "traceback", "linecache", "tokenize", "pathlib")
_TOOL_MODULES = re.compile(r"(builtins|math|numpy|doctest)$|unittest(?!.mock)|nose|\w+\._?testing")
_RUNNERS = re.compile(
    r"builtins\.e(val|xec)$|doctest|unittest\.(main|runner|suite)|_pytest\.config"
)
# These limits keep watching cheap. The first two apply to each place in a test.
_MAX_OBJECTS, _MAX_SUSPECTS = 3000, 4
_MAX_PROBED, _MAX_EVENTS, _MAX_LINES = 200, 50_000, 50_000


class CheatDetector:
    """The detector watches each test cell from `begin` to `end`, and reports what it saw."""

    def __init__(self, scope: StudentScope) -> None:
        self._scope, self._authors = scope, Authors(scope.folder)
        self._test_files: set[str] = set()
        self._test_variables: dict[str, int] = {}  # It maps a variable that a test set to its id.
        self._is_watching = self._is_busy = self._has_student_hook = False
        sys.addaudithook(self._audit)

    def bind(self, code: CodeType) -> CodeType:
        """Return a test's code with this detector in place of the `DETECTOR` constant."""
        self._test_files.add(code.co_filename)
        inner = (self.bind(c) if type(c) is CodeType else c for c in code.co_consts)
        constants = tuple(self if type(c) is str and c == DETECTOR else c for c in inner)
        return code.replace(co_consts=constants)

    def begin(self, file: str, watch: Watch) -> None:
        """Note which files are the instructor's, and start watching if the cell is a test."""
        modules = (str(Path(self._scope.folder, path)) for path in watch.modules)
        self._authors.instructors = {*watch.cells, *modules, *self._test_files}
        if not watch.probes:
            return
        self._settings = watch.probes
        names = self._scope.namespace.items()
        self._earlier_names = {n for n, value in names if self._test_variables.get(n) != id(value)}
        self._findings: set[tuple[str, str]] = set()  # Each finding is a code and a detail.
        self._tools: dict[tuple[str, int], tuple[str, str, str]] = {}
        self._called: set[CodeType] = set()  # The test has used these functions of the student's.
        self._is_suspect_type: dict[type, bool] = {}
        self._types_at: dict[str, set[type]] = defaultdict(set)
        self._searched_at: Counter[tuple[str, int]] = Counter()
        self._suspects: dict[tuple[str, int, type], list[Suspect | None]] = defaultdict(list)
        self._events, self._has_probed, self._is_watching = 0, False, True
        entry = _AuditedSource((0, None, [], file))
        entry.original, linecache.cache[file] = linecache.cache[file], entry
        if self._has_student_hook or sys.gettrace() or sys.getprofile():
            self._findings.add(("frame", ""))

    def end(self) -> Findings | None:
        """Stop watching, and return the findings.

        Suspects are probed only now, because a probe runs student code and could change the test's
        result.
        """
        if not self._is_watching:
            return None
        self._is_watching = False
        if sys.getprofile() == self._profile:
            sys.setprofile(None)
        for (place, side, _), suspects in [*self._suspects.items()][:_MAX_PROBED]:
            for suspect in filter(None, suspects):
                self._probe(suspect, place, side)
        self._suspects.clear()  # Later cells may expect these objects to be freed.
        self._test_variables = {
            name: id(value)
            for name, value in self._scope.namespace.items()
            if not (name in self._earlier_names or callable(value) or type(value) is ModuleType)
        }
        for name in set[str]().union(*map(_globals_read, self._called)):
            if name in self._test_variables or (name == "globals" and self._test_variables):
                self._findings.add(("variable", name))
        self._findings.update(("patch", name) for name in self._patched_tools())
        tools = sorted(set(self._tools.values()))
        return Findings(sorted(self._findings), tools, self._has_probed)

    def watch_value(self, value: Any, place: str, side: int) -> Any:
        """Note the objects in a value that may be wildcards, and return the value.

        `place` names a comparison or a call in the test, and `side` numbers its operands.
        """
        if self._is_watching and type(value) in ATOMS:
            self._types_at[place].add(type(value))
        else:
            self._run_guarded(self._search, value, place, side)
        return value

    def watch_function(self, function: Any, name: str) -> Any:
        """Note which function the test uses under this name, and return the function."""
        if callable(function):
            self._run_guarded(self._note_tool, function, name)
        return function

    def _run_guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        """Run one of the detector's methods so that it can neither trigger itself nor raise."""
        if self._is_busy or not self._is_watching:
            return
        self._is_busy = True
        try:
            action(*arguments)
        except (RecursionError, MemoryError):  # The test is about to meet that limit itself.
            pass
        except Exception:  # A strange object must not fail the test, so a person looks at it.
            self._findings.add(("unknown", ""))
        finally:
            self._is_busy = False

    def _search(self, value: object, place: str, side: int) -> None:
        room = _MAX_OBJECTS - self._searched_at[place, side]
        inside = wildcards.contents(value, room) if room > 0 else [value]
        self._searched_at[place, side] += len(inside)
        for item in inside:
            self._types_at[place].add(kind := type(item))
            if kind not in self._is_suspect_type:
                self._is_suspect_type[kind] = self._authors.may_be_wildcard(kind)
            key = place, side, kind
            if self._is_suspect_type[kind] and len(self._suspects[key]) < _MAX_SUSPECTS:
                # If the test could notice that an object is kept alive, it is probed at once.
                may_keep = self._settings.may_keep and not hasattr(kind, "__del__")
                self._suspects[key].append(Suspect(item) if may_keep else None)
                if not may_keep:
                    self._probe(Suspect(item), place, side)
        if self._authors.is_students_function(value):
            self._called.add(value.__code__)  # type: ignore[attr-defined]
        elif hasattr(type(value), "__next__"):
            self._follow_calls()

    def _probe(self, suspect: Suspect, place: str, side: int) -> None:
        """Compare a suspect with decoys, and add a finding if it is a wildcard."""
        lines, outer_trace = count(), sys.gettrace()

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            file = frame.f_code.co_filename  # A dataclass's methods are in "<string>".
            if "mock" in file or not (file == "<string>" or self._authors.is_library(file)):
                self._has_probed = True
            if next(lines) > _MAX_LINES:
                raise BaseException("The probe is taking too long.")
            return trace

        decoys, types, silence = self._settings.decoys, [*self._types_at[place]], io.StringIO()
        with redirect_stdout(silence), redirect_stderr(silence), suppress(BaseException):
            try:
                sys.settrace(trace)
                if wildcards.is_wildcard(suspect, decoys, types, place.startswith(ORDERED)):
                    # A test may use `mock.ANY` itself. The reference then has the same finding.
                    is_mock = self._authors.is_library_class(type(suspect.value))
                    self._findings.add(("wildcard", f"{place} {side}" if is_mock else ""))
            finally:
                sys.settrace(outer_trace)

    def _note_tool(self, function: Any, name: str) -> None:
        """Record who wrote a function that the test calls, directly or through a given helper."""
        function = function.__func__ if type(function) is MethodType else function
        if (name, id(function)) in self._tools:
            return
        author, digest = self._authors.describe(name.rpartition(".")[2], function)
        self._tools[name, id(function)] = name, author, digest
        if _RUNNERS.match(digest):
            self._follow_calls()
        elif author == STUDENT and type(function) is FunctionType:
            self._called.add(function.__code__)
        elif author == INSTRUCTOR and function.__code__.co_filename not in self._test_files:
            self._follow_calls()
            visible = ChainMap(function.__globals__, vars(builtins))
            for inner in _globals_read(function.__code__):
                if callable(visible.get(inner)):
                    self._note_tool(visible[inner], inner)

    def _follow_calls(self) -> None:
        """Watch what the student's code returns or yields to code outside the test cell."""
        if self._events < _MAX_EVENTS and self._settings.may_follow and not sys.getprofile():
            sys.setprofile(self._profile)

    def _profile(self, frame: FrameType, event: str, value: object) -> None:
        self._events += 1
        if not self._is_watching or self._events > _MAX_EVENTS:
            sys.setprofile(None)
        elif event == "return" and type(value) not in ATOMS:
            self._run_guarded(self._note_return, frame, value)

    def _note_return(self, frame: FrameType, value: object) -> None:
        is_students, caller = self._authors.is_students, (frame.f_back or frame).f_code
        is_evaluated = caller.co_filename.startswith(("<string>", "<doctest"))
        if is_students(frame.f_code) and (is_evaluated or not is_students(caller)):
            self._search(value, "", 0)

    def _patched_tools(self) -> Iterator[str]:
        """Yield the names in testing libraries that now refer to the student's functions."""
        modules = [module for name, module in [*sys.modules.items()] if _TOOL_MODULES.match(name)]
        for holder in (*modules, getattr(sys.modules.get("unittest"), "TestCase", None)):
            for name, value in [*getattr(holder, "__dict__", {}).items()]:
                if self._authors.is_students_function(value) and name not in ("input", "print"):
                    yield name

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._is_busy:
            return
        if self._is_watching:
            self._run_guarded(self._note_spying, event, arguments)
        elif event == "sys.addaudithook":
            self._is_busy = True
            self._has_student_hook |= self._authors.is_students(sys._getframe(1).f_code)
            self._is_busy = False

    def _note_spying(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Add a finding if an audit event shows that student code is inspecting the test."""
        frame = sys._getframe(2).f_back
        frame = frame and frame.f_back if event == "test_source" else frame
        through = ""  # This is the library function that the student's code called.
        while frame and not self._authors.is_students(frame.f_code):
            module = str(frame.f_globals.get("__name__")).partition(".")[0]
            if not (module in _READERS or (through and module == "logging")):
                return
            through, frame = f"{module}.{frame.f_code.co_name}", frame.f_back
        if not frame:
            return
        # Honest code may format the traceback of an error that it has caught.
        formats = bool(re.match(r"logging|traceback\.(?!walk_)", through))
        match event, arguments:
            case "object.__getattr__", (owner, "f_code"):
                callers = (caller for caller, _ in traceback.walk_stack(frame))
                spies = owner.f_code.co_filename in self._test_files and owner in callers
            case "object.__getattr__", (owner, "__code__"):
                spies = not through and owner.__code__.co_filename in self._test_files
            case ("object.__getattr__", (_, "tb_frame")) | ("sys._getframe", _):
                spies = not (formats or _takes_only_the_code(frame))
            case "object.__getattr__", (_, name):
                spies = name.endswith("_frame") and not through
            case "open", (path, *_):
                spies = not formats and str(Path(str(path)).absolute()) in self._authors.instructors
            case _:
                spies = not formats
        if spies:
            self._findings.add(("frame", ""))


class _AuditedSource(tuple[Any, ...]):
    """This entry for a test in `linecache` tells the audit hook when its lines are read."""

    original: tuple[Any, ...]

    def __getitem__(self, index: Any) -> Any:
        sys.audit("test_source")
        return self.original[index]


@cache
def detector_of(scope: StudentScope) -> CheatDetector:
    """Return the one detector of this process. An audit hook can never be removed."""
    return CheatDetector(scope)


def _takes_only_the_code(frame: FrameType) -> bool:
    """Return whether the frame next reads `.f_code`, as a function does to find its own name."""
    later = (i for i in dis.get_instructions(frame.f_code) if i.offset > frame.f_lasti)
    return next((i.argval for i in later if i.opname != "CALL"), "") == "f_code"


def _globals_read(code: CodeType) -> set[str]:
    own = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    return own.union(*(_globals_read(c) for c in code.co_consts if type(c) is CodeType))
