"""Commands that grade a class, and change a grade by hand."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.options import CourseOption, LeaderboardOption, WorkersOption

ResultsArgument = Annotated[
    Path, typer.Argument(metavar="DIR", help="The --out folder of `guesskit grade`.")
]


def register(app: typer.Typer) -> None:
    app.command()(grade)
    app.command()(adjust)


def grade(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="An LMS's bulk zip, a folder or one file.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the gradebook and the reports.")
    ],
    stage: Annotated[
        str | None, typer.Option(metavar="NAME", help="Grade only this stage.")
    ] = None,
    roster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A gradebook export or a CSV: who should be there."),
    ] = None,
    leaderboard: LeaderboardOption = False,
    workers: WorkersOption = None,
    course: CourseOption = None,
) -> None:
    """Grade a class. A second run regrades only what changed."""
    from guesskit.course.load import load_course
    from guesskit.gradebook.recorded_course import course_for
    from guesskit.grading.grade import grade
    from guesskit.reports.run_summary import class_lines, course_line, progress_bar, say
    from guesskit.reports.wording import count
    from guesskit.sandbox.guards import missing_guards

    loaded = load_course(course_for(out, course))
    say([course_line(loaded)])
    say(f"Warning: {sentence}" for sentence in missing_guards())
    with progress_bar() as show:
        run = grade(
            loaded,
            path,
            out,
            stage=stage,
            roster=roster,
            workers=workers,
            leaderboard=leaderboard,
            progress=show,
        )
    students = count(len({result.student for result in run.report.results}), "student")
    reused = f", and kept the results of {run.reused:,}" if run.reused else ""
    say([f"{students} ({run.system} layout). Ran {count(run.graded, 'distinct file')}{reused}."])
    say(class_lines(run.report, out, run.changed))


def adjust(
    results: ResultsArgument,
    student: Annotated[
        str, typer.Argument(metavar="STUDENT", help="An id, username, email address or name.")
    ],
    stage: Annotated[
        str | None, typer.Option(metavar="NAME", help="Needed where there are several.")
    ] = None,
    exercise: Annotated[
        str | None, typer.Option(metavar="NAME", help="Change this exercise, not the whole stage.")
    ] = None,
    score: Annotated[
        float | None, typer.Option(metavar="N", help="The points. A stage's score is final.")
    ] = None,
    comment: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Shown in the student's feedback.")
    ] = None,
    late_days: Annotated[
        int | None, typer.Option(min=0, max=9999, metavar="N", help="Days late. 0 waives it.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="You have looked at it, and the score stands.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Remove the manual changes.")] = False,
    course: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Default: the course that it was graded with."),
    ] = None,
) -> None:
    """Change a score or add a comment. Both survive a regrade."""
    from guesskit.gradebook.adjust import Adjustment
    from guesskit.grading.adjust import adjust
    from guesskit.reports.run_summary import say, student_lines

    adjustment = Adjustment(stage, exercise, score, comment, late_days, accept, undo)
    say(student_lines(adjust(results, student, adjustment, course)))
