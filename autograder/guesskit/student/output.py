"""Print a line that may hold a learner's own file names."""

import sys

from guesskit.reports.markup import printable
from guesskit.reports.terminal.console import encodable


def say(text: str) -> None:
    print(encodable(printable(text), sys.stdout.encoding or "utf-8"), flush=True)
