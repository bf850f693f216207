"""A student's program consists of cells and of the files that come with them."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType

Files = Mapping[str, bytes]  # by path from the program's own folder, with forward slashes
NO_FILES: Files = MappingProxyType({})


@dataclass(frozen=True)
class Cell:
    """One cell of a notebook, or a whole script or module."""

    number: int  # its place among all of the notebook's cells, from 1; 0 for a whole script
    source: str
    is_code: bool = True
    count: int | None = None  # Jupyter's execution count
    passes: tuple[str, ...] = ()  # the exercises that its saved output shows as passed
    file: str = ""  # its path, if it is a module beside the program
