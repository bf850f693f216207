"""Run the same commands in this Python and in another, and fail where they differ.

Usage: python tests/windows/compare.py COMMAND...   `.ci/wine` gives it Windows's Python.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course

ROOT = Path(__file__).resolve().parents[2]
COURSE = load_course(ROOT)
TROUBLES = {
    "loops": "while True: pass",
    "is-stuck": "return sum(range(10**12))",
    "waits": "__import__('threading').Event().wait()",
    "ends-python": "__import__('os')._exit(3)",
    "recurses": "return narrow(1, 2, 3, 4)",
    "floods": "while True: print('é' * 1000)",
}


def guesskit(python, folder, *arguments, status=0):
    began = time.monotonic()
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    done = subprocess.run([*python, "-m", "guesskit", *arguments], cwd=folder, **pipes, check=False)
    print(f"  {time.monotonic() - began:5.0f} s  guesskit {' '.join(arguments)}", flush=True)
    said = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode != status:
        sys.exit(f"It ended with {done.returncode}, not {status}:\n{said}")
    return said


def grades(report):
    return {
        (report.name, work["student"], work["stage"], exercise["name"]): (
            exercise["score"],
            exercise["status"],
            exercise["mistake"],
            [doubt["code"] for doubt in exercise["doubts"]],
            work["final"],
        )
        for work in json.loads((report / "results.json").read_bytes())["submissions"]
        for exercise in work["exercises"]
    }


def as_a_student(python, folder):
    """The numbers that `check` and `status` give. Their signs depend on the terminal."""
    guesskit(python, folder, "start", "my lessons", "--no-open")
    lessons, stage = folder / "my lessons", COURSE.graded_stages[0]
    said = {"unsolved": guesskit(python, lessons, "check", stage.notebook, status=1)}
    (lessons / stage.notebook).write_text(notebook_json(COURSE, stage, True), encoding="utf-8")
    said["solved"] = guesskit(python, lessons, "check", stage.notebook)
    said["status"] = guesskit(python, lessons, "status")
    return {key: [word for word in text.split() if word.isdecimal()] for key, text in said.items()}


def findings(python, folder):
    print(*python, flush=True)
    shutil.copytree(ROOT / "tests/hand_ins/cases", folder)
    found = as_a_student(python, folder)
    right = COURSE.reference_file(COURSE.stage("warmer_colder")).read_text(encoding="utf-8")
    (folder / "troubles").mkdir()
    for name, body in TROUBLES.items():
        code = f"{right}\ndef narrow(*arguments):\n    {body}\n"
        (folder / "troubles" / f"{name}.py").write_text(code, encoding="utf-8")
    for name in ("troubles", "games", "notebooks"):
        guesskit(python, folder, "grade", name, "--out", f"graded {name}", "--uncontained")
        found |= grades(folder / f"graded {name}")
    guesskit(python, folder, "demo", "--no-repairs")
    return found | grades(folder / "guesskit-demo/report")


def main():
    with tempfile.TemporaryDirectory() as name:
        here = findings([sys.executable], Path(name, "here"))
        there = findings(sys.argv[1:], Path(name, "there"))
    keys = list(here | there)
    different = [key for key in keys if here.get(key) != there.get(key)]
    for key in different:
        print(f"DIFFERENT: {key}\n  here:  {here.get(key)}\n  there: {there.get(key)}")
    print(f"{len(keys) - len(different)} of {len(keys)} results are the same.")
    sys.exit(bool(different))


if __name__ == "__main__":
    main()
