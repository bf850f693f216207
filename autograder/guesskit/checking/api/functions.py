"""Let a check call a student's function: once, on many cases, or as a game."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NoReturn, TypeVar

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.checking.api.cases import Answers, Cases, named_in, values_of
from guesskit.checking.api.comparison import Comparison, Difference, holds_objects, with_items
from guesskit.checking.api.dialogue import Dialogue, dialogue_from
from guesskit.checking.api.drawn_plots import Plot, plots_from
from guesskit.checking.api.link import Link
from guesskit.checking.api.programs import lines_of
from guesskit.checking.api.remote import GlobalName
from guesskit.checking.api.rule_calls import Matcher
from guesskit.checking.api.values import clean, differences, same, show, value_key
from guesskit.checking.failure import Failure
from guesskit.feedback import explain
from guesskit.results.records import Doubt, Evidence
from guesskit.runtime import encoding
from guesskit.runtime.play import SIDE_QUESTIONS, SideQuestion
from guesskit.runtime.protocol import (
    BatchReply,
    CallBatch,
    InputQuestion,
    Outcome,
    Plan,
    Play,
    Problem,
)

T = TypeVar("T")
Arguments = tuple[Any, ...]
Respond = Callable[[str, str], str | None]  # It turns output and a prompt into the next entry.

_UNFIT = object()  # This is the view of an answer that `on` or `by` cannot work with.


class StudentFunction(GlobalName):
    """This is a function of the student's, or of the reference's, as a check sees it."""

    link: Link

    def __init__(self, link: Link, name: str) -> None:
        vars(self).update(link=link, name=name, __name__=name)

    def __repr__(self) -> str:
        return self.name

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        text = self.link.remote.format_call(self.name, arguments, named)
        return self.link.remote.use("call", text, self, *arguments, **named)

    def once(self, key: object, make: Callable[[], T]) -> T:
        """Call `make` only once for each hand-in, and share its result among the rules."""
        return self.link.once((self.name, key), make)

    def answer_was_chosen(self) -> None:
        """Hold the score if any point is lost, because the check guessed an answer to a prompt."""
        self.link.doubts_if_failed[:] = ["chosen_answer"]

    def add_note(self, text: str) -> None:
        """Tell the student something that costs no points."""
        self.link.notes[text] = self.link.notes.get(text, True) and self.link.test.hidden

    def depends_on(self) -> set[str]:
        """Return the global names that the exercise's code may use."""
        return set(self.link.connection.depends_on())

    def plots(self, /, *arguments: Any, **named: Any) -> list[Plot]:
        """Return what the call draws with matplotlib: a plot for each set of axes, at least one."""
        text = self.link.remote.format_call(self.name, arguments, named)
        reply = self.link.remote.attempt("draw", text, (self, *arguments), named)
        if reply.problem:
            raise self.link.failure(reply.problem, Evidence(text))
        return plots_from(self.link, reply.value, text)

    def answers(self, cases: Iterable[Arguments], seed: int = 0) -> list[Any]:
        """Return the value of each call. An exception in any call fails the rule.

        Another `seed` gives the calls other random numbers.
        """
        outcomes = self._values(cases := Cases.of(cases), seed=seed * len(cases.items))
        return [outcomes.distinct[position] for position in outcomes.index]

    def tally(self, cases: Iterable[Arguments]) -> list[tuple[Any, int]]:
        """Return each distinct answer with its count. The whole batch is seeded only once."""
        outcomes = self._values(Cases.of(cases), one_seed=True)
        return [(outcomes.distinct[i], times) for i, times in Counter(outcomes.index).items()]

    def keeps(self, cases: Iterable[Arguments], on: Callable[[Any], Any] | None = None) -> None:
        """Fail if a call changes an argument, or the part of it that `on` picks."""
        cases = Cases.of(cases)
        self.link.note_calls(self.name, cases, Matcher(unchanged=not on, is_guess=True))
        self._must_keep(cases, self._call_each(cases, watch=True), on)

    def makes_new_lists(self, *arguments: Any) -> None:
        """Fail if two calls return one and the same list."""
        self.answers([arguments])
        if self._call_each(Cases([arguments] * 2)).shared:
            reason = "Two calls returned the very same list, so the second changed the first's."
            raise Failure(Evidence(self._format(arguments), reason=reason), "one list")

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
        """Fail unless each call returns what the reference returns.

        `on(answer)` picks the part of an answer that counts; `by(answer, *arguments)` does so where
        that depends on the call. With `unchanged`, the arguments must stay as they were. `note`
        follows the expected answer in the message. With `printed`, each call must also print the
        same lines, or the same `printed(text)`. With `any_sequence`, a tuple, an array or a
        generator may stand for a list, and the other way round.
        """
        cases, link = Cases.of(cases), self.link
        any_sequence = any_sequence or link.reference_answers.any_sequence
        lines = printed if callable(printed) else lines_of if printed else None
        matcher = Matcher(on, by, lines, unchanged, any_sequence, note=note)
        link.note_calls(self.name, cases, matcher)
        right = StudentFunction(link.reference, self.name)
        link.reference.test.calls = link.test.calls  # Both then draw from the same seeds.
        theirs = right._call_each(cases, printed=bool(printed))
        own = self._call_each(cases, watch=unchanged, printed=bool(printed))
        is_equal = own.index == theirs.index and own.outcomes == theirs.outcomes
        # When the reference is verified, `on` and `by` are always run, to show a fault in them.
        if not is_equal or link.is_verifying or own.holds or theirs.holds:
            expected, got = right._decode_reference(cases, theirs), self._decode(own)
            self._compare(cases, got, expected, Comparison(link, any_sequence), on, by, note)
            if lines:
                self._compare_printed(cases, got, expected, lines, note)
        self._must_keep(cases, own)

    def fail(
        self, arguments: Arguments, answer: Any, reason: str, symptom: object = None
    ) -> NoReturn:
        """Fail the rule on a call whose answer the check has judged by itself."""
        evidence = self._evidence(arguments, Outcome(answer))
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
        shown = dialogue.shown(dialogue.turns)  # An `assert` may be about any of its turns.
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

        def answer(question: InputQuestion) -> str | None:
            return respond(clean(question.printed), clean(question.prompt)) if respond else None

        def allow_rerun(place: int, shown: Evidence, plan: Plan) -> None:
            before = plans[:place] if plan.follows else ()
            link.allow_rerun(shown, partial(self.play_all, [*before, plan], []))

        link, shown, dialogues = self.link, Evidence(f"{self.name}()"), []
        link.played.add(self.name)
        plain = list, tuple  # A check may give its entries as any sequence.
        sent = [p if type(p.entries) in plain else replace(p, entries=[*p.entries]) for p in plans]
        reply = link.send(Play(sent, self.name, list(side_questions)), shown, answer, fatal=False)
        with link.reading_reply(shown):
            for place, (plan, game) in enumerate(zip(plans, reply.games, strict=False)):
                explain_problem = partial(link.failure, game.problem or Problem("garbled"))
                on_shown = partial(allow_rerun, place)
                dialogues.append(dialogue_from(self.name, plan, game, explain_problem, on_shown))
            if link.tmp_dir:  # The student's `replay` would not have the check's files.
                dialogues = [replace(dialogue, can_replay=False) for dialogue in dialogues]
            if dialogues[-1].ending == "stopped":
                dialogues[-1].must_not_crash()
            if len(dialogues) != len(plans):
                raise ValueError("games are missing")
        return dialogues

    def _call_each(self, cases: Cases, seed: int = 0, **options: Any) -> BatchReply:
        """Make the calls in one request, as if one after another. `CallBatch` has the options."""
        link, count = self.link, len(cases.items)
        request = CallBatch(self.name, b"", len(cases.items[0]), **options)
        course_folder = os.fsencode(link.reference_answers.course_folder)
        # A path in a case must be converted for student code, so such a case is not sent as it is.
        if cases.is_plain and not (link.tmp_dir or course_folder in cases.compact):
            request.cases = cases.packed if request.watch else cases.compact
        else:
            encoded = [list(map(link.remote.encode, values_of(case))) for case in cases]
            request.cases = encoding.marshalled(encoded) or b""
            request.keywords = [list(named_in(case)) for case in cases]
        request.seed, link.test.calls = link.test.calls + seed, link.test.calls + count
        shown = Evidence(self._format(cases.items[0]) if count == 1 else "")
        reply = link.remote.send(request, shown)
        with link.reading_reply(shown, fatal=True):
            problem, made = reply.outcomes[reply.index[-1]].problem, len(reply.index)
            if problem and (made < count or problem.kind != "error"):
                failure = self._explain(problem, cases.items[made - 1])
                if problem.error_class:
                    raise failure
                link.stop(failure)
            if made != count or set(reply.index) != set(range(len(reply.outcomes))):
                raise ValueError("answers are missing")
        return reply

    def _decode(self, reply: BatchReply) -> Answers:
        """Return a batch's outcomes with their values decoded."""
        decode = self.link.remote.decode
        with self.link.reading_reply(Evidence(), fatal=True):
            found = [Outcome(decode(o.value), clean(o.printed), o.problem) for o in reply.outcomes]
        return Answers(found, reply.index)

    def _decode_reference(self, cases: Cases, reply: BatchReply) -> Answers:
        """Decode the reference's outcomes. An error among them is the course's fault."""
        if failure := self._raised(cases, reply):
            where = f"In the reference, {failure.evidence.place}: {failure.evidence.code}"
            raise GuesskitError(f"The reference fails on a check's case.\n{failure}\n{where}")
        return self._decode(reply)

    def _values(self, cases: Cases, **options: Any) -> Answers:
        """Return what the calls return, and fail the rule if one raises an exception."""
        self.link.note_calls(self.name, cases)
        if failure := self._raised(cases, reply := self._call_each(cases, **options)):
            raise failure
        outcomes = self._decode(reply)
        self.link.test.show(self._evidence(cases.items[-1], outcomes[-1]))
        return Answers([outcome.value for outcome in outcomes.distinct], outcomes.index)

    def _raised(self, cases: Cases, reply: BatchReply) -> Failure | None:
        """Return the failure of the smallest case that raised an exception, if any did."""
        problems = {place: one.problem for place, one in enumerate(reply.outcomes) if one.problem}
        if not problems:
            return None
        wrong = [number for number, place in enumerate(reply.index) if place in problems]
        got = Answers(reply.outcomes, reply.index)
        return _on_smallest(cases, wrong, lambda n: self._error_in(cases, got, n))

    def _error_in(self, cases: Cases, got: Answers, number: int) -> Failure:
        """Explain the exception that one case of a batch has raised."""
        problem = got[number].problem
        if got.index.index(got.index[number]) != number:
            # Calls that fail alike share a problem, which has the details of the first of them.
            is_built_in = isinstance(problem.error_class, str)
            is_same_text = is_built_in and encoding.ATOMS.issuperset(map(type, problem.args or ()))
            problem = replace(problem, values={}, message=problem.message if is_same_text else "")
        return self._explain(problem, cases.items[number])

    def _must_keep(self, cases: Cases, reply: BatchReply, on: Any = None) -> None:
        """Fail if the reply shows a changed argument, or a change in the part that `on` picks."""
        wrong: dict[int, list[Any]] = {}
        for number, changed in reply.changed.items():
            with self.link.reading_reply(Evidence(), fatal=True):
                case = cases.items[int(number)]
                before, after = values_of(case), values_of(case)
                for place, now in changed.items():
                    after[int(place)] = self.link.remote.decode(now)
            if not same([_view(one, on) for one in after], [_view(one, on) for one in before]):
                wrong[int(number)] = after
        if wrong:
            shown = cases.smallest(list(wrong))
            rows = [("afterwards", ", ".join(map(show, wrong[shown])))]
            reason = "The call changed its argument, which the caller still needs."
            evidence = Evidence(self._format(cases.items[shown]), rows, reason=reason)
            failure = Failure(evidence, fault := "changes an argument")
            failure.trait = fault, "Its answers are right, but it changes what it is given."
            raise failure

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
        """Fail on the smallest case whose answer differs. `agrees` explains the options."""
        if by:  # The view depends on the case, so equal answers cannot be compared together.
            each = range(len(cases.items))
            got, right = (Answers([own[n] for n in each], each) for own in (got, right))
        values, has_handles = [one.value for one in right.distinct], comparison.has_handles
        # Where data is expected, an object is unfit, since it could tell `on` whatever it asks.
        refuses_objects = has_handles and not holds_objects(values, iterators=False)

        def view_of(found: Outcome, case: Arguments) -> Any:
            if found.problem or (refuses_objects and holds_objects(found.value, iterators=False)):
                return _UNFIT
            value = with_items(found.value) if comparison.any_sequence else found.value
            return _view(value, on, by, case)

        views = list(map(view_of, got.distinct, cases.items))
        wanted = list(map(view_of, right.distinct, cases.items))
        for value, view in zip(values, wanted, strict=True):
            if view is _UNFIT:
                raise GuesskitError(f"`on` or `by` cannot work with the reference's {show(value)}.")
        pairs = dict.fromkeys(zip(got.index, right.index, strict=True))
        found = {(g, e): comparison.difference(views[g], wanted[e]) for g, e in pairs}
        wrong = {pair for pair, difference in found.items() if difference}
        if not wrong:
            return

        def mismatch(n: int) -> Failure:
            if got[n].problem:
                return self._error_in(cases, got, n)
            part = None if on or by else found[got.index[n], right.index[n]]
            return self._mismatch(cases.items[n], got[n], right[n].value, note, part)

        symptoms = list(map(_symptom, got.distinct, views))
        text = "\n".join([symptoms[place] for place in got.index])
        every_pair = enumerate(zip(got.index, right.index, strict=True))
        failure = _on_smallest(cases, [n for n, pair in every_pair if pair in wrong], mismatch)
        failure.symptom = digest(text.encode(errors="replace"), 64)
        raise failure

    def _compare_printed(
        self, cases: Cases, got: Answers, right: Answers, view: Callable[[str], Any], note: str
    ) -> None:
        """Fail on the smallest case that prints something other than the reference does."""

        @cache
        def differs(own: str, wanted: str) -> bool:
            return not same(_view(own, view), view(wanted))

        def mismatch(number: int) -> Failure:
            own, wanted = got[number].printed, right[number].printed
            rows = [("printed", own.rstrip()[:600] or "nothing")]
            rows.append(("expected", f"{wanted.rstrip()[:600]} {note}".rstrip()))
            difference = explain.describe_text_difference(own.rstrip(), wanted.rstrip())
            reason = difference if view is lines_of else ""
            evidence = Evidence(self._format(cases.items[number]), rows, reason=reason)
            return Failure(evidence, f"{number} prints {own}")

        every = range(len(cases.items))
        if wrong := [n for n in every if differs(got[n].printed, right[n].printed)]:
            raise _on_smallest(cases, wrong, mismatch)

    def _format(self, case: Arguments) -> str:
        """Return a call's source text for a message, and remember how to trace the call later."""
        text = self.link.remote.format_call(self.name, case, named_in(case))
        if (alone := Cases([case])).is_plain:
            self.link.allow_rerun(Evidence(text), partial(self._call_each, alone))
        return text

    def _explain(self, problem: Problem, arguments: Arguments) -> Failure:
        return self.link.failure(problem, Evidence(self._format(arguments)))

    def _evidence(self, arguments: Arguments, got: Outcome) -> Evidence:
        printed = got.printed.strip() if got.value is None else ""
        rows = [("printed", printed.rpartition("\n")[2])] if printed else []
        return Evidence(self._format(arguments), [*rows, ("returned", show(got.value))])

    def _mismatch(
        self, arguments: Arguments, got: Outcome, expected: Any, note: str, part: Difference | None
    ) -> Failure:
        got, expected = replace(got, value=with_items(got.value)), with_items(expected)
        evidence = self._evidence(arguments, got)
        rows = [*evidence.rows, ("expected", f"{show(expected)} {note}".strip())]
        if part and part.path and holds_objects(expected):
            reason = f"Objects are compared by their attributes: {part}"
            doubt = Doubt("unlike_objects") if part.is_private else None
            return Failure(Evidence(evidence.call, rows, reason=reason), doubt=doubt)
        reason = explain.describe_mismatch(got.value, expected, got.printed.strip())
        rows += differences(got.value, expected)
        return Failure(Evidence(evidence.call, rows, reason=reason))


def _on_smallest(cases: Cases, wrong: list[int], failure_of: Callable[[int], Failure]) -> Failure:
    """Return the failure of the smallest of the `wrong` cases.

    The first of them gives the symptom and any doubt, so no score depends on which case is shown.
    """
    first = failure_of(wrong[0])
    if (smallest := cases.smallest(wrong)) == wrong[0]:
        return first
    failure = failure_of(smallest)
    failure.first, failure.symptom, failure.doubt = first, first.symptom, first.doubt
    return failure


def _view(value: Any, on: Any, by: Any = None, arguments: Arguments = ()) -> Any:
    """Return the part of an answer that a check compares."""
    try:
        return by(value, *arguments) if by else on(value) if on else value
    except (LookupError, TypeError, ValueError, AttributeError):  # The answer is of the wrong kind.
        return _UNFIT


def _symptom(outcome: Outcome, view: Any) -> str:
    """Return a text that is equal for two outcomes that are wrong in the same way."""
    if outcome.problem:
        return f"raises {outcome.problem.type}"
    if outcome.value is None and outcome.printed.strip():
        return "prints"
    return f"unfit {value_key(outcome.value)}" if view is _UNFIT else value_key(with_items(view))
