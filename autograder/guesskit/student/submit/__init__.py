"""Hand work in to a course server, for `submit()` and `guesskit submit`.

`steps` is the main path. All of this also runs in Colab and in a browser, so it needs no package
that those lack.
"""
