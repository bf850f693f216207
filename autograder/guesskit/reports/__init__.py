"""Views of the results: terminal, notebook, pages and exports."""
