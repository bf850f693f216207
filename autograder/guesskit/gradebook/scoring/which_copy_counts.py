"""Gather a person's work, and choose which copy of it counts. All the rules for that are here.

`Arrivals` finds what came from their own rows or from their teams, and what was given to them.
`entries_of` chooses within one hand-in, and `standing` among a person's hand-ins. Copies in no
known order are all graded, and `best` and `disputed` go by their scores.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from guesskit.course.model import Course
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.storage.blobs import joined_key
from guesskit.gradebook.storage.records import NO_STAGE, HandInEntry, StoredCopy
from guesskit.intake import limits
from guesskit.intake.copies import StageCopy, UnreadFile
from guesskit.intake.layouts import is_later, latest
from guesskit.results.reasons import some
from guesskit.results.records import Doubt

T = TypeVar("T")
Record = Callable[[StageCopy | UnreadFile], StoredCopy]
_NAMED = 5  # files in one note


@dataclass(frozen=True)
class Attempt:
    """One distinct piece of work, however often it was handed in."""

    number: int  # from 1, in the order in which they were stored
    copy: StoredCopy
    submission: Submission  # the last that brought it
    unclear_parts: tuple[str, ...] = ()  # files that it imports, of which several copies may count


@dataclass(frozen=True)
class Contenders:
    rivals: list[Attempt]  # one, unless nothing shows which is the latest
    submissions: list[Submission]  # those that were weighed
    strays: list[Submission] = field(default_factory=list)  # other work, from other assignments

    @property
    def contents(self) -> set[str]:
        return {copy.content for submission in self.submissions for copy in submission.copies}


@dataclass(frozen=True)
class Graded(Generic[T]):
    copy: T
    scores: tuple[float, ...]  # by exercise
    damaged: bool = False
    answers: tuple[str, ...] = ()  # that a person is yet to mark

    @property
    def total(self) -> float:
        return round(sum(self.scores), 2)


def choose_within_hand_in(
    course: Course,
    copies: list[StageCopy],
    failures: list[UnreadFile],
    only: list[str],
    record: Record,
) -> list[HandInEntry]:
    """Return an entry for each stage in a hand-in, and for each file whose work may be lost.

    There is always at least one. `only` are the stages that were asked for, if any were.
    """
    wanted = [copy for copy in copies if not only or copy.stage in only]
    unreplaced = [failure for failure in failures if not _is_replaced(failure, copies)]
    found = list(dict.fromkeys(copy.stage for copy in wanted))
    parts = only or [part for stage in found for part in course.handed_in_with(stage)]
    lacking = [name for name in parts if name not in found]
    lost = [f for f in unreplaced if f.may_hold_work or (f.is_its_file and f.named_for in lacking)]
    lost = [f for f in lost if not only or f.named_for in (None, *only)]
    # A file that has no stage's name is most likely a part that is lacking.
    meant = next(iter(lacking or only), None)
    if not wanted and not lost:
        notes = [f"{_short(f)}: {f.reason}" for f in unreplaced[:_NAMED]]
        if copies:
            asked, others = _listed(only), _listed([copy.stage for copy in copies])
            notes.insert(0, f"There is no work for the stage {asked}, only for {others}.")
        elif len(unreplaced) == 1:
            notes = [unreplaced[0].reason]
        file = UnreadFile(copies[0].upload, copies[0].path, "", False) if copies else unreplaced[0]
        named_for = file.named_for if not only or file.named_for in only else meant
        return [
            HandInEntry(None, [record(file)], notes=notes, named_for=named_for, is_main=not copies)
        ]
    rest = [failure for failure in failures if failure not in lost]
    notes = [f"Not graded: {_short(f)}. {f.reason}" for f in rest[:_NAMED]]
    if len(rest) > _NAMED:
        notes.append(f"{len(rest) - _NAMED:,} more files were not graded.")
    return [
        *(
            _entry([c for c in wanted if c.stage == stage], unreplaced, notes, record)
            for stage in found
        ),
        *(
            HandInEntry(None, [record(f)], notes=[f.reason], named_for=f.named_for or meant)
            for f in lost
        ),
    ]


def _entry(
    copies: list[StageCopy], failures: list[UnreadFile], notes: list[str], record: Record
) -> HandInEntry:
    """Build a stage's entry from the latest copies in one hand-in.

    A copy with the student's own work is preferred to a starter, however late the starter is.
    """
    real = [copy for copy in copies if copy.written]
    last = latest(real or copies)
    # A later stage's notebook may repeat a function of this one. That is no second copy.
    covered = frozenset().union(*(copy.written for copy in last if copy.is_main))
    last = [copy for copy in last if copy.is_main or not copy.written <= covered]
    last.sort(key=lambda copy: (not copy.work.damaged, copy.upload.serial), reverse=True)
    distinct: dict[object, StageCopy] = {}  # Copies with the same code are no rivals.
    for copy in last:
        code = tuple(cell.source for cell in copy.work.cells)
        distinct.setdefault((code, *sorted(copy.work.files.items())), copy)
    kept, doubts = list(distinct.values())[: limits.COPIES if real else 1], []
    if real and (untouched := [copy.path for copy in copies if not copy.written]):
        notes = [f"An untouched starter was passed over: {some(untouched)}.", *notes]
    if real and len(distinct) > limits.COPIES:
        doubts.append(Doubt("too_many_copies", {"count": len(distinct), "graded": limits.COPIES}))
    for failure in failures:
        stamp = failure.upload.stamp
        sent_alone = all(is_later(stamp, c.stamp) or is_later(c.stamp, stamp) for c in copies)
        is_last = all(is_later(stamp, copy.stamp) and _may_be_of(failure, copy) for copy in kept)
        if is_last and (failure.may_hold_work or sent_alone):
            doubts.append(
                Doubt("later_attempt", {"file": _short(failure), "cause": failure.reason})
            )
    earlier = [record(c) for c in real if any(is_later(k.stamp, c.stamp) for k in kept)]
    earlier.sort(key=lambda copy: (copy.submitted or "", copy.serial))
    is_main = any(copy.is_main for copy in kept)
    return HandInEntry(
        kept[0].stage, [*map(record, kept)], earlier, notes, doubts[:_NAMED], is_main=is_main
    )


def _may_be_of(failure: UnreadFile, copy: StageCopy) -> bool:
    return failure.named_for in (None, copy.stage)


def _is_replaced(failure: UnreadFile, copies: list[StageCopy]) -> bool:
    """Whether the student made a later attempt at it, which could be read."""
    later = (copy for copy in copies if is_later(copy.stamp, failure.upload.stamp))
    return any(copy.written and _may_be_of(failure, copy) for copy in later)


def _short(file: UnreadFile) -> str:
    return file.path.removeprefix(f"{file.upload.student}/")


def _listed(stages: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(stages))


def list_attempts(submissions: list[Submission]) -> list[Attempt]:
    last = {
        copy.content: (copy, submission) for submission in submissions for copy in submission.copies
    }
    return [Attempt(number, *found) for number, found in enumerate(last.values(), start=1)]


def standing(
    submissions: list[Submission], ever: list[Submission], guessed: list[int], chosen: str | None
) -> Contenders | None:
    """`ever` has the withdrawn ones too, which keep their numbers.

    `guessed` are rows that may not be this person's, and `chosen` is an attempt's content.
    """
    read = [submission for submission in submissions if submission.entry.stage]
    if not read:
        return None
    real = [submission for submission in read if submission.entry.is_real_work]
    real = real or [submission for submission in read if not submission.came_with][-1:] or read[-1:]
    real = [submission for submission in real if submission.row not in guessed] or real
    proper = [submission for submission in real if not submission.came_with] or real
    numbers = {attempt.copy.content: attempt.number for attempt in list_attempts(ever)}
    for pool in (proper, read) if chosen else ():
        for attempt in list_attempts(pool):
            if attempt.copy.content == chosen:
                return Contenders(
                    [Attempt(numbers[chosen], attempt.copy, attempt.submission)], pool
                )
    last = [a for a in proper if not any(_supersedes(b, a, proper) for b in proper if b is not a)]
    rivals = {
        copy.content: Attempt(numbers[copy.content], copy, submission)
        for submission in last or proper
        for copy in submission.entry.candidates
    }
    strays = [a for a in real if a not in proper and a.entry.is_main and a.content - rivals.keys()]
    return Contenders(list(rivals.values()), proper, strays)


def with_imported_parts(standings: dict[str, Contenders]) -> dict[str, Contenders]:
    """Give each program that imports another stage's file the copy of that file which counts.

    A file that lies beside the program stays if it is another assignment's, or if it has rivals.
    """

    def joined(attempt: Attempt) -> Attempt:
        keys, unclear, waiting = dict[str, str](), [], [attempt]
        for one in waiting:
            for path, stage in one.copy.parts.items():
                if stage not in standings or stage == attempt.submission.stage or path in keys:
                    continue
                part, *others = standings[stage].rivals
                is_together = (
                    part.submission.listing.assignment == one.submission.listing.assignment
                )
                is_needed = path in one.copy.absent or (is_together and not others)
                if is_needed and part.copy.file != one.copy.file:
                    keys[path] = part.copy.key
                    waiting.append(part)
                    unclear += [path] if others else []
        if not keys:
            return attempt
        copy = replace(attempt.copy, program=joined_key(attempt.copy.key, keys))
        return replace(attempt, copy=copy, unclear_parts=tuple(unclear))

    return {s: replace(one, rivals=[*map(joined, one.rivals)]) for s, one in standings.items()}


def best(graded: Sequence[Graded[T]]) -> Graded[T]:
    """Of copies in no known order the best stands. Of equals, the first that is whole."""
    return max(graded, key=lambda one: (one.total, not one.damaged))


def disputed(graded: Sequence[Graded[T]]) -> list[Graded[T]]:
    """Return the copies that a person must choose between: none if the choice changes no score."""
    # A PDF or a cut-off file that scores less than the notebook beside it is no rival.
    rivals = [one for one in graded if best(graded).damaged or not one.damaged]
    return rivals if len({(one.scores, one.answers) for one in rivals}) > 1 else []


def first_brought(attempt: Attempt, submissions: list[Submission]) -> tuple[StoredCopy, Submission]:
    """Return the upload that dates an attempt.

    Handing the same work in again makes it no later, unless other work came between.
    """
    submissions = [one for submission in submissions for one in (*_earlier(submission), submission)]
    if len(submissions) == 1:
        return attempt.copy, attempt.submission
    content = attempt.copy.content
    same = {a: c for a in submissions for c in a.entry.candidates if c.content == content}
    others = [submission for submission in submissions if submission not in same]
    run = [a for a in same if not any(_supersedes(other, a, submissions) for other in others)]
    run = run or list(same)
    run = [a for a in run if a.listing.assignment == a.stage] or run
    run = [a for a in run if not (a.status and a.status.draft)] or run
    run = [a for a in run if a.time_of(same[a]) or a.listing.marks_late] or run
    if all(a.listing.system for a in run):  # a roster of the instructor's own may be corrected
        run = [a for a in run if not any(is_later(a.stamp, b.stamp) for b in run)] or run
    return same[run[-1]], run[-1]


def _earlier(submission: Submission) -> list[Submission]:
    """Its earlier attempts, as if each had come in a download of its own."""
    entry = submission.entry
    return [replace(submission, entry=HandInEntry(entry.stage, [copy])) for copy in entry.earlier]


def unread(submissions: list[Submission]) -> list[Submission]:
    """Of all a person's arrivals, the files that could not be graded and were not sent again."""
    files = [submission for submission in submissions if not submission.entry.stage]
    return [file for file in files if not any(_replaces(other, file) for other in submissions)]


def _replaces(new: Submission, file: Submission) -> bool:
    if new.number == file.number or file.stage not in (new.stage, NO_STAGE):
        return False
    if is_later(file.stamp, new.stamp) and new.content != file.content:
        return False
    if new.entry.is_real_work and (not new.came_with or file.came_with):
        return new.number > file.number or is_later(new.stamp, file.stamp)
    # A file whose bytes were not kept is known by its path.
    is_again = file.content in (new.content, {new.copies[0].file}) or _is_at_one_place(new, file)
    return is_again and new.number > file.number


def _supersedes(new: Submission, old: Submission, everything: list[Submission]) -> bool:
    """By the system's times or numbers. Without them, a path holds what was last found there."""
    if new.given != old.given and new.sender.key != old.sender.key:
        return False  # which of them is meant to count, no clock can tell
    if is_later(new.stamp, old.stamp) or is_later(old.stamp, new.stamp):
        return is_later(new.stamp, old.stamp)
    before = (a for a in everything if a.content == old.content and a.number < new.number)
    if new.number <= old.number or not any(_is_at_one_place(new, twin) for twin in before):
        return False
    # An old download, graded again without its times, looks like a return to earlier work.
    is_untimed = bool(new.listing.system and old.stamp.time and not new.stamp.time)
    return not (is_untimed and any(a.stamp.time and a.content == new.content for a in everything))


def _is_at_one_place(one: Submission, other: Submission) -> bool:
    return (one.listing.place, one.sender.key) == (other.listing.place, other.sender.key)
