"""`python -m guesskit` is the `guesskit` command."""

from guesskit.cli import main

if __name__ == "__main__":
    main()
