"""What `guesskit build`, `audit`, `init`, `release` and `site` do and print."""

from collections.abc import Sequence
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import notices, outdated, student_files
from guesskit.authoring.draw_cases import draw_cases, require_drawn
from guesskit.authoring.init import copy_course, create_empty_course
from guesskit.authoring.publish.colab import colab_notebooks, write_notebooks
from guesskit.authoring.publish.release import build_release, write_bundle
from guesskit.authoring.publish.site import require_site_folder, require_tools, write_site
from guesskit.course.data_files import write
from guesskit.course.load import load_course
from guesskit.course.locate import NOTEBOOKS


def build_course(source: Path | None, only_check: bool, redraw: bool = False) -> bool:
    """Update the drawn cases and notebooks/, unless `only_check` is set.

    With `redraw`, every strategy gets new cases. Return whether notebooks/ is now up to date.
    """
    course = load_course(source)
    if only_check:
        require_drawn(course, course.graded_stages)
    else:
        for line in draw_cases(course, again=lambda key: redraw):
            print(line)
    files, folder = student_files(course), course.folder / NOTEBOOKS
    names = outdated(files, folder)
    for notice in notices(course, files):
        print(notice)
    for name in (e.name for stage in course.graded_stages for e in stage.exercises if e.dropped):
        print(f"`{name}` is dropped, or has no line in course.yaml, so it is not graded.")
    if only_check and names:
        print(f"{folder} is out of date: {', '.join(names)}. Run `guesskit build`.")
        return False
    write(files, folder, names)
    print(f"Updated in {folder}: {', '.join(names)}" if names else f"{folder} is up to date.")
    return True


def audit_course(source: Path | None, stages: Sequence[str], workers: int | None) -> bool:
    """Print the audit's summary, and return whether the checks have no fault."""
    from guesskit.authoring.audit.trials import format_audit, list_trials, run_audit

    course = load_course(source)
    trials = list_trials(course, course.stages_named(stages) or course.graded_stages)
    result = run_audit(course, trials, workers)
    print(format_audit(result))
    return not result.faults


def init_course(folder: Path, source: Path | None, empty: bool) -> None:
    if empty:
        create_empty_course(folder)
    else:
        copy_course(load_course(source), folder)
    print(
        f"Your course is in {folder.resolve()}. Keep it private: it holds the solutions.\n"
        "Edit course.yaml, assignments/ and reference_solution/. Then, in that folder:\n"
        "  guesskit build      rebuild notebooks/, to try them\n"
        "  guesskit audit      test the checks\n"
        "  guesskit release    write the zip for your students"
    )


def release_course(
    source: Path | None, stages: Sequence[str], out: Path | None, solutions: bool, colab: bool
) -> None:
    course = load_course(source)
    has_several = len(course.stages_named(stages) or course.settings.stages) > 1
    if out and out.suffix.lower() == ".ipynb" and has_several:
        raise GuesskitError(f"{out} can hold one lesson. Give one --stage, or name a zip file.")
    release = build_release(course, stages, solutions)
    if colab:
        notebooks, name = colab_notebooks(course, release), f"{release.name}-colab"
        path = write_notebooks(notebooks, out or Path(f"{name}.zip"), name)
        lessons = [f"{lesson} ({len(data) / 1000:,.0f} kB)" for lesson, data in notebooks.items()]
        advice = "Students open a lesson with Colab's File > Upload notebook, and run its top cell."
    else:
        path = write_bundle(release, out or Path(f"{release.name}.zip"))
        lessons = [stage.hand_in for stage in release.stages]
        advice = "Give it to your students. Its README.txt tells them how to begin."
    print(f"Wrote {path}, with {', '.join(lessons)}.")
    if solutions:
        print("It holds the solutions, which any student can read.")
    print(*notices(course, release.files), advice, sep="\n")


def build_site(
    source: Path | None, stages: Sequence[str], folder: Path, pyodide: Path | None, solutions: bool
) -> None:
    course = load_course(source)
    require_tools(pyodide)
    require_site_folder(folder)
    release = build_release(course, stages, solutions)
    write_site(release, folder, pyodide)
    for notice in notices(course, release.files):
        print(notice)
    print(f"The site is in {folder.resolve()}. Put that folder on any web host with HTTPS.")
    if solutions:
        print("It holds the solutions, which any visitor can read.")
    print("To try it, run `python -m http.server -b 127.0.0.1` there; open http://localhost:8000")
