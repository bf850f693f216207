"""A hand-in as cells and statements, and the one analysis of its names."""
