"""The arguments of the commands that fetch work from an LMS, and send grades to it."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.instructor import RepairsOption, UncontainedOption
from guesskit.cli.options import (
    CourseOption,
    GradedWithOption,
    StagesOption,
    WorkersOption,
    argument,
    flag,
    option,
)

commands = typer.Typer()

FolderArgument = Annotated[Path, argument("DIR", "The folder for the gradebook and the reports.")]
NewTokenOption = Annotated[
    bool, flag("--new-token", "Ask for a token, and save it in place of the keyring's.")
]


@commands.command()
def pull(
    results: FolderArgument,
    address: Annotated[
        str | None,
        option("URL", "The course's page in Canvas or Moodle. It is remembered.", "--from"),
    ] = None,
    stages: StagesOption = None,
    match: Annotated[
        list[str] | None,
        option("LMS_NAME=NAME", "Say which of the course's assignments one in the LMS is."),
    ] = None,
    new_token: NewTokenOption = False,
    repairs: RepairsOption = True,
    workers: WorkersOption = None,
    course: CourseOption = None,
    uncontained: UncontainedOption = False,
) -> None:
    """Fetch new work from Canvas or Moodle, and grade it.

    Your own token comes from GUESSKIT_TOKEN or the system's keyring, or else you are asked for it.
    """
    from guesskit.integrations.online import commands
    from guesskit.sandbox.guards import require_containment

    require_containment(uncontained)
    status = commands.pull(
        results,
        address=address,
        stages=stages or (),
        matches=match or (),
        new_token=new_token,
        workers=workers,
        repairs=repairs,
        course_folder=course,
    )
    raise typer.Exit(status)


@commands.command()
def push(
    results: FolderArgument,
    stages: StagesOption = None,
    yes: Annotated[
        bool, flag("--yes", "Send without asking. This never overwrites what others put there.")
    ] = False,
    scale: Annotated[
        bool | None,
        flag("--scale/--no-scale", "Convert scores to the LMS's maximum, as is the default."),
    ] = None,
    new_token: NewTokenOption = False,
    course: GradedWithOption = None,
) -> None:
    """Send final grades and feedback to Canvas or Moodle."""
    from guesskit.integrations.online import commands

    status = commands.push(
        results,
        stages=stages or (),
        yes=yes,
        scale=scale,
        new_token=new_token,
        course_folder=course,
    )
    raise typer.Exit(status)
