"""The `guesskit` command. Each command imports what it needs late, so that --help is instant."""

import gc
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from guesskit._util.errors import GuesskitError

if TYPE_CHECKING:
    import typer


def application() -> "typer.Typer":
    from guesskit.cli.commands import parser

    return parser()


def _check_at_once(file: Path) -> None:
    """Students run this after each edit, and the parser would take a quarter of its time."""
    gc.disable()
    from guesskit.sandbox.guards import allow_uncontained
    from guesskit.student.check import check_file

    gc.freeze()
    gc.enable()
    try:
        with allow_uncontained():
            sys.exit(0 if check_file(file, None) else 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        sys.exit(1)


def main() -> None:
    try:
        match sys.argv[1:]:
            case ["check", file] if not file.startswith("-") and Path(file).is_file():
                _check_at_once(Path(file))
            case _:
                application()(prog_name="guesskit")
    except GuesskitError as error:
        print(f"guesskit: {error}", file=sys.stderr)
        sys.exit(2)
