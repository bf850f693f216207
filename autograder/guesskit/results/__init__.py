"""The records of a grading, which every view shows."""
