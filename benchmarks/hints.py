"""Time check() and hint() on the audit's mutants of this course, and count the lines found.

    python benchmarks/hints.py [--each N] [--games]

Times are processor seconds, in a process that has already imported everything.
"""

import argparse
import io
import random
import re
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import chdir, redirect_stdout
from pathlib import Path

from guesskit.authoring.audit.mutants import make_mutants
from guesskit.course.load import load_course
from guesskit.student.lesson_source import copy_notebooks


def timed(call, namespace):
    """Return the seconds that a call takes, and what it shows."""
    with redirect_stdout(io.StringIO()) as shown:
        started = time.process_time()
        exec(call, namespace)
        return time.process_time() - started, shown.getvalue()


def measure(name, change, source):
    """Time check() and hint(). Also say whether any line, and the true one, is marked."""
    cell = f"from guesskit import check, hint\n{source}"
    namespace = {"__name__": "lesson", "_ih": ["", cell]}
    exec(cell, namespace)
    checking, shown = timed(f"check({name!r})", namespace)
    if shown.startswith("✓"):
        return None
    hinting, shown = timed(f"hint({name!r})", namespace)
    marked = re.findall(r"^ +> +\d+ \| +(.*)", shown, re.MULTILINE)
    is_true = change.partition(" -> ")[2].replace(" again", "") in marked
    if not is_true:
        print(f"{hinting:.2f} s  {change}  marked: {marked or 'Where to look' in shown}")
    return checking, hinting, "Where to look" in shown, is_true


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=4, help="mutants of each exercise")
    parser.add_argument("--games", action="store_true", help="only the games")
    options = parser.parse_args()
    course, mutants = load_course(Path(__file__).resolve().parents[1]), defaultdict(list)
    for stage in course.graded_stages:
        for change, name, source in make_mutants(course, stage):
            mutants[name].append((change, source))
    rows = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        copy_notebooks(course.folder, Path(folder))
        for name, sources in mutants.items():
            kind = "games" if name.endswith("_game") else "functions"
            if kind == "games" or not options.games:
                sample = random.Random(0).sample(sources, min(options.each, len(sources)))
                rows[kind] += filter(None, (measure(name, *one) for one in sample))
    for kind, found in rows.items():
        checks, hints, marked, true = zip(*found, strict=True)
        print(
            f"{kind}: a line in {sum(marked)} of {len(found)}, the changed one in {sum(true)};"
            f" check() median {statistics.median(checks):.2f} s;"
            f" hint() median {statistics.median(hints):.2f} s, most {max(hints):.2f} s"
        )


if __name__ == "__main__":
    main()
