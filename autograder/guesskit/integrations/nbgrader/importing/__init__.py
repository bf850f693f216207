"""`guesskit import nbgrader`: an nbgrader course's source/ as a guesskit course."""
