"""Exact best play for the two small games, in plain Python."""
