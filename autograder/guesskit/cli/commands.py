"""All the commands, as one parser."""

from importlib import import_module
from typing import Annotated

import typer

# In the order of --help.
_COMMAND_MODULES: list[str] = [
    # students
    "student",
    "arena",
    # instructors
    "demo",
    "authoring",
    "publishing",
    "importing",
    "grading",
    "review",
    "decisions",
    "export",
]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"guesskit {version('guesskit')}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def parser() -> typer.Typer:
    app = typer.Typer(
        help="A first Python course in guessing games, with a grader that explains mistakes.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(_options)
    for name in _COMMAND_MODULES:
        import_module(f"guesskit.cli.{name}").register(app)
    return app
