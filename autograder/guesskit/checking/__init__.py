"""Run a course's checks on student code with pytest, and score the results. Start at grade.py."""
