"""Keep the records, files and results of a term in one SQLite file."""
