"""Load a course from its source files, or from the pack that is built from them for students."""
