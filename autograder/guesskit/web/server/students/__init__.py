"""Serve the pages that a student sees."""
