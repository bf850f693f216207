"""These commands serve a course's author.

`demo` shows a graded class, `build` and `audit` follow an edit, `init` and `import` begin a course,
and `release` and `site` hand it out.
"""

from pathlib import Path
from typing import Annotated

import typer

from guesskit._util.errors import GuesskitError
from guesskit.cli.options import CourseOption, StagesOption, WorkersOption

SolutionsOption = Annotated[
    bool,
    typer.Option("--solutions", help="Include the solutions, for puzzle() and solution() to show."),
]

import_app = typer.Typer(
    help="Make a course of another system's.", no_args_is_help=True, rich_markup_mode=None
)


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for the class and its report.")
    ] = Path("guesskit-demo"),
    course: CourseOption = None,
) -> None:
    """Grade a made-up class, and say where its report is."""
    from guesskit.course.data_files import write
    from guesskit.course.load import load_course
    from guesskit.instructor.grade_class import grade
    from guesskit.instructor.sample_class import sample_class
    from guesskit.reports.terminal.console import say
    from guesskit.reports.terminal.summaries import class_lines, progress_bar, review_line

    loaded, handed_in, report = load_course(course), out / "made-up-class", out / "report"
    files = dict(sample_class(loaded))
    try:
        write(files, handed_in, list(files))
    except OSError as error:
        raise GuesskitError(f"Cannot write to {out} ({error.strerror}). Use --out.") from None
    say([f"Grading a made-up class, whose notebooks are in {handed_in}"])
    with progress_bar() as show:
        run = grade(loaded, handed_in, report, made_up=True, progress=show)
    lines = (line for line in class_lines(run.report, report) if line != review_line(report))
    say([*lines, review_line(report)])


def build(
    course: CourseOption = None,
    only_check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit with 1 if notebooks/ is stale.")
    ] = False,
) -> None:
    """Build the students' notebooks. They and their pack go into the course's notebooks/."""
    from guesskit.authoring.build import notices, outdated, student_files
    from guesskit.course.data_files import write
    from guesskit.course.load import load_course
    from guesskit.course.locate import NOTEBOOKS

    loaded = load_course(course)
    files, folder = student_files(loaded), loaded.folder / NOTEBOOKS
    names = outdated(files, folder)
    for notice in notices(loaded, files):
        print(notice)
    for name in (e.name for stage in loaded.graded_stages for e in stage.exercises if e.dropped):
        print(f"`{name}` is dropped, or has no line in course.yaml, so it is not graded.")
    if only_check and names:
        print(f"{folder} is out of date: {', '.join(names)}. Run `guesskit build`.")
        raise typer.Exit(1)
    write(files, folder, names)
    print(f"Updated in {folder}: {', '.join(names)}" if names else f"{folder} is up to date.")


def audit(
    course: CourseOption = None,
    stages: StagesOption = None,
    workers: WorkersOption = None,
) -> None:
    """Measure the checks on right, wrong and mutated solutions. Exits with 1 on a fault."""
    from rich.console import Console
    from rich.progress import Progress

    from guesskit.authoring.audit.trials import run_audit, summary, trials_of
    from guesskit.course.load import load_course

    loaded = load_course(course)
    trials = trials_of(loaded, loaded.stages_named(stages) if stages else loaded.graded_stages)
    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task("Auditing", total=len(trials))
        result = run_audit(loaded, trials, workers, lambda: progress.advance(bar))
    print(summary(result))
    raise typer.Exit(1 if result.faults else 0)


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
    empty: Annotated[
        bool, typer.Option("--empty", help="Start from one small example, not from a copy.")
    ] = False,
    course: CourseOption = None,
) -> None:
    """Copy the course into a folder, for you to edit. The copy gets a secret seed of its own."""
    from guesskit.authoring.init import copy_course, empty_course
    from guesskit.course.load import load_course

    if empty and course:
        raise GuesskitError("--empty copies no course. Leave out --empty or --course.")
    if empty:
        empty_course(folder)
    else:
        copy_course(load_course(course), folder)
    print(
        f"Your course is in {folder.resolve()}. Keep it private: it holds the solutions.\n"
        "Edit course.yaml, assignments/ and reference_solution/. Then, in that folder:\n"
        "  guesskit build      rebuild notebooks/, to try them\n"
        "  guesskit audit      measure the checks\n"
        "  guesskit release    write the bundle for your students"
    )


def release(
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The zip to write. Default: named after the course."),
    ] = None,
    stages: StagesOption = None,
    solutions: SolutionsOption = False,
    colab: Annotated[
        bool,
        typer.Option(
            "--colab",
            help="Write lessons for Google Colab, which need nothing beside them. "
            "For one stage, --out may name a notebook.",
        ),
    ] = False,
    course: CourseOption = None,
) -> None:
    """Write the students' bundle. It has notebooks, public checks and guesskit; nothing secret."""
    from guesskit.authoring.build import notices
    from guesskit.authoring.publish.release import release_of, write_bundle
    from guesskit.course.load import load_course

    is_one_notebook = bool(colab and out and out.suffix.lower() == ".ipynb")
    if out and out.suffix.lower() != ".zip" and not is_one_notebook:
        raise GuesskitError(f"--out takes the name of a zip file, such as course.zip, not {out}.")
    loaded = load_course(course)
    if is_one_notebook and len(loaded.stages_named(stages or ()) or loaded.settings.stages) > 1:
        raise GuesskitError(f"{out} can hold one lesson. Give one --stage, or name a zip file.")
    chosen = release_of(loaded, stages or (), solutions)
    if colab:
        from guesskit.authoring.publish.colab import colab_notebooks, write_notebooks

        notebooks, name = colab_notebooks(loaded, chosen), f"{chosen.name}-colab"
        path = write_notebooks(notebooks, out or Path(f"{name}.zip"), name)
        held = [f"{lesson} ({len(data) / 1000:,.0f} kB)" for lesson, data in notebooks.items()]
        advice = "Students open a lesson with Colab's File > Upload notebook, and run its top cell."
    else:
        path = write_bundle(chosen, out or Path(f"{chosen.name}.zip"))
        held = [stage.hand_in for stage in chosen.stages]
        advice = "Give it to your students. Its README.txt tells them how to begin."
    print(f"Wrote {path}, with {', '.join(held)}.")
    if solutions:
        print("It holds the solutions, which any student can read.")
    print(*notices(loaded, chosen.files), advice, sep="\n")


def site(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or an older site.")],
    stages: StagesOption = None,
    pyodide: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="An unpacked Pyodide release to serve. Default: browsers load it from its CDN.",
        ),
    ] = None,
    solutions: SolutionsOption = False,
    course: CourseOption = None,
) -> None:
    """Build a static web site of the course. Students work there with nothing to install."""
    from guesskit.authoring.build import notices
    from guesskit.authoring.publish.release import release_of
    from guesskit.authoring.publish.site import refuse_foreign, require_tools, write_site
    from guesskit.course.load import load_course

    loaded = load_course(course)
    require_tools(pyodide)
    refuse_foreign(folder)
    chosen = release_of(loaded, stages or (), solutions)
    write_site(chosen, folder, pyodide)
    for notice in notices(loaded, chosen.files):
        print(notice)
    print(f"The site is in {folder.resolve()}. Put that folder on any web host with HTTPS.")
    if solutions:
        print("It holds the solutions, which any visitor can read.")
    print("To try it, run `python -m http.server -b 127.0.0.1` there; open http://localhost:8000")


@import_app.command()
def nbgrader(
    source: Annotated[
        Path, typer.Argument(metavar="SOURCE", help="The nbgrader course, or its source/.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Turn an nbgrader course into a guesskit course. It lists what it could not carry over."""
    from guesskit._util.words import count_of
    from guesskit.integrations.nbgrader.importing.course import REPORT_FILE, import_course
    from guesskit.reports.terminal.console import say

    found = import_course(source, folder)
    say([f"Your course is in {folder.resolve()}. Keep it private: it holds the solutions."])
    for stage in found.stages:
        parts = stage["exercises"]
        by_hand = sum(part["points"] for part in parts if part["kind"] != "cell")
        points = count_of(sum(part["points"] for part in parts), "point")
        marked = f", {by_hand:g} of them marked by hand" if by_hand else ""
        say([f"  {stage['name']}: {points}{marked}"])
    report = found.report()
    say(line for text in report for line in text.split("\n"))
    say(["", f"This list is also in {REPORT_FILE}."] if report else [""])
    say([f"To grade: guesskit grade SUBMITTED --course {folder} --out results"])
