"""The wheel, in a new environment outside the checkout."""

import json
import os
import subprocess
import sys

import pytest

from guesskit.course.lessons.render import notebook_json

pytestmark = pytest.mark.slow


def run(*command, cwd, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), cwd=cwd, capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def test_demo_start_check_and_grade(course, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # uv installs no bytecode
    uv, scripts = [sys.executable, "-m", "uv"], "Scripts" if os.name == "nt" else "bin"
    run(*uv, "build", "--out-dir", tmp_path / "dist", cwd=course.folder)  # by way of the sdist
    run(*uv, "venv", "--python", sys.executable, "env", cwd=tmp_path)
    wheel = next((tmp_path / "dist").glob("*.whl"))
    run(*uv, "pip", "install", "--python", tmp_path / "env", wheel, cwd=tmp_path)
    [package] = tmp_path.glob("env/**/site-packages/guesskit")
    run(sys.executable, "-m", "compileall", "-q", package, cwd=tmp_path)  # for the sandbox
    guesskit = tmp_path / "env" / scripts / "guesskit"

    assert "index.html" in run(guesskit, "demo", "--no-repairs", cwd=tmp_path)
    assert "made up" in (tmp_path / "guesskit-demo/report/index.html").read_text(encoding="utf-8")

    run(guesskit, "start", "class/made-up", "--no-open", cwd=tmp_path)
    shapes = tmp_path / "class/made-up/02_shapes.ipynb"
    assert " 0 of 25 points" in run(guesskit, "check", shapes, cwd=tmp_path, status=1)
    shapes.write_text(notebook_json(course, course.stage("shapes"), solved=True), encoding="utf-8")
    run(guesskit, "start", "class/made-up", "--no-open", cwd=tmp_path)
    assert "25 of 25 points" in run(guesskit, "check", shapes, cwd=tmp_path)

    run(guesskit, "grade", "class", "--out", "out", cwd=tmp_path)
    results = json.loads((tmp_path / "out/results.json").read_text(encoding="utf-8"))
    scores = {entry["stage"]: entry["score"] for entry in results["submissions"]}
    assert scores == {"warmer_colder": 0, "shapes": 25, "guess_it": 0, "solver": 0}


@pytest.mark.parametrize(
    ("stage", "entries", "ending"),
    [
        ("warmer_colder", range(1, 8), ("My number was", "You found it")),
        ("shapes", ["Robin", *["ctsrp"] * 5], ("The order was", "Well done")),
        ("guess_it", ["1234"] * 10, ("My code was", "You cracked it")),
        ("solver", ["++++"], ("I found your code",)),
    ],
)
def test_each_reference_game_runs_as_a_script(course, tmp_path, stage, entries, ending):
    script, typed = course.reference_file(course.stage(stage)), "\n".join(map(str, entries)) + "\n"
    shown = run(sys.executable, script, cwd=tmp_path, input=typed)
    assert any(words in shown for words in ending)
