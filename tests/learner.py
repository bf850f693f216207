"""A made-up learner's hands on the command line and on their files."""

import json
import sys

import pytest

from guesskit.cli import main

WARMER = "01_warmer_colder.ipynb"
RIGHT_HINT = """\
def get_hint(guess, previous_guess, secret_number):
    now, before = gap(guess, secret_number), gap(previous_guess, secret_number)
    if now == before:
        return "Same Distance"
    return "Warmer" if now < before else "Colder"
"""
HELPER = "def gap(a, b):\n    return abs(a - b)\n"


def command(capsys, *arguments):
    """Run guesskit in this process. Returns its exit status, and all that it printed."""
    capsys.readouterr()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "argv", ["guesskit", *map(str, arguments)])
        main()
    return stop.value.code, "".join(capsys.readouterr())


def sources(path):
    return ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]


def type_in(path, start, *texts):
    """Replace the first code cell that starts like this. Further texts become new cells."""
    notebook = json.loads(path.read_bytes())
    cells = notebook["cells"]
    index = next(
        i
        for i, cell in enumerate(cells)
        if cell["cell_type"] == "code" and "".join(cell["source"]).startswith(start)
    )
    cells[index : index + 1] = [
        {**cells[index], "id": f"mine-{len(cells)}-{index}-{n}", "source": text}
        for n, text in enumerate(texts)
    ]
    path.write_text(json.dumps(notebook), encoding="utf-8")


def answer_get_hint(path):
    if path.suffix == ".ipynb":
        type_in(path, "def get_hint(", HELPER, RIGHT_HINT)
        return
    text = path.read_text(encoding="utf-8")
    start = text.index("\ndef get_hint(") + 1
    end = text.index("\n# %%", start)
    path.write_text(f"{text[:start]}{HELPER}\n\n{RIGHT_HINT}{text[end:]}", encoding="utf-8")
