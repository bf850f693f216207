"""Measure how often a repair marks the true line of a single bug in our own lessons.

    python benchmarks/repairs/lesson_bugs.py [--half develop [-v]] [--hint | --check]

The bugs in lesson_bugs.yaml and the right solutions in lesson_solutions/ are model-written, without
sight of any mistakes.py or of the search. Sorted by kind, the bugs alternate between two halves.
Improve the search on `develop`; `held-out` prints only totals. The search gets no class's work.
"""

import argparse
import linecache
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import mean, median

import yaml
from timing import Seconds, timed

from guesskit.checking.grade import Grader, open_grader
from guesskit.course.load import load_course
from guesskit.course.pack import load_pack
from guesskit.feedback.repair.find import add_repairs
from guesskit.program.cells import Cell
from guesskit.results.records import ExerciseResult, Repair
from guesskit.runtime.watchdog import clock
from guesskit.student.hints import HintState
from guesskit.student.repairs import seek_in_kernel
from guesskit.student.scratch.code import ScratchCode

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
HALVES = ("develop", "held-out")
MARK = " #!"


@dataclass(frozen=True)
class Bug:
    half: str
    stage: str
    exercise: str
    kind: str
    solution: str  # the right program
    source: str  # the program with the bug
    true_lines: frozenset[int]


@dataclass(frozen=True)
class Outcome:
    bug: Bug
    repair: Repair | None
    seconds: Seconds

    @property
    def marked(self) -> list[int]:
        """Return the lines that the student is shown. A rewrite shows none."""
        shown = self.repair.lines if self.repair and not self.repair.is_rewrite else []
        return [line.line for line in shown]

    @property
    def is_found(self) -> bool:
        return not self.bug.true_lines.isdisjoint(self.marked)

    @property
    def is_first(self) -> bool:
        return not self.bug.true_lines.isdisjoint(self.marked[:1])


def load_bugs() -> Iterator[Bug]:
    listed = yaml.safe_load((HERE / "lesson_bugs.yaml").read_text())
    entries = [(name, entry) for name in listed for entry in listed[name]]
    entries.sort(key=lambda pair: pair[1]["kind"])
    for place, (name, entry) in enumerate(entries):
        solution = (HERE / "lesson_solutions" / f"{name}.txt").read_text()
        half, stage = HALVES[place % 2], name.rpartition("_")[0]
        planted = plant(solution, entry["right"], entry["wrong"])
        yield Bug(half, stage, entry["exercise"], entry["kind"], solution, *planted)


def plant(solution: str, right: str, wrong: str) -> tuple[str, frozenset[int]]:
    """Return the solution with a bug in it, and the numbers of the bug's true lines."""
    if solution.count(right) != 1:
        raise SystemExit(f"{right!r} must occur exactly once in its solution.")
    source = solution.replace(right, wrong)
    first = solution[: solution.index(right)].count("\n") + 1
    marked = [n for n, line in enumerate(source.splitlines(), 1) if line.endswith(MARK)]
    return source.replace(MARK, ""), frozenset(marked or ([first] if wrong else [first - 1, first]))


def grade_bugs(grader: Grader, bugs: Sequence[Bug]) -> Iterator[tuple[Bug, list[ExerciseResult]]]:
    """Yield each bug with its results. Stop if a solution fails, or if a bug passes."""

    @cache
    def grade_solution(stage: str, solution: str) -> list[ExerciseResult]:
        results = grader.grade(grader.course.stage(stage), [Cell(0, solution)])
        written = [result for result in results if f"def {result.name}(" in solution]
        if failing := [result.name for result in written if result.status != "passed"]:
            raise SystemExit(f"A right solution of {stage} fails {failing}.")
        return written

    for bug in bugs:
        others = grade_solution(bug.stage, bug.solution)
        stage = grader.course.stage(bug.stage)
        [result] = grader.grade(stage, [Cell(0, bug.source)], only=[bug.exercise])
        if result.is_done:
            raise SystemExit(f"The checks pass a bug in {bug.exercise} ({bug.kind}).")
        yield bug, [result if other.name == bug.exercise else other for other in others]


def repairs_in_grading(bugs: Sequence[Bug]) -> Iterator[Outcome]:
    with open_grader(load_course(ROOT)) as grader:
        for bug, results in grade_bugs(grader, bugs):
            stage, cells = grader.course.stage(bug.stage), [Cell(0, bug.source)]
            repaired, seconds = timed(partial(add_repairs, grader, stage, cells, {}, results, {}))
            repair = next(result.repair for result in repaired if result.name == bug.exercise)
            yield Outcome(bug, repair, seconds)


def repairs_in_hints(bugs: Sequence[Bug]) -> Iterator[Outcome]:
    """Run each program as a notebook's only cell, and seek its repair as `hint()` does."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        shutil.copytree(ROOT / "notebooks" / "course_pack", "course_pack")
        pack = load_pack(Path(folder, "course_pack"))
        for number, bug in enumerate(bugs):
            name, namespace = f"<cell {number}>", {"__name__": "__main__", "_ih": ["", bug.source]}
            linecache.cache[name] = len(bug.source), None, bug.source.splitlines(True), name
            exec(compile(bug.source, name, "exec"), namespace)
            code = ScratchCode(pack, pack.stage(bug.stage), namespace, lambda: None)
            search = partial(seek_in_kernel, code, bug.exercise, HintState(), clock())
            (known, _), seconds = timed(search)
            yield Outcome(bug, known and known.result and known.result.repair, seconds)


def print_details(outcome: Outcome) -> None:
    bug, repair = outcome.bug, outcome.repair
    verdict = "found " if outcome.is_found else "MISSED"
    print(f"{verdict} {bug.exercise}, {bug.kind}: {outcome.seconds.processor:.2f} processor s")
    for number in sorted(bug.true_lines):
        print(f"    true   {number:3} {bug.source.splitlines()[number - 1]}")
    if not repair or repair.is_rewrite:
        print("    a rewrite" if repair else "    no repair")
    else:
        for line in repair.lines:
            print(f"    marked {line.line:3} {line.text}   [{line.action}] {line.remark}")


def print_totals(half: str, outcomes: Sequence[Outcome]) -> None:
    def share(test: Callable[[Outcome], object], among: Sequence[Outcome] = outcomes) -> str:
        count = sum(bool(test(outcome)) for outcome in among)
        return f"{count} of {len(among)} ({count / len(among):.0%})"

    games = [outcome for outcome in outcomes if outcome.bug.exercise.endswith("_game")]
    rows = {
        "a line is marked": share(lambda o: o.marked),
        "the true line is marked": share(lambda o: o.is_found),
        "- in the games": share(lambda o: o.is_found, games),
        "the true line is marked first": share(lambda o: o.is_first),
    }
    columns = zip(*(outcome.seconds for outcome in outcomes), strict=True)
    for title, seconds in zip(["seconds", "processor seconds"], columns, strict=True):
        rows[title] = (
            f"median {median(seconds):.2f}, mean {mean(seconds):.2f}, most {max(seconds):.2f}"
        )
    print(half, *(f"  {title:31}{value}" for title, value in rows.items()), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--half", choices=HALVES, help="only this half")
    parser.add_argument("-v", "--verbose", action="store_true", help="show each bug of `develop`")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--hint", action="store_true", help="use only the pack, as hint() does")
    mode.add_argument("--check", action="store_true", help="only check the bugs and solutions")
    options = parser.parse_args()
    bugs = [bug for bug in load_bugs() if options.half in (None, bug.half)]
    if options.check:
        with open_grader(load_course(ROOT)) as grader:
            print(f"Every solution passes, and all {len([*grade_bugs(grader, bugs)])} bugs fail.")
        return
    outcomes = []
    for outcome in (repairs_in_hints if options.hint else repairs_in_grading)(bugs):
        outcomes.append(outcome)
        if options.verbose and outcome.bug.half == "develop":
            print_details(outcome)
    for half in [options.half] if options.half else HALVES:
        print_totals(half, [outcome for outcome in outcomes if outcome.bug.half == half])
    if not options.half:
        print_totals("both", outcomes)


if __name__ == "__main__":
    main()
