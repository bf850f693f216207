import json
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from hypothesis import example, given, seed, settings
from hypothesis import strategies as st

from guesskit._util.text import decode, decode_python, detect_encoding
from guesskit.authoring.publish.wheel import repack
from guesskit.course.lessons.render import notebook_json

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def roster(*names):
    return "ID,Name\n" + "".join(f"{number},{name}\n" for number, name in enumerate(names))


@pytest.mark.parametrize(
    ("text", "legacy"),
    [
        (roster("Ana Sample", "Muñoz"), "cp1252"),
        (roster("José García", "Jürgen Weiß", "Søren Åberg", "Zoë O’Neil"), "cp1252"),
        (roster("Иванов Иван", "Анна Смирнова"), "cp1251"),
        ("# Теплее или холоднее\ndef get_hint(guess):\n    return 1\n", "cp1251"),
        (roster("山田 太郎", "佐藤花子"), "shift_jis"),
        ("# ヒントを返す\ndef get_hint(guess):\n    return 1\n", "shift_jis"),
    ],
    ids=range(6),
)
def test_an_ordinary_file_is_read_however_it_is_saved(text, legacy):
    for encoding in [legacy, *UNICODE]:
        assert decode(text.replace("\n", "\r\n").encode(encoding)) == text, encoding


@pytest.mark.parametrize("encoding", ["cp1252", *UNICODE])
@pytest.mark.parametrize("picture", [0, 500_000])
def test_a_whole_notebook_with_one_accent(course, encoding, picture):
    notebook = json.loads(notebook_json(course, course.graded_stages[0]))
    notebook["metadata"] |= {"picture": "A" * picture, "author": "NAME"}
    text = json.dumps(notebook, indent=1).replace('"NAME"', '"José"')
    assert decode(text.encode(encoding)) == text


def test_utf_8_that_is_cut_off_inside_a_character():
    assert decode("Muñoz ✓".encode()[:-1]) == "Muñoz \ufffd"
    # With no whole character beyond ASCII, nothing shows what the last bytes were.
    assert decode("Ana ✓".encode()[:-1]).startswith("Ana ")


@pytest.mark.slow
@seed(0)
@settings(max_examples=1000, deadline=None)
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
@example("é")
@example("Ã©")
@example("\x0c\x05")
@example("# coding: cp1252\nname = 'é'\n")
@example('<meta charset="windows-1251">é')
@example('<meta charset="utf-16"> ')
@example("# coding: utf-16\n\n")
@example("name = 'é'\n" + "\0" * 5000)
def test_valid_utf_8_is_utf_8(text):
    assert decode(text.encode()) == text


def test_a_module_is_read_as_python_reads_it_or_else_as_any_file():
    source = "name = 'Muñoz'\n"
    declared = f"# coding: cp850\n{source}"
    assert decode_python(declared.encode("cp850")) == declared
    for encoding in ["cp1252", *UNICODE]:
        assert decode_python(source.replace("\n", "\r\n").encode(encoding)) == source, encoding


@pytest.mark.slow
def test_check_does_without_the_detector(course, tmp_path):
    stage = course.stage("warmer_colder")
    shutil.copytree(course.folder / "notebooks", tmp_path, dirs_exist_ok=True)
    (tmp_path / "mine.py").write_text("def hint(*arguments): return 'Tiède'\n", encoding="utf-8")
    cell = "import mine\ndef get_hint(*arguments): return mine.hint(*arguments)"
    code = f"""
import sys
from IPython import InteractiveShell
sys.modules["chardet"] = None
shell = InteractiveShell.instance()
shell.user_ns["__session__"] = {stage.notebook!r}
for cell in ["from guesskit import *", {cell!r}, "check('get_hint')", "hint('get_hint')"]:
    shell.run_cell(cell, store_history=True).raise_error()
"""
    environment = os.environ | {"IPYTHONDIR": str(tmp_path), "PYTHONUTF8": "1"}
    shown = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment)
    assert "Tiède" in shown.decode()


def test_an_ascii_file_can_be_written_back_with_any_character():
    assert detect_encoding(b"x = 1\n") == detect_encoding(b"\x0c\nx = 1\n") == "utf-8"


def test_the_browsers_copy_of_the_detector_needs_nothing_compiled(tmp_path):
    with zipfile.ZipFile(repack("chardet", tmp_path)) as wheel:
        assert not [name for name in wheel.namelist() if name.endswith((".so", ".pyd"))]
        wheel.extractall(tmp_path)
    code = r"import chardet; assert chardet.detect(b'caf\xe9')['encoding']"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=tmp_path, check=True)
