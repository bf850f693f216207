"""Work out which stages count in a student's total now, and which of those lack a download."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import datetime

from guesskit.gradebook.scoring.deadlines import NEVER, Deadline, Deadlines
from guesskit.gradebook.scoring.decisions import stages_closed_by_hand
from guesskit.gradebook.storage.records import downloaded_stages
from guesskit.gradebook.storage.store import Records, now
from guesskit.results.reasons import format_note


@dataclass(frozen=True)
class StageStanding:
    """This says whether a stage counts in a student's total, and whether missing work counts 0."""

    is_due: bool = True
    due_at: datetime | None = None  # the student's deadline, if it has not passed yet
    is_fetched: bool = True  # The stage's own download has been graded.
    why_not_zero: str = ""  # why missing work cannot count 0, if it cannot


class DueStages:
    """This compares each deadline with the present time, and with when its download was graded."""

    def __init__(self, deadlines: Deadlines, records: Records) -> None:
        self._deadlines, self._now = deadlines, datetime.fromisoformat(now())
        downloads, self._is_served = records.downloads.values(), records.is_served
        from_lms = [one for one in downloads if not records.listings[one.listing].is_server]
        times = {stage: one.at for one in from_lms for stage in one.own} | records.fetched
        # A gradebook of version 1 or 2 did not record when a download was graded.
        self._graded_at = {
            s: datetime.fromisoformat(at) if at else NEVER for s, at in times.items()
        }
        sent = {stage for download in downloads for stage in download.stages}
        # If nobody has one of an assignment's parts, that part may have a download of its own.
        self._fetched = {
            s for s in times if s in sent or sent.isdisjoint(deadlines.handed_in_with(s))
        }
        # These stages have hand-ins on the course server, which takes more until their release.
        self.on_server = downloaded_stages(one for one in downloads if one not in from_lms)
        self._fetched |= self.on_server
        self.unreleased = self.on_server - stages_closed_by_hand(records.decisions)

    def standings(
        self, deadlines: Mapping[str, Deadline], scored_by_hand: Collection[str]
    ) -> dict[str, StageStanding]:
        """Return each stage's standing for the student who has these deadlines."""
        return {s: self._standing(s, own, s in scored_by_hand) for s, own in deadlines.items()}

    def _standing(self, stage: str, deadline: Deadline, is_scored_by_hand: bool) -> StageStanding:
        due, is_fetched = deadline.latest, is_scored_by_hand or stage in self._fetched
        if due and due > self._now:
            why = format_note("not_due", stage=stage, due=self._deadlines.in_words(due))
            return StageStanding(False, self._deadlines.in_zone(due), is_fetched, why)
        if not is_fetched:
            is_due = bool(due or self._fetched.intersection(self._deadlines.handed_in_with(stage)))
            why = format_note("nobody_has_work" if self._is_served else "unfetched", stage=stage)
            return StageStanding(is_due, None, False, why)
        if deadline.may_be_later:
            return StageStanding(why_not_zero=format_note("may_have_extension", stage=stage))
        if stage in self.unreleased:
            return StageStanding(why_not_zero=format_note("unreleased", stage=stage))
        if due and self._graded_at.get(stage, NEVER) < due:
            return StageStanding(why_not_zero=format_note("fetched_early", stage=stage))
        return StageStanding()
