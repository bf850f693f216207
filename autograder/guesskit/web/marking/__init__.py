"""The marking app, which `guesskit review` serves to a browser."""
