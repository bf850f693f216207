"""A stand-in for a Colab runtime: a real kernel on its pinned packages, and a made-up page.

Of `google.colab` it has only the request that returns the notebook, in the shape that Colab gives.
"""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from jupyter_client import BlockingKernelClient
from jupyter_client.connect import write_connection_file

# From pip-freeze.txt in googlecolab/backend-info.
PINS = [
    *("ipython==7.34.0", "ipykernel==6.17.1", "ipywidgets==7.7.1", "jupyter-client==7.4.9"),
    *(
        "numpy==2.1.3",
        "pytest==8.4.2",
        "traitlets==5.7.1",
        "chardet==5.2.0",
        "markdown-it-py==4.2.0",
    ),
]
_MESSAGE = """\
import json, os, pathlib

waits = []

def blocking_request(request_type, request="", timeout_sec=5, parent=None):
    assert request_type == "get_ipynb"
    waits.append(timeout_sec)
    page = pathlib.Path(os.environ["MADE_UP_PAGE"])
    return {"ipynb": json.loads(page.read_bytes())} if page.exists() else None
"""
_KERNEL = "import google.colab, ipykernel.kernelapp as app; app.launch_new_instance()"


def uv(*arguments, **options):
    command = [sys.executable, "-m", "uv", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python_with_pins(folder):
    """$COLAB_PYTHON names another interpreter than this one."""
    uv("venv", "--python", os.environ.get("COLAB_PYTHON", sys.executable), folder)
    uv("pip", "install", "--python", folder, *PINS, "pip")
    return folder / ("Scripts" if os.name == "nt" else "bin") / "python"


def as_downloaded(notebook):
    """The file that Colab's Download gives."""
    cells = [
        {key: value for key, value in cell.items() if key != "id"}
        | {"source": "".join(cell["source"]).splitlines(keepends=True)}
        | {"metadata": {**cell["metadata"], "id": f"Xy{number}-made_up"}}
        for number, cell in enumerate(notebook["cells"])
    ]
    metadata = {"colab": {"provenance": []}, "kernelspec": {"name": "python3"}}
    saved = {"nbformat": 4, "nbformat_minor": 0, "metadata": metadata, "cells": cells}
    return json.dumps(saved, indent=2, ensure_ascii=False).encode()


def code_of(notebook):
    return ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]


class Session:
    def __init__(self, client, page):
        self.client, self.page, self.messages = client, page, []

    def open(self, notebook):
        self.page.write_bytes(as_downloaded(notebook))

    def run(self, code, typed=None):
        """The text that the cell shows. An error is shown as in a notebook, after `ERROR`."""
        self.messages, entries = [], iter(typed or ())
        self.client.execute_interactive(
            code,
            timeout=300,
            stop_on_error=False,  # Otherwise the kernel skips a cell sent just after an error.
            output_hook=self.messages.append,
            allow_stdin=typed is not None,
            stdin_hook=lambda request: self.client.input(str(next(entries))),
        )
        return "".join(_text(message) for message in self.messages)

    def run_all(self, notebook):
        self.open(notebook)
        return [self.run(code) for code in code_of(notebook)]


def _text(message):
    kind, content = message["msg_type"], message["content"]
    if kind == "error":
        return re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(["ERROR", *content["traceback"]]))
    if kind in ("display_data", "execute_result"):
        return content["data"].get("text/plain", "") + "\n"
    return content["text"] if kind == "stream" else ""


@contextmanager
def session(python, machine: Path, **variables):
    """A new kernel. It works in `machine`/content, and its temporary files stay in `machine`."""
    for name in ("content", "tmp", "lib/google/colab"):
        (machine / name).mkdir(parents=True, exist_ok=True)
    (machine / "lib/google/colab/__init__.py").touch()
    (machine / "lib/google/colab/_message.py").write_text(_MESSAGE, encoding="utf-8")
    connection, _ = write_connection_file(str(machine / "kernel.json"), ip="127.0.0.1", key=b"key")
    variables |= {"PYTHONPATH": machine / "lib", "TMPDIR": machine / "tmp"}
    variables |= {"MADE_UP_PAGE": machine / "page.json", "IPYTHONDIR": machine / "ipython"}
    variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYDEVD_DISABLE_FILE_VALIDATION": 1}
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    command = [python, "-c", _KERNEL, "-f", connection]
    with subprocess.Popen(
        command, cwd=machine / "content", env=environment, stdout=subprocess.DEVNULL
    ) as kernel:
        client = BlockingKernelClient(connection_file=connection)
        client.load_connection_file()
        client.start_channels()
        try:
            while not _answers(client):
                assert kernel.poll() is None, "the kernel did not start"
            yield Session(client, machine / "page.json")
        finally:
            client.stop_channels()
            kernel.kill()


def _answers(client):
    try:
        client.wait_for_ready(timeout=5)
    except RuntimeError:
        return False
    return True
