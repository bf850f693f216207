"""Measure the repair search, or `guesskit audit --class`, on real students' work.

    python benchmarks/repairs/real_class.py DATA.zip [--reference-only | --audit]

course.py says where DATA.zip comes from. A repair counts only if verify.py finds that it passes
the question's tests. Every submission that the data calls wrong is in the denominator, even if
guesskit passes it. The class's passing work may include the same student's later, right attempt,
because the data does not say whose each submission is.
"""

import argparse
import csv
import difflib
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean, median

import verify
from timing import Seconds, timed

from course import QUESTIONS, STAGE, Question, read_question, write_course, write_hand_ins
from guesskit.checking.grade import Grader
from guesskit.checking.workers import Job, WorkerPool, grade_jobs
from guesskit.course.load import load_course
from guesskit.course.model import Course
from guesskit.feedback.repair.find import add_repairs
from guesskit.feedback.repair.solutions import solution_text
from guesskit.intake.readers import read_work
from guesskit.results.records import ExerciseResult

GROUPS = {"1-3": (1, 2, 3), "4-5": (4, 5), "all": QUESTIONS}  # The search was developed on 1-3.
FEW_LINES = 3
Results = list[ExerciseResult]
Solutions = dict[str, list[str]]


@dataclass(frozen=True)
class Outcome:
    """What became of one wrong submission."""

    id: str
    seconds: float
    processor_seconds: float
    failure: str = ""  # why it is not repaired, as a key of FAILURES
    repaired: bool = False
    lines: int | None = None  # by verify.py's count
    marked_lines: int | None = None  # by the repairs' own count
    rewrite: bool = False
    fails_on_other_input: bool = False
    repaired_function_fails: bool = False  # If not, the fault is in a function that had passed.
    diff: str = ""


FAILURES = {
    "none": "a failing exercise has no repair",
    "unconfirmed": "the repaired program fails the tests",
    "passed": "guesskit passes it",
    "syntax": "it cannot be parsed",
    "crash": "the search crashed",
}


@dataclass(frozen=True)
class Finding:
    """What the audit and the generator say of one submission that passes every test."""

    id: str
    wrong: bool
    named: bool


def make_job(question: Question, name: str) -> Job:
    program = question.program(question.wrong.get(name) or question.right[name])
    return Job(name, STAGE, read_work(f"{STAGE}.py", program.encode()).cells)


def passing_work(course: Course, question: Question, passed: dict[str, list[str]]) -> Solutions:
    """Return the texts of each exercise's passing work. `passed` has each student's exercises."""
    stage = course.stage(STAGE)
    solutions: Solutions = {exercise.name: [] for exercise in stage.exercises}
    for name, exercises in sorted(passed.items()):
        job = make_job(question, name)
        for exercise in (e for e in stage.exercises if e.name in exercises):
            text = solution_text(course, stage, job.cells, job.files, exercise)
            solutions[exercise.name].append(text)
    return solutions


def search(
    solutions: Solutions, grader: Grader, graded: tuple[Job, Results]
) -> tuple[Results, Seconds]:
    job, results = graded
    stage = grader.course.stage(STAGE)
    return timed(lambda: add_repairs(grader, stage, job.cells, job.files, results, solutions))


def report_crash(graded: tuple[Job, Results], cause: str) -> tuple[Results, Seconds]:
    print(f"The search crashed on {graded[0].key}: {cause}", file=sys.stderr)
    return [], Seconds(0, 0)


def measure_repairs(question: Question, folder: Path, options: argparse.Namespace) -> list[Outcome]:
    course, cache = load_course(folder / "course"), folder / "passed.json"
    wrong = (question.sample(options.sample) if options.sample else question).wrong
    grades_all = not (options.reference_only or cache.exists())
    jobs = [
        make_job(question, n) for n in (question.right | question.wrong if grades_all else wrong)
    ]
    with closing(WorkerPool(course, options.workers)) as pool:
        graded = list(grade_jobs(course, jobs, pool))
        if grades_all:
            passed = {job.key: [r.name for r in results if r.is_done] for job, results in graded}
            cache.write_text(json.dumps(passed))
        solutions: Solutions = {}
        if not options.reference_only:
            solutions = passing_work(course, question, json.loads(cache.read_text()))
        failing = [(job, results) for job, results in graded if job.key in wrong]
        searches = pool.run(partial(search, solutions), failing, report_crash)
        found = {job.key: answer for (job, _), answer in searches}
    cases = verify.given_cases(question), verify.other_cases(question)
    return [judge(name, question.program(wrong[name]), *found[name], *cases) for name in wrong]


def judge(
    name: str,
    program: str,
    results: Results,
    seconds: Seconds,
    tests: Sequence[verify.Case],
    others: Sequence[verify.Case],
) -> Outcome:
    """Run a submission with all of its exercises' repairs after it, and say how good they are."""
    outcome = Outcome(name, round(seconds.wall, 3), seconds.processor)
    repairs = {result.name: result.repair for result in results if result.repair}
    sources = [repair.source for repair in repairs.values()]
    before = verify.normal_lines(program)
    after = verify.normal_lines(verify.apply_repairs(program, sources))
    outcome = replace(
        outcome, diff="\n".join([*difflib.unified_diff(before, after, lineterm="")][2:])
    )
    if not repairs or not verify.passes([program, *sources], tests):
        return replace(outcome, failure=name_failure(program, results))
    fails = not verify.passes([program, *sources], others)
    own_cases = [case for case in others if case.function in repairs]
    return replace(
        outcome,
        repaired=True,
        lines=verify.count_changed_lines(before, after),
        marked_lines=sum(len(repair.lines) for repair in repairs.values()),
        rewrite=any(repair.is_rewrite for repair in repairs.values()),
        fails_on_other_input=fails,
        repaired_function_fails=fails and not verify.passes([program, *sources], own_cases),
    )


def name_failure(program: str, results: Results) -> str:
    if not results:
        return "crash"
    if all(result.is_done for result in results):
        return "passed"
    if program.strip() and not verify.statements(program):
        return "syntax"
    return "unconfirmed" if all(result.is_done or result.repair for result in results) else "none"


def measure_audit(question: Question, folder: Path, options: argparse.Namespace) -> list[Finding]:
    def run(*arguments: object) -> None:
        common = ["--course", folder / "course", "--workers", options.workers]
        command = [sys.executable, "-m", "guesskit", *map(str, [*arguments, *common])]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode not in (0, 1) or "Traceback" in done.stderr:
            raise SystemExit(f"`guesskit {arguments[0]}` failed:\n{done.stdout}{done.stderr}")

    if options.sample:
        question = question.sample(options.sample)
    place = folder / f"class_{options.sample or 'whole'}"
    grades = place / "grades"
    if not (grades / "grades.csv").exists():
        write_hand_ins(question, place / "hand_ins")
        run("grade", place / "hand_ins", "--out", grades, "--no-repairs")
    (grades / "gaps.json").unlink(missing_ok=True)
    seconds = timed(lambda: run("audit", "--class", grades))[1]
    gaps = json.loads((grades / "gaps.json").read_text())["gaps"]
    print(f"Question {question.number}: {len(gaps)} gaps in {seconds.wall:.1f} s.", file=sys.stderr)
    named = {student for gap in gaps for student in gap["students"]}
    with (grades / "grades.csv").open(encoding="utf-8-sig", newline="") as file:
        graded = [row for row in csv.DictReader(file) if row["score"]]
    passing = [row["student"] for row in graded if row["score"] == row["max_score"]]
    work, others = question.right | question.wrong, verify.other_cases(question)
    return [
        Finding(name, not verify.passes([question.program(work[name])], others), name in named)
        for name in passing
    ]


def share(items: Sequence, test: Callable) -> str:
    count = sum(bool(test(item)) for item in items)
    return f"{count / len(items):.1%} ({count})" if items else "-"


def repair_column(outcomes: Sequence[Outcome]) -> dict[str, object]:
    def row(test: Callable[[Outcome], object]) -> str:
        return share(outcomes, lambda o: o.repaired and test(o))

    repaired = [o for o in outcomes if o.repaired]
    timed_ones = [o for o in outcomes if o.failure not in ("passed", "crash")] or outcomes
    wall, processor = zip(*((o.seconds, o.processor_seconds) for o in timed_ones), strict=True)
    return {
        "wrong submissions": len(outcomes),
        "repaired": row(lambda _: True),
        "repaired in at most three lines": row(lambda o: o.lines <= FEW_LINES),
        "- and not called a rewrite": row(lambda o: o.lines <= FEW_LINES and not o.rewrite),
        "- by the lines that it marks": row(
            lambda o: o.marked_lines <= FEW_LINES and not o.rewrite
        ),
        "called a rewrite": row(lambda o: o.rewrite),
        "the repair fails on other valid input": row(lambda o: o.fails_on_other_input),
        "- as a share of the repaired": share(repaired, lambda o: o.fails_on_other_input),
        "- in a function that was repaired": row(lambda o: o.repaired_function_fails),
        "seconds: median, mean, most": spread(wall),
        "processor seconds: median, mean, most": spread(processor),
        **{text: sum(o.failure == key for o in outcomes) for key, text in FAILURES.items()},
    }


def spread(seconds: Sequence[float]) -> str:
    return f"{median(seconds):.2f}, {mean(seconds):.2f}, {max(seconds):.1f}"


def audit_column(findings: Sequence[Finding]) -> dict[str, object]:
    wrong, right = [f for f in findings if f.wrong], [f for f in findings if not f.wrong]
    return {
        "submissions that pass every test": len(findings),
        "wrong on other valid input": len(wrong),
        "of those, named by the audit": share(wrong, lambda f: f.named),
        "of the others, named (false alarms)": share(right, lambda f: f.named),
    }


def print_table(measured: dict[int, list], make_column: Callable[[list], dict]) -> None:
    """Print a Markdown table, with a column for each question and each whole group of them."""
    groups = {str(number): (number,) for number in measured} | GROUPS
    columns = {
        title: make_column([item for number in numbers for item in measured[number]])
        for title, numbers in groups.items()
        if set(numbers) <= set(measured)
    }
    labels = next(iter(columns.values()))
    rows = [["question", *columns], ["---"] + ["--:"] * len(columns)]
    rows += [[label, *(str(column[label]) for column in columns.values())] for label in labels]
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    for label, *cells in rows:
        print("|", " | ".join([label.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add, add_mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    add("data", type=Path, help="the path of data.zip")
    add("--questions", type=int, nargs="+", choices=QUESTIONS, default=GROUPS["1-3"])
    add("--sample", type=int, metavar="N", help="repair N of each; or audit N right and N wrong")
    add_mode("--reference-only", action="store_true", help="use none of the class's passing work")
    add_mode("--audit", action="store_true", help="measure `audit --class` in place of the repairs")
    add("--keep", type=Path, metavar="DIR", help="keep each outcome here, and reuse the grades")
    add("--workers", type=int, default=2, metavar="N")
    options = parser.parse_args()
    mode = "audit" if options.audit else "reference_only" if options.reference_only else "repairs"
    measure = measure_audit if options.audit else measure_repairs
    questions = [read_question(options.data, number) for number in options.questions]
    measured: dict[int, list] = {}
    with tempfile.TemporaryDirectory() as temporary:
        for question in questions:
            folder = (options.keep or Path(temporary)).resolve() / f"q{question.number}"
            write_course(question, folder / "course")
            measured[question.number] = items = measure(question, folder, options)
            lines = [json.dumps(asdict(item)) + "\n" for item in items]
            (folder / f"{mode}.jsonl").write_text("".join(lines))
    print_table(measured, audit_column if options.audit else repair_column)


if __name__ == "__main__":
    main()
