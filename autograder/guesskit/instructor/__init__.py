"""The steps joined for an instructor's class."""
