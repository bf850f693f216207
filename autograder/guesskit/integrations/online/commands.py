"""Run `guesskit pull` and `guesskit push` in a terminal: ask their questions, and print."""

import re
from collections.abc import Sequence
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.course.model import Course
from guesskit.gradebook.storage.database import GRADEBOOK_FILE
from guesskit.instructor.folder import choose_course, load_graded_course, open_folder
from guesskit.instructor.grade_class import refuse_to_overwrite, stage_names
from guesskit.integrations.online.assignments import (
    MatchedAssignment,
    match_assignments,
    remembered_matches,
)
from guesskit.integrations.online.connect import connect, read_address
from guesskit.integrations.online.memory import CourseLink, Memory
from guesskit.integrations.online.pull import fetch, grade_fetched, policy_notes
from guesskit.integrations.online.push import AssignmentPlan, ClassScores, plan_push, send_changes
from guesskit.integrations.online.sending import PlannedChange
from guesskit.reports.terminal import summaries
from guesskit.reports.terminal.console import say
from guesskit.reports.terminal.summaries import section

Changes = list[tuple[AssignmentPlan, PlannedChange]]


def pull(
    out: Path,
    *,
    address: str | None = None,
    stages: Sequence[str] = (),
    matches: Sequence[str] = (),
    new_token: bool = False,
    workers: int | None = None,
    repairs: bool = False,
    course_folder: Path | None = None,
) -> int:
    """Fetch and grade what is new, and return the exit status. The keywords are the options."""
    refuse_to_overwrite(out)
    link, course = _link(out, address), choose_course(out, course_folder)
    only = stage_names(course, stages)
    say(summaries.opening_lines(course))
    with (
        connect(link, new_token) as (client, title),
        open_folder(out, create=True) as book,
        (memory := Memory(book)).lock_folder(),
    ):
        say([f"{link.system}: {title} ({link.site})"])
        listed = client.assignments()
        memory.set_link(link)
        notes = match_assignments(course, memory, listed, matches, _ask)
        chosen = _chosen(course, remembered_matches(course, memory, listed, link.system), only)
        if not chosen:
            advice = notes or [f"Give one the same name in {link.system}, or use --match."]
            raise GuesskitError(f"No assignment matches one in {link.system}. {' '.join(advice)}")
        with summaries.progress_bar() as show:
            fetched = [fetch(course, memory, client, match, show) for match in chosen]
        say(f"  {one.match.theirs.name}: {one.summary}" for one in fetched)
        notes += policy_notes(course, chosen)
        notes += dict.fromkeys(note for one in fetched for note in one.notes)
        failures = [line for one in fetched for line in one.failures]
        say(section(f"Notes on {link.system}", notes))
        say(section("Not fetched, so their scores are held. Pull again later", failures))
        if not book.downloads() and not any(one.roster for one in fetched):
            return 0
        with summaries.progress_bar() as show:
            run = grade_fetched(course, memory, fetched, workers, repairs, show)
    say(["", run.headline(), *summaries.class_lines(run.report, out)])
    say([f"To send the grades to {link.system}: guesskit push {out}"])
    return 130 if run.is_interrupted else 1 if failures else 0


def push(
    out: Path,
    *,
    stages: Sequence[str] = (),
    yes: bool = False,
    scale: bool | None = None,
    new_token: bool = False,
    course_folder: Path | None = None,
) -> int:
    """Show what would change, ask, and send it. Return the exit status."""
    link = _link(out, None)
    with open_folder(out) as book, (memory := Memory(book)).lock_folder():
        if not book.downloads():
            raise GuesskitError(f"Nothing has been graded yet. Run `guesskit pull {out}`.")
        course = load_graded_course(book, course_folder)
        only = stage_names(course, stages)
        with connect(link, new_token) as (client, title):
            say([f"{link.system}: {title} ({link.site})"])
            matched = remembered_matches(course, memory, client.assignments(), link.system)
            pulled = [m for m in _chosen(course, matched, only) if memory.has_pulled(m.theirs.id)]
            if not pulled:
                raise GuesskitError(f"Nothing has been pulled to push. Run `guesskit pull {out}`.")
            for match in pulled if scale is not None else ():
                memory.set_scales(match.theirs.id, bool(scale))
            scores, plans = ClassScores(course, book, client), []
            for match in pulled:
                plans.append(plan_push(scores, memory, client, match))
                say(plans[-1].lines())
            changes = [(plan, change) for plan in plans for change in plan.changes]
            chosen = _confirm(changes, link.system, yes)
            if not chosen:
                say(["Nothing was sent." if changes else "There is nothing to send."])
                return 1 if chosen is None else 0
            with summaries.progress_bar() as show:
                outcome = send_changes(chosen, show)
    say(outcome.lines(link.system))
    if outcome.error:
        raise outcome.error
    return 1 if outcome.failed else 0


def _link(out: Path, address: str | None) -> CourseLink:
    """Return the course that the address names, or else the one that the folder remembers."""
    given, known, is_used = read_address(address) if address else None, None, False
    if (out / GRADEBOOK_FILE).is_file():
        with open_folder(out) as book:
            memory = Memory(book)
            known, is_used = memory.link(), any(map(memory.has_pulled, memory.matches()))
    if given and known and given != known and is_used:
        raise GuesskitError(
            f"{out} has the work of course {known.course} at {known.site}. "
            "Pull another course into a folder of its own."
        )
    if not (link := given or known):
        raise GuesskitError(
            f"{out} belongs to no course in Canvas or Moodle yet. Give the address of the course's "
            f"page once: guesskit pull {out} --from URL"
        )
    return link


def _chosen(
    course: Course, matches: list[MatchedAssignment], only: list[str]
) -> list[MatchedAssignment]:
    """Return the assignments that have any of the stages, or all of them if none is named."""
    for stage in only:
        if not any(stage in match.stages for match in matches):
            name = course.assignment_of(course.stage(stage)).name
            raise GuesskitError(
                f"`{name}` matches no assignment in the LMS. Say which it is, with "
                f'`guesskit pull --match "ITS NAME THERE={name}"`.'
            )
    return [match for match in matches if not only or set(only) & set(match.stages)]


def _confirm(changes: Changes, system: str, yes: bool) -> Changes | None:
    """Ask which changes to send, and return them. Return None if nobody can answer.

    A change that would overwrite somebody else's grade or feedback is sent only if the user types
    `overwrite`. The option --yes never sends it.
    """
    clashes = [pair for pair in changes if pair[1].conflicts]
    lines = [
        f"{number}. {one.wanted.label}, {plan.match.theirs.name}: {' '.join(one.conflicts)} "
        f"If you overwrite: {one.describe()}."
        for number, (plan, one) in enumerate(clashes, start=1)
    ]
    say([*section(f"Left as they are in {system}, unless you say to overwrite them", lines), ""])
    safe = len(changes) - len(clashes)
    question = f"Send {count_of(safe, 'change')} to {system}? Type yes or no: "
    if clashes:
        question = (
            f"Type yes to send {count_of(safe, 'change')}, or no. To send the numbered ones too, "
            "type overwrite, or name some, as in `overwrite 1`: "
        )
    numbers, every = None if changes and not yes else set[int](), set(range(1, len(clashes) + 1))
    while numbers is None:
        if (answer := _ask(question)) is None:
            say(["No answer came. To send without being asked, give --yes."])
            return None
        if answer.lower() in ("", "n", "no"):
            return []
        if answer.lower() in ("y", "yes"):
            numbers = set()
        elif re.fullmatch(r"(?i)overwrite[0-9, ]*", answer):
            named = set(map(int, re.findall("[0-9]+", answer))) or every
            numbers = named if named <= every else None
    agreed = [clashes[number - 1][1] for number in numbers]
    return [(p, one) for p, one in changes if not one.conflicts or any(one is a for a in agreed)]


def _ask(question: str) -> str | None:
    *before, last = question.split("\n")
    say(before)
    try:
        return input(last).strip()
    except EOFError:
        print()
        return None
