"""Install what a course needs and a runtime lacks, without moving any package that it has."""

import importlib
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from guesskit.course.packages import is_installed
from guesskit.errors import GuesskitError

_LINES_SHOWN = 12


def add_packages(requirements: Sequence[str]) -> None:
    if not (missing := [wanted for wanted in requirements if not is_installed(wanted)]):
        return
    print(f"Installing {', '.join(missing)} …", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "pins.txt")
        pins.write_text("\n".join(_pins()), encoding="utf-8")
        command = [sys.executable, "-m", "pip", "install", "--no-input", "-q", "-c", str(pins)]
        done = subprocess.run(
            [*command, "--", *missing], capture_output=True, text=True, errors="replace"
        )
    importlib.invalidate_caches()
    if done.returncode:
        said = "\n".join(done.stderr.strip().splitlines()[-_LINES_SHOWN:])
        raise GuesskitError(
            f"This course needs {', '.join(missing)}, which could not be installed beside the "
            f"packages that are here. Show your instructor what pip said:\n{said}"
        )


def _pins() -> list[str]:
    """Each package at the version that is imported, which is the first on the path."""
    from packaging.utils import canonicalize_name
    from packaging.version import InvalidVersion, Version

    versions: dict[str, Version] = {}
    for found in metadata.distributions():
        about = found.metadata
        try:
            versions.setdefault(canonicalize_name(about["Name"]), Version(about["Version"]))
        except (InvalidVersion, KeyError, TypeError, AttributeError):  # pip passes over it too
            continue
    return [f"{name}=={version}" for name, version in versions.items()]
