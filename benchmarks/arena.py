"""The arena's speed, beside plain NumPy with a full score table: `python benchmarks/arena.py`.

Prints a Markdown table. Run it on a quiet machine: the processor time beside the clock shows how
busy the machine was. Needs Linux or macOS, to read a child process's memory.
"""

import os
import random
import subprocess
import sys
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter, process_time
from typing import NamedTuple

import numpy as np

from guesskit.arena.cells import show_best_warmer_colder
from guesskit.arena.games import GAMES
from guesskit.arena.rules import peg_score
from guesskit.arena.solvers.code_space import code_space
from guesskit.arena.solvers.warmer_colder import planner
from guesskit.arena.strategies import LOOKAHEADS, build_tree, guesses_needed, next_guess

ROOT = Path(__file__).resolve().parents[1]
BYTECODE = TemporaryDirectory()
GUESS_IT = GAMES["guess-it"]
BIG = GAMES["mastermind"]._replace(length=5, symbols="12345678")


class Cost(NamedTuple):
    clock: float
    processor: float
    megabytes: float = 0


def timed(work, *arguments):
    clock, processor = perf_counter(), process_time()
    result = work(*arguments)
    return Cost(perf_counter() - clock, process_time() - processor), result


def middle(costs):
    return Cost(*map(median, zip(*costs, strict=True)))


def command(arguments, typed="", expected=""):
    """The cost of a whole run of the command, from its start to its exit."""
    start = perf_counter()
    line = [sys.executable, "-m", "guesskit", *arguments.split()]
    # Python keeps its compiled modules, as it does for a user, whatever this shell has set.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": BYTECODE.name}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(line, cwd=ROOT, env=environment, **pipes) as child:
        child.stdin.write(typed.encode())
        child.stdin.close()
        output = child.stdout.read().decode()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0 and expected in output, output
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Cost(perf_counter() - start, usage.ru_utime + usage.ru_stime, megabytes)


def baseline_table():
    """[guess, secret] -> 5 * plus + minus, for Guess-It."""
    digits = np.array([[int(digit) for digit in code] for code in GUESS_IT.codes()], np.uint8)
    table = np.zeros((len(digits), len(digits)), np.uint8)
    for i in range(4):
        for j in range(4):
            table += (digits[:, i, None] == digits[:, j]) * np.uint8(5 if i == j else 1)
    return table


BASELINE_COSTS = {
    "minimax": lambda counts: counts.max(axis=1),
    "expected": lambda counts: (counts * counts).sum(axis=1),
    "parts": lambda counts: (counts == 0).sum(axis=1),
    "entropy": lambda counts: (counts * np.log2(np.maximum(counts, 1))).sum(axis=1).round(7),
}


def baseline_total(table, strategy, secrets):
    """The total guesses of a strategy, with one bincount at each position."""
    if len(secrets) <= 2:
        return 2 * len(secrets) - 1
    cells = table[:, secrets] + 21 * np.arange(len(table))[:, None]
    counts = np.bincount(cells.ravel(), minlength=21 * len(table)).reshape(-1, 21)
    costs = BASELINE_COSTS[strategy](counts)
    tied = np.flatnonzero(costs == costs.min())
    scores = table[tied[counts[tied, 20].argmax()], secrets]
    parts = [secrets[scores == score] for score in np.unique(scores) if score != 20]
    return len(secrets) + sum(baseline_total(table, strategy, part) for part in parts)


def cold_tree(strategy):
    code_space.cache_clear()
    return build_tree(GUESS_IT, strategy)


def positions(game, strategy, depth, random_games):
    """The strategy's own positions down to a depth, and those of games played at random."""

    def below(tree, turns):
        yield turns
        for score, branch in tree.next.items() if len(turns) < depth else ():
            yield from below(branch, [*turns, (tree.guess, score)])

    yield from below(build_tree(game, strategy), [])
    rng, codes = random.Random(0), game.codes()
    for _ in range(random_games):
        secret, *guesses = rng.sample(codes, 4)
        for played in (1, 2, 3):
            yield [(guess, peg_score(guess, secret)) for guess in guesses[:played]]


def slowest_move(game, strategies, depth, random_games):
    """Time each move once, and the ten slowest five times more, to tell slow from interrupted."""
    moves = [
        (game, strategy, turns, random.Random(0))
        for strategy in strategies
        for turns in positions(game, strategy, depth, random_games)
    ]
    moves.sort(key=lambda move: timed(next_guess, *move)[0].processor)
    return max(middle([timed(next_guess, *move)[0] for _ in range(5)]) for move in moves[-10:])


def best_play_table(highest, attempts):
    planner.cache_clear()
    with redirect_stdout(StringIO()):
        show_best_warmer_colder(1, highest, attempts)


def measurements():
    """Yield what was measured, with its cost."""
    # These come first, because a child's peak memory starts from its parent's.
    for strategy in ("expected", "entropy"):
        cost = command(f"solve --game mastermind --length 5 --symbols 8 --strategy {strategy}")
        yield f"Mastermind 5×8, `solve` with `{strategy}`: {cost.megabytes:.0f} MB", cost
    yield "Mastermind 5×8, slowest move", slowest_move(BIG, ["expected"], 2, 30)

    tables = [timed(baseline_table) for _ in range(3)]
    yield "Guess-It baseline, score table", middle([cost for cost, _ in tables])
    for strategy in LOOKAHEADS:
        theirs, ours = [], []
        for _ in range(7):  # They take turns, so that both meet the same load.
            theirs.append(timed(baseline_total, tables[0][1], strategy, np.arange(4536)))
            ours.append(timed(cold_tree, strategy)[0])
        assert theirs[0][1] == sum(guesses_needed(cold_tree(strategy), GUESS_IT.codes()))
        baseline, cost = middle([cost for cost, _ in theirs]), middle(ours)
        yield f"Baseline, whole `{strategy}` strategy, table given", baseline
        speed = baseline.processor / cost.processor
        yield f"guesskit, the same, set-up included: {speed:.0f} times the speed", cost

    cost = slowest_move(GUESS_IT, [*LOOKAHEADS, "best"], 2, 100)
    yield "Guess-It, slowest move once warm", cost
    for level in ("lookahead", "best"):
        duel = f"play guess-it --level {level}", "1023\n", "My guess 1 is"
        cost = middle([command(*duel) for _ in range(5)])
        yield f"Duel at `{level}`, from the command to its first move", cost
    for highest, attempts in ((50, 6), (99, 7), (100, 7), (150, 8), (200, 8), (1000, 10)):
        cost = middle([timed(best_play_table, highest, attempts)[0] for _ in range(3)])
        yield f"`show_best_warmer_colder(1, {highest}, {attempts})`", cost


if __name__ == "__main__":
    print("| Measure | Clock | Processor |\n|---|--:|--:|")
    for what, cost in measurements():
        times = f"{cost.clock * 1000:,.0f} ms | {cost.processor * 1000:,.0f} ms"
        print(f"| {what} | {times} |", flush=True)
