"""Print the commands and public names of the guesskit that this Python has, as JSON.

Given an earlier listing, it looks up that listing's names, so it does not matter where each is
defined now. `guesskit.given` follows the pack that is nearest to the working folder.
"""

import inspect
import json
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path

STAGES = ["start", "warmer_colder", "shapes", "guess_it", "solver"]
MODULES = [
    "guesskit",
    "guesskit.checks",
    "guesskit.drawing",
    "guesskit.pytest_plugin",
    "guesskit.nbgrader",
    "guesskit.arena.cells",
    "guesskit.arena.rules",
    *(f"guesskit.given.{stage}" for stage in STAGES),
]
SINGLE_NAMES = ["guesskit.arena.plots:show_histograms", "guesskit.arena.referee:referee"]
# How the grader stores cases. No check has a use for them.
INTERNAL = {"Cases.packed", "Cases.compact", "Cases.name", "Cases.positions"}
INTERNAL |= {"StudentFunction.must_answer"}  # No page of the docs names it.


def commands(command, path="guesskit"):
    found = {path: {"arguments": [], "flags": {}}}
    for parameter in command.params:
        about = {
            "required": parameter.required,
            "takes_value": not getattr(parameter, "is_flag", False),
            "repeats": parameter.multiple or parameter.nargs == -1,
            "choices": _choices(parameter),
        }
        if parameter.param_type_name == "argument":
            found[path]["arguments"].append({"name": parameter.name, **about})
        else:
            found[path]["flags"] |= dict.fromkeys(parameter.opts + parameter.secondary_opts, about)
    for name, inner in getattr(command, "commands", {}).items():
        found |= commands(inner, f"{path} {name}")
    return found


def _choices(parameter):
    kind = getattr(parameter, "type_descriptor", None) or parameter.type  # by typer's version
    return [str(getattr(c, "value", c)) for c in getattr(kind, "choices", None) or []]


def public_names():
    for path in MODULES:
        module = import_module(path)
        for name in getattr(module, "__all__", None) or _defined_in(module):
            yield f"{path}:{name}"
            if inspect.isclass(value := getattr(module, name)):
                members = [f"{name}.{member}" for member in vars(value) if member[0] != "_"]
                yield from (f"{path}:{member}" for member in members if member not in INTERNAL)
    yield from SINGLE_NAMES


def _defined_in(module):
    return [
        name
        for name, value in vars(module).items()
        if name[0] != "_"
        and name != "TYPE_CHECKING"
        and (name.isupper() or getattr(value, "__module__", None) == module.__name__)
    ]


def parameters(names):
    """By name: its parameters, or None if it cannot be called. A name that is gone is left out."""
    found = {}
    for name in names:
        path, _, attributes = name.partition(":")
        try:
            value = reduce(getattr, attributes.split("."), import_module(path))
        except (ImportError, AttributeError):
            continue
        found[name] = _signature(value) if callable(value) else None
    return found


def _signature(function):
    return [
        {
            "name": p.name,
            "kind": p.kind.name,
            "required": p.default is p.empty and not p.kind.name.startswith("VAR_"),
        }
        for p in inspect.signature(function).parameters.values()
    ]


def main(earlier=None):
    from typer.main import get_command

    from guesskit.cli.app import application

    names = json.loads(Path(earlier).read_bytes())["names"] if earlier else public_names()
    listing = {"commands": commands(get_command(application())), "names": parameters(names)}
    print(json.dumps(listing, indent=1))


if __name__ == "__main__":
    # As in a notebook: beside a script, `guesskit.given` would find this repository's pack.
    del sys.modules["__main__"].__file__
    main(*sys.argv[1:])
