"""The one error that users are meant to see."""

from pathlib import Path


class GuesskitError(Exception):
    """Bad usage or a bad course. Its text names the cause and the fix; commands exit with 2."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of a traceback through our frames."""
        return [str(self)]


def error_at(path: Path, line: int | None, message: str) -> GuesskitError:
    """An error about a place in a file."""
    return GuesskitError(f"{path}, line {line}: {message}" if line else f"{path}: {message}")
