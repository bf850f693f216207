import copy
import io
import json
import subprocess
import sys

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.intake import limits
from guesskit.intake.files import File, Unreadable, unpack_file
from guesskit.intake.misplaced_answers import TextAnswers
from guesskit.intake.readers import read_work
from guesskit.intake.stages import stages_in
from guesskit.program.cells import Cell
from instructor.made_up import Notebooks, code_cell, dump, zipped

ANSWER = 'def get_hint(secret, previous, guess):\n    if guess < secret:\n        return "Warmer"'
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]

sources = st.text(st.characters(codec="utf-8", exclude_characters="\r"), max_size=40)
cell_lists = st.lists(st.tuples(st.sampled_from(["code", "markdown", "raw"]), sources), max_size=6)
json_values = st.recursive(
    st.none() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cells", "worksheets", "source", "cell_type"]), inner)
    ),
)


def as_notebook(cells):
    made = [{"cell_type": k, "source": [f"{s}\n" for s in t.split("\n")]} for k, t in cells]
    return {"cells": made, "nbformat": 4}


def code_of(work):
    return [cell.source for cell in work.cells if cell.is_code and cell.source]


@pytest.fixture(scope="module")
def solved(course):
    return nbformat.reads(Notebooks(course).file().decode(), 4)


@given(cell_lists, st.sampled_from(ENCODINGS), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_however_it_is_saved_the_cells_are_the_same(cells, encoding, newline, escaped):
    text = json.dumps(as_notebook(cells), indent=1, ensure_ascii=escaped).replace("\n", newline)
    work = read_work("any name", text.encode(encoding))
    assert work.cells == [Cell(n, t + "\n", k == "code") for n, (k, t) in enumerate(cells, 1)]
    assert not work.damaged


@given(cell_lists, st.data())
def test_a_cut_off_notebook_gives_only_what_the_student_wrote(cells, data):
    whole = dump(as_notebook([("code", "first = 1"), *cells]))
    cut = whole[: data.draw(st.integers(whole.index(b"]") + 1, len(whole) - 1))]
    work = read_work("a.ipynb", cut)
    assert work.damaged and "cut off" in work.notes[0]
    assert work.cells[0].source == "first = 1\n"
    for found, true in zip(work.cells, read_work("a.ipynb", whole).cells, strict=False):
        assert true.source.startswith(found.source) and found.is_code == true.is_code


@given(
    st.sampled_from([b"", b'{"cells": [', b"<html><![", b"<p>def f(", b"PK\x03\x04", b"\xff\xfe"]),
    st.binary(max_size=60) | json_values.map(lambda value: json.dumps(value).encode()),
    st.sampled_from(["a.ipynb", "a.py", "a"]),
)
def test_any_bytes_are_read_or_refused_with_a_reason(start, rest, name):
    try:
        assert all(isinstance(cell.source, str) for cell in read_work(name, start + rest).cells)
    except Unreadable as error:
        assert str(error).endswith(".")


@pytest.mark.parametrize("version", [3, 4])
def test_each_version_that_nbformat_writes(solved, version):
    work = read_work("a.ipynb", nbformat.writes(copy.deepcopy(solved), version).encode())
    assert code_of(work) == [c.source for c in solved.cells if c.cell_type == "code" and c.source]


def test_every_escape_survives_in_a_cut_off_notebook():
    source = "a\f\b\t/ \\f ```"
    text = dump({"cells": [code_cell(source), code_cell("lost")]}).replace(b"/", b"\\/")
    assert code_of(read_work("a.ipynb", text[: text.index(b"lost")])) == [source]


def test_a_merge_conflict_is_named_and_read_past():
    text = dump({"cells": [code_cell(["x = 1\n"]), code_cell([ANSWER])]}).decode()
    work = read_work("a.ipynb", text.replace("  {", "<<<<<<< HEAD\n  {", 1).encode())
    assert "merge conflict" in work.notes[0] and code_of(work) == ["x = 1\n", ANSWER]


def test_a_script_is_read_under_any_name():
    assert read_work("game.py.txt", ANSWER.encode("utf-16")).cells == [Cell(0, ANSWER)]


@pytest.mark.slow
def test_nbconvert_html_gives_every_code_cell(solved):
    from nbconvert import HTMLExporter

    work = read_work("a.html", HTMLExporter().from_notebook_node(solved)[0].encode())
    wanted = [c.source.strip() for c in solved.cells if c.cell_type == "code" and c.source.strip()]
    assert [source.strip() for source in code_of(work)] == wanted
    assert work.damaged and "web page" in work.notes[0]


@pytest.mark.parametrize(
    "page",
    [
        "<p>My answer:</p><p>{}</p><p>Thanks!</p>".format(
            ANSWER.replace("<", "&lt;").replace("  ", "&nbsp; ").replace("\n", "<br>")
        ),
        '<html><div class="cm-content">{}</div></html>'.format(
            "".join(f'<div class="cm-line"><b>{line}</b></div>' for line in ANSWER.split("\n"))
        ),
        f"<html><body><pre>{json.dumps({'cells': [code_cell(ANSWER)]})}</pre></body></html>",
    ],
    ids=["an LMS's text box", "a saved JupyterLab tab", "raw JSON in a browser"],
)
def test_code_in_a_web_page(page):
    assert code_of(read_work("a.ipynb", page.encode())) == [ANSWER]


@pytest.mark.slow
def test_a_notebook_printed_to_pdf(course, solved, page):
    from nbconvert import HTMLExporter

    page.route("**/*", lambda route: route.abort())
    page.set_content(HTMLExporter().from_notebook_node(solved)[0])
    work = read_work("a.pdf", page.pdf())
    assert work.damaged and "PDF" in work.notes[0]
    (found,) = stages_in(course, work.cells)
    assert found.written == set(found.stage.exercise_names)
    namespace = {}
    exec(next(code for code in code_of(work) if code.startswith("def get_hint(")), namespace)
    true = {}
    exec(next(c.source for c in solved.cells if c.source.startswith("def get_hint(")), true)
    for case in [(50, 10, 40), (50, 40, 10), (50, 40, 60), (50, 40, 50)]:
        assert namespace["get_hint"](*case) == true["get_hint"](*case)


def test_a_docstring_over_several_lines_is_not_taken_for_a_clipped_one():
    code = 'def f():\n    """One.\n\n    Two.\n    """\n    return 1'
    assert code_of(read_work("a.txt", f"My answer is:\n{code}\nThe end.".encode())) == [code]


def test_code_in_a_word_document():
    import docx

    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("My work")
    first, rest = ANSWER.replace('"Warmer"', "“Warmer”").split("\n", 1)
    document.add_table(1, 1).cell(0, 0).text = first
    document.add_paragraph(rest.replace("    ", "\t"))
    document.save(saved)
    assert code_of(read_work("a.docx", saved.getvalue())) == [ANSWER]
    document.add_paragraph("\treturn guess – 1")
    document.save(saved := io.BytesIO())
    assert code_of(read_work("a.docx", saved.getvalue())) == [f"{ANSWER}\n    return guess - 1"]
    with pytest.raises(Unreadable, match="damaged Word"):
        read_work("a.docx", zipped({"word/document.xml": "<w:p>"}))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b" \n", "empty"),
        (b"\0" * 4096, "empty"),
        (b"%PDF-1.7 and no more", "PDF that is damaged"),
        (b"\xff\xd8\xff\xe0", "a picture"),
        (b"Rar!\x1a\x07", "not a zip"),
        (b"<!DOCTYPE html><script>def f(x): 1</script><p>Sign in", "web page with no code"),
        (b'{"cells": 3}', "no notebook cells"),
        (b'{"cells": ' + b"[" * 100_000, "damaged"),
        (dump({"cells": [code_cell("x" * (limits.CODE_CHARACTERS + 1))]}), "limit is 1,000,000"),
        (dump({"cells": [{}] * (limits.CELLS + 1)}), "limit is 10,000"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_gets_its_cause(data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_work("a.ipynb", data)


def test_reading_imports_nothing_heavy():
    code = "import sys, guesskit.intake.readers; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {
        "nbformat",
        "pypdf",
        "bs4",
        "docx",
        "json_repair",
        "pydantic",
        "yaml",
        "jinja2",
    } & set(loaded)


def with_text_cell(course, solved, text):
    notebook = Notebooks(course).notebook(solved)
    notebook["cells"].append({"cell_type": "markdown", "source": text})
    before = read_work("a.ipynb", dump(notebook))
    return before, TextAnswers(course).add_to(before)


@pytest.mark.parametrize("text", [ANSWER, f"Here it is:\n\n```python\n{ANSWER}\n```\nDone."])
def test_an_answer_in_a_text_cell_counts_over_a_starter(course, text):
    _, work = with_text_cell(course, [], text)
    assert work.cells[-1].is_code and work.cells[-1].source.strip() == ANSWER
    assert "`get_hint`" in work.notes[0] and "text cell" in work.notes[0]


def test_a_text_cell_never_replaces_code(course):
    before, work = with_text_cell(course, ["get_hint"], ANSWER)
    assert work == before
    _, work = with_text_cell(course, ["get_hint"], f"{ANSWER}\n\ndef narrow(a):\n    return a")
    assert work.cells[-1].source.strip() == "def narrow(a):\n    return a"


@pytest.mark.slow
def test_a_lessons_own_example_is_nobodys_answer(course_copy):
    from guesskit.course.load import load_course

    with (course_copy / "assignments/warmer_colder/lesson.md").open("a", encoding="utf-8") as file:
        file.write(f"\nWhat is wrong with this?\n\n```text\n{ANSWER}\n```\n")
    before, work = with_text_cell(load_course(course_copy), [], "No idea.")
    assert any(ANSWER in cell.source for cell in before.cells)
    assert work == before


def test_the_modules_in_a_wheel_are_not_taken_for_a_students_files():
    wheel = zipped({"guesskit/repair/report.py": "def summary(): ..."})
    folder = {"hw/report.py": "x = 1", "hw/guesskit-0.2.0+c9dde37d3-py3-none-any.whl": wheel}
    found = unpack_file(File("hw.zip", lambda: zipped(folder)))
    assert {file.path: data for file, data in found} == {"hw.zip/hw/report.py": b"x = 1"}

    ((_, error),) = unpack_file(File("ana_1_2_guesskit-0.2.0-py3-none-any.whl", lambda: wheel))
    assert "a package to install" in str(error)
