"""Tell which names a draft's lines use and set, and rename them."""

import ast
import re
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from guesskit.feedback.repair.draft import (
    Draft,
    Line,
    block_end,
    draft_of,
    headers_above,
    keyword_of,
    parse_line,
    text_of,
)

_PLAIN_NUMBER_OR_TEXT = (int, float, str)


class LineNames(NamedTuple):
    """These are the names in one line."""

    places: list[tuple[int, str]]  # Each name is listed with its column, from left to right.
    reads: frozenset[str]
    sets: tuple[str, ...]  # A `def` line sets its parameters.
    defines: str  # the name of the function or class, if this line begins one
    imports: tuple[str, ...]
    constants: tuple[str, ...]  # These are the line's numbers and strings, written as source.


@lru_cache(maxsize=2**14)
def names_in(text: str) -> LineNames:
    places, reads, sets, imports, constants = [], set(), [], [], []
    defines = ""
    for node in ast.walk(parse_line(text) or ast.Pass()):
        match node:
            case ast.Name(name, ast.Store()) | ast.arg(name):
                places.append((node.col_offset, name))
                sets.append(name)
            case ast.Name(name):
                places.append((node.col_offset, name))
                reads.add(name)
            case ast.AugAssign(ast.Name(name)):
                reads.add(name)
            case ast.FunctionDef(name) | ast.ClassDef(name):
                places.append((text.index(" ") + 1, defines := name))
            case ast.AsyncFunctionDef(name):
                sets.append(name)
            case ast.Global(names) | ast.Nonlocal(names):
                places += [(m.start(), m[0]) for m in re.finditer(r"\w+", text) if m[0] in names]
            case ast.alias(name, other):
                imports.append(other or name.partition(".")[0])
            case ast.Constant(value) if type(value) in _PLAIN_NUMBER_OR_TEXT:
                constants.append(repr(value))
    if match := re.fullmatch(r"except .* as (\w+):", text):
        sets.append(match[1])
    elif text.startswith("case ") and text[-1] == ":":  # Any name in a pattern may be captured.
        sets += re.findall(r"\b[^\W\d]\w*", text)[1:]
    # Python 3.11 may give wrong columns inside an f-string.
    places = sorted((column, name) for column, name in places if text.startswith(name, column))
    return LineNames(places, frozenset(reads), (*sets,), defines, (*imports,), (*constants,))


def renamed(text: str, new_names: Mapping[str, str]) -> str:
    """Return a line with its variables renamed. `new_names` maps an old name to a new one."""
    for column, name in reversed(names_in(text).places):
        if name in new_names:
            text = text[:column] + new_names[name] + text[column + len(name) :]
    return text


def with_private_names(text: str, exercises: Collection[str]) -> str:
    """Rename a solution's functions that are no exercises, so that they replace no student's."""
    draft = draft_of(text)
    private = {names_in(line.text).defines for line in draft if not line.depth} - {"", *exercises}
    functions = [name for name in private if f"def {name}(" in text]  # Checks may name a class.
    new_names = {name: f"reference_{name}" for name in functions}
    return text_of([line._replace(text=renamed(line.text, new_names)) for line in draft])


def variables_of(lines: Iterable[Line]) -> list[str]:
    """Return the variables that these lines set, in order."""
    return list(dict.fromkeys(name for line in lines for name in names_in(line.text).sets))


def bound_in(lines: Iterable[Line]) -> set[str]:
    """Return every name that these lines give a value: variables, definitions and imports."""
    every = [names_in(line.text) for line in lines]
    return {name for names in every for name in (*names.sets, *names.imports, names.defines)} - {""}


def function_around(draft: Draft, index: int, depth: int | None = None) -> range:
    """Return the indexes of the outermost function round a line, or else of the whole draft."""
    headers = [*headers_above(draft, index, depth)][::-1]
    if depth is None:
        headers.append(index)
    start = next((n for n in headers if keyword_of(draft[n].text) == "def"), None)
    return range(len(draft)) if start is None else range(start, block_end(draft, start))


class Vocabulary(NamedTuple):
    """This is what an edit inside one function can be made of."""

    parameters: tuple[str, ...]
    variables: tuple[str, ...]  # These include the parameters, and the program's own globals.
    constants: tuple[str, ...]
    attributes: tuple[str, ...]  # The program sets these, as in `self.total = 0`.
    known: frozenset[str]  # Every name that has a value is here, except the built-in ones.


def vocabulary_of(draft: Draft, function: range, constants: Iterable[str] = ()) -> Vocabulary:
    """Collect what the lines of `function` can use. `constants` are added to their own."""
    lines = [draft[index] for index in function]
    outside = [line for line in draft if not line.depth and not names_in(line.text).defines]
    parameters = names_in(lines[0].text).sets if keyword_of(lines[0].text) == "def" else ()
    imported = [name for line in outside for name in names_in(line.text).imports if name.isupper()]
    variables = [*variables_of([*lines, *outside]), *imported]
    own = [text for line in lines for text in names_in(line.text).constants if len(text) < 20]
    attributes = (re.match(r"\w+\.(\w+) =", line.text) for line in draft)
    defined = {names_in(line.text).defines for line in draft}
    return Vocabulary(
        parameters,
        tuple(dict.fromkeys(variables)),
        tuple(dict.fromkeys([*own, *constants])),
        tuple(dict.fromkeys(match[1] for match in attributes if match)),
        frozenset(bound_in([*lines, *outside]) | defined),
    )


def name_of(statement: Draft) -> str:
    """Return the name that a top-level statement defines or assigns, or else an empty text."""
    names = names_in(next(line.text for line in statement if line.text[0] != "@"))
    is_assignment = len(statement) == 1 and len(names.sets) == 1
    return names.defines or (names.sets[0] if is_assignment else "")
