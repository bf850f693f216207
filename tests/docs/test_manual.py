"""The manual's commands work as printed, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from commands import run_here
from guesskit.cli.app import application
from instructor.made_up import Notebooks, Person, entry_name, filled_in, gradebook, people, zipped

ROOT = Path(__file__).resolve().parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


def text_of(page):
    return (ROOT / "docs" / page).read_text(encoding="utf-8")


def commands(text, language):
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)
    return [line.removeprefix("$ ") for block in blocks for line in block.splitlines()]


def follow(lines, folder):
    """Run the lines in turn. Returns the folder that they end in."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for line in lines:
        words = shlex.split(line, comments=True)
        if words[0] == "cd":
            folder = folder / words[1]
            continue
        options = {"cwd": folder, "env": os.environ | {"PATH": path}, "encoding": "utf-8"}
        done = subprocess.run(words, input="", capture_output=True, **options)
        assert done.returncode == ("exits with 1" in line), f"{line}\n{done.stdout}{done.stderr}"
    return folder


def hand_in(folder, work):
    files = {entry_name("canvas", who, name): data for (who, name), data in work.items()}
    (folder / "submissions.zip").write_bytes(zipped(files))
    (folder / "gradebook.csv").write_bytes(gradebook("canvas", {who: 0 for who, _ in work}))


@pytest.mark.slow
def test_the_students_page(tmp_path):
    folder = follow(commands(text_of("student.md"), "console"), tmp_path)
    assert (folder / "04_solver.py").is_file()


@pytest.mark.slow
def test_the_instructors_page_from_init_to_the_upload(course, tmp_path):
    lines = commands(text_of("instructor.md").partition("## 1.")[2].partition("## A site")[0], "sh")
    program, *init = shlex.split(lines[0], comments=True)
    assert program == "guesskit"
    run_here(*init, cwd=tmp_path)
    folder, (ana, bo) = follow(lines[1:2], tmp_path), people(2)
    notebooks = Notebooks(course)
    work = {
        (ana, "a.ipynb"): notebooks.file(["get_hint"]),
        (ana, "b.ipynb"): notebooks.file(["narrow"]),
        (bo, "photo.png"): b"\x89PNG\r\n\x1a\n",
    }
    hand_in(folder, work)
    follow(lines[2:], folder)
    upload = (folder / "results" / "canvas-upload.csv").read_bytes()
    assert filled_in("canvas", upload, [ana, bo]) == {ana: "4", bo: "15"}
    assert (folder / "week-1.zip").is_file()


@pytest.mark.slow
def test_the_grading_page(course, tmp_path):
    ana, bo = Person(1041, "Ana", "Sample"), Person(1042, "Bo", "Example")
    work = {(ana, "scan.png"): b"", (bo, "a.ipynb"): Notebooks(course).file(["get_hint"])}
    hand_in(tmp_path, work)
    follow(commands(text_of("grading.md"), "sh"), tmp_path)
    assert "Right idea." in (tmp_path / "results/feedback/1042.html").read_text(encoding="utf-8")
    assert '"score": 20' in (tmp_path / "results/results.json").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_arenas_page_shows_what_solve_prints(tmp_path):
    text = text_of("arena.md")
    follow([line for line in commands(text, "sh") if line.startswith("guesskit")], tmp_path)
    command, *shown = commands(text.partition("## Solve")[2].partition("\n### ")[0], "text")
    words = [sys.executable, "-m", *command.split()]
    assert subprocess.check_output(words, encoding="utf-8").splitlines() == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_a_page_names_exists(page):
    text = page.read_text(encoding="utf-8")
    for line in re.findall(r"(?:`|^|\$ )guesskit ([a-z][^`\n#]*)", text, re.M):
        command, words = get_command(application()), line.split()
        if words[0] not in command.commands:
            assert f"`guesskit {words[0]}" not in text  # prose may begin with the name
            continue
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        known = {name for param in command.params for name in param.opts + param.secondary_opts}
        assert {word for word in words if word.startswith("--")} <= known, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
