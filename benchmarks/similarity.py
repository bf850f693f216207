"""How many planted copies the search for similar work finds, its false alarms, and its cost.

Usage: python benchmarks/similarity.py [SIZE ...]
"""

import sys
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from guesskit.course.load import load_course  # noqa: E402
from reports import made_up_code as made_up  # noqa: E402

KINDS = ("disguised", "edited", "game", "reference")
CLASSES = {30: 20, 500: 2}  # small classes are drawn several times


def planted_class(course, stage, size, draw):
    """Each student's code, and each copier's source. About one student in eight copies."""
    reference = course.reference_file(course.stage(stage)).read_text(encoding="utf-8")
    codes, sources = {}, {}
    for number in range(min(size // 30, 50)):
        seed = draw * size + number
        for kind in KINDS:
            source = None if kind == "reference" else f"source of {kind} {number}"
            code = made_up.independent(stage, f"{source} {draw}") if source else reference
            if source:
                codes[source] = code
            if kind == "game":
                code = made_up.with_game_of(code, made_up.independent(stage, f"own {seed}"))
            change = made_up.edited if kind == "edited" else made_up.disguised
            codes[f"{kind} {number}"] = change(code, seed)
            sources[f"{kind} {number}"] = source
    for number in range(size - len(codes)):
        code = made_up.independent(stage, f"{draw} {number}")
        if number % 6 == 0:  # unfinished
            code = "\ndef ".join(code.split("\ndef ")[: 2 + number // 6 % 4])
        codes[f"alone {number}"] = code
    return codes, sources


def measure(course, stage, size):
    planted, found, false_pairs, seconds = Counter(), Counter(), 0, 0
    draws = CLASSES.get(size, 1)
    for draw in range(100, 100 + draws):  # the thresholds were chosen on earlier draws
        codes, sources = planted_class(course, stage, size, draw)
        start = time.process_time()
        pairs = made_up.similar_in(course, stage, codes)
        seconds += time.process_time() - start
        reported = {frozenset((pair.student, pair.other)) for pair in pairs}
        for copier, source in sources.items():
            planted[copier.split()[0]] += 1
            found[copier.split()[0]] += frozenset((copier, source)) in reported
        false_pairs += len(reported - set(map(frozenset, sources.items())))
    shares = " | ".join(f"{found[kind]}/{planted[kind]}" for kind in KINDS)
    print(f"| {stage} | {draws} × {size} | {shares} | {false_pairs} | {seconds / draws:.1f} |")


if __name__ == "__main__":
    print(f"| stage | classes | {' | '.join(KINDS)} | false pairs | CPU seconds a class |")
    for stage in ("shapes", "warmer_colder"):
        for size in map(int, sys.argv[1:] or [30, 500, 5000]):
            measure(load_course(ROOT), stage, size)
