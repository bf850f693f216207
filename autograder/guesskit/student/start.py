"""`guesskit start`: give a student their own copy of the lessons."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from guesskit.student import supply
from guesskit.student.documents import digests
from guesskit.student.scripts import script_name


def copy_notebooks(
    course: Path | None, folder: Path, scripts: bool = False
) -> tuple[list[str], list[str]]:
    """The lessons that were copied, and those that were there already."""
    received = supply.received_in(folder)
    pack = supply.supplier(course, folder, received)
    is_own = supply.supplies_itself(pack, folder)
    copied, kept = list[str](), list[str]()
    for stage in pack.settings.stages:
        new = supply.take_files(pack, stage, folder)
        if stage.file:
            (copied if stage.file in new else kept).append(stage.file)
        if not stage.notebook:
            continue
        name = script_name(stage.notebook) if scripts else stage.notebook
        if os.path.lexists(folder / name):
            kept.append(name)
        elif (pack.folder.parent / stage.notebook).exists():
            lesson = supply.lesson_from(pack, stage, scripts)
            supply.write_files(folder, {**lesson.pictures, name: lesson.data})
            received.note(stage, lesson.blocks)
            copied.append(name)
    if not is_own:
        supply.take_pack(pack, folder, received)
    return copied, kept


def has_newer_lessons(folder: Path, scripts: bool) -> bool:
    received = supply.received_in(folder)
    pack = supply.supplier(None, folder, received)
    if supply.supplies_itself(pack, folder):
        return False
    for stage in (stage for stage in pack.settings.stages if stage.notebook):
        newest = digests(supply.lesson_from(pack, stage, scripts).blocks)
        if newest not in received.versions.get(stage.name, [newest]):
            return True
    return False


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
