"""Write the static web site of `guesskit site`: a front page, and JupyterLite with the lessons.

JupyterLite's kernel runs in the browser, and starts with guesskit, pytest and the student pack.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import lesson_page
from guesskit.authoring.publish.release import Release, write_bundle
from guesskit.authoring.publish.wheel import repack, startup_wheel
from guesskit.course.data_files import write
from guesskit.course.lessons.cells import LessonCell, notebook_text
from guesskit.course.locate import PACK_FOLDER, package_names
from guesskit.course.model import Stage
from guesskit.course.pack import read_json, versioned_json
from guesskit.reports.html.templating import environment

_LITE = "lite"
_MARKER = f"{_LITE}/guesskit-site.json"  # A folder with this file is a site that may be replaced.
_KERNEL = "@jupyterlite/pyodide-kernel-extension"
# Other installed extensions, such as nbgrader's, are left out, as they would look for a server.
_EXTENSIONS = (_KERNEL, "@jupyter-widgets/jupyterlab-manager")
_OWN_EXTENSION = Path(__file__).with_name("lite_extension")  # It keeps a student's work safe.
_KERNEL_STARTUP = Path(__file__).with_name("lite_kernel.py")
# These are pure Python, so they are copied from this installation, at the versions that run here.
_COPIED_PACKAGES = (
    "pytest",
    "pluggy",
    "iniconfig",
    "packaging",
    "comm",
    "ipywidgets",
    "chardet",
    "markdown-it-py",
    "mdurl",
)
_KERNEL_NEEDS = {"micropip", "ipython", "jedi"}
_DOWNLOAD_BUTTON = {
    "name": "download",
    "label": "Download",
    "caption": "Download a copy of this notebook to hand in",
    "command": "guesskit:download",
    "rank": 60,
}
_OVERRIDES = {
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},
    "@jupyterlab/notebook-extension:panel": {"toolbar": [_DOWNLOAD_BUTTON]},
}


def require_tools(pyodide: Path | None) -> None:
    """Raise an error unless JupyterLite is installed, and `pyodide` is a full release if given."""
    if not (find_spec("jupyterlite_core") and find_spec("jupyterlite_pyodide_kernel")):
        raise GuesskitError('A site needs JupyterLite. Run: pip install "guesskit[site]"')
    if pyodide and (missing := _KERNEL_NEEDS - _packages_in(pyodide)):
        raise GuesskitError(
            f"{pyodide} lacks Pyodide's packages ({', '.join(sorted(missing))}). "
            "Unpack its full release, not the core one."
        )


def require_site_folder(folder: Path) -> None:
    """Refuse a folder that is neither empty nor an earlier site, as all of it gets published."""
    if folder.is_file():
        raise GuesskitError(f"{folder} is a file. Name a new folder.")
    if any(folder.glob("[!.]*")) and not (folder / _MARKER).is_file():
        raise GuesskitError(f"{folder} is not empty, and is no guesskit site. Name a new folder.")


def write_site(release: Release, folder: Path, pyodide: Path | None) -> None:
    """Write index.html and lite/. An earlier site stays as it is until the new one is complete."""
    release.refuse_large_data("A site")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as name:
            draft = Path(name).resolve()
            _build_lite(release, draft / _LITE, pyodide)
            bundle = write_bundle(release, draft / _LITE / f"{release.name}.zip")
            write({_MARKER: versioned_json()}, draft)
            links = {"lite": _LITE, "bundle": bundle.name, "site_notebook": site_notebook}
            page = environment().get_template("site.html").render(links, release=release)
            if (folder / _LITE).exists():
                (folder / _LITE).rename(draft / "earlier")
            shutil.move(draft / _LITE, folder)
        # Without .nojekyll, GitHub Pages leaves out some of the files.
        write({"index.html": page, ".nojekyll": ""}, folder)
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror or error}). Name another folder."
        raise GuesskitError(message) from None


def site_notebook(stage: Stage) -> str:
    """Return the path of the notebook that the front page opens for a stage."""
    return stage.notebook or f"{stage.file.removesuffix('.py')}.ipynb"


def _build_lite(release: Release, output: Path, pyodide: Path | None) -> None:
    # The pack stays in the wheel, where no student's saved copy can hide a newer one.
    files = {n: data for n, data in release.files.items() if not n.startswith(f"{PACK_FOLDER}/")}
    for stage in (stage for stage in release.stages if not stage.notebook):
        files[site_notebook(stage)] = _checking_notebook(release, stage)
    build = {
        "ignore_sys_prefix": ["federated_extensions"],
        "federated_extensions": [str(p) for p in (*map(_extension, _EXTENSIONS), _OWN_EXTENSION)],
        "apps": ["lab"],
        "no_sourcemaps": True,
        "no_unused_shared_packages": True,
        "output_dir": str(output),
    }
    with tempfile.TemporaryDirectory() as name:
        folder, wheel_folder = Path(name), Path(name, "wheels")
        wheels = [repack(package, wheel_folder) for package in _COPIED_PACKAGES]
        wheels += [release.write_wheel(wheel_folder), startup_wheel(wheel_folder, _KERNEL_STARTUP)]
        settings = {
            "jupyter_lite_config.json": {"LiteBuildConfig": build},
            "jupyter-lite.json": _page_settings(release, wheels, pyodide),
            "overrides.json": _OVERRIDES,
        }
        write({file: json.dumps(data) for file, data in settings.items()}, folder)
        write(files, folder / "files")
        command = [sys.executable, "-m", "jupyterlite_core", "build"]
        done = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if done.returncode:
            lines = (done.stdout + done.stderr).decode(errors="replace").splitlines()[-15:]
            raise GuesskitError("JupyterLite could not build the site:\n" + "\n".join(lines))
        shutil.move(wheel_folder, output)
    if pyodide:
        shutil.copytree(pyodide, output / "static" / "pyodide")


def _checking_notebook(release: Release, stage: Stage) -> str:
    """Return a notebook that checks a stage's .py file, since a browser has no terminal for it."""
    calls = ", ".join(f'"{exercise.name}"' for exercise in stage.exercises if not exercise.dropped)
    link = f"[{stage.module}]({quote(stage.module)})"
    cells = [
        LessonCell(False, str(release.files[lesson_page(stage)])),
        LessonCell(False, f"Write your work in {link}. Save it, and run this cell."),
        LessonCell(True, f"from guesskit import check\n\ncheck({calls})"),
    ]
    return notebook_text(cells, {})


def _page_settings(release: Release, wheels: list[Path], pyodide: Path | None) -> dict[str, Any]:
    """Return the contents of jupyter-lite.json, which lists what the kernel loads as it starts."""
    # These addresses are relative to the kernel's script, in extensions/<scope>/<name>/static/.
    packages = [f"../../../../wheels/{quote(wheel.name)}" for wheel in wheels]
    wanted = dict.fromkeys(["numpy", "matplotlib", *package_names(release.packages)])
    packages += [name for name in wanted if not pyodide or name in _packages_in(pyodide)]
    kernel = {"disablePyPIFallback": True, "loadPyodideOptions": {"packages": packages}}
    if pyodide:
        kernel["pyodideUrl"] = "./static/pyodide/pyodide.mjs"
    data = {"appName": release.title, "litePluginSettings": {f"{_KERNEL}:kernel": kernel}}
    return {"jupyter-lite-schema-version": 0, "jupyter-config-data": data}


def _packages_in(pyodide: Path) -> set[str]:
    lock = pyodide / "pyodide-lock.json"
    if not (lock.is_file() and (pyodide / "pyodide.mjs").is_file()):
        message = f"{pyodide} is no unpacked Pyodide release. Give the folder with {lock.name}."
        raise GuesskitError(message)
    packages = read_json(lock).get("packages", {})
    return {name for name, entry in packages.items() if (pyodide / entry["file_name"]).is_file()}


def _extension(name: str) -> Path:
    """Return the folder of an installed JupyterLab extension."""
    from jupyter_core.paths import jupyter_path

    for folder in jupyter_path("labextensions"):
        if (Path(folder) / name / "package.json").is_file():
            return Path(folder) / name
    raise GuesskitError(f'The extension {name} is missing. Run: pip install "guesskit[site]"')
