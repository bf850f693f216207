"""Read and write a stage's drawn_cases.json, which holds the cases of its strategies."""

import ast
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from guesskit._util import parsing
from guesskit._util.errors import GuesskitError, error_at
from guesskit.checking.api.cases import Cases, call, named_in
from guesskit.checking.strategies.identity import strategy_digest
from guesskit.checking.strategies.stand_in import Recipe
from guesskit.course import source
from guesskit.course.locate import PACK_FILE
from guesskit.course.pack import CASES_FILE
from guesskit.runtime import encoding

if TYPE_CHECKING:
    from guesskit.checking.api.link import TestState

DEFAULT_COUNT = 300
_FORMAT = 1
_ABOUT = "`guesskit build` drew these cases from the strategies in checks.py."


class Key(NamedTuple):
    """A key names one list of cases. A hidden test never shares a list with a public one."""

    strategy: str  # the strategy's digest
    hidden: bool
    max_examples: int


@dataclass
class Entry:
    """An entry has the cases for one key, as `written` makes them."""

    test: str  # the first test that uses them, which only helps a reader of the file
    written: list[Any]


class StoredCases:
    """This gives each strategy of one checks.py its cases, while a test of that file runs."""

    def __init__(self, checks_file: Path) -> None:
        self.checks_file, self.path = checks_file, checks_file.with_name(CASES_FILE)
        self.test: TestState | None = None  # It is None until a test begins.
        self.used: dict[Key, Entry] = {}
        # Only `guesskit build` sets this. It gets any stored cases, and returns those to use.
        self.draw: Callable[[Recipe, Key, list[Any] | None], list[Any]] | None = None
        self._count, self._cases = DEFAULT_COUNT, dict[Key, Cases]()

    def cases_of(self, recipe: Recipe) -> Cases:
        if not self.test:
            fix = "Pass the strategy itself to `agrees`, or use `@given`."
            message = f"a strategy has no cases outside a test. {fix}"
            raise error_at(self.checks_file, recipe.line, message)
        recipe.digest = recipe.digest or strategy_digest(recipe)
        if (key := Key(recipe.digest, self.test.hidden, self._count)) not in self._cases:
            found = self._in_file.get(key)
            if not (found := self.draw(recipe, key, found) if self.draw else found):
                raise self._not_drawn(recipe)
            with self._reading():
                self._cases[key] = Cases(map(_read, found))
            self._cases[key].draw_more = partial(_other_cases, recipe, found)
            self.used[key] = Entry(self.test.name, found)
        return self._cases[key]

    @contextmanager
    def counting(self, count: int | None) -> Iterator[None]:
        """Give each strategy this many cases inside the block, unless `count` is None."""
        before, self._count = self._count, count or self._count
        try:
            yield
        finally:
            self._count = before

    def begin_case(self) -> None:
        """Forget a test's earlier calls, so that a failure shows only the current case."""
        if self.test:
            self.test.earlier_calls.clear()

    @cached_property
    def _in_file(self) -> dict[Key, list[Any]]:
        if not self.path.exists():
            return {}
        with self._reading():
            data = json.loads(source.read_text(self.path))
            if data["format"] > _FORMAT:
                raise error_at(self.path, None, "it needs a newer guesskit. Upgrade guesskit.")
            return {Key(*(one[n] for n in Key._fields)): one["cases"] for one in data["strategies"]}

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, LookupError, TypeError, SyntaxError, RecursionError) as error:
            line = error.lineno if isinstance(error, json.JSONDecodeError) else None
            fix = "Restore it, or delete it and run `guesskit build` to draw new cases."
            if self._is_in_pack:
                fix = "Get a fresh copy of its folder."
            raise error_at(self.path, line, f"this file is damaged ({error}). {fix}") from None

    @property
    def _is_in_pack(self) -> bool:
        return (self.path.parents[1] / PACK_FILE).exists()

    def _not_drawn(self, recipe: Recipe) -> GuesskitError:
        cause = "it is new or has changed" if self.path.exists() else "that file does not exist"
        fix = f"Run `guesskit build` to draw them, and keep {CASES_FILE} with the course."
        if self._is_in_pack:
            cause, fix = "the pack is incomplete", "Get a fresh copy of its folder."
        message = f"this strategy has no cases in {CASES_FILE}, because {cause}. {fix}"
        return error_at(self.checks_file, recipe.line, message)


def draw(recipe: Recipe, count: int, seed: str) -> list[Any]:
    """Draw up to `count` cases with Hypothesis, and return them as `written` makes them."""
    if not find_spec("hypothesis"):
        message = "drawing cases needs Hypothesis. Run: python -m pip install hypothesis"
        raise error_at(recipe.stored.checks_file, recipe.line, message)
    from guesskit.checking.strategies.sampling import sample

    return sample(recipe, count, seed)


def _other_cases(recipe: Recipe, known: list[Any], count: int) -> list[tuple[Any, ...]]:
    texts = set(map(json.dumps, known))
    drawn = draw(recipe, count, f"others {recipe.digest}")
    return [_read(one) for one in drawn if json.dumps(one) not in texts]


def file_text(entries: Iterable[tuple[Key, Entry]]) -> str:
    """Return the text of a drawn_cases.json, with one case on each line."""
    listed = []
    for key, entry in entries:
        head = json.dumps({"test": entry.test, **key._asdict()})[:-1]
        lines = (json.dumps(one, ensure_ascii=not isinstance(one, str)) for one in entry.written)
        listed.append(f'{head}, "cases": [\n  ' + ",\n  ".join(lines) + "\n]}")
    body = ",\n".join(listed)
    return f'{{"format": {_FORMAT}, "about": "{_ABOUT}", "strategies": [\n{body}\n]}}\n'


def written(case: tuple[Any, ...]) -> Any:
    """Return a case as Python source, or else encoded. Raise a TypeError if it is not data."""
    if encoding.is_plain(case):
        with suppress(ValueError):  # A frozenset or a NaN has no literal.
            _read(text := repr(case))
            return text

    def refuse(value: object) -> None:
        raise TypeError(f"it gives {encoding.describe(value)}, and only data can be stored")

    named = {name: encoding.encode(value, refer=refuse) for name, value in named_in(case).items()}
    return {"arguments": encoding.encode([*case], refer=refuse)} | (
        {"named": named} if named else {}
    )


def _read(one: Any) -> tuple[Any, ...]:
    if isinstance(one, dict):
        named = {name: encoding.decode(value) for name, value in one.get("named", {}).items()}
        arguments = encoding.decode(one["arguments"])
        return call(*arguments, **named) if named else tuple(arguments)
    match parsing.parse(one).body:
        case [ast.Expr(ast.Tuple() as node)]:
            return ast.literal_eval(node)  # type: ignore[no-any-return]
    raise ValueError(f"{one} is no tuple of arguments")
