"""Syntax trees can be built in several threads at once."""

import ast
import gc
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from guesskit.program.syntax import parse_cell

CELL = "def f(x):\n    return [x + 1 for x in range(3)]\n" * 200


@pytest.mark.slow
@pytest.mark.parametrize("rival", [parse_cell, ast.parse], ids=["ours", "a library's"])
def test_a_garbage_collection_that_lets_another_thread_parse(rival):
    """Python 3.11.2 raises SystemError if that happens while a tree is being built."""
    main, usual = threading.current_thread(), gc.get_threshold()

    def let_in(phase, about):
        if threading.current_thread() is main and len(rivals) < 20:
            rivals.append(thread := threading.Thread(target=rival, args=["x = 1"]))
            thread.start()
            thread.join(0.05)

    rivals = []
    gc.collect()
    gc.set_threshold(500)
    gc.callbacks.append(let_in)
    try:
        statements, broken = parse_cell(CELL)
    finally:
        gc.callbacks.remove(let_in)
        gc.set_threshold(*usual)
    assert (len(statements), broken, gc.isenabled()) == (200, [], True)


def test_threads_silence_a_students_warnings_and_no_others():
    with warnings.catch_warnings(record=True, action="always") as caught:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(parse_cell, ["x = '\\d' if 1else 2\n" * 50] * 60))
        warnings.warn("still heard", stacklevel=1)
    assert [str(warning.message) for warning in caught] == ["still heard"]
