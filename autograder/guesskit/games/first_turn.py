"""Check the first turn of a half-written game, which cannot be won or lost yet."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from guesskit.checking.api.dialogue import Dialogue
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.failure import Failure
from guesskit.games.replies import Parser, labelled_lines, read_replies, reply_rows
from guesskit.games.secret_finder import Puzzle, SecretFinder
from guesskit.runtime.protocol import Plan

_GUESSES_TRIED = 8
_SEEDS = range(1, 8)


def first_turns(
    game: StudentFunction, puzzle: Puzzle, guesses: Sequence[str], seed: int
) -> list[Dialogue]:
    """Play one game for each guess, all with the same secret. Each must read it and not crash."""
    plans = [Plan((*puzzle.opening, guess), seed) for guess in guesses]
    played = game.play_all(plans, puzzle.side_questions)
    games = [replace(dialogue, opening=len(puzzle.opening)) for dialogue in played]
    for dialogue in games:
        dialogue.must_not_crash()
        if dialogue.turns < 1:
            dialogue.fail(0, "The game ended without asking for a guess with `input()`.")
    return games


def first_reply(
    game: StudentFunction,
    puzzle: Puzzle,
    label: str,
    right: Callable[[str, str], Any],
    parsers: Sequence[Parser],
    spell: Callable[[Any], str],
) -> None:
    """Require a random secret, and `right(guess, secret)` as the reply to the first guess.

    `SecretGame.replies` explains `label`, `parsers` and `spell`.
    """

    def wrong_replies(games: list[Dialogue], secret: str) -> list[tuple[Dialogue, Any, Any]]:
        misses = [dialogue for dialogue in games if dialogue.typed[-1] != secret]
        expected = [right(dialogue.typed[-1], secret) for dialogue in misses]
        read = read_replies([dialogue.reply(1) for dialogue in misses], expected, label, parsers)
        return [(d, got, e) for d, got, e in zip(misses, read, expected, strict=True) if got != e]

    secrets = set()
    for seed in _SEEDS:
        games = first_turns(game, puzzle, puzzle.spread[:_GUESSES_TRIED], seed)
        candidates = _candidates(game, puzzle, seed)
        secret = next((one for one in candidates if not wrong_replies(games, one)), None)
        secret = secret or _likeliest_secret(game, puzzle, games[0], candidates)
        for dialogue, got, wanted in wrong_replies(games, secret):
            rows = reply_rows(secret, got, wanted, label, spell)
            reason = f"The check found no `{label}:` line with the right answer after this guess."
            dialogue.fail(1, reason, rows=rows, is_wrong=labelled_lines(dialogue.reply(1), label))
        secrets.add(secret)
        if len(secrets) > 1:
            return
    games[0].fail(0, f"Every game has the same secret, {secret}. Draw it inside the function.")


def _candidates(game: StudentFunction, puzzle: Puzzle, seed: int) -> list[str]:
    """Return the valid secrets in the game's variables and output before the first guess."""
    [waiting] = game.play_all([Plan(puzzle.opening, seed)], puzzle.side_questions)
    names = sorted(waiting.variables, key=lambda name: "secret" not in name.lower())
    texts = [*(waiting.variables[name] for name in names), *waiting.printed]
    return list(dict.fromkeys(secret for text in texts for secret in puzzle.secrets_in(text)))


def _likeliest_secret(
    game: StudentFunction, puzzle: Puzzle, played: Dialogue, candidates: list[str]
) -> str:
    """Return the guess that wins if there is one, or else a candidate that varies with the seed."""
    with suppress(Failure):
        if not played.is_over and (found := SecretFinder(game, puzzle).find(played.plan.seed)):
            return found.secret
    if not candidates:
        played.fail(0, "The check found no valid secret. Keep one in a variable before you ask.")
    with_other_seed = _candidates(game, puzzle, played.plan.seed + len(_SEEDS))
    return min(candidates, key=lambda candidate: candidate in with_other_seed)
