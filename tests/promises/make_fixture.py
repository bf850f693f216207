"""Record what a release wrote, for test_promises.py to hold every later one to.

    python tests/promises/make_fixture.py PATH/TO/VENV/bin/guesskit NAME

The program is the release's own, installed with its `test` extra. This writes releases/NAME/,
which the tests then find. A recorded release is never made again: if its tests fail, a promise
has been broken.

The work is done in /srv/term, which must not exist yet and is removed afterwards, because a
gradebook and a pack record their paths. Every student is made up.
"""

import argparse
import ast
import io
import json
import os
import shutil
import subprocess
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
TERM = Path("/srv/term")
LESSON = "01_warmer_colder.ipynb"
SCRIPT = "01_warmer_colder.py"
NUMBERS = ["One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine", "Ten", "Eleven"]
STUDENTS = dict(enumerate(NUMBERS, 1001))
ADJUSTMENTS = [
    ["1004", "--exercise", "get_hint", "--score", "3.5", "--comment", "Right idea. Mind the tie."],
    ["1006", "--accept"],
    ["1008", "--late-days", "2"],
    ["1009", "--stage", "warmer_colder", "--score", "15", "--comment", "Graded from your photo."],
    ["1010", "--score", "12"],
]


class Release:
    def __init__(self, program):
        self.program = program

    def run(self, *arguments, program=None, cwd=TERM):
        program = self.program.with_name(program) if program else self.program
        path = f"{self.program.parent}{os.pathsep}{os.environ['PATH']}"
        env = {**os.environ, "PATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
        command = [program, *arguments]
        return subprocess.run(command, cwd=cwd, env=env, check=True, stdout=subprocess.PIPE).stdout

    def run_all_and_save(self, notebook):
        options = ["--to", "notebook", "--execute", "--inplace", "--log-level", "ERROR"]
        self.run(*options, notebook.name, program="jupyter-nbconvert", cwd=notebook.parent)


def functions(text):
    nodes = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    return {node.name: ast.get_source_segment(text, node) for node in nodes}


def changed(answers, name, old, new):
    assert old in answers[name]
    return {**answers, name: answers[name].replace(old, new)}


def only(answers, *names):
    return {name: answers[name] for name in names}


def filled_in(lesson, answers):
    """A notebook's or a script's bytes, with these answers typed over their starters."""
    text = lesson.read_text(encoding="utf-8")
    if lesson.suffix == ".py":
        starters = functions(text)
        for name, answer in answers.items():
            text = text.replace(starters.get(name, f"# Write {name} here."), answer)
        return text.encode()
    notebook = json.loads(text)
    code = [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]
    for name, answer in answers.items():
        starts = f"def {name}(", f"# Write {name} here."
        [cell] = [cell for cell in code if "".join(cell["source"]).startswith(starts)]
        cell["source"] = answer.splitlines(keepends=True)
    return (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()


def make_course(release):
    """As `init` writes it, with a deadline added so that late days cost points."""
    release.run("init", "course")
    path = TERM / "course/course.yaml"
    line = f"    notebook: {LESSON}\n"
    text = path.read_text(encoding="utf-8").replace(line, f"{line}    due: 2026-09-24 23:59\n")
    path.write_text(f"{text}\ntimezone: UTC\nlate: {{percent_per_day: 10}}\n", encoding="utf-8")
    release.run("build", "--course", "course")


def make_download(release, right):
    desk = TERM / "desk"
    release.run("start", desk, "--no-open", "--course", "course")
    release.run("start", desk / "scripts", "--no-open", "--scripts", "--course", "course")

    def notebook(answers, run=False):
        (path := desk / "mine.ipynb").write_bytes(filled_in(desk / LESSON, answers))
        if run:
            release.run_all_and_save(path)
        return path.read_bytes()

    no_tie = changed(right, "get_hint", "distance < previous", "distance <= previous")
    off_by_one = changed(right, "is_valid_guess", "<= HIGHEST", "< HIGHEST")
    half = only(right, "get_hint", "is_valid_guess")
    right_run, no_tie_run = notebook(right, run=True), notebook(no_tie, run=True)
    photo = b"\x89PNG\r\n\x1a\n" + bytes(64)
    files = [
        (1001, LESSON, right_run),
        (1002, SCRIPT, filled_in(desk / "scripts" / SCRIPT, right)),
        (1003, LESSON, notebook(off_by_one)),
        (1004, LESSON, no_tie_run),
        (1005, LESSON, notebook(half)),  # two copies, left provisional
        (1005, "final.ipynb", no_tie_run),
        (1006, LESSON, notebook(half, run=True)),  # two copies, accepted
        (1006, "final.ipynb", notebook(off_by_one)),
        (1007, "photo.png", photo),  # left ungraded
        (1008, LESSON, right_run),  # late
        (1009, "photo.png", photo),  # given a score
        (1010, LESSON, notebook(half)),
    ]  # 1011 hands in nothing
    with zipfile.ZipFile(TERM / "submissions.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for attachment, (student, name, data) in enumerate(files, 70001):
            who = f"{STUDENTS[student].lower()}madeup{'_LATE' if student == 1008 else ''}"
            archive.writestr(f"{who}_{student}_{attachment}_{name}", data)
    rows = [
        "Student,ID,SIS User ID,SIS Login ID,Section,Games (42)",
        "    Points Possible,,,,,20.00",
        *(f'"{name}, Made-up",{n},S{n},madeup{n},Made-up class,' for n, name in STUDENTS.items()),
    ]
    (TERM / "gradebook.csv").write_text("\n".join(rows) + "\n", encoding="utf-8")
    shutil.rmtree(desk)


def make_results(release):
    options = ["--out", "results", "--roster", "gradebook.csv", "--course", TERM / "course"]
    release.run("grade", "submissions.zip", *options)
    shutil.copy(TERM / "results/results.json", TERM / "results-before-adjusting.json")
    for adjustment in ADJUSTMENTS:
        release.run("adjust", "results", *adjustment)
    release.run("export", "canvas", "results", "gradebook.csv", "--column", "Games")


def make_learners(release, right):
    """One has the bundled course's notebooks, and one has the instructor's course as scripts."""
    answers = only(right, "get_hint", "is_valid_guess")
    answers = changed(answers, "is_valid_guess", "<= HIGHEST", "< HIGHEST")
    release.run("start", "notebooks", "--no-open")
    release.run("start", "scripts", "--no-open", "--scripts", "--course", "course")
    for lesson in (TERM / "notebooks" / LESSON, TERM / "scripts" / SCRIPT):
        lesson.write_bytes(filled_in(lesson, answers))
    release.run_all_and_save(TERM / "notebooks" / LESSON)


def zipped(forbidden):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for path in sorted(TERM.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                refuse_paths(path.name, path.read_bytes(), forbidden)
                archive.write(path, path.relative_to(TERM))
    return buffer.getvalue()


def refuse_paths(name, data, forbidden):
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.namelist():
                refuse_paths(entry, archive.read(entry), forbidden)
    elif found := [text for text in forbidden if text.encode() in data]:
        raise SystemExit(f"{name} holds a path of this machine: {found}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("program", type=Path, help="the release's `guesskit`")
    parser.add_argument("name", help="its tag or commit")
    given = parser.parse_args()
    release, out = Release(given.program.absolute()), HERE / "releases" / given.name
    for folder in (out, TERM):
        if folder.exists():
            parser.error(f"{folder} exists already.")
    TERM.mkdir(parents=True)
    try:
        make_course(release)
        right = functions((TERM / "course/reference_solution/warmer_colder.py").read_text("utf-8"))
        make_download(release, right)
        make_results(release)
        make_learners(release, right)
        game = ["--game", "mastermind", "--length", "3", "--strategy", "minimax"]
        (TERM / "solve.json").write_bytes(release.run("solve", *game, "--tree=tree.json", "--json"))
        surface = release.run(HERE / "surface.py", program="python", cwd=TERM / "notebooks")
        term = zipped({f"/{path.parts[1]}/" for path in (HERE, release.program, Path.home())})
    finally:
        shutil.rmtree(TERM)
    out.mkdir(parents=True)
    (out / "surface.json").write_bytes(surface)
    (out / "term.zip").write_bytes(term)


if __name__ == "__main__":
    main()
