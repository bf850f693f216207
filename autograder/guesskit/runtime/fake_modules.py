"""Stand in for IPython and for `import guesskit` in a program that is being graded.

The real IPython takes half a second to start.
"""

import builtins
import json
import os
import re
import shlex
import sys
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType, SimpleNamespace

from guesskit.program.syntax import compile_cell
from guesskit.runtime.environment import display, do_nothing
from guesskit.runtime.execution import end_cell, remember_source, run_code
from guesskit.runtime.scope import Namespace, StudentScope

_PYLAB = "import numpy, matplotlib, numpy as np, matplotlib.pyplot as plt\nfrom pylab import *"
_NOT_FOR_GRADING = ("guesskit", "reference_solution", "assignments")
_IPYTHON_FOLDERS = list(getattr(find_spec("IPython"), "submodule_search_locations", []))
_TOOLS = "check hint play_my predict puzzle replay solution step_through"
_SHOWN = "HTML Markdown Latex Math Image Audio Video YouTubeVideo IFrame SVG Javascript JSON Code"


class FakeShell:
    """The magics that bind names or make files work. The others, and `!commands`, do nothing."""

    def __init__(self, scope: StudentScope) -> None:
        self._home = scope
        self.user_ns = scope.namespace

    def magic(self, text: str) -> None:
        self.run_line_magic(*text.lstrip("%").partition(" ")[::2])

    def run_line_magic(self, name: str, line: str = "") -> None:
        if name == "run":
            self._run(*_words(line))
        elif name == "cd" and line.strip():
            os.chdir(_words(line)[1][0])
        elif name == "reset":
            for known in [known for known in self.user_ns if not known.startswith("__")]:
                del self.user_ns[known]
        elif name == "xdel":
            del self.user_ns[_words(line)[1][0]]
        elif name == "pylab":
            exec(_PYLAB, self.user_ns)
        elif name in ("env", "set_env") and (
            found := re.fullmatch(r"(\w+)[ =]+(.+)", line.strip())
        ):
            os.environ[found[1]] = found[2]
        elif name == "store" and "-r" in line:
            raise PermissionError("`%store` reads from the student's own computer")

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name in ("writefile", "file"):
            options, [path] = _words(line)
            mode = "a" if options & {"-a", "--append"} else "w"
            with Path(path).open(mode, encoding="utf-8") as file:
                file.write(cell)

    def system(self, command: str) -> None:
        """No program can be started."""

    def getoutput(self, command: str) -> None:
        raise PermissionError("no program can be started in grading")

    def _run(self, options: set[str], arguments: list[str]) -> None:
        path = Path(arguments[0]).absolute()
        path = path if path.is_file() or path.suffix else path.with_name(f"{path.name}.py")
        if path.suffix == ".ipynb":
            for number, cell in enumerate(json.loads(path.read_bytes())["cells"], start=1):
                if cell["cell_type"] == "code":
                    text, name = "".join(cell["source"]), f"<cell {number} of {path.name}>"
                    remember_source(name, text)
                    for piece in compile_cell(text, name):
                        run_code(piece, self.user_ns)
                    end_cell(self.user_ns, None)
            return
        with tokenize.open(path) as file:
            code = compile(file.read(), str(path), "exec", dont_inherit=True)
        names: Namespace = self.user_ns
        if "-i" not in options:
            names = {"__name__": path.stem if "-n" in options else "__main__"}
            names["__file__"] = str(path)
            self._home.scripts.append(names)
        before, sys.argv = sys.argv, arguments
        sys.path.append(str(path.parent))
        try:
            exec(code, names)
        finally:
            sys.argv = before
            sys.path.remove(str(path.parent))
            self.user_ns.update({n: value for n, value in names.items() if not n.startswith("__")})


def _words(line: str) -> tuple[set[str], list[str]]:
    """A magic's options, and its other words."""
    words = shlex.split(line)
    return {word for word in words if word[:1] == "-"}, [w for w in words if w[:1] != "-"]


class _Refuser:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] in _NOT_FOR_GRADING:
            raise ModuleNotFoundError(f"{name} cannot be imported in grading", name=name)
        return None


def install(given: ModuleType, shell: FakeShell) -> None:
    """Leave of guesskit only this stage's given module, and a check() that does nothing."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "guesskit"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _Refuser())
    _package("guesskit", **dict.fromkeys(_TOOLS.split(), do_nothing), ready=lambda *names: True)
    _package("guesskit.given")
    _register(given)

    vars(builtins)["get_ipython"] = lambda: shell

    def get_ipython() -> FakeShell | None:
        """Return the stand-in shell to the graded program, and None to any other caller.

        Libraries get None because they would need features that the stand-in lacks.
        """
        return shell if sys._getframe(1).f_globals is shell.user_ns else None

    # The package itself is slow to import, but its other modules are the real ones.
    _package("IPython", get_ipython=get_ipython, version_info=(9, 0), __path__=_IPYTHON_FOLDERS)
    shown = dict.fromkeys(_SHOWN.split(), _shown)
    _package("IPython.display", clear_output=do_nothing, display=display, **shown)
    vars(sys.modules["IPython.display"])["__getattr__"] = _real_display


def _real_display(name: str) -> object:
    for part in () if name[0] == "_" else ("core.display_functions", "core.display", "lib.display"):
        with suppress(ImportError, AttributeError):
            return getattr(import_module(f"IPython.{part}"), name)
    raise AttributeError(name)


def _shown(data: object = "", *more: object, **options: object) -> SimpleNamespace:
    return SimpleNamespace(data=data)


def _package(name: str, **members: object) -> None:
    module = ModuleType(name)
    vars(module).update({"__path__": [], **members})
    _register(module)


def _register(module: ModuleType) -> None:
    sys.modules[module.__name__] = module
    parent, _, child = module.__name__.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
