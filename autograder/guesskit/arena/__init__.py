"""The games themselves: rules, solvers and play. The arena knows nothing of grading."""
