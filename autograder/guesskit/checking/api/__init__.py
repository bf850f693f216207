"""These modules are what a check works with: `student`, `reference`, `source` and cases."""
