"""The operating system's guards, processes and limits."""
