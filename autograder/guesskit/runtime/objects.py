"""Keep the student's objects to which a check holds handles, and list what it may do with them.

A check can also ask for the contents of a matplotlib figure, which are sent as plain data.
"""

import builtins
import inspect
import operator
import sys
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum
from importlib import import_module
from itertools import islice
from typing import Any

from guesskit.runtime import encoding
from guesskit.runtime.protocol import Answerer, CallbackAnswer, CallbackQuestion, Encoded
from guesskit.runtime.scenarios import run_scenario

MAX_DRAINED = encoding.MAX_ITEMS // 2  # An iterator may have no end, so only so much is taken.


class ObjectTable:
    """The table encodes a child's values, and numbers the objects that cannot be sent as copies."""

    def __init__(self, ask: Answerer, look_up: Callable[[str], object]) -> None:
        self._ask, self._look_up = ask, look_up
        self.kept: list[object] = []
        self._references: dict[int, Encoded] = {}  # The key is a kept object's id.
        self.classes: Collection[str] = ()  # These exercises of the stage are classes.

    def encode(self, value: object) -> Encoded:
        return encoding.encode(value, self._stays, self.refer)

    def decode(self, data: Encoded) -> Any:
        return encoding.decode(data, self._resolve)

    def refer(self, value: Any) -> Encoded:
        """Encode a reference to an object that stays in this process."""
        if issubclass(type(value), type) and issubclass(value, BaseException):
            return {"error_class": self.encode_error_class(value)}
        if issubclass(type(value), type) and _is_built_in(value):
            return {"built_in": value.__name__}
        return self._handle(value)

    def encode_error_class(self, kind: type) -> Any:
        """Encode a built-in class as its name, and any other as its number, name and bases."""
        if _is_built_in(kind):
            return kind.__name__
        errors = [base for base in type.mro(kind) if issubclass(base, BaseException)]
        own = [base for base in kind.__bases__ if base in errors and not _is_built_in(base)]
        bases = map(self.encode_error_class, [*own, next(filter(_is_built_in, errors))])
        return [self._handle(kind)["handle"][0], kind.__name__, list(bases)]

    def _handle(self, value: object) -> Encoded:
        if id(value) not in self._references:
            kind = "class" if issubclass(type(value), type) else "object"
            kind = "iterator" if issubclass(type(value), Iterator) else kind
            self._keep(value, {"handle": [len(self.kept), kind, encoding.describe(value)]})
        return self._references[id(value)]

    def _keep(self, value: object, reference: Encoded) -> None:
        self.kept.append(value)
        self._references[id(value)] = reference

    def _stays(self, value: object) -> bool:
        """Tell whether a value must stay in this process instead of being sent as a copy.

        An instance of an exercise's class stays, even if the class extends list or tuple.
        """
        if (kind := type(value)).__module__ == "builtins":
            return False
        names = (base.__name__ for base in type.mro(kind) if base.__module__ != "builtins")
        return id(value) in self._references or any(name in self.classes for name in names)

    def _resolve(self, kind: str, content: Any) -> Any:
        if kind == "handle":
            return self.kept[content]
        if kind == "name":
            return self._look_up(content)
        if kind == "iterator":
            return iter(self.decode(content), object())
        return getattr(builtins, content) if kind == "built_in" else self._make_callback(*content)

    def _make_callback(self, number: int, name: str) -> Callable[..., object]:
        """Return a function that has the checking process call one of the check's functions."""

        def callback(*arguments: object, **named: object) -> object:
            encoded = list(map(self.encode, arguments))
            question = CallbackQuestion(number, encoded, self.encode(named))
            answer: CallbackAnswer = self._ask(question)
            if answer.raises:
                error = getattr(builtins, answer.raises)(answer.message)
                error._from_callback = answer.error_number
                raise error
            return self.decode(answer.value)

        callback.__name__ = callback.__qualname__ = name
        self._keep(callback, {"callback": number})
        return callback


def _is_built_in(kind: Any) -> bool:
    return getattr(builtins, kind.__name__, None) is kind and kind.__module__ == "builtins"


def _attributes_to_compare(value: object) -> list[str] | None:
    """Return the attributes by which `agrees` compares an object, or None if there are none.

    These are its public attributes if it has any. `__iter__` stands for its items, and `__repr__`
    stands for the text that a library gives for its own object.
    """
    kind = type(value)
    if inspect.isroutine(value) or "too large" in encoding.describe(value):
        return None
    if isinstance(value, type | Enum):
        return ["name", "value"] if isinstance(value, Enum) else ["__name__"]
    members = {name: part for base in kind.__mro__[::-1] for name, part in vars(base).items()}
    slots = [name for name, part in members.items() if inspect.ismemberdescriptor(part)]
    stored = [*getattr(value, "_fields", ()), *getattr(value, "__dict__", ()), *slots]
    stored = [name for name in stored if hasattr(value, name) and not name.startswith("__")]
    public = [name for name in stored if name[0] != "_" and not callable(getattr(value, name))]
    module = sys.modules.get(kind.__module__)
    is_library = kind.__module__.partition(".")[0] in sys.stdlib_module_names
    if is_library or "-packages" in str(getattr(module, "__file__", "")):
        return public + ([] if " at 0x" in repr(value) else ["__repr__"]) or None
    computed = [n for n, part in members.items() if isinstance(part, property) and n[0] != "_"]
    return public or computed or (["__iter__"] if isinstance(value, Iterable) else stored)


def plots_of(drawn: Any) -> list[dict[str, Any]]:
    """Describe each set of axes in a figure, in some axes, or in a collection of either."""
    if isinstance(drawn, Iterable):
        return [plot for part in drawn for plot in plots_of(part)]
    every = drawn.axes if hasattr(drawn, "savefig") else [drawn]
    return [_plot(axes) for axes in every if axes.get_label() != "<colorbar>"]


def drawn_by(
    function: Callable[..., Any], /, *arguments: Any, **named: Any
) -> list[dict[str, Any]]:
    """Return the plots that a call makes, even if it shows or closes them."""
    pyplot: Any = sys.modules.get("matplotlib.pyplot") or import_module("matplotlib.pyplot")
    usual = pyplot.show, pyplot.close, pyplot.clf
    pyplot.close("all")  # Otherwise `plt.plot` would add to an earlier figure.
    pyplot.show = pyplot.close = pyplot.clf = lambda *arguments, **named: pyplot.figure()
    try:
        value = function(*arguments, **named)
        made = plots_of(map(pyplot.figure, pyplot.get_fignums()))
        return made or (plots_of(value) if hasattr(value, "axes") else [])
    finally:
        pyplot.show, pyplot.close, pyplot.clf = usual
        pyplot.close("all")


def _plot(axes: Any) -> dict[str, Any]:
    legend = axes.get_legend() or next(iter(axes.figure.legends), None)
    titles = [axes.get_title(place) for place in ("center", "left", "right")]
    scatters = [c for c in axes.collections if type(c).__name__ == "PathCollection"]
    bars = [c for c in axes.containers if type(c).__name__ == "BarContainer"]
    return {
        "title": next(filter(None, titles), axes.figure.get_suptitle()),
        "xlabel": axes.get_xlabel(),
        "ylabel": axes.get_ylabel(),
        "legend": [text.get_text() for text in legend.get_texts()] if legend else [],
        "xticks": [text.get_text() for text in axes.get_xticklabels()],
        "yticks": [text.get_text() for text in axes.get_yticklabels()],
        "series": [
            *(
                _series(_line_kind(line), line, line.get_xdata(), line.get_ydata())
                for line in axes.lines
                if line.get_transform() == axes.transData  # This leaves out `axhline` and the like.
            ),
            *(_series("points", dots, *dots.get_offsets().T) for dots in scatters),
            *map(_bars, bars),
        ],
    }


def _line_kind(line: Any) -> str:
    return "points" if line.get_linestyle() == "None" else "line"


def _bars(bars: Any) -> dict[str, Any]:
    across = int(bars.orientation == "horizontal")
    return _series("bars", bars, [bar.get_center()[across] for bar in bars], bars.datavalues)


def _series(kind: str, artist: Any, x: Any, y: Any) -> dict[str, Any]:
    label, array = str(artist.get_label()), sys.modules["numpy"].asarray
    label = "" if label.startswith("_") else label
    return {"kind": kind, "label": label, "x": array(x).tolist(), "y": array(y).tolist()}


_BUILT_INS = ["getattr", "setattr", "delattr", "repr", "str", "format", "len", "bool", "hash"]
_BUILT_INS += ["iter", "reversed", "next", "int", "float", "round", "divmod", "dir"]
ACTIONS: dict[str, Callable[..., Any]] = {
    **{name.rstrip("_"): getattr(operator, name) for name in operator.__all__},
    **{name: getattr(builtins, name) for name in _BUILT_INS},
    # These use the real type, because `__class__` and `__instancecheck__` may say anything.
    "isinstance": lambda value, kind: kind in type.mro(type(value)),
    "issubclass": lambda one, kind: isinstance(one, type) and kind in type.mro(one),
    "drain": lambda items: list(islice(items, MAX_DRAINED)),
    "scenario": run_scenario,
    "fields": _attributes_to_compare,
    "plots": plots_of,
    "draw": drawn_by,
}
