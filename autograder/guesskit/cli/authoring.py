"""Commands for those who edit a course: `build` and `audit`."""

from typing import Annotated

import typer

from guesskit.cli.options import CourseOption


def register(app: typer.Typer) -> None:
    app.command()(build)


def build(
    course: CourseOption = None,
    only_check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit with 1 if notebooks/ is stale.")
    ] = False,
) -> None:
    """Build the students' notebooks and their pack, into the course's notebooks/ folder."""
    from guesskit.course.load import load_course
    from guesskit.course.locate import NOTEBOOKS
    from guesskit.tasks.build import outdated, student_files, write

    loaded = load_course(course)
    files, folder = student_files(loaded), loaded.folder / NOTEBOOKS
    names = outdated(files, folder)
    if only_check and names:
        print(f"{folder} is out of date: {', '.join(names)}. Run `guesskit build`.")
        raise typer.Exit(1)
    write(files, folder, names)
    print(f"Updated in {folder}: {', '.join(names)}" if names else f"{folder} is up to date.")
