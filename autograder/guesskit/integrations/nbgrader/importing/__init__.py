"""These modules turn an nbgrader course into a guesskit course, for `guesskit import nbgrader`."""
