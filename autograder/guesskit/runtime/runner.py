"""Answers the checks' requests about student code: the same in a child process and in a kernel."""

import inspect
import marshal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from guesskit.program.blank import is_blank
from guesskit.runtime import calls, state
from guesskit.runtime.home import Home, Namespace
from guesskit.runtime.loans import Loans
from guesskit.runtime.play import play_once, unplayed
from guesskit.runtime.surroundings import Surroundings, finish
from guesskit.runtime.watchdog import Watchdog

Message = dict[str, Any]
Ask = Callable[[Message], Any]  # a question to the checks, in the middle of a request


class Runner:
    def __init__(self, namespace: Namespace, folder: str = "") -> None:
        self.home = Home(namespace, folder)
        self.watchdog = Watchdog(self.home)
        self.around = Surroundings(self.watchdog)
        self.ask: Ask = lambda question: None
        self.loans = Loans(self.home, self.consult)
        self.opening = ""  # what the program printed as it was loaded
        self.restore_folder: Callable[[], None] = lambda: None
        self._remembered: dict[str, object] = {}
        self._at_the_start: Namespace | None = None

    def handle(self, request: Message) -> Message:
        if request["op"] == "describe":
            return self.describe(request["name"])
        return {"call": self._call, "play": self._play, "run": self._run}[request["op"]](request)

    @contextmanager
    def running(self, limits: Message, steerable: bool = False) -> Iterator[None]:
        """Student code runs only inside this."""
        with (
            self.around.installed(steerable),
            self.watchdog.watching(limits["call_seconds"], limits["rule_seconds"]),
        ):
            yield

    def consult(self, question: Message) -> Any:
        self.watchdog.shielded = True
        try:
            return self.ask(question)
        finally:
            self.watchdog.shielded = False

    def run_step(self, step: Message) -> None:
        try:
            finish(eval(step["code"], self.home.namespace))
        finally:
            self.loans.put_in_place()

    def remember(self, exercises: Iterable[str]) -> None:
        """A function is still there to be graded after `all_codes = all_codes()`, or `del`."""
        for name in exercises:
            if callable(value := self.home.namespace.get(name)):
                self._remembered[name] = value

    def describe(self, name: str) -> Message:
        function = self._find(name)
        if function is None:
            return {"state": "overwritten" if name in self.home.namespace else "absent"}
        code = getattr(inspect.unwrap(function), "__code__", None)
        is_written = not (code and is_blank(code))
        needs = is_written and not calls.accepts(function, 0)
        return {"state": "written" if is_written else "blank", "needs_arguments": needs}

    def _find(self, name: str) -> Callable[..., object] | None:
        main, *modules = self.home.namespaces()
        found = [main.get(name), self._remembered.get(name), *(m.get(name) for m in modules)]
        return next((value for value in found if callable(value)), None)

    def _call(self, request: Message) -> Message:
        name, count = request["name"], request["arguments"]
        self.loans.ahead = request.get("loans") or {}
        forms: dict[str, list[str | None]] = request["or_globals"]
        or_globals = forms.get(name, [])
        positions: list[int] | None = list(range(count))
        if (function := self._find(name)) is None:
            return _refusal({"kind": "absent", "stack": [], "name": name})
        if not calls.accepts(function, count):
            positions = calls.passed_positions(function, or_globals)
        if positions is None:
            return _refusal(calls.wrong_signature(function, count))
        # A helper in the globals form needs the globals, even if this function has arguments.
        if or_globals and not all(
            calls.accepts(self._find(other), len(names)) for other, names in forms.items()
        ):
            own = getattr(function, "__globals__", {})
            namespace = own if self.home.owns(own) else self.home.namespace
            function = calls.through_globals(function, namespace, or_globals, positions)

        before = state.Snapshot(self.home, {*request["names"], *filter(None, or_globals)})
        self.around.keyboard = lambda prompt: self.watchdog.stop("input", prompt=prompt[:200])
        limits = request["limits"]
        with self.running(limits):
            self.around.chance.start(request["seed"])
            try:
                return calls.call_batch(
                    function,
                    request["cases"],
                    self.watchdog,
                    self.around,
                    limits["output_kb"] * 1000,
                    request.get("watch_arguments", False),
                )
            finally:
                before.restore()

    def _play(self, request: Message) -> Message:
        """Play a game that is a function."""
        if (function := self._find(request["name"])) is None:
            return {"games": [unplayed({"kind": "absent", "stack": [], "name": request["name"]})]}
        if not calls.accepts(function, 0):
            return {"games": [unplayed(calls.wrong_signature(function, 0))]}
        before = state.Snapshot(self.home, request["names"])

        def prepare(plan: Message) -> None:
            if not plan["follows"]:
                before.restore()

        try:
            return self._play_all(lambda game: function(), prepare, request)
        finally:
            before.restore()

    def _run(self, request: Message) -> Message:
        """Play a game that is a program. It is run `afresh`, or goes on from what was loaded."""
        namespace = self.home.namespace
        self._at_the_start = start = self._at_the_start or dict(namespace)

        def prepare(plan: Message) -> None:
            if request["afresh"]:
                namespace.clear()
                namespace.update(start)
                self.home.forget_modules()
                self.restore_folder()
                self.loans.put_in_place()

        return self._play_all(partial(self._run_steps, request), prepare, request)

    def _run_steps(self, request: Message, game: Message) -> None:
        """An error ends the game if it is in the game's own part. Elsewhere it fails alone."""
        self.around.screen.write(self.opening)
        first: Exception | None = None
        for step in request["steps"]:
            seconds = request["limits"]["call_seconds"] if step["asks"] else step["seconds"]
            self.watchdog.begin(seconds)
            try:
                self.run_step(step)
            except SystemExit:
                if step["asks"] or game["keys"]:
                    raise
            except Exception as error:
                if step["asks"] or (step["in_game"] and game["keys"]):
                    raise first if first and isinstance(error, NameError) else error from None
                first = first or (error if step["in_game"] else None)

    def _play_all(
        self,
        start: Callable[[Message], object],
        prepare: Callable[[Message], None],
        request: Message,
    ) -> Message:
        games = []
        with self.running(request["limits"], steerable=True):
            for plan in marshal.loads(request["plans"]):
                prepare(plan)
                games.append(
                    play_once(start, plan, request, self.around, self.watchdog, self.consult)
                )
                if games[-1]["ending"] == "stopped":
                    break
        return {"games": games}


def _refusal(problem: Message) -> Message:
    return {"outcomes": [{"problem": problem}], "index": [0], "changed": {}}
