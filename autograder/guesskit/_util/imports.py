"""Import `nbformat` or `jupytext` without the seconds that one of their dependencies takes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_url_checker() -> Iterator[None]:
    """Hide the optional package `rfc3987_syntax` from the imports in this block.

    JupyterLab installs it, `jsonschema` imports it if it can, and it compiles a grammar as it is
    imported. It checks web addresses, which no notebook's schema asks for.
    """
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules.get("rfc3987_syntax") is None:
            sys.modules.pop("rfc3987_syntax", None)
