"""The `guesskit` command. Each command imports what it needs late, so that --help is instant."""

import sys

import typer

from guesskit.errors import GuesskitError

app = typer.Typer(
    help="A first Python course in guessing games, with a grader that explains mistakes.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def main() -> None:
    try:
        app(prog_name="guesskit")
    except GuesskitError as error:
        print(f"guesskit: {error}", file=sys.stderr)
        sys.exit(2)
