"""Within one download: the copies that may count for each stage, and what to say of the rest."""

from dataclasses import dataclass, field

from guesskit.intake import limits
from guesskit.intake.copies import Copy, HandedIn, UnreadFile
from guesskit.intake.counting import by_content, is_later, latest, real_work
from guesskit.intake.layouts import Upload
from guesskit.results.reasons import some
from guesskit.results.records import Doubt

_NAMED = 5  # files in one note


@dataclass(frozen=True)
class Choice:
    stage: str | None  # None: a file that could not be graded
    path: str
    copies: list[Copy] = field(default_factory=list)  # several where no order is known
    notes: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)  # why the score cannot be final
    earlier: list[Copy] = field(default_factory=list)  # real work that does not count
    unread: UnreadFile | None = None  # where there is no stage


def choose(handed_in: HandedIn, only_stage: str | None = None) -> list[Choice]:
    """A choice for each stage, and one for each file whose work may be lost. Never none."""
    copies = [copy for copy in handed_in.copies if only_stage in (None, copy.stage)]
    failures = [f for f in handed_in.failures if not _is_replaced(f, handed_in.copies)]
    lost = [f for f in failures if f.may_hold_work]
    lost = [f for f in lost if only_stage is None or f.named_for in (None, only_stage)]
    if not copies and not lost:
        return [_nothing(failures, handed_in.copies, only_stage)]
    others = [f for f in handed_in.failures if f not in lost]
    notes = [f"Not graded: {_short(f.path, f.upload)}. {f.reason}" for f in others[:_NAMED]]
    if len(others) > _NAMED:
        notes.append(f"{len(others) - _NAMED:,} more files were not graded.")
    choices = [
        _for_stage([copy for copy in copies if copy.stage == stage], failures, notes)
        for stage in dict.fromkeys(copy.stage for copy in copies)
    ]
    return choices + [Choice(None, f.path, notes=[f.reason], unread=f) for f in lost]


def _for_stage(copies: list[Copy], failures: list[UnreadFile], other_notes: list[str]) -> Choice:
    real = real_work(copies) or copies
    last = latest(real)
    # A later stage's notebook may repeat a function of this one. That is no second copy.
    covered = frozenset().union(*(copy.written for copy in last if copy.is_main))
    last = [copy for copy in last if copy.is_main or not copy.written <= covered]
    last.sort(key=lambda copy: (not copy.damaged, copy.upload.serial), reverse=True)
    rivals = [alike[0] for alike in by_content(last)]
    kept = rivals[: limits.COPIES if real[0].written else 1]

    notes, doubts = [], []
    earlier = [c for c in real if c.written and any(is_later(k.stamp, c.stamp) for k in kept)]
    if untouched := [copy for copy in copies if real[0].written and not copy.written]:
        notes.append(f"An untouched starter was passed over: {some([c.path for c in untouched])}.")
    if real[0].written and len(rivals) > limits.COPIES:
        doubts.append(Doubt("too_many_copies", {"count": len(rivals), "graded": limits.COPIES}))
    for failure in failures:
        later = [is_later(failure.upload.stamp, c.stamp) and _may_be_of(failure, c) for c in kept]
        sent_alone = not any(_same_attempt(failure.upload, copy.upload) for copy in copies)
        if all(later) and (failure.may_hold_work or sent_alone):
            path = _short(failure.path, failure.upload)
            doubts.append(Doubt("later_attempt", {"file": path, "cause": failure.reason}))
    return Choice(kept[0].stage, kept[0].path, kept, notes + other_notes, doubts[:_NAMED], earlier)


def _same_attempt(one: Upload, other: Upload) -> bool:
    return not is_later(one.stamp, other.stamp) and not is_later(other.stamp, one.stamp)


def _may_be_of(failure: UnreadFile, copy: Copy) -> bool:
    """Whether a file that could not be read may be an attempt at this copy's stage."""
    same_assignment = failure.upload.assignment == copy.upload.assignment
    return same_assignment and failure.named_for in (None, copy.stage)


def _is_replaced(failure: UnreadFile, copies: list[Copy]) -> bool:
    """Whether the student made a later attempt at it, which could be read."""
    return any(
        copy.written and is_later(copy.stamp, failure.upload.stamp) and _may_be_of(failure, copy)
        for copy in copies
    )


def _nothing(failures: list[UnreadFile], others: list[Copy], only_stage: str | None) -> Choice:
    reasons = [f"{_short(f.path, f.upload)}: {f.reason}" for f in failures[:_NAMED]]
    if others:
        stages = ", ".join(f"`{name}`" for name in dict.fromkeys(copy.stage for copy in others))
        note = f"There is no work for the stage `{only_stage}`, only for {stages}."
        unread = UnreadFile(others[0].upload, others[0].path, note, may_hold_work=False)
        return Choice(None, unread.path, notes=[note, *reasons], unread=unread)
    notes = reasons if failures[1:] else [failures[0].reason]
    return Choice(None, failures[0].path, notes=notes, unread=failures[0])


def _short(path: str, upload: Upload) -> str:
    return path.removeprefix(f"{upload.student}/")
