"""Where one worker's time goes, for the made-up class of against_nbgrader.py.

Usage: python benchmarks/where_time_goes.py [STAGE]
"""

import sys
import time
from collections import Counter

from against_nbgrader import ROOT, made_up_class

from guesskit.checking.backends.child_process import ChildConnection, LoadedProgram
from guesskit.checking.grade import open_grader
from guesskit.checking.session import CheckSession
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.feedback import diagnosis
from guesskit.intake.readers import read_work

COUNT, SHOWN = 100, 8
spent, running = Counter(), []


def measure(owner, method, label):
    """Time is charged to the outermost of the measured calls."""
    original = getattr(owner, method)

    def timed(*arguments):
        start = time.perf_counter()
        running.append(method)
        try:
            return original(*arguments)
        finally:
            running.pop()
            if not running:
                spent[label(*arguments)] += time.perf_counter() - start

    setattr(owner, method, timed)


def rule_label(_, rule, link):
    if link.connection.source.lent:
        return "grading again with a right helper"
    exercise = rule.tests[0].exercise
    return f"{exercise}: {'all rules' if exercise.endswith('game') else rule.name}"


def main():
    course = load_course(ROOT)
    stage = course.stage(sys.argv[1] if sys.argv[1:] else "shapes")
    texts = made_up_class(course, stage, notebook_json(course, stage), COUNT)
    works = [read_work(stage.notebook, text.encode()).cells for text in texts]
    measure(CheckSession, "run", rule_label)
    measure(
        diagnosis, "_matching_mistakes", lambda *_: "running known mistakes, once for the class"
    )
    for owner, method in ((LoadedProgram, "_load"), (ChildConnection, "close")):
        measure(owner, method, lambda *_: "starting, confining and ending children")
    start = time.perf_counter()
    with open_grader(course, stages=[stage]) as grader:
        for work in works:
            grader.grade(stage, work)
    total = time.perf_counter() - start
    rows = spent.most_common(SHOWN)
    for label, seconds in [*rows, ("the rest", total - sum(seconds for _, seconds in rows))]:
        print(f"{seconds / COUNT * 1000:5.0f} ms {seconds / total:4.0%}  {label}")


if __name__ == "__main__":
    main()
