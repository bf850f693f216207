"""Helpers that declare arguments and options, and the options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer


def argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help)


def option(metavar: str, help: str, *names: str, **limits: Any) -> Any:
    """Declare an option that takes a value. Without `names`, it is named after its parameter."""
    return typer.Option(*names, metavar=metavar, help=help, **limits)


def flag(name: str, help: str, callback: Callable[..., object] | None = None) -> Any:
    return typer.Option(name, help=help, callback=callback)


def allow_uncontained_in(context: typer.Context, wanted: bool = True) -> bool:
    """Let code run without a working sandbox until this command ends."""
    if wanted:
        from guesskit.sandbox.guards import allow_uncontained

        context.with_resource(allow_uncontained())
    return wanted


def course_option(default: str) -> Any:
    return option("DIR", f"The course's folder. Default: {default}.", "--course")


CourseOption = Annotated[
    Path | None, course_option("the nearest course.yaml, or else guesskit's own course")
]
GradedWithOption = Annotated[Path | None, course_option("the one that was used for grading")]
ResultsArgument = Annotated[Path, argument("DIR", "The folder of `guesskit grade` or `serve`.")]
EncodingOption = Annotated[
    str | None, option("NAME", "The table's encoding, such as cp1252. Default: it is detected.")
]
LeaderboardOption = Annotated[
    bool, flag("--leaderboard", "Also rank the open challenge. This changes no grade.")
]
WorkersOption = Annotated[
    int | None, option("N", "How many files to grade at once. Default: one for each core.", min=1)
]
StagesOption = Annotated[
    list[str] | None,
    option("NAME", "Only this stage or assignment. Repeat it for several.", "--stage"),
]

# `review` and `serve` share these.
MarkersOption = Annotated[
    list[str] | None,
    option("NAME[:SHARE]", "A marker. Repeat it for a team. Default: the last team, or you."),
]
OpenOption = Annotated[bool, flag("--open/--no-open", "Open the first marker's link.")]
PortOption = Annotated[
    int | None, option("N", "Default: the port used last, or a free one.", min=0, max=65535)
]
HostOption = Annotated[str, option("ADDRESS", "The address to listen on.")]
HideNamesOption = Annotated[bool, flag("--hide-names", "Start with students' names hidden.")]
NewLinksOption = Annotated[bool, flag("--new-links", "Replace every marker's link.")]
