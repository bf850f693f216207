"""Serve the pages that the course server adds for markers."""
