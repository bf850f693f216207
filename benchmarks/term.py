"""Time a made-up Moodle class's first week, a week after twelve others, and an adjustment.

    python benchmarks/term.py                 # 5,000 students
    python benchmarks/term.py 200 --weeks 4

Every student's code is distinct. The two timed weeks are really graded. In those between, one
program of each score is run and the others are stored with its results, to save half an hour.
Exits with 1 if a total is wrong, or a target is missed.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from guesskit.checking import workers
from guesskit.instructor import result_cache
from guesskit.instructor.grade_class import grade

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from instructor import weeks  # noqa: E402

MOST_SECONDS_TO_STORE = 1


def level(student: int, week: int) -> int:
    return 1 + (student + week * week) % 5


def write_week(folder: Path, size: int, week: int) -> tuple[Path, Path]:
    """The download and its worksheet. Participant ids are new each week, as in Moodle."""
    rows, files = [], {}
    for n in range(size):
        name, number = f"Sample{n} Student{n}", week * size + n
        time = weeks.handed_in(week)
        rows.append({"id": number, "name": name, "email": f"s{n}@example.edu", "time": time})
        files[weeks.moodle_file(name, number)] = f"{weeks.work(week, level(n, week))}ME = {n}\n"
    worksheet = weeks.saved(folder / "worksheet.csv", weeks.worksheet(rows))
    return weeks.saved(folder / "submissions.zip", files), worksheet


def one_of_each_score(course, jobs, *options):
    alike = {}
    for job in jobs:
        source = "".join(cell.source for cell in job.cells)
        alike.setdefault(source.partition("ME = ")[0], []).append(job)
    firsts = {group[0].key: group for group in alike.values()}
    for job, results in workers.grade_jobs(course, [g[0] for g in firsts.values()], *options):
        yield from ((other, results) for other in firsts[job.key])


def processor_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def timed(*arguments: object) -> tuple[float, float, float]:
    """Seconds to a command's first line of output, and to its end; and of processor time."""
    used = processor_seconds()
    command, start = [sys.executable, "-m", "guesskit", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as running:
        running.stdout.readline()
        first = time.perf_counter() - start
        running.communicate()
    assert running.returncode == 0, command
    return first, time.perf_counter() - start, processor_seconds() - used


def measure(folder: Path, size: int, stored: int) -> dict[str, float]:
    course, out = weeks.write_course(folder / "course", stored + 1, weeks.LATE), folder / "out"

    def timed_week(week: int) -> tuple[float, float]:
        download, roster = write_week(folder, size, week)
        options = "--out", out, "--roster", roster, "--course", course.folder
        return timed("grade", download, *options)[1:]

    first = timed_week(1)
    with patch.object(result_cache, "grade_jobs", one_of_each_score):
        for week in range(2, stored + 1):
            download, roster = write_week(folder, size, week)
            grade(course, download, out, roster=roster)
    change = "adjust", out, "s0@example.edu", "--stage", "week1", "--score", 2 * level(0, 1)
    adjustments = [timed(*change) for _ in range(3)]
    last = timed_week(stored + 1)
    with (out / "term.csv").open(encoding="utf-8-sig", newline="") as file:
        totals = {row["name"]: float(row["total"]) for row in csv.DictReader(file)}
    means = (statistics.mean(20 * level(n, w) for w in range(1, stored + 2)) for n in range(size))
    return {
        "first_week_seconds": first[0],
        "first_week_processor_seconds": first[1],
        "one_more_week_seconds": last[0],
        "one_more_week_processor_seconds": last[1],
        "adjustment_stored_seconds": statistics.median(a for a, *_ in adjustments),
        "adjustment_with_reports_seconds": statistics.median(b for _, b, _ in adjustments),
        "gradebook_mb": (out / "gradebook.sqlite").stat().st_size / 1e6,
        "wrong_totals": sum(
            totals[f"Sample{n} Student{n}"] != round(mean, 2) for n, mean in enumerate(means)
        ),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("students", nargs="?", type=int, default=5000)
    parser.add_argument("--weeks", type=int, default=12, help="stored before the last")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        row = measure(Path(name), options.students, options.weeks)
    print(json.dumps({name: round(value, 2) for name, value in row.items()}))
    is_slow = row["adjustment_stored_seconds"] >= MOST_SECONDS_TO_STORE
    is_slow |= row["one_more_week_seconds"] > row["first_week_seconds"]
    return int(is_slow or bool(row["wrong_totals"]))


if __name__ == "__main__":
    sys.exit(main())
