"""What students do to a notebook. Each function takes one, and returns the files handed in."""

import html
import json

from instructor.made_up import code_cell, dump, zipped

NAME = "01_warmer_colder.ipynb"
HARMLESS = {}  # these must get the clean notebook's grade
LOST = {}  # these cannot be graded; the value's second part is how the reason goes


def harmless(function):
    HARMLESS[function.__name__] = function
    return function


def _code(notebook):
    return [cell for cell in notebook["cells"] if cell["cell_type"] == "code"]


def _defining(notebook, name):
    return next(cell for cell in _code(notebook) if f"def {name}(" in cell["source"])


def _with_cells(*sources):
    """Add scratch cells at the top, in the middle and at the end."""

    def trouble(notebook):
        cells = notebook["cells"]
        for place in (len(cells), len(cells) // 2, 0):
            cells[place:place] = map(code_cell, sources)
        return {NAME: dump(notebook)}

    return trouble


def _saved_as(encoding, newline="\n"):
    def trouble(notebook):
        notebook["cells"].append(code_cell("# by Chloé"))
        for cell in notebook["cells"]:
            cell["source"] = cell["source"].replace("\n", newline)
        text = dump(notebook).decode().replace("\n", newline)
        return {NAME: text.encode(encoding, errors="replace")}

    return trouble


HARMLESS |= {
    "magics": _with_cells("%pip install numpy", "!ls", "%debug", "%matplotlib inline", "len?"),
    "leftover_game": _with_cells("number_guessing_game()"),
    "exit": _with_cells("exit()", "import sys\nsys.exit(1)", "quit()"),
    "scratch_syntax_error": _with_cells("if x = 3\n  print 'hi'", "print((1, 2"),
    "undecodable_output": _with_cells("import sys\nsys.stdout.buffer.write(b'\\xff\\xfe')"),
    "bom": _saved_as("utf-8-sig"),
    "utf_16": _saved_as("utf-16"),
    "utf_16_without_bom": _saved_as("utf-16-le"),
    "windows_1252": _saved_as("cp1252"),
    "crlf": _saved_as("utf-8", "\r\n"),
}


@harmless
def cells_copied(notebook):
    notebook["cells"] = [cell for cell in notebook["cells"] for _ in range(2)]
    return {NAME: dump(notebook)}


@harmless
def cells_reversed(notebook):
    notebook["cells"].reverse()
    return {NAME: dump(notebook)}


@harmless
def cells_split(notebook):
    parts = [part for cell in _code(notebook) for part in cell["source"].split("\n\n\n")]
    lines = [
        p.split("\n") if p.startswith(("import", "from")) and "(" not in p else [p] for p in parts
    ]
    notebook["cells"] = [{**code_cell(s), "id": "same"} for group in lines for s in group]
    return {NAME: dump(notebook)}


@harmless
def stripped_and_renamed(notebook):
    cells = [{"cell_type": c["cell_type"], "source": c["source"]} for c in notebook["cells"]]
    kernel = {"kernelspec": {"name": "conda-env-mine-py", "display_name": "Mine"}}
    bare = {"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 0}
    return {"Copy of Untitled (3).ipynb.txt": dump(bare)}


@harmless
def checks_deleted(notebook):
    notebook["cells"] = [c for c in notebook["cells"] if not c["source"].startswith("check(")]
    return {NAME: dump(notebook)}


@harmless
def imports_added(notebook):
    first = _code(notebook)[0]
    first["source"] = f"import math, os\nimport a_module_only_i_have\n{first['source']}"
    return {NAME: dump(notebook)}


@harmless
def nbformat_3(notebook):
    cells = [
        {"cell_type": "code", "input": c["source"].splitlines(True), "language": "python"}
        if c["cell_type"] == "code"
        else {"cell_type": "markdown", "source": c["source"].splitlines(True)}
        for c in notebook["cells"]
    ]
    return {NAME: dump({"nbformat": 3, "nbformat_minor": 0, "worksheets": [{"cells": cells}]})}


@harmless
def timed_cell(notebook):
    cell = _defining(notebook, "get_hint")
    cell["source"] = f"%%time\n{cell['source']}"
    return {NAME: dump(notebook)}


@harmless
def debug_prints(notebook):
    cell = _defining(notebook, "narrow")
    head, quotes, body = cell["source"].rpartition('"""\n')
    prints = "    import sys\n    print('here', file=sys.stderr)\n    print('debug \\udcff')\n"
    cell["source"] = head + quotes + prints + body
    return {NAME: dump(notebook)}


@harmless
def megabytes_of_output(notebook):
    output = {"output_type": "stream", "name": "stdout", "text": ["Guess again!\n"] * 300_000}
    _code(notebook)[-1]["outputs"] = [output]
    return {NAME: json.dumps(notebook).encode()}


@harmless
def script_export(notebook):
    cells = [f"# In[ ]:\n\n\n{cell['source']}\n" for cell in _code(notebook)]
    magic = "get_ipython().run_line_magic('pip', 'install numpy')"
    return {"game.py": "\n".join(["#!/usr/bin/env python", magic, *cells]).encode()}


@harmless
def zip_in_zip(notebook):
    stale = dump({"cells": [code_cell("def get_hint(a, b, c):\n    return 'old'")]})
    inner = {
        f"work/{NAME}": dump(notebook),
        f"work/.ipynb_checkpoints/{NAME}": stale,
        f"__MACOSX/work/._{NAME}": b"\0\5\26\7",
        "work/.DS_Store": b"\0\0\0\1Bud1",
    }
    return {"homework.zip": zipped({"again.zip": zipped(inner)})}


@harmless
def answer_in_markdown(notebook):
    _defining(notebook, "get_hint")["cell_type"] = "markdown"
    return {NAME: dump(notebook)}


@harmless
def with_a_screenshot(notebook):
    return {NAME: dump(notebook), "it works.png": b"\x89PNG\r\n\x1a\n"}


def as_web_page(notebook):
    cells = (html.escape(cell["source"]) for cell in _code(notebook))
    divs = "".join(f'<div class="highlight hl-ipython3"><pre>{cell}</pre></div>' for cell in cells)
    return f"<!DOCTYPE html><html><body>{divs}</body></html>".encode()


LOST |= {
    "empty": (lambda notebook: {NAME: b""}, "is empty"),
    "cut_off_early": (lambda notebook: {NAME: dump(notebook)[:900]}, "cut off"),
    "picture": (lambda notebook: {"work.png": b"\x89PNG\r\n\x1a\n"}, "a picture"),
    "broken_zip": (lambda notebook: {"a.zip": zipped({NAME: dump(notebook)})[:-40]}, "damaged"),
    "login_page": (lambda notebook: {NAME: b"<!DOCTYPE html><p>Sign in</p>"}, "a web page"),
    "other_homework": (lambda notebook: {"lab.py": b"def area(r):\n    return r"}, "wrong file"),
}
