"""Play random terms with kills, and check that no grade is lost or reaches the wrong person.

    python benchmarks/random_terms.py                # 1,000 terms
    python benchmarks/random_terms.py 30 --seed 7

The terms are those of test_any_term.py: four made-up students, three weeks, and Moodle, Canvas and
Blackboard in turn. After every step, each week's upload is compared with a plain model. Commands
are interrupted, or get SIGKILL at a random write to the gradebook. Each distinct program is really
graded once, and its results are reused. A failure prints its steps, and exits with 1.
"""

import argparse
import io
import json
import os
import sys
import tempfile
from contextlib import redirect_stdout
from pathlib import Path
from unittest.mock import patch

from guesskit.instructor import result_cache

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from instructor.test_any_term import SYSTEMS, play_terms, played
from instructor.weeks import grade_each_program_once


def processor_seconds() -> float:
    """Return the processor time of this process and its children."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("terms", nargs="?", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        grade_jobs = grade_each_program_once(Path(folder))
    start = processor_seconds()
    with patch.object(result_cache, "grade_jobs", grade_jobs), redirect_stdout(io.StringIO()):
        for place, system in enumerate(SYSTEMS):
            if terms := len(range(place, options.terms, len(SYSTEMS))):
                play_terms(system, terms, options.seed * len(SYSTEMS) + place)
    seconds = (processor_seconds() - start) / played["terms"]
    print(json.dumps({**played, "processor seconds per term": round(seconds, 2)}))


if __name__ == "__main__":
    main()
