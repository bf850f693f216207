"""Get the reference solution's answers, and lend its helpers to student code."""
