"""Find what students handed in, read it, and pick out the code that an exercise needs."""
