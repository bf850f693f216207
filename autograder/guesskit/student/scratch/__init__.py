"""Run edited copies of a student's code inside their kernel, and leave no trace of that."""
