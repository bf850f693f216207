"""These commands grade a class, change a grade by hand, and say why a student has theirs."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.options import (
    CourseOption,
    GradedWithOption,
    LeaderboardOption,
    ResultsArgument,
    StagesOption,
    UncontainedOption,
    WorkersOption,
)

StudentArgument = Annotated[
    str, typer.Argument(metavar="STUDENT", help="An id, username, email address, name or team.")
]
ByOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Who decides. Default: your login.")
]
WhyOption = Annotated[
    str, typer.Option(metavar="TEXT", help="Kept in the history. The student does not see it.")
]
ReportsOption = Annotated[
    bool, typer.Option(help="Write the reports now, or leave that to `guesskit report`.")
]


def grade(
    path: Annotated[
        Path, typer.Argument(metavar="PATH", help="An LMS's bulk zip, a folder or one file.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the gradebook and the reports.")
    ],
    stage: StagesOption = None,
    roster: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A gradebook export or a table: who should be there."),
    ] = None,
    teams: Annotated[
        bool | None,
        typer.Option(
            "--teams/--no-teams", help="Whether work counts for the roster's whole group."
        ),
    ] = None,
    ids: Annotated[
        str | None,
        typer.Option(
            metavar="KIND", help="What files are named by: number, username, email, canvas."
        ),
    ] = None,
    leaderboard: LeaderboardOption = False,
    workers: WorkersOption = None,
    course: CourseOption = None,
    uncontained: UncontainedOption = False,
) -> None:
    """Add a download to the gradebook, and grade it."""
    from guesskit._util.words import count_of
    from guesskit.instructor.folder import choose_course
    from guesskit.instructor.grade_class import grade
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import (
        class_lines,
        opening_lines,
        progress_bar,
        ran_line,
    )
    from guesskit.sandbox.guards import require_containment

    require_containment(uncontained)
    loaded = choose_course(out, course)
    say(opening_lines(loaded))
    with progress_bar() as show:
        run = grade(
            loaded,
            path,
            out,
            stages=stage or (),
            roster=roster,
            workers=workers,
            leaderboard=leaderboard,
            teams=teams,
            ids=ids,
            progress=show,
        )
    students = count_of(len({result.student for result in run.report.results}), "student")
    say([f"{students} ({run.system} layout). {ran_line(run.graded, run.reused)}"])
    say(class_lines(run.report, out))


def regrade(
    results: ResultsArgument,
    stage: StagesOption = None,
    workers: WorkersOption = None,
    course: GradedWithOption = None,
    force: Annotated[
        bool, typer.Option("--force", help="Run all the work again, even if nothing has changed.")
    ] = False,
    uncontained: UncontainedOption = False,
) -> None:
    """Grade the stored work again, and list who moves."""
    from guesskit.instructor.folder import choose_course
    from guesskit.instructor.grade_class import regrade
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import (
        class_lines,
        opening_lines,
        progress_bar,
        ran_line,
    )

    loaded = choose_course(results, course)
    say(opening_lines(loaded))
    with progress_bar() as show:
        run = regrade(
            loaded, results, stages=stage or (), force=force, workers=workers, progress=show
        )
    say([ran_line(run.graded, run.reused) + ("" if run.changed else " No final score moves.")])
    say(class_lines(run.report, results))


def report(results: ResultsArgument, course: GradedWithOption = None) -> None:
    """Write the reports again, and say what waits for a person."""
    from guesskit.instructor.reporting import rewrite_reports
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import class_lines

    say(class_lines(rewrite_reports(results, course), results))


def review(
    results: ResultsArgument,
    stages: StagesOption = None,
    marker: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME[:SHARE]", help="Repeat it for a team. Default: the last team, or you."
        ),
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open the first marker's link.")
    ] = True,
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Default: the last one, or a free one."),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Listen here. Default: this machine only.")
    ] = "127.0.0.1",
    public_url: Annotated[
        str, typer.Option(metavar="URL", help="The address of an HTTPS proxy in front of it.")
    ] = "",
    hide_names: Annotated[
        bool, typer.Option("--hide-names", help="Begin with students' names hidden.")
    ] = False,
    new_links: Annotated[
        bool, typer.Option("--new-links", help="Give every marker a new link; old ones stop.")
    ] = False,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """Mark in the browser, alone or as a team."""
    from guesskit.web.marking.app import open_site, serve

    site = open_site(results, course, marker or (), hide_names, new_links, stages or ())
    serve(site, host, port, public_url, open_browser)


def adjust(
    results: ResultsArgument,
    student: StudentArgument,
    stages: StagesOption = None,
    exercise: Annotated[
        str | None, typer.Option(metavar="NAME", help="Change this exercise, not the whole stage.")
    ] = None,
    score: Annotated[
        float | None,
        typer.Option(metavar="N", help="The points. Those of a stage or assignment are final."),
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
    attempt: Annotated[
        int | None,
        typer.Option(metavar="N", help="Count this attempt; or withdraw or give only this one."),
    ] = None,
    give_to: Annotated[
        list[str] | None,
        typer.Option(metavar="STUDENT", help="The work is this student's. Repeat it for a team."),
    ] = None,
    withdraw: Annotated[
        bool, typer.Option("--withdraw", help="The work does not count. It stays stored.")
    ] = False,
    excuse: Annotated[
        bool, typer.Option("--excuse", help="It is no part of this student's total.")
    ] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Undo the manual changes.")] = False,
    by: ByOption = None,
    why: WhyOption = "",
    reports: ReportsOption = True,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """Change a score, add a comment, or say which work counts."""
    from guesskit.gradebook.adjustments import Adjustment
    from guesskit.instructor.adjust import adjust
    from guesskit.reports.terminal.history import change_printer

    adjustment = Adjustment(
        exercise=exercise,
        score=score,
        comment=comment,
        late_days=late_days,
        accept=accept,
        undo=undo,
        attempt=attempt,
        withdraw=withdraw,
        give_to=tuple(give_to or ()),
        excuse=excuse,
    )
    adjust(
        results,
        student,
        adjustment,
        course,
        stages=stages or (),
        by=by,
        why=why,
        reports=reports,
        on_stored=change_printer(results, reports),
    )


def undo(
    results: ResultsArgument,
    number: Annotated[int, typer.Argument(metavar="N", help="The change's number in the history.")],
    by: ByOption = None,
    why: WhyOption = "",
    reports: ReportsOption = True,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """Undo one manual change. It stays in the history."""
    from guesskit.instructor.adjust import undo
    from guesskit.reports.terminal.history import change_printer

    tell = change_printer(results, reports)
    undo(results, number, course, by=by, why=why, reports=reports, on_stored=tell)


def history(
    results: ResultsArgument,
    student: StudentArgument,
    stages: StagesOption = None,
    files: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write each attempt's files there.")
    ] = None,
    course: GradedWithOption = None,
) -> None:
    """Say why a student has their grade."""
    from guesskit.instructor.history import history
    from guesskit.reports.terminal.console import say

    say(history(results, student, stages or (), files, course))
