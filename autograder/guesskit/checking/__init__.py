"""Run the checks with pytest, and turn what happens into scores and explanations."""
