"""Connect the checks to student code, which runs in a child process or a notebook's kernel."""
