"""Report how many guesses strategies need at a code game, for lessons and `guesskit solve`."""

import io
import json
import signal
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from statistics import fmean
from typing import NamedTuple

from guesskit._util.words import join_names
from guesskit.arena.games import game_name, validate_game
from guesskit.arena.plots import show_histograms, text_bars
from guesskit.arena.referee import Chooser, OutOfTime, referee
from guesskit.arena.scorers.codes import CodeGame
from guesskit.arena.strategies import STRATEGIES, build_tree, guesses_needed, shipped_tree

SUMMARY_FORMAT = 1
_RIVALS = ("random", "expected", "best")


class StrategyResult(NamedTuple):
    """The number of guesses that a strategy `needed` for each secret of a game."""

    game: CodeGame
    strategy: str
    needed: list[int]

    @property
    def heading(self) -> str:
        game = self.game
        rules = [f"length {game.length}", f"symbols {game.symbols}"]
        rules.append("repeats" if game.repeats else "no repeats")
        if "0" in game.symbols and not game.leading_zero:
            rules.append("no leading zero")
        return f"{game_name(game) or ', '.join(rules)}: {len(self.needed):,} secrets"

    def text(self) -> str:
        total = sum(self.needed)
        return "\n".join(
            [
                self.heading,
                f"Strategy    {self.strategy}",
                f"Total       {total:,}",
                f"Mean        {total / len(self.needed):.4f}",
                f"Worst case  {max(self.needed)}",
                "",
                "Guesses  Games",
                *(f"  {line}" for line in text_bars(self.needed)),
            ]
        )

    def json(self) -> str:
        data = {
            "format": SUMMARY_FORMAT,
            "game": game_name(self.game),
            "rules": self.game._asdict(),
            "strategy": self.strategy,
            "secrets": len(self.needed),
            "total": sum(self.needed),
            "mean": sum(self.needed) / len(self.needed),
            "worst": max(self.needed),
            "histogram": dict(sorted(Counter(self.needed).items())),
        }
        return json.dumps(data)


def strategy_table(game: CodeGame) -> str:
    """Return a table of the total, mean and worst number of guesses for each strategy."""
    series, notes = _play_all(game, STRATEGIES)
    lines = [f"{'Strategy':<10}{'Total':>8}{'Mean':>8}{'Worst':>7}"]
    for name, needed in series.items():
        lines.append(f"{name:<10}{sum(needed):>8,}{fmean(needed):>8.3f}{max(needed):>7}")
    return "\n".join([*lines, *notes])


def referee_and_compare(choose: Chooser, game: CodeGame, max_guesses: int, seconds: float) -> None:
    """Referee a student's strategy, and show its histogram beside those of three of our own."""

    def choose_in_time(candidates: list[str]) -> object:
        with _alarm(seconds):
            return choose(candidates)

    with redirect_stdout(_Discard()):  # A print() for debugging would run thousands of times.
        verdict = referee(choose_in_time, game, max_guesses, seconds)
    if verdict.mean is None:
        print(f"The referee stopped your strategy. {verdict.problem}")
        return
    print(
        f"Your strategy found all {verdict.secrets:,} secrets with {sum(verdict.needed):,} guesses "
        f"in total: {verdict.mean:.3f} on average, and {max(verdict.needed)} at worst.\n"
        f"It used {verdict.seconds:.1f} of its {seconds:g} seconds."
    )
    rivals, notes = _play_all(game, _RIVALS)
    show_histograms({"yours": verdict.needed, **rivals}, "Guess-It, over every secret")
    for note in notes:
        print(note)


def _play_all(game: CodeGame, names: Iterable[str]) -> tuple[dict[str, list[int]], list[str]]:
    """Return the guesses that each strategy needs, and notes on those that cannot run here."""
    codes = validate_game(game).codes()
    series, notes, without_numpy = {}, [], []
    for name in names:
        if name == "best" and shipped_tree(game) is None:
            notes.append("There is no `best` strategy for codes of this length.")
            continue
        try:
            series[name] = guesses_needed(build_tree(game, name), codes)
        except ImportError:
            without_numpy.append(name)
    if without_numpy:
        notes.append(f"Left out, because NumPy is not installed: {join_names(without_numpy)}.")
    return series, notes


class _Discard(io.TextIOBase):
    def write(self, text: str) -> int:
        return len(text)


@contextmanager
def _alarm(seconds: float) -> Iterator[None]:
    """Raise OutOfTime in the block after `seconds`, if the system has timers. Windows has none."""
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
