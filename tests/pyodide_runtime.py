"""Assemble a small Pyodide for the tests, with npm and pip alone.

npm's package holds the interpreter but no wheels. The kernel's are all pure Python, so pip can
fetch them. NumPy publishes a wheel for the browser, though of a later version than Pyodide's own
build. matplotlib publishes none.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from jupyterlite_pyodide_kernel.constants import PYODIDE_VERSION

CORE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip")
NUMPY = "2.6.0rc1"


def pyodide_in(cache):
    """The folder of the runtime, which is fetched once."""
    folder = cache / f"{PYODIDE_VERSION}-numpy-{NUMPY}"
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=cache) as draft:
            fetched = fetch(Path(draft))
            try:
                fetched.rename(folder)
            except OSError:
                if not folder.exists():  # else another worker was quicker
                    raise
    return folder


def fetch(draft):
    npm = [shutil.which("npm") or "npm", "pack", "--silent", f"pyodide@{PYODIDE_VERSION}"]
    subprocess.run(npm, cwd=draft, check=True, timeout=300)
    folder = draft / "pyodide"
    folder.mkdir()
    with tarfile.open(next(draft.glob("*.tgz"))) as archive:
        for name in CORE:
            (folder / name).write_bytes(archive.extractfile(f"package/{name}").read())
        lock = json.load(archive.extractfile("package/pyodide-lock.json"))

    needed = with_needs(lock["packages"], ["micropip", "ipython", "jedi", "numpy"])
    needed["numpy"]["version"] = NUMPY
    platform = f"pyemscripten_{lock['info']['abi_version']}_wasm32"
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    pip += ["--python-version", lock["info"]["python"], "--platform", platform, "--dest", folder]
    pins = [f"{name}=={entry['version']}" for name, entry in needed.items()]
    subprocess.run(pip + pins, check=True, timeout=300)
    for entry in needed.values():  # Pyodide builds its own wheels, so their hashes differ
        [wheel] = folder.glob(f"{entry['file_name'].split('-')[0]}-*.whl")
        entry.update(file_name=wheel.name, sha256=hashlib.sha256(wheel.read_bytes()).hexdigest())
    (folder / "pyodide-lock.json").write_text(json.dumps(lock), encoding="utf-8")
    return folder


def with_needs(packages, names):
    found = {}
    for name in (name.replace("_", "-") for name in names):
        found |= {name: packages[name], **with_needs(packages, packages[name]["depends"])}
    return found
