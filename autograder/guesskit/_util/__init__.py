"""Small helpers that every layer may import. They import nothing else from guesskit."""
