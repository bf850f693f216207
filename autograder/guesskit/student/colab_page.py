"""Ask Colab's page for the notebook, whose file the kernel cannot see.

Colab has no public way to do so. This is the one module that uses its private one.
"""

import json
import sys
from contextlib import suppress
from importlib import import_module

from guesskit.intake.notebooks import read_notebook
from guesskit.program.cells import Cell

# A closed tab, or an editor on a Colab runtime, never answers. Only the first wait is long.
_SECONDS, _SECONDS_AFTER_SILENCE = 15, 2
_was_silent = False


def in_colab() -> bool:
    return "google.colab" in sys.modules  # its kernel is a class of that package


def cells_on_the_page() -> list[Cell] | None:
    """As they are now, whether saved or not. None if Colab does not tell."""
    global _was_silent
    seconds = _SECONDS_AFTER_SILENCE if _was_silent else _SECONDS
    with suppress(Exception):  # a private interface may change in any way
        message = import_module("google.colab._message")
        reply = message.blocking_request("get_ipynb", request="", timeout_sec=seconds)
        _was_silent = reply is None
        return read_notebook(json.dumps(reply["ipynb"])).cells
    return None
