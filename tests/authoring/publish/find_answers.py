"""Print the exercises that some function of this guesskit's arena answers, whatever its name.

The argument is a JSON file with the cases of each exercise, as pairs of arguments and result.
"""

import contextlib
import inspect
import io
import json
import sys
from importlib import import_module
from itertools import permutations
from pathlib import Path

import guesskit.arena


def functions():
    """Yield each function, and each method of a class that needs no arguments."""
    root = Path(guesskit.arena.__file__).parent
    for path in sorted(root.rglob("[!_]*.py")):
        parts = path.relative_to(root).with_suffix("").parts
        if parts[0] in ("cells", "search"):  # These only display, or need a compiler.
            continue
        module = import_module(".".join(["guesskit.arena", *parts]))
        for value in vars(module).values():
            if getattr(value, "__module__", None) != module.__name__:
                continue
            if not inspect.isclass(value):
                yield value
            with contextlib.suppress(Exception):
                instance = value() if inspect.isclass(value) else None
                yield from (method for _, method in inspect.getmembers(instance, inspect.ismethod))


def wrappers(function, count):
    """Yield the ways in which a line of a student's could call a function, and use its result."""
    from guesskit.arena import rules

    games = [[], [rules.CodeGame()]] if "CodeGame" in rules.__all__ else [[]]
    for game in games:
        for order in permutations(range(count)):
            yield lambda *args, g=game, o=order: function(*g, *(args[i] for i in o))
        yield lambda guess, codes, g=game: sorted(map(len, function(*g, guess, codes).values()))
        yield lambda guess, codes, g=game: function(*g, guess, codes) / len(codes)
        yield lambda codes, guess, score, g=game: [
            code for code in codes if code in function(*g, [(guess, tuple(score))])
        ]


def answers(call, cases):
    with contextlib.suppress(Exception), contextlib.redirect_stdout(io.StringIO()):
        return all(json.loads(json.dumps(call(*args))) == result for args, result in cases)
    return False


if __name__ == "__main__":
    found, candidates = set(), list(functions())
    for name, cases in json.loads(Path(sys.argv[1]).read_bytes()).items():
        calls = (call for function in candidates for call in wrappers(function, len(cases[0][0])))
        if any(answers(call, cases) for call in calls):
            found.add(name)
    print(json.dumps(sorted(found)))
