"""Keep an exercise's right solutions, and rewrite the nearest ones in a student's own names."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Set
from contextlib import suppress
from functools import cached_property
from itertools import pairwise

from guesskit.course.model import NAMED, Course, Exercise, Stage
from guesskit.feedback.repair.draft import (
    Draft,
    Line,
    does_nothing,
    draft_of,
    text_of,
    tokens_of,
    top_level,
    with_passes,
)
from guesskit.feedback.repair.student_code import StudentCode, statements_for
from guesskit.feedback.repair.variables import (
    bound_in,
    name_of,
    names_in,
    renamed,
    variables_of,
)
from guesskit.program.cells import Cell, Files
from guesskit.program.graph import closure
from guesskit.program.names import BUILT_IN
from guesskit.program.readings import Reading
from guesskit.program.selection import read_for_stage
from guesskit.program.syntax import PARSE_ERRORS


def solution_text(
    course: Course, stage: Stage, cells: Iterable[Cell], files: Files, exercise: Exercise
) -> str:
    """Return the part of a passing hand-in that solves an exercise, without comments or layout.

    The text is empty if the hand-in does not define the exercise by its name.
    """
    return solution_in(Reading(read_for_stage(course, stage, cells, files)), exercise)


def solution_in(reading: Reading, exercise: Exercise) -> str:
    """Return what `solution_text` does, for a hand-in that has been read."""
    if exercise.kind in NAMED and exercise.name not in reading.program.graph.bound:
        return ""
    with suppress(RecursionError):
        return text_of(StudentCode(reading.program, statements_for(reading, exercise)).draft)
    return ""


class Solution:
    """A solution is a draft, with a description that does not depend on its variables' names."""

    def __init__(self, draft: Draft, exercises: Collection[str]) -> None:
        """Describe `draft`. The names of the `exercises` are the same in every solution."""
        self.draft, self._exercises = draft, exercises
        imported = {name for line in draft for name in names_in(line.text).imports}
        self.names = bound_in(draft) - imported - set(exercises)

    @cached_property
    def parameters(self) -> dict[tuple[str, int], str]:
        """Return the parameters of the exercises and of their methods, by owner and position."""
        found: dict[tuple[str, int], str] = {}
        for line in self.draft:
            names = names_in(line.text)
            if names.defines and (line.depth or names.defines in self._exercises):
                found |= {(names.defines, n): name for n, name in enumerate(names.sets)}
        return found

    @cached_property
    def features(self) -> frozenset[object]:
        """Return each line, and each pair of neighbouring words, without the variables' names."""
        blanks = dict.fromkeys(self.names, "_")
        blanks |= {name: f"_{position}" for (_, position), name in self.parameters.items()}
        found: set[object] = set()
        for line in self.draft:
            words = [blanks.get(word, word) for word in tokens_of(line.text)]
            found |= {(*words,), (line.depth, words[0]), *pairwise(words)}
        return frozenset(found)

    @cached_property
    def uses(self) -> dict[str, Counter[object]]:
        """Return the ways in which each variable is used: its lines, and the words next to it."""
        reads = {name for line in self.draft for name in names_in(line.text).reads}
        unset = reads - bound_in(self.draft) - BUILT_IN - set(self._exercises)
        names, found = self.names | unset, defaultdict[str, Counter[object]](Counter)
        for line in self.draft:
            words = tokens_of(line.text)
            blank = ["", *("_" if word in names else word for word in words), ""]
            for place, word in enumerate(words):
                if word in names:
                    before, after = blank[place], blank[place + 2]
                    found[word].update([(place, *blank), (before, after), (before, None), after])
        return found

    def in_names_of(self, student: "Solution") -> Draft:
        """Return this draft, with each variable renamed to the student's that has the same role."""
        new_names: dict[str, str] = {}
        for place, name in self.parameters.items():
            if place in student.parameters:
                new_names.setdefault(name, student.parameters[place])
        pairs = [
            (-(uses & own).total() - (name == other), name, other)
            for name, uses in self.uses.items()
            for other, own in student.uses.items()
            if name in self.names
        ]
        for score, name, other in sorted(pairs):
            if score < -1 and name not in new_names and other not in new_names.values():
                new_names[name] = other
        taken = {*student.uses, *self.names}
        for name in sorted(self.names.difference(new_names).intersection(student.uses)):
            new_names[name] = next(
                f"{name}_{n}" for n in range(2, 99) if f"{name}_{n}" not in taken
            )
        return tuple(Line(line.depth, renamed(line.text, new_names)) for line in self.draft)


class Solutions:
    """These are the distinct right solutions of one exercise. The course's own come first."""

    def __init__(self, texts: Iterable[str], exercises: Collection[str]) -> None:
        self._exercises, self._drafts = exercises, dict[Draft, None]()
        self._without: dict[frozenset[str], list[Solution]] = {}
        for text in filter(None, texts):
            with suppress(*PARSE_ERRORS):
                lines = [line for line in draft_of(text) if not does_nothing(line)]
                self._drafts[tuple(Line(*line[:2]) for line in with_passes(lines))] = None

    def nearest(self, own: Draft, fixed: Collection[int], count: int) -> list[Draft]:
        """Return the solutions that are most like a student's draft, in that student's names.

        The course's first solution is added at the end. Each leaves out the definitions that the
        draft has in lines with a `fixed` origin, and those that only they need.
        """
        given = frozenset(name_of(part) for part in top_level(own) if part[0].origin in fixed)
        lines = (line for line in own if line.origin not in fixed and not does_nothing(line))
        exercises = {*self._exercises, *given}
        if given not in self._without:
            distinct: dict[object, Solution] = {}
            for draft in self._drafts:
                parts = _parts_without(draft, given - {""}, self._exercises)
                solution = Solution(tuple(line for part in parts for line in part), exercises)
                distinct.setdefault(_without_names(solution.draft), solution)
            self._without[given] = [solution for solution in distinct.values() if solution.draft]
        student, solutions = Solution(tuple(lines), exercises), self._without[given]

        def likeness(solution: Solution) -> float:
            shared = len(solution.features & student.features)
            return shared / (len(solution.features) + len(student.features) - shared)

        chosen = [*heapq.nlargest(count, solutions, key=likeness), *solutions[:1]]
        return [solution.in_names_of(student) for solution in chosen]


def _parts_without(draft: Draft, given: Set[str], exercises: Collection[str]) -> list[Draft]:
    """Return a solution's top-level statements, less the `given` ones and what only those use."""
    parts = [(name_of(part), part) for part in top_level(draft)]
    reads = defaultdict[str, set[str]](set)
    for name, part in parts:
        reads[name].update(*(names_in(line.text).reads for line in part))
    theirs = closure(given, lambda name: reads.get(name, ()))
    others = (name for name in reads if name not in theirs or name in exercises)
    needed = closure(others, lambda name: () if name in given else reads.get(name, ())) - given
    return [part for name, part in parts if name in needed]


def _without_names(draft: Draft) -> object:
    """Return a key that is equal for drafts which differ only in their variables' names."""
    numbers = {name: f"_{number}" for number, name in enumerate(variables_of(draft))}
    return tuple((line.depth, renamed(line.text, numbers)) for line in draft)
