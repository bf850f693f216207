"""The arguments of the commands that make a course, measure its checks and hand it out."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.instructor import UncontainedOption
from guesskit.cli.options import CourseOption, StagesOption, WorkersOption, argument, flag, option

commands = typer.Typer()
import_app = typer.Typer(help="Convert a course from another system.", no_args_is_help=True)
commands.add_typer(import_app, name="import")

NewFolderArgument = Annotated[Path, argument("DIR", "A new or empty folder.")]
SolutionsOption = Annotated[
    bool, flag("--solutions", "Include the solutions, for puzzle() and solution() to show.")
]


@commands.command()
def build(
    course: CourseOption = None,
    only_check: Annotated[
        bool, flag("--check", "Write nothing, and exit with 1 if notebooks/ is out of date.")
    ] = False,
    redraw: Annotated[
        bool, flag("--redraw", "Draw new cases from every strategy. Grades may change.")
    ] = False,
) -> None:
    """Build the students' notebooks and their pack, in notebooks/."""
    from guesskit.authoring.commands import build_course

    if only_check and redraw:
        raise GuesskitError("--check writes nothing. Leave out --check or --redraw.")
    raise typer.Exit(0 if build_course(course, only_check, redraw) else 1)


@commands.command()
def audit(
    course: CourseOption = None,
    stages: StagesOption = None,
    workers: WorkersOption = None,
    graded: Annotated[
        Path | None,
        option(
            "DIR",
            "Instead, look for wrong work that passes, in this --out folder of `guesskit grade`. "
            "This uses the course that was graded with, and changes no grade.",
            "--class",
        ),
    ] = None,
    uncontained: UncontainedOption = False,
) -> None:
    """Test that the checks pass right answers and fail wrong ones. Exits with 1 if they do not."""
    if not graded:
        from guesskit.authoring.commands import audit_course
        from guesskit.sandbox.guards import allow_uncontained

        with allow_uncontained():  # This runs only the course's own code.
            raise typer.Exit(0 if audit_course(course, stages or (), workers) else 1)
    from guesskit.authoring.audit.gaps_text import format_gaps
    from guesskit.instructor.audit_class import audit_class
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import progress_bar

    with progress_bar() as show:
        report = audit_class(graded, course, stages or (), workers, show)
    say(format_gaps(report, str(graded)))


@commands.command()
def init(
    folder: NewFolderArgument,
    empty: Annotated[bool, flag("--empty", "Start from one small example instead.")] = False,
    course: CourseOption = None,
) -> None:
    """Copy the course into a folder, for you to edit. The copy gets a secret seed of its own."""
    from guesskit.authoring.commands import init_course

    if empty and course:
        raise GuesskitError("--empty copies no course. Leave out --empty or --course.")
    init_course(folder, course, empty)


@commands.command()
def release(
    out: Annotated[
        Path | None, option("FILE", "The zip to write. Default: the course's name, with .zip.")
    ] = None,
    stages: StagesOption = None,
    solutions: SolutionsOption = False,
    colab: Annotated[
        bool, flag("--colab", "Write notebooks for Colab. For one stage, --out may be an .ipynb.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Write the zip that students get. It holds the notebooks, the public checks and guesskit."""
    from guesskit.authoring.commands import release_course

    if out and out.suffix.lower() not in ((".zip", ".ipynb") if colab else (".zip",)):
        raise GuesskitError(f"--out takes the name of a zip file, such as course.zip, not {out}.")
    release_course(course, stages or (), out, solutions, colab)


@commands.command()
def site(
    folder: Annotated[Path, argument("DIR", "A new folder, or a site that you built before.")],
    stages: StagesOption = None,
    pyodide: Annotated[
        Path | None, option("DIR", "An unpacked Pyodide release to serve, in place of its CDN.")
    ] = None,
    solutions: SolutionsOption = False,
    course: CourseOption = None,
) -> None:
    """Build a static web site of the course. Students work there with nothing to install."""
    from guesskit.authoring.commands import build_site

    build_site(course, stages or (), folder, pyodide, solutions)


@import_app.command()
def nbgrader(
    source: Annotated[Path, argument("SOURCE", "The nbgrader course, or its source/ folder.")],
    folder: NewFolderArgument,
) -> None:
    """Turn an nbgrader course into a guesskit course. It lists what it could not carry over."""
    from guesskit.integrations.commands import import_nbgrader
    from guesskit.reports.terminal.console import say

    say(import_nbgrader(source, folder))
