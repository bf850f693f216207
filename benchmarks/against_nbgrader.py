"""Grade the same made-up class with nbgrader and with `guesskit grade`, and time the start-ups.

Usage: python benchmarks/against_nbgrader.py [--stage NAME] [--count N] [--nbgrader both|one|skip]

nbgrader has no workers, so for "all cores" the class is split among that many copies of the course.
It runs the same checks as guesskit, starting them once for each notebook, and skips the lessons'
experiments, boards and games. It seeks no repairs. guesskit is timed with `--no-repairs`, and as it
runs by default. A shared machine's speed drifts, so the two take turns: in each of three rounds,
guesskit grades the whole class and nbgrader grades a third of it. The whole run takes about an
hour, and `--quick` about 20 minutes.
"""

import argparse
import ast
import json
import os
import platform
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from guesskit.checking.workers import count_cores
from guesskit.course import source
from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.starters import solution_code, starter_code
from guesskit.course.load import load_course
from guesskit.course.mistakes import load_mistakes
from guesskit.instructor.sample_class import (
    replace_function,
    split_by_exercise,
    with_answers,
    wrong_function,
)
from guesskit.integrations.nbgrader import GRADED_PREFIX
from guesskit.integrations.nbgrader.grade_notebook import NO_REPAIRS
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.sandbox.guards import missing_guard_names

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = Path(sys.executable).parent
CHANCES = {"right": 0.75, "wrong": 0.17, "blank": 0.08}  # for each exercise of each student
REPEATS = 5
ROUNDS = 3
QUICK_SAMPLE = 48
GUESSKIT_OPTIONS = {"guesskit --no-repairs": ["--no-repairs"], "guesskit": []}

TIME_CHECKS = """
import contextlib, io, json, sys, time
__name__ = "solved"  # or the reference would start its game
exec(open(sys.argv[1], encoding="utf-8").read())
seconds = []
for exercise in sys.argv[2:]:
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()) as shown:
        __import__("guesskit").check(exercise)
    seconds.append(time.perf_counter() - start)
    assert shown.getvalue().startswith("✓"), shown.getvalue()
print(json.dumps(seconds))
"""


@dataclass
class Cost:
    wall: float = 0
    cpu: float = 0


@contextmanager
def timed():
    """Processor time is that of every process that was started, and of theirs."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    cost, wall, cpu = Cost(), time.perf_counter(), used()
    yield cost
    cost.wall, cost.cpu = time.perf_counter() - wall, used() - cpu


def run(program, *arguments, cwd=ROOT):
    path = f"{PROGRAMS}{os.pathsep}{os.environ['PATH']}"
    command = [str(part) for part in (PROGRAMS / program, *arguments)]
    env = {**os.environ, "PATH": path, NO_REPAIRS: "1"}  # Only nbgrader's cells read that.
    options = {"cwd": cwd, "env": env, "encoding": "utf-8"}
    done = subprocess.run(command, capture_output=True, check=False, **options)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stdout}{done.stderr[-3000:]}")
    return done.stdout


def made_up_class(course, stage, released, count, chances=CHANCES):
    """Notebooks of which no two hold the same code: a style each, with slips and gaps."""
    rng, names = random.Random(stage.name), stage.exercise_names
    starters = {name: starter_code(course, stage, name) for name in names}
    others = sorted(course.stage_file(stage, "alternatives").glob("*.py"))
    styles = [{name: solution_code(course, stage, name) for name in names}]
    styles += [split_by_exercise(source.read_text(path), names) for path in others]
    mistakes = [(m.exercise, wrong_function(m, names)) for m in load_mistakes(course, stage)]
    found = {}
    for _ in range(100 * count):
        answers = dict(rng.choice(styles))
        taken = functions_in("\n".join(answers.values())) - set(names)
        for name in answers:
            [kind] = rng.choices(list(chances), chances.values())
            wrong = [text for e, text in mistakes if e == name and not taken & functions_in(text)]
            if kind == "blank":
                answers[name] = replace_function(answers[name], name, starters[name])
            elif kind == "wrong" and wrong:
                answers[name] = replace_function(answers[name], name, rng.choice(wrong))
        cells = {starters[name]: text for name, text in answers.items()}
        found[ast.dump(ast.parse("\n".join(answers.values())))] = with_answers(released, cells)
        if len(found) == count:
            return list(found.values())
    sys.exit(f"{stage.name} yields only {len(found)} distinct submissions.")


def functions_in(text):
    return read_program([Cell(0, text)]).functions


def hand_in(folder, stage, notebooks):
    for student, text in notebooks:
        path = folder / "submitted" / student / stage.name / stage.notebook
        path.parent.mkdir(parents=True)
        path.write_text(text, encoding="utf-8")


def by_guesskit(folder, workers, options):
    """Grade the whole class into a new folder. Return the cost, and each exercise's result."""
    out = Path(tempfile.mkdtemp(prefix="out-", dir=folder))
    with timed() as cost:
        run("guesskit", "grade", folder / "submitted", "--out", out, "--workers", workers, *options)
    submissions = json.loads((out / "results.json").read_bytes())["submissions"]
    assert len(list((out / "feedback").glob("*.html"))) == len(submissions)
    return cost, {(s["student"], e["name"]): e for s in submissions for e in s["exercises"]}


def by_nbgrader(folder, stage, notebooks, workers):
    """Grade these notebooks in new copies of the course. Return the cost, and the scores."""
    from nbgrader.api import Gradebook

    def grade(copy):
        run("nbgrader", "autograde", stage.name, cwd=copy)
        run("nbgrader", "generate_feedback", stage.name, cwd=copy)

    parent = Path(tempfile.mkdtemp(prefix="nbgrader-", dir=folder))
    copies = [parent / str(n) for n in range(min(workers, len(notebooks)))]
    for number, copy in enumerate(copies):
        shutil.copytree(folder / "course", copy)
        hand_in(copy, stage, notebooks[number::workers])
    with timed() as cost, ThreadPoolExecutor(workers) as pool:
        list(pool.map(grade, copies))
    scores = {}
    for copy in copies:
        with Gradebook(f"sqlite:///{copy / 'gradebook.db'}") as book:
            for submission in book.assignment_submissions(stage.name):
                for mark in submission.notebooks[0].grades:
                    name = mark.name.removeprefix(GRADED_PREFIX)
                    scores[submission.student.id, name] = mark.auto_score
    return cost, scores


def scaled(cost, times, course):
    """What nbgrader would take for `times` as many notebooks. It starts twice, for any number."""
    with timed() as start:
        for command in ("autograde", "generate_feedback"):
            run("nbgrader", command, "--help", cwd=course)
    wall, cpu = cost.wall - start.wall, cost.cpu - start.cpu
    return Cost(start.wall + times * wall, start.cpu + times * cpu)


def compare(course, stage, count, nbgrader, is_quick, folder):
    """Prints a table, and returns whether every run gave the same scores."""
    run("guesskit", "export", "nbgrader", folder / "course", "--stage", stage.name)
    run("nbgrader", "generate_assignment", stage.name, cwd=folder / "course")
    released = source.read_text(folder / "course" / "release" / stage.name / stage.notebook)
    texts = made_up_class(course, stage, released, count)
    notebooks = [(f"made-up-{number:03}", text) for number, text in enumerate(texts)]
    hand_in(folder, stage, notebooks)
    rounds, scores, counts = defaultdict(list), defaultdict(set), sorted({1, count_cores()})
    sample, sizes = (notebooks[:QUICK_SAMPLE], counts[-1:]) if is_quick else (notebooks, counts)
    for part in filter(None, (sample[number::ROUNDS] for number in range(ROUNDS))):
        for (grader, options), workers in product(GUESSKIT_OPTIONS.items(), sizes):
            cost, results = by_guesskit(folder, workers, options)
            rounds[grader, workers].append(cost)
            for key, result in results.items():
                scores[key].add(result["score"])
        for workers in {"both": counts, "one": [1], "skip": []}[nbgrader]:
            cost, found = by_nbgrader(folder, stage, part, workers)
            rounds["nbgrader", workers].append(scaled(cost, count / len(part), folder / "course"))
            for key in product(dict(part), stage.exercise_names):
                scores[key].add(found.get(key))
    costs = {
        name: Cost(statistics.mean(c.wall for c in own), statistics.mean(c.cpu for c in own))
        for name, own in rounds.items()
    }

    mix = Counter(result["status"] for result in results.values()).most_common()
    print(f"\n{stage.name}: {count} submissions. Exercises:", *(f"{n} {s};" for s, n in mix))
    print(f"  {'':21} workers   wall s    CPU s  wall ms each  wall s in each round")
    for (grader, workers), cost in costs.items():
        figures = f"{cost.wall:8.2f} {cost.cpu:8.2f} {cost.wall / count * 1000:13.0f}"
        each = ", ".join(f"{one.wall:.1f}" for one in rounds[grader, workers])
        print(f"  {grader:21} {workers:7} {figures}  {each}")
    pairs = sorted({(1, 1), (count_cores(), 1), (count_cores(), count_cores())})
    for grader, (ours, theirs) in product(GUESSKIT_OPTIONS, pairs):
        if ("nbgrader", theirs) in costs and (grader, ours) in costs:
            a, b = costs[grader, ours], costs["nbgrader", theirs]
            ratios = f"{b.wall / a.wall:.1f} times the rate, 1/{b.cpu / a.cpu:.1f} of the CPU"
            print(f"  {grader} with {ours} against nbgrader with {theirs}: {ratios}")
    differing = {key: found for key, found in scores.items() if len(found) > 1}
    for key, found in differing.items():
        print("  DIFFERENT:", *key, found)
    print(f"  {len(scores) - len(differing)} of {len(scores)} scores agree in all runs")
    return not differing


def start_ups(course, stages, folder):
    def median(*arguments):
        seconds = []
        for _ in range(REPEATS):
            with timed() as cost:
                run("guesskit", *arguments)
            seconds.append(cost.wall)
        return statistics.median(seconds)

    print(f"\nStart-up, median of {REPEATS}\n  guesskit --help: {median('--help'):.2f} s")
    for stage in stages:
        solved = folder / "student" / stage.notebook  # `check` looks through the folder beside it
        solved.parent.mkdir(exist_ok=True)
        solved.write_text(notebook_json(course, stage, solved=True), encoding="utf-8")
        names = [stage.exercise_names[0], *stage.exercise_names]
        arguments = "-c", TIME_CHECKS, course.reference_file(stage), *names
        runs = [json.loads(run(Path(sys.executable).name, *arguments)) for _ in range(REPEATS)]
        first, *later = map(statistics.median, zip(*runs, strict=True))
        print(
            f"  {stage.name}: guesskit check {median('check', solved):.2f} s; "
            f'check("name") {first:.2f} s at first, then {min(later):.2f} to {max(later):.2f} s'
        )


def main():
    course = load_course(ROOT)
    names = [stage.name for stage in course.graded_stages]
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--stage", action="append", choices=names, help="default: all")
    parser.add_argument("--count", type=int, default=100, help="0: only the start-up times")
    parser.add_argument(
        "--nbgrader",
        choices=["both", "one", "skip"],
        default="both",
        help="run it as one process and on all cores, only as one process, or not at all",
    )
    parser.add_argument(
        "--quick",
        action="store_true",
        help=f"time guesskit only on all cores, and nbgrader on {QUICK_SAMPLE} of the notebooks",
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for all the files")
    options = parser.parse_args()
    stages = [course.stage(name) for name in options.stage or names]
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{count_cores()} cores, Python {platform.python_version()}, {platform.platform()}")
    print(f"Missing guards: {', '.join(missing_guard_names()) or 'none'}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        agreed = [
            compare(
                course, stage, options.count, options.nbgrader, options.quick, folder / stage.name
            )
            for stage in stages
            if options.count > 0
        ]
        start_ups(course, stages, folder)
    if not all(agreed):
        sys.exit("The scores differ.")


if __name__ == "__main__":
    main()
