"""Lend the reference's helpers to student code, without bringing their source into its process.

The reference runs in a sandbox of its own. A stand-in with the helper's name forwards each call
there, by way of the checking process, and a `Peer` at each end makes the call behave as a local
one. Data crosses as a copy, and what the call changes in it is changed in the original. Printed
text, `input()` and exceptions cross too. Any other object of the student's stays where it is, and
is used from afar. Of the reference's objects, only functions and iterators are handed out, since
others lead to its source.
"""

import builtins
import marshal
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guesskit.runtime import calls, encoding, folder
from guesskit.runtime.objects import ACTIONS
from guesskit.runtime.scope import Message, Namespace
from guesskit.runtime.watchdog import Stop, clock

if TYPE_CHECKING:
    from guesskit.runtime.runner import Runner

_MOST_AHEAD, _LONGEST_AHEAD = 10_000, 1000  # calls of one helper, and bytes of one call
_MOST_KEPT_BYTES = 30_000_000
# Any other built-in, such as `eval`, must not run beside the reference.
_DATA_TYPES = (bool, int, float, str, list, tuple, dict, set, frozenset)
_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHER_METHODS = "eq ne lt le gt ge neg pos abs invert index getitem setitem delitem contains len"
_OTHER_METHODS += " iter reversed bool hash int float round str repr format setattr delattr"


class Loans:
    def __init__(self, runner: "Runner") -> None:
        self.forms: dict[str, Message] = {}  # for each lent helper, how it is to be called
        self._runner = runner
        self._stand_ins: dict[tuple[int, str], object] = {}
        self._peers: dict[str, Peer] = {}  # by the stage whose reference is at the other end
        self._room = _MOST_KEPT_BYTES

    def serve(self, request: Message) -> Message:
        return self._peer(request["stage"]).serve(request["message"], request.get("helpers", ()))

    def put_in_place(self) -> None:
        scope = self._runner.scope
        for name, form in self.forms.items():
            if "value" in form:  # a variable, which the next statement may change again
                scope.namespace[name] = encoding.decode(form["value"])
                continue
            for names in scope.namespaces():
                own, key = names.get(name), (id(names), name)
                is_open = callable(own) or (name not in names and names is scope.namespace)
                if is_open and (own is None or own is not self._stand_ins.get(key)):
                    self._stand_ins[key] = names[name] = self._stand_in(name, form, names)

    def rehearse(self, helpers: Sequence[str], requests: Sequence[Message]) -> Message:
        """Make the checks' requests of the reference, and return what its helpers answered.

        Students' code will ask much the same. The answers are sent ahead, because a call to another
        process takes far longer than most helpers do.
        """
        namespace, answers = self._runner.scope.namespace, {name: list[Any]() for name in helpers}

        def noting(helper: Callable[..., object], found: list[Any]) -> Callable[..., object]:
            seen = set[bytes]()

            def note(*arguments: Any, **named: Any) -> object:
                key, value = (
                    None if named else encoding.marshalled(arguments),
                    helper(*arguments, **named),
                )
                has_room = len(seen) < _MOST_AHEAD
                if has_room and key and key not in seen and len(key) < _LONGEST_AHEAD:
                    seen.add(key)
                    if answer := _reusable(arguments, key, value):
                        found.append([key.decode("latin-1"), answer.decode("latin-1")])
                return value

            return note

        namespace.update({n: noting(namespace[n], answers[n]) for n in helpers if n in namespace})
        for request in requests:
            self._runner.handle({**request, "names": [], "reread": None})
        return answers

    def _peer(self, stage: str) -> "Peer":
        if stage not in self._peers:
            self._peers[stage] = Peer(self._runner, stage, is_lender=not self.forms)
        return self._peers[stage]

    def _stand_in(self, name: str, form: Message, namespace: Namespace) -> Callable[..., object]:
        own, or_globals = namespace.get(name), form["or_globals"]
        signature = calls.parameters(own) if callable(own) else None
        positions = calls.passed_positions(own, or_globals) if callable(own) else None
        kept: dict[bytes | None, bytes] = form["answers"]  # of a helper that `is_pure`
        is_pure, fewest, flat, loads = (
            form["is_pure"],
            len(or_globals),
            encoding.marshalled,
            marshal.loads,
        )

        by_text: dict[str, object] = {}  # the commonest call has one text, and needs no key

        def helper(*arguments: Any, **named: Any) -> object:
            text = arguments[0] if len(arguments) == 1 and not named else None
            if type(text) is str and text in by_text:
                return by_text[text]
            if named and signature:  # the student's `def` line may give them other names
                with suppress(TypeError):
                    bound = signature.bind(*arguments, **named)
                    arguments, named = bound.args, bound.kwargs
            if len(arguments) < fewest and not named:
                passed = dict(zip(positions or range(len(arguments)), arguments, strict=False))
                arguments = tuple(
                    passed[i] if i in passed else namespace.get(global_name or "")
                    for i, global_name in enumerate(or_globals)
                )
            key = flat(arguments) if is_pure and not named else None
            if key in kept:
                value = loads(kept[key])
                if type(text) is str and type(value) in encoding.ATOMS and fewest < 2:
                    by_text[text] = value
                return value
            started = clock()
            try:
                value = self._peer(form["stage"]).call_helper(name, arguments, named, is_pure)
            finally:
                self._runner.watchdog.exclude_time(clock() - started)
            if key and self._room > 0 and (answer := _reusable(arguments, key, value)):
                kept[key], self._room = answer, self._room - len(key) - len(answer) - 100
            return value

        helper.__name__ = helper.__qualname__ = name
        return helper


def _reusable(arguments: tuple[Any, ...], key: bytes, value: object) -> bytes | None:
    """Return a call's marshalled result if a copy can answer the same call again, or else None.

    The arguments and result must be plain data, the arguments must be unchanged, and the result
    must share no mutable part with them.
    """
    answer = encoding.marshalled(value)
    if not (
        answer and encoding.marshalled(arguments) == key and encoding.is_plain((arguments, value))
    ):
        return None
    if type(value) in encoding.ATOMS:
        return answer
    own, given = (set(map(id, changeable_parts(whole))) for whole in (value, arguments))
    return answer if own.isdisjoint(given) else None


def changeable_parts(value: Any, known: Collection[int] = ()) -> list[Any]:
    """Return each list, dictionary and the like in a value once, after those that it contains."""
    found: dict[int, Any] = {}

    def visit(part: Any) -> None:
        if type(part) in encoding.ATOMS or id(part) in found or id(part) in known:
            return
        if issubclass(type(part), list | tuple | dict | deque):
            inner = part.values() if isinstance(part, dict) else part
            for item in () if encoding.ATOMS.issuperset(map(type, inner)) else inner:
                visit(item)
        if encoding.can_change(part):
            found[id(part)] = part

    visit(value)
    return list(found.values())


class _Remote:
    """Stands for an object at the other end."""

    def __init__(self, peer: "Peer", number: int, kind: type) -> None:
        vars(self)["_guesskit_remote"] = peer, number, kind

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return vars(self)["_guesskit_remote"][2]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):
            raise AttributeError(name)
        return _ask(self, "getattr", self, name)


class _RemoteObject(_Remote):
    """Stands for a student's object in the other process, and forwards operators as well.

    The operator methods are added at the end of this module.
    """


class _RemoteFunction(_Remote):
    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return _ask(self, "call", self, *arguments, **named)


class _RemoteIterator(_Remote):
    def __iter__(self) -> "_RemoteIterator":
        return self

    def __next__(self) -> Any:
        return _ask(self, "next", self)


def _ask(remote: _Remote, action: str, /, *arguments: Any, **named: Any) -> Any:
    return vars(remote)["_guesskit_remote"][0].request(action, arguments, named)


class _Copies:
    """The changeable parts of one call's values, numbered alike at both ends."""

    def __init__(self, peer: "Peer") -> None:
        self._peer = peer
        self._parts: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._as_received: list[Any] = []
        self.leaves: int | None = None  # the id of a value that is not to be copied

    def pack(self, value: object) -> Message:
        """Encode a value, with its new parts and the parts that have changed since they came."""
        if id(value) == self.leaves:
            return {"parts": [], "changed": [], "value": self._peer.refer(value)}
        old = list(self._parts)
        contents = [[*(p.values() if isinstance(p, dict) else p)] for p in old if _has_parts(p)]
        new = changeable_parts((value, *map(tuple, contents)), self._numbers)
        for part in new:
            self._add(part)
        now = [self._encode(part, part) for part in old]
        changed = [[n, one] for n, one in enumerate(now) if repr(one) != repr(self._as_received[n])]
        parts = [self._encode(part, part) for part in new]
        return {"parts": parts, "changed": changed, "value": self._encode(value, None)}

    def unpack(self, packed: Message) -> Any:
        for part in packed["parts"]:
            self._add(encoding.decode(part, self._resolve))
        self._as_received = packed["parts"]
        for number, now in packed["changed"]:
            encoding.overwrite(self._parts[number], encoding.decode(now, self._resolve))
        return encoding.decode(packed["value"], self._resolve)

    def _add(self, part: object) -> None:
        self._numbers[id(part)] = len(self._parts)
        self._parts.append(part)

    def _encode(self, value: object, itself: object) -> Any:
        def stays(part: object) -> bool:
            return part is not itself and id(part) in self._numbers

        def refer(part: object) -> Message:
            return {"part": self._numbers[id(part)]} if stays(part) else self._peer.refer(part)

        return encoding.encode(value, encoding.Crossing(stays, refer))

    def _resolve(self, kind: str, content: Any) -> Any:
        return self._parts[content] if kind == "part" else self._peer.resolve(kind, content)


def _has_parts(value: object) -> bool:
    return isinstance(value, list | dict | deque)


class Peer:
    def __init__(self, runner: "Runner", stage: str, is_lender: bool) -> None:
        self._runner, self._stage, self._is_lender = runner, stage, is_lender
        self._held: list[object] = []
        self._remotes: dict[int, _Remote] = {}
        self._shares_state = False  # chance and files cross with each message
        self._is_inexact = False  # something may have behaved otherwise than in one process

    def call_helper(self, name: str, arguments: Sequence[Any], named: Message, pure: bool) -> Any:
        self._shares_state = not pure
        return self.request("helper", [name, *arguments], named)

    def request(self, action: str, arguments: Sequence[Any], named: Message) -> Any:
        copies = _Copies(self)
        message = self._outgoing(copies, (tuple(arguments), tuple(named.items())), action=action)
        reply = self._runner.consult({"relay": message, "stage": self._stage})
        value = self._incoming(copies, reply)
        if "stopped" in reply:
            self._runner.watchdog.stop(reply["stopped"])
        if "raises" in reply:
            raise self._error(reply["raises"], *value)
        return value

    def serve(self, message: Message, helpers: Collection[str]) -> Message:
        copies, runner = _Copies(self), self._runner
        self._shares_state = "chance" in message
        if self._is_lender:
            runner.env.keyboard = lambda prompt: self.request("input", [prompt], {})
        try:
            arguments, named = self._incoming(copies, message)
            act = self._action(message["action"], arguments, helpers)
            value = act(*arguments, **dict(named))
            if message["action"] in ("getattr", "getitem") and encoding.can_change(value):
                copies.leaves = id(value)  # so that `bag.items.append(1)` changes the bag
            if not runner.watchdog.stopped:
                return self._outgoing(copies, value)
        except Stop:
            pass
        except (Exception, SystemExit) as error:
            self._is_inexact |= isinstance(error, PermissionError | MemoryError)
            classes = [[kind.__module__, kind.__name__] for kind in type(error).__mro__]
            values = error.__reduce__()[1] if isinstance(error, OSError) else error.args
            return self._outgoing(copies, (values, tuple(vars(error).items())), raises=classes)
        # Student code stays stopped when this reply has gone. The reference is used again.
        stopped = runner.watchdog.release() if self._is_lender else runner.watchdog.stopped
        return self._outgoing(copies, None, stopped=stopped["kind"] if stopped else "time")

    def refer(self, value: object) -> Message:
        if issubclass(type(value), _Remote):
            return {"yours": vars(value)["_guesskit_remote"][1]}
        if any(value is kind for kind in _DATA_TYPES):
            return {"built_in": _DATA_TYPES.index(value)}
        role = "iterator" if isinstance(value, Iterator) else "function" if callable(value) else ""
        self._is_inexact |= not role or isinstance(value, type)
        if self._is_lender and not role:
            return {"opaque": encoding.describe(value)}
        number = next((n for n, held in enumerate(self._held) if held is value), len(self._held))
        self._held[number : number + 1] = [value]
        return {"mine": [number, role, type(value).__name__]}

    def resolve(self, kind: str, content: Any) -> Any:
        if kind != "mine":
            return self._held[content] if kind == "yours" else _DATA_TYPES[content]
        number, role, name = content
        proxy = {"iterator": _RemoteIterator, "function": _RemoteFunction}.get(role, _RemoteObject)
        # So that `isinstance(point, Point)` holds for the class of that name at this end.
        namesake = self._runner.scope.namespace.get(name) or vars(builtins).get(name)
        made = proxy(self, number, namesake if isinstance(namesake, type) else proxy)
        return self._remotes.setdefault(number, made)

    def _action(self, action: str, arguments: Sequence[Any], helpers: Collection[str]) -> Any:
        if not self._is_lender:
            return builtins.input if action == "input" else ACTIONS[action]
        if action == "helper" and arguments[0] in helpers:
            spaces = self._runner.scope.namespaces()
            helper = next(names[arguments[0]] for names in spaces if arguments[0] in names)
            return lambda _, /, *others, **named: helper(*others, **named)
        if action not in ("call", "next"):
            self._is_inexact = True
            raise AttributeError("this comes from a lent helper, and cannot be looked into")
        return ACTIONS[action]

    def _outgoing(self, copies: _Copies, value: object, **about: object) -> Message:
        runner = self._runner
        try:
            message = copies.pack(value)
        except RecursionError:  # it contains itself
            message, self._is_inexact = {"parts": [], "changed": [], "value": None}, True
        if self._is_lender:
            message["printed"] = runner.env.stdout.take()
        if self._shares_state:
            message["chance"] = runner.env.seeder.get_state()
            message["files"] = folder.changed_files(Path(runner.working_folder), runner.given)
        return {**message, **about, "inexact": self._is_inexact}

    def _incoming(self, copies: _Copies, message: Message) -> Any:
        runner = self._runner
        if "chance" in message:
            runner.env.seeder.set_state(message["chance"])
            folder.apply_changes(Path(runner.working_folder), runner.given, message["files"])
        if message.get("printed"):
            sys.stdout.write(message["printed"])
        return copies.unpack(message) if "parts" in message else None

    def _error(self, classes: list[Any], values: Any, attributes: Any) -> BaseException:
        """Make the exception again, with this end's own class of that name if it has one."""
        kind: Any = BaseException
        for module, name in reversed(classes[:-1]):
            spaces = self._runner.scope.namespaces() if module == "__main__" else []
            spaces.append(getattr(sys.modules.get(module), "__dict__", {}))
            found = next((names[name] for names in spaces if name in names), None)
            is_known = isinstance(found, type) and issubclass(found, BaseException)
            kind = found if is_known else type(name, (kind,), {"__module__": module})
        error: BaseException = kind.__new__(kind)
        error.args = tuple(values)
        with suppress(TypeError):
            error = kind(*values) if kind.__module__ == "builtins" else error
        vars(error).update(attributes)
        return error


def _forwarded(action: str, is_reflected: bool = False) -> Callable[..., Any]:
    if is_reflected:
        return lambda remote, other: _ask(remote, action, other, remote)
    return lambda remote, *others: _ask(remote, action, remote, *others)


for _name in _OTHER_METHODS.split():
    setattr(_RemoteObject, f"__{_name}__", _forwarded(_name))
for _name in _OPERATORS.split():
    setattr(_RemoteObject, f"__{_name}__", _forwarded(_name))
    setattr(_RemoteObject, f"__r{_name}__", _forwarded(_name, is_reflected=True))
