"""Answers the checks' requests about student code: the same in a child process and in a kernel."""

import inspect
import marshal
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

from guesskit.program.blank import is_blank, is_blank_class
from guesskit.runtime import calls, encoding, execution, folder
from guesskit.runtime.calls import Refused, play_once, unplayed
from guesskit.runtime.encoding import unpack_cases
from guesskit.runtime.environment import StudentEnvironment
from guesskit.runtime.lending import Loans
from guesskit.runtime.objects import ACTIONS, Objects
from guesskit.runtime.scope import GlobalsSnapshot, Message, Namespace, StudentScope
from guesskit.runtime.tracing import Tracer
from guesskit.runtime.watchdog import Stop, Watchdog

__all__ = ["Ask", "Message", "Runner"]

Ask = Callable[[Message], Any]  # a question to the checks, in the middle of a request


class Runner:
    def __init__(self, namespace: Namespace, own_folder: str = "") -> None:
        self.scope = StudentScope(namespace, own_folder)
        self.watchdog = Watchdog(self.scope)
        self.env = StudentEnvironment(self.watchdog)
        self.ask: Ask = lambda question: None
        self.loans = Loans(self)
        self.objects = Objects(self.consult, self._look_up)
        self.opening = ""  # what the program printed as it was loaded
        self.restore_folder: Callable[[], None] = lambda: None
        self.given: Mapping[str, bytes] = {}  # the stage's data files
        self.working_folder = own_folder
        self.written: list[str] = []  # the functions and classes that are starters while blank
        self._remembered: dict[str, object] = {}
        self._at_the_start: Namespace | None = None
        self._before_the_rule: list[GlobalsSnapshot] = []
        self._replaced: dict[str, Any] = {}  # the functions that a check has put others in place of
        self._is_running = False
        self._tracer: Tracer | None = None
        self._chance: Any = None  # as the last cell left it

    def handle(self, request: Message) -> Message:
        if request["op"] == "describe":
            return self.describe(request["name"], request.get("kind", "function"))
        act = getattr(self, f"_{request['op']}")
        if self._is_running:  # a callback is using student code in the middle of a call
            self.watchdog.paused = False
            try:
                return act(request)  # type: ignore[no-any-return]
            finally:
                self.watchdog.paused = True
        if request.get("reset"):
            self.reset()
        self._tracer = Tracer(self.scope, self.env) if request.get("trace") else None
        reply = self._among_files(act, request)
        if self._tracer:
            reply["trace"], self._tracer = self._tracer.record(), None
        return {**reply, "overran": self.watchdog.overran, "holds": self.objects.holds_any}

    def _among_files(self, act: Callable[[Message], Message], request: Message) -> Message:
        """Put the request's data files in the working folder, then run `act` on the request.

        Hidden files are added to the folder. If the request has its own `files`, the folder is
        reset to the given, hidden and requested files, and the reply lists the files that changed.
        """
        if request.keys().isdisjoint(("files", "hidden_files", "reread")):
            return act(request)
        place, hidden = Path(self.working_folder), request.get("hidden_files", {})
        files = {**self.given, **hidden, **request["files"]} if "files" in request else None

        def lay_out() -> None:
            (folder.write_files if files is None else folder.replace_data_files)(
                place, files or hidden
            )

        lay_out()
        if request.get("reread") and request["reread"][0]:
            self._reread(request)
            lay_out()
        reply = act(request)
        return reply if files is None else {**reply, "files": folder.changed_files(place, files)}

    def _reread(self, request: Message) -> None:
        steps, names = request["reread"]
        self._before_the_rule.append(GlobalsSnapshot(self.scope, {*request["names"], *names}))
        with self._one_call({**request, "types": False}):
            self.env.seeder.start(0)
            for code in steps:
                with suppress(Exception, SystemExit, Stop):
                    self.run_step({"code": code})
                self.watchdog.release()

    def reset(self) -> None:
        """Undo what a rule's calls have done to global variables and to files."""
        while self._before_the_rule:
            self._before_the_rule.pop().restore()
        self._replaced.clear()
        self.restore_folder()

    @contextmanager
    def running(self, limits: Message, is_game: bool = False) -> Iterator[None]:
        """Student code runs only inside this."""
        seconds = limits["call_seconds"], limits["rule_seconds"]
        with (
            self.env.installed(is_game),
            self.watchdog.watching(*seconds, limits.get("grace", 1)),
            self._tracer.recording() if self._tracer else nullcontext(),
        ):
            self._is_running = True
            try:
                yield
            finally:
                self._is_running = False

    def consult(self, question: Message) -> Any:
        self.watchdog.paused = True
        try:
            return self.ask(question)
        finally:
            self.watchdog.paused = False

    def run_step(self, step: Message) -> object:
        try:
            return execution.run_code(step["code"], self.scope.namespace)
        finally:
            self.loans.put_in_place()

    def remember(self, exercises: Iterable[str]) -> None:
        """A function is still there to be graded after `all_codes = all_codes()`, or `del`."""
        for name in exercises:
            if callable(value := self.scope.namespace.get(name)):
                self._remembered[name] = value

    def describe(self, name: str, kind: str = "function") -> Message:
        if kind not in ("function", "class"):
            values = [names[name] for names in self.scope.namespaces() if name in names]
            return {"state": "absent" if not values else "blank" if values[0] is ... else "written"}
        function = self._find(name)
        if function is None:
            return {"state": "overwritten" if name in self.scope.namespace else "absent"}
        if kind == "class":
            is_starter = name in self.written and is_blank_class(function)
            return {"state": "blank" if is_starter else "written"}
        code = getattr(inspect.unwrap(function), "__code__", None)
        is_written = not (code and is_blank(code))
        needs = is_written and not calls.accepts(function, 0)
        return {"state": "written" if is_written else "blank", "needs_arguments": needs}

    def _find(self, name: str) -> Callable[..., object] | None:
        main, *modules = self.scope.namespaces()
        found = [main.get(name), self._remembered.get(name), *(m.get(name) for m in modules)]
        return next((value for value in found if callable(value)), None)

    def _look_up(self, name: str, must_be_callable: bool = True) -> object:
        values = [names[name] for names in self.scope.namespaces() if name in names]
        if not must_be_callable and values:
            if values[0] is ...:
                raise Refused({"kind": "starter", "stack": [], "name": name})
            return values[0]
        if (function := self._replaced.get(name) or self._find(name)) is None:
            raise Refused({"kind": "absent", "stack": [], "name": name})
        return function

    def _adapted(self, name: str, function: Any, count: int, request: Message) -> Any:
        """Return the function, or a wrapper that passes some arguments in global variables."""
        forms: dict[str, list[str | None]] = request["or_globals"]
        or_globals = forms.get(name, [])
        positions: list[int] | None = list(range(count))
        if not calls.accepts(function, count):
            positions = calls.passed_positions(function, or_globals)
        if positions is None:
            raise Refused(calls.wrong_signature(function, count))
        # A helper in the globals form needs the globals, even if this function has arguments.
        if or_globals and not all(
            calls.accepts(self._find(other), len(names)) for other, names in forms.items()
        ):
            own = getattr(function, "__globals__", {})
            namespace = own if self.scope.owns(own) else self.scope.namespace
            return calls.through_globals(function, namespace, or_globals, positions)
        return function

    def _use(self, request: Message) -> Message:
        """Do one thing that a check asks for: look up a name, make a call, or use an operator."""
        action, objects, given = request["action"], self.objects, list[Any]()
        own = {"bind": self._bind, "look_up": self._value_of, "has": self._has}
        is_argument: list[int] = []

        def arguments_of() -> tuple[list[Any], Message]:
            return objects.decode(request["arguments"]), objects.decode(request["named"])

        def act() -> object:
            arguments, named = arguments_of()
            given.extend([*arguments, *named.values()])
            self.watchdog.calls += 1  # decoding them may have imported a library
            if action in ("call", "draw"):
                target, count = request["arguments"][0], len(arguments) - 1
                arguments[0] = self._ready_to_call(target, count, named, request)
            value = (own.get(action) or ACTIONS[action])(*arguments, **named)  # type: ignore[operator]
            is_argument.extend(
                i for i, a in enumerate(given) if a is value and encoding.can_change(a)
            )
            return value

        [reply] = self._call_each(act, [()], {**request, "printed": True})["outcomes"]
        if any(map(encoding.can_change, given)):
            arguments, named = arguments_of()
            changed = calls.changed_arguments([[*arguments, *named.values()]], [given], objects)
            reply["changed"] = changed.get("0", {})
        return {**reply, "is_argument": is_argument[0]} if is_argument else reply

    def _call(self, request: Message) -> Message:
        """Call a function on a batch of cases. Each case ends in the values of its `keywords`."""
        target, keywords = {"name": request["name"]}, request["keywords"]

        def cases_of() -> Iterable[Any]:
            cases = unpack_cases(request["cases"])
            return [*map(self.objects.decode, cases)] if keywords else cases

        ready = cache(lambda count, named: self._ready_to_call(target, count, named, request))
        remaining = iter(keywords or ())

        def call(*values: Any) -> object:
            named = tuple(next(remaining, ()))
            count = len(values) - len(named)
            by_name = dict(zip(named, values[count:], strict=True))
            return ready(count, named)(*values[:count], **by_name)

        function, cases = call, cases_of()
        with suppress(Refused):  # `call` then meets the same refusal, and reports it
            function = call if keywords else ready(request["count"], ())
        reply = self._call_each(function, cases, request)
        if request["watch"] and (keywords or encoding.marshalled(cases) != request["cases"]):
            reply["changed"] = calls.changed_arguments(cases_of(), cases, self.objects)
        return reply

    def _call_each(
        self, function: Callable[..., object], cases: Iterable[Any], request: Message
    ) -> Message:
        """Call the function on each case, and return the outcomes.

        Changes that the calls make to global variables last until the rule ends.
        """
        if not self._before_the_rule:
            passed = (other for names in request["or_globals"].values() for other in names if other)
            self._before_the_rule.append(GlobalsSnapshot(self.scope, {*request["names"], *passed}))
        env, watchdog = self.env, self.watchdog
        if self._is_running:
            printed, chance = env.stdout.take(), env.seeder.get_state()
            reply = calls.call_each(function, cases, request, self.objects, env, watchdog)
            env.seeder.set_state(chance)
            env.stdout.write(printed)
            return reply
        with self._one_call(request):
            env.seeder.start(request["seed"])
            return calls.call_each(function, cases, request, self.objects, env, watchdog)

    def _ready_to_call(
        self, target: Any, count: int, named: Iterable[str], request: Message
    ) -> Any:
        function, name = self.objects.decode(target), target.get("name")
        if name in request["or_globals"] and not named:
            return self._adapted(name, function, count, request)
        calls.refuse_to_call(function, count, named, self.written)
        return function

    def _bind(self, name: str, value: object) -> None:
        self._before_the_rule.append(GlobalsSnapshot(self.scope, [name]))
        self._replaced.setdefault(name, self._find(name))
        for names in [n for n in self.scope.namespaces() if name in n] or [self.scope.namespace]:
            names[name] = value

    def _value_of(self, name: str, must_be_callable: bool) -> object:
        """Look up a name and return `[value]`, or `[]` for a function, which is called by name."""
        value = self._look_up(name, must_be_callable)
        return [] if callable(value) and not isinstance(value, type) else [value]

    def _has(self, name: str) -> bool:
        return any(name in names for names in self.scope.namespaces())

    def _lend(self, request: Message) -> Message:
        """Do what the process at the other end of a lent helper asks for."""
        if self._is_running:
            return {"message": self.loans.serve(request)}
        with self._one_call(request):
            return {"message": self.loans.serve(request)}

    def _rehearse(self, request: Message) -> Message:
        return {"answers": self.loans.rehearse(request["helpers"], request["requests"])}

    @contextmanager
    def _one_call(self, request: Message) -> Iterator[None]:
        def keyboard(prompt: str) -> str:
            if not request.get("types"):
                self.watchdog.stop("input", prompt=prompt[:200])
            if (entry := self.consult({"input": prompt})) is None:
                self.watchdog.stop("more_input", prompt=prompt[:200])
            return str(entry)

        self.env.keyboard = keyboard
        self.env.clear(request["limits"]["output_kb"] * 1000)
        with self.running(request["limits"]):
            yield

    def _cell(self, request: Message) -> Message:
        self.env.seeder.uses_real_clock = True
        with self._one_call(request):
            if self._chance:
                self.env.seeder.set_state(self._chance)
            else:
                self.env.seeder.start(0)
            reply = execution.run_cell(request, self.env, self.watchdog)
            self._chance = self.env.seeder.get_state()
        return reply

    def _program(self, request: Message) -> Message:
        with execution.as_main(self.scope, request["argv"]):
            start = partial(execution.run_program, request["steps"], self.scope)
            return self._play_all(start, lambda plan: None, request)

    def _play(self, request: Message) -> Message:
        """Play a game that is a function."""
        if (function := self._find(request["name"])) is None:
            return {"games": [unplayed({"kind": "absent", "stack": [], "name": request["name"]})]}
        if not calls.accepts(function, 0):
            return {"games": [unplayed(calls.wrong_signature(function, 0))]}
        before = GlobalsSnapshot(self.scope, request["names"])
        # Taken among the stand-ins, or it would bring back the `sleep` of `from time import sleep`.
        at_the_start = cache(lambda: GlobalsSnapshot(self.scope, request["names"]))

        def prepare(plan: Message) -> None:
            snapshot = at_the_start()
            if not plan["follows"]:
                snapshot.restore()

        try:
            return self._play_all(lambda game: function(), prepare, request)
        finally:
            before.restore()

    def _run(self, request: Message) -> Message:
        """Play a game that is a program. It is run `afresh`, or goes on from what was loaded."""
        namespace = self.scope.namespace
        self._at_the_start = start = self._at_the_start or dict(namespace)

        def prepare(plan: Message) -> None:
            if request["afresh"]:
                namespace.clear()
                namespace.update(start)
                self.scope.forget_modules()
                self.restore_folder()
                self.loans.put_in_place()

        return self._play_all(partial(self._run_steps, request), prepare, request)

    def _run_steps(self, request: Message, game: Message) -> None:
        """An error ends the game if it is in the game's own part. Elsewhere it fails alone."""
        self.env.stdout.write(self.opening)
        first: Exception | None = None
        for step in request["steps"]:
            seconds = request["limits"]["call_seconds"] if step["asks"] else step["seconds"]
            self.watchdog.start_call(seconds)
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
        with self.running(request["limits"], is_game=request["op"] != "program"):
            for plan in marshal.loads(request["plans"]):
                prepare(plan)
                if self._tracer:
                    self._tracer.restart()
                games.append(play_once(start, plan, request, self.env, self.watchdog, self.consult))
                if games[-1]["ending"] == "stopped":
                    break
        return {"games": games}
