"""Commands for students: `start`, `check`, `hint`, `status`, `reset` and `update`."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.options import CourseOption

FolderArgument = Annotated[
    Path | None, typer.Argument(metavar="[DIR]", help="Your lessons' folder. Default: this one.")
]
PackOption = Annotated[
    Path | None,
    typer.Option(
        "--course", metavar="DIR", help="A course's folder. Default: the one your lessons are from."
    ),
]


def start(
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="[DIR]", help="Where to work. Default: guesskit-course."),
    ] = None,
    open_lab: Annotated[bool, typer.Option("--open/--no-open", help="Open JupyterLab.")] = True,
    scripts: Annotated[
        bool, typer.Option("--scripts", help="Lessons as .py files, for your own editor.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Open the lessons in JupyterLab. They are put in a folder, never over your work."""
    from importlib.metadata import version

    from guesskit.student.folder import DEFAULT_FOLDER, say
    from guesskit.student.lesson_source import (
        copy_notebooks,
        has_newer_lessons,
        has_pack,
        open_jupyter,
    )

    folder = folder or (Path() if has_pack(Path()) else DEFAULT_FOLDER)
    copied, kept = copy_notebooks(course, folder, scripts)
    say(f"Your {'lessons' if scripts else 'notebooks'} are in {folder.resolve()}")
    for name in sorted(copied + kept):
        say(f"  {name}" + "  (already there, left as it is)" * (name in kept))
    if kept and has_newer_lessons(folder, scripts):
        say("There are newer lessons. `guesskit update` takes them, and keeps your answers.")
    if scripts:
        say("Open them in your editor. In that folder, `guesskit check --watch` checks each save.")
    elif open_lab:
        if version("ipywidgets").startswith("7."):  # enough for Colab, but not for JupyterLab 4
            say("The game boards need a newer ipywidgets: pip install --upgrade ipywidgets")
        say("Opening JupyterLab. Keep this window open; press Ctrl-C twice here to stop.")
        raise typer.Exit(open_jupyter(folder, None if kept else min(copied, default=None)))


def check(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", help="A notebook or a .py file. Default: the lesson saved last."
        ),
    ] = None,
    watch: Annotated[
        bool, typer.Option("--watch", help="Check again on every save, until Ctrl-C.")
    ] = False,
    steps: Annotated[
        bool, typer.Option("--steps", help="Show each failing case line by line.")
    ] = False,
    course: PackOption = None,
) -> None:
    """Run the public checks on your file. Exits with 0 if all pass, and with 1 if not."""
    from guesskit.student.check import check_every_save, check_file, file_to_check
    from guesskit.student.folder import say, working_folder

    place = file or working_folder(None)
    if watch:
        check_every_save(place, course)
        return
    if (found := file_to_check(place, course)) != file:
        say(f"Checking {found}\n")
    raise typer.Exit(0 if check_file(found, course, steps) else 1)


def hint(
    exercise: Annotated[str, typer.Argument(metavar="NAME", help="The exercise's name.")],
    course: PackOption = None,
) -> None:
    """Show a hint for an exercise. Run it again for the next, stronger one."""
    from guesskit.student.folder import load_student_course, working_folder
    from guesskit.student.hints import print_next_hint

    folder = working_folder(None)
    print_next_hint(load_student_course(course, folder), exercise, folder)


def status(folder: FolderArgument = None, course: PackOption = None) -> None:
    """Show your progress through the course, and the next exercise."""
    from guesskit.student.check import show_status
    from guesskit.student.folder import working_folder

    show_status(working_folder(folder), course)


def reset(
    exercise: Annotated[str, typer.Argument(metavar="EXERCISE", help="Its function's name.")],
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE]", help="Its file or folder. Default: this folder."),
    ] = None,
    course: PackOption = None,
) -> None:
    """Put one exercise back to its starter, and keep a backup. Save the file first."""
    from guesskit.student.reset import reset_exercise

    reset_exercise(exercise, file, course)


def update(folder: FolderArgument = None, course: PackOption = None) -> None:
    """Take newer lessons, and keep your answers. Save your files first."""
    from guesskit.student.folder import working_folder
    from guesskit.student.update import update_lessons

    update_lessons(working_folder(folder), course)
