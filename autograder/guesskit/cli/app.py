"""Join all the commands into one typer application."""

from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from guesskit.cli import arena, authoring, export, instructor, online, people, server, student
from guesskit.cli.options import allow_uncontained_in, flag

# These run only the user's own code. Any other command needs a working sandbox, or --uncontained.
# `audit` decides by itself, since it runs students' code if it is given a class. `demo --serve`
# does need the sandbox, since anybody may hand in to it, so it calls `insist_on_containment`.
_OWN_CODE = {
    *("check", "status", "demo", "init", "build", "release", "site"),
    *("import nbgrader", "export nbgrader"),
}


class _Commands(TyperGroup):
    """Refuse repeated options, and let `_OWN_CODE` commands run even if no sandbox works."""

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        command: Any = self
        depth = 0
        while depth < len(args) and args[depth] in getattr(command, "commands", ()):
            command, depth = command.commands[args[depth]], depth + 1
        name = " ".join(args[:depth])
        _refuse_repeats(typer.Context(command, ctx, name, resilient_parsing=True), args[depth:])
        if name in _OWN_CODE:
            allow_uncontained_in(ctx)
        return super().resolve_command(ctx, args)


def _refuse_repeats(context: typer.Context, words: list[str]) -> None:
    """Stop with an error if an option that takes one value is given two different values.

    The parser keeps only an option's last value. To see the earlier ones, this parses the first
    word, then the first two, and so on.
    """
    first: dict[str | None, object] = {}
    for end in range(1, len(words) + 1):
        values, _, given = context.command.make_parser(context).parse_args(words[:end])
        for option in given:
            if option.param_type_name != "option" or option.multiple:
                continue
            if first.setdefault(option.name, value := values[option.name or ""]) != value:
                names = " / ".join([*option.opts, *option.secondary_opts])
                context.fail(f"{names} is given twice, with different values. Give it once.")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"guesskit {version('guesskit')}")
        raise typer.Exit


def _global_options(
    version: Annotated[bool, flag("--version", "Show the version.", _print_version)] = False,
) -> None:
    """A first Python course in guessing games, with a grader that explains mistakes."""


def application() -> typer.Typer:
    app = typer.Typer(
        cls=_Commands,
        callback=_global_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    # They are added in the order of --help.
    for module in (student, arena, authoring, server, online, instructor, people, export):
        app.add_typer(module.commands)
    return app
