"""Match the course's assignments with the LMS's: by exact name, or by asking once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from guesskit._util.errors import GuesskitError
from guesskit._util.words import join_names
from guesskit.course.model import Assignment, Course, unknown_name
from guesskit.gradebook.scoring.deadlines import Deadlines
from guesskit.integrations.online.client import LmsAssignment
from guesskit.integrations.online.memory import Memory

Ask = Callable[[str], str | None]  # It returns the user's answer, or None if nobody can answer.
_NONE = "none"


@dataclass(frozen=True)
class MatchedAssignment:
    """One of the course's assignments, and the same one in the LMS."""

    ours: Assignment
    theirs: LmsAssignment
    stages: list[str]
    system: str

    @property
    def listing_path(self) -> str:
        """Return what the gradebook records as the path of this assignment's downloads."""
        return f"{self.system} assignment {self.theirs.id}"


def remembered_matches(
    course: Course, memory: Memory, listed: Sequence[LmsAssignment], system: str
) -> list[MatchedAssignment]:
    """Return the matches that are stored and still exist on both sides, in the course's order."""
    matches = memory.matches()
    return [
        MatchedAssignment(ours, theirs, course.handed_in_with(ours.stages[0]), system)
        for ours in course.assignments
        for theirs in listed
        if matches.get(theirs.id) == ours.name
    ]


def match_assignments(
    course: Course, memory: Memory, listed: Sequence[LmsAssignment], given: Sequence[str], ask: Ask
) -> list[str]:
    """Match assignments by the `given` options, then by equal names, and then by asking the user.

    The matches are stored. The user is asked only about an assignment that has work. Return a note
    on each such assignment that is still not matched.
    """
    names = [ours.name for ours in course.assignments]
    matches = {n: name for n, name in memory.matches().items() if name in ("", *names)}
    for text in given:
        theirs, name = _read_match(text, listed, names)
        matches = {n: old for n, old in matches.items() if not name or old != name}
        matches[theirs.id] = name

    def free() -> list[Assignment]:
        taken = {matches.get(theirs.id) for theirs in listed}
        return [ours for ours in course.assignments if ours.name not in taken]

    pairs = [
        (theirs.id, ours.name)
        for theirs in listed
        for ours in free()
        if theirs.id not in matches and theirs.name.strip() in (ours.name, ours.title)
    ]
    alone = (p for p in pairs if not any(p != q and (p[0] == q[0] or p[1] == q[1]) for q in pairs))
    matches.update(alone)
    memory.set_matches(matches)
    notes = []
    for theirs in listed:
        if theirs.id in matches or not theirs.has_work or not free():
            continue
        label = theirs.name if [one.name for one in listed].count(theirs.name) == 1 else theirs.id
        if (answer := _ask_which(course, theirs, free(), ask)) is None:
            notes.append(
                f"`{theirs.name}` was not pulled, because its name does not show which assignment "
                f'it is. Say so once, with --match "{label}=NAME" or --match "{label}={_NONE}".'
            )
        else:
            matches[theirs.id] = answer
            memory.set_matches(matches)
    return notes


def _read_match(
    text: str, listed: Sequence[LmsAssignment], names: list[str]
) -> tuple[LmsAssignment, str]:
    """Read `LMS_NAME=NAME`. The LMS's assignment may also be given by its id."""
    label, equals, name = (part.strip() for part in text.rpartition("="))
    if not equals:
        raise GuesskitError('Give --match both names, the LMS\'s first: --match "Lab 1=week1".')
    if name not in (*names, _NONE):
        raise GuesskitError(unknown_name("assignment", name, names))
    found = [a for a in listed if a.name.strip() == label] or [a for a in listed if a.id == label]
    if not found:
        raise GuesskitError(unknown_name("LMS assignment", label, [one.name for one in listed]))
    if len(found) > 1:
        ids = join_names((one.id for one in found), "or")
        raise GuesskitError(f"Several assignments are called `{label}`. Give the id: {ids}.")
    return found[0], name if name in names else ""


def _ask_which(
    course: Course, theirs: LmsAssignment, choices: list[Assignment], ask: Ask
) -> str | None:
    """Return the name of the assignment that the user picks, "" for none, or None for no answer."""
    due = f", due {Deadlines(course, []).in_words(theirs.due)}" if theirs.due else ""
    lines = [
        f"Which of the course's assignments is `{theirs.name}` (id {theirs.id}{due})?",
        *(f"  {n}. {one.title or one.name} ({one.name})" for n, one in enumerate(choices, start=1)),
        "  0. None of them",
    ]
    meanings = {one.name: one.name for one in choices} | {"0": "", _NONE: ""}
    meanings |= {str(n): one.name for n, one in enumerate(choices, start=1)}
    while answer := ask("\n".join([*lines, "Type its number, or press Enter to decide later: "])):
        if answer in meanings:
            return meanings[answer]
    return None
