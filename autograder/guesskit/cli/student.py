"""The arguments of the students' commands: start, check, hint, status, submit and others."""

from pathlib import Path
from typing import Annotated

import typer

from guesskit.cli.options import CourseOption, argument, course_option, flag, option

commands = typer.Typer()

FolderArgument = Annotated[
    Path | None, argument("[DIR]", "The folder with your lessons. Default: this one.")
]
PackOption = Annotated[Path | None, course_option("the course that your lessons come from")]


@commands.command()
def start(
    folder: Annotated[
        Path | None, argument("[DIR]", "Where to put the lessons. Default: guesskit-course.")
    ] = None,
    open_lab: Annotated[bool, flag("--open/--no-open", "Open JupyterLab.")] = True,
    scripts: Annotated[bool, flag("--scripts", "Use .py files, for your own editor.")] = False,
    course: CourseOption = None,
) -> None:
    """Copy the lessons to a folder, and open JupyterLab. Your work is never overwritten."""
    from guesskit.student.lesson_source import start_course

    raise typer.Exit(start_course(folder, course, scripts, open_lab))


@commands.command()
def check(
    file: Annotated[
        Path | None, argument("[FILE]", "A notebook or .py file. Default: the last one you saved.")
    ] = None,
    watch: Annotated[bool, flag("--watch", "Check again on every save, until Ctrl-C.")] = False,
    steps: Annotated[bool, flag("--steps", "Show each failing case line by line.")] = False,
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


@commands.command()
def hint(
    exercise: Annotated[str, argument("EXERCISE", "The exercise's name.")],
    file: Annotated[
        Path | None, argument("[FILE]", "The file with your answer. Default: the last one saved.")
    ] = None,
    course: PackOption = None,
) -> None:
    """Show a hint, or the line that is wrong. Run it again for the next, stronger one."""
    from guesskit.student.hint_command import print_next_hint

    print_next_hint(exercise, file, course)


@commands.command()
def status(folder: FolderArgument = None, course: PackOption = None) -> None:
    """Show your progress through the course, and the next exercise."""
    from guesskit.student.check import show_status
    from guesskit.student.folder import working_folder

    show_status(working_folder(folder), course)


@commands.command()
def submit(
    files: Annotated[
        list[Path] | None, argument("FILE...", "Your notebook or .py file, a folder or a zip.")
    ] = None,
    to: Annotated[
        str, option("LINK", "Your personal link. Default: the remembered one, or you are asked.")
    ] = "",
    assignment: Annotated[str, option("NAME", "Its name, if the files do not show it.")] = "",
    wait: Annotated[bool, flag("--wait/--no-wait", "Wait for the public result.")] = True,
    forget: Annotated[
        bool, flag("--forget", "Forget every link afterwards, as on a shared computer.")
    ] = False,
) -> None:
    """Hand your work in to the course's server. Exits with 0 only if it gave a receipt."""
    from guesskit.student.submit.links import forget_links
    from guesskit.student.submit.steps import submit_files

    try:
        if files or not forget:
            submit_files(files or [], to, assignment, wait)
    finally:
        if forget:
            forget_links()
            print("No link is remembered on this computer now.")


@commands.command()
def reset(
    exercise: Annotated[str, argument("EXERCISE", "The exercise's name.")],
    file: Annotated[
        Path | None, argument("[FILE]", "The file or folder that holds it. Default: this folder.")
    ] = None,
    course: PackOption = None,
) -> None:
    """Start one exercise again. Save your file first; a backup of it is kept."""
    from guesskit.student.reset import reset_exercise

    reset_exercise(exercise, file, course)


@commands.command()
def update(folder: FolderArgument = None, course: PackOption = None) -> None:
    """Get newer lessons, and keep your answers. Save your files first."""
    from guesskit.student.folder import working_folder
    from guesskit.student.update import update_lessons

    update_lessons(working_folder(folder), course)
