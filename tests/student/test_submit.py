"""`guesskit submit` and `submit()`, against a real server. Each test has a student of its own."""

import hashlib
import io
import itertools
import json
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.util import find_spec
from pathlib import Path

import pexpect
import pytest
import requests

from commands import run_here
from course_kit import grade_all, notebook, run_as_cell
from guesskit._util.errors import GuesskitError
from guesskit.course.load import load_course
from guesskit.course.pack import load_pack
from guesskit.intake.readers import read_notebook
from guesskit.student import saved_notebook
from guesskit.student.submit import connection, running_work, steps
from guesskit.student.submit.links import Link, read_link, recall, remember
from learner import command, type_in
from live_kernel import live_kernel
from web.server.running import RunningServer
from web.server.school import BUGGY, CHOICE, COUNT, RIGHT, SETTINGS, write_course

SUBMIT = "from guesskit import submit\nsubmit()"
SIZE = "import tools\n\n\ndef size(text):\n    return tools.length(text)\n"
TOOLS = "def length(text):\n    return len(text)\n"
DOUBLE = "def double(number):\n    return 2 * number\n"
CHECK = '''\
from guesskit.checks import exercise


@exercise("{0}")
def test_one(student):
    """It works."""
    assert student.{0}({1}) == 6
'''
# `lists` is overdue and has two attempts. `ps1` has two parts, and one of them has a module.
COURSE = {
    "stages": [
        SETTINGS["stages"][0],
        SETTINGS["stages"][1] | {"due": "2020-01-01", "attempts": {"limit": 2}},
        {"name": "first", "title": "First", "file": "first.py", "modules": ["tools.py"]}
        | {"exercises": [{"name": "size", "points": 1}]},
        {"name": "second", "title": "Second", "file": "second.py"}
        | {"exercises": [{"name": "double", "points": 1}]},
    ],
    "assignments": [{"name": "ps1", "title": "Set 1", "stages": ["first", "second"]}],
    "files": {
        "reference_solution/first.py": SIZE,
        "reference_solution/first/tools.py": TOOLS,
        "reference_solution/second.py": DOUBLE,
        "assignments/first/lesson.md": "# First\n",
        "assignments/second/lesson.md": "# Second\n",
        "assignments/first/files/given.txt": "given\n",
        "assignments/first/checks.py": CHECK.format("size", "'banana'"),
        "assignments/second/checks.py": CHECK.format("double", 3),
    },
}
_numbers = itertools.count()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    write_course(folder / "course", **COURSE)
    run_here("build", cwd=folder / "course")
    roster = "username,name\n" + "".join(f"s{n},Made-up {n}\n" for n in range(40))
    with RunningServer(folder, roster=roster, course=folder / "course") as running:
        running.lessons = folder / "course/notebooks"
        yield running


@pytest.fixture(autouse=True)
def own_computer(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
    monkeypatch.setattr(sys, "stdin", io.StringIO())
    monkeypatch.setattr(connection, "PAUSES", (0, 0))


class Student:
    def __init__(self, server):
        number = next(_numbers)
        self.server, self.id, self.name = server, f"s{number}", f"Made-up {number}"
        self.link = server.links[self.id]
        self.token = self.link.rpartition("=")[2]

    def last_files(self, assignment):
        listed = self.server.call(self.id, "/api/assignments")["assignments"]
        return next(one["last_files"] for one in listed if one["name"] == assignment)


@pytest.fixture
def me(server):
    return Student(server)


@pytest.fixture
def lessons(server):
    shutil.copytree(server.lessons, ".", dirs_exist_ok=True)


def save(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


@contextmanager
def proxy(server, change):
    """Stand before the server. `change` takes a path and the reply, and returns another or None."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {"Authorization": self.headers["Authorization"]}
            real = requests.request(
                self.command, server.url + self.path, data=body, headers=headers
            )
            if reply := change(self.path, (real.status_code, real.text)):
                self.send_response(reply[0])
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(reply[1].encode())

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as own:
        threading.Thread(target=own.serve_forever, args=[0.01], daemon=True).start()
        own.paths, own.url = paths, f"http://127.0.0.1:{own.server_port}"
        yield own
        own.shutdown()


@pytest.mark.parametrize(
    ("text", "server"),
    [
        (" <https://a.example/cs1/student?token=Ab-_9>\n", "https://a.example/cs1"),
        ("http://[::1]:80/student?token=Ab-_9&from=mail", "http://[::1]:80"),
        ("http://localhost:8000/student?token=Ab-_9", "http://localhost:8000"),
        ("http://a.example/student?token=Ab-_9", None),
        ("http://localhost.a.example/student?token=Ab-_9", None),
        ("http://127.0.0.1@a.example/student?token=Ab-_9", None),
        ("https://a.example/?token=Ab-_9", None),  # a marker's
        ("Ab-_9", None),
    ],
)
def test_a_link_is_read_and_never_repeated(text, server):
    if server:
        assert read_link(text) == Link(server, "Ab-_9")
        assert "Ab-_9" not in repr(read_link(text))
    else:
        with pytest.raises(GuesskitError, match="link") as error:
            read_link(text)
        assert "Ab-_9" not in str(error.value)


def test_a_link_is_recalled_only_where_no_other_could_be_meant(tmp_path):
    one, two, three = (tmp_path / name for name in "abc")
    maths, art = Link("https://maths.example", "m"), Link("https://art.example", "a")
    assert remember(maths, "One", "Maths", one)
    assert (recall(two, ""), recall(two, "Maths"), recall(one, "Art")) == (maths, maths, None)
    remember(art, "One", "Art", two)
    assert (recall(one, ""), recall(two, ""), recall(three, "")) == (maths, art, None)
    assert not remember(art, "One", "Art", one)
    assert (recall(one, ""), recall(one, "Maths")) == (None, maths)

    remember(renewed := Link(maths.server, "new"), "One", "Maths", three)
    assert recall(one, "Maths") == renewed
    remember(other := Link(maths.server, "other"), "Two", "Maths", three)
    assert [recall(f, "Maths") for f in (one, two, three)] == [renewed, None, other]
    [path] = (tmp_path / "settings/guesskit").iterdir()
    assert path.stat().st_mode & 0o777 == 0o600
    path.write_text("[", encoding="utf-8")
    assert recall(one, "Maths") is None


@pytest.mark.slow
class TestCommand:
    def test_the_receipt_then_the_result_then_the_marked_line(self, me, capsys):
        save({"mine.ipynb": (work := notebook(BUGGY, CHOICE))})
        status, shown = command(capsys, "submit", "mine.ipynb", "--to", me.link)
        assert status == 0 and shown.startswith(f"Handed in as {me.name}\n")
        order = [f"mine.ipynb  SHA-256 {sha(work)}", "✗ total", "> 2 |     result = 1"]
        assert [shown.count(text) for text in order] == [1, 1, 1]
        assert sorted(order, key=shown.index) == order
        assert me.token not in shown and [*Path().iterdir()] == [Path("mine.ipynb")]

        status, shown = command(capsys, "submit", "mine.ipynb", "--no-wait")
        assert status == 0 and "attempt 1" in shown and "the same receipt" in shown
        assert "total" not in shown
        assert command(capsys, "submit", "--forget")[0] == 0
        status, shown = command(capsys, "submit", "mine.ipynb")
        assert status == 2 and "No link is remembered" in shown and "Nothing was handed in" in shown

    def test_parts_go_with_their_modules_and_data_and_nothing_else(self, me, lessons, capsys):
        reads = (
            "def unused(n):\n    return open('given.txt'), open('own.csv'), open(f'd/{n}.txt')\n"
        )
        save({"first.py": SIZE + reads, "tools.py": TOOLS, "own.csv": "1", "d/1.txt": "1"})
        save({"diary.txt": "private", "sums.ipynb": notebook(RIGHT)})
        status, shown = command(capsys, "submit", "first.py", "--to", me.link, "--no-wait")
        assert status == 0 and "second.py has no answers yet" in shown
        assert {*me.last_files("ps1")} == {
            "first.py",
            "tools.py",
            "second.py",
            "own.csv",
            "d/1.txt",
        }

        save({"renamed.py": DOUBLE})
        status, shown = command(capsys, "submit", ".")
        assert status == 2 and "several assignments: `" in shown
        for arguments in (["tools.py"], [".", "--assignment", "second"], ["renamed.py"]):
            status, shown = command(capsys, "submit", *arguments)
            assert status == 0 and "attempt 2" in shown and "!" not in shown
            assert "✓ size" in shown and "✓ double" in shown

    def test_without_a_pack(self, me, capsys):
        save({"first.py": SIZE})
        shown = command(capsys, "submit", "first.py", "--to", me.link, "--no-wait")[1]
        assert "First needs `tools.py`" in shown and "No work for Second was found" in shown
        save({"tools.py": TOOLS, "second.py": DOUBLE})
        assert "!" not in command(capsys, "submit", "first.py", "--no-wait")[1]
        assert len(me.last_files("ps1")) == 3
        # The default course has exercises with these names.
        save(
            {"a.py": f"{RIGHT}def get_hint(a, b, c):\n    return 1\ndef narrow(a):\n    return 1\n"}
        )
        status, shown = command(capsys, "submit", "a.py", "--to", me.link, "--no-wait")
        assert status == 0 and "Sums, attempt 1" in shown and "Is this the right course?" in shown

    def test_another_courses_lesson_is_refused(self, me, lessons, capsys):
        pack = Path("course_pack/pack.json")
        pack.write_text(pack.read_text().replace("Shopping", "Art").replace('"lists"', '"paint"'))
        Path("course_pack/lists").rename("course_pack/paint")
        status, shown = command(capsys, "submit", "lists.py", "--to", me.link)
        assert status == 2 and "work for “Art”, but the link is for “Shopping”" in shown

    def test_a_zip_and_a_folder_are_the_files_in_them(self, me, capsys):
        files = {"first.py": SIZE, "tools.py": TOOLS, "second.py": DOUBLE, "report.txt": "Words."}
        clutter = {".env": "secret", "__pycache__/a.pyc": "x", ".venv/b.py": "x"}
        save({f"ps/{name}": text for name, text in (files | clutter).items()})
        shutil.make_archive("all", "zip", ".", "ps")
        for name in ("ps", "all.zip"):
            status, shown = command(capsys, "submit", name, "--to", me.link, "--no-wait")
            assert status == 0 and "attempt 1" in shown
            assert me.last_files("ps1") == {name: sha(text) for name, text in files.items()}

    def test_what_is_refused_is_not_handed_in(self, me, capsys):
        save({"sums.ipynb": notebook(RIGHT), "leaks.ipynb": notebook(RIGHT, f"# {me.link}")})
        save({"notes.py": "x = 1\n", "cut.zip": "PK", "empty.py": ""})
        with zipfile.ZipFile("large.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("film.mov", bytes(21 * 2**20))
        for arguments, cause in [
            (["gone.py"], "no such file"),
            (["cut.zip"], "damaged"),
            (["empty.py"], "empty"),
            (["large.zip"], "The largest file is film.mov"),
            (["leaks.ipynb"], "Your link is written in leaks.ipynb"),
            (["sums.ipynb", me.link], "Put `--to` before your link"),
            (["notes.py"], "--assignment NAME"),
            (["sums.ipynb", "--assignment", "sumz"], "Did you mean `sums`?"),
            (["sums.ipynb", "--assignment", "lists"], "This looks like work for Sums"),
        ]:
            status, shown = command(capsys, "submit", *arguments, "--to", me.link)
            assert status == 2 and cause in shown and shown.endswith(" Nothing was handed in.\n")
            assert me.token not in shown
        status, shown = command(capsys, "submit", "sums.ipynb", "--to", f"{me.link}x")
        assert status == 2 and "not valid" in shown and me.token not in shown
        assert not me.last_files("sums") and not me.last_files("lists")

    def test_a_lost_reply_costs_no_attempt(self, me, capsys):
        save({"lists.py": COUNT})
        lost = iter([None, (502, "Bad gateway")])

        def lose(path, reply):
            return next(lost, reply) if path == "/api/hand-ins" else reply

        with proxy(me.server, lose) as own:
            link = me.link.replace(me.server.url, own.url)
            status, shown = command(capsys, "submit", "lists.py", "--to", link, "--no-wait")
        assert own.paths.count("/api/hand-ins") == 3
        assert status == 0 and "attempt 1" in shown and "1 attempt left" in shown

    @pytest.mark.parametrize(
        ("path", "change", "status", "words"),
        [
            ("/api/assignments", lambda _: (307, ""), 2, "not sent there"),
            ("/api/assignments", lambda _: (200, "<p>Sign in to the Wi-Fi"), 2, "Nothing was"),
            ("/api/hand-ins", lambda _: None, 2, "may not have arrived"),
            ("/api/hand-ins", lambda text: (200, text.replace("sums.", "x.")), 2, "not a receipt"),
            ("/api/hand-ins/", lambda _: None, 0, "Your work is handed in."),
        ],
    )
    def test_the_status_is_0_only_with_a_receipt(self, me, capsys, path, change, status, words):
        save({"sums.ipynb": notebook(RIGHT)})

        def spoil(asked, reply):
            return (
                change(reply[1]) if asked.partition("?")[0].rstrip("0123456789") == path else reply
            )

        with proxy(me.server, spoil) as own:
            link = me.link.replace(me.server.url, own.url)
            found, shown = command(capsys, "submit", "sums.ipynb", "--to", link)
        assert found == status and words in shown and "/elsewhere" not in own.paths
        assert ("Nothing was handed in" in shown) == (not me.last_files("sums"))

    def test_stopping_the_wait_leaves_the_work_handed_in(self, me, capsys, monkeypatch):
        def stop(*_):
            raise KeyboardInterrupt

        monkeypatch.setattr(steps, "_poll", stop)
        save({"sums.ipynb": notebook(RIGHT)})
        status, shown = command(capsys, "submit", "sums.ipynb", "--to", me.link)
        assert status == 0 and "Receipt" in shown and "Your work is handed in." in shown

    def test_the_next_student_at_a_terminal_sees_whose_link_it_is(self, server, me, capsys):
        save({"sums.ipynb": notebook(RIGHT)})
        last = Student(server)
        command(capsys, "submit", "sums.ipynb", "--to", last.link, "--no-wait")
        save({"sums.ipynb": (work := notebook(BUGGY))})
        arguments = ["-m", "guesskit", "submit", "sums.ipynb", "--no-wait"]
        terminal = pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=120)
        terminal.expect("Enter alone cancels: ")
        assert last.name in " ".join(terminal.before.split())
        terminal.sendline(me.link)
        shown = terminal.read()
        assert terminal.wait() == 0 and f"Handed in as {me.name}" in shown and me.token not in shown
        assert me.last_files("sums") == {"sums.ipynb": sha(work)} != last.last_files("sums")


@pytest.mark.slow
def test_in_a_script_that_is_late_and_has_few_attempts(me, lessons, capsys):
    # The check in the script runs all of it again, and so do the command and the server.
    save({"lists.py": f"{COUNT}from guesskit import check, submit\ncheck()\nsubmit()\n"})
    options = {"input": f"{me.link}\nyes\n", "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run([sys.executable, "lists.py"], check=True, **options)
    shown = " ".join(done.stdout.split())
    warned, _, result = shown.partition("Handed in as")
    assert "days late" in warned and "one of your 2 remaining attempts" in warned
    assert shown.count("cancels") == 2 and "5 of 5 points" in result
    status, shown = command(capsys, "check", "lists.py")
    assert status == 0 and "link" not in shown


@pytest.mark.slow
def test_a_call_that_is_left_in_a_program_changes_no_grade():
    course = load_course(Path(__file__).parents[2] / "examples/coins")
    program = course.reference_file(course.stage("coins")).read_text(encoding="utf-8")
    calls = [SUBMIT, "import guesskit\nguesskit.submit('a.txt', assignment='coins')"]
    graded = grade_all(course, {call: f"{call}\n{program}\n{call}\n" for call in calls}, False)
    found = [(r.status, r.score, r.doubts) for one in graded.values() for r in one.values()]
    assert found == [("passed", 6, [])] * 2


@pytest.mark.slow
def test_unsaved_answers_to_test_cells_are_noticed(tmp_path, monkeypatch, capsys):
    sample = Path(find_spec("nbgrader").origin).parent / "docs/source/user_guide/source/ps1"
    shutil.copytree(sample, tmp_path / "old/source/ps1")
    run_here("import", "nbgrader", "old", "course", cwd=tmp_path)
    monkeypatch.chdir(tmp_path / "course/notebooks/ps1")
    monkeypatch.setenv("JPY_SESSION_NAME", "problem1.ipynb")
    monkeypatch.delattr(sys.modules["__main__"], "__file__", raising=False)  # A kernel has none.
    type_in(Path("problem1.ipynb"), "def squares(", saved := "def squares(n):\n    return [1]")
    for ran in (saved, saved.replace("1", "2")):  # A test cell that deletes `squares` has not run.
        run_as_cell(ran, namespace := {"_ih": ["", ran]})
        running_work.submit_from(namespace, [], "")
        shown = capsys.readouterr().out
        assert "This hands in `problem1.ipynb`" in shown
        assert ("`squares` is not what ran" in shown) == (ran != saved)


@pytest.mark.slow
def test_in_a_kernel(server, me, lessons, monkeypatch, tmp_path):
    def save_and_say_yes():
        save({"sums.ipynb": notebook(RIGHT, CHOICE, SUBMIT)})
        return "yes"

    save({"sums.ipynb": notebook(BUGGY, CHOICE, SUBMIT)})
    remember(Link(server.url, "replaced"), me.name, "Shopping", tmp_path / "work")
    monkeypatch.setenv("JPY_SESSION_NAME", "sums.ipynb")
    with live_kernel() as kernel:
        shown = kernel.run(SUBMIT)  # as under nbconvert
        assert "Your cells have not been run" in shown and "Nothing was handed in" in shown

        kernel.run("%xmode Verbose", BUGGY, CHOICE)
        shown = kernel.answer(SUBMIT, me.link)
        assert "This link is not valid" in shown and kernel.questions[0]["password"]
        assert shown.index("Receipt") < shown.index("✗ total") < shown.index("> 2 | result = 1")
        assert me.token not in json.dumps([kernel.outputs, kernel.questions])
        first = me.last_files("sums")

        kernel.run(RIGHT)
        shown = kernel.answer(SUBMIT, "")  # as when Shift+Enter is pressed once too often
        assert "The saved `total` is not what ran" in shown and f"as {me.name}" in shown
        assert "Nothing was handed in" in shown and me.last_files("sums") == first
        shown = kernel.answer(SUBMIT, save_and_say_yes)
        assert "attempt 2" in shown and "✓ total" in shown
        # Grading would hold the score if this result were still saved after `total` was changed.
        saved = {"cells": [{"source": SUBMIT, "outputs": kernel.outputs}]}
        assert read_notebook(json.dumps(saved)).cells[0].passes == ()

        for cell in (f"submit({me.link!r})", f"submit(assignment={me.link!r})"):
            assert "Never write your link" in kernel.run(cell)
            assert me.token not in json.dumps(kernel.outputs)
        save({"second.py": f"{DOUBLE}{SUBMIT}\n"})
        shown = kernel.run("import second\nfrom guesskit import check\ncheck('double')")
        assert "✓ double" in shown and "hand" not in shown


def test_no_game_is_played_to_tell_the_stage_of_a_notebook_with_an_exercise(monkeypatch):
    monkeypatch.delattr(saved_notebook, "choose_stages_by_grading")
    pack = load_pack(Path(__file__).parents[2] / "notebooks" / "course_pack")
    cells = ["def get_hint(guess, previous, secret):\n    return 'Warmer'", "guess = input()"]
    run_as_cell(cells[0], namespace := {"_ih": ["", *cells]})
    assert running_work._running_stage(pack, namespace).name == "warmer_colder"
