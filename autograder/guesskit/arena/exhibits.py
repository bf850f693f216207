"""Whole-game figures, put into words and pictures for a lesson."""

import io
import signal
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from statistics import fmean

from guesskit.arena.exact import shapes
from guesskit.arena.exact.openings import opening
from guesskit.arena.games import checked
from guesskit.arena.plots import show_histograms
from guesskit.arena.referee import Chooser, OutOfTime, referee
from guesskit.arena.rules import CodeGame
from guesskit.arena.strategies import STRATEGIES, whole_tree
from guesskit.arena.trees import guesses_needed, shipped_tree

_RIVALS = ("random", "expected", "best")


def warmer_colder_table(lowest: int, highest: int, max_attempts: int) -> str:
    """Best play with two attempts fewer than the game gives, up to one more."""
    size = highest - lowest + 1
    lines = [f"Attempts  Best play wins (of {size:,} secrets)"]
    for attempts in range(max(max_attempts - 2, 1), max_attempts + 2):
        best = opening(lowest, highest, attempts)
        wins = f"{best.wins:,}" if best.proved else f"at least {best.wins:,}"
        note = f"   <- this game, opening with {best.guess}" if attempts == max_attempts else ""
        lines.append(f"{attempts:>8}  {wins:>14}{note}")
    return "\n".join(lines)


def show_shapes(letters: Sequence[str]) -> None:
    needed = shapes.guesses_needed(shapes.all_orders(letters))
    print(
        f"Best play finds all {len(needed):,} orders with {sum(needed):,} guesses in total, "
        f"and never needs more than {max(needed)}."
    )
    show_histograms({"best play": needed}, "Shapes in a row, over every order")


def strategy_table(game: CodeGame) -> str:
    series, notes = _play_all(game, STRATEGIES)
    lines = [f"{'Strategy':<10}{'Total':>8}{'Mean':>8}{'Worst':>7}"]
    for name, needed in series.items():
        lines.append(f"{name:<10}{sum(needed):>8,}{fmean(needed):>8.3f}{max(needed):>7}")
    return "\n".join([*lines, *notes])


def show_refereed(choose: Chooser, game: CodeGame, max_guesses: int, seconds: float) -> None:
    def choose_in_time(candidates: list[str]) -> object:
        with _alarm(seconds):
            return choose(candidates)

    with redirect_stdout(_Discard()):  # a tracing print would run thousands of times
        verdict = referee(choose_in_time, game, max_guesses, seconds)
    if verdict.mean is None:
        print(f"The referee stopped your strategy. {verdict.problem}")
        return
    print(
        f"Your strategy found all {verdict.secrets:,} secrets with {sum(verdict.needed):,} guesses "
        f"in total: {verdict.mean:.3f} on average, and {max(verdict.needed)} at worst.\n"
        f"It thought for {verdict.seconds:.1f} of its {seconds:g} seconds."
    )
    rivals, notes = _play_all(game, _RIVALS)
    show_histograms({"yours": verdict.needed, **rivals}, "Guess-It, over every secret")
    for note in notes:
        print(note)


def _play_all(game: CodeGame, names: Iterable[str]) -> tuple[dict[str, list[int]], list[str]]:
    """The guesses needed by each strategy that can run here, and why any other is left out."""
    codes = checked(game).codes()
    series, notes, without_numpy = {}, [], []
    for name in names:
        if name == "best" and shipped_tree(game) is None:
            notes.append("The kit holds no `best` strategy for codes of this length.")
            continue
        try:
            series[name] = guesses_needed(whole_tree(game, name), codes)
        except ImportError:
            without_numpy.append(name)
    if without_numpy:
        notes.append(f"Left out, because NumPy is not installed: {', '.join(without_numpy)}.")
    return series, notes


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """End a call that alone outlasts the budget, where the system has timers. Windows has none."""
    if not hasattr(signal, "setitimer") or threading.current_thread() != threading.main_thread():
        yield
        return

    def ring(number: int, frame: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
