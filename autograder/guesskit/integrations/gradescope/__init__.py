"""These modules build a Gradescope autograder, write its results and read its downloads."""
