"""Lend the reference's helpers to student code, without bringing their source into its process.

The reference runs in a sandbox of its own. A stand-in with the helper's name forwards each call
there through the checking process, and a `_Peer` at each end makes the call behave as a local one.
Data is sent as a copy, and what the call changes in the copy is changed in the original. Printed
text, `input()` and exceptions are passed on too. Any other object of the student's stays where it
is, behind a proxy. Of the reference's objects, only functions and iterators get a proxy, since
other objects could lead to its source.
"""

import builtins
import marshal
import sys
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from guesskit.runtime import calls, encoding, workdir
from guesskit.runtime.objects import ACTIONS
from guesskit.runtime.protocol import (
    Encoded,
    HelperMessage,
    LentHelper,
    RehearsalReply,
    Rehearse,
    ServeHelper,
    unpack,
)
from guesskit.runtime.scope import Namespace
from guesskit.runtime.watchdog import Stop, clock

if TYPE_CHECKING:
    from guesskit.runtime.runner import Runner

_MAX_REHEARSED_CALLS, _LONGEST_REHEARSED_CALL = 10_000, 1000
_MAX_KEPT_BYTES = 30_000_000
# Only these built-ins may be passed. Any other, such as `eval`, must not run beside the reference.
_DATA_TYPES = (bool, int, float, str, list, tuple, dict, set, frozenset)
_OPERATORS = "add sub mul truediv floordiv mod pow matmul and or xor lshift rshift"
_OTHER_METHODS = "eq ne lt le gt ge neg pos abs invert index getitem setitem delitem contains len"
_OTHER_METHODS += " iter reversed bool hash int float round str repr format setattr delattr"


class Lending:
    """This is one process's part in lending. Only a student's process has `helpers`."""

    def __init__(self, runner: "Runner") -> None:
        self.helpers: Sequence[LentHelper] = ()
        self._runner = runner
        self._stand_ins: dict[tuple[int, str], object] = {}
        self._peers: dict[str, _Peer] = {}  # There is one for each stage that lends.
        self._room = _MAX_KEPT_BYTES

    def serve(self, request: ServeHelper) -> HelperMessage:
        """Carry out a call that has come from the peer's process, and return its result."""
        runner = self._runner
        with nullcontext() if runner.is_running else runner.calling(request.limits):
            return self._peer(request.message.stage).serve(request.message, request.helpers)

    def install(self) -> None:
        """Bind each lent helper's name to its stand-in, wherever student code defines it."""
        scope = self._runner.scope
        for helper in self.helpers:
            if helper.is_variable:  # It gets a fresh copy, as a statement may have changed it.
                scope.namespace[helper.name] = encoding.decode(helper.value)
                continue
            for names in scope.namespaces():
                own, key = names.get(helper.name), (id(names), helper.name)
                belongs = callable(own) or (helper.name not in names and names is scope.namespace)
                if belongs and (own is None or own is not self._stand_ins.get(key)):
                    self._stand_ins[key] = names[helper.name] = self._make_stand_in(helper, names)

    def rehearse(self, request: Rehearse) -> RehearsalReply:
        """Make the checks' requests of the reference, and return what its helpers answered.

        Students' code will ask much the same. The answers are sent ahead, because a call to another
        process takes far longer than most helpers do.
        """
        namespace, reply = self._runner.scope.namespace, RehearsalReply({})

        def noting(helper: calls.Callee, answers: dict[str, str]) -> calls.Callee:
            seen = set[bytes]()

            def note(*arguments: Any, **named: Any) -> object:
                if named or len(seen) >= _MAX_REHEARSED_CALLS:
                    return helper(*arguments, **named)
                key, value = encoding.marshalled(arguments), helper(*arguments)
                if key and key not in seen and len(key) < _LONGEST_REHEARSED_CALL:
                    seen.add(key)
                    if answer := _reusable(arguments, key, value):
                        answers[key.decode("latin-1")] = answer.decode("latin-1")
                return value

            return note

        for name in namespace.keys() & request.helpers:
            namespace[name] = noting(namespace[name], reply.answers.setdefault(name, {}))
        for packed in request.requests:
            self._runner.handle(unpack(packed))
        return reply

    def _peer(self, stage: str) -> "_Peer":
        if stage not in self._peers:
            self._peers[stage] = _Peer(self._runner, stage, is_lender=not self.helpers)
        return self._peers[stage]

    def _make_stand_in(self, helper: LentHelper, namespace: Namespace) -> calls.Callee:
        """Return a function that is called like the student's own, and gives the lent answer."""
        own, or_globals, answers = namespace.get(helper.name), helper.or_globals, helper.answers
        signature, positions = calls.signature_of(own), calls.own_positions(own, or_globals)
        is_pure, fewest = helper.is_pure, len(or_globals)
        by_text: dict[str, object] = {}  # The commonest call passes one text, and needs no key.

        def stand_in(*arguments: Any, **named: Any) -> object:
            text = arguments[0] if len(arguments) == 1 and not named else None
            if type(text) is str and text in by_text:
                return by_text[text]
            if named and signature:  # The student's `def` line may name the parameters otherwise.
                with suppress(TypeError):
                    bound = signature.bind(*arguments, **named)
                    arguments, named = bound.args, bound.kwargs
            if len(arguments) < fewest and not named:
                passed = dict(zip(positions or range(len(arguments)), arguments, strict=False))
                arguments = tuple(
                    passed[i] if i in passed else namespace.get(global_name or "")
                    for i, global_name in enumerate(or_globals)
                )
            key = encoding.marshalled(arguments) if is_pure and not named else None
            if key and key in answers:
                value = marshal.loads(answers[key])
                if type(text) is str and type(value) in encoding.ATOMS and fewest < 2:
                    by_text[text] = value
                return value
            started, peer = clock(), self._peer(helper.stage)
            peer.shares_state = not is_pure
            try:
                value = peer.request("helper", (helper.name, *arguments), named)
            finally:
                self._runner.watchdog.exclude_time(clock() - started)
            if key and self._room > 0 and (answer := _reusable(arguments, key, value)):
                answers[key], self._room = answer, self._room - len(key) - len(answer) - 100
            return value

        stand_in.__name__ = stand_in.__qualname__ = helper.name
        return stand_in


def _reusable(arguments: tuple[Any, ...], key: bytes, value: object) -> bytes | None:
    """Return a call's marshalled result if it can be cached for the next such call, or None.

    The arguments and result must be plain data, the arguments must be unchanged, and the result
    must share no mutable part with them.
    """
    answer = encoding.marshalled(value)
    is_unchanged = answer and encoding.marshalled(arguments) == key
    if not (is_unchanged and encoding.is_plain((arguments, value))):
        return None
    if type(value) in encoding.ATOMS:
        return answer
    own, given = (set(map(id, _mutable_parts(whole))) for whole in (value, arguments))
    return answer if own.isdisjoint(given) else None


def _mutable_parts(value: Any, known: Collection[int] = ()) -> list[Any]:
    """List the lists, dictionaries and other mutable objects in a value, inner ones first."""
    found: dict[int, Any] = {}

    def visit(part: Any) -> None:
        if type(part) in encoding.ATOMS or id(part) in found or id(part) in known:
            return
        if issubclass(type(part), (list, tuple, dict, deque)):
            inner = part.values() if isinstance(part, dict) else part
            for item in () if encoding.ATOMS.issuperset(map(type, inner)) else inner:
                visit(item)
        if encoding.can_change(part):
            found[id(part)] = part

    visit(value)
    return list(found.values())


class _Proxy:
    """A proxy stands for an object in the peer's process, and fetches its attributes there."""

    def __init__(self, peer: "_Peer", number: int, kind: type) -> None:
        vars(self)["_guesskit_proxy"] = peer, number, kind

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return vars(self)["_guesskit_proxy"][2]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__array"):
            raise AttributeError(name)
        return _ask(self, "getattr", self, name)


class _ObjectProxy(_Proxy):
    """This proxy forwards operators too. Their methods are added at the end of the module."""


class _FunctionProxy(_Proxy):
    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        return _ask(self, "call", self, *arguments, **named)


class _IteratorProxy(_Proxy):
    def __iter__(self) -> "_IteratorProxy":
        return self

    def __next__(self) -> Any:
        return _ask(self, "next", self)


def _ask(proxy: _Proxy, action: str, /, *arguments: Any, **named: Any) -> Any:
    return vars(proxy)["_guesskit_proxy"][0].request(action, arguments, named)


class _Copies:
    """This numbers the mutable parts of one call's values, in the same order in both processes."""

    def __init__(self, peer: "_Peer") -> None:
        self._peer = peer
        self._parts: list[Any] = []
        self._numbers: dict[int, int] = {}  # The key is a part's id.
        self._as_received: list[Encoded] = []

    def write(self, message: HelperMessage, value: object) -> None:
        """Put a value in a message, along with any earlier mutable part that has changed since."""
        old = list(self._parts)
        containers = [part for part in old if isinstance(part, list | dict | deque)]
        contents = [tuple(p.values() if isinstance(p, dict) else p) for p in containers]
        new = _mutable_parts((value, *contents), self._numbers)
        for part in new:
            self._add(part)
        now = enumerate(self._encode(part, part) for part in old)
        changed = [(n, part) for n, part in now if repr(part) != repr(self._as_received[n])]
        parts = [self._encode(part, part) for part in new]
        message.value, message.parts, message.changed = self._encode(value, None), parts, changed

    def read(self, message: HelperMessage) -> Any:
        """Decode a message's value, and apply its changes to the parts that were sent earlier."""
        for part in message.parts:
            self._add(encoding.decode(part, self._resolve))
        self._as_received = message.parts
        for number, now in message.changed:
            encoding.overwrite(self._parts[number], encoding.decode(now, self._resolve))
        return encoding.decode(message.value, self._resolve)

    def _add(self, part: object) -> None:
        self._numbers[id(part)] = len(self._parts)
        self._parts.append(part)

    def _encode(self, value: object, itself: object) -> Encoded:
        """Encode a value. Each numbered mutable part in it, except `itself`, becomes its number."""

        if value is itself and (text := _join_texts(value)):
            return {"texts": text}

        def stays(part: object) -> bool:
            return part is not itself and id(part) in self._numbers

        def refer(part: object) -> Encoded:
            return {"part": self._numbers[id(part)]} if stays(part) else self._peer.refer(part)

        return encoding.encode(value, stays, refer)

    def _resolve(self, kind: str, content: Any) -> Any:
        if kind == "texts":
            return content.split("|")
        return self._parts[content] if kind == "part" else self._peer.resolve(kind, content)


def _join_texts(value: Any) -> str | None:
    """Return a long list of strings as one string, which is several times quicker to pass on."""
    if type(value) is not list or not 20 < len(value) < encoding.MAX_ITEMS:
        return None
    try:
        text = "|".join(value)
    except TypeError:
        return None
    return text if text.count("|") == len(value) - 1 and len(text) < encoding.LONGEST_TEXT else None


class _Peer:
    """A peer is one end of the calls between a student's process and one stage's reference.

    Each of the two processes has one, and either may call the other.
    """

    def __init__(self, runner: "Runner", stage: str, is_lender: bool) -> None:
        self._runner, self._stage, self._is_lender = runner, stage, is_lender
        self._kept: list[object] = []  # The other process has proxies for these.
        self._proxies: dict[int, _Proxy] = {}
        self.shares_state = False  # Each message carries the random state and the changed files.
        self._is_inexact = False

    def request(self, action: str, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """Have the peer perform `action`, such as "helper" or "getattr", on these arguments.

        Return its result, or raise its exception. If it was stopped there, stop the caller too.
        """
        copies = _Copies(self)
        message = self._write(copies, (arguments, tuple(named.items())), action=action)
        reply: HelperMessage = self._runner.ask(message)
        value = self._read(copies, reply)
        if reply.stopped:
            self._runner.watchdog.stop(reply.stopped)
        if reply.raises:
            raise self._rebuild_error(reply.raises, *value)
        return value

    def serve(self, message: HelperMessage, helpers: Collection[str]) -> HelperMessage:
        """Perform the action that the peer has requested, and return its result or failure.

        Of the reference's functions, only those named in `helpers` may be called.
        """
        copies, watchdog = _Copies(self), self._runner.watchdog
        self.shares_state = message.random_state is not None
        if self._is_lender:
            self._runner.env.keyboard = lambda prompt: self.request("input", (prompt,), {})
        try:
            arguments, named = self._read(copies, message)
            value = self._find_action(message.action, arguments, helpers)(*arguments, **dict(named))
            if not watchdog.stopped:
                # A part of an object is not copied, so that `bag.items.append(1)` changes the bag.
                is_part = message.action in ("getattr", "getitem") and encoding.can_change(value)
                return self._write(None if is_part else copies, value)
        except Stop:
            pass
        except (Exception, SystemExit) as error:
            self._is_inexact |= isinstance(error, PermissionError | MemoryError)
            classes = [(str(kind.__module__), kind.__name__) for kind in type(error).__mro__]
            values = error.__reduce__()[1] if isinstance(error, OSError) else error.args
            return self._write(copies, (values, tuple(vars(error).items())), raises=classes)
        # Student code stays stopped after this reply, but the reference will be called again.
        stopped = watchdog.release() if self._is_lender else watchdog.stopped
        return self._write(copies, None, stopped=stopped.kind if stopped else "time")

    def refer(self, value: object) -> Encoded:
        """Encode a reference to a value that is not copied."""
        if issubclass(type(value), _Proxy):
            return {"yours": vars(value)["_guesskit_proxy"][1]}
        if any(value is kind for kind in _DATA_TYPES):
            return {"built_in": _DATA_TYPES.index(value)}
        role = "iterator" if isinstance(value, Iterator) else "function" if callable(value) else ""
        self._is_inexact |= not role or isinstance(value, type)
        if self._is_lender and not role:
            return {"opaque": encoding.describe(value)}
        number = next((n for n, kept in enumerate(self._kept) if kept is value), len(self._kept))
        if number == len(self._kept):
            self._kept.append(value)
        return {"mine": [number, role, type(value).__name__]}

    def resolve(self, kind: str, content: Any) -> Any:
        """Return the object that a reference from the peer stands for, or a proxy for it."""
        if kind != "mine":
            return self._kept[content] if kind == "yours" else _DATA_TYPES[content]
        number, role, name = content
        proxy = {"iterator": _IteratorProxy, "function": _FunctionProxy}.get(role, _ObjectProxy)
        # The proxy claims this process's class of that name, so that `isinstance` holds.
        namesake = self._runner.scope.namespace.get(name) or vars(builtins).get(name)
        made = proxy(self, number, namesake if isinstance(namesake, type) else proxy)
        return self._proxies.setdefault(number, made)

    def _find_action(self, action: str, arguments: Sequence[Any], helpers: Collection[str]) -> Any:
        """Return the function that performs an action. A lender allows only calls and iteration."""
        if not self._is_lender:
            return builtins.input if action == "input" else ACTIONS[action]
        if action == "helper" and arguments[0] in helpers:
            helper: Any = self._runner.values_of(arguments[0])[0]
            return lambda _, /, *others, **named: helper(*others, **named)
        if action not in ("call", "next"):
            self._is_inexact = True
            raise AttributeError(
                "this object comes from a lent helper, so its attributes are hidden"
            )
        return ACTIONS[action]

    def _write(self, copies: _Copies | None, value: object, **fields: Any) -> HelperMessage:
        """Return a message with a copy of the value, or a reference to it if `copies` is None."""
        runner, message = self._runner, HelperMessage(self._stage, **fields)
        try:
            if copies:
                copies.write(message, value)
            else:
                message.value = self.refer(value)
        except RecursionError:  # The value contains itself.
            self._is_inexact = True
        if self._is_lender:
            message.printed = runner.env.stdout.take()
        if self.shares_state:
            message.random_state = runner.env.seeder.get_state()
            message.files = workdir.changed_files(Path(runner.working_folder), runner.given_files)
        message.inexact = self._is_inexact
        return message

    def _read(self, copies: _Copies, message: HelperMessage) -> Any:
        """Apply a message's random state, files and printed text here, and return its value."""
        runner = self._runner
        if message.random_state:
            runner.env.seeder.set_state(message.random_state)
        if message.files is not None:
            workdir.apply_changes(Path(runner.working_folder), runner.given_files, message.files)
        if message.printed:
            sys.stdout.write(message.printed)
        return copies.read(message)

    def _rebuild_error(self, classes: list[Any], values: Any, attributes: Any) -> BaseException:
        """Rebuild the peer's exception, using this process's classes where their names match."""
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
        return lambda proxy, other: _ask(proxy, action, other, proxy)
    return lambda proxy, *others: _ask(proxy, action, proxy, *others)


for _name in _OTHER_METHODS.split():
    setattr(_ObjectProxy, f"__{_name}__", _forwarded(_name))
for _name in _OPERATORS.split():
    setattr(_ObjectProxy, f"__{_name}__", _forwarded(_name))
    setattr(_ObjectProxy, f"__r{_name}__", _forwarded(_name, is_reflected=True))
