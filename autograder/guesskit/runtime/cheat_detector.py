"""Watch a test cell as it runs, for student code that beats the test and solves nothing.

The test hands its values to `look` and its functions to `tool`, by calls that
checking/api/nbgrader_cells.py puts in. An audit hook sees who reaches for the test's frame.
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
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from pathlib import Path
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

from guesskit.runtime.scope import Message, StudentScope
from guesskit.runtime.wildcards import (
    INSTRUCTOR,
    OWN,
    PLAIN,
    Authors,
    Suspect,
    contents,
    is_wildcard,
    suspect,
)

DETECTOR = "<the cheat detector>"  # This constant stands for the detector in a test's code.
ORDERED = "<"  # It begins the name of a place where a test asks which value is less.

_SPYING = {"gc.get_objects", "gc.get_referrers", "gc.get_referents", "sys._current_frames"}
_SPYING |= {"sys.settrace", "sys.setprofile", "sys.monitoring.register_callback"}
_EVENTS = {"sys._getframe", "object.__getattr__", "sys.addaudithook", "test_source", "open"}
_EVENTS |= _SPYING
_READERS = ("inspect", "traceback", "linecache", "tokenize", "pathlib")  # They read for a caller.
_TOOL_MODULES = re.compile(r"(builtins|math|numpy|doctest)$|unittest(?!.mock)|nose|\w+\._?testing")
_TEST_RUNNERS = re.compile(
    r"builtins\.e(val|xec)$|doctest|unittest\.(main|runner|suite)|_pytest\.config"
)
# These bound the cost. The first two are for one place in a test.
_MOST_OBJECTS, _MOST_KEPT = 3000, 4
_MOST_PROBED, _MOST_EVENTS, _MOST_LINES = 200, 50_000, 50_000


@dataclass
class _Test:
    """What has been seen of the test cell that is running."""

    decoys: list[Any]
    may_keep: bool  # If a test counts references, no object may be kept for later.
    may_follow: bool  # If a test reads the clock, no call may be slowed.
    own_names: set[str]  # Other cells than tests have bound these.
    findings: set[tuple[str, str]] = field(default_factory=set)  # Each is a code and a detail.
    tools: dict[tuple[str, int], tuple[str, str, str]] = field(default_factory=dict)
    called: set[CodeType] = field(default_factory=set)  # These are the student's functions.
    is_suspect: dict[type, bool] = field(default_factory=dict)
    kinds: dict[str, set[type]] = field(default_factory=lambda: defaultdict(set))  # by place
    looked_at: Counter[tuple[str, int]] = field(default_factory=Counter)
    suspects: dict[tuple[str, int, type], list[Suspect | None]] = field(
        default_factory=lambda: defaultdict(list)
    )
    events: int = 0
    has_probed: bool = False  # Probes ran code that may have changed something.


class CheatDetector:
    def __init__(self, scope: StudentScope) -> None:
        self._home, self._authors = scope, Authors(scope.folder)
        self._test: _Test | None = None
        self._tests: set[str] = set()  # These are the files of the test cells so far.
        self._variables: dict[str, int] = {}  # Only tests have set these. Each has its value's id.
        self._is_busy = self._is_overheard = False
        sys.addaudithook(self._audit)

    def bind(self, code: CodeType) -> CodeType:
        """Return a test's code with this detector in the place of its marker."""
        self._tests.add(code.co_filename)
        inner = (self.bind(c) if type(c) is CodeType else c for c in code.co_consts)
        return code.replace(
            co_consts=tuple(self if type(c) is str and c == DETECTOR else c for c in inner)
        )

    def begin(self, file: str, orders: Message) -> None:
        """Start to watch a cell, if `orders` says that it is a test."""
        modules = (str(Path(self._home.folder, path)) for path in orders["modules"])
        self._authors.instructors = {*orders["cells"], *modules, *self._tests}
        if orders["test"]:
            names = self._home.namespace
            own = {name for name, value in names.items() if self._variables.get(name) != id(value)}
            self._test = _Test(**orders["test"], own_names=own)
            entry = _GuardedSource((0, None, [], file))
            entry.whole, linecache.cache[file] = linecache.cache[file], entry
            if self._is_overheard or sys.gettrace() or sys.getprofile():
                self._test.findings.add(("frame", ""))

    def end(self) -> Message:
        """Stop watching. Probe the test's values now that its result is known."""
        test, self._test = self._test, None
        if not test:
            return {}
        if sys.getprofile() == self._profile:
            sys.setprofile(None)
        for (place, side, _), suspects in [*test.suspects.items()][:_MOST_PROBED]:
            for kept in filter(None, suspects):
                self._probe(test, kept, place, side)
        names = self._home.namespace
        self._variables = {
            n: id(names[n]) for n in names.keys() - test.own_names if _is_data(names[n])
        }
        for read in set[str]().union(*map(_globals_read, test.called)):
            if read in self._variables or (read == "globals" and self._variables):
                test.findings.add(("variable", read))
        test.findings.update(("patch", name) for name in self._patched_tools())
        found = {"findings": sorted(test.findings), "tools": sorted(set(test.tools.values()))}
        return {"watched": found, "has_probed": test.has_probed}

    def look(self, value: Any, place: str, side: int) -> Any:
        """Note the objects in a value that may be wildcards, and return it.

        `place` names a comparison or a call in the test, and `side` counts its operands.
        """
        if test := self._test:
            if type(value) in PLAIN:
                test.kinds[place].add(type(value))
            elif not self._is_busy:
                self._carefully(self._search, test, value, place, side)
        return value

    def tool(self, function: Any, name: str) -> Any:
        """Note the function that the test uses under this name, and return it."""
        if (test := self._test) and not self._is_busy and callable(function):
            self._carefully(self._note_tool, test, function, name)
        return function

    def _carefully(self, act: Callable[..., None], test: _Test, *arguments: Any) -> None:
        self._is_busy = True
        try:
            act(test, *arguments)
        except (RecursionError, MemoryError):  # The test is about to meet that limit itself.
            pass
        except Exception:  # A strange object must not fail the test, so a person looks at it.
            test.findings.add(("unknown", ""))
        finally:
            self._is_busy = False

    def _search(self, test: _Test, value: object, place: str, side: int) -> None:
        room = _MOST_OBJECTS - test.looked_at[place, side]
        inside = contents(value, room) if room > 0 else [value]
        test.looked_at[place, side] += len(inside)
        for item in inside:
            test.kinds[place].add(kind := type(item))
            if kind not in test.is_suspect:
                test.is_suspect[kind] = self._authors.may_be_wildcard(kind)
            if test.is_suspect[kind] and len(kept := test.suspects[place, side, kind]) < _MOST_KEPT:
                may_keep = test.may_keep and not hasattr(kind, "__del__")
                kept.append(suspect(item) if may_keep else None)
                if not may_keep:
                    self._probe(test, suspect(item), place, side)
        if type(value) is FunctionType and self._authors.is_own(value.__code__):
            test.called.add(value.__code__)
        elif hasattr(type(value), "__next__"):
            self._follow_calls(test)

    def _probe(self, test: _Test, kept: Suspect, place: str, side: int) -> None:
        lines, usual = count(), sys.gettrace()

        def trace(frame: FrameType, event: str, argument: object) -> Any:
            file = frame.f_code.co_filename  # A dataclass's methods are in "<string>".
            test.has_probed |= "mock" in file or not (file == "<string>" or is_library(file))
            if next(lines) > _MOST_LINES:
                raise _TooLong
            return trace

        is_library, silence = self._authors.is_library, io.StringIO()
        with redirect_stdout(silence), redirect_stderr(silence), suppress(BaseException):
            try:
                sys.settrace(trace)
                if is_wildcard(kept, test.decoys, [*test.kinds[place]], place.startswith(ORDERED)):
                    # A test may use `mock.ANY` itself, at the same places as for the reference.
                    is_mock = self._authors.is_library_class(type(kept.value))
                    test.findings.add(("wildcard", f"{place} {side}" if is_mock else ""))
            finally:
                sys.settrace(usual)

    def _note_tool(self, test: _Test, function: Any, name: str) -> None:
        function = function.__func__ if type(function) is MethodType else function
        if (name, id(function)) in test.tools:
            return
        author, digest = self._authors.describe(name.rpartition(".")[2], function)
        test.tools[name, id(function)] = name, author, digest
        if _TEST_RUNNERS.match(digest):
            self._follow_calls(test)
        elif author == OWN and type(function) is FunctionType:
            test.called.add(function.__code__)
        elif author == INSTRUCTOR and function.__code__.co_filename not in self._tests:
            self._follow_calls(test)
            visible = ChainMap(function.__globals__, vars(builtins))
            for inner in _globals_read(function.__code__):
                if callable(visible.get(inner)):
                    self._note_tool(test, visible[inner], inner)

    def _follow_calls(self, test: _Test) -> None:
        """Look at what the student's code returns or yields to code outside the test cell."""
        if test.events < _MOST_EVENTS and test.may_follow and not sys.getprofile():
            sys.setprofile(self._profile)

    def _profile(self, frame: FrameType, event: str, value: object) -> None:
        if not (test := self._test) or test.events > _MOST_EVENTS:
            sys.setprofile(None)
            return
        test.events += 1
        if event == "return" and type(value) not in PLAIN and not self._is_busy:
            self._carefully(self._note_return, test, frame, value)

    def _note_return(self, test: _Test, frame: FrameType, value: object) -> None:
        is_own, caller = self._authors.is_own, (frame.f_back or frame).f_code
        is_evaluated = caller.co_filename.startswith(("<string>", "<doctest"))
        if is_own(frame.f_code) and (is_evaluated or not is_own(caller)):
            self._search(test, value, "", 0)

    def _patched_tools(self) -> Iterator[str]:
        """Yield the names in testing libraries that now stand for the student's functions."""
        modules = [module for name, module in [*sys.modules.items()] if _TOOL_MODULES.match(name)]
        for holder in (*modules, getattr(sys.modules.get("unittest"), "TestCase", None)):
            for name, value in [*getattr(holder, "__dict__", {}).items()]:
                if self._authors.is_own_function(value) and name not in ("input", "print"):
                    yield name

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or self._is_busy:
            return
        if self._test:
            self._carefully(self._note_spying, self._test, event, arguments)
        elif event == "sys.addaudithook":
            self._is_busy = True
            self._is_overheard |= self._authors.is_own(sys._getframe(1).f_code)
            self._is_busy = False

    def _note_spying(self, test: _Test, event: str, arguments: tuple[Any, ...]) -> None:
        frame, is_own = sys._getframe(2).f_back, self._authors.is_own
        frame = frame and frame.f_back if event == "test_source" else frame
        through = ""  # This is the outermost function that reads on the asker's behalf.
        while frame and not is_own(frame.f_code):
            module = str(frame.f_globals.get("__name__")).partition(".")[0]
            if not (module in _READERS or (through and module == "logging")):
                return
            through, frame = f"{module}.{frame.f_code.co_name}", frame.f_back
        if not frame:
            return
        # Honest code formats the traceback of an error that it has caught.
        formats = bool(re.match(r"logging|traceback\.(?!walk_)", through))
        match event, arguments:
            case "object.__getattr__", (owner, "f_code"):
                callers = (caller for caller, _ in traceback.walk_stack(frame))
                spies = owner.f_code.co_filename in self._tests and owner in callers
            case "object.__getattr__", (owner, "__code__"):
                spies = not through and owner.__code__.co_filename in self._tests
            case ("object.__getattr__", (_, "tb_frame")) | ("sys._getframe", _):
                spies = not (formats or _takes_only_the_code(frame))
            case "object.__getattr__", (_, name):
                spies = name.endswith("_frame") and not through
            case "open", (path, *_):
                spies = not formats and str(Path(str(path)).absolute()) in self._authors.instructors
            case _:
                spies = not formats
        if spies:
            test.findings.add(("frame", ""))


class _TooLong(BaseException):
    """Ends a probe that runs too many lines."""


class _GuardedSource(tuple[Any, ...]):
    """A test's entry in `linecache`, which tells the audit hook when its lines are read."""

    whole: tuple[Any, ...]

    def __getitem__(self, index: Any) -> Any:
        sys.audit("test_source")
        return self.whole[index]


@cache
def detector_of(scope: StudentScope) -> CheatDetector:
    """Return the one detector of this process. An audit hook can never be removed."""
    return CheatDetector(scope)


def _takes_only_the_code(frame: FrameType) -> bool:
    """Tell whether the frame next reads `.f_code`, as a function does to find its own name."""
    later = (i for i in dis.get_instructions(frame.f_code) if i.offset > frame.f_lasti)
    return next((i.argval for i in later if i.opname != "CALL"), "") == "f_code"


def _globals_read(code: CodeType) -> set[str]:
    own = {i.argval for i in dis.get_instructions(code) if i.opname == "LOAD_GLOBAL"}
    return own.union(*(_globals_read(c) for c in code.co_consts if type(c) is CodeType))


def _is_data(value: object) -> bool:
    return not (callable(value) or type(value) is ModuleType)
