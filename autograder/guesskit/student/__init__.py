"""A learner's own folder: its lesson files, and how they are found, compared and changed."""
