"""Where a clean Python starts, to serve student code."""

from guesskit.runtime.child import serve
from guesskit.runtime.warm_up import warm_up
from guesskit.sandbox import zygote


def serve_once() -> None:
    zygote.serve_once(serve)


def serve_forks(*libraries: str) -> None:
    zygote.serve_forks(serve, warm_up, *libraries)
