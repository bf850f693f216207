"""`guesskit export` hands grades, or the course, to an LMS, nbgrader or Gradescope."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.options import (
    CourseOption,
    GradedWithOption,
    LeaderboardOption,
    ProvisionalOption,
    ResultsArgument,
    StagesOption,
)

if TYPE_CHECKING:
    from guesskit.course.model import Course, Stage

export_app = typer.Typer(
    help="Write files for another system.", no_args_is_help=True, rich_markup_mode=None
)

# For --help, which would be slow if it imported `integrations.systems`.
_LMS_FILES = {
    "Canvas": "gradebook export",
    "Moodle": "grading worksheet",
    "Blackboard": "Grade Center download",
    "D2L": "grades export",
}


@export_app.command()
def feedback(
    results: ResultsArgument,
    stages: StagesOption = None,
    course: GradedWithOption = None,
) -> None:
    """Write an assignment's feedback as a zip that the download's system takes back."""
    from guesskit.instructor.export_feedback import export_feedback
    from guesskit.reports.terminal.console import say

    for returned in export_feedback(results, stages, course):
        say(returned.lines())


def _lms_command(system: str) -> Callable[..., None]:
    def command(
        results: ResultsArgument,
        gradebook: Annotated[
            Path, typer.Argument(metavar="GRADEBOOK", help="The file that the LMS exported.")
        ],
        column: Annotated[
            str | None,
            typer.Option(metavar="TITLE", help="The column to fill. Default: the only one."),
        ] = None,
        stage: Annotated[
            list[str] | None,
            typer.Option(metavar="NAME", help="A stage or assignment. Repeat it for a sum."),
        ] = None,
        scale: Annotated[
            bool | None,
            typer.Option(
                "--scale/--no-scale", help="Convert to the column's maximum, or write raw points."
            ),
        ] = None,
        total: Annotated[
            bool, typer.Option("--total", help="The term's total, by the weights in course.yaml.")
        ] = False,
        provisional: ProvisionalOption = False,
        out: Annotated[
            Path | None, typer.Option(metavar="FILE", help="Default: a new file in DIR.")
        ] = None,
        course: GradedWithOption = None,
    ) -> None:
        from guesskit.instructor.export_grades import export_grades as fill_in
        from guesskit.reports.terminal.console import say
        from guesskit.reports.terminal.summaries import export_lines

        path, filled = fill_in(
            system,
            results,
            gradebook,
            out=out,
            column=column,
            stages=stage,
            scale=scale,
            provisional=provisional,
            total=total,
            course_folder=course,
        )
        say(export_lines(filled, path, system))

    return command


for _system, _file in _LMS_FILES.items():
    _help = f"Fill in a column of a {_system} {_file}."
    export_app.command(_system.lower(), help=_help)(_lms_command(_system))


class Visibility(StrEnum):
    after_published = "after_published"
    after_due_date = "after_due_date"
    visible = "visible"
    hidden = "hidden"


@export_app.command()
def nbgrader(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The nbgrader course's folder.")],
    stages: StagesOption = None,
    course: CourseOption = None,
) -> None:
    """Write the course as nbgrader assignments."""
    from guesskit.course.load import load_course
    from guesskit.integrations.nbgrader.export import CONFIG_FILE, CONFIG_LINES, export
    from guesskit.reports.terminal.console import say

    loaded = load_course(course)
    chosen = _chosen(loaded, stages, loaded.settings.stages)
    configured = export(loaded, folder, chosen)
    names = list(dict.fromkeys(loaded.assignment_of(stage).name for stage in chosen))
    say([f"Wrote {', '.join(names)} to {folder / 'source'}."])
    if not configured:
        say([f"{folder / CONFIG_FILE} is unchanged. Add these lines at its end:"])
        say(f"    {line}" for line in CONFIG_LINES)
    say([f"Next, in {folder}: nbgrader generate_assignment {names[0]}"])


@export_app.command()
def nbgrader_grades(
    results: ResultsArgument,
    folder: Annotated[
        Path, typer.Argument(metavar="NBGRADER_DIR", help="The folder with gradebook.db.")
    ],
    provisional: ProvisionalOption = False,
    course: GradedWithOption = None,
) -> None:
    """Write scores and comments into nbgrader's gradebook."""
    from guesskit._util.words import count_of
    from guesskit.integrations.nbgrader.grades import DATABASE_FILE, export
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import section

    written = export(results, folder, provisional, course)
    say([f"Wrote {count_of(written.final, 'final grade')} to {folder / DATABASE_FILE}."])
    held = (
        "Written, but marked as needing a manual grade"
        if provisional
        else "Left as they were, until `guesskit adjust` settles them"
    )
    say(section(held, written.waiting))
    say(section("Manual grades in nbgrader, which still count", written.overruled))
    say(section("Not written", written.left_out))


@export_app.command()
def gradescope(
    out: Annotated[Path, typer.Argument(metavar="FILE", help="The zip to write.")] = Path(
        "autograder.zip"
    ),
    stages: StagesOption = None,
    hidden_checks: Annotated[
        Visibility, typer.Option(help="When students see the results of hidden checks.")
    ] = Visibility.after_published,
    leaderboard: LeaderboardOption = False,
    course: CourseOption = None,
) -> None:
    """Write an autograder zip for Gradescope."""
    from guesskit._util.words import count_of
    from guesskit.course.load import load_course
    from guesskit.integrations.gradescope.export import export
    from guesskit.reports.terminal.console import say

    loaded = load_course(course)
    chosen = _chosen(loaded, stages, loaded.graded_stages)
    export(loaded, out, chosen, hidden_checks.value, leaderboard)
    names, points = ", ".join(s.name for s in chosen), sum(s.points for s in chosen)
    say([f"Wrote {out}, which grades {names}. It holds the solutions: keep it from students."])
    say([f"Upload it to a programming assignment of {count_of(points, 'point')}."])


def _chosen(course: "Course", names: list[str] | None, stages: "list[Stage]") -> "list[Stage]":
    """Return those of `stages` that the options name, or all of them."""
    named = course.stages_named(names) if names else stages
    if not (chosen := [stage for stage in stages if stage in named]):
        what = ", ".join(names) if names else "This course"
        raise GuesskitError(f"{what} has no exercises, so there is nothing to grade.")
    return chosen
