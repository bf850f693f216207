"""Measure how well a course's checks tell right solutions from wrong ones."""
