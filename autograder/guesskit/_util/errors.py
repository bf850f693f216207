"""Define the one error that users are meant to see."""

from pathlib import Path


class GuesskitError(Exception):
    """An error in a command's use or in a course. Its message names the cause and the fix.

    A command prints the message and exits with status 2.
    """

    def _render_traceback_(self) -> list[str]:
        """Return what IPython shows in place of a traceback: just the message."""
        return [str(self)]


def error_at(path: Path, line: int | None, message: str) -> GuesskitError:
    """Return an error whose message begins with the file, and the line if it is known."""
    return GuesskitError(f"{path}, line {line}: {message}" if line else f"{path}: {message}")
