"""Let checks describe their cases with Hypothesis's strategies, and run without Hypothesis.

A checks.py that imports `hypothesis` gets a stand-in, which only records the calls that build each
strategy. A digest of those calls is the key of the strategy's cases in the stage's
drawn_cases.json. Only sampling.py and small_choices.py import the real library, and grading never
imports them.
"""
