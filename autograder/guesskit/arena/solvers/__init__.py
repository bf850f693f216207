"""Find good guesses for each game. `arena.strategies` chooses among those for code games."""
