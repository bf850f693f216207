"""Gradescope: the autograder zip, what runs inside it, and its results."""
