"""The arguments of `guesskit people`, which asks and answers who is who."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.instructor import ByOption, ReportsOption, UncontainedOption, WhyOption
from guesskit.cli.options import (
    EncodingOption,
    GradedWithOption,
    ResultsArgument,
    argument,
    flag,
    option,
)

commands = typer.Typer()


@commands.command()
def people(
    results: ResultsArgument,
    student: Annotated[str | None, argument("STUDENT", "Whom your answer is about.")] = None,
    same_as: Annotated[str | None, option("STUDENT", "They are this student.")] = None,
    different: Annotated[bool, flag("--different", "They are none of those offered.")] = False,
    roster: Annotated[Path | None, option("FILE", "Add this class list first.")] = None,
    encoding: EncodingOption = None,
    by: ByOption = None,
    why: WhyOption = "",
    reports: ReportsOption = True,
    uncontained: UncontainedOption = False,
    course: GradedWithOption = None,
) -> None:
    """List students who may be the same person, and settle which are."""
    from guesskit.gradebook.people.names import find_people
    from guesskit.gradebook.people.questions import open_questions
    from guesskit.instructor.adjust import open_recorder
    from guesskit.instructor.reporting import write_reports
    from guesskit.instructor.store_download import add_roster
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import question_lines

    if (same_as is not None) + different != (student is not None):
        raise GuesskitError("To answer, give a STUDENT with either --same-as or --different.")
    if roster:
        say(add_roster(results, roster, encoding))
    with open_recorder(results, course, by, why) as recorder:
        if student is not None:
            names = [student] if same_as is None else [student, same_as]
            person, *others = [one for name in names for one in find_people(name, recorder.people)]
            if len(others) >= len(names):
                raise GuesskitError("Name one student, and not a team.")
            recorder.announce(recorder.identify(person, next(iter(others), None)), reports)
        elif roster and reports:
            write_reports(recorder.course, recorder.book)
        questions = [question.text for question in open_questions(recorder.people)]
        say(list(question_lines(questions, results)) or ["No question about who is who is open."])
