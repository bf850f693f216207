"""These modules run in the same process as student code. They load it, call it and watch it."""
