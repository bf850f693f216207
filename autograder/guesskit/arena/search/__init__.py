"""The search that finds the `best` trees. It needs Numba: install `guesskit[search]`."""
