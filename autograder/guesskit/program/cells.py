"""What a student's program is made of."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    number: int  # its place among all of the notebook's cells, from 1; 0 for a whole script
    source: str
    is_code: bool = True
