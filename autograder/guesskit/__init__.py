"""guesskit is a first Python course in guessing games, with a grader that explains mistakes.

In a notebook, begin with `from guesskit import check, hint`.
"""

from importlib import import_module

__all__ = [
    "check",
    "hint",
    "play_my",
    "predict",
    "puzzle",
    "ready",
    "replay",
    "solution",
    "step_through",
    "submit",
]


def __getattr__(name: str) -> object:
    # The import is late, so that the commands and the sandbox do not wait for a notebook's needs.
    if name in __all__:
        return getattr(import_module("guesskit.student.notebook"), name)
    raise AttributeError(f"module 'guesskit' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
