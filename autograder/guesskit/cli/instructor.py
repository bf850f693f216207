"""The arguments of the commands that grade a class, change a grade and explain one."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.options import (
    CourseOption,
    EncodingOption,
    GradedWithOption,
    HideNamesOption,
    HostOption,
    LeaderboardOption,
    MarkersOption,
    NewLinksOption,
    OpenOption,
    PortOption,
    ResultsArgument,
    StagesOption,
    WorkersOption,
    allow_uncontained_in,
    argument,
    flag,
    option,
)

commands = typer.Typer()

_STUDENT_HELP = "An id, username, email, name or team."
StudentArgument = Annotated[str, argument("STUDENT", _STUDENT_HELP)]
ByOption = Annotated[str | None, option("NAME", "Who makes the change. Default: your login.")]
WhyOption = Annotated[str, option("TEXT", "A reason for the history. The student never sees it.")]
ReportsOption = Annotated[
    bool, typer.Option(help="Write the reports now, or leave that to `guesskit report`.")
]
RepairsOption = Annotated[
    bool, typer.Option(help="After grading, find the lines to change in each failing exercise.")
]
UncontainedOption = Annotated[
    bool, flag("--uncontained", "Run students' code even without a sandbox.", allow_uncontained_in)
]


@commands.command()
def demo(
    out: Annotated[Path, option("DIR", "Where to put the class and its report.")] = Path(
        "guesskit-demo"
    ),
    repairs: RepairsOption = True,
    serve: Annotated[bool, flag("--serve", "Run the course server on the made-up class.")] = False,
    open_browser: OpenOption = True,
    port: PortOption = None,
    course: CourseOption = None,
) -> None:
    """Grade a made-up class, to show what the reports look like."""
    if serve:
        from guesskit.web.server.demo import serve_demo

        serve_demo(course, out, port, open_browser)
    elif port is not None:
        raise GuesskitError("--port goes with --serve.")
    else:
        from guesskit.instructor.sample_class import run_demo

        run_demo(course, out, repairs)


@commands.command()
def grade(
    path: Annotated[Path, argument("PATH", "The submissions: an LMS's zip, a folder or one file.")],
    out: Annotated[Path, option("DIR", "The folder for the gradebook and the reports.")],
    stage: StagesOption = None,
    roster: Annotated[
        Path | None, option("FILE", "The class list: an LMS's gradebook export, or a table.")
    ] = None,
    encoding: EncodingOption = None,
    teams: Annotated[
        bool | None, flag("--teams/--no-teams", "Count a member's work for their whole group.")
    ] = None,
    ids: Annotated[
        str | None, option("KIND", "The id in the files' names: number, username, email, canvas.")
    ] = None,
    leaderboard: LeaderboardOption = False,
    repairs: RepairsOption = True,
    workers: WorkersOption = None,
    course: CourseOption = None,
    uncontained: UncontainedOption = False,
) -> None:
    """Add a download to the gradebook, and grade it."""
    from guesskit.instructor.folder import choose_course
    from guesskit.instructor.grade_class import grade
    from guesskit.reports.terminal import summaries
    from guesskit.reports.terminal.console import say
    from guesskit.sandbox.guards import require_containment

    require_containment(uncontained)
    loaded = choose_course(out, course)
    say(summaries.opening_lines(loaded))
    with summaries.progress_bar() as show:
        run = grade(
            loaded,
            path,
            out,
            stages=stage or (),
            roster=roster,
            encoding=encoding,
            workers=workers,
            leaderboard=leaderboard,
            repairs=repairs,
            teams=teams,
            ids=ids,
            progress=show,
        )
    say([run.headline(), *summaries.class_lines(run.report, out)])
    if run.is_interrupted:
        raise typer.Exit(130)


@commands.command()
def regrade(
    results: ResultsArgument,
    stage: StagesOption = None,
    workers: WorkersOption = None,
    course: GradedWithOption = None,
    force: Annotated[bool, flag("--force", "Run all the work, even if nothing changed.")] = False,
    repairs: RepairsOption = True,
    uncontained: UncontainedOption = False,
) -> None:
    """Grade the stored work again, and list the scores that change."""
    from guesskit.instructor.folder import choose_course
    from guesskit.instructor.grade_class import regrade
    from guesskit.reports.terminal import summaries
    from guesskit.reports.terminal.console import say

    loaded = choose_course(results, course)
    say(summaries.opening_lines(loaded))
    with summaries.progress_bar() as show:
        run = regrade(
            loaded,
            results,
            stages=stage or (),
            force=force,
            repairs=repairs,
            workers=workers,
            progress=show,
        )
    say([run.headline(), *summaries.class_lines(run.report, results)])
    if run.is_interrupted:
        raise typer.Exit(130)


@commands.command()
def report(results: ResultsArgument, course: GradedWithOption = None) -> None:
    """Write the reports again, and list the scores that are held."""
    from guesskit.instructor.reporting import rewrite_reports
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import class_lines

    say(class_lines(rewrite_reports(results, course), results))


@commands.command()
def review(
    results: ResultsArgument,
    stages: StagesOption = None,
    marker: MarkersOption = None,
    open_browser: OpenOption = True,
    port: PortOption = None,
    host: HostOption = "127.0.0.1",
    public_url: Annotated[str, option("URL", "Your HTTPS proxy's address, if any.")] = "",
    hide_names: HideNamesOption = False,
    new_links: NewLinksOption = False,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """Mark in the browser, alone or as a team."""
    from guesskit.web.marking.app import open_site, serve

    site = open_site(results, course, marker or (), hide_names, new_links, stages or ())
    serve(site, host, port, public_url, open_browser)


@commands.command()
def adjust(
    results: ResultsArgument,
    student: Annotated[str | None, argument("[STUDENT]", _STUDENT_HELP)] = None,
    sheet: Annotated[
        Path | None, option("FILE", "Make all the changes in this CSV file or workbook.", "--from")
    ] = None,
    encoding: EncodingOption = None,
    stages: StagesOption = None,
    exercise: Annotated[str | None, option("NAME", "Change only this exercise.")] = None,
    score: Annotated[
        float | None, option("N", "Set the points. A whole stage's score gets no late penalty.")
    ] = None,
    comment: Annotated[str | None, option("TEXT", "Add this to the student's feedback.")] = None,
    late_days: Annotated[
        int | None, option("N", "Set how many days late it is. 0 means on time.", min=0, max=9999)
    ] = None,
    accept: Annotated[
        bool, flag("--accept", "Let a held score stand, unless it may be late.")
    ] = False,
    nobody_late: Annotated[
        bool, flag("--nobody-late", "Count the class's work that has no time as on time.")
    ] = False,
    attempt: Annotated[
        int | None, option("N", "Count this attempt. With --withdraw or --give-to, move only it.")
    ] = None,
    give_to: Annotated[
        list[str] | None, option("STUDENT", "Give the work to this student. Repeat it for a team.")
    ] = None,
    team: Annotated[bool, flag("--team", "Change it for everyone who shares the work.")] = False,
    withdraw: Annotated[bool, flag("--withdraw", "Keep the work, but do not count it.")] = False,
    excuse: Annotated[bool, flag("--excuse", "Leave the stage out of their total.")] = False,
    extra_attempts: Annotated[
        int | None, option("N", "Let them hand in this many times beyond the limit.", min=0)
    ] = None,
    undo: Annotated[bool, flag("--undo", "Undo this student's manual changes.")] = False,
    by: ByOption = None,
    why: WhyOption = "",
    reports: ReportsOption = True,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """Change a score, add a comment, or say which work counts."""
    from guesskit.gradebook.adjustments import Adjustment
    from guesskit.instructor.adjust import open_recorder
    from guesskit.instructor.adjust_from_sheet import adjust_from_sheet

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
        extra_attempts=extra_attempts,
    )
    if (sheet or nobody_late) and (student or adjustment.options or (sheet and nobody_late)):
        name = "--from" if sheet else "--nobody-late"
        raise GuesskitError(f"{name} takes no student, and no other change. It can take --stage.")
    if team and not student:
        raise GuesskitError("With --team, name one member of the team.")
    if encoding and not sheet:
        raise GuesskitError("--encoding is for the file of --from.")
    if not (student or sheet or nobody_late):
        raise GuesskitError("Name a student, or give a sheet of changes with --from.")
    with open_recorder(results, course, by, why) as recorder:
        if student:
            change = recorder.adjust(student, adjustment, stages or (), team)
        elif sheet:
            change = adjust_from_sheet(recorder, sheet, stages or (), encoding)
        else:
            change = recorder.say_nobody_is_late(stages or ())
        recorder.announce(change, reports)


@commands.command()
def close(
    results: ResultsArgument,
    stages: StagesOption = None,
    reopen: Annotated[bool, flag("--reopen", "Undo an earlier `close`.")] = False,
    by: ByOption = None,
    why: WhyOption = "",
    course: GradedWithOption = None,
) -> None:
    """Show hidden cases in feedback, and release grades on a server."""
    from guesskit.instructor.adjust import open_recorder
    from guesskit.instructor.closing import assignments_meant, run_close
    from guesskit.instructor.reporting import write_reports
    from guesskit.reports.terminal.console import say

    with open_recorder(results, course, by, why) as recorder:
        assignments = assignments_meant(recorder, stages or ())
        say(run_close(recorder, assignments, reopen))
        if recorder.book.is_served and not reopen:
            from guesskit.web.server.release_outcome import outcome_lines

            say(outcome_lines(recorder.book, recorder.course, assignments))
        write_reports(recorder.course, recorder.book)


@commands.command()
def undo(
    results: ResultsArgument,
    number: Annotated[int, argument("N", "The change's number, from `guesskit history`.")],
    by: ByOption = None,
    why: WhyOption = "",
    reports: ReportsOption = True,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """Undo one manual change. The history still shows it."""
    from guesskit.instructor.adjust import open_recorder

    with open_recorder(results, course, by, why) as recorder:
        recorder.announce(recorder.undo(number), reports)


@commands.command()
def history(
    results: ResultsArgument,
    student: StudentArgument,
    stages: StagesOption = None,
    files: Annotated[Path | None, option("FOLDER", "Write each attempt's files there.")] = None,
    course: GradedWithOption = None,
) -> None:
    """Show a student's attempts, scores and manual changes."""
    from guesskit.instructor.history import history
    from guesskit.reports.terminal.console import say

    say(history(results, student, stages or (), files, course))
