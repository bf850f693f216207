"""Where right answers and known mistakes come from: the course's source, or a pack's recording."""

import contextlib
import io
import json
from collections.abc import Callable, Iterable
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

from guesskit.checking.cases import Answers, Cases, answers_of
from guesskit.checking.connection import Connection
from guesskit.checking.in_process import InProcess
from guesskit.checking.lender import Lender
from guesskit.checking.recording import Recording
from guesskit.course import source
from guesskit.course.data_files import TemporaryFolder, data_files
from guesskit.course.handout import outline_of
from guesskit.course.locate import NOTEBOOKS, PACK_FOLDER
from guesskit.course.mistakes import Mistake, load_mistakes
from guesskit.course.model import Course, Stage
from guesskit.course.pack import RECORDED_FILE, read_json
from guesskit.course.reference import Outline, load_reference, reference_text
from guesskit.errors import GuesskitError, error_at
from guesskit.program.cells import Cell
from guesskit.program.program import Program, read_program
from guesskit.runtime import wire

Behaviour = dict[str, str]  # for each rule that a solution breaks, a digest of its symptom
_MOST_REMEMBERED = 2000
_FIRST_LETTER = 0xC0  # an index is stored as one character, from here up


class Oracle(Protocol):
    outline: Outline
    given: dict[str, bytes]  # the stage's data files
    stage_folder: Path

    def connect(self, test: Callable[[], str]) -> Connection:
        """A line to the reference, for all but plain answers. `test` names the test that asks."""

    @property
    def mistakes(self) -> list[Mistake]: ...

    def answers(self, function: str, cases: Cases, mistake: Mistake | None = None) -> Answers:
        """What the reference returns, or the wrong solution of a mistake."""


class LiveOracle:
    def __init__(self, course: Course, stage: Stage) -> None:
        self._course, self._stage = course, stage
        self._remembered: dict[tuple[str, str, bytes], tuple[Cases, Answers]] = {}
        self.outline, self.given = outline_of(course, stage), data_files(course, stage)
        self.stage_folder = course.stage_file(stage, "").resolve()
        self.replies: dict[str, Any] | None = None  # kept only while a pack is built

    @cached_property
    def mistakes(self) -> list[Mistake]:
        return load_mistakes(self._course, self._stage)

    @cached_property
    def as_last_built(self) -> dict[str, Behaviour]:
        """How each mistake fails the public rules, by the course's pack. That may be outdated."""
        path = self._course.folder / NOTEBOOKS / PACK_FOLDER / self._stage.name / RECORDED_FILE
        with contextlib.suppress(GuesskitError, LookupError, TypeError):
            return {entry["name"]: entry["behaviour"] for entry in read_json(path)["mistakes"]}
        return {}

    @cached_property
    def _folder(self) -> TemporaryFolder:
        return TemporaryFolder(self.given)

    @cached_property
    def _reference(self) -> ModuleType:
        return load_reference(self._course, self._stage, self._folder.path)

    @cached_property
    def lender(self) -> Lender:
        return Lender(self._reference, self._folder, self.outline.is_plain)

    def connect(self, test: Callable[[], str]) -> Connection:
        def program() -> Program:
            return read_program([Cell(0, reference_text(self._course, self._stage))])

        line = InProcess(vars(self._reference), program, self.outline, self.given)
        return line if self.replies is None else Recording(self.replies, test, line)

    def close(self) -> None:
        if "_folder" in vars(self):
            self._folder.close()

    def answers(self, function: str, cases: Cases, mistake: Mistake | None = None) -> Answers:
        key = (mistake.name if mistake else "", function, cases.packed)
        if key not in self._remembered:
            if len(self._remembered) > _MOST_REMEMBERED:
                self._remembered.clear()
            with contextlib.redirect_stdout(io.StringIO()), contextlib.chdir(self._folder.path):
                try:
                    called = _wrong(mistake) if mistake else getattr(self._reference, function)
                    self._remembered[key] = cases, answers_of(called, cases)
                except GuesskitError:
                    raise
                except Exception as error:
                    path = self._course.reference_file(self._stage)
                    raise source.failure_in(path, error) from None
        return self._remembered[key][1]

    def recording(self, behaviours: dict[str, Behaviour], skipped: list[str]) -> str:
        """What a pack keeps: every answer given so far, and how each mistake behaves."""
        answers = {
            _key(who, function, cases): {
                "distinct": [wire.encode(value) for value in found.distinct],
                "index": "".join(chr(_FIRST_LETTER + i) for i in found.index),
            }
            for (who, function, _), (cases, found) in self._remembered.items()
        }
        mistakes = [
            {**asdict(mistake), "source": "", "behaviour": behaviours[mistake.name]}
            for mistake in self.mistakes
        ]
        parts = [_lines("mistakes", "[]", map(_json, mistakes))]
        parts += [f'"skipped": {_json(sorted(skipped))}'] if skipped else []
        for name, kept in (("replies", self.replies or None), ("answers", answers)):
            entries = (
                f"{_json(key)}: {_json(value)}" for key, value in sorted((kept or {}).items())
            )
            parts += [] if kept is None else [_lines(name, "{}", entries)]
        return "{" + ",\n".join(parts) + "}\n"


class RecordedOracle:
    def __init__(self, pack: Course, stage: Stage) -> None:
        self._path = pack.stage_file(stage, RECORDED_FILE)
        data = read_json(self._path)
        self._answers, self._replies = data["answers"], data.get("replies", {})
        self.skipped: list[str] = data.get("skipped", [])
        self.outline, self.given = outline_of(pack, stage), data_files(pack, stage)
        self.stage_folder = pack.stage_file(stage, "").resolve()
        self.behaviours: dict[str, Behaviour] = {
            entry["name"]: entry.pop("behaviour") for entry in data["mistakes"]
        }
        self.mistakes = [Mistake(**entry) for entry in data["mistakes"]]

    def answers(self, function: str, cases: Cases, mistake: Mistake | None = None) -> Answers:
        found = self._answers.get(_key(mistake.name if mistake else "", function, cases))
        if found is None:
            raise self._unrecorded(f"`{function}`")
        index = [ord(letter) - _FIRST_LETTER for letter in found["index"]]
        return Answers(wire.decode(found["distinct"]), index)

    def connect(self, test: Callable[[], str]) -> Connection:
        return Recording(self._replies, test, None, self._unrecorded("the reference"))

    def close(self) -> None:
        """It has no folder to remove."""

    def _unrecorded(self, whose: str) -> GuesskitError:
        message = (
            f"a check needs an answer of {whose} that was not recorded. The instructor"
            " should make that check's cases independent of the student, and build again."
        )
        return error_at(self._path, None, message)


def _wrong(mistake: Mistake) -> Callable[..., object]:
    namespace: dict[str, Any] = {"__name__": "mistake"}
    exec(compile(mistake.source, f"<mistake {mistake.name}>", "exec"), namespace)

    def call(*arguments: object) -> object:
        try:
            return namespace[mistake.exercise](*arguments)
        except Exception as error:
            return {"raises": type(error).__name__}

    return call


def _key(who: str, function: str, cases: Cases) -> str:
    return f"{who or function} {cases.name}"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _lines(name: str, brackets: str, entries: Iterable[str]) -> str:
    """A JSON member with a line for each entry, so that a change to the course diffs well."""
    return f'"{name}": {brackets[0]}\n' + ",\n".join(entries) + f"\n{brackets[1]}"
