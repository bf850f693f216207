"""pytest's rewriting of `assert`, for a file that it does not import itself.

This is the one use of pytest's private interface, and the reason for the upper bound on it.
"""

from functools import lru_cache
from types import CodeType

from _pytest.assertion.rewrite import rewrite_asserts

from guesskit._util.parsing import parse


@lru_cache(maxsize=32)
def rewritten(text: str, path: str) -> CodeType:
    tree = parse(text, path)
    if "assert" in text:
        rewrite_asserts(tree, text.encode(), path)
    return compile(tree, path, "exec", dont_inherit=True)
