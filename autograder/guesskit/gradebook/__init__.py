"""Keep the grades."""
