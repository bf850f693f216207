"""Commands for students: `start` and `check`."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.options import CourseOption


def register(app: typer.Typer) -> None:
    app.command()(start)
    app.command()(check)


def start(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to work.")] = Path(
        "guesskit-course"
    ),
    open_lab: Annotated[bool, typer.Option("--open/--no-open", help="Open JupyterLab.")] = True,
    course: CourseOption = None,
) -> None:
    """Put the notebooks in a folder, never over your work, and open JupyterLab."""
    from guesskit.tasks.start import copy_notebooks, open_jupyter

    copied, kept = copy_notebooks(course, folder)
    print(f"Your notebooks are in {folder.resolve()}")
    for name in sorted(copied + kept):
        print(f"  {name}" + "  (already there, left as it is)" * (name in kept))
    if open_lab:
        print("Opening JupyterLab. Keep this window open; press Ctrl-C twice here to stop.")
        raise typer.Exit(open_jupyter(folder, None if kept else min(copied)))


def check(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A notebook or a .py file.")],
    course: CourseOption = None,
) -> None:
    """Run the public checks on your file. Exits with 0 if all pass, and with 1 if not."""
    from guesskit.tasks.check import check_file

    raise typer.Exit(0 if check_file(file, course) else 1)
