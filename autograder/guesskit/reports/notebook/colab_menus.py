"""Translate the JupyterLab menu items that a text mentions into their names in Colab."""

import re

DOWNLOAD = "File → Download → Download .ipynb"

_IN_COLAB = {
    "Kernel → Restart Kernel and Run All Cells": "Runtime → Restart session and run all",
    "Kernel → Restart Kernel": "Runtime → Restart session",
    "Kernel → Interrupt Kernel": "Runtime → Interrupt execution",
    "Run → Run All Above Selected Cell": "Runtime → Run before",
    "Run → Run All Cells": "Runtime → Run all",
    "Edit → Undo Cell Operation": "Edit → Undo",
    DOWNLOAD: DOWNLOAD,
    "File → Download": DOWNLOAD,
}
_ITEM = re.compile("|".join(r"\s+".join(map(re.escape, item.split())) for item in _IN_COLAB))


def with_colabs_menus(text: str) -> str:
    return _ITEM.sub(lambda item: _IN_COLAB[" ".join(item[0].split())], text)
