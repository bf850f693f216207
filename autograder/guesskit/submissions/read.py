"""Read the cells of one handed-in file. Its content tells its format; its name only breaks ties."""

from pathlib import PurePosixPath

from guesskit.submissions.notebooks import looks_like_notebook, read_notebook
from guesskit.submissions.work import Cell, Unreadable, Work
from guesskit.text import decode


def read_work(name: str, data: bytes) -> Work:
    """The file's cells, with their source as the student left it. Raises `Unreadable`."""
    text = decode(data)
    if not text.strip():
        raise Unreadable("The file is empty.")
    if looks_like_notebook(text):
        return read_notebook(text)
    if PurePosixPath(name).suffix.lower() == ".py":
        return Work([Cell(0, text)])
    raise Unreadable("The file is neither a notebook nor a Python script.")
