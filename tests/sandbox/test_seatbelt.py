"""The profile for macOS's sandbox. Its rules are read here as macOS reads them, on any system."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import guesskit
from guesskit.sandbox.macos import seatbelt

RULE = re.compile(r'\((allow|deny) ([^()]+) \((subpath|literal) "((?:[^"\\]|\\.)*)"\)\)')


def allows(profile, operation, path):
    """The last rule that matches the operation and the real path decides."""
    path, decision = Path(path).resolve(), "deny"
    for action, operations, kind, text in RULE.findall(profile):
        place = Path(re.sub(r"\\(.)", r"\1", text))
        is_there = path.is_relative_to(place) if kind == "subpath" else path == place
        if is_there and any(operation.startswith(o.rstrip("*")) for o in operations.split()):
            decision = action
    return decision == "allow"


@pytest.fixture
def layout(tmp_path, monkeypatch):
    """A course, reached through a link, with a Python in it and results among its packages."""
    course = tmp_path / 'Zoë\'s "course") \\'
    packages = course / "venv/lib/python3/site-packages"
    (packages / "guesskit").mkdir(parents=True)
    (tmp_path / "link").symlink_to(course)
    monkeypatch.setattr(sys, "prefix", str(tmp_path / "link/venv"))
    monkeypatch.setattr(sys, "path", [*sys.path, str(course / "source")])
    private = [str(tmp_path / "link"), str(packages / "results")]
    return course, packages, seatbelt.build_profile(str(tmp_path / "link/scratch"), private)


def test_it_denies_by_default_and_allows_no_network_process_or_service(layout):
    *_, profile = layout
    assert profile.startswith("(version 1)\n(deny default)\n")
    code = re.sub(r'"(?:[^"\\]|\\.)*"', "", profile)
    assert code.count("(") == code.count(")")
    allowed = {word for words in re.findall(r"\(allow ([^()]+)", code) for word in words.split()}
    assert {word for word in allowed if not word.startswith("file-")} == {
        *("process-info*", "signal", "sysctl-read")
    }


def test_python_is_readable_and_private_folders_are_not(layout):
    course, packages, profile = layout
    readable = [re.__file__, packages / "numpy/core.py", course / "scratch/mine", "/dev/urandom"]
    hidden = [course / "reference_solution/lab.py", course / "source/editable.py"]
    hidden += [packages / "results/results.json", packages / "guesskit/arena/rules.py"]
    hidden += [guesskit.__file__, Path.home() / "notes.txt"]
    assert [p for p in readable + hidden if allows(profile, "file-read-data", p)] == readable


def test_only_the_scratch_folder_is_writable_and_a_linked_file_is_only_read(layout):
    course, packages, profile = layout
    profile += seatbelt.read_rule(course / "files/large.csv")
    writable = [course / "scratch/new/file", "/dev/null"]
    others = [course / "scratch-copies/file", course / "files/large.csv", packages / "new.py"]
    assert [p for p in writable + others if allows(profile, "file-write-data", p)] == writable
    assert allows(profile, "file-read-data", course / "files/large.csv")
    assert not allows(profile, "file-read-data", course / "files/other.csv")


@pytest.mark.parametrize("is_accepted", [True, False])
def test_a_data_file_is_linked_under_the_profile_and_copied_without_it(tmp_path, is_accepted):
    (original := tmp_path.resolve() / "large.csv").touch()
    (tmp_path / "scratch").mkdir()
    code = f"""
from guesskit.sandbox.macos import seatbelt
enforced = []
seatbelt.enforce = lambda profile: enforced.append(profile) or {is_accepted}
confinement = seatbelt.MacConfinement({str(tmp_path / "scratch")!r}, [])
confinement.link("data.csv", {str(original)!r})
confinement.confine(dict(memory_mb=1024, call_seconds=5, rule_seconds=5))
print(*enforced)
"""
    profile = subprocess.check_output([sys.executable, "-c", code], encoding="utf-8")
    assert allows(profile, "file-read-data", original) == is_accepted
    assert ((tmp_path / "scratch/data.csv").resolve() == original) == is_accepted
