"""Blackboard: its assignment download and its Grade Center file."""
