"""The `guesskit` command. Each command imports what it needs late, so that --help is instant."""

import atexit
import gc
import os
import sys
from pathlib import Path

from guesskit._util.errors import GuesskitError


def main() -> None:
    gc.set_threshold(50_000)  # By default, Python would scan the imported modules again and again.
    atexit.register(gc.freeze)  # It would scan them once more as the process ends.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin.
    try:
        match sys.argv[1:]:
            case ["check", file] if not file.startswith("-") and Path(file).is_file():
                _check_without_parser(Path(file))
            case _:
                from guesskit.cli.app import application

                application()(prog_name="guesskit")
    except GuesskitError as error:
        print(f"guesskit: {error}", file=sys.stderr)
        sys.exit(2)


def _check_without_parser(file: Path) -> None:
    """Run `guesskit check FILE`, which students do after each edit, as quickly as possible.

    Loading typer, and collecting garbage during the imports, would add over a quarter to its time.
    """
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
