"""`guesskit start`: give a student their own copy of the notebooks."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from guesskit.course.locate import NOTEBOOKS, PACK_FOLDER, course_folder
from guesskit.course.pack import load_pack
from guesskit.errors import GuesskitError


def copy_notebooks(course: Path | None, folder: Path) -> tuple[list[str], list[str]]:
    """The notebooks that were copied, and those that were there already."""
    built = course_folder(course) / NOTEBOOKS
    if not (built / PACK_FOLDER).is_dir():
        raise GuesskitError(f"{built} has not been built. Run `guesskit build` first.")
    names = [stage.notebook for stage in load_pack(built / PACK_FOLDER).settings.stages]
    kept = [name for name in names if os.path.lexists(folder / name)]
    copied = [name for name in names if name not in kept]
    pack = [path.relative_to(built) for path in (built / PACK_FOLDER).rglob("*") if path.is_file()]
    try:
        # The pack holds no work of the student's, so it is always brought up to date.
        for name in [*map(Path, copied), *pack] if folder.resolve() != built.resolve() else []:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(built / name, folder / name)
    except OSError as error:
        reason = f"{error.strerror}: {error.filename}"
        raise GuesskitError(f"Cannot write to {folder} ({reason}). Name another folder.") from None
    return copied, kept


def open_jupyter(folder: Path, notebook: str | None) -> int:
    """Run JupyterLab until it is stopped. Returns its exit status."""
    # Its kernel is whichever `python` comes first, and that one must have guesskit.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "jupyterlab", *([notebook] if notebook else [])]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    lab = subprocess.Popen(command, cwd=folder, env={**os.environ, "PATH": path})
    while True:
        with suppress(KeyboardInterrupt):  # JupyterLab gets it too, and asks whether to stop
            return lab.wait()
