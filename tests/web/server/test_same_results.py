"""The server's jobs give the results of `guesskit grade` and of `guesskit check`."""

import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from commands import run_here
from guesskit.course.pack import load_pack
from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import rewrite_reports
from guesskit.student.check import check_work, stages_of
from guesskit.student.folder import read_file
from guesskit.web.jobs.releases import find_or_build_release
from web.server.school import School

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[3]
CASES = ROOT / "tests/cases/courses"


def comparable(exercises):
    """Leave out what the search for repairs adds. It has the class's work only in a download."""
    return [
        (
            e.name,
            e.status,
            e.score,
            e.doubts,
            e.notes,
            e.mistake,
            [replace(r, evidence=None) for r in e.rules],
        )
        for e in exercises
    ]


def graded(out):
    found = {}
    for r in rewrite_reports(out).results:
        found[r.student, r.stage] = r.provisional, r.doubts, comparable(r.exercises)
    with open_folder(out) as book:
        query = "SELECT name, data FROM facts WHERE name LIKE 'figures %' ORDER BY name"
        return found, book.db.execute(query).fetchall()


def compare(source, folder, most=2):
    """Give up to `most` right and as many wrong hand-ins to the server and to the commands."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    if (folder / "nbgrader").is_dir():
        run_here("import", "nbgrader", "nbgrader", "course", cwd=folder)
    if source.name == "part-imports-part":  # Its parts are made into one assignment.
        settings = yaml.safe_load((path := folder / "course/course.yaml").read_text())
        for stage in settings["stages"]:
            del stage["due"]
        whole = {"name": "ps1", "title": "All", "stages": ["ps1a", "ps1b", "ps1c"]}
        path.write_text(yaml.safe_dump(settings | {"assignments": [whole]}))
    course = folder / "course" if (folder / "course").is_dir() else source
    found = sorted([*folder.glob("hand_ins/submitted/*/*/")] or folder.glob("hand_ins/*/"))
    students = {f"s{n}": own for n, own in enumerate(found) if own in found[:most] + found[-most:]}
    for student, own in students.items():
        shutil.copytree(
            own, folder / "in" / student, ignore=shutil.ignore_patterns("timestamp.txt")
        )
    run_here("grade", "in", "--course", course, "--out", "graded", "--no-repairs", cwd=folder)

    roster = "username,name\n" + "".join(f"{one},Made-up {one}\n" for one in students)
    with closing(School(folder, roster, course)) as school:
        [assignment] = school.site.course.assignments
        for student in students:
            own = folder / "in" / student
            paths = [path for path in own.rglob("*") if path.is_file()]
            school.students[student].hand_in(
                {str(p.relative_to(own)): p.read_bytes() for p in paths}
            )
        school.work()
        assert not school.site.grading_problem
        release = find_or_build_release(
            school.site.watcher.version, assignment.name, school.site.releases
        )
    assert graded(school.out) == graded(folder / "graded")

    pack = load_pack(release.pack)
    with open_folder(school.out) as book:
        for number, student in enumerate(students, start=1):
            shown = book.receipts.public(number).stages
            assert [one.stage for one in shown] == [stage.name for stage in pack.graded_stages]
            for one in shown:
                work, stage = (
                    read_file(pack, folder / "in" / student / one.file),
                    pack.stage(one.stage),
                )
                assert stage in stages_of(pack, work)
                [checked] = check_work(pack, [stage], work)
                assert [replace(result, repair=None) for result in one.results] == checked


@pytest.mark.parametrize(
    "source",
    [ROOT / "examples/coins", CASES / "part-imports-part", CASES / "import-student-module"],
    ids=lambda path: path.name,
)
def test_the_results_equal_those_of_the_commands(source, tmp_path):
    compare(source, tmp_path, most=1)
