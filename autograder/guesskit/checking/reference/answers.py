"""Where right answers and known mistakes come from: the course's source, or a pack's recording."""

import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from contextlib import closing, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.cases import Answers, Cases
from guesskit.checking.backends.child_process import (
    ChildConnection,
    EmptyChildConnection,
    LoadedProgram,
    ProcessSetup,
)
from guesskit.checking.backends.connection import Connection, ProcessLost
from guesskit.checking.reference.lender import Lender
from guesskit.checking.reference.recording import Recording, Tape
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
from guesskit.runtime import encoding
from guesskit.runtime.runner import Ask, Message
from guesskit.sandbox.launcher import Launcher

Behaviour = dict[str, str]  # for each rule that a solution breaks, a digest of its symptom

_MOST_REMEMBERED = 2000
# Half of what student code may keep on disk. The rest of a stage's data is linked, to be only read.
_MOST_COPIED_BYTES, _MOST_COPIED_FILES = 16 * 2**20, 400


class ReferenceAnswers(ABC):
    mistakes: list[Mistake]
    any_sequence = False  # `agrees` lets any sequence stand for another, whatever a check says

    def __init__(self, course: Course, stage: Stage) -> None:
        self._course, self._stage = course, stage
        self.course_folder = course.stage_file(stage, "").resolve().parent  # with any shared data
        self.written = starter_definitions(course, stage)
        self.classes = [exercise.name for exercise in stage.of_kind("class")]
        self.given, self.linked = _by_size(given_files(course, stage), _MOST_COPIED_BYTES)
        hidden = hidden_files(course, stage)
        self.hidden, self.linked_hidden = _by_size(hidden, _MOST_COPIED_BYTES // 2)
        self.watched: dict[str, dict[str, Any]] = {}  # by test, what the reference did in its cell
        self.requests: dict[str, list[Message]] = {}  # by exercise, from the run on the reference
        self._answers: dict[tuple[str, bytes], Answers] = {}

    @abstractmethod
    def connect(self, exercise: Exercise, test: Callable[[], str]) -> Connection:
        """Return a connection to the reference. `test()` gives the name of the calling test."""

    @abstractmethod
    def _replies(self, function: str, cases: Cases, mistake: Mistake | None) -> Message: ...

    def answers(self, function: str, cases: Cases, mistake: Mistake | None = None) -> Answers:
        """Return what the reference gives for plain cases, or the wrong solution of a mistake."""
        if (key := (mistake.name if mistake else function, cases.packed)) not in self._answers:
            reply = self._replies(function, cases, mistake)
            values = [encoding.decode(outcome["value"]) for outcome in reply["outcomes"]]
            self._answers[key] = Answers(values, reply["index"])
        return self._answers[key]

    def is_named_in(self, data: bytes) -> bool:
        """Tell whether marshalled cases may hold a path to one of the stage's files."""
        return os.fsencode(self.course_folder) in data

    def setup(self, processes: Launcher, hidden: bool = True) -> ProcessSetup:
        """Return what a process needs to run one program for this stage."""
        return ProcessSetup(
            processes,
            module_name(self._stage),
            self._given_code,
            asdict(self._course.settings.limits),
            {exercise.name: exercise.kind for exercise in self._stage.of_kind(*NAMED)},
            self.written,
            self._libraries,
            self.given,
            self.linked | self.linked_hidden if hidden else self.linked,
        )

    def close(self) -> None:  # noqa: B027 - a pack has no process to end
        """End the processes that run the reference. They start again if they are needed."""

    @cached_property
    def _given_code(self) -> Any:
        return compile(given_source(self._course, self._stage), "<given>", "exec")

    @property
    def _libraries(self) -> set[str]:
        return set()


class LiveReference(ReferenceAnswers):
    """The reference runs in a sandbox, as a hand-in does, so equal code gives equal answers."""

    def __init__(self, course: Course, stage: Stage, new_processes: Callable[[], Launcher]) -> None:
        super().__init__(course, stage)
        self.tape: Tape | None = None  # only while a pack is built
        self._new_processes, self._started = new_processes, list[Launcher]()
        self._remembered: dict[bytes, Message] = {}

    @cached_property
    def mistakes(self) -> list[Mistake]:  # type: ignore[override]
        return load_mistakes(self._course, self._stage)

    @cached_property
    def as_last_built(self) -> dict[str, Behaviour]:
        """How each mistake fails the public rules, by the course's pack. That may be outdated."""
        path = self._course.folder / NOTEBOOKS / PACK_FOLDER / self._stage.name / RECORDED_FILE
        with suppress(GuesskitError, LookupError, TypeError):
            return {entry["name"]: entry["behaviour"] for entry in read_json(path)["mistakes"]}
        return {}

    @cached_property
    def modules(self) -> Files:
        """The solved files that lie beside the reference."""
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
        host, reading = self._host, Reading(self._program)
        if exercise.kind == "program":
            line: ChildConnection = EmptyChildConnection(host.setup, reading, "written")
        else:
            line = ChildConnection(host, reading, self._program.graph.bound)
        remembering = _Remembering(line, self._remembered)
        return Recording(self.tape, test, remembering) if self.tape else remembering

    def close(self) -> None:
        for processes in self._started:
            processes.close()

    def recording(
        self, behaviours: dict[str, Behaviour], skipped: list[str], facts: StageFacts
    ) -> str:
        """Return what a pack keeps: every answer given so far, and how each mistake behaves."""
        assert self.tape
        mistakes = [
            {**asdict(m), "source": "", "behaviour": behaviours[m.name]} for m in self.mistakes
        ]
        return self.tape.as_json(mistakes, facts=asdict(facts), skipped=sorted(skipped))

    def _replies(self, function: str, cases: Cases, mistake: Mistake | None) -> Message:
        host, files = self._host, self._program.files
        if mistake:
            host = LoadedProgram(host.setup, read_program([Cell(0, mistake.source)], files))
        request = {"op": "call", "name": function, "cases": cases.compact, "keywords": None}
        batch = {"count": len(cases.items[0]), "seed": 0, "watch": False, "or_globals": {}}
        with (
            closing(ChildConnection(host, Reading(host.program), ())) as line,
            suppress(ProcessLost),
        ):
            reply = line.request({**request, **batch, "limits": host.setup.limits | {"grace": 3}})
            for outcome in reply["outcomes"]:
                if mistake and (problem := outcome.pop("problem", None)):
                    outcome["value"] = encoding.encode({"raises": problem.get("type")})
            is_whole = len(reply["index"]) == len(cases.items)
            if is_whole and all("value" in outcome for outcome in reply["outcomes"]):
                if self.tape:
                    who = mistake.name if mistake else function
                    self.tape.keep_answers(who, cases.compact, reply)
                return reply
        whose = f"The mistake `{mistake.name}`" if mistake else f"The reference's `{function}`"
        raise GuesskitError(f"{whose} gives no answer for one of the cases that examples may use.")

    @cached_property
    def _program(self) -> Program:
        cells = reference_cells(self._course, self._stage)
        return read_program(cells, {**self.modules, **self.given})

    @cached_property
    def _host(self) -> LoadedProgram:
        return LoadedProgram(self._own_setup(), self._program, forks=True)

    @property
    def _libraries(self) -> set[str]:
        return self._program.libraries

    def _own_setup(self) -> ProcessSetup:
        self._started.append(self._new_processes())
        return self.setup(self._started[-1])


class _Remembering(Connection):
    """A line to the reference that asks it each question only once for a whole class.

    A reply is remembered together with all that its rule has asked before it, since that may have
    changed the reference's variables. Those requests are made after all if a new one follows.
    """

    def __init__(self, line: ChildConnection, replies: dict[bytes, Message]) -> None:
        self._line, self._replies = line, replies
        self._history, self._skipped = b"", list[Message]()
        self._is_repeatable = True  # no object, callback or keyboard has come into it

    def program(self) -> Program:
        return self._line.program()

    def depends_on(self) -> Collection[str]:
        return self._line.depends_on()

    def close(self) -> None:
        self._line.close()

    def request(self, message: Message, answer: Ask | None = None) -> Message:
        if message.get("reset"):
            self._history, self._skipped = b"", []
        self._is_repeatable &= not message.get("types") and "plans" not in message
        asked = encoding.marshalled(
            {key: value for key, value in message.items() if key != "reset"}
        )
        key = self._history = hashlib.sha256(self._history + (asked or b"")).digest()
        if self._is_repeatable and key in self._replies:
            self._skipped.append(message)
            return self._replies[key]
        while self._skipped:
            self._line.request(self._skipped.pop(0))
        reply = self._line.request(message, answer)
        self._is_repeatable &= not reply["holds"]
        if self._is_repeatable and len(self._replies) < _MOST_REMEMBERED:
            self._replies[key] = reply
        return reply


class RecordedReference(ReferenceAnswers):
    def __init__(self, pack: Course, stage: Stage) -> None:
        super().__init__(pack, stage)
        self._path = pack.stage_file(stage, RECORDED_FILE)
        data = read_stage_file(pack, stage, RECORDED_FILE)
        self._tape = Tape(data["answers"], data.get("replies", {}))
        self.any_sequence = data.get("any_sequence", False)
        self.skipped: list[str] = data.get("skipped", [])
        self.behaviours: dict[str, Behaviour] = {
            entry["name"]: entry.pop("behaviour") for entry in data["mistakes"]
        }
        self.mistakes = [Mistake(**entry) for entry in data["mistakes"]]

    def connect(self, exercise: Exercise, test: Callable[[], str]) -> Connection:
        return Recording(self._tape, test, self._unrecorded("the reference"))

    def _replies(self, function: str, cases: Cases, mistake: Mistake | None) -> Message:
        if found := self._tape.answers_to(mistake.name if mistake else function, cases.packed):
            return found
        raise self._unrecorded(f"`{function}`")

    def _unrecorded(self, whose: str) -> GuesskitError:
        message = (
            f"a check needs an answer of {whose} that was not recorded. The instructor"
            " should make that check's cases independent of the student, and build again."
        )
        return error_at(self._path, None, message)


def reference_cells(course: Course, stage: Stage) -> list[Cell]:
    """Return the reference solution, as a hand-in."""
    if (path := course.reference_file(stage)).suffix != ".ipynb":
        return [Cell(0, reference_text(course, stage))]
    cells = enumerate(notebook_cells(path), start=1)
    return [Cell(number, cell.text, cell.is_code) for number, cell in cells]


def _by_size(files: dict[str, Path], room: int) -> tuple[dict[str, bytes], dict[str, Path]]:
    """Read the modules and the smallest files while there is room. Return the rest as paths."""
    copied: dict[str, bytes] = {}
    sizes = {name: path.stat().st_size for name, path in files.items()}
    for name in sorted(files, key=lambda name: (not name.endswith(".py"), sizes[name], name)):
        if (room := room - sizes[name]) >= 0 and len(copied) < _MOST_COPIED_FILES:
            copied[name] = files[name].read_bytes()
    return copied, {name: path for name, path in files.items() if name not in copied}
