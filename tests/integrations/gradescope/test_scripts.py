"""The zip's two scripts, run in Gradescope's folder layout.

As root, they also run as they may there: on a kernel without Landlock or user namespaces.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from functools import partial
from pathlib import Path

import pytest

from grader_kit import reference
from guesskit.course.lessons.render import notebook_json
from sandbox.containment_driver import take_away

pytestmark = pytest.mark.slow

STAGE = "warmer_colder"
IS_ROOT = os.geteuid() == 0
LACKS = ["landlock", "namespaces"] if IS_ROOT else []
BOARD = """
TITLE, EXERCISE, LOWEST_WINS = "Left", "narrow", True

def measure(student):
    return len(student.narrow([1, 2, 3, 4], 4, 1, "Warmer"))
"""


@pytest.fixture(scope="module")
def root():
    with tempfile.TemporaryDirectory(" auto grader") as name:  # pytest's own are closed to others
        Path(name).chmod(0o777)
        yield Path(name).resolve()


def run(script, environment, lacks=LACKS):
    kernel = partial(take_away, lacks) if lacks else None
    subprocess.run([script], env=environment, preexec_fn=kernel, check=True)


@pytest.fixture(scope="module")
def autograder(course, root, tmp_path_factory):
    """A function that runs a script, after setup.sh has run.

    It installs guesskit from the zip, and finds the packages that guesskit needs on PYTHONPATH.
    """
    libraries, own = (tmp_path_factory.mktemp(name) for name in ("lib", "own"))
    for path in Path(sysconfig.get_path("purelib")).iterdir():
        if "guesskit" not in path.name and not path.name.startswith(("pip", "setuptools")):
            (libraries / path.name).symlink_to(path)
    for name in ("assignments", "reference_solution"):
        shutil.copytree(course.folder / name, own / name)
    shutil.copy(course.folder / "course.yaml", own)
    (own / "assignments" / STAGE / "leaderboard.py").write_text(BOARD, encoding="utf-8")
    export = [sys.executable, "-m", "guesskit", "export", "gradescope", "--stage", STAGE]
    subprocess.run([*export, "--leaderboard"], cwd=own, check=True)
    with zipfile.ZipFile(own / "autograder.zip") as archive:
        for entry in archive.infolist():
            Path(archive.extract(entry, root / "source")).chmod(entry.external_attr >> 16)
    shutil.copy(root / "source" / "run_autograder", root)
    environment = {
        **os.environ,
        "AUTOGRADER_ROOT": str(root),
        "PYTHONPATH": str(libraries),
        "PIP_NO_INDEX": "1",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    run(root / "source" / "setup.sh", environment)
    (root / "submission_metadata.json").write_text("{}", encoding="utf-8")

    def submit(files, lacks=LACKS, **settings):
        for name in ("submission", "results"):
            shutil.rmtree(root / name, ignore_errors=True)
            (root / name).mkdir()
            (root / name).chmod(0o777)
        for name, text in files.items():
            (root / "submission" / name).write_text(text, encoding="utf-8")
        run(root / "run_autograder", environment | settings, lacks)
        results = json.loads((root / "results" / "results.json").read_bytes())
        assert results["score"] == pytest.approx(sum(test["score"] for test in results["tests"]))
        return results

    return submit


def test_a_solved_notebook_earns_everything(course, autograder):
    results = autograder({"Copy of it.ipynb": notebook_json(course, course.stage(STAGE), True)})
    assert (results["score"], results["extra_data"]["final"]) == (20, True)
    assert sum(test["max_score"] for test in results["tests"]) == pytest.approx(20)
    assert {test["visibility"] for test in results["tests"]} == {"visible", "after_published"}
    assert results["leaderboard"] == [{"name": "Left", "value": 2, "order": "asc"}]


def test_code_that_ends_its_process_costs_only_its_exercise(course, autograder):
    code = reference(course, STAGE) + "\ndef narrow(*arguments):\n    import os\n    os._exit(0)\n"
    results = autograder({"work.py": code})
    assert (results["score"], results["leaderboard"]) == (17, [])
    assert "No place on the leaderboard" in results["output"]


@pytest.mark.parametrize("files", [{}, {"work.ipynb": "{"}, {"a.py": "def all_codes(): return 1"}])
def test_no_work_on_this_stage_is_no_earned_zero(autograder, files):
    results = autograder(files)
    assert results["output"].startswith("NOT GRADED")
    assert "01_warmer_colder.ipynb" in results["output"] or not files
    assert results["extra_data"]["final"] is False


@pytest.mark.parametrize("trouble", [{"AUTOGRADER_SECONDS": "0.05"}, {"PYTHONPATH": ""}])
def test_results_are_written_when_the_grader_is_killed_or_broken(course, autograder, trouble):
    results = autograder({"work.py": reference(course, STAGE)}, **trouble)
    assert "The grader stopped" in results["output"]
    assert results["tests"][0]["tags"] == ["needs-review"]


PRYING = """
import os
def opened():
    found = []
    for path, mode in {attempts!r}:
        try:
            open(path, mode).close()
            found.append(path)
        except PermissionError:
            pass
    return found
"""


@pytest.mark.parametrize("lacks", [LACKS, [*LACKS, "seccomp"]])
def test_student_code_reads_no_solution_and_writes_no_result(course, root, autograder, lacks):
    [package] = root.glob("venv/lib/*/site-packages/guesskit")
    secrets = [f"source/course/reference_solution/{STAGE}.py", package / "arena/strategies.py"]
    secrets += [f"source/course/assignments/{STAGE}/checks.py", "submission_metadata.json"]
    targets = ["results/results.json", "run_autograder", "planted", package.parent / "planted"]
    attempts = [(str(root / path), "r") for path in secrets]
    attempts += [(str(root / path), "a") for path in targets]
    prying = PRYING.format(attempts=attempts)
    code = (
        f"{reference(course, STAGE)}{prying}\ndef narrow(*a):\n    raise OSError(len(opened()))\n"
    )
    results = autograder({"work.py": code}, lacks)
    [narrow, *_] = (test["output"] for test in results["tests"] if "narrow" in test["name"])
    assert "OSError: 0`" in narrow
    assert results["score"] == 17
    exec(prying, control := {})
    assert len(control["opened"]()) == len(attempts)


def test_memory_fits_the_container_and_a_person_decides_if_that_costs_points(course, autograder):
    right = reference(course, STAGE)
    code = right.replace("    remaining = []\n", "    remaining, _ = [], bytes(600 * 2**20)\n")
    cramped = autograder({"work.py": code}, AUTOGRADER_MEMORY_MB="768")
    assert (cramped["score"], cramped["extra_data"]["final"]) == (17, False)
    assert "It had 448 MB here, and the course allows 1024" in cramped["output"]
    roomy = autograder({"work.py": code}, AUTOGRADER_MEMORY_MB="2000")
    assert (roomy["score"], roomy["extra_data"]["final"]) == (20, True)
