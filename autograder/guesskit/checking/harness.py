"""Connect a course's checks to the code that they test, and try them on the reference solution.

Nothing here gives points. grade.py builds on this module to do that.
"""

import copy
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.link import TIMEOUT_FACTOR, Link
from guesskit.checking.backends.cell_by_cell import in_notebook_order
from guesskit.checking.code_under_test import CodeUnderTest, SubmittedCode
from guesskit.checking.failure import Failure
from guesskit.checking.hooks import line_of
from guesskit.checking.reference.answers import LiveReference, RecordedReference, reference_cells
from guesskit.checking.reference.lender import LentHelpers
from guesskit.checking.reference.recording import recorded_facts
from guesskit.checking.session import CheckSession, Rule
from guesskit.course.data_files import lacks_a_solution, reference_modules
from guesskit.course.lessons.summary import layout_of, lesson_digests
from guesskit.course.model import BY_HAND, Course, Exercise, Stage, StageFacts
from guesskit.program.cells import NO_FILES, Cell, Files
from guesskit.program.readings import Reading
from guesskit.sandbox.launcher import Launcher

# A hand-in may use this much processor time for one stage, or twice `rule_seconds` if that is more.
BUDGET_SECONDS = 60


class Harness:
    """Holds what the hand-ins of a course share: checks, reference answers and sandboxes."""

    def __init__(
        self,
        course: Course,
        public_only: bool,
        fork: bool | None,
        private: Sequence[Path],
        lazy: bool,
    ) -> None:
        self.course, self.checks = course, CheckSession(course)
        self.public_only = public_only or course.is_pack
        # Workers share these slow results: how known mistakes fail, varied calls and repairs.
        self.learnt: dict[Any, Any] = {}
        self._timeout_factor = 1 if public_only else TIMEOUT_FACTOR  # A student should not wait.
        self._launcher = Launcher(fork, [course.folder, *private], lazy=lazy)
        self._references: dict[str, LiveReference | RecordedReference] = {}
        self._facts: dict[str, StageFacts] = {}
        self._lesson_digests = cache(lambda name: lesson_digests(course, course.stage(name)))
        self._layout = cache(lambda name: layout_of(course, course.stage(name)))

    def public(self) -> Self:
        """Return a copy that shares the sandboxes, but runs no hidden check and lends no helper."""
        public = copy.copy(self)
        public.public_only = True
        return public

    def rules(self, exercise: Exercise) -> list[Rule]:
        return self.checks.rules(exercise, self.public_only)

    def reference_answers(self, stage: Stage) -> LiveReference | RecordedReference:
        if stage.name not in self._references:
            if self.course.is_pack:
                self._references[stage.name] = recorded = RecordedReference(self.course, stage)
                self.checks.skipped.update(recorded.skipped)
            else:
                live = LiveReference(self.course, stage, self._launcher.another)
                self._references[stage.name] = live
        return self._references[stage.name]

    def facts(self, stage: Stage) -> StageFacts:
        """Return what the stage's checks do with the reference, such as which game they play.

        A pack has this recorded. Otherwise the first call runs the checks on the reference.
        """
        if stage.name not in self._facts:
            if self.course.is_pack:
                self._facts[stage.name] = recorded_facts(self.course, stage)
            else:
                list(self.find_faults(stage))
        return self._facts[stage.name]

    def end_other_assignments(self, stage: Stage) -> None:
        """End the idle processes of other assignments' references, which may each hold pandas."""
        for name in self._references.keys() - set(self.course.assignment_of(stage).stages):
            self._references[name].close()

    def close(self) -> None:
        for reference in self._references.values():
            reference.close()
        self._launcher.close()

    def prepare_hand_in(
        self,
        stage: Stage,
        cells: Sequence[Cell],
        files: Files,
        *,
        forks: bool = False,
        budget: bool = True,
    ) -> SubmittedCode:
        """Read a student's hand-in, without running it yet.

        With `forks`, it will run once, and each exercise gets a copy of that process. With
        `budget`, its total processor time is limited.
        """
        facts, lesson = self.facts(stage), self._lesson_digests(stage.name)
        code = self._prepare(stage, cells, files, budget, forks=forks, lesson=lesson, facts=facts)
        code.timeout_factor = self._timeout_factor
        return code

    def prepare_solution(
        self, stage: Stage, text: str | list[str], files: Files | None = None
    ) -> SubmittedCode:
        """Read a solution, whole or in parts. Without `files`, it has the reference's."""
        if files is None:
            files = getattr(self.reference_answers(stage), "modules", NO_FILES)
        cells = [Cell(0, part) for part in ([text] if isinstance(text, str) else text)]
        return self._prepare(stage, cells, files, budget=True)

    def prepare_reference(self, stage: Stage, course: Course) -> SubmittedCode:
        """Read the reference solution in `course`, to be tested as if it were a hand-in."""
        cells, modules = reference_cells(course, stage), reference_modules(course, stage)
        return self._prepare(stage, cells, modules, budget=False, forks=True)

    def _prepare(
        self, stage: Stage, cells: Sequence[Cell], files: Files, budget: bool, **options: Any
    ) -> SubmittedCode:
        setup = self.reference_answers(stage).setup(self._launcher, hidden=not self.public_only)
        if budget:
            setup.budget = max(BUDGET_SECONDS, 2 * self.course.settings.limits.rule_seconds)
        layout = self._layout(stage.name)
        return SubmittedCode(self.course, stage, cells, files, setup, layout, **options)

    def lend(self, stage: Stage, exercise: Exercise, helpers: Sequence[Exercise]) -> LentHelpers:
        """Return the reference's versions of `helpers`, for a run of `exercise`."""
        lenders = []
        for helper in helpers:
            reference = self.reference_answers(self.course.exercise(helper.name)[0])
            assert isinstance(reference, LiveReference), "a pack lends nothing"
            lenders.append((reference.lender, helper))
        likely_requests = self.reference_answers(stage).requests.get(exercise.name, [])
        return LentHelpers(exercise, lenders, likely_requests)

    @contextmanager
    def link(
        self,
        stage: Stage,
        code: CodeUnderTest,
        exercise: Exercise,
        reading: Reading | None = None,
        lent: LentHelpers | None = None,
    ) -> Iterator[Link]:
        """Open the link through which the checks call one exercise of `code`.

        The code runs as `reading` says, or else from the top, and with any `lent` helpers.
        """
        connection = code.connect(exercise, reading or code.reading, lent)
        limits, facts = self.course.limits_for(exercise), self._facts.get(stage.name)
        link = Link(
            connection, stage, exercise, limits, self.reference_answers(stage), code.timeout_factor
        )
        link.lists_iterators = not facts or exercise.name in facts.with_iterators
        with closing(link):
            try:
                yield link
            finally:
                self.checks.end_fixtures()

    def passes(self, stage: Stage, exercise: Exercise, text: str) -> bool:
        """Return whether a solution passes every rule. Stop at the first that it fails."""
        self.end_other_assignments(stage)
        with self.link(stage, self.prepare_solution(stage, text), exercise) as link:
            return not any(self.checks.run(rule, link) for rule in self.rules(exercise))

    def verify(self, *stages: Stage) -> None:
        """Raise an error if a stage's reference solution fails one of its own checks."""
        for stage in stages:
            with closing(self.find_faults(stage)) as faults:
                for _, fault in faults:
                    raise fault

    def find_faults(
        self, stage: Stage, source: Course | None = None
    ) -> Generator[tuple[str, GuesskitError]]:
        """Run the checks on the reference solution, and yield each error with its exercise's name.

        The run also notes the tests that the reference skips, and what `facts` returns. The
        students' copy of a course has no solution, so to try that copy, pass the full course as
        `source`.
        """
        course = source or self.course
        self.end_other_assignments(stage)
        self._facts.pop(stage.name, None)
        code, links = self.prepare_reference(stage, course), []
        exercises = [e for e in stage.exercises if e.kind not in (*BY_HAND, "cell")]
        if not lacks_a_solution(course, stage):  # nbgrader keeps only the starter of a module.
            exercises += in_notebook_order(stage, code.align_with_lesson())
        for exercise in exercises:
            if exercise.dropped and not self.public_only:
                continue
            self.reference_answers(stage).forget_calls(exercise)
            with self.link(stage, code, exercise) as link:
                link.is_verifying = True
                links.append(link)
                for fault in self._faults_in(code, link, course.reference_file(stage)):
                    yield exercise.name, fault
        self._facts[stage.name] = self._facts_from(stage, links)

    def _faults_in(self, code: CodeUnderTest, link: Link, file: Path) -> Iterator[GuesskitError]:
        """Run every test of one exercise on the reference, and yield an error for each failure."""
        exercise, checks = link.exercise, self.checks
        if unwritten := code.unwritten_failure(link):
            if not exercise.dropped:
                yield _fault(file, None, exercise.name, unwritten, [])
            return
        # A visible test cell may build on a hidden one, which students do not have.
        tests = (test for name in link.stage.exercise_names for test in checks.tests.get(name, []))
        lacks_hidden = exercise.kind == "cell" and self.public_only and any(t.hidden for t in tests)
        for rule in [*self.rules(exercise), *checks.further(exercise)]:
            if rule.built_in and (failure := checks.run(rule, link)) and not exercise.dropped:
                if exercise.kind == "cell":
                    checks.skipped.add(f"{exercise.name} {rule.name}")
                else:
                    yield _fault(file, None, exercise.name, failure, [])
            for test in rule.tests:
                failure = checks.run_test(test, link)
                if failure and (failure.is_skip or lacks_hidden or exercise.dropped):
                    checks.skipped.add(test.key)
                elif failure:
                    notes = code.notes(exercise, link.connection)
                    yield _fault(test.item.path, line_of(test.item), test.name, failure, notes)

    def _facts_from(self, stage: Stage, links: list[Link]) -> StageFacts:
        played = {name for link in links for name in link.played}
        games = [exercise for exercise in stage.exercises if exercise.name in played]
        game = games[0] if len(games) == 1 else None
        return StageFacts(
            game.name if game else None,
            [rule.title for rule in self.rules(game) if not rule.hidden] if game else [],
            sorted({name for link in links for name in link.asked_for}),
            [link.exercise.name for link in links if link.saw_iterator],
        )


def _fault(
    path: Path, line: int | None, name: str, failure: Failure, notes: list[str]
) -> GuesskitError:
    """Return the error that tells a course's author how the reference fails a check."""
    evidence = failure.evidence
    lines = str(failure).split("\n")
    lines += [f"| {part.text}{part.typed or ''}" for part in evidence.transcript[-8:]]
    if evidence.place:
        lines.append(f"In the reference, {evidence.place}: {evidence.code}")
    details = "".join(f"\n    {line}" for line in (*lines, *notes, failure.advice) if line)
    fix = "Fix the check or the reference. Nothing is graded until they agree."
    return error_at(path, line, f"the reference fails `{name}`. {fix}{details}")
