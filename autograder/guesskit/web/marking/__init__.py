"""`guesskit review`: marking in the browser."""
