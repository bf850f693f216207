"""Get the right answers and the known mistakes: from the reference solution, or from a pack."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import asdict, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.cases import Answers, Cases
from guesskit.checking.api.rule_calls import RuleCalls
from guesskit.checking.backends.child_process import ChildConnection, LoadedProgram, ProcessSetup
from guesskit.checking.backends.connection import Connection, ProcessLost
from guesskit.checking.reference.lender import Lender
from guesskit.checking.reference.recording import Playback, Recorder, Recording
from guesskit.course.data_files import given_files, hidden_files, reference_modules
from guesskit.course.given import given_source, module_name
from guesskit.course.lessons.cells import notebook_cells
from guesskit.course.lessons.summary import starter_definitions
from guesskit.course.locate import NOTEBOOKS, PACK_FOLDER
from guesskit.course.mistakes import Mistake, load_mistakes
from guesskit.course.model import NAMED, Course, Exercise, Stage, StageFacts
from guesskit.course.pack import RECORDED_FILE, read_json, read_stage_file
from guesskit.course.reference import reference_text
from guesskit.program.cells import Cell, Files
from guesskit.program.program import Program, read_program
from guesskit.program.readings import Reading
from guesskit.program.statements import read_cell
from guesskit.runtime import encoding, protocol
from guesskit.runtime.protocol import Answerer, BatchReply, CallBatch, Play, R, Request, RunLimits
from guesskit.sandbox.launcher import Launcher

Behaviour = dict[str, str]  # Each rule that a solution breaks has the digest of its symptom.

_MAX_CACHED = 2000
# Copied data files may fill half of a sandbox's disk quota. Any others are linked, read-only.
_MAX_COPIED_BYTES, _MAX_COPIED_FILES = 16 * 2**20, 400


class ReferenceAnswers(ABC):
    """This gives the answers of one stage's reference solution, and holds its data files."""

    mistakes: list[Mistake]
    any_sequence = False  # The pack asks that `agrees` always let one sequence stand for another.

    def __init__(self, course: Course, stage: Stage) -> None:
        self._course, self._stage = course, stage
        self.course_folder = str(course.stage_file(stage, "").resolve().parent)
        self.starters = starter_definitions(course, stage)
        self.classes = [exercise.name for exercise in stage.of_kind("class")]
        self.given, self.linked = _split_by_size(given_files(course, stage), _MAX_COPIED_BYTES)
        hidden = hidden_files(course, stage)
        self.hidden, self.linked_hidden = _split_by_size(hidden, _MAX_COPIED_BYTES // 2)
        # The run on the reference notes each test cell's findings, with the names that a student
        # should not replace. It also notes the requests of each exercise's checks.
        self.watched: dict[str, tuple[protocol.Findings, set[str]]] = {}
        self.test_cells: dict[str, str] = {}  # This code runs in place of a test cell's own.
        self.requests: dict[str, list[bytes]] = {}
        self.calls: dict[str, list[RuleCalls]] = {}  # The same calls are here as arguments.
        # By exercise and test, these are the single actions, each with its reply.
        self.actions: dict[str, dict[str, list[tuple[protocol.Action, Any]]]] = {}
        self._answers: dict[tuple[str, bytes], Answers] = {}

    @abstractmethod
    def connect(self, exercise: Exercise, test: Callable[[], str]) -> Connection:
        """Return a connection to the reference. `test()` gives the name of the calling test."""

    @abstractmethod
    def _call(self, function: str, cases: Cases, mistake: Mistake | None) -> BatchReply: ...

    def answers(self, function: str, cases: Cases, mistake: Mistake | None = None) -> Answers:
        """Return what the reference gives for plain cases, or what a mistake's solution gives."""
        if (key := (mistake.name if mistake else function, cases.packed)) not in self._answers:
            reply = self._call(function, cases, mistake)
            values = [encoding.decode(outcome.value) for outcome in reply.outcomes]
            self._answers[key] = Answers(values, reply.index)
        return self._answers[key]

    def forget_calls(self, exercise: Exercise) -> None:
        """Forget what an earlier run on the reference has noted of an exercise's checks."""
        for noted in (self.requests, self.calls, self.actions):
            noted.pop(exercise.name, None)

    def setup(self, launcher: Launcher, hidden: bool = True) -> ProcessSetup:
        """Return the settings for the processes that run one program of this stage.

        With `hidden`, those processes can also read the stage's large hidden files.
        """
        return ProcessSetup(
            launcher,
            module_name(self._stage),
            self._given_code,
            RunLimits(**vars(self._course.settings.limits)),
            {exercise.name: exercise.kind for exercise in self._stage.of_kind(*NAMED)},
            self.starters,
            self._libraries | self._given_imports,
            self.given,
            self.linked | self.linked_hidden if hidden else self.linked,
        )

    def close(self) -> None:  # noqa: B027
        """End the processes that run the reference. They start again if they are needed."""

    @cached_property
    def _given_code(self) -> Any:
        return compile(given_source(self._course, self._stage), "<given>", "exec")

    @cached_property
    def _given_imports(self) -> set[str]:
        """Return the modules of guesskit that given.py imports, for a zygote to load only once."""
        statements = read_cell(given_source(self._course, self._stage))[0]
        names = (name for statement in statements for name in statement.names.imports)
        return {name for name in names if re.match(r"guesskit\.(?!given\b)", name)}

    @property
    def _libraries(self) -> set[str]:
        return set()


class LiveReference(ReferenceAnswers):
    """This runs the reference in a sandbox, like a hand-in, so equal code gives equal answers."""

    def __init__(self, course: Course, stage: Stage, new_launcher: Callable[[], Launcher]) -> None:
        super().__init__(course, stage)
        self.recording: Recording | None = None  # Answers are recorded only while a pack is built.
        self._new_launcher, self._started = new_launcher, list[Launcher]()
        self._replies: dict[bytes, Any] = {}

    @cached_property
    def mistakes(self) -> list[Mistake]:  # type: ignore[override]
        return load_mistakes(self._course, self._stage)

    @cached_property
    def as_last_built(self) -> dict[str, Behaviour]:
        """Return how each mistake fails the public rules, as the pack says. It may be outdated."""
        path = self._course.folder / NOTEBOOKS / PACK_FOLDER / self._stage.name / RECORDED_FILE
        with suppress(GuesskitError, LookupError, TypeError):
            return {entry["name"]: entry["behaviour"] for entry in read_json(path)["mistakes"]}
        return {}

    @cached_property
    def modules(self) -> Files:
        """Return the solved files that belong with the reference solution."""
        return reference_modules(self._course, self._stage)

    @cached_property
    def lender(self) -> Lender:
        """Return the lender of the reference's helpers.

        The lender has its own processes, so that no student's call can change a right answer.
        """
        program, given = self._program, Cell(0, given_source(self._course, self._stage))
        with_given = read_program([given, *program.cells], program.files)
        return Lender(self._stage.name, self._own_setup(), program, with_given)

    def connect(self, exercise: Exercise, test: Callable[[], str]) -> Connection:
        source, reading = self._loaded, Reading(self._program)
        names: Collection[str] = self._program.graph.bound
        if exercise.kind == "program":  # It is run whole for each request, so none of it is loaded.
            source = LoadedProgram(source.setup, self._program.only([]), whole=self._program)
            names = reading.involved("")
        connection = _CachingConnection(source, reading, names, self._replies)
        return Recorder(self.recording, test, connection) if self.recording else connection

    def close(self) -> None:
        for launcher in self._started:
            launcher.close()

    def recording_as_json(
        self, behaviours: dict[str, Behaviour], skipped: list[str], facts: StageFacts
    ) -> str:
        """Return the pack's recorded.json: every answer so far, and how each mistake behaves."""
        assert self.recording
        mistakes = [
            {**asdict(m), "source": "", "behaviour": behaviours[m.name]} for m in self.mistakes
        ]
        for entry in mistakes:
            del entry["shared"]
        return self.recording.as_json(mistakes, facts=asdict(facts), skipped=sorted(skipped))

    def _call(self, function: str, cases: Cases, mistake: Mistake | None) -> BatchReply:
        source, files = self._loaded, self._program.files
        if mistake:
            cells = [Cell(0, part) for part in mistake.parts]
            source = LoadedProgram(source.setup, read_program(cells, files))
        limits = replace(source.setup.limits, timeout_factor=3)
        connection = ChildConnection(source, Reading(source.program), ())
        with closing(connection), suppress(ProcessLost):
            request = CallBatch(function, cases.compact, len(cases.items[0]), limits=limits)
            reply = connection.request(request)
            failed = [(one, one.problem) for one in reply.outcomes if one.problem]
            for outcome, problem in failed:
                outcome.value = encoding.encode({"raises": problem.type or None})
            if len(reply.index) == len(cases.items) and (mistake or not failed):
                if self.recording:
                    who = mistake.name if mistake else function
                    self.recording.keep_answers(who, cases.compact, reply)
                return reply
        whose = f"The mistake `{mistake.name}`" if mistake else f"The reference's `{function}`"
        raise GuesskitError(f"{whose} gives no answer for one of the cases that examples may use.")

    @cached_property
    def _program(self) -> Program:
        cells = reference_cells(self._course, self._stage)
        return read_program(cells, {**self.modules, **self.given})

    @cached_property
    def _loaded(self) -> LoadedProgram:
        return LoadedProgram(self._own_setup(), self._program, forks=True)

    @property
    def _libraries(self) -> set[str]:
        return self._program.libraries

    def _own_setup(self) -> ProcessSetup:
        self._started.append(self._new_launcher())
        return self.setup(self._started[-1])


class _CachingConnection(ChildConnection):
    """This connects to the reference, and sends it each request only once for a whole class.

    A reply's key covers all of its rule's earlier requests, since they may have changed the
    reference's variables. If a new request follows cached ones, those are made after all.
    """

    def __init__(
        self,
        source: LoadedProgram,
        reading: Reading,
        names: Collection[str],
        cache: dict[bytes, Any],
    ) -> None:
        super().__init__(source, reading, names)
        self._cache, self._key, self._skipped = cache, b"", list[Request[Any]]()
        self._is_repeatable = True  # No object, callback or keyboard has been used so far.

    def request(self, request: Request[R], answer: Answerer | None = None) -> R:
        if request.reset:
            self._key, self._skipped = b"", []
        self._is_repeatable &= not (request.can_type or isinstance(request, Play))
        key = self._key = hashlib.sha256(self._key + protocol.pack(request, as_key=True)).digest()
        if self._is_repeatable and key in self._cache:
            self._skipped.append(request)
            return self._cache[key]  # type: ignore[no-any-return]
        while self._skipped:
            super().request(self._skipped.pop(0))
        reply = super().request(request, answer)
        self._is_repeatable &= not reply.holds
        if self._is_repeatable and len(self._cache) < _MAX_CACHED:
            self._cache[key] = reply
        return reply


class RecordedReference(ReferenceAnswers):
    """This plays back the reference's answers, as a pack recorded them when it was built."""

    def __init__(self, pack: Course, stage: Stage) -> None:
        super().__init__(pack, stage)
        self._path = pack.stage_file(stage, RECORDED_FILE)
        data = read_stage_file(pack, stage, RECORDED_FILE)
        self._recording = Recording(data["answers"], data.get("replies", {}))
        self.any_sequence = data.get("any_sequence", False)
        self.skipped: list[str] = data.get("skipped", [])
        self.behaviours: dict[str, Behaviour] = {
            entry["name"]: entry.pop("behaviour") for entry in data["mistakes"]
        }
        self.mistakes = [Mistake(**entry) for entry in data["mistakes"]]

    def connect(self, exercise: Exercise, test: Callable[[], str]) -> Connection:
        return Playback(self._recording, test, self._unrecorded("the reference"))

    def _call(self, function: str, cases: Cases, mistake: Mistake | None) -> BatchReply:
        if found := self._recording.answers_to(mistake.name if mistake else function, cases.packed):
            return found
        raise self._unrecorded(f"`{function}`")

    def _unrecorded(self, whose: str) -> GuesskitError:
        message = (
            f"a check needs an answer of {whose} that was not recorded. The instructor"
            " should make that check's cases independent of the student, and build again."
        )
        return error_at(self._path, None, message)


def reference_cells(course: Course, stage: Stage) -> list[Cell]:
    """Return the reference solution as the cells of a hand-in."""
    if (path := course.reference_file(stage)).suffix != ".ipynb":
        return [Cell(0, reference_text(course, stage))]
    cells = enumerate(notebook_cells(path), start=1)
    return [Cell(number, cell.text, cell.is_code) for number, cell in cells]


def _split_by_size(files: dict[str, Path], room: int) -> tuple[dict[str, bytes], dict[str, Path]]:
    """Read the modules and the smallest files while there is room. Return the rest as paths."""
    copied: dict[str, bytes] = {}
    sizes = {name: path.stat().st_size for name, path in files.items()}
    for name in sorted(files, key=lambda name: (not name.endswith(".py"), sizes[name], name)):
        if (room := room - sizes[name]) >= 0 and len(copied) < _MAX_COPIED_FILES:
            copied[name] = files[name].read_bytes()
    return copied, {name: path for name, path in files.items() if name not in copied}
