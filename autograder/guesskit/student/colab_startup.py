"""Set up a Colab lesson, once its first cell has unpacked guesskit and put it on the path.

Each run of that cell unpacks a new copy, so a lesson gets the guesskit it was released with.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import import_module, invalidate_caches, metadata
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import files_in, given_files, write
from guesskit.course.locate import DEFAULT_COURSE, NOTEBOOKS, PACK_FILE, PACK_FOLDER, is_installed
from guesskit.course.model import Course, Stage
from guesskit.course.pack import load_pack, settings_json
from guesskit.program.colab_setup import without_setup

_PREFIX = "guesskit-colab-"  # A first cell unpacks into a folder whose name begins so.
_ROOT = Path(__file__).parents[2]
_PACK = Path("guesskit", DEFAULT_COURSE, NOTEBOOKS, PACK_FOLDER)
_ARENA = Path("guesskit", "arena")
_CHECKS_NEED = ["pytest>=8.2,<10"]


def set_up(stage_name: str, namespace: dict[str, Any], earlier: Mapping[str, ModuleType]) -> None:
    """Prepare the kernel for a stage: lay out its data, and install the packages that it needs.

    `earlier` has the modules of any copy of guesskit that this kernel imported before.
    """
    if history := namespace.get("_ih"):  # check() reads the history as the student's program.
        history[:] = map(without_setup, history)
    if earlier:
        _replace_earlier_import(namespace, earlier)
    paths = os.environ.get("PYTHONPATH", "").split(os.pathsep)  # `!python game.py` uses this.
    others = [path for path in paths if path and not Path(path).name.startswith(_PREFIX)]
    os.environ["PYTHONPATH"] = os.pathsep.join([str(_ROOT), *others])
    pack = load_pack(_ROOT / _PACK)
    stage = pack.stage(stage_name)
    _lay_out_data(pack, stage)
    add_packages([*_CHECKS_NEED, *pack.settings.packages])
    print(f"Ready for “{stage.title}”. Go on with the cells below.")


def _replace_earlier_import(namespace: dict[str, Any], earlier: Mapping[str, ModuleType]) -> None:
    """Switch the kernel from the guesskit of an earlier setup cell to the one just unpacked.

    The `earlier` modules are unloaded, and names in `namespace` that came from them are rebound.
    """
    sys.meta_path[:] = [one for one in sys.meta_path if type(one).__module__ not in earlier]
    for old in {Path(path) for path in sys.path if Path(path).name.startswith(_PREFIX)} - {_ROOT}:
        sys.path.remove(str(old))
        for name, module in list(sys.modules.items()):  # A stage's checks are among them.
            if str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(old)):
                del sys.modules[name]
        with suppress(GuesskitError, OSError):
            _keep_other_lessons(old)
    for name in [name for name in earlier if name.startswith("guesskit.given.")]:
        with suppress(ImportError):  # This keeps it an attribute of `guesskit.given`.
            import_module(name)
    for name, value in list(namespace.items()):
        with suppress(ImportError, AttributeError):
            if isinstance(value, ModuleType) and value.__name__ in earlier:
                namespace[name] = import_module(value.__name__)
            elif isinstance(value, FunctionType) and value.__module__ in earlier:
                namespace[name] = getattr(import_module(value.__module__), value.__qualname__)


def _keep_other_lessons(earlier: Path) -> None:
    """Copy stages and games from the guesskit unpacked in `earlier`, whose cells may run again."""
    old, new = load_pack(earlier / _PACK), load_pack(_ROOT / _PACK)
    names = {stage.name for stage in new.settings.stages}
    if old.settings.title == new.settings.title:
        kept = [stage for stage in old.settings.stages if stage.name not in names]
        for stage in kept:
            shutil.copytree(old.folder / stage.name, new.folder / stage.name)
        games = files_in(earlier / _ARENA)
        write({n: p for n, p in games.items() if not (_ROOT / _ARENA / n).exists()}, _ROOT / _ARENA)
        both = new.with_settings(stages=[*new.settings.stages, *kept])
        (new.folder / PACK_FILE).write_text(settings_json(both), "utf-8")


def _lay_out_data(pack: Course, stage: Stage) -> None:
    """Write a stage's data files to the working folder, but keep any that the student changed."""
    for name, original in given_files(pack, stage).items():
        path, data = Path(name), original.read_bytes()
        try:
            present = path.read_bytes() if path.exists() else None
            if present not in (None, data) and not _marker(path, present or b"").exists():
                print(f"Your {name} is kept. For the lesson's own, delete it and run this again.")
            elif present != data:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(data)
                with suppress(OSError):
                    _marker(path, data).touch()
        except OSError as error:
            raise GuesskitError(
                f"The lesson's file {name} cannot be put in {Path.cwd()} ({error.strerror})."
            ) from None


def _marker(path: Path, data: bytes) -> Path:
    """Return the path of the empty marker file that records that a lesson wrote `data` to `path`.

    The marker is kept on disk so that, like the data file, it survives a kernel restart.
    """
    name = digest(bytes(path.resolve()) + b"\0" + data, 24)
    return Path(tempfile.gettempdir(), f"guesskit-wrote-{name}")


def add_packages(requirements: Sequence[str]) -> None:
    """Install the missing requirements with pip, without changing any package's version."""
    if not (missing := [wanted for wanted in requirements if not is_installed(wanted)]):
        return
    print(f"Installing {', '.join(missing)} …", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("\n".join(_pins()), encoding="utf-8")
        command = [sys.executable, "-m", "pip", "install", "--no-input", "-q", "-c", str(pins)]
        done = subprocess.run([*command, "--", *missing], capture_output=True, errors="replace")
    invalidate_caches()
    if done.returncode:
        said = "\n".join(done.stderr.strip().splitlines()[-12:])
        raise GuesskitError(
            f"This course needs {', '.join(missing)}, which could not be installed beside the "
            f"packages that are here. Show your instructor what pip said:\n{said}"
        )


def _pins() -> list[str]:
    """Return `name==version` for each installed package, going by its first copy on the path."""
    from packaging.utils import canonicalize_name
    from packaging.version import InvalidVersion, Version

    versions: dict[str, Version] = {}
    for found in metadata.distributions():
        about = found.metadata
        with suppress(InvalidVersion, KeyError, TypeError, AttributeError):  # pip skips these too.
            versions.setdefault(canonicalize_name(about["Name"]), Version(about["Version"]))
    return [f"{name}=={version}" for name, version in versions.items()]
