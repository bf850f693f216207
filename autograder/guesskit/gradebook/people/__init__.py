"""Read rosters, and work out which rows of rosters and downloads are the same person."""
