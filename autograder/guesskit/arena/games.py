"""Name the standard code games, and validate the rules of any other."""

from math import perm

from guesskit._util.errors import GuesskitError
from guesskit.arena.scorers.codes import CodeGame

GAMES = {
    "guess-it": CodeGame(),
    "bulls-and-cows": CodeGame(leading_zero=True),
    "mastermind": CodeGame(symbols="123456", repeats=True, leading_zero=True),
}
MAX_CODES = 60_000
MAX_PLACES = 10
_SYMBOLS = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"


def code_count(game: CodeGame) -> int:
    """Return how many codes a game has, without listing them."""
    symbols, others = len(game.symbols), game.length - 1
    firsts = symbols if game.leading_zero or "0" not in game.symbols else symbols - 1
    return firsts * int(symbols**others if game.repeats else perm(symbols - 1, others))


def validate_game(game: CodeGame) -> CodeGame:
    """Return the game, or raise GuesskitError if its rules are unsound or give too many codes."""
    if not 1 <= game.length <= MAX_PLACES:
        raise GuesskitError(f"A code has 1 to {MAX_PLACES} places, not {game.length}.")
    if not set(game.symbols) <= {"0", *_SYMBOLS} or not game.symbols:
        raise GuesskitError(f"Symbols are digits and the letters A to Z, not {game.symbols!r}.")
    if len(set(game.symbols)) < len(game.symbols):
        raise GuesskitError(f"A symbol appears twice in {game.symbols}.")
    count = code_count(game)
    if count == 0:
        raise GuesskitError(
            f"There is no code of length {game.length} from the symbols {game.symbols}. "
            "Give more symbols, or allow repeats or a leading zero."
        )
    if count > MAX_CODES:
        raise GuesskitError(
            f"This game has {count:,} codes, and the limit is {MAX_CODES:,}. "
            "Use a shorter code or fewer symbols."
        )
    return game


def parse_symbols(text: str, like: CodeGame) -> str:
    """Return the symbols that a user means by a count, such as `8`, or a list, such as `RGBY`."""
    if not (text.isascii() and text.isdecimal() and len(text) <= 2):
        return text.upper()
    alphabet = "0" + _SYMBOLS if "0" in like.symbols else _SYMBOLS
    if not 1 <= int(text) <= len(alphabet):
        raise GuesskitError(f"This game takes 1 to {len(alphabet)} symbols, not {text}.")
    return alphabet[: int(text)]


def game_name(game: CodeGame) -> str | None:
    """Return the name of the standard game that has these rules, or None."""
    if "0" not in game.symbols:
        game = game._replace(leading_zero=True)
    return next((name for name, named in GAMES.items() if named == game), None)
