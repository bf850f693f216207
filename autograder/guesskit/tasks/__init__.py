"""What the commands do, each a walk through the steps of grading."""
