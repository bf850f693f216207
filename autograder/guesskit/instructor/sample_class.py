"""`guesskit demo`: make up a class from a course's right solutions and known mistakes."""

import ast
import json
import random
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.parsing import parse
from guesskit.course import source
from guesskit.course.data_files import write
from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.starters import solution_code, starter_code, starter_file
from guesskit.course.load import load_course
from guesskit.course.mistakes import Mistake, load_mistakes
from guesskit.course.model import Assignment, Course, Stage
from guesskit.course.reference import reference_text
from guesskit.instructor.grade_class import grade
from guesskit.program.cells import Cell
from guesskit.program.names import names_of
from guesskit.program.program import read_program
from guesskit.reports.terminal.console import say
from guesskit.reports.terminal.summaries import class_lines, progress_bar, review_line

_MISTAKE_CHANCE = 0.3


def run_demo(course_folder: Path | None, out: Path, repairs: bool) -> None:
    """Write the made-up class into `out`, grade it there, and print the summary."""
    course, handed_in, report = load_course(course_folder), out / "made-up-class", out / "report"
    files = dict(make_class_files(course))
    try:
        write(files, handed_in, list(files))
    except OSError as error:
        raise GuesskitError(f"Cannot write to {out} ({error.strerror}). Use --out.") from None
    say([f"Grading a made-up class, whose notebooks are in {handed_in}"])
    with progress_bar() as show:
        run = grade(course, handed_in, report, made_up=True, repairs=repairs, progress=show)
    lines = (line for line in class_lines(run.report, report) if line != review_line(report))
    say([*lines, review_line(report)])


def make_class_files(course: Course) -> Iterator[tuple[str, str]]:
    """Yield each handed-in file's path and text. Every student is called made-up-NN."""
    for stage in course.graded_stages:
        for number, text in enumerate(_hand_ins(course, stage), start=1):
            yield f"made-up-{number:02}/{stage.file or stage.notebook}", text
    yield "made-up-99/screenshot.png", "\x89PNG\r\n\x1a\n\0"


class SampleWork:
    """This makes the files that a made-up student hands in for one assignment on the server."""

    def __init__(self, course: Course, assignment: Assignment) -> None:
        self._course = course
        self._stages = [course.stage(name) for name in course.graded_parts(assignment)]
        # Only the first part gets mistakes. Each exercise's first known mistake is used first.
        stage = self._stages[0]
        known = load_mistakes(course, stage) if _has_only_functions(stage) else []
        by_exercise = ([m for m in known if m.exercise == name] for name in stage.exercise_names)
        self._mistakes = [m for rank in zip_longest(*by_exercise) for m in rank if m]
        self._versions = {one.name: _right_and_blank(course, one) for one in self._stages}

    def exercise_with(self, mistake: int) -> tuple[str, str]:
        """Return the names of the stage and the exercise that the mistake of this number is in."""
        stage, chosen = self._stages[0], self._mistake(mistake)
        return stage.name, chosen.exercise if chosen else stage.exercise_names[0]

    def files(self, mistake: int | None, student: int, attempt: int) -> dict[str, str]:
        """Return the files of a right hand-in, or of one that has the mistake with this number.

        If the course has no known mistakes, the first part is left blank instead.
        """
        texts = {name: own[0] for name, own in self._versions.items()}
        if mistake is not None:
            first, chosen = self._stages[0], self._mistake(mistake)
            remark = f"# This is attempt {attempt} of made-up student {student + 1}."
            wrong = chosen and self._notebook_with(chosen, remark)
            texts[first.name] = wrong or self._versions[first.name][1]
        return {stage.hand_in: texts[stage.name] for stage in self._stages}

    def _mistake(self, number: int) -> Mistake | None:
        return self._mistakes[number % len(self._mistakes)] if self._mistakes else None

    def _notebook_with(self, mistake: Mistake, remark: str) -> str:
        course, stage, name = self._course, self._stages[0], mistake.exercise
        code = f"{wrong_function(mistake, stage.exercise_names)}\n\n\n{remark}"
        right = self._versions[stage.name][0]
        return with_answers(right, {solution_code(course, stage, name): code})


def _has_only_functions(stage: Stage) -> bool:
    return not stage.file and len(stage.of_kind("function")) == len(stage.exercises)


def _hand_ins(course: Course, stage: Stage) -> Iterable[str]:
    """Return varied notebooks for a stage of functions, or else a solution and a starter."""
    if _has_only_functions(stage):
        return _notebooks(course, stage)
    return _right_and_blank(course, stage)


def _right_and_blank(course: Course, stage: Stage) -> tuple[str, str]:
    if stage.file:
        return reference_text(course, stage), starter_file(course, stage)
    if stage.of_kind("cell"):
        return source.read_text(course.reference_file(stage)), notebook_json(course, stage)
    return notebook_json(course, stage, solved=True), notebook_json(course, stage)


def _notebooks(course: Course, stage: Stage) -> Iterator[str]:
    """Yield right notebooks, notebooks with known mistakes, and a few that are broken."""
    rng, blank = random.Random(stage.name), notebook_json(course, stage)
    mistakes, names = load_mistakes(course, stage), stage.exercise_names
    starters = {name: starter_code(course, stage, name) for name in names}
    solved = {name: solution_code(course, stage, name) for name in names}
    styles = sorted(course.stage_file(stage, "alternatives").glob("*.py"))

    def notebook(answers: dict[str, str]) -> str:
        return with_answers(blank, {starters[name]: text for name, text in answers.items()})

    yield notebook(solved)
    for path in styles + styles[:1]:  # The last student has copied from the first.
        answers = split_by_exercise(source.read_text(path), names)
        taken = read_program([Cell(0, source.read_text(path))]).functions - set(names)
        for name in answers:
            # A class makes a few mistakes often, so the first ones listed are the likeliest.
            likely = [mistake for mistake in mistakes if mistake.exercise == name][:2]
            if likely and rng.random() < _MISTAKE_CHANCE:
                wrong = wrong_function(rng.choice(likely), names)
                if not taken & read_program([Cell(0, wrong)]).functions:
                    answers[name] = replace_function(answers[name], name, wrong)
        yield notebook(answers)
    first = names[0]
    yield notebook({first: solved[first].replace("):\n", ")\n", 1)})
    if stage != course.graded_stages[0]:
        return  # The other kinds of trouble are shown in only one stage.
    if mistake := next((one for one in mistakes if one.exercise == first), None):
        # An older attempt is left below the right one, so the score is held.
        yield notebook(solved | {first: f"{solved[first]}\n\n\n{wrong_function(mistake, names)}"})
    # A loop that prints is stopped at once. A silent one would take seconds for each rule.
    endless_loop = '    while True:\n        print("Still thinking")'
    yield notebook({first: starters[first].replace("    ...", endless_loop)})


def with_answers(notebook: str, answers: dict[str, str]) -> str:
    """Return a notebook's JSON with answers filled in. `answers` is keyed by starter code."""
    data = json.loads(notebook)
    for cell in data["cells"]:
        text = "".join(cell["source"])
        cell["source"] = answers.get(text, text).splitlines(keepends=True)
    return json.dumps(data, indent=1)


def split_by_exercise(text: str, names: list[str]) -> dict[str, str]:
    """Cut a solution after each exercise's function. The last piece takes what remains."""
    lines, pieces, start = text.split("\n"), {}, 0
    found = [f for f in source.functions(parse(text)).values() if f.name in names]
    for function in found:
        end = len(lines) if function is found[-1] else function.end_lineno or start
        pieces[function.name], start = "\n".join(lines[start:end]).strip(), end
    return pieces


def wrong_function(mistake: Mistake, exercises: list[str]) -> str:
    """Return a mistake's function with the helpers that it needs, but no other exercise."""
    needed = read_program([Cell(0, mistake.source)]).graph.involved(mistake.exercise)
    *others, wrong = parse(mistake.source).body
    helpers = [n for n in others if names_of(n).binds & (needed - set(exercises))]
    return "\n\n".join(map(ast.unparse, [*helpers, wrong]))


def replace_function(text: str, name: str, new: str) -> str:
    function, lines = source.functions(parse(text))[name], text.split("\n")
    above, below = lines[: source.first_line(function) - 1], lines[function.end_lineno :]
    return "\n".join([*above, new, *below])
