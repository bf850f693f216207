"""Run student code under limits: in a child process, or in the student's own kernel."""
