"""Run an instructor's commands, and search what they hand out for secrets."""

import ast
import io
import json
import os
import re
import sys
import zipfile
from contextlib import chdir
from pathlib import Path

from command_server import run_module
from guesskit.cli.app import application
from guesskit.course import source
from guesskit.instructor.adjust import open_recorder


def run(program, *arguments, cwd, status=0, **options):
    """Run `guesskit` or `pytest` as a user would, and return all that it printed."""
    done = run_module(program, *arguments, cwd=cwd, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def nbgrader(folder, *arguments):
    """Run nbgrader in this folder, with this Python's kernel, and return its output."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = run_module("nbgrader", *arguments, cwd=folder, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_here(*arguments, cwd):
    """Run a `guesskit` command in this process, which saves starting another."""
    with chdir(cwd):
        assert not application()(list(map(str, arguments)), standalone_mode=False)


def adjust(out, student, adjustment, course=None, *, stages=(), by=None, why="", reports=True):
    """Do what `guesskit adjust` does, and return the saved change."""
    with open_recorder(out, course, by, why) as recorder:
        recorder.announce(change := recorder.adjust(student, adjustment, stages), reports)
    return change


def undo(out, number, reports=True):
    with open_recorder(out) as recorder:
        recorder.announce(recorder.undo(number), reports)


def contents(name, data):
    """Return each file's bytes by its name, with zips and wheels opened."""
    if not name.endswith((".zip", ".whl")):
        return {name: data}
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        inner = [contents(f"{name}/{entry}", archive.read(entry)) for entry in archive.namelist()]
    return {name: data for files in inner for name, data in files.items()}


def secrets_of(course):
    """Return the seed and the body of each solution, mistake and hidden check, by a label."""
    found = {"the seed": str(course.settings.seed)}
    for stage in course.graded_stages:
        kinds = [
            (course.reference_file(stage), None),
            (course.stage_file(stage, "mistakes.py"), "mistake"),
            (course.stage_file(stage, "checks.py"), "hidden"),
        ]
        for path, mark in kinds:
            lines = source.read_text(path).split("\n")
            for name, function in source.functions(source.parse(path)).items():
                if source.decorator(function, mark) if mark else name in stage.exercise_names:
                    label, body = f"{mark or 'solution'} {stage.name}.{name}", function.body[1:]
                    if body:
                        found[label] = "".join(lines[body[0].lineno - 1 : function.end_lineno])
                        found[f"{label}, reprinted"] = ast.unparse(ast.Module(body, []))
                    if mark == "hidden":
                        found[f"{label}, by name"] = f"def {name}("
    return found


def leaks(course, files):
    """Return the secrets in these files, however they are spaced, quoted or stored in JSON."""
    texts = {_bare(_text(name, data)) for name, data in files.items()}
    secrets = secrets_of(course).items()
    return {label for label, secret in secrets for bare in [_bare(secret)] if _in(bare, texts)}


def assert_nothing_secret(course, files):
    # The kit's own games need this one line, and the solver stage gives it to students anyway.
    rules = {name: data for name, data in files.items() if name.endswith("arena/scorers/codes.py")}
    assert {label.partition(",")[0] for label in leaks(course, rules)} <= {
        "solution guess_it.format_score"
    }
    assert leaks(course, {name: files[name] for name in files.keys() - rules}) == set()
    assert not [name for name in files if name.endswith(("solutions.json", "course.yaml"))]


def _in(secret, texts):
    return any(secret in text for text in texts)


def _text(name, data):
    text = data.decode(errors="replace")
    return _strings(json.loads(text)) if name.endswith((".json", ".ipynb")) else text


def _strings(value):
    if isinstance(value, dict):
        return _strings(list(value.items()))
    return "".join(map(_strings, value)) if isinstance(value, list | tuple) else str(value)


def _bare(text):
    return re.sub(r"""[\s"']+""", "", text)
