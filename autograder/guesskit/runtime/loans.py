"""Put lent helpers in place. The checking process answers them, so no solution is ever here."""

import marshal
import random
from collections.abc import Callable
from typing import Any

from guesskit.runtime import calls, wire
from guesskit.runtime.batches import maker_of
from guesskit.runtime.home import Home, Namespace

Message = dict[str, Any]


class Loans:
    def __init__(self, home: Home, consult: Callable[[Message], Any]) -> None:
        self.forms: dict[str, Message] = {}  # for each lent helper, how a student may call it
        self.ahead: dict[str, dict[bytes | None, bytes]] = {}  # answers that came with the cases
        self._home, self._consult = home, consult
        self._proxies: dict[tuple[int, str], object] = {}
        self._answers: list[dict[bytes | None, Callable[[], object]]] = []

    def forget_answers(self) -> None:
        """A helper that reads a file answers otherwise when the file changes."""
        for answers in self._answers:
            answers.clear()

    def put_in_place(self) -> None:
        for name, form in self.forms.items():
            if "value" in form:  # a variable, which the next statement may change again
                self._home.namespace[name] = wire.decode(form["value"])
                continue
            for names in self._home.namespaces():
                own, key = names.get(name), (id(names), name)
                is_open = callable(own) or (name not in names and names is self._home.namespace)
                if is_open and (own is None or own is not self._proxies.get(key)):
                    self._proxies[key] = names[name] = self._proxy(name, form, names)

    def _proxy(self, name: str, form: Message, namespace: Namespace) -> Callable[..., object]:
        own = namespace.get(name)
        signature = calls.parameters(own) if callable(own) else None
        or_globals: list[str | None] = form["or_globals"]
        positions = calls.passed_positions(own, or_globals) if callable(own) else None
        answers: dict[bytes | None, Callable[[], object]] = {}
        self._answers.append(answers)
        ahead = form.get("ahead", {})  # answers that came with the program
        by_text = form.get("by_text", {})  # and those that need no unpacking
        fewest = max(len(or_globals), 1)

        def refuse() -> object:
            raise TypeError(f"{name} cannot work with these arguments")

        def helper(*arguments: Any, **named: Any) -> object:
            text = arguments[0] if len(arguments) == 1 and not named else None
            if type(text) is str and text in by_text:
                return by_text[text]
            seed = 0
            if named and signature:
                arguments, named = signature.bind(*arguments, **named).args, {}
            if len(arguments) < fewest:
                if or_globals and not named:
                    passed = dict(zip(positions or range(len(arguments)), arguments, strict=False))
                    arguments = tuple(
                        passed[i] if i in passed else namespace.get(global_name or "")
                        for i, global_name in enumerate(or_globals)
                    )
                # Without arguments a helper may be drawing a secret, which must follow the seed.
                seed = 0 if arguments else random.getrandbits(32)
            key = calls.flat([arguments, named, seed] if named or seed else arguments)
            if form["exact"]:  # marshal would take an array for its bytes
                encoded = wire.encode([arguments, named], wire.EXACT)
                found = self._consult({"helper": name, "arguments": encoded, "seed": seed})
                value: Any = refuse() if found is None else wire.decode(marshal.loads(found))
                return iter(value) if form["is_generator"] else value
            if key is None or key not in answers:
                if not (answer := self.ahead.get(name, {}).get(key) or ahead.get(key)):
                    encoded = wire.encode([arguments, named])
                    answer = self._consult({"helper": name, "arguments": encoded, "seed": seed})
                answers[key] = refuse if answer is None else maker_of(answer)
            return answers[key]()

        return helper
