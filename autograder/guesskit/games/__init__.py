"""Checks for dialogues in which the player guesses a secret."""
