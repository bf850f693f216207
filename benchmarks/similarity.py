"""How many planted copies the search for similar work finds, its false alarms, and its cost.

Usage: python benchmarks/similarity.py [SIZE ...]
"""

import math
import sys
import time
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from guesskit.course.load import load_course  # noqa: E402
from guesskit.similarity import fingerprints  # noqa: E402
from reports import made_up_code as made_up  # noqa: E402

KINDS = ("disguised", "edited", "game", "reference")
CLASSES = {30: 20, 500: 2}  # small classes are drawn several times
FIRST_DRAW = 300  # the thresholds were chosen on other draws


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


def chance_twins(codes):
    """How many pairs of independent games are the same, but for names, messages and layout."""
    games = Counter(
        fingerprints.fingerprint_unit(function, ()).tobytes()
        for student, code in codes.items()
        if student.startswith(("alone", "source"))
        for function in fingerprints.split_into_units(code)
        if function.name.endswith("game")
    )
    return sum(math.comb(count, 2) for count in games.values())


def measure(course, stage, size):
    planted, found, false_pairs, twins, seconds = Counter(), Counter(), 0, 0, 0
    draws = CLASSES.get(size, 1)
    for draw in range(FIRST_DRAW, FIRST_DRAW + draws):
        codes, sources = planted_class(course, stage, size, draw)
        start = time.process_time()
        pairs = made_up.similar_in(course, stage, codes)
        seconds += time.process_time() - start
        reported = {frozenset((pair.student, pair.other)) for pair in pairs}
        for copier, source in sources.items():
            planted[copier.split()[0]] += 1
            found[copier.split()[0]] += frozenset((copier, source)) in reported
        false_pairs += len(reported - set(map(frozenset, sources.items())))
        twins += chance_twins(codes)
    shares = " | ".join(f"{found[kind]}/{planted[kind]}" for kind in KINDS)
    costs = f"{false_pairs} | {twins} | {seconds / draws:.1f}"
    print(f"| {stage} | {draws} × {size} | {shares} | {costs} |")


def planted_programs(codes, source, host):
    """Classes where `host` hands in a copy: of all of `source`, or of its longest part."""
    part, own = made_up.longest_part(codes[source])[0], made_up.longest_part(codes[host])[1]
    for code in (codes[source], f"{own}\n{part}"):
        for change in (made_up.disguised, made_up.edited):
            yield codes | {host: change(code, reorder=False)}


def measure_written(course, stage, codes):
    """Each program is copied in turn, by the author of the one before it."""
    names, found = list(codes), Counter()
    false_pairs = {
        frozenset((p.student, p.other)) for p in made_up.similar_in(course, stage, codes)
    }
    for place, source in enumerate(names):
        planted = frozenset((source, names[place - 1]))
        for kind, copied in enumerate(planted_programs(codes, source, names[place - 1])):
            pairs = made_up.similar_in(course, stage, copied)
            reported = {frozenset((pair.student, pair.other)) for pair in pairs}
            found[kind] += planted in reported
            false_pairs |= reported - {planted}
    shares = " | ".join(f"{count}/{len(names)}" for count in found.values())
    print(f"| {stage} | {shares} | {len(false_pairs)} |")


if __name__ == "__main__":
    costs = "false pairs | games the same by chance | CPU seconds a class"
    print(f"| stage | classes | {' | '.join(KINDS)} | {costs} |")
    for stage in ("shapes", "warmer_colder"):
        for size in map(int, sys.argv[1:] or [30, 500, 5000]):
            measure(load_course(ROOT), stage, size)
    print("\n| written from the rules | disguised | edited | part | part, edited | false pairs |")
    for stage, codes in made_up.written().items():
        measure_written(load_course(ROOT), stage, codes)
