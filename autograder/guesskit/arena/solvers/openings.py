"""The best openings of warmer or colder for the usual ranges, which take seconds to find.

`python -m guesskit.arena.solvers.openings` searches for them again.
"""

import json
from pathlib import Path

from guesskit.arena.solvers.warmer_colder import Outlook, best_opening

_FILE = Path(__file__).parents[1] / "best" / "warmer-colder.json"
_SIZES, _ATTEMPTS = (100, 101), range(1, 10)


def opening(lowest: int, highest: int, attempts: int) -> Outlook:
    kept = json.loads(_FILE.read_bytes())["openings"].get(f"{highest - lowest + 1} {attempts}")
    if not kept:
        return best_opening(lowest, highest, attempts)
    above_lowest, wins, proved = kept
    return Outlook(lowest + above_lowest, wins, proved)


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


if __name__ == "__main__":
    found = {f"{n} {a}": best_opening(0, n - 1, a) for n in _SIZES for a in _ATTEMPTS}
    _FILE.write_text(json.dumps({"format": 1, "openings": found}) + "\n", encoding="utf-8")
