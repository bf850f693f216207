"""Grade made-up Canvas classes of growing size; report the time and the grader's peak memory.

    python benchmarks/scale.py            # 500 and 5,000 students
    python benchmarks/scale.py 50 200

Every student's code is distinct, so no result is reused, and a tenth of each class is troubled.
Exits with 1 if a grade is not as expected, or a target is missed. Needs Linux or macOS.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from guesskit.course.load import load_course

ROOT = Path(__file__).resolve().parents[1]
MOST_MEMORY_MB = 500
MOST_GROWTH = 1.15  # of the time for each student, from the smallest class to the largest


def measure(folder: Path) -> tuple[float, float, float]:
    """Seconds for a first and a second run, and this process's peak memory in MB."""
    from guesskit.instructor.export_grades import export_grades
    from guesskit.instructor.grade_class import grade

    course, roster, out, seconds = load_course(ROOT), folder / "gradebook.csv", folder / "out", []
    for _ in range(2):
        start = time.perf_counter()
        grade(course, folder / "submissions.zip", out, roster=roster)
        export_grades("Canvas", out, roster, column="Games")
        seconds.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds[0], seconds[1], peak / (2**20 if sys.platform == "darwin" else 2**10)


def main() -> int:
    sys.path.insert(0, str(ROOT / "tests"))
    from instructor.big_class import write_class
    from instructor.made_up import filled_in

    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("sizes", nargs="*", type=int, default=[500, 5000])
    rows = []
    for size in sorted(parser.parse_args().sizes):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            expected = write_class(load_course(ROOT), folder, size)
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
                first, second, memory = fresh.submit(measure, folder).result()
            upload = (folder / "out" / "canvas-upload.csv").read_bytes()
        cells = filled_in("canvas", upload, list(expected))
        wanted = {p: "" if isinstance(e, str) else f"{e:g}" for p, e in expected.items()}
        row = {
            "students": size,
            "seconds": round(first, 1),
            "ms_each": round(1000 * first / size),
            "second_run_seconds": round(second, 1),
            "grader_peak_mb": round(memory),
            "wrong_grades": sum(cells[person] != wanted[person] for person in expected),
        }
        rows.append(row)
        print(json.dumps(row), flush=True)
    growth = rows[-1]["ms_each"] / rows[0]["ms_each"]
    print(f"Time for each student, largest class over smallest: {growth:.2f}")
    missed = [row["wrong_grades"] or row["grader_peak_mb"] >= MOST_MEMORY_MB for row in rows]
    return int(any(missed) or growth > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())
