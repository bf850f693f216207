"""A course as data: its settings, its lessons, and the pack that students get."""
