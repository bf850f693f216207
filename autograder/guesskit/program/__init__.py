"""Read a hand-in as cells and statements, and work out how its names depend on each other."""
