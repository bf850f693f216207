"""One folder for each outside system, with all that is true of it."""
