"""Choose which copy of a student's work counts. The latest one does, by these three steps.

1. `choose_within_hand_in` takes the latest copy in one hand-in, when its files are read.
2. `choose_among_hand_ins` takes the latest of a person's hand-ins, or the instructor's choice.
3. Where nothing shows which is the latest, all are graded, and `choose_by_score` takes the best.
   If their scores differ, the score is held for a person to choose.

Where a course says that the best attempt counts, steps 2 and 3 are repeated for each hand-in on the
course server, and `best_attempt.py` compares the outcomes.

An untouched starter never replaces real work, and a copy that came with another assignment never
replaces one that was handed in for its own.

A *hand-in* is all that one sender has in one download. Its work for one stage is a *submission*,
which has one or more files, its *copies*. Equal copies are one *attempt*, however often they were
sent. The attempts that may count are the *candidates*.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime

from guesskit._util.words import join_names
from guesskit.course.model import Course
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.storage.blobs import joined_key
from guesskit.gradebook.storage.records import NO_STAGE, HandInEntry, StoredCopy
from guesskit.intake import limits
from guesskit.intake.copies import StageCopy, UnreadFile
from guesskit.intake.layouts import UploadStamp, is_later, latest
from guesskit.results.records import Doubt, ExerciseResult

StoreCopy = Callable[[StageCopy | UnreadFile], StoredCopy]
_MOST_NAMED = 5  # files in the notes on one hand-in


@dataclass(frozen=True)
class Attempt:
    """One distinct piece of work, however often it was handed in."""

    number: int  # from 1, in the order in which the attempts were stored
    copy: StoredCopy
    submission: Submission  # the last one that held it
    unclear_parts: tuple[str, ...] = ()  # files that it imports, of which several copies may count

    @property
    def origin(self) -> str:
        """Return a text that is the same for all the members of a team that shares this work.

        A pull stores a hand-in for each member of a team, but gives their files the same paths.
        """
        sent = self.submission
        if sent.is_server:
            return sent.manifest
        return f"{sent.sender.group}/{self.copy.file}" if sent.sender.group else str(sent.number)


@dataclass(frozen=True)
class Candidates:
    """The attempts at one stage that may count."""

    attempts: list[Attempt]  # There is one, unless nothing shows which is the latest.
    submissions: list[Submission]  # all that they were chosen from
    misfiled: list[Submission] = field(default_factory=list)  # sent with other assignments


def choose_within_hand_in(
    course: Course,
    copies: list[StageCopy],
    failures: list[UnreadFile],
    only: list[str],
    store: StoreCopy,
) -> list[HandInEntry]:
    """Return an entry for each stage in a hand-in, and for each file whose work may be lost.

    There is always at least one. `only` are the stages that `--stage` named, if it named any.
    `store` is called to store each copy or unread file that an entry lists.
    """
    wanted = [copy for copy in copies if not only or copy.stage in only]
    unreplaced = [failure for failure in failures if not _has_later_copy(failure, copies)]
    stages = list(dict.fromkeys(copy.stage for copy in wanted))
    parts = only or [part for stage in stages for part in course.handed_in_with(stage)]
    lacking = [name for name in parts if name not in stages]
    lost = [f for f in unreplaced if f.may_hold_work or (f.is_its_file and f.named_for in lacking)]
    lost = [f for f in lost if not only or f.named_for in (None, *only)]
    # A file that has no stage's name is most likely a part that is lacking.
    meant = next(iter(lacking or only), None)
    if not wanted and not lost:
        notes = [f"{_own_path(f)}: {f.reason}" for f in unreplaced[:_MOST_NAMED]]
        if copies:
            asked = join_names(only, "or", code=True)
            others = join_names([*dict.fromkeys(copy.stage for copy in copies)], "and", code=True)
            notes.insert(0, f"There is no work for the stage {asked}, only for {others}.")
        elif len(unreplaced) == 1:
            notes = [unreplaced[0].reason]
        file = UnreadFile(copies[0].upload, copies[0].path, "", False) if copies else unreplaced[0]
        stage = file.named_for if not only or file.named_for in only else meant
        entry = HandInEntry(None, [store(file)], notes=notes, named_for=stage, is_main=not copies)
        return [replace(entry, is_wrong_file=all(_is_wrong_file(course, f) for f in unreplaced))]
    rest = [failure for failure in failures if failure not in lost]
    notes = [f"Not graded: {_own_path(f)}. {f.reason}" for f in rest[:_MOST_NAMED]]
    if len(rest) > _MOST_NAMED:
        notes.append(f"{len(rest) - _MOST_NAMED:,} more files were not graded.")
    by_stage = ([copy for copy in wanted if copy.stage == stage] for stage in stages)
    return [_latest_entry(own, unreplaced, notes, store) for own in by_stage] + [
        HandInEntry(
            None,
            [store(f)],
            notes=[f.reason],
            named_for=f.named_for or meant,
            is_wrong_file=_is_wrong_file(course, f),
        )
        for f in lost
    ]


def _is_wrong_file(course: Course, file: UnreadFile) -> bool:
    """Return whether an unread file is certainly not work, nor one of a stage's modules."""
    modules = {name for stage in course.graded_stages for name in stage.modules}
    return not (file.may_hold_work or file.path.rpartition("/")[2] in modules)


def _latest_entry(
    copies: list[StageCopy], failures: list[UnreadFile], notes: list[str], store: StoreCopy
) -> HandInEntry:
    """Build a stage's entry from the latest copies in one hand-in."""
    real = [copy for copy in copies if copy.written]
    last = latest(real or copies)
    # A later stage's notebook may repeat a function of this one. That is not a second copy.
    covered = frozenset().union(*(copy.written for copy in last if copy.is_main))
    last = [copy for copy in last if copy.is_main or not copy.written <= covered]
    last.sort(key=lambda copy: (not copy.work.damaged, copy.upload.serial), reverse=True)
    distinct: dict[object, StageCopy] = {}
    for copy in last:
        code = tuple(cell.source for cell in copy.work.cells)
        distinct.setdefault((code, *sorted(copy.work.files.items())), copy)
    graded, doubts = list(distinct.values())[: limits.COPIES if real else 1], []
    if real and (untouched := [copy.path for copy in copies if not copy.written]):
        names = join_names(untouched, "and", limit=_MOST_NAMED)
        notes = [f"An untouched starter was passed over: {names}.", *notes]
    if real and len(distinct) > limits.COPIES:
        doubts.append(Doubt("too_many_copies", {"count": len(distinct), "graded": limits.COPIES}))
    for failure in failures:
        stamp = failure.upload.stamp
        sent_alone = all(is_later(stamp, c.stamp) or is_later(c.stamp, stamp) for c in copies)
        is_last = all(
            is_later(stamp, c.stamp) and failure.named_for in (None, c.stage) for c in graded
        )
        if is_last and (failure.may_hold_work or sent_alone):
            facts = {"file": _own_path(failure), "cause": failure.reason}
            doubts.append(Doubt("later_attempt", facts))
    earlier = [store(c) for c in real if any(is_later(k.stamp, c.stamp) for k in graded)]
    earlier.sort(key=lambda copy: (copy.submitted or "", copy.serial))
    stage, is_main = graded[0].stage, any(copy.is_main for copy in graded)
    doubts = doubts[:_MOST_NAMED]
    return HandInEntry(stage, list(map(store, graded)), earlier, notes, doubts, is_main=is_main)


def _has_later_copy(failure: UnreadFile, copies: list[StageCopy]) -> bool:
    """Return whether an unreadable file was followed by readable work for the same stage."""
    later = (copy for copy in copies if is_later(copy.stamp, failure.upload.stamp))
    return any(copy.written and failure.named_for in (None, copy.stage) for copy in later)


def _own_path(file: UnreadFile) -> str:
    return file.path.removeprefix(f"{file.upload.student}/")


def choose_among_hand_ins(
    submissions: list[Submission], ever: list[Submission], guessed: list[int], chosen: str | None
) -> Candidates | None:
    """Return the attempts that may count among one stage's submissions, if any could be read.

    `ever` includes withdrawn submissions, which keep their attempt numbers. `guessed` are the rows
    that may not be this person's, and `chosen` is the content of the instructor's choice.
    """
    readable = [one for one in submissions if one.entry.stage]
    if not readable:
        return None
    real = [one for one in readable if one.entry.is_real_work]
    real = real or [one for one in readable if not one.came_with][-1:] or readable[-1:]
    real = [one for one in real if one.row not in guessed] or real
    proper = [one for one in real if not one.came_with] or real
    numbers = {attempt.copy.content: attempt.number for attempt in list_attempts(ever)}
    for pool in (proper, readable) if chosen else ():
        for attempt in list_attempts(pool):
            if attempt.copy.content == chosen:
                return Candidates([replace(attempt, number=numbers[chosen])], pool)
    newest = proper[::-1]  # This order finds the submission that supersedes another soonest.
    last = [a for a in proper if not any(_supersedes(b, a, proper) for b in newest if b is not a)]
    attempts = {
        copy.content: Attempt(numbers[copy.content], copy, submission)
        for submission in last or proper
        for copy in submission.entry.latest
    }
    others = (one for one in real if one not in proper and one.entry.is_main)
    misfiled = [one for one in others if one.content - attempts.keys()]
    return Candidates(list(attempts.values()), proper, misfiled)


def list_attempts(submissions: list[Submission]) -> list[Attempt]:
    """Return the distinct pieces of work in the submissions, numbered in order of first arrival."""
    last = {copy.content: (copy, one) for one in submissions for copy in one.copies}
    return [Attempt(number, *found) for number, found in enumerate(last.values(), start=1)]


def _supersedes(new: Submission, old: Submission, everything: list[Submission]) -> bool:
    """Return whether `new` is known to be later than `old`.

    The LMS's times or upload numbers decide. Without them, `new` is later if its content first
    arrived at a path that had already held the content of `old`. If earlier content arrives again,
    that is no evidence, because an old download may have been graded again.
    """
    if new.reassigned != old.reassigned and new.sender.key != old.sender.key:
        # One is the student's own, and the instructor reassigned the other from somebody else.
        # Their times say nothing about which is meant to count.
        return False
    if new.is_server and old.entry.is_main and not new.entry.is_main:
        return False  # The new file is for another part, and only repeats some of this part's code.
    if is_later(new.stamp, old.stamp) or is_later(old.stamp, new.stamp):
        return is_later(new.stamp, old.stamp)
    # A download's work was handed in before the download was graded.
    if new.is_server and not old.is_server:
        graded = datetime.fromisoformat(old.download.at) if old.download.at else None
        return is_later(new.stamp, UploadStamp(graded, ()))
    first = min((s for s in (new, *everything) if s.content == new.content), key=lambda s: s.number)
    before = (s for s in everything if s.content == old.content and s.number < first.number)
    if new.number <= old.number or not any(_is_from_same_path(first, twin) for twin in before):
        return False
    # An old download that is graded again without its times looks like a return to earlier work.
    is_untimed = bool(new.listing.system and old.stamp.time and not new.stamp.time)
    return not (is_untimed and any(s.stamp.time and s.content == new.content for s in everything))


def _is_from_same_path(one: Submission, other: Submission) -> bool:
    is_same = (one.listing.path, one.sender.key) == (other.listing.path, other.sender.key)
    return is_same and not one.is_server


def choose_by_score(
    attempts: list[Attempt], results: dict[int, list[ExerciseResult]], are_equally_late: bool = True
) -> tuple[Attempt, Doubt | None]:
    """Return the best attempt, with a doubt if the choice changes a score or a written answer.

    `results` has each attempt's results by its number. `are_equally_late` is False if the attempts
    would get different late penalties.
    """
    totals = {number: round(sum(r.score for r in own), 2) for number, own in results.items()}
    best = max(attempts, key=lambda one: (totals[one.number], not one.copy.damaged))
    # A PDF or a cut-off file that scores no more than the notebook beside it is ignored.
    serious = [one for one in attempts if best.copy.damaged or not one.copy.damaged]
    outcomes = {tuple((r.score, r.answer) for r in results[one.number]) for one in serious}
    if len(outcomes) == 1 and are_equally_late:
        return best, None
    came_apart, copies = len({one.submission.number for one in attempts}) > 1, []
    for one in serious:
        where = f" in {one.submission.listing.name}" if came_apart else ""
        copies.append([one.number, one.copy.file + where, totals[one.number]])
    scores = sorted(totals[one.number] for one in serious)
    return best, Doubt("copies_differ", {"copies": copies, "scores": scores})


def with_imported_parts(attempt: Attempt, by_stage: dict[str, Candidates]) -> Attempt:
    """Give a program that imports another stage's file the copy of that file which counts.

    If that file was also handed in beside the program, it is replaced only when both stages belong
    to one assignment and it is clear which copy counts. `by_stage` has the student's candidates.
    """
    keys, unclear, importers = dict[str, str](), [], [attempt]
    for one in importers:
        for path, stage in one.copy.parts.items():
            if stage not in by_stage or stage == attempt.submission.stage or path in keys:
                continue
            part, *others = by_stage[stage].attempts
            is_together = part.submission.listing.assignment == one.submission.listing.assignment
            is_needed = path in one.copy.absent or (is_together and not others)
            if is_needed and part.copy.file != one.copy.file:
                keys[path] = part.copy.program
                importers.append(part)
                if others:
                    unclear.append(path)
    if not keys:
        return attempt
    is_read = all(keys.values())  # A part that the course server has just received has no key yet.
    copy = replace(attempt.copy, program=joined_key(attempt.copy.program, keys) if is_read else "")
    return replace(attempt, copy=copy, unclear_parts=tuple(unclear))


def find_dating_submission(
    attempt: Attempt, submissions: list[Submission]
) -> tuple[StoredCopy, Submission]:
    """Return the copy and the submission whose time says how late an attempt is.

    Handing the same work in again makes it no later, unless other work came between.
    """
    history = []
    for one in submissions:  # Each earlier copy is treated as a submission of its own.
        history += [replace(one, entry=HandInEntry(one.stage, [c])) for c in one.entry.earlier]
        history.append(one)
    if len(history) == 1:
        return attempt.copy, attempt.submission
    same = {s: c for s in history for c in s.entry.latest if c.content == attempt.copy.content}
    others = [one for one in history if one not in same]
    best = [s for s in same if not any(_supersedes(other, s, history) for other in others[::-1])]
    best = best or list(same)
    best = [s for s in best if s.listing.assignment == s.stage] or best
    best = [s for s in best if not (s.status and s.status.draft)] or best
    if any(s.is_pulled for s in best):  # A download shows less than a pull does.
        best = [s for s in best if s.is_pulled or s.is_server]
    best = [s for s in best if s.time_of(same[s]) or s.listing.marks_all_late] or best
    on_server = [s for s in best if s.is_server]
    if on_server or all(s.listing.system for s in best):
        # The earliest time counts, except in the instructor's own roster. There, the last time is
        # taken as a correction of the others.
        best = [s for s in best if not any(is_later(s.stamp, t.stamp) for t in best)] or best
    if on_server:  # An LMS that gives no times may still show that it had this work on time.
        untimed = (s for s in best if s.listing.marks_all_late and not s.time_of(same[s]))
        best = [s for s in untimed if not same[s].marked_late] or best
    return same[best[-1]], best[-1]


def find_unread_files(submissions: list[Submission]) -> list[Submission]:
    """Return a person's files that could not be graded, and that nothing has replaced.

    A wrong file that was sent to the course server is left out if the stage has real work, because
    the server has already told the student about it.
    """
    has_work = {one.stage for one in submissions if one.is_work_for_stage}
    files = [one for one in submissions if not one.entry.stage]
    files = [
        f for f in files if not (f.is_server and f.entry.is_wrong_file and f.stage in has_work)
    ]
    return [f for f in files if not any(_replaces(other, f, submissions) for other in submissions)]


def _replaces(new: Submission, file: Submission, everything: list[Submission]) -> bool:
    """Return whether a submission replaces an unread file: as later work, or as its resending."""
    if new.number == file.number or file.stage not in (new.stage, NO_STAGE):
        return False
    if is_later(file.stamp, new.stamp) and new.content != file.content:
        return False
    # Content that had come before the file may be from an old download that was graded again.
    is_old = new.content != file.content and any(
        one.content == new.content and one.number < file.number for one in everything
    )
    if is_old:
        return is_later(new.stamp, file.stamp) and (new.entry.is_real_work or not new.entry.stage)
    if new.entry.is_real_work and (not new.came_with or file.came_with):
        return new.number > file.number or is_later(new.stamp, file.stamp)
    # A gradebook of version 1 or 2 kept no bytes, so its unread files have their paths for content.
    # The migration cannot do better: their digests are unknown until they are graded again.
    is_again = file.content in (new.content, {new.copies[0].file}) or _is_from_same_path(new, file)
    return is_again and new.number > file.number
