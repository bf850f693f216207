"""Search for the `best` trees in `solvers/best`. This needs Numba: install `guesskit[search]`."""
