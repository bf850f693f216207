"""Keep the scores that an LMS should have, send them, and record the outcome of each.

There is an entry for each student in each column. A score is recorded before it is sent, and counts
as delivered only once the LMS has answered. So after a kill or a time-out it is sent again, which
does no harm. No transaction is open during a call to the LMS.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

from guesskit.gradebook.storage.database import as_json, from_json
from guesskit.gradebook.storage.store import Gradebook
from guesskit.integrations.lti.services import LmsServices, Score, ServiceError, is_same_share
from guesskit.integrations.lti.settings import Column

_FIRST_WAIT, _LONGEST_WAIT = 5, 3600  # seconds

# A "stale" score is in the LMS, but is no longer final here. One that "differs" was delivered, but
# the LMS shows something else.
State = Literal["waiting", "failed", "sent", "differs", "stale", "left_out"]
PROBLEMS: tuple[State, ...] = ("failed", "differs", "stale")


@dataclass
class Entry:
    """This holds the state of one student's score in one of the LMS's columns."""

    url: str  # the column's address
    user: str
    row: int = 0  # the student's row on the LMS's roster
    wanted: Score | None = None  # the score that the LMS should have
    why_not: str = ""  # why no score is wanted
    last: Score | None = None  # the last score that may have reached the LMS
    is_delivered: bool = False  # The LMS has said that it took `last`.
    timestamp: int = 0  # the timestamp that was sent with the last try
    failures: int = 0  # how many tries in a row have failed
    error: str = ""
    next_try: float = 0
    is_read_back: bool = False
    share_in_lms: float | None = None  # what was read back, as a share of the maximum
    is_dismissed: bool = False  # A marker has seen that it is stale, or that it differs.

    @property
    def state(self) -> State:
        if not self.wanted:
            return "stale" if self.last and not self.is_dismissed else "left_out"
        if self.wanted != self.last or not self.is_delivered:
            return "failed" if self.failures else "waiting"
        is_there = self.share_in_lms is not None and is_same_share(self.wanted, self.share_in_lms)
        return "differs" if self.is_read_back and not (is_there or self.is_dismissed) else "sent"

    def want(self, score: Score | None, why_not: str = "") -> None:
        if score != self.wanted:
            self.failures, self.error, self.next_try, self.is_dismissed = 0, "", 0, False
        self.wanted, self.why_not = score, why_not


def wait_after(failures: int, asked: float) -> float:
    """Return the seconds until the next try. The wait doubles, or is as long as the LMS `asked`."""
    return max(asked, min(_FIRST_WAIT << min(failures - 1, 20), _LONGEST_WAIT))


class Outbox:
    def __init__(self, book: Gradebook) -> None:
        self._book = book

    def entries(self, url: str) -> list[Entry]:
        return self._select("url = ?", url)

    def users(self, url: str) -> set[str]:
        rows = self._book.db.execute("SELECT user FROM lti_scores WHERE url = ?", [url])
        return {user for (user,) in rows.fetchall()}

    def in_states(self, states: Collection[State]) -> list[Entry]:
        return self._select("state IN (SELECT value FROM json_each(?))", as_json([*states]))

    def counts(self, url: str) -> Counter[State]:
        query = "SELECT state, count(*) FROM lti_scores WHERE url = ? GROUP BY state"
        return Counter(dict(self._book.db.execute(query, [url]).fetchall()))

    def count_problems(self) -> int:
        query = "SELECT count(*) FROM lti_scores WHERE state IN (SELECT value FROM json_each(?))"
        return int(self._book.db.execute(query, [as_json(PROBLEMS)]).fetchone()[0])

    def next_due(self, now: float) -> Entry | None:
        test = "state IN ('waiting', 'failed') AND next_try <= ? ORDER BY next_try LIMIT 1"
        return next(iter(self._select(test, now)), None)

    @contextmanager
    def changing(self, url: str, user: str) -> Iterator[Entry]:
        """Yield an entry in a transaction, and store it at the end if it has changed."""
        with self._book.writing():
            [old] = self._select("url = ? AND user = ?", url, user) or [Entry(url, user)]
            yield (entry := replace(old))
            if entry != old:
                values = url, user, entry.state, entry.next_try, as_json(entry)
                self._book.db.execute("REPLACE INTO lti_scores VALUES (?, ?, ?, ?, ?)", values)

    def retry(self, entries: Collection[Entry]) -> None:
        """Queue these scores to be sent at once, if they have failed or differ in the LMS."""
        with self._book.writing():
            for one in entries:
                with self.changing(one.url, one.user) as entry:
                    if entry.state in ("failed", "differs"):
                        entry.next_try, entry.failures, entry.is_delivered = 0, 0, False

    def dismiss(self, entries: Collection[Entry]) -> None:
        """Stop listing these scores as stale or different, until they change again."""
        with self._book.writing():
            for one in entries:
                with self.changing(one.url, one.user) as entry:
                    entry.is_dismissed |= entry.state in ("stale", "differs")

    def keep_only(self, urls: Collection[str]) -> None:
        """Forget the entries of all other columns."""
        statement = "DELETE FROM lti_scores WHERE url NOT IN (SELECT value FROM json_each(?))"
        self._book.db.execute(statement, [as_json([*urls])])

    def send(
        self, due: Entry, column: Column, services: LmsServices, clock: Callable[[], float]
    ) -> None:
        """Send one score, and record any failure. Raise it too if other scores would also fail."""
        assert due.wanted
        with self.changing(due.url, due.user) as entry:
            # Every LMS refuses an earlier timestamp than the last, and Moodle refuses an equal one.
            entry.timestamp = max(int(clock()), entry.timestamp + 1)
            entry.last, entry.is_delivered = due.wanted, False
        try:
            services.send_score(column.service, due.user, due.wanted, entry.timestamp)
        except ServiceError as error:
            with self.changing(due.url, due.user) as entry:
                entry.failures, entry.error = entry.failures + 1, str(error)
                entry.next_try = clock() + wait_after(entry.failures, error.wait)
                # The LMS has refused it, and so still has the old score.
                if 400 <= error.status < 500:
                    entry.last, entry.is_delivered = due.last, due.is_delivered
            if not error.is_refusal:
                raise
        else:
            with self.changing(due.url, due.user) as entry:
                entry.is_delivered, entry.failures, entry.error = True, 0, ""
                entry.is_read_back, entry.is_dismissed, entry.next_try = False, False, 0

    def read_back(self, column: Column, services: LmsServices) -> None:
        """Record what the LMS shows for the delivered scores. It may have capped or changed one."""
        sent = [one for one in self.entries(column.service.url) if one.state in ("sent", "differs")]
        if not sent or (shares := services.results(column.service)) is None:
            return
        with self._book.writing():
            for one in sent:
                if not one.is_read_back or one.share_in_lms != shares.get(one.user):
                    with self.changing(one.url, one.user) as entry:
                        entry.is_read_back, entry.share_in_lms = True, shares.get(one.user)

    def _select(self, test: str, *values: object) -> list[Entry]:
        rows = self._book.db.execute(f"SELECT data FROM lti_scores WHERE {test}", values)
        return [from_json(Entry, data) for (data,) in rows.fetchall()]
