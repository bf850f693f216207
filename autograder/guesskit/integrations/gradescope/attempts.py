"""Apply the course's `attempts` on Gradescope, from the earlier submissions in its metadata.

Gradescope uses the score of the latest submission. So that submission's results must report the
score that counts, even if it comes from an earlier attempt. The tests that a student sees are
always those of their latest attempt, because showing the best attempt's tests would tell them which
attempt did better on the hidden checks.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.course.model import Attempts, Course, Stage
from guesskit.gradebook.fingerprint import course_digest
from guesskit.gradebook.scoring.attempt_limits import attempts_left, why_refused
from guesskit.integrations.gradescope.results import REVIEW_TAG, Json, not_graded

_SCORE_TEST = "The score that counts"
_KEPT = "It uses no attempt, and your score stays as it was. The tests below are from {}."
_IN_DOUBT = (
    "NOT A FINAL SCORE. An attempt that may count is held, has no results, or was graded by "
    "earlier checks. Look at this student's earlier submissions."
)


def rules_for(course: Course, stages: Sequence[Stage]) -> Attempts:
    """Return the rules for the attempts at these stages, which are uploaded together."""
    first, *others = {course.attempts_for(course.assignment_of(stage)) for stage in stages}
    if others:
        raise GuesskitError(
            "These stages have different `attempts` in course.yaml, but one upload is for them "
            "all. Export each assignment by itself, with --stage."
        )
    return first


@dataclass(frozen=True)
class _Attempt:
    time: datetime
    page: Json  # its results.json, which is empty if Gradescope had not finished grading it

    @property
    def facts(self) -> Json:
        """Return its own score, whether that is final, and the digest of its checks."""
        extra = self.page.get("extra_data") or {}
        unknown = {"score": self.page.get("score") or 0, "final": extra.get("final", False)}
        return extra.get("attempt") or unknown


@dataclass(frozen=True)
class AttemptHistory:
    """This has the earlier attempts of the student or group whose submission is being graded."""

    rules: Attempts
    now: datetime  # when this submission came; running the autograder again does not change it
    earlier: list[_Attempt]
    hidden: str  # the visibility of the hidden checks
    checks: str  # a digest of all that the scores depend on
    most: float  # the highest possible score, with any extra credit
    zone: ZoneInfo | None

    @classmethod
    def read(
        cls, path: Path, course: Course, stages: Sequence[Stage], hidden: str
    ) -> "AttemptHistory":
        metadata, rules = json.loads(path.read_bytes()), rules_for(course, stages)
        now, earlier = datetime.fromisoformat(metadata["created_at"]), list[_Attempt]()
        sent = [
            _Attempt(datetime.fromisoformat(one["submission_time"]), one.get("results") or {})
            for one in metadata.get("previous_submissions") or ()
            if not one.get("autograder_error")
        ]
        for one in sorted((one for one in sent if one.time < now), key=lambda one: one.time):
            # A submission without results counts too. Otherwise, sending many at once would get
            # around the limit.
            is_allowed = not why_refused(rules, [old.time for old in earlier], one.time, str)
            if _is_attempt(one.page) if one.page else is_allowed:
                earlier.append(one)
        checks = digest(" ".join(course_digest(course, stage) for stage in stages), 16)
        most = sum(e.points for stage in stages for e in stage.exercises if not e.dropped)
        zone = ZoneInfo(course.settings.timezone) if course.settings.timezone else None
        return cls(rules, now, earlier, hidden, checks, most, zone)

    def results(self, grade: Callable[[], Json]) -> Json:
        """Return this submission's results. `grade` is called only if the limits allow it."""
        if refusal := why_refused(
            self.rules, [a.time for a in self.earlier], self.now, self._format_time
        ):
            return self._keep_score(f"The assignment cannot be handed in again now. {refusal}")
        page = grade()
        if not _is_attempt(page):
            reason = page["output"].partition("\n\n")[2]
            return self._keep_score(reason) if self.earlier else page
        facts = {"score": page["score"], "final": page["extra_data"]["final"]}
        page["extra_data"]["attempt"] = facts | {"checks": self.checks}
        return self._with_score(page, [*self.earlier, _Attempt(self.now, page)])

    def _keep_score(self, reason: str) -> Json:
        """Return results that say why nothing was graded, with the last attempt's tests."""
        last = next((one for one in reversed(self.earlier) if one.page), None)
        if not last:
            return not_graded(
                f"{reason}\nYour earlier attempt has no results yet. Tell your instructor."
            )
        kept = _KEPT.format(self._format_time(last.time))
        tests = [test for test in last.page.get("tests", ()) if test.get("name") != _SCORE_TEST]
        page = last.page | {"output": f"NOT GRADED. {reason}\n\n{kept}", "tests": tests}
        return self._with_score(page | {"extra_data": {"format": 1, "attempt": None}}, self.earlier)

    def _with_score(self, page: Json, attempts: list[_Attempt]) -> Json:
        """Return these results with the score that counts, and the number of attempts left."""
        is_best, tests, lines = self.rules.counts == "best", page["tests"], [page["output"]]
        graded = [one for one in attempts if one.page]
        counting = max(graded[::-1], key=lambda one: one.facts["score"]) if is_best else graded[-1]
        score, others = counting.facts["score"], attempts if is_best else attempts[-1:]
        is_unbeatable = is_best and score >= self.most
        is_final = all(map(self._is_sure, [counting] if is_unbeatable else others))
        if is_best:
            lines.append("Your best attempt counts.")
        if (left := attempts_left(self.rules, len(attempts))) is not None:
            lines.append(f"You have {count_of(left, 'attempt')} left.")
        if is_best or not page["extra_data"]["attempt"]:
            said = f"{count_of(score, 'point')}, from {self._format_time(counting.time)}."
            has_hidden = not tests or any(test.get("visibility") != "visible" for test in tests)
            test = {
                "name": _SCORE_TEST,
                "score": round(score - sum(test.get("score", 0) for test in tests), 2),
                "status": "passed" if is_final else "failed",
                "output": said if is_final else f"{_IN_DOUBT}\n\nSo far it is {said}",
                "tags": [] if is_final else [REVIEW_TAG],
                "visibility": self.hidden if has_hidden else "visible",
            }
            tests = [*tests, test]
        extra = page["extra_data"] | {"final": is_final}
        return page | {
            "score": score,
            "output": "\n".join(lines),
            "tests": tests,
            "extra_data": extra,
        }

    def _is_sure(self, attempt: _Attempt) -> bool:
        return bool(attempt.facts["final"]) and attempt.facts.get("checks") == self.checks

    def _format_time(self, time: datetime) -> str:
        return f"{time.astimezone(self.zone or self.now.tzinfo):%Y-%m-%d %H:%M %Z}"


def _is_attempt(page: Json) -> bool:
    """Return whether these results are for work that was graded."""
    if "attempt" in (extra := page.get("extra_data") or {}):
        return bool(extra["attempt"])
    return not str(page.get("output", "")).startswith("NOT GRADED")
