"""What `guesskit solve` reports about a strategy."""

import json
from collections import Counter
from typing import NamedTuple

from guesskit.arena.games import game_name
from guesskit.arena.plots import text_bars
from guesskit.arena.rules import CodeGame

SUMMARY_FORMAT = 1


class Summary(NamedTuple):
    game: CodeGame
    strategy: str
    needed: list[int]  # guesses, for each secret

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
