"""What `check()`, `hint()` and the other calls in a notebook display."""
