"""The pages that guesskit serves to a browser."""
