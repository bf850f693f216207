"""Explain to a student why their code fails: errors, wrong answers, known mistakes and traces."""
