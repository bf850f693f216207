"""Answers the checks' requests about student code: the same in a child process and in a kernel."""

import inspect
import marshal
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from guesskit.program.blank import is_blank
from guesskit.runtime import calls, state
from guesskit.runtime.problems import problem_from
from guesskit.runtime.surroundings import Surroundings
from guesskit.runtime.watchdog import Watchdog

Message = dict[str, Any]
Ask = Callable[[Message], Any]  # a question to the checks, in the middle of a request

_MOST_SIDE_QUESTIONS = 40


class Runner:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace = namespace
        self.watchdog = Watchdog(namespace)
        self.around = Surroundings(namespace, self.watchdog)
        self.ask: Ask = lambda question: None
        self.loans: dict[str, dict[bytes | None, bytes]] = {}  # lent helpers' answers, sent ahead

    def handle(self, request: Message) -> Message:
        handlers = {"describe": self._describe, "call": self._call, "play": self._play}
        return handlers[request["op"]](request)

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

    def _describe(self, request: Message) -> Message:
        if request["name"] not in self.namespace:
            return {"state": "absent"}
        value = self.namespace[request["name"]]
        if not callable(value):
            return {"state": "overwritten", "type": type(value).__name__}
        code = getattr(inspect.unwrap(value), "__code__", None)
        return {"state": "blank" if code and is_blank(code) else "written"}

    def _call(self, request: Message) -> Message:
        name, count = request["name"], request["arguments"]
        self.loans = request.get("loans") or {}
        function = self.namespace.get(name)
        forms: dict[str, list[str | None]] = request["or_globals"]
        or_globals = forms.get(name, [])
        positions: list[int] | None = list(range(count))
        if not callable(function):
            return _refusal({"kind": "absent", "stack": [], "name": name})
        if not calls.accepts(function, count):
            positions = calls.passed_positions(function, or_globals)
        if positions is None:
            return _refusal(calls.wrong_signature(function, count))
        # A helper in the globals form needs the globals, even if this function has arguments.
        if or_globals and not all(
            calls.accepts(self.namespace.get(other), len(names)) for other, names in forms.items()
        ):
            function = calls.through_globals(function, self.namespace, or_globals, positions)

        names = state.reachable_names(self.namespace, name) | set(filter(None, or_globals))
        before = state.Snapshot(self.namespace, names)
        self.around.keyboard = lambda prompt: self.watchdog.stop("input", prompt=prompt[:200])
        limits = request["limits"]
        with self.running(limits):
            self.around.chance.start(request["seed"])
            try:
                return calls.call_batch(
                    function,
                    request["cases"],
                    self.namespace,
                    self.watchdog,
                    self.around,
                    limits["output_kb"] * 1000,
                    request.get("watch_arguments", False),
                )
            finally:
                before.restore()

    def _play(self, request: Message) -> Message:
        function = self.namespace.get(request["name"])
        if not callable(function):
            return {"games": [_unplayed({"kind": "absent", "stack": [], "name": request["name"]})]}
        if not calls.accepts(function, 0):
            return {"games": [_unplayed(calls.wrong_signature(function, 0))]}
        names = state.reachable_names(self.namespace, request["name"])
        before = state.Snapshot(self.namespace, names)
        games = []
        with self.running(request["limits"], steerable=True):
            try:
                for script in marshal.loads(request["scripts"]):
                    if not script["follows"]:
                        before.restore()
                    games.append(self._play_once(function, script, request, names))
                    if games[-1]["ending"] == "stopped":
                        break
            finally:
                before.restore()
        return {"games": games}

    def _play_once(
        self, function: Callable[[], object], script: Message, request: Message, names: set[str]
    ) -> Message:
        screen = self.around.screen
        game = _no_turns()
        waiting = list(script["entries"])
        side_questions = 0

        def keyboard(prompt: str) -> str:
            nonlocal side_questions
            question = prompt if prompt.strip(" >:") else "".join(screen.pieces[-4:])
            question = question.rstrip().rpartition("\n")[2][-300:]
            screen.write(prompt)
            for pattern, answer in request["side_questions"]:
                if side_questions < _MOST_SIDE_QUESTIONS and re.search(pattern, question):
                    side_questions += 1
                    screen.write(f"{answer}\n")
                    game["keys"].append(answer)
                    return str(answer)
            game["printed"].append(screen.take())
            game["prompts"].append(prompt)
            entry = waiting.pop(0) if waiting else None
            if entry is None and script["interactive"]:
                entry = self.consult({"printed": game["printed"][-1], "prompt": prompt})
            if entry is None:
                game["variables"] = state.peek(self.watchdog.student_frames(), names)
                self.watchdog.stop("asking")
            game["typed"].append(entry)
            game["keys"].append(entry)
            return str(entry)

        self.around.keyboard = keyboard
        self.around.clear(request["limits"]["output_kb"] * 1000)
        self.around.chance.start(script["seed"], script["steer"])
        self.watchdog.calls += 1
        problem = None
        try:
            function()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            problem = self.watchdog.release()
            if problem is None and not isinstance(error, SystemExit):
                problem = problem_from(error, self.namespace)
        problem = self.watchdog.release() or problem
        if len(game["printed"]) == len(game["typed"]):
            game["printed"].append(screen.take())
        kind = problem["kind"] if problem else "finished"
        ending = kind if kind in ("finished", "asking", "error") else "stopped"
        return {**game, "ending": ending, "problem": problem, "draws": self.around.chance.draws}


def _refusal(problem: Message) -> Message:
    return {"outcomes": [{"problem": problem}], "index": [0], "changed": {}}


def _unplayed(problem: Message) -> Message:
    return {**_no_turns(), "printed": [""], "draws": [], "ending": "stopped", "problem": problem}


def _no_turns() -> Message:
    """`keys` is all that was typed: the entries in `typed`, and the answers to side_questions."""
    return {"printed": [], "prompts": [], "typed": [], "keys": [], "variables": {}}
