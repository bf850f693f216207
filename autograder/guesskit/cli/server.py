"""The commands of the course server."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.options import (
    CourseOption,
    EncodingOption,
    HideNamesOption,
    HostOption,
    MarkersOption,
    NewLinksOption,
    OpenOption,
    PortOption,
    ResultsArgument,
    argument,
    flag,
    option,
)

commands = typer.Typer()


@commands.command()
def serve(
    folder: Annotated[Path, argument("DIR", "The folder for the gradebook and the reports.")],
    roster: Annotated[
        Path | None, option("FILE", "The class list. Each student on it gets a personal link.")
    ] = None,
    encoding: EncodingOption = None,
    marker: MarkersOption = None,
    open_browser: OpenOption = True,
    port: PortOption = None,
    host: HostOption = "127.0.0.1",
    public_url: Annotated[
        str | None, option("URL", "Your HTTPS proxy's address. Default: the one given last.")
    ] = None,
    hide_names: HideNamesOption = False,
    new_links: NewLinksOption = False,
    workers: Annotated[
        int | None, option("N", "How many cores to grade on. Default: all of them.", min=0)
    ] = None,
    queue: Annotated[
        str | None,
        option(
            "URL|FILE", "A Redis or PostgreSQL queue for other workers, or a file with its URL."
        ),
    ] = None,
    course: CourseOption = None,
) -> None:
    """Run a server that takes hand-ins and grades them at once."""
    from guesskit.web.server import run

    options = run.ServeOptions(
        course=course,
        roster=roster,
        encoding=encoding,
        markers=marker or (),
        host=host,
        port=port,
        public_url=public_url,
        browse=open_browser,
        hide_names=hide_names,
        new_links=new_links,
        workers=workers,
        queue=queue,
    )
    run.serve(folder, options)


@commands.command()
def links(
    folder: Annotated[Path, argument("DIR", "The folder of `guesskit serve`.")],
    revoke: Annotated[
        list[str] | None, option("STUDENT", "Stop this student's link from working.")
    ] = None,
    renew: Annotated[
        list[str] | None, option("STUDENT", "Replace this student's link with a new one.")
    ] = None,
    mail_merge: Annotated[
        bool, flag("--mail-merge", "Also write the links with names and email addresses.")
    ] = False,
) -> None:
    """Write the students' links again, or revoke or replace one."""
    from guesskit.reports.terminal.console import say
    from guesskit.web.server.links import run_links

    say(run_links(folder, revoke or (), renew or (), mail_merge))


@commands.command()
def worker(
    course: CourseOption = None,
    credentials: Annotated[
        Path | None,
        option("FILE", "A copy of the server's worker.env. Default: the environment."),
    ] = None,
    workers: Annotated[
        int | None, option("N", "How many cores to grade on. Default: all of them.", min=1)
    ] = None,
    cache: Annotated[
        Path | None, option("DIR", "Where to keep built packs. Default: in ~/.cache/guesskit.")
    ] = None,
) -> None:
    """Grade for a server on another machine."""
    from guesskit.web.jobs.worker import run_worker

    run_worker(course, credentials, workers, cache)


@commands.command()
def backup(
    folder: ResultsArgument,
    target: Annotated[Path, argument("NEW_DIR", "A new folder for the copy.")],
) -> None:
    """Copy the gradebook, even while it is in use."""
    from guesskit.instructor.backup import back_up

    back_up(folder, target)
    print(f"Backed up to {target}. To restore it, use that folder in place of {folder}.")
