"""`guesskit site`: a front page, and JupyterLite with the students' notebooks, as static files."""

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
from guesskit.authoring.build import BuiltFiles, lesson_page
from guesskit.authoring.publish.release import Release, write_bundle
from guesskit.authoring.publish.wheel import repack
from guesskit.course.data_files import write
from guesskit.course.lessons.cells import LessonCell, notebook_text
from guesskit.course.locate import PACK_FOLDER, name_of
from guesskit.course.model import Stage
from guesskit.course.pack import read_json
from guesskit.reports.html.templating import environment

_KERNEL = "@jupyterlite/pyodide-kernel-extension"
# Only these: others that are installed here, such as nbgrader's, would look for a server.
_EXTENSIONS = (_KERNEL, "@jupyter-widgets/jupyterlab-manager")
_KEEPS_WORK = Path(__file__).parents[1] / "lite_extension"
# Pure Python, and copied from this installation: the browser gets the versions that run here.
_CARRIED = (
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
_KERNEL_NEEDS = ("micropip", "ipython", "jedi")
_FOR_PICTURES = ("numpy", "matplotlib")
_WHEELS = "wheels"
# The kernel's worker resolves addresses, and its script is in extensions/<scope>/<name>/static/.
_ROOT_FROM_WORKER = "../../../.."

_DOWNLOAD_BUTTON = {
    "name": "download",
    "label": "Download",
    "caption": "Save this notebook, and download a copy to hand in",
    "command": "apputils:run-all-enabled",
    "args": {"commands": ["docmanager:save", "docmanager:download"]},
    "rank": 60,
}
_OVERRIDES = {
    "@jupyterlab/docmanager-extension:plugin": {"autosaveInterval": 2},
    "@jupyterlab/notebook-extension:panel": {"toolbar": [_DOWNLOAD_BUTTON]},
}


def require_tools(pyodide: Path | None) -> None:
    if not (find_spec("jupyterlite_core") and find_spec("jupyterlite_pyodide_kernel")):
        raise GuesskitError('A site needs JupyterLite. Run: pip install "guesskit[site]"')
    if pyodide and (missing := set(_KERNEL_NEEDS) - _packages_in(pyodide)):
        raise GuesskitError(
            f"{pyodide} lacks Pyodide's packages ({', '.join(sorted(missing))}). "
            "Unpack its full release, not the core one."
        )


def build_lite(release: Release, output: Path, pyodide: Path | None) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wheels = [repack(package, folder / _WHEELS) for package in _CARRIED]
        wheels.append(release.wheel(folder / _WHEELS))
        build = {
            "ignore_sys_prefix": ["federated_extensions"],
            "federated_extensions": [str(p) for p in (*map(_extension, _EXTENSIONS), _KEEPS_WORK)],
            "apps": ["lab"],
            "no_sourcemaps": True,
            "no_unused_shared_packages": True,
            "output_dir": str(output),
        }
        settings = {
            "jupyter_lite_config.json": {"LiteBuildConfig": build},
            "jupyter-lite.json": _page_settings(release, wheels, pyodide),
            "overrides.json": _OVERRIDES,
        }
        files: BuiltFiles = {file: json.dumps(data) for file, data in settings.items()}
        # The pack stays in the wheel, where no student's saved copy can hide a newer one.
        files |= {
            f"files/{n}": d for n, d in release.files.items() if not n.startswith(f"{PACK_FOLDER}/")
        }
        files |= {
            f"files/{site_notebook(s)}": _checking_notebook(release, s)
            for s in release.stages
            if not s.notebook
        }
        write(files, folder)
        _run_jupyterlite(folder)
        shutil.move(folder / _WHEELS, output)
    if pyodide:
        shutil.copytree(pyodide, output / "static" / "pyodide")


def site_notebook(stage: Stage) -> str:
    return stage.notebook or f"{stage.file.removesuffix('.py')}.ipynb"


def _checking_notebook(release: Release, stage: Stage) -> str:
    """A browser has no terminal, so a stage that is only a .py file gets a place to check it."""
    advice = (
        f"Write your work in [{stage.module}]({quote(stage.module)}). Save it, and run this cell."
    )
    cells = [LessonCell(False, str(release.files[lesson_page(stage)])), LessonCell(False, advice)]
    calls = ", ".join(f'"{exercise.name}"' for exercise in stage.exercises if not exercise.dropped)
    return notebook_text(
        [*cells, LessonCell(True, f"from guesskit import check\n\ncheck({calls})")], {}
    )


def _page_settings(release: Release, wheels: list[Path], pyodide: Path | None) -> dict[str, Any]:
    packages = [f"{_ROOT_FROM_WORKER}/{_WHEELS}/{quote(wheel.name)}" for wheel in wheels]
    wanted = dict.fromkeys([*_FOR_PICTURES, *map(name_of, release.packages)])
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
    from jupyter_core.paths import jupyter_path

    for folder in jupyter_path("labextensions"):
        if (Path(folder) / name / "package.json").is_file():
            return Path(folder) / name
    raise GuesskitError(f'The extension {name} is missing. Run: pip install "guesskit[site]"')


def _run_jupyterlite(folder: Path) -> None:
    command = [sys.executable, "-m", "jupyterlite_core", "build"]
    done = subprocess.run(
        command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    if done.returncode:
        ending = "\n".join((done.stdout + done.stderr).splitlines()[-15:])
        raise GuesskitError(f"JupyterLite could not build the site. It said:\n{ending}")


SITE_FORMAT = 1
_LITE = "lite"
_MARKER = f"{_LITE}/guesskit-site.json"


def refuse_foreign(folder: Path) -> None:
    """Whatever is in the folder will be published, so it must be empty or an earlier site."""
    if folder.is_file():
        raise GuesskitError(f"{folder} is a file. Name a new folder.")
    shown = any(not path.name.startswith(".") for path in folder.glob("*"))
    if shown and not (folder / _MARKER).is_file():
        raise GuesskitError(f"{folder} is not empty, and is no guesskit site. Name a new folder.")


def write_site(release: Release, folder: Path, pyodide: Path | None) -> None:
    """Write index.html and lite/. An earlier site stays as it is until the new one is complete."""
    release.refuse_large_data("A site")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as name:
            draft = Path(name).resolve()
            build_lite(release, draft / _LITE, pyodide)
            bundle = write_bundle(release, draft / _LITE / f"{release.name}.zip")
            (draft / _MARKER).write_text(json.dumps({"format": SITE_FORMAT}), encoding="utf-8")
            template = environment().get_template("site.html")
            page = template.render(
                release=release, lite=_LITE, bundle=bundle.name, site_notebook=site_notebook
            )
            if (folder / _LITE).exists():
                (folder / _LITE).rename(draft / "earlier")
            shutil.move(draft / _LITE, folder)
        (folder / "index.html").write_text(page, encoding="utf-8")
        (folder / ".nojekyll").touch()  # or GitHub Pages leaves out some of the files
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror or error}). Name another folder."
        raise GuesskitError(message) from None
