"""Hand work in to a course server, for `submit()` and `guesskit submit`.

Start reading at `hand_in` in `steps.py`. This code also runs in Colab and in a browser, so it may
import only packages that both of those have.
"""
