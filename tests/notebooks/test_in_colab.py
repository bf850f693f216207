"""A lesson for Colab: what it holds, how it runs on Colab's packages, and how it is graded."""

import base64
import io
import json
import lzma
import re
import shutil
import subprocess
import zipfile
from copy import deepcopy
from pathlib import Path

import nbformat
import pytest
from PIL import Image

from colab_runtime import PINS, as_downloaded, code_of, python_with_pins, session, uv
from commands import assert_nothing_secret, contents, run_here
from guesskit._util.errors import GuesskitError
from guesskit.authoring.publish.colab import colab_notebooks, with_files_inside, without_svg
from guesskit.authoring.publish.release import build_release
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.instructor.grade_class import grade
from guesskit.intake.readers import read_work
from guesskit.program.colab_setup import REMINDER
from guesskit.web.marking.app import create_app, open_site
from learner import RIGHT_HINT, command
from web.marking.marker import Marker
from web.server.running import RunningServer

pytestmark = pytest.mark.slow

ROOT = Path(__file__).resolve().parents[2]
HAND_IN = "To hand in, choose File → Download → Download .ipynb"


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    return python_with_pins(tmp_path_factory.mktemp("colab") / "env")


@pytest.fixture(scope="module")
def lessons(course):
    """Two of the default course's, with their solutions turned on."""
    made = colab_notebooks(course, build_release(course, ["warmer_colder", "guess_it"], True))
    return [json.loads(data) for data in made.values()]


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """An instructor's course with a data file, a written answer and a program, and its lessons."""
    folder = tmp_path_factory.mktemp("own") / "course"
    stages = ""
    for name in ("hangman", "searching", "coins"):
        for part in ("assignments", "reference_solution"):
            shutil.copytree(ROOT / "examples" / name / part, folder / part, dirs_exist_ok=True)
        for file in ("mistakes.py", "checks.py"):  # the search for secrets reads both
            (folder / "assignments" / name / file).touch()
        stages += (
            (ROOT / "examples" / name / "course.yaml").read_text("utf-8").split("stages:\n")[1]
        )
    settings = f"format: 1\ntitle: Mine\nseed: 918273645\nstages:\n{stages}"
    (folder / "course.yaml").write_text(settings, encoding="utf-8")
    run_here("release", "--colab", cwd=folder)
    files = contents("all.zip", (folder / "mine-colab.zip").read_bytes())
    return load_course(folder), {Path(name).stem: json.loads(data) for name, data in files.items()}


def wheel_in(notebook):
    text = "".join(re.findall(r'^ +"([\w+/=]+)"', code_of(notebook)[0], re.MULTILINE))
    return lzma.decompress(base64.b64decode(text))


def solved(notebook, course, name):
    """The reference is typed into each starter's cell."""
    notebook, stage = deepcopy(notebook), course.stage(name)
    blank, full = (json.loads(notebook_json(course, stage, s))["cells"] for s in (False, True))
    for cell, starter, answer in zip(notebook["cells"][-len(full) :], blank, full, strict=True):
        cell["source"] = cell["source"] if starter == answer else answer["source"]
    return notebook


def typed_in(notebook, start, text):
    notebook = deepcopy(notebook)
    next(c for c in notebook["cells"] if "".join(c["source"]).startswith(start))["source"] = text
    return notebook


def test_a_lesson_is_small_and_holds_only_its_own_public_part(own):
    course, notebooks = own
    released = build_release(course, ["hangman"]).files
    for name, notebook in notebooks.items():
        nbformat.validate(notebook)
        assert notebook["cells"][0]["metadata"] == {"cellView": "form"}
        assert len(json.dumps(notebook)) < 350_000
        files = contents("slim.whl", wheel_in(notebook))
        assert_nothing_secret(course, {**files, "lesson.ipynb": json.dumps(notebook).encode()})
        pack = {n.partition("/notebooks/")[2] for n in files if "default_course" in n}
        assert {path.split("/")[1] for path in pack} == {"pack.json", name}
        assert name != "hangman" or pack == {n for n in released if n.startswith("course_pack/")}
        assert not [n for n in files if re.search("/(cli|authoring|gradebook|arena)/", n)]
        assert not [n for n in files if n.endswith("METADATA") and b"Requires-Dist" in files[n]]


def test_text_cells_have_colabs_menus_and_pictures_that_it_shows(lessons):
    text = "".join("".join(c["source"]) for c in lessons[0]["cells"] if "outputs" not in c)
    assert "Runtime → Restart session and run all" in text
    assert "Kernel →" not in text
    assert "image/svg" not in text
    pictures = [base64.b64decode(p) for p in re.findall(r"image/png;base64,([\w+/=]+)", text)]
    assert len(pictures) == 3
    assert all(Image.open(io.BytesIO(picture)).width > 400 for picture in pictures)


def test_an_instructors_own_pictures(tmp_path):
    (picture := tmp_path / "b.gif").write_bytes(b"B")
    text = "![a](attachment:a.png) <img src='my%20b.gif'> ![c](https://example.org/c.png)"
    inside = with_files_inside(text, {"a.png": {"image/png": "QQ==\n"}}, {"my b.gif": picture})
    assert inside == (
        "![a](data:image/png;base64,QQ==) <img src='data:image/gif;base64,Qg=='> "
        "![c](https://example.org/c.png)"
    )
    with pytest.raises(GuesskitError, match=r"lesson\.md: an SVG picture cannot be drawn"):
        without_svg("![d](data:image/svg+xml;base64,QQ==)", Path("lesson.md"))


def test_one_lesson_as_a_notebook(own, tmp_path, capsys):
    options = ["release", "--course", own[0].folder, "--out", tmp_path / "week.ipynb"]
    assert "zip file" in command(capsys, *options)[1]
    assert "can hold one lesson" in command(capsys, *options, "--colab")[1]
    assert not command(capsys, *options, "--colab", "--stage", "coins")[0]
    assert json.loads((tmp_path / "week.ipynb").read_bytes()) == own[1]["coins"]


def test_a_student_works_through_two_lessons_in_one_session(course, lessons, python, tmp_path):
    first, second = lessons[0], solved(lessons[1], course, "guess_it")
    packages = uv("pip", "freeze", "--python", python)
    assert set(PINS) <= set(packages.split())
    with session(python, tmp_path) as colab:
        setup, imports = code_of(first)[0], next(c for c in code_of(first) if REMINDER in c)
        assert "Run the cell at the very top first" in colab.run(imports)
        assert "This cell has been changed" in colab.run(setup.replace('"/Td6', '"/Td'))

        shown = colab.run_all(second)
        assert shown[0].startswith("Ready for “Guess-It”")
        assert not [text for text in shown if "ERROR" in text]
        assert "25 of 25 points" in shown[-1]
        assert HAND_IN in shown[-1]
        assert "differs" not in shown[-1]
        colab.open(typed_in(second, "def all_codes(", "def all_codes():\n    return []"))
        assert "Runtime → Restart session and run all" in colab.run("check()")

        colab.run("from guesskit import puzzle, solution, step_through")
        for _ in range(2):
            assert colab.run(setup).startswith("Ready for “Warmer or colder”")
        colab.open(first)
        assert "✓ all_codes" in colab.run("check('all_codes')")
        colab.run(imports)
        colab.run("def get_hint(guess, previous_guess, secret_number):\n    return 'Warmer'")
        assert "expected" in colab.run("check('get_hint')")
        assert "Hint 1 of 3" in colab.run("hint('get_hint')")
        assert "def get_hint" in colab.run("puzzle('get_hint')")
        assert "Same Distance" in colab.run("solution('get_hint', anyway=True)")
        assert "return 'Warmer'" in colab.run("step_through(get_hint, 1, 2, 3)")
        colab.run(f"1 / 0\n{RIGHT_HINT}")
        assert "The cell that defines get_hint failed" in colab.run("check('get_hint')")
        colab.run(f"gap = lambda a, b: abs(a + b)\n{RIGHT_HINT}")
        assert "> 1 | gap = lambda" in colab.run("hint('get_hint')")
        colab.run(f"gap = lambda a, b: abs(a - b)\n{RIGHT_HINT}")
        assert "Warmer or colder: 4 of 20 points" in colab.run("%cd -q /\ncheck()")
        play = "play_my('guess_it_game')"
        for cell in (f"{play}  # one cell", play):  # as in Run All
            assert "To play, run this cell again." in colab.run(cell, typed=[])
        assert "My code was" in colab.run(play, typed=["1234"] * 10)
        assert "Guess 2 of 7" in prompt_after_a_move_on_a_board(colab)
    assert uv("pip", "freeze", "--python", python) == packages
    assert not list((tmp_path / "content").iterdir())


def prompt_after_a_move_on_a_board(colab):
    """It sends what ipywidgets 7 sends from a browser."""
    colab.run("from guesskit.arena.cells import *\nplay_warmer_colder(1, 100, 7, seed=1)")
    opened = [m["content"] for m in colab.messages if m["msg_type"] == "comm_open"]
    states = {one["comm_id"]: one["data"]["state"] for one in opened}
    view = [m["content"]["data"] for m in colab.messages if m["msg_type"] == "display_data"][-1]
    shown = view["application/vnd.jupyter.widget-view+json"]["model_id"]
    assert states[shown]["_model_name"] == "VBoxModel"
    box = next(key for key, state in states.items() if state["_model_name"] == "TextModel")
    label = next(m["content"]["comm_id"] for m in colab.messages if "<label" in str(m["content"]))
    data = {"method": "update", "state": {"value": '[["line", "50"]]'}}
    message = colab.client.session.msg("comm_msg", {"comm_id": box, "data": data})
    colab.client.shell_channel.send(message)
    return colab.run(f"import ipywidgets\nipywidgets.Widget.widgets['{label}'].value")


def test_an_instructors_course_over_a_restart(own, python, tmp_path):
    course, notebooks = own
    hangman, words = solved(notebooks["hangman"], course, "hangman"), tmp_path / "content/words.txt"
    with session(python, tmp_path) as colab:
        assert "✓ hangman" in colab.run_all(hangman)[-1]
        given = words.read_bytes()
    words.write_text("mine\n", encoding="utf-8")
    with session(python, tmp_path) as colab:
        assert "Your words.txt is kept" in colab.run(code_of(hangman)[0])
        assert words.read_text(encoding="utf-8") == "mine\n"
        words.unlink()
        colab.run(code_of(hangman)[0])
        assert words.read_bytes() == given

        assert "○ when_linear" in colab.run_all(notebooks["searching"])[-1]
        colab.open(typed_in(notebooks["searching"], "**Your answer**", "On a short list."))
        assert "marked after you hand in" in colab.run("check('when_linear')")
        colab.page.unlink()  # the page no longer answers
        assert "ERROR" not in colab.run("check(); check()")
        assert colab.run("import google.colab._message as m; m.waits[-1]") == "2\n"

        program = course.reference_file(course.stage("coins")).read_text(encoding="utf-8")
        coins = typed_in(notebooks["coins"], "%%writefile", f"%%writefile coins.py\n{program}")
        assert "6 of 6 points" in colab.run_all(coins)[-1]


def test_submit_sends_the_open_page(own, python, tmp_path):
    course, notebooks = own
    program = course.reference_file(course.stage("coins")).read_text(encoding="utf-8")
    coins = typed_in(notebooks["coins"], "%%writefile", f"%%writefile coins.py\n{program}")
    hangman, submit = notebooks["hangman"], "from guesskit import submit; submit()"
    settings = {"XDG_CONFIG_HOME": tmp_path / "settings"}
    server = RunningServer(tmp_path, course=course.folder)
    with server, session(python, tmp_path, **settings) as colab:
        assert submit in colab.run_all(coins)[-1]
        shown = colab.run(submit, typed=[server.links["s1"]])
        assert "Handed in as Made-up One" in shown and "6 of 6 points" in shown
        assert re.findall(r"(\S+)  SHA-256", shown) == ["coins.ipynb"]
        assert server.links["s1"][-20:] not in str(colab.messages)

        colab.run_all(solved(hangman, course, "hangman"))
        colab.open(hangman)
        shown = colab.run(submit, typed=["no"])
        assert "This hands in `hangman.ipynb` for" in shown and "Nothing was handed in" in shown
        assert "The saved notebook differs from what ran" in shown
        colab.page.unlink()
        assert "Colab's page did not send this notebook" in colab.run(submit, typed=[])


def made_up_wheel(folder, name, *needs):
    about = [f"Metadata-Version: 2.1\nName: {name}\nVersion: 99", *needs]
    with zipfile.ZipFile(folder / f"{name}-99-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}-99.dist-info/METADATA", "\nRequires-Dist: ".join(about))
        wheel.writestr(f"{name}-99.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{name}-99.dist-info/RECORD", "")


def in_the_slim_wheel(python, notebook, folder, code):
    zipfile.ZipFile(io.BytesIO(wheel_in(notebook))).extractall(folder)
    return subprocess.run([python, "-c", code], cwd=folder, capture_output=True, encoding="utf-8")


def test_a_courses_packages_are_added_and_none_is_moved(own, python, tmp_path, monkeypatch):
    made_up_wheel(tmp_path, "modest", "numpy")
    made_up_wheel(tmp_path, "demanding", "numpy>=99")
    made_up_wheel(tmp_path, "numpy")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    before = uv("pip", "freeze", "--python", python).split()
    code = "from guesskit.student.colab_startup import add_packages as add\n"
    code += "add(['numpy', 'modest'])\nadd(['demanding'])"
    done = in_the_slim_wheel(python, own[1]["coins"], tmp_path / "slim", code)
    assert "Installing modest …" in done.stdout
    assert "This course needs demanding, which could not be installed" in done.stderr
    assert {*uv("pip", "freeze", "--python", python).split()} == {*before, "modest==99"}


def test_a_newer_data_file_replaces_one_that_a_lesson_wrote(own, python, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    code = """if True:
        from pathlib import Path
        from guesskit.student.colab_startup import set_up
        set_up("hangman", {}, {})
        next(Path("guesskit").rglob("words.txt")).write_text("newer")
        set_up("hangman", {}, {})
    """
    assert not in_the_slim_wheel(python, own[1]["hangman"], tmp_path, code).stderr
    assert (tmp_path / "words.txt").read_text(encoding="utf-8") == "newer"


def test_the_whole_package_can_be_installed_beside_the_pins(tmp_path):
    pins = [*PINS, "notebook==6.5.7", "matplotlib==3.10.0", "pillow==11.3.0", "rich==13.9.4"]
    pins.remove("chardet==5.2.0")  # it takes minutes over one notebook, so grading needs a newer
    (tmp_path / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
    files = [ROOT / "pyproject.toml", tmp_path / "pins.txt"]
    chosen = uv("pip", "compile", "--python-version", "3.13", *files, cwd=tmp_path).split()
    assert set(pins) <= set(chosen)
    assert any(name.startswith("jupyterlab==") for name in chosen)


def code_read(data, name="a.ipynb"):
    cells = read_work(name, data).cells
    return [cell.source.strip() for cell in cells if cell.is_code]


@pytest.mark.parametrize(
    ("edit", "left"),
    [
        (lambda code: code, []),
        (lambda code: code.replace("# @", "#@"), []),
        (lambda code: re.sub("(?m)^", "# ", code), []),
        (lambda code: code[:9000] + "\n" + code[9000:], []),
        (lambda code: code.replace("\n    try:", "\n    print(1)\n\n    try:"), []),
        (lambda code: code.partition("\n    import")[0], []),
        (lambda code: f"x = 1\n{code}", ["x = 1"]),
        (lambda code: f"{code}\ndef f():\n    return 1\n{code}", ["def f():\n    return 1"]),
    ],
    ids=["as it is", "old form", "commented", "split", "typed in", "cut", "before", "between"],
)
def test_the_first_cell_is_no_part_of_the_work(own, edit, left):
    course, notebooks = own
    lesson = notebooks["hangman"]
    edited = as_downloaded(typed_in(lesson, "# @title", edit(code_of(lesson)[0])))
    ordinary = notebook_json(course, course.stage("hangman")).encode()
    assert code_read(edited) == left + code_read(ordinary)


def test_nor_of_an_exported_script_or_a_notebook_that_is_cut_off(own):
    lesson = own[1]["hangman"]
    script = "\n\n".join(code_of(lesson))
    [read] = read_work("a.py", script.encode()).cells
    line = script.split("\n").index("import random")
    assert read.source.split("\n")[: line + 1] == [""] * line + ["import random"]
    assert code_read(as_downloaded(lesson)[:-200])[0].startswith("import random")


def review_of(out, course):
    site = open_site(out, course.folder, ())
    return create_app(site, 80, (), ""), site.team[0].token


def test_the_download_is_graded_as_the_ordinary_lesson_is(own, tmp_path):
    course, notebooks = own
    program = (ROOT / "examples/coins/hand_ins/wrong_no_nickel/coins.py").read_text("utf-8")
    masked = "def masked(word, letters):\n    return word"

    def worked_on(hangman, searching):
        hangman = typed_in(solved(hangman, course, "hangman"), "def masked(", masked)
        searching = solved(searching, course, "searching")
        return hangman, typed_in(searching, "**Your answer**", "On a short list.")

    plain = [json.loads(notebook_json(course, course.stage(s))) for s in ("hangman", "searching")]
    coins = typed_in(notebooks["coins"], "%%writefile", f"%%writefile coins.py\n{program}")
    in_colab = [*worked_on(notebooks["hangman"], notebooks["searching"]), coins]
    files = {f"ana/{n}.ipynb": json.dumps(nb).encode() for n, nb in enumerate(worked_on(*plain))}
    files |= {f"bo/Copy of {n}.ipynb": as_downloaded(nb) for n, nb in enumerate(in_colab)}
    for who, value in [("cy", "word"), ("di", "'_' * len(word)")]:
        begun = typed_in(notebooks["hangman"], "def masked(", masked.removesuffix("word") + value)
        files[f"{who}/a.ipynb"] = as_downloaded(begun)
    for name, data in {**files, "ana/coins.py": program.encode()}.items():
        (tmp_path / "class" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "class" / name).write_bytes(data)
    report = grade(course, tmp_path / "class", tmp_path / "out", workers=1).report

    def marks(student):
        return {
            r.stage: ([e.score for e in r.exercises], [d.code for d in r.doubts], r.notes)
            for r in report.results
            if r.student == student
        }

    assert marks("bo") == marks("ana")
    assert [0 < r.score < r.max_score for r in report.results if r.student == "bo"] == [True] * 3
    assert not marks("bo")["hangman"][1]
    assert report.similar is not None
    assert not [pair for pair in report.similar if {"cy", "di"} & {pair.student, pair.other}]
    pages = [path.read_text(encoding="utf-8") for path in (tmp_path / "out").rglob("*.html")]
    marker = Marker(*review_of(tmp_path / "out", course))
    marker.open("/students")
    for address in sorted({a["href"] for a in marker.page.select("a[href*=hangman]")}):
        marker.open(address)
        pages.append(marker.page.get_text())
    assert "def masked(word, letters):" in pages[-1]
    assert any("return word" in page for page in pages)
    assert not any("guesskit:setup" in page or "/Td6WFo" in page for page in pages)
