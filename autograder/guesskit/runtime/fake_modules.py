"""Give a program that is being graded fake `IPython` and `guesskit` modules.

The real IPython takes half a second to start, and the real guesskit would give away solutions.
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
_ENV_SETTING = re.compile(r"(\w+)[ =]+(.+)")
_BLOCKED_PACKAGES = ("guesskit", "reference_solution", "assignments")
_IPYTHON_FOLDERS = list(getattr(find_spec("IPython"), "submodule_search_locations", []))
_NOTEBOOK_CALLS = "check hint play_my predict puzzle replay solution step_through submit"
_MEDIA = "HTML Markdown Latex Math Image Audio Video YouTubeVideo IFrame SVG Javascript JSON Code"


class FakeShell:
    """This replaces IPython's shell. It runs only the magics that set variables or write files."""

    def __init__(self, scope: StudentScope) -> None:
        self._scope = scope
        self.user_ns = scope.namespace

    def magic(self, text: str) -> None:
        self.run_line_magic(*text.lstrip("%").partition(" ")[::2])

    def run_line_magic(self, name: str, line: str = "") -> None:
        if name == "run":
            self._run(*_split_arguments(line))
        elif name == "cd" and line.strip():
            os.chdir(_split_arguments(line)[1][0])
        elif name == "reset":
            for known in [known for known in self.user_ns if not known.startswith("__")]:
                del self.user_ns[known]
        elif name == "xdel":
            del self.user_ns[_split_arguments(line)[1][0]]
        elif name == "pylab":
            exec(_PYLAB, self.user_ns)
        elif name in ("env", "set_env") and (setting := _ENV_SETTING.fullmatch(line.strip())):
            os.environ[setting[1]] = setting[2]
        elif name == "store" and "-r" in line:
            raise PermissionError("`%store` reads from the student's own computer")

    def run_cell_magic(self, name: str, line: str, cell: str) -> None:
        if name in ("writefile", "file"):
            options, [path] = _split_arguments(line)
            mode = "a" if options & {"-a", "--append"} else "w"
            with Path(path).open(mode, encoding="utf-8") as file:
                file.write(cell)

    def system(self, command: str) -> None:
        """Ignore a `!command`, because no program can be started in grading."""

    def getoutput(self, command: str) -> None:
        raise PermissionError("no program can be started in grading")

    def _run(self, options: set[str], arguments: list[str]) -> None:
        path = Path(arguments[0]).absolute()
        path = path if path.is_file() or path.suffix else path.with_name(f"{path.name}.py")
        if path.suffix == ".ipynb":
            self._run_notebook(path)
        else:
            self._run_script(path, options, arguments)

    def _run_notebook(self, path: Path) -> None:
        for number, cell in enumerate(json.loads(path.read_bytes())["cells"], start=1):
            if cell["cell_type"] == "code":
                text, name = "".join(cell["source"]), f"<cell {number} of {path.name}>"
                remember_source(name, text)
                for code in compile_cell(text, name):
                    run_code(code, self.user_ns)
                end_cell(self.user_ns, None)

    def _run_script(self, path: Path, options: set[str], arguments: list[str]) -> None:
        with tokenize.open(path) as file:
            code = compile(file.read(), str(path), "exec", dont_inherit=True)
        names: Namespace = self.user_ns
        if "-i" not in options:
            names = {"__name__": path.stem if "-n" in options else "__main__"}
            names["__file__"] = str(path)
            self._scope.scripts.append(names)
        before, sys.argv = sys.argv, arguments
        sys.path.append(str(path.parent))
        try:
            exec(code, names)
        finally:
            sys.argv = before
            sys.path.remove(str(path.parent))
            self.user_ns.update({n: value for n, value in names.items() if not n.startswith("__")})


def _split_arguments(line: str) -> tuple[set[str], list[str]]:
    """Split the line of a magic into its options and its other arguments."""
    words = shlex.split(line)
    return {word for word in words if word[:1] == "-"}, [w for w in words if w[:1] != "-"]


class _ImportBlocker:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name.partition(".")[0] in _BLOCKED_PACKAGES:
            raise ModuleNotFoundError(f"{name} cannot be imported in grading", name=name)
        return None


def install(given: ModuleType, shell: FakeShell) -> None:
    """Install the fake modules. In the fake guesskit, only `given` is real."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "guesskit"]:
        del sys.modules[name]
    sys.meta_path.insert(0, _ImportBlocker())
    calls = dict.fromkeys(_NOTEBOOK_CALLS.split(), do_nothing)
    _add_package("guesskit", **calls, ready=lambda *names: True)
    _add_package("guesskit.given")
    _register(given)

    vars(builtins)["get_ipython"] = lambda: shell

    def get_ipython() -> FakeShell | None:
        """Return the stand-in shell to the graded program, and None to any other caller.

        Libraries get None because they would need features that the stand-in lacks.
        """
        return shell if sys._getframe(1).f_globals is shell.user_ns else None

    # Only the top of the package is slow to import, so its submodules are the real ones.
    _add_package("IPython", get_ipython=get_ipython, version_info=(9, 0), __path__=_IPYTHON_FOLDERS)
    members = dict.fromkeys(_MEDIA.split(), _display_object) | {"__getattr__": _from_real_ipython}
    _add_package("IPython.display", clear_output=do_nothing, display=display, **members)


def _from_real_ipython(name: str) -> object:
    """Fetch a name that the fake `IPython.display` lacks from the real IPython."""
    for part in () if name[0] == "_" else ("core.display_functions", "core.display", "lib.display"):
        with suppress(ImportError, AttributeError):
            return getattr(import_module(f"IPython.{part}"), name)
    raise AttributeError(name)


def _display_object(data: object = "", *more: object, **options: object) -> SimpleNamespace:
    return SimpleNamespace(data=data)


def _add_package(name: str, **members: object) -> None:
    module = ModuleType(name)
    vars(module).update({"__path__": [], **members})
    _register(module)


def _register(module: ModuleType) -> None:
    sys.modules[module.__name__] = module
    parent, _, child = module.__name__.rpartition(".")
    if parent:
        setattr(sys.modules[parent], child, module)
