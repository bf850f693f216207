"""On a kernel that lacks a guard, other people's code runs only with consent. One's own runs."""

import subprocess
import sys
from contextlib import closing
from functools import partial

import pytest

from commands import run
from guesskit._util.errors import GuesskitError
from guesskit.sandbox import guards
from guesskit.sandbox.launcher import Launcher
from sandbox.containment_driver import take_away
from sandbox.small_course import scores, write

pytestmark = pytest.mark.slow

READ, WRITE, NETWORK = "can read your files", "can write files outside", "can use the network"


@pytest.fixture
def folder(tmp_path):
    return write(tmp_path)


def without(feature, folder, program="guesskit"):
    return partial(run, program, cwd=folder, preexec_fn=partial(take_away, [feature]))


@pytest.mark.parametrize(("feature", "escape"), [("landlock", WRITE), ("seccomp", NETWORK)])
def test_grade_stops_with_advice_and_goes_on_with_consent(folder, feature, escape):
    guesskit = without(feature, folder)
    said = guesskit("grade", "class", "--out", "out", status=2)
    assert escape in said and "Landlock" in said and "--uncontained" in said
    assert not (folder / "out").exists()
    assert escape in guesskit("grade", "class", "--out", "out", "--uncontained")
    assert scores(folder) == [(2, True)]


def test_regrade_and_audit_stop_only_if_they_have_students_code_to_run(folder):
    run("guesskit", "grade", "class", "--out", "out", cwd=folder)
    guesskit = without("landlock", folder)
    guesskit("regrade", "out")
    guesskit("report", "out")
    assert "--uncontained" in guesskit("audit", "--class", "out", status=2)
    checks = folder / "assignments/lab/checks.py"
    checks.write_text(checks.read_text("utf-8").replace("(4,)", "('a',), (5,)"), encoding="utf-8")
    assert "--uncontained" in guesskit("regrade", "out", status=2)
    guesskit("regrade", "out", "--uncontained")
    assert scores(folder) == [(2, True)]


@pytest.mark.parametrize(
    "command",
    [
        "build; check class/ada/lab.py; check class/ada/lab.py --course .",
        "demo",
        "audit",
        "init --empty new",
        "export nbgrader theirs",
    ],
)
def test_ones_own_code_runs_everywhere(folder, command):
    for line in command.split(";"):
        assert "--uncontained" not in without("seccomp", folder)(*line.split())


def test_pytest_asks_for_consent_only_for_someone_elses_file(folder):
    pytest_ = partial(without("landlock", folder, "pytest"), "assignments")
    assert "1 passed" in pytest_()
    assert "--uncontained" in pytest_("--submission=class/ada/lab.py", status=2)
    assert "1 passed" in pytest_("--submission=class/ada/lab.py", "--uncontained")


@pytest.mark.parametrize("fork", [True, False])
def test_no_child_starts_for_a_caller_that_forgot_to_ask(fork):
    code = f"""
from contextlib import closing
from guesskit.sandbox import guards, launcher
with closing(launcher.Launcher({fork})) as source:
    with guards.allow_uncontained():
        source.start()
    print('allowed')
    source.start()
"""
    kernel = partial(take_away, ["seccomp"])
    done = subprocess.run(
        [sys.executable, "-c", code], preexec_fn=kernel, capture_output=True, encoding="utf-8"
    )
    assert (done.returncode, done.stdout) == (1, "allowed\n")
    assert NETWORK in done.stderr and READ not in done.stderr


def test_the_probe_tries_the_very_folders_that_must_be_private(folder):
    """A second name for the folder, among Python's libraries, makes Landlock let it be read."""
    (folder / "library").mkdir()
    code = """
import os, pathlib
from guesskit.sandbox import guards, launcher, libc, scratch
from guesskit.sandbox.linux import confinement
del os.setresuid  # or the next Python would ignore LD_LIBRARY_PATH
assert confinement.enter_namespaces(disk := scratch.create(), [])
libc.call('mount', b'class', b'library', None, 4096, None)  # MS_BIND
os.environ['LD_LIBRARY_PATH'] = os.path.abspath('library')
confinement.unmount_scratch_disk(disk), scratch.remove(disk)
guards.require_containment()
print('The machine has every guard.')
launcher.Launcher(private=[pathlib.Path('class')]).start()
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.stdout == "The machine has every guard.\n"
    assert READ in done.stderr and WRITE not in done.stderr


@pytest.mark.parametrize(
    ("platform", "advice"),
    [("win32", "wsl --install"), ("darwin", "macOS"), ("linux", "container"), ("sunos5", "Linux")],
)
def test_each_system_has_its_advice(monkeypatch, platform, advice):
    monkeypatch.setattr(guards, "missing_guard_names", lambda: ("read", "disk"))
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(GuesskitError, match=f"(?s){READ}.*{advice}.*--uncontained"):
        guards.require_containment()


def test_the_probe_leaves_the_private_folders_as_they_were(folder):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    with closing(Launcher(private=[folder, folder / "course.yaml", folder / "absent"])) as source:
        assert source.start().status is None
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
