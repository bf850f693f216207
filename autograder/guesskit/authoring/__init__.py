"""The steps joined for an author's course."""
