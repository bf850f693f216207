"""The `student` and `reference` fixtures: functions that a check can call, wherever they run."""

import hashlib
import marshal
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NoReturn, TypeVar

from guesskit.checking import explain
from guesskit.checking.cases import Answers, Cases
from guesskit.checking.connection import Connection, Lost
from guesskit.checking.dialogue import Dialogue, Plan, dialogue_from
from guesskit.checking.failure import Failure
from guesskit.checking.lender import Loans
from guesskit.checking.oracle import LiveOracle, Oracle
from guesskit.checking.values import clean, differences, same, show, show_call, token
from guesskit.course.model import Limits, Stage
from guesskit.results.records import Evidence
from guesskit.runtime import wire
from guesskit.runtime.problems import Problem
from guesskit.runtime.side_questions import SIDE_QUESTIONS, SideQuestion

T = TypeVar("T")
Arguments = tuple[Any, ...]
Respond = Callable[[str, str], str | None]  # (what was printed, its prompt) -> the next entry

# Once a call has hung, the exercise's other rules wait only this share of the limit for theirs.
_PATIENCE_AFTER_TIMEOUT = 1 / 8
_UNFIT = object()


class Link:
    """One exercise of one submission, as its checks see it."""

    def __init__(
        self,
        connection: Connection,
        stage: Stage,
        limits: Limits,
        oracle: Oracle,
        lent: Sequence[str] = (),
    ) -> None:
        self.connection, self.oracle, self._lent = connection, oracle, lent
        self.last_call = Evidence()  # what to show when a plain `assert` fails
        self._or_globals = {e.name: e.or_globals for e in stage.exercises if e.or_globals}
        self._limits = self._stated_limits = asdict(limits)
        self._remembered: dict[object, Any] = {}

    def request(self, answer: Any = None, **message: Any) -> dict[str, Any]:
        message |= {"limits": self._limits, "or_globals": self._or_globals}
        return self.connection.request(message, answer)

    def loans(self, function: str, cases: Cases) -> Loans:
        """Answers that lent helpers will probably be asked for."""
        if not self._lent or not isinstance(self.oracle, LiveOracle):
            return {}
        seconds = self._stated_limits["call_seconds"]
        return self.oracle.lender.prefetch(function, cases, self._lent, seconds)

    def failure(self, problem: Problem, shown: Evidence) -> Failure:
        with self.reading_reply(shown):
            locate, stated = self.connection.place, self._stated_limits
            failure = explain.failure_from(problem, shown, locate, stated)
        if failure.status == "timeout":
            seconds = stated["call_seconds"] * _PATIENCE_AFTER_TIMEOUT
            self._limits = {**stated, "call_seconds": seconds}
        return failure

    @contextmanager
    def reading_reply(self, shown: Evidence) -> Iterator[None]:
        """Student code shares a process with what replies, so a reply may be anything, or none."""
        try:
            yield
        except Lost as lost:
            raise self.failure(lost.problem, shown) from None
        except (LookupError, TypeError, ValueError, AttributeError, RecursionError):
            raise self.failure({"kind": "garbled", "stack": []}, shown) from None

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Work that several rules share. A failure in it is shared too."""
        if key not in self._remembered:
            try:
                self._remembered[key] = make()
            except Failure as failure:
                self._remembered[key] = failure
        if isinstance(self._remembered[key], Failure):
            raise self._remembered[key].with_traceback(None)
        return self._remembered[key]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Outcome:
    value: Any
    printed: str
    problem: Problem | None


class StudentFunction:
    def __init__(self, link: Link, name: str) -> None:
        self.link, self.name = link, name

    def __call__(self, *arguments: Any) -> Any:
        return self.answers([arguments])[0]

    def answers(self, cases: Iterable[Arguments], seed: int = 0) -> list[Any]:
        """What each call returns. An error in one fails the rule."""
        outcomes = self._values(Cases.of(cases), seed)
        return [outcomes.distinct[position] for position in outcomes.index]

    def tally(self, cases: Iterable[Arguments]) -> list[tuple[Any, int]]:
        """What the calls return, each with how often."""
        outcomes = self._values(Cases.of(cases), 0)
        return [(outcomes.distinct[i], times) for i, times in Counter(outcomes.index).items()]

    def keeps(self, cases: Iterable[Arguments], on: Callable[[Any], Any] | None = None) -> None:
        """The calls must leave their arguments, or what `on` picks from each, as they were."""
        cases = Cases.of(cases)
        self._must_keep(cases, self._run(cases, 0, watch_arguments=True)[1], on)

    def makes_new_lists(self, *arguments: Any) -> None:
        """Two calls must not return one and the same list."""
        self.answers([arguments])
        with self.link.reading_reply(Evidence()):
            shared = self._request(Cases([arguments] * 2), seed=0).get("shared")
        if shared:
            reason = "Two calls returned the very same list, so the second changed the first's."
            raise Failure(Evidence(show_call(self.name, arguments), reason=reason), "one list")

    def _request(self, cases: Cases, **options: object) -> dict[str, Any]:
        count = len(cases.items[0])
        batch = cases.packed if options.get("watch_arguments") else cases.compact
        return self.link.request(op="call", name=self.name, cases=batch, arguments=count, **options)

    def _must_keep(self, cases: Cases, changed: dict[int, Any], on: Any = None) -> None:
        for position, after in sorted(changed.items()):
            before = cases.items[position]
            now, then = ([_view(a, on, None, ()) for a in args] for args in (after, before))
            if not same(now, then):
                rows = [("afterwards", ", ".join(map(show, after)))]
                reason = "The call changed its argument, which the caller still needs."
                call = show_call(self.name, before)
                raise Failure(Evidence(call, rows, reason=reason), "changes an argument")

    def _values(self, cases: Cases, seed: int) -> Answers:
        outcomes, _ = self._run(cases, seed)
        for position, found in enumerate(outcomes.distinct):
            if found.problem:
                raise self._problem(found.problem, cases.items[outcomes.index.index(position)])
        self.link.last_call = self._evidence(cases.items[-1], outcomes[-1])
        return Answers([found.value for found in outcomes.distinct], outcomes.index)

    def agrees(
        self,
        cases: Iterable[Arguments],
        *,
        on: Callable[[Any], Any] | None = None,
        by: Callable[..., Any] | None = None,
        unchanged: bool = False,
        note: str = "",
    ) -> None:
        """Each call must return what the reference returns.

        `on(answer)` picks the part of an answer that counts; `by(answer, *arguments)` does so where
        that depends on the call. With `unchanged`, the arguments must stay as they were. `note`
        follows the expected answer in the message.
        """
        cases = Cases.of(cases)
        expected = self.link.oracle.answers(self.name, cases)
        got, changed = self._run(cases, 0, unchanged, self.link.loans(self.name, cases))
        if by:
            # Each case is then compared alone.
            got = Answers([got[i] for i in range(len(got.index))], range(len(got.index)))
            expected = Answers([expected[i] for i in got.index], got.index)
        views = [
            _UNFIT if found.problem else _view(found.value, on, by, cases.items[i])
            for i, found in enumerate(got.distinct)
        ]
        wanted = [_view(v, on, by, cases.items[i]) for i, v in enumerate(expected.distinct)]
        pairs = set(zip(got.index, expected.index, strict=False))
        wrong = {(g, e) for g, e in pairs if views[g] is _UNFIT or not same(views[g], wanted[e])}
        if wrong:
            first = next(i for i, g in enumerate(got.index) if (g, expected.index[i]) in wrong)
            tokens = list(map(_symptom, got.distinct, views))
            symptom = hashlib.sha256("\n".join([tokens[g] for g in got.index]).encode()).hexdigest()
            raise self._mismatch(cases.items[first], got[first], expected[first], note, symptom)
        if unchanged:
            self._must_keep(cases, changed)

    def fail(
        self, arguments: Arguments, answer: Any, reason: str, symptom: object = None
    ) -> NoReturn:
        """Fail the rule on a call whose answer the check has judged by itself."""
        evidence = self._evidence(arguments, _Outcome(answer, "", None))
        raise Failure(replace(evidence, reason=reason), symptom)

    def play(
        self,
        entries: Sequence[str] = (),
        *,
        seed: int = 0,
        respond: Respond | None = None,
        after: Dialogue | None = None,
    ) -> Dialogue:
        """Play one game: type the entries, then whatever `respond` returns. A crash fails it.

        With `after`, that game is played again first, and leaves its global variables behind.
        """
        plans = [Plan(after.typed, after.plan.seed)] if after else []
        plans.append(Plan(entries, seed, follows=bool(after), interactive=bool(respond)))
        dialogue = self.play_all(plans, SIDE_QUESTIONS, respond)[-1]
        dialogue.must_not_crash()
        self.link.last_call = dialogue.shown(dialogue.turns)
        return dialogue

    def play_all(
        self,
        plans: Sequence[Plan],
        side_questions: Sequence[SideQuestion],
        respond: Respond | None = None,
    ) -> list[Dialogue]:
        """Play many games. A crash is left for the check to judge; a hang fails the rule."""

        def answer(question: dict[str, Any]) -> str | None:
            printed, prompt = (clean(str(question.get(key))) for key in ("printed", "prompt"))
            return respond(printed, prompt) if respond else None

        packed = [{**vars(plan), "entries": list(plan.entries)} for plan in plans]
        with self.link.reading_reply(Evidence(f"{self.name}()")):
            reply = self.link.request(
                answer,
                op="play",
                name=self.name,
                plans=marshal.dumps(packed),
                side_questions=list(side_questions),
            )
            dialogues = [
                dialogue_from(self.name, plan, data, partial(self.link.failure, data["problem"]))
                for plan, data in zip(plans, reply["games"], strict=False)
            ]
            if dialogues[-1].ending == "stopped":
                dialogues[-1].must_not_crash()
            if len(dialogues) != len(plans):
                raise ValueError("games are missing")
        return dialogues

    def _run(
        self, cases: Cases, seed: int, watch_arguments: bool = False, loans: Loans | None = None
    ) -> tuple[Answers, dict[int, Any]]:
        only = show_call(self.name, cases.items[0]) if len(cases.items) == 1 else ""
        with self.link.reading_reply(Evidence(only)):
            reply = self._request(cases, seed=seed, watch_arguments=watch_arguments, loans=loans)
            distinct = [
                _Outcome(wire.decode(o.get("value")), clean(o.get("printed", "")), o.get("problem"))
                for o in reply["outcomes"]
            ]
            outcomes = Answers(distinct, reply["index"])
            problem = outcomes[-1].problem
            if problem and (len(outcomes.index) < len(cases.items) or problem["kind"] != "error"):
                raise self._problem(problem, cases.items[len(outcomes.index) - 1])
            in_range = set(outcomes.index) == set(range(len(distinct)))
            if len(outcomes.index) != len(cases.items) or not in_range:
                raise ValueError("answers are missing")
            return outcomes, {int(i): list(wire.decode(v)) for i, v in reply["changed"].items()}

    def _problem(self, problem: Problem, arguments: Arguments) -> Failure:
        return self.link.failure(problem, Evidence(show_call(self.name, arguments)))

    def _evidence(self, arguments: Arguments, got: _Outcome) -> Evidence:
        printed = got.printed.strip() if got.value is None else ""
        rows = [("printed", printed.rpartition("\n")[2])] if printed else []
        return Evidence(show_call(self.name, arguments), [*rows, ("returned", show(got.value))])

    def _mismatch(
        self, arguments: Arguments, got: _Outcome, expected: Any, note: str, symptom: str
    ) -> Failure:
        if got.problem:
            failure = self._problem(got.problem, arguments)
            failure.symptom = symptom
            return failure
        evidence = self._evidence(arguments, got)
        rows = [*evidence.rows, ("expected", f"{show(expected)} {note}".strip())]
        reason = explain.about_mismatch(got.value, expected, got.printed.strip())
        return Failure(
            Evidence(evidence.call, rows + differences(got.value, expected), reason=reason), symptom
        )


def _view(value: Any, on: Any, by: Any, arguments: Arguments) -> Any:
    try:
        return by(value, *arguments) if by else on(value) if on else value
    except (LookupError, TypeError, ValueError, AttributeError):  # an answer of the wrong kind
        return _UNFIT


def _symptom(outcome: _Outcome, view: Any) -> str:
    if outcome.problem:
        return f"raises {outcome.problem.get('type')}"
    if outcome.value is None and outcome.printed.strip():
        return "prints"
    return f"unfit {token(outcome.value)}" if view is _UNFIT else token(view)


class StudentCode:
    """`student.get_hint` is the student's function of that name."""

    def __init__(self, link: Link) -> None:
        self._link = link

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Do work that several of an exercise's rules need only once for each submission."""
        return self._link.once(key, make)

    def __getattr__(self, name: str) -> StudentFunction:
        if name.startswith("__"):
            raise AttributeError(name)
        return StudentFunction(self._link, name)


@dataclass(frozen=True)
class ReferenceFunction:
    oracle: Oracle
    name: str

    def __call__(self, *arguments: Any) -> Any:
        return self.answers([arguments])[0]

    def answers(self, cases: Iterable[Arguments]) -> list[Any]:
        found = self.oracle.answers(self.name, Cases.of(cases))
        return [found.distinct[position] for position in found.index]


class Reference:
    """`reference.get_hint` is the right solution. Students get only its recorded answers."""

    def __init__(self, oracle: Oracle) -> None:
        self._oracle = oracle

    def __getattr__(self, name: str) -> ReferenceFunction:
        if name.startswith("__"):
            raise AttributeError(name)
        return ReferenceFunction(self._oracle, name)
