"""Let checks describe their cases with Hypothesis's strategies, and run without Hypothesis.

A checks.py that imports `hypothesis` gets a stand-in, which only writes down how each strategy is
made. A digest of that finds the strategy's cases in the stage's drawn_cases.json. Only
sampling.py and small_choices.py import the real library, and grading never imports them.
"""
