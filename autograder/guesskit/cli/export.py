"""The arguments of `guesskit export`, which writes grades or a course for another system."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from guesskit.cli.options import (
    CourseOption,
    EncodingOption,
    GradedWithOption,
    LeaderboardOption,
    ResultsArgument,
    StagesOption,
    argument,
    flag,
    option,
)

commands = typer.Typer()
export_app = typer.Typer(help="Write grades or a course for another system.", no_args_is_help=True)
commands.add_typer(export_app, name="export")

ProvisionalOption = Annotated[bool, flag("--provisional", "Also write scores that are held.")]


@export_app.command("d2l", help="Fill in a column of a D2L grades export.")
@export_app.command("blackboard", help="Fill in a column of a Blackboard Grade Center download.")
@export_app.command("moodle", help="Fill in a column of a Moodle grading worksheet.")
@export_app.command("canvas", help="Fill in a column of a Canvas gradebook export.")
def lms_grades(
    context: typer.Context,
    results: ResultsArgument,
    gradebook: Annotated[Path, argument("GRADEBOOK", "The file that the LMS exported.")],
    column: Annotated[
        str | None, option("TITLE", "The column to fill. Needed if there are several.")
    ] = None,
    stage: Annotated[
        list[str] | None, option("NAME", "The stage or assignment. Repeat it to export a sum.")
    ] = None,
    scale: Annotated[
        bool | None, flag("--scale/--no-scale", "Scale to the column's maximum, or write points.")
    ] = None,
    cap: Annotated[bool, flag("--cap", "Cut a grade above the maximum down to it.")] = False,
    not_uploaded: Annotated[
        bool, flag("--not-uploaded", "The last export from this file was never uploaded.")
    ] = False,
    total: Annotated[bool, flag("--total", "Export the term's weighted total.")] = False,
    provisional: ProvisionalOption = False,
    out: Annotated[Path | None, option("FILE", "The file to write. Default: one in DIR.")] = None,
    encoding: EncodingOption = None,
    course: GradedWithOption = None,
) -> None:
    from guesskit.instructor.export_grades import export_grades
    from guesskit.integrations.systems import LMSS
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import export_lines

    system = next(lms.name for lms in LMSS if lms.name.lower() == context.info_name)
    path, filled = export_grades(
        system,
        results,
        gradebook,
        out=out,
        column=column,
        stages=stage,
        scale=scale,
        cap=cap,
        not_uploaded=not_uploaded,
        provisional=provisional,
        total=total,
        encoding=encoding,
        course_folder=course,
    )
    say(export_lines(filled, path, system))


@export_app.command()
def feedback(
    results: ResultsArgument, stages: StagesOption = None, course: GradedWithOption = None
) -> None:
    """Write the students' feedback as a zip for the LMS."""
    from guesskit.instructor.export_feedback import export_feedback
    from guesskit.reports.terminal.console import say

    for written in export_feedback(results, stages, course):
        say(written.lines())


@export_app.command()
def nbgrader(
    folder: Annotated[Path, argument("DIR", "The nbgrader course's folder.")],
    stages: StagesOption = None,
    course: CourseOption = None,
) -> None:
    """Write the course as nbgrader assignments."""
    from guesskit.integrations.commands import export_nbgrader
    from guesskit.reports.terminal.console import say

    say(export_nbgrader(course, stages or (), folder))


@export_app.command()
def nbgrader_grades(
    results: ResultsArgument,
    folder: Annotated[Path, argument("NBGRADER_DIR", "The folder that holds gradebook.db.")],
    provisional: ProvisionalOption = False,
    course: GradedWithOption = None,
) -> None:
    """Write scores and comments into nbgrader's gradebook."""
    from guesskit.integrations.commands import export_nbgrader_grades
    from guesskit.reports.terminal.console import say

    say(export_nbgrader_grades(results, folder, provisional, course))


@export_app.command()
def gradescope(
    out: Annotated[Path, argument("FILE", "The zip to write.")] = Path("autograder.zip"),
    stages: StagesOption = None,
    hidden_checks: Annotated[
        Literal["after_published", "after_due_date", "visible", "hidden"],
        typer.Option(help="When students see the results of hidden checks."),
    ] = "after_published",
    leaderboard: LeaderboardOption = False,
    course: CourseOption = None,
) -> None:
    """Write an autograder zip for Gradescope."""
    from guesskit.integrations.commands import export_gradescope
    from guesskit.reports.terminal.console import say

    say(export_gradescope(course, stages or (), out, hidden_checks, leaderboard))
