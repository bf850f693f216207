"""A student's function, as a check calls it: once, on many cases, or as a game."""

import hashlib
import marshal
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NoReturn, TypeVar

from guesskit._util.errors import GuesskitError
from guesskit.checking.api.cases import Answers, Batch, Cases, named_in
from guesskit.checking.api.dialogue import Dialogue, Plan, dialogue_from, lines_of
from guesskit.checking.api.handles import Comparison, Difference, holds_objects, with_items
from guesskit.checking.api.link import Link, rerun_key
from guesskit.checking.api.plots import Plot, plots_from
from guesskit.checking.api.remote import Named, Outcome, uses_of
from guesskit.checking.api.values import clean, differences, same, show, value_key
from guesskit.checking.failure import Failure
from guesskit.feedback import explain
from guesskit.results.records import Doubt, Evidence
from guesskit.runtime import encoding
from guesskit.runtime.problems import Problem
from guesskit.runtime.side_questions import SIDE_QUESTIONS, SideQuestion

T = TypeVar("T")
Arguments = tuple[Any, ...]
Respond = Callable[[str, str], str | None]  # (what was printed, its prompt) -> the next entry

_UNFIT = object()


@dataclass(frozen=True)
class _Replies:
    """What a batch of calls gave: each distinct outcome, still encoded, and each case's index."""

    cases: Cases
    outcomes: list[dict[str, Any]]
    index: list[int]
    changed: dict[int, list[Any]]  # by case, its arguments afterwards
    shared: bool  # two calls in a row returned the very same list
    holds_objects: bool


class StudentFunction(Named):
    link: Link

    def __init__(self, link: Link, name: str) -> None:
        vars(self).update(link=link, name=name, __name__=name)

    def __repr__(self) -> str:
        return self.name

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return uses_of(self.link).call(self, self.name, arguments, named)

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Do work on this function that several rules need only once for each hand-in."""
        return self.link.once((self.name, key), make)

    def answer_was_chosen(self) -> None:
        """An answer that may change the game was made up, so a person looks if points are lost."""
        self.link.guesses[:] = ["chosen_answer"]

    def depends_on(self) -> set[str]:
        """The global names that the exercise's code may use."""
        return set(self.link.connection.depends_on())

    def plots(self, /, *arguments: Any, **named: Any) -> list[Plot]:
        """What the call draws with matplotlib: one for each set of axes, and at least one."""
        uses = uses_of(self.link)
        text = uses.spell(self.name, arguments, named)
        found = uses.outcome("draw", text, (self, *arguments), named)
        if found.problem:
            raise self.link.failure(found.problem, Evidence(text))
        return plots_from(self.link, found.value, text)

    def answers(self, cases: Iterable[Arguments], seed: int = 0) -> list[Any]:
        """Return what each call returns. An error in one fails the rule."""
        outcomes = self._values(cases := Cases.of(cases), seed=seed * len(cases.items))
        return [outcomes.distinct[position] for position in outcomes.index]

    def tally(self, cases: Iterable[Arguments]) -> list[tuple[Any, int]]:
        """Return each distinct answer with its count. The whole batch is seeded only once."""
        outcomes = self._values(Cases.of(cases), one_seed=True)
        return [(outcomes.distinct[i], times) for i, times in Counter(outcomes.index).items()]

    def keeps(self, cases: Iterable[Arguments], on: Callable[[Any], Any] | None = None) -> None:
        """The calls must leave their arguments, or what `on` picks from each, as they were."""
        self._must_keep(self._call_each(Cases.of(cases), watch=True), on)

    def makes_new_lists(self, *arguments: Any) -> None:
        """Two calls must not return one and the same list."""
        self.answers([arguments])
        if self._call_each(Cases([arguments] * 2)).shared:
            reason = "Two calls returned the very same list, so the second changed the first's."
            raise Failure(Evidence(self._spell(arguments), reason=reason), "one list")

    def _must_keep(self, replies: _Replies, on: Any = None) -> None:
        for position, after in sorted(replies.changed.items()):
            before = replies.cases.items[position]
            then = [_view(argument, on) for argument in _values_of(before)]
            if not same([_view(argument, on) for argument in after], then):
                rows = [("afterwards", ", ".join(map(show, after)))]
                reason = "The call changed its argument, which the caller still needs."
                call = self._spell(before)
                failure = Failure(Evidence(call, rows, reason=reason), "changes an argument")
                words = "Its answers are right, but it changes what it is given."
                failure.trait = "changes an argument", words
                raise failure

    def _values(self, cases: Cases, **options: Any) -> Answers:
        outcomes = self._decoded(self._call_each(cases, **options))
        for position, found in enumerate(outcomes.distinct):
            if found.problem:
                raise self._problem(found.problem, cases.items[outcomes.index.index(position)])
        self.link.test.show(self._evidence(cases.items[-1], outcomes[-1]))
        return Answers([found.value for found in outcomes.distinct], outcomes.index)

    def agrees(
        self,
        cases: Iterable[Arguments],
        *,
        on: Callable[[Any], Any] | None = None,
        by: Callable[..., Any] | None = None,
        unchanged: bool = False,
        note: str = "",
        printed: bool | Callable[[str], Any] = False,
        any_sequence: bool = False,
    ) -> None:
        """Each call must return what the reference returns.

        `on(answer)` picks the part of an answer that counts; `by(answer, *arguments)` does so where
        that depends on the call. With `unchanged`, the arguments must stay as they were. `note`
        follows the expected answer in the message. With `printed`, each call must also print the
        same lines, or the same `printed(text)`. With `any_sequence`, a tuple, an array or a
        generator may stand for a list, and the other way round.
        """
        cases, link = Cases.of(cases), self.link
        right = StudentFunction(link.reference, self.name)
        link.reference.test.calls = link.test.calls  # so that both draw from the same seeds
        theirs = right._call_each(cases, printed=bool(printed))
        own = self._call_each(cases, watch=unchanged, printed=bool(printed))
        # On the reference the views are still tried, so that a faulty one shows.
        is_equal = (own.index, own.outcomes) == (theirs.index, theirs.outcomes)
        if is_equal and not (link.shows_hidden or own.holds_objects or theirs.holds_objects):
            if self.name == link.exercise.name:
                link.batches.append(partial(self._batch, own, on or by))
            return self._must_keep(own)
        expected, got = right._values_or_fault(theirs), self._decoded(own)
        comparison = Comparison(any_sequence or link.reference_answers.any_sequence)
        self._compare(cases, got, expected, comparison, on, by, note)
        if printed:
            self._compare_printed(cases, got, expected, printed, note)
        return self._must_keep(own)

    def _compare(
        self,
        cases: Cases,
        got: Answers,
        right: Answers,
        comparison: Comparison,
        on: Any,
        by: Any,
        note: str,
    ) -> None:
        if by:  # each case is then compared alone
            each = range(len(cases.items))
            got, right = (Answers([own[n] for n in each], each) for own in (got, right))
        values = [one.value for one in right.distinct]
        may_be_objects = holds_objects(values, iterators=False)

        def view_of(found: Outcome, case: Arguments) -> Any:
            # Where data is expected, an object could tell `on` whatever it asks.
            is_object = not may_be_objects and holds_objects(found.value, iterators=False)
            if found.problem or is_object:
                return _UNFIT
            value = with_items(found.value) if comparison.any_sequence else found.value
            return _view(value, on, by, case)

        views = list(map(view_of, got.distinct, cases.items))
        wanted = list(map(view_of, right.distinct, cases.items))
        for unfit in (value for value, view in zip(values, wanted, strict=True) if view is _UNFIT):
            raise GuesskitError(f"`on` or `by` cannot work with the reference's {show(unfit)}.")
        pairs = list(zip(got.index, right.index, strict=True))
        found = {
            (g, e): comparison.difference(views[g], wanted[e]) for g, e in dict.fromkeys(pairs)
        }
        wrong = {pair for pair, difference in found.items() if difference}
        is_observed = self.name == self.link.exercise.name and not holds_objects(values)
        if is_observed:
            batch = Batch(cases, got, Answers(values, right.index), wrong, on or by)
            self.link.batches.append(lambda: batch)
        if wrong:
            first = next(i for i, pair in enumerate(pairs) if pair in wrong)
            tokens = list(map(_symptom, got.distinct, views))
            text = "\n".join([tokens[place] for place in got.index])
            symptom = hashlib.sha256(text.encode(errors="replace")).hexdigest()
            part = None if on or by else found[pairs[first]]
            failure = self._mismatch(cases.items[first], got[first], right[first].value, note, part)
            failure.symptom, failure.is_observed = symptom, is_observed
            raise failure

    def _compare_printed(
        self, cases: Cases, got: Answers, right: Answers, view: Any, note: str
    ) -> None:
        shown = lines_of if view is True else view
        for number, case in enumerate(cases):
            own, wanted = got[number].printed, right[number].printed
            if not same(_view(own, shown), shown(wanted)):
                rows = [("printed", own.rstrip()[:600] or "nothing")]
                rows.append(("expected", f"{wanted.rstrip()[:600]} {note}".rstrip()))
                reason = explain.about_text(own.rstrip(), wanted.rstrip()) if view is True else ""
                evidence = Evidence(self._spell(case), rows, reason=reason)
                raise Failure(evidence, f"{number} prints {own}")

    def _batch(self, replies: _Replies, view: Any) -> Batch:
        """Describe calls that were all right, for when another rule's failure is looked into."""
        got = self._decoded(replies)
        expected = Answers([one.value for one in got.distinct], got.index)
        return Batch(replies.cases, got, expected, set(), view)

    def _values_or_fault(self, replies: _Replies) -> Answers:
        """Decode the reference's replies. An error among them is the course's fault."""
        found = self._decoded(replies)
        for place, problem in enumerate(one.problem for one in found.distinct):
            if problem:
                failure = self._problem(problem, replies.cases.items[replies.index.index(place)])
                where = f"In the reference, {failure.evidence.place}: {failure.evidence.code}"
                raise GuesskitError(f"The reference fails on a check's case.\n{failure}\n{where}")
        return found

    def _spell(self, case: Arguments) -> str:
        text = uses_of(self.link).spell(self.name, case, named_in(case))
        if not self.link.tmp_dir and Cases([case]).is_plain:
            self.link.reruns[rerun_key(Evidence(text))] = partial(self._call_each, Cases([case]))
        return text

    def fail(
        self, arguments: Arguments, answer: Any, reason: str, symptom: object = None
    ) -> NoReturn:
        """Fail the rule on a call whose answer the check has judged by itself."""
        evidence = self._evidence(arguments, Outcome(answer, ""))
        raise Failure(replace(evidence, reason=reason), symptom)

    def play(
        self,
        entries: Sequence[str] = (),
        *,
        seed: int = 0,
        respond: Respond | None = None,
        after: Dialogue | None = None,
        side_questions: Sequence[SideQuestion] = SIDE_QUESTIONS,
    ) -> Dialogue:
        """Play one game: type the entries, then whatever `respond` returns. A crash fails it.

        With `after`, that game is played again first, and leaves its global variables behind. Once
        the entries are typed, a prompt that matches one of `side_questions` gets that one's answer.
        """
        plans = [Plan(after.keys, after.plan.seed, literal=True)] if after else []
        typed = [str(entry) for entry in entries]
        plans.append(Plan(typed, seed, None, bool(after), bool(respond), literal=True))
        dialogue = self.play_all(plans, side_questions, respond)[-1]
        dialogue.must_not_crash()
        shown = dialogue.shown(dialogue.turns)  # an `assert` may be about any of its turns
        lines = [replace(line, wrong=False) for line in shown.transcript]
        self.link.test.show(replace(shown, transcript=lines))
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

        self.link.played.add(self.name)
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
                dialogue_from(
                    self.name,
                    plan,
                    data,
                    partial(self.link.failure, data["problem"]),
                    partial(self._can_replay, plans[:place] if plan.follows else ()),
                )
                for place, (plan, data) in enumerate(zip(plans, reply["games"], strict=False))
            ]
            if self.link.tmp_dir:  # `replay` would not have the check's files
                dialogues = [replace(dialogue, can_replay=False) for dialogue in dialogues]
            if dialogues[-1].ending == "stopped":
                dialogues[-1].must_not_crash()
            if len(dialogues) != len(plans):
                raise ValueError("games are missing")
        return dialogues

    def _can_replay(self, before: Sequence[Plan], shown: Evidence, plan: Plan) -> None:
        if not self.link.tmp_dir:
            self.link.reruns[rerun_key(shown)] = partial(self.play_all, [*before, plan], [])

    def _call_each(
        self,
        cases: Cases,
        seed: int = 0,
        watch: bool = False,
        printed: bool = False,
        one_seed: bool = False,
    ) -> _Replies:
        """Make the calls in one request. The effect is that of making them one after another."""
        link, uses = self.link, uses_of(self.link)
        batch: dict[str, Any] = {"count": len(cases.items[0]), "keywords": None}
        if cases.is_plain and not (
            link.tmp_dir or link.reference_answers.is_named_in(cases.compact)
        ):
            batch["cases"] = cases.packed if watch else cases.compact
        else:
            batch["cases"] = encoding.marshalled(
                [[*map(uses.encode, _values_of(case))] for case in cases]
            )
            batch["keywords"] = [list(named_in(case)) for case in cases]
        batch |= {"seed": link.test.calls + seed, "watch": watch, "printed": printed}
        batch["one_seed"] = one_seed
        link.test.calls += len(cases.items)
        keyboard = uses.patched_input()
        only = self._spell(cases.items[0]) if len(cases.items) == 1 else ""
        with link.reading_reply(Evidence(only), fatal=True):
            answer = partial(uses.answer, keyboard)
            reply = link.request(answer, op="call", name=self.name, types=bool(keyboard), **batch)
            outcomes, index = reply["outcomes"], reply["index"]
            problem = outcomes[index[-1]].get("problem")
            if problem and (len(index) < len(cases.items) or problem["kind"] != "error"):
                failure = self._problem(problem, cases.items[len(index) - 1])
                if "class" in problem:
                    raise failure
                link.stop(failure)
            if len(index) != len(cases.items) or set(index) != set(range(len(outcomes))):
                raise ValueError("answers are missing")
            changed = {}
            for number, places in reply.get("changed", {}).items():
                before = enumerate(_values_of(cases.items[int(number)]))
                changed[int(number)] = [
                    uses.decode(places[str(n)]) if str(n) in places else old for n, old in before
                ]
            shared, holds = bool(reply.get("shared")), bool(reply.get("holds"))
            return _Replies(cases, outcomes, index, changed, shared, holds)

    def _decoded(self, replies: _Replies) -> Answers:
        decode = uses_of(self.link).decode
        with self.link.reading_reply(Evidence(), fatal=True):
            distinct = [
                Outcome(decode(one.get("value")), clean(one.get("printed", "")), one.get("problem"))
                for one in replies.outcomes
            ]
        return Answers(distinct, replies.index)

    def _problem(self, problem: Problem, arguments: Arguments) -> Failure:
        return self.link.failure(problem, Evidence(self._spell(arguments)))

    def _evidence(self, arguments: Arguments, got: Outcome) -> Evidence:
        printed = got.printed.strip() if got.value is None else ""
        rows = [("printed", printed.rpartition("\n")[2])] if printed else []
        return Evidence(self._spell(arguments), [*rows, ("returned", show(got.value))])

    def _mismatch(
        self, arguments: Arguments, got: Outcome, expected: Any, note: str, part: Difference | None
    ) -> Failure:
        if got.problem:
            return self._problem(got.problem, arguments)
        got, expected = replace(got, value=with_items(got.value)), with_items(expected)
        evidence = self._evidence(arguments, got)
        rows = [*evidence.rows, ("expected", f"{show(expected)} {note}".strip())]
        if part and part.path and holds_objects(expected):
            reason = f"Objects are compared by their attributes: {part}"
            doubt = Doubt("unlike_objects") if part.is_private else None
            return Failure(Evidence(evidence.call, rows, reason=reason), doubt=doubt)
        reason = explain.about_mismatch(got.value, expected, got.printed.strip())
        rows += differences(got.value, expected)
        return Failure(Evidence(evidence.call, rows, reason=reason))


def _view(value: Any, on: Any, by: Any = None, arguments: Arguments = ()) -> Any:
    try:
        return by(value, *arguments) if by else on(value) if on else value
    except (LookupError, TypeError, ValueError, AttributeError):  # an answer of the wrong kind
        return _UNFIT


def _symptom(outcome: Outcome, view: Any) -> str:
    if outcome.problem:
        return f"raises {outcome.problem.get('type')}"
    if outcome.value is None and outcome.printed.strip():
        return "prints"
    return f"unfit {value_key(outcome.value)}" if view is _UNFIT else value_key(with_items(view))


def _values_of(case: Arguments) -> list[Any]:
    return [*case, *named_in(case).values()]
