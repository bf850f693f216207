"""Score, solve and play the course's games. The arena knows nothing of grading.

A release holds only the modules that its lessons import. So a module that serves all games must not
import one game's modules, and a game must be playable without `strategies`, which comes last.
"""

import sys

from guesskit._util.errors import GuesskitError


class NotReleasedError(GuesskitError, ModuleNotFoundError):
    """Something imported a part of the arena that this release does not hold."""

    def __init__(self, name: str) -> None:
        super().__init__(
            "This game or solver comes with a later lesson. When you have that lesson, install "
            f"the .whl file that is handed out with it. (`{name}` is missing.)"
        )


class _LastFinder:
    """Raise `NotReleasedError` on the import of an arena module that no other finder has found."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name.startswith(f"{__name__}."):
            raise NotReleasedError(name)


sys.meta_path.append(_LastFinder())
