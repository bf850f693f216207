"""These modules check games in which the player guesses a secret."""
