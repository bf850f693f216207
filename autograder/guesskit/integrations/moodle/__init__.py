"""Moodle: its submissions download and its grading worksheet."""
