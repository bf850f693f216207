"""`guesskit start`: put the lessons in a student's folder, and open them."""

from importlib.metadata import version
from pathlib import Path

from guesskit.course.locate import has_pack
from guesskit.student.folder import DEFAULT_FOLDER, say
from guesskit.student.lesson_source import copy_notebooks, has_newer_lessons, open_jupyter


def start_course(folder: Path | None, course: Path | None, scripts: bool, open_lab: bool) -> int:
    """Copy the lessons that the folder lacks, open JupyterLab if asked, and return an exit code."""
    folder = folder or (Path() if has_pack(Path()) else DEFAULT_FOLDER)
    copied, kept = copy_notebooks(course, folder, scripts)
    say(f"Your {'lessons' if scripts else 'notebooks'} are in {folder.resolve()}")
    for name in sorted(copied + kept):
        say(f"  {name}  (already there, left as it is)" if name in kept else f"  {name}")
    if kept and has_newer_lessons(folder, scripts):
        say("There are newer lessons. `guesskit update` takes them, and keeps your answers.")
    if scripts:
        say("Open them in your editor. In that folder, `guesskit check --watch` checks each save.")
    if scripts or not open_lab:
        return 0
    if version("ipywidgets").startswith("7."):  # enough for Colab, but not for JupyterLab 4
        say("The game boards need a newer ipywidgets: pip install --upgrade ipywidgets")
    say("Opening JupyterLab. Keep this window open; press Ctrl-C twice here to stop.")
    return open_jupyter(folder, None if kept else min(copied, default=None))
