"""What a course's steps.py imports: ways to try a game that cannot be won or lost yet."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from unittest.mock import patch

from guesskit.checking.api.dialogue import Dialogue, Plan
from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.remote import uses_of
from guesskit.checking.api.values import show
from guesskit.checking.failure import Failure
from guesskit.games.replies import Parser, read_replies
from guesskit.games.secret_finder import Puzzle, SecretFinder
from guesskit.results.records import Evidence
from guesskit.runtime.side_questions import ASKS_NAME, SIDE_QUESTIONS, SideQuestion

__all__ = ["first_reply", "first_turns", "returns_after_typing"]

_GUESSES_TRIED = 8
_SEEDS = range(1, 8)


def first_turns(
    game: StudentFunction, puzzle: Puzzle, guesses: Sequence[str], seed: int
) -> list[Dialogue]:
    """One game for each guess, all with the same secret. Each must take it, and not crash."""
    plans = [Plan((*puzzle.opening, guess), seed) for guess in guesses]
    played = game.play_all(plans, _questions(puzzle))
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
    """Each game draws a secret, and answers its first guess with `right(guess, secret)`."""
    secrets = set()
    for seed in _SEEDS:
        games = first_turns(game, puzzle, puzzle.spread[:_GUESSES_TRIED], seed)
        wrong = partial(_wrong_replies, games, label=label, right=right, parsers=parsers)
        suspects = _suspects(game, puzzle, seed)
        secret = next((suspect for suspect in suspects if not wrong(suspect)), None)
        secret = secret or _likeliest(game, puzzle, games[0], suspects)
        for dialogue, wanted in wrong(secret)[:1]:
            rows = [("secret", secret), ("expected", f"{label}: {spell(wanted)}")]
            reason = f"The check found no right `{label}:` line after this guess."
            dialogue.fail(1, reason, rows=rows)
        secrets.add(secret)
        if len(secrets) > 1:
            return
    games[0].fail(0, f"Every game has the same secret, {secret}. Draw it inside the function.")


def _questions(puzzle: Puzzle) -> list[SideQuestion]:
    return SIDE_QUESTIONS if puzzle.opening else [*SIDE_QUESTIONS, ASKS_NAME]


def _suspects(game: StudentFunction, puzzle: Puzzle, seed: int) -> list[str]:
    """What could be the secret, in the game's variables or on its screen as it asks for a guess."""
    [waiting] = game.play_all([Plan(puzzle.opening, seed)], _questions(puzzle))
    names = sorted(waiting.variables, key=lambda name: "secret" not in name.lower())
    texts = [*(waiting.variables[name] for name in names), *waiting.printed]
    found = [s for text in texts for s in puzzle.mentions(text) if s in puzzle.valid]
    return list(dict.fromkeys(found))


def _likeliest(game: StudentFunction, puzzle: Puzzle, played: Dialogue, suspects: list[str]) -> str:
    """The guess that wins, if the game has got so far. Else a suspect that chance has drawn."""
    seed = played.plan.seed
    with suppress(Failure):
        if not played.is_over and (found := SecretFinder(game, puzzle).find(seed)):
            return found.secret
    if not suspects:
        played.fail(0, "The check found no valid secret. Keep one in a variable before you ask.")
    elsewhere = _suspects(game, puzzle, seed + len(_SEEDS))
    return min(suspects, key=elsewhere.__contains__)


def _wrong_replies(
    games: list[Dialogue],
    secret: str,
    label: str,
    right: Callable[[str, str], Any],
    parsers: Sequence[Parser],
) -> list[tuple[Dialogue, Any]]:
    misses = [dialogue for dialogue in games if dialogue.typed[-1] != secret]
    expected = [right(dialogue.typed[-1], secret) for dialogue in misses]
    read = read_replies([dialogue.reply(1) for dialogue in misses], expected, label, parsers)
    return [
        (d, wanted) for d, wanted, got in zip(misses, expected, read, strict=True) if got != wanted
    ]


def returns_after_typing(
    function: StudentFunction,
    arguments: tuple[Any, ...],
    entries: Sequence[str],
    expected: Any,
    why: str,
) -> None:
    """The call must read just these entries, return this, and leave its arguments as they were."""
    uses, waiting, typed = uses_of(function.link), list(entries), list[str]()

    def keyboard(prompt: str = "") -> str:
        typed.append(waiting.pop(0))
        return typed[-1]

    call = uses.spell(function.name, arguments, {})
    try:
        with patch("builtins.input", keyboard):
            found = uses.outcome("call", call, (function, *arguments), {})
    except Failure as failure:
        evidence = replace(failure.evidence, rows=[_typed_row(typed), *failure.evidence.rows])
        raise Failure(evidence) from None
    if found.problem:
        raise function.link.failure(found.problem, Evidence(call, [_typed_row(typed)]))
    rows = [_typed_row(typed), ("returned", show(found.value))]
    if waiting or type(found.value) is not type(expected) or found.value != expected:
        rows += [] if waiting else [("expected", show(expected))]
        raise Failure(Evidence(call, rows, reason=why if typed else "It never calls `input()`."))
    if found.changed:
        reason = "The call changed its argument. Leave that to the caller."
        raise Failure(Evidence(call, rows, reason=reason))


def _typed_row(typed: list[str]) -> tuple[str, str]:
    return "typed", ", then ".join(entry or "an empty line" for entry in typed) or "nothing"
